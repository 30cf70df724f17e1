/* SPDX-License-Identifier: GPL-2.0 */
/* How far a mistyped name is from a real one. */
#ifndef SEP_BASE_DISTANCE_H
#define SEP_BASE_DISTANCE_H

#include <stddef.h>

/*
 * The Damerau-Levenshtein distance, in which letter case does not count, and '.', '-' and '_' are
 * alike. Once it must exceed @most, any larger number is returned.
 */
size_t edit_distance(const char *a, const char *b, size_t most);

#endif
