/* SPDX-License-Identifier: GPL-2.0 */
/* Tells the functions that never return. What follows a call of one is other code altogether. */
#ifndef SEP_LOOPS_NORETURN_H
#define SEP_LOOPS_NORETURN_H

#include "loops/listing.h"

/* By the @symbol, which may end in "@plt". */
bool noreturn_by_name(const char *symbol);
/* Whether the function at @range is short, and has no way out but calls. */
bool noreturn_by_code(const struct code *code, struct code_range range);

#endif
