/* SPDX-License-Identifier: GPL-2.0 */
/* Compressed ELF sections. libelf knows zstd only from 0.189 on, and only if it is built to. */
#ifndef SEP_UNWIND_DECOMPRESS_H
#define SEP_UNWIND_DECOMPRESS_H

#include <gelf.h>
#include <stdbool.h>

/*
 * Makes @section an uncompressed one. False if it is damaged, or would grow past @limit. *@buffer
 * is set to NULL, or to memory that holds its data and is to be freed after the last use of that.
 */
bool section_decompress(Elf_Scn *section, size_t limit, void **buffer);

#endif
