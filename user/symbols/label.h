/* SPDX-License-Identifier: GPL-2.0 */
/* How a function is shown: "parse", "step (render.c)", "sum<u8>" or "hash_a | hash_b". */
#ifndef SEP_SYMBOLS_LABEL_H
#define SEP_SYMBOLS_LABEL_H

#include "symbols/query.h"

#define LABEL_SEPARATOR	" | "
#define LABEL_MAX_NAMES	8

/* The demangled @name with its @qualifier, which may be "". To be freed. */
char *label_qualify(const char *name, const char *qualifier);

/* With every name that the code has, up to the limit. To be freed. */
char *label_of_symbol(const struct symbol *symbol);

/*
 * Takes the next name and its qualifier from what is left of a symbol's @others. Returns the
 * name, to be freed, or NULL. @qualifier is part of that allocation.
 */
char *label_next_other(const char **others, const char **qualifier);

#endif
