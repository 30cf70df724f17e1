/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Remembers the row that holds a pair of numbers. It forgets everything when
 * it is full, so memory stays bounded and a pair may get a second row.
 */
#ifndef SEP_PROFILE_INTERN_H
#define SEP_PROFILE_INTERN_H

#include <stddef.h>
#include <stdint.h>

struct intern_slot {
	uint64_t wide;
	uint32_t narrow;
	uint32_t row;		/* 0 if the slot is free */
};

struct intern {
	struct intern_slot *slots;
	size_t used;
	size_t mask;		/* the number of slots, less 1 */
	unsigned int shift;	/* 64, less the bits of @mask */
};

void intern_init(struct intern *intern);
void intern_free(struct intern *intern);

/* The pair's slot, or the free one to pass to intern_fill(). */
static inline struct intern_slot *intern_find(const struct intern *intern, uint64_t wide,
					      uint32_t narrow)
{
	uint64_t hash = (wide ^ (uint64_t)narrow << 40) * UINT64_C(0x9e3779b97f4a7c15);

	for (size_t at = hash >> intern->shift;; at = (at + 1) & intern->mask) {
		struct intern_slot *slot = &intern->slots[at];

		if (!slot->row || (slot->wide == wide && slot->narrow == narrow))
			return slot;
	}
}

/* Returns entry.row. */
uint32_t intern_fill(struct intern *intern, struct intern_slot *slot, struct intern_slot entry);

#endif
