/* SPDX-License-Identifier: GPL-2.0-only */
/* Setting the module's parameters, and acting on a change. */
#ifndef WATTR_CONTROL_H
#define WATTR_CONTROL_H

int wattr_control_init(void);
void wattr_control_exit(void);

#endif
