/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * From format 3 on, the file holds each step as a zstd frame of all but the step's checksum,
 * and then a checksum of that frame.  No older step begins with zstd's magic number.
 */
#ifndef WATTR_HISTORY_COMPRESS_H
#define WATTR_HISTORY_COMPRESS_H

#include "step.h"

/* @step is from step_encode().  The caller frees the bytes. */
struct step_data compress_step(struct step_data step);

/* The bytes before the checksum, which the caller frees; or NULL if they are damaged. */
struct step_data compress_unpack(const void *bytes, size_t size);

/* Like step_decode(), for a step of any format. */
int compress_decode(const void *bytes, size_t size, struct step_filter filter, struct span *span);

#endif
