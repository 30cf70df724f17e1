/* SPDX-License-Identifier: GPL-2.0 */
/* DWARF expressions, as far as unwind tables use them. */
#ifndef SEP_UNWIND_EXPRESSION_H
#define SEP_UNWIND_EXPRESSION_H

#include "unwind/frame.h"

/* The stack begins with @cfa on it, unless that is NULL. */
bool expression_value(const struct unwind_frame *frame, const uint8_t *code, size_t size,
		      const uint64_t *cfa, uint64_t *value);

#endif
