/* SPDX-License-Identifier: GPL-2.0 */
/* One section of call frame information: .eh_frame or .debug_frame. */
#ifndef SEP_UNWIND_CFI_H
#define SEP_UNWIND_CFI_H

#include <elfutils/libdw.h>

#include "base/array.h"
#include "base/bytes.h"
#include "unwind/rule.h"

/* As in .eh_frame_hdr: the addresses of a function and its FDE, less the index's base. */
struct cfi_entry {
	int32_t start, fde;
};

struct cfi {
	Elf_Data data;
	uint64_t address;	/* of the data, when it is loaded */
	unsigned int word;	/* the size of an address */
	bool is_eh_frame;
	uint64_t base;

	ARRAY(struct cfi_entry) index;
};

struct cfi_function {
	uint64_t start, size;
	Dwarf_CIE cie;
	struct bytes program;
	uint8_t encoding;	/* of its addresses */
	bool is_signal;
};

/* Takes the index from an .eh_frame_hdr at @address. Returns .eh_frame's address, or 0. */
uint64_t cfi_read_header(struct cfi *cfi, const Elf_Data *header, uint64_t address);
/* Makes the index from the data. */
void cfi_scan(struct cfi *cfi);

bool cfi_find(const struct cfi *cfi, uint64_t address, struct cfi_function *function);
/* How far above @address the next function starts: at least 1, and UINT64_MAX if none does. */
uint64_t cfi_distance_to_next(const struct cfi *cfi, uint64_t address);

/* An address in one of the DW_EH_PE_* encodings, from within the data. */
uint64_t cfi_read_address(const struct cfi *cfi, struct bytes *cursor, uint8_t encoding);

/* Fills a blank @rule, by running @function's instructions up to @address. */
void cfi_make_rule(const struct cfi *cfi, const struct cfi_function *function, uint64_t address,
		   struct unwind_rule *rule);

/* @rule holds from @start up to @end. */
typedef void cfi_rule_fn(void *context, struct unwind_rule *rule, uint64_t start, uint64_t end);

/* Visits the rules from @start up to @end, in one pass over the instructions. */
void cfi_each_rule(const struct cfi *cfi, const struct cfi_function *function, uint64_t start,
		   uint64_t end, cfi_rule_fn *visit, void *context);

#endif
