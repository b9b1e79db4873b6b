// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cache.h>

#include "params.h"

struct wattr_params wattr_params __read_mostly = {
	.enabled = true,
	.untagged = true,
	.causes = true,
	.stamps = true,
	.max_rows = 131072,
	.max_owner_rows = 16384,
	.max_owner_threads = 32768,
	.max_commands = 8192,
};

DEFINE_STATIC_KEY_FALSE(wattr_untagged_key);
DEFINE_STATIC_KEY_FALSE(wattr_causes_key);
