/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes the line table of a code object. 3.9, 3.10 and the later versions each have a format. */
#ifndef SEP_RUNTIME_CPYTHON_LINES_H
#define SEP_RUNTIME_CPYTHON_LINES_H

#include "base/array.h"
#include "base/bytes.h"

struct cpython_range {
	uint32_t end;	/* in bytes of instructions; it begins where the last one ends */
	uint32_t line;
};

TAGGED_ARRAY(cpython_lines, struct cpython_range);

struct cpython_lines cpython_lines_decode(struct bytes table, unsigned int minor,
					  uint32_t first_line);
/* 0 if @position is beyond the table. */
uint32_t cpython_lines_find(const struct cpython_lines *lines, uint32_t position);

#endif
