/* SPDX-License-Identifier: GPL-2.0 */
/* The bytes of a binary or of one function, by virtual address. They are not trusted. */
#ifndef SEP_LOOPS_CODE_H
#define SEP_LOOPS_CODE_H

#include "base/array.h"
#include "loops/insn.h"

struct code_range {
	uint64_t start, size;
};

struct code_segment {
	uint64_t address, offset, size;
};

struct code {
	int fd;
	const uint8_t *memory;	/* in place of @fd */
	struct decoder *decoder;
	unsigned int word;	/* the size of an address */

	ARRAY(struct code_segment) segments;
};

/* Takes over @fd. False unless it is an x86 ELF file. Call code_close() in either case. */
bool code_open_file(struct code *code, int fd);
/* @bytes, which must outlive @code, are at @address and at offset 0. */
void code_open_memory(struct code *code, struct bytes bytes, uint64_t address);
void code_close(struct code *code);

/* Returns how many of the bytes there are. */
size_t code_read(const struct code *code, uint64_t address, void *to, size_t size);

/* These convert between offsets in the file and addresses, or give CODE_NOWHERE. */
#define CODE_NOWHERE UINT64_MAX
uint64_t code_address(const struct code *code, uint64_t offset);
uint64_t code_offset(const struct code *code, uint64_t address);

/* The bytes of its segment that are within @reach of @address. */
struct code_range code_around(const struct code *code, uint64_t address, uint64_t reach);

static inline bool range_has(struct code_range range, uint64_t address)
{
	return address - range.start < range.size;
}

#endif
