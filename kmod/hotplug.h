/* SPDX-License-Identifier: GPL-2.0-only */
/* CPUs that come and go. */
#ifndef WATTR_HOTPLUG_H
#define WATTR_HOTPLUG_H

int wattr_hotplug_init(void);
void wattr_hotplug_exit(void);

#endif
