/* SPDX-License-Identifier: GPL-2.0 */
/* Finds where the indirect jump of a switch or a computed goto can lead. */
#ifndef SEP_LOOPS_X86_JUMP_TABLE_H
#define SEP_LOOPS_X86_JUMP_TABLE_H

#include "loops/listing.h"

struct jump_table {
	uint64_t address;
	uint64_t count;
	bool is_counted;	/* by a check before the jump; if not, @count is only a limit */
	bool is_relative;	/* its entries are 32-bit distances from its address */
};

/* For the instruction @jump. It takes what it looks at from *@budget. */
bool jump_table_find(struct jump_table *table, const struct code *code,
		     const struct listing *listing, uint32_t jump, size_t *budget);

/* The instruction that entry @index leads to, or NO_INDEX. */
uint32_t jump_table_target(const struct jump_table *table, const struct code *code,
			   const struct listing *listing, uint64_t index);

#endif
