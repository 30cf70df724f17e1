/* SPDX-License-Identifier: GPL-2.0 */
/* Which part of the source each part of some bytecode or instructions is for. */
#ifndef SEP_RUNTIME_NODEJS_MARKS_H
#define SEP_RUNTIME_NODEJS_MARKS_H

#include "runtime/nodejs/isolate.h"

#define V8_MOST_INLININGS 4096

struct v8_spot {
	uint32_t position;	/* plus 1, or 0 */
	uint32_t inlining;	/* plus 1; 0 in the code's own function */
};

/* It holds from @offset to the next mark. */
struct v8_mark {
	int32_t offset;
	struct v8_spot spot;
};

TAGGED_ARRAY(v8_marks, struct v8_mark);

struct v8_inlining {
	const struct v8_function *function;
	struct v8_spot call;
};

struct v8_code {
	const struct v8_function *function;
	struct v8_marks marks;

	ARRAY(struct v8_inlining) inlinings;
};

/* From a SourcePosition. One that has its lowest bit set is in V8's own source. */
static inline struct v8_spot v8_spot_of(uint64_t bits)
{
	return (struct v8_spot){ bits & 1 ? 0 : bits >> 1 & 0x3fffffff, bits >> 31 & 0xffff };
}

struct v8_spot v8_find_spot(const struct v8_marks *marks, uint32_t offset);
/* From a table of source positions. */
bool v8_read_marks(struct v8_heap *heap, uint64_t table, struct v8_marks *marks);

/* These leave @marks empty if there are none. @data is that of a SharedFunctionInfo. */
void v8_read_bytecode_marks(struct v8_heap *heap, uint64_t data, struct v8_marks *marks);
void v8_read_baseline_marks(struct v8_heap *heap, uint64_t code, struct v8_marks *marks);
/* Sets the marks and the inlinings of @code, which has its function. */
void v8_read_maglev(struct v8_isolate *isolate, uint64_t object, struct v8_code *code);

#endif
