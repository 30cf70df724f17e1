/* SPDX-License-Identifier: GPL-2.0 */
/* Copies of binaries in memory, which stay as they are when the file is written over. */
#ifndef SEP_SYMBOLS_BINARY_COPY_H
#define SEP_SYMBOLS_BINARY_COPY_H

#include <stdint.h>

/*
 * A new file with @size bytes of @fd from @offset on, and with its mtime. -1 if they cannot be
 * read, or if the file changes meanwhile.
 */
int binary_copy(int fd, uint64_t offset, uint64_t size);

#endif
