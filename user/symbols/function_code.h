/* SPDX-License-Identifier: GPL-2.0 */
/* The bytes of one function that is in no program's file: the kernel's, or a generated one. */
#ifndef SEP_SYMBOLS_FUNCTION_CODE_H
#define SEP_SYMBOLS_FUNCTION_CODE_H

#include "base/array.h"

#define FUNCTION_MAX_SIZE (256U << 10)

/* Something at an offset from the function's start. One that lies before it wraps around. */
struct code_mark {
	uint64_t offset;
	char *text;
	uint32_t number;
};

TAGGED_ARRAY(code_marks, struct code_mark);

/* All zeroes is empty. */
struct function_code {
	uint64_t address;	/* at which it ran */

	ARRAY(uint8_t) bytes;
	struct code_marks lines;	/* the file and line from there on */
	struct code_marks labels;	/* the functions that it may call */
	struct code_marks relocations;	/* operands that are filled in with a symbol's address */
};

void code_marks_add(struct code_marks *marks, uint64_t offset, const char *text, uint32_t number);
/* The last that is not after @offset, or NULL. They must be sorted. */
const struct code_mark *code_marks_find(const struct code_marks *marks, uint64_t offset);

void function_code_sort(struct function_code *code);
/* Leaves it empty. */
void function_code_free(struct function_code *code);

#endif
