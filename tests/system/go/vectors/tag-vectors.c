// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints libwattr's tag for a label of every size, under tenant=acme: the tag, key and value. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <wattr.h>

static void fill(char *text, int bytes, int lowest, int highest)
{
	for (int i = 0; i < bytes; i++)
		text[i] = (char)(lowest + random() % (highest - lowest + 1));
	text[bytes] = '\0';
}

int main(void)
{
	char key[WATTR_MAX_KEY_BYTES + 1], value[WATTR_MAX_VALUE_BYTES + 1];
	wattr_tag_t parent, tag;

	if (wattr_tag_hash(0, "tenant", "acme", &parent))
		return 1;
	for (int key_bytes = 1; key_bytes <= WATTR_MAX_KEY_BYTES; key_bytes++) {
		for (int value_bytes = 0; value_bytes <= WATTR_MAX_VALUE_BYTES; value_bytes++) {
			/* No reserved key can be spelled with these. */
			fill(key, key_bytes, 'i', 'z');
			fill(value, value_bytes, '!', 255);
			key[0] = 'k';
			if (wattr_tag_hash(parent, key, value, &tag))
				return 1;
			printf("%" PRIu64 " %s %s\n", tag, key, value);
		}
	}
	return 0;
}
