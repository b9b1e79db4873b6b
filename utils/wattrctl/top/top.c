// SPDX-License-Identifier: GPL-2.0-or-later
/* top's options, its keyboard and its loop. */
#include "top.h"

#include <curses.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "command.h"
#include "duration.h"
#include "message.h"
#include "module.h"
#include "option.h"
#include "sleep.h"
#include "timestamp.h"

#define FIRST_INTERVAL_NS (250 * NS_PER_MS)
#define CONTROL(letter) ((letter)&0x1f)
#define KEY_ESCAPE 0x1b
#define KEY_RUBOUT 0x7f

static const char search_prompt[] = "Show rows that hold: ", group_prompt[] = "Group by keys: ";

static _Noreturn void print_help(void)
{
	puts("Usage: wattrctl top [OPTION...]\n"
	     "\n"
	     "Shows live which units, tags and commands use the CPU.  Press ? there for the keys.\n"
	     "\n"
	     "  -i, --interval TIME    default 1s\n" OPTION_VIA_HELP
	     "      --by KEY,...       start grouped by these keys (default: unit)\n"
	     "      --where KEY=VALUE  only such rows; also != and ^=PREFIX; may be repeated\n"
	     "      --sort NAME        by a counter or a key (default: cpu)\n"
	     "  -h, --help             show this help");
	exit(EXIT_SUCCESS);
}

static void parse_options(struct top *top, int argc, char **argv)
{
	static const struct option options[] = {
		{ "interval", required_argument, NULL, 'i' },
		{ "via", required_argument, NULL, 'v' },
		{ "by", required_argument, NULL, VIEW_BY },
		{ "where", required_argument, NULL, VIEW_WHERE },
		{ "sort", required_argument, NULL, VIEW_SORT },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	while ((option = next_option(argc, argv, ":hi:", options)) != -1) {
		if (option == 'i')
			top->interval_ns = option_parse_interval(optarg);
		else if (option == 'v')
			top->flags = option_parse_via(optarg);
		else if (option == 'h')
			print_help();
		else
			view_option(&top->view, option, optarg);
	}
	option_refuse_arguments(argc, argv);
	view_check(&top->view);
}

static void set_search(struct top *top, const char *text)
{
	snprintf(top->search, sizeof(top->search), "%s", text);
	top_refresh(top);
}

static void edit_prompt(struct top *top, int key)
{
	size_t length = strlen(top->input);

	if (key == '\n' || key == KEY_ENTER) {
		(top->prompt == search_prompt ? set_search : top_group)(top, top->input);
		top->prompt = NULL;
	} else if (key == KEY_ESCAPE) {
		top->prompt = NULL;
	} else if (key == KEY_BACKSPACE || key == KEY_RUBOUT || key == CONTROL('h')) {
		/* Back over the trailing bytes of a UTF-8 character too. */
		while (length && (top->input[--length] & 0xc0) == 0x80)
			;
		top->input[length] = '\0';
	} else if (key == CONTROL('u')) {
		*top->input = '\0';
	} else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < sizeof(top->input)) {
		top->input[length] = key;
		top->input[length + 1] = '\0';
	}
}

static long cursor_distance(const struct top *top, int key)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return -top_screen_page();
	case KEY_NPAGE:
		return top_screen_page();
	case KEY_HOME:
		return -INT_MAX;
	case KEY_END:
		return INT_MAX;
	default:
		return 0;
	}
}

static void handle_key(struct top *top, int key)
{
	switch (key) {
	case '\n':
	case KEY_ENTER:
	case KEY_RIGHT:
		top_drill_down(top);
		break;
	case KEY_ESCAPE:
		if (*top->search)
			set_search(top, "");
		else
			top_drill_up(top);
		break;
	case KEY_BACKSPACE:
	case KEY_RUBOUT:
	case KEY_LEFT:
		top_drill_up(top);
		break;
	case '\t':
		top_group_by_next_key(top);
		break;
	case 'g':
	case '/':
		top->prompt = key == 'g' ? group_prompt : search_prompt;
		*top->input = '\0';
		break;
	case 'w':
		top_open_pane(top, PANE_WHY);
		break;
	case 't':
		top_open_pane(top, PANE_PROCESSES);
		break;
	case 's':
		top_rows_sort_by_next(top);
		break;
	case 'p':
	case ' ':
		top->paused = !top->paused;
		if (!top->paused)
			top->due_ns = timestamp_now(CLOCK_MONOTONIC);
		break;
	case '?':
	case 'h':
		top->helping = true;
		break;
	case CONTROL('l'):
		clearok(curscr, true);
		break;
	default:
		if (cursor_distance(top, key))
			top_move(top, cursor_distance(top, key));
	}
}

/* Returns false to quit. */
static bool read_keys(struct top *top)
{
	for (int key; (key = getch()) != ERR;) {
		if (key == KEY_RESIZE)
			continue;
		*top->notice = '\0';
		if (top->prompt)
			edit_prompt(top, key);
		else if (top->helping)
			top->helping = false;
		else if (top->pane == PANE_PROCESSES && cursor_distance(top, key))
			top->first_line += cursor_distance(top, key);
		else if (top->pane != PANE_ROWS && key != 'p' && key != ' ')
			top_close_pane(top);
		else if (key != 'q')
			handle_key(top, key);
		else
			return false;
	}
	return true;
}

/* Returns false if the terminal has gone.  A resize ends the wait, as any signal does. */
static bool wait_for_keys(int64_t until_ns)
{
	int64_t ms = (until_ns - timestamp_now(CLOCK_MONOTONIC)) / NS_PER_MS + 1;
	struct pollfd terminal = { .fd = STDIN_FILENO, .events = POLLIN };

	/* Never for long, since a resize may come just before the wait. */
	poll(&terminal, 1, MIN(MAX(ms, 0), 500));
	return !(terminal.revents & (POLLHUP | POLLERR | POLLNVAL));
}

static void run_until_quit(struct top *top)
{
	int64_t first_ns =
		top->interval_ns < FIRST_INTERVAL_NS ? top->interval_ns : FIRST_INTERVAL_NS;

	top->due_ns = timestamp_now(CLOCK_MONOTONIC) + first_ns;
	do {
		if (!read_keys(top))
			break;
		if (!top->paused && timestamp_now(CLOCK_MONOTONIC) >= top->due_ns) {
			top_sample(top);
			top->due_ns = sleep_next_tick(top->due_ns, top->interval_ns);
		}
		top_screen_draw(top);
	} while (wait_for_keys(top->paused ? INT64_MAX : top->due_ns));
}

int command_top(int argc, char **argv)
{
	struct top top = { .interval_ns = NS_PER_SECOND };

	parse_options(&top, argc, argv);
	top.flags |= TASKS_DUMP_FLAGS | WATTR_DUMP_CAUSES;
	top.last = module_take(top.flags);
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		die("top needs a terminal; for a file or a pipe, use 'wattrctl watch'");
	view_check_keys(&top.view, top.last);
	if (!top.view.nr_by && !top.view.nr_where && view_sort_counter(&top.view) >= 0)
		top_group_by_default(&top);
	top_screen_open();
	run_until_quit(&top);
	top_close_pane(&top);
	top_free(&top);
	return EXIT_SUCCESS;
}
