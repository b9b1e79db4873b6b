// SPDX-License-Identifier: GPL-2.0-or-later
#include "compress.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "alloc.h"

/* Most of a step is counters, on which higher levels gain almost nothing. */
#define LEVEL 1
/* SQLite's limit for a blob, and so the most that a step has ever had. */
#define MAX_STEP_BYTES 1000000000

struct step_data compress_step(struct step_data step)
{
	size_t room = ZSTD_compressBound(step.size);
	struct step_data data = { xreallocarray(NULL, room + STEP_CHECKSUM_BYTES, 1) };

	data.size =
		ZSTD_compress(data.bytes, room, step.bytes, step.size - STEP_CHECKSUM_BYTES, LEVEL);
	/* With that much room, it can only have run out of memory. */
	if (ZSTD_isError(data.size))
		xcheck(NULL);
	step_append_checksum(&data);
	return data;
}

static bool is_compressed(const void *bytes, size_t size)
{
	uint32_t magic = htole32(ZSTD_MAGICNUMBER);

	return size >= sizeof(magic) && !memcmp(bytes, &magic, sizeof(magic));
}

struct step_data compress_unpack(const void *bytes, size_t size)
{
	unsigned long long plain_size;
	unsigned char *plain;

	if (!step_has_right_checksum(bytes, size))
		return (struct step_data){};
	size -= STEP_CHECKSUM_BYTES;
	plain_size = ZSTD_getFrameContentSize(bytes, size);
	if (!plain_size || plain_size > MAX_STEP_BYTES)
		return (struct step_data){};
	plain = xreallocarray(NULL, plain_size, 1);
	if (ZSTD_decompress(plain, plain_size, bytes, size) == plain_size)
		return (struct step_data){ plain, plain_size };
	free(plain);
	return (struct step_data){};
}

int compress_decode(const void *bytes, size_t size, struct step_filter filter, struct span *span)
{
	struct step_data plain;
	int err = -EBADMSG;

	if (!is_compressed(bytes, size))
		return step_decode(bytes, size, filter, span);
	plain = compress_unpack(bytes, size);
	if (plain.bytes)
		err = step_decode_checked(plain.bytes, plain.size, filter, span);
	free(plain.bytes);
	return err;
}
