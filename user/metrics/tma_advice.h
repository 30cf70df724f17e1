/* SPDX-License-Identifier: GPL-2.0 */
/* What each node of the top-down tree means to a programmer, and what to do about it. */
#ifndef SEP_METRICS_TMA_ADVICE_H
#define SEP_METRICS_TMA_ADVICE_H

#include <stdbool.h>

struct tma_advice {
	const char *keys;	/* separated by spaces */
	const char *text;	/* whole sentences */
	double threshold;	/* for a core whose formulas have none, or 0 */
	bool various;		/* the keys are different things, and not names for one */
};

/* NULL for a node that has none, and so takes its parent's. */
const struct tma_advice *tma_advice_find(const char *key);

#endif
