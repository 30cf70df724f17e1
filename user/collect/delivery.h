/* SPDX-License-Identifier: GPL-2.0 */
/* Where a collection's result goes, and how much of it is kept. */
#ifndef SEP_COLLECT_DELIVERY_H
#define SEP_COLLECT_DELIVERY_H

#include <stdbool.h>
#include <stdint.h>

struct delivery {
	bool open_ended;	/* it may run for days, and should not keep others off the PMU */
};

#endif
