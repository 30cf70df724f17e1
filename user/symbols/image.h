/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF program or library, which may be malformed or change while it is read. */
#ifndef SEP_SYMBOLS_IMAGE_H
#define SEP_SYMBOLS_IMAGE_H

#include <gelf.h>
#include <stdbool.h>

#include "symbols/query.h"

#define BUILD_ID_MAX 64

struct image {
	Elf *elf;
	void *memory;
	char build_id[2 * BUILD_ID_MAX + 1];	/* in hexadecimal; "" if it has none */
};

/* False if it is not ELF; @image is then blank. @fd stays the caller's, and must stay open. */
bool image_open(struct image *image, int fd);
/* The vdso that this kernel gives to 64-bit programs. */
bool image_open_vdso(struct image *image);
void image_close(struct image *image);

/* The query's addresses, and the starts of the symbols found, are offsets in the file. */
void image_find_symbols(const struct image *image, const struct symbol_query *query);

#endif
