/* SPDX-License-Identifier: GPL-2.0 */
/* Whether one of several shell patterns matches a name. They are sep's own, and not a user's. */
#ifndef SEP_BASE_PATTERNS_H
#define SEP_BASE_PATTERNS_H

#include <stdbool.h>

/* @patterns have spaces between them. */
bool patterns_match(const char *patterns, const char *name);
/* @patterns ends with NULL. */
bool pattern_list_matches(const char *const *patterns, const char *name);

#endif
