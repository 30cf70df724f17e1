/* SPDX-License-Identifier: GPL-2.0 */
/* Where a collection's result goes, and how much of it is kept. */
#ifndef SEP_COLLECT_DELIVERY_H
#define SEP_COLLECT_DELIVERY_H

#include <stdbool.h>
#include <stdint.h>

struct delivery {
	bool open_ended;	/* it may run for days, and should not keep others off the PMU */
	bool live;		/* -top: there is no file */
	uint64_t most_rows;	/* of its tables; 0 for the default */
	uint64_t ring_ns;	/* keep only so much of the past; 0 for all */
	uint64_t data_limit;	/* in bytes, of the ring or else of the file; 0 for none */
};

#endif
