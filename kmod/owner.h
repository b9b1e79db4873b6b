/* SPDX-License-Identifier: GPL-2.0-only */
/* What each uid holds, so that none can use up what the others need. */
#ifndef WATTR_OWNER_H
#define WATTR_OWNER_H

#include <linux/cred.h>

enum wattr_holding {
	WATTR_HOLDS_THREAD,
	WATTR_HOLDS_DUMP,
	WATTR_HOLDS_BUDGET,
	WATTR_HOLDS_METER,
	WATTR_HOLDS_MEMORY_PAGE,
	WATTR_NR_HOLDINGS
};

struct wattr_owner;

static inline u32 wattr_uid(kuid_t uid)
{
	return from_kuid(&init_user_ns, uid);
}

static inline u32 wattr_current_uid(void)
{
	return wattr_uid(current_euid());
}

struct wattr_owner *wattr_owner_charge(u32 uid, enum wattr_holding holding);
bool wattr_owner_charge_again(struct wattr_owner *owner, enum wattr_holding holding);
void wattr_owner_uncharge(struct wattr_owner *owner, enum wattr_holding holding);

#endif
