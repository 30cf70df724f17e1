/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Looks up the exported symbols of an x86-64 ELF file, by its hash table. The collector does this
 * itself, so it uses no library, and each lookup makes a bounded number of small reads.
 */
#ifndef SEP_SYMBOLS_EXPORTS_H
#define SEP_SYMBOLS_EXPORTS_H

#include "symbols/build_id.h"

#define EXPORT_NAME_MAX 255

/* Addresses are the file's own. A process has them at its load bias. */
struct exports {
	int fd;
	struct elf_layout layout;
	uint64_t symbols, names, gnu_hash, hash;
};

struct export {
	uint64_t address, size;		/* zeroes if there is none */
};

/* False unless @fd, which stays the caller's, is such a file. It need not export anything. */
bool exports_open(struct exports *exports, int fd);
struct export exports_find(const struct exports *exports, const char *name);
/* The file's bytes at @address, as they are before relocation. */
bool exports_read(const struct exports *exports, uint64_t address, void *to, size_t size);
/* The load bias of a process that has the byte at @offset of the file's code at @address. */
bool exports_bias(const struct exports *exports, uint64_t offset, uint64_t address, uint64_t *bias);

#endif
