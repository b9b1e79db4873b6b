/* SPDX-License-Identifier: GPL-2.0-only */
/* /dev/wattr */
#ifndef WATTR_DEVICE_H
#define WATTR_DEVICE_H

int wattr_device_init(void);
void wattr_device_exit(void);

#endif
