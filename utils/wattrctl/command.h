/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A command is a file or a folder in this directory with one function like main(),
 * declared here and listed in main.c.  Its argv[0] is the command's name, getopt_long()
 * starts afresh, and it answers -h and --help itself.
 */
#ifndef WATTRCTL_COMMAND_H
#define WATTRCTL_COMMAND_H

int command_budget(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_fleet(int argc, char **argv);
int command_limits(int argc, char **argv);
int command_merge(int argc, char **argv);
int command_on_off(int argc, char **argv);
int command_page(int argc, char **argv);
int command_profile(int argc, char **argv);
int command_reload(int argc, char **argv);
int command_report(int argc, char **argv);
int command_run(int argc, char **argv);
int command_slow(int argc, char **argv);
int command_snapshot(int argc, char **argv);
int command_tag(int argc, char **argv);
int command_threads(int argc, char **argv);
int command_top(int argc, char **argv);
int command_watch(int argc, char **argv);
int command_why(int argc, char **argv);

#endif
