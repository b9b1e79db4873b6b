// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>

#include "page.h"
#include "uapi/wattr.h"

static_assert(sizeof(struct wattr_journal) == WATTR_JOURNAL_BYTES);
static_assert(WATTR_MEMORY_PAGE_BYTES == WATTR_JOURNAL_BYTES && WATTR_JOURNAL_BYTES <= PAGE_SIZE);

/* Returns the kernel's address for it, or an error pointer. */
void *wattr_page_pin(u64 address)
{
	struct page *page;
	int pinned;

	if (!IS_ALIGNED(address, WATTR_JOURNAL_BYTES))
		return ERR_PTR(-EINVAL);
	pinned = pin_user_pages_fast(address & PAGE_MASK, 1, FOLL_WRITE | FOLL_LONGTERM, &page);
	if (pinned != 1)
		return ERR_PTR(pinned == -ENOMEM ? -ENOMEM : -EFAULT);

	/* A pin holds the whole of a huge page, and a file's page must not change unseen. */
	if (PageCompound(page) || !PageAnon(page)) {
		unpin_user_page(page);
		return ERR_PTR(-EINVAL);
	}
	return page_address(page) + offset_in_page(address);
}

void wattr_page_unpin(void *address)
{
	struct page *page;

	if (!address)
		return;
	page = virt_to_page(address);
	unpin_user_pages_dirty_lock(&page, 1, true);
}
