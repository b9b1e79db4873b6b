/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes a file's contents a string.  Its object must depend on the file in build.mk. */
#ifndef WATTR_BASE_EMBED_H
#define WATTR_BASE_EMBED_H

#define EMBED(symbol, file)         \
	extern const char symbol[]; \
	__asm__(".pushsection .rodata\n" #symbol ": .incbin \"" file "\"\n.byte 0\n.popsection")

#endif
