/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Says which functions of two profiles are the same. Their labels will not do: a function can have
 * namesakes in one build only, and some labels depend on which namesakes were sampled.
 */
#ifndef SEP_OUTPUT_PAIRING_H
#define SEP_OUTPUT_PAIRING_H

#include "base/numbering.h"
#include "profile/profile.h"

struct pairing {
	struct numbering texts;
	struct numbering unclear;	/* labels, with their detail, that can mean several */
	struct numbering origins;	/* labels with their origins */
};

void pairing_init(struct pairing *pairing, struct profile *first, struct profile *second);
/* The same for one function in both, and for no other of its module. It lasts like @profile. */
const char *pairing_label(struct pairing *pairing, struct profile *profile, uint32_t function);
void pairing_free(struct pairing *pairing);

#endif
