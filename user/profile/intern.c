// SPDX-License-Identifier: GPL-2.0
#include "profile/intern.h"

#include <stdlib.h>

#include "base/util.h"

#define FIRST_BITS	10
#define LAST_BITS	19	/* 8 MiB */

void intern_init(struct intern *intern)
{
	*intern = (struct intern){
		.slots = xcalloc((size_t)1 << FIRST_BITS, sizeof(*intern->slots)),
		.bits = FIRST_BITS,
	};
}

void intern_free(struct intern *intern)
{
	free(intern->slots);
}

static void grow(struct intern *intern)
{
	struct intern_slot *old = intern->slots;
	size_t count = (size_t)1 << intern->bits++;

	intern->slots = xcalloc(2 * count, sizeof(*old));
	for (size_t i = 0; i < count; i++) {
		if (old[i].row)
			*intern_find(intern, old[i].wide, old[i].narrow) = old[i];
	}
	free(old);
}

uint32_t intern_fill(struct intern *intern, struct intern_slot *slot, struct intern_slot entry)
{
	*slot = entry;
	if (++intern->used < (size_t)5 << (intern->bits - 3))
		return entry.row;
	if (intern->bits < LAST_BITS) {
		grow(intern);
	} else {
		memset(intern->slots, 0, sizeof(*slot) << intern->bits);
		intern->used = 0;
	}
	return entry.row;
}
