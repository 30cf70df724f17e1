/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_SYMBOLS_KALLSYMS_H
#define SEP_SYMBOLS_KALLSYMS_H

#include "symbols/query.h"

#define KALLSYMS_PATH "/proc/kallsyms"

/* Names kernel addresses from a list like KALLSYMS_PATH. Finds none if it hides addresses. */
void kallsyms_search(const char *path, const struct symbol_query *query);

#endif
