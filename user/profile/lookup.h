/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the function that a user means. */
#ifndef SEP_PROFILE_LOOKUP_H
#define SEP_PROFILE_LOOKUP_H

#include "profile/profile.h"

/*
 * @word is a name, with or without its parameters, or a symbol, and may end in
 * @MODULE. @amounts, by function, orders the candidates that a refusal gives, and
 * a function with none is chosen only if no other fits.
 */
int lookup_function(struct profile *profile, const char *word, const uint64_t *amounts,
		    uint32_t *function, struct error *err);

#endif
