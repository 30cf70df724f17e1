// SPDX-License-Identifier: GPL-2.0
#include "runtime/nodejs/marks.h"

#define MOST_MARKS (1U << 20)

enum prefix { WIDE, EXTRA_WIDE };

static uint64_t take_zigzag(struct bytes *bytes)
{
	uint64_t number = bytes_leb(bytes, false);

	return number >> 1 ^ -(number & 1);
}

/* The sign of a step says whether it is to a statement. */
bool v8_read_marks(struct v8_heap *heap, uint64_t table, struct v8_marks *marks)
{
	struct bytes __autofree_bytes copy = v8_bytes(heap, table, V8_ELEMENTS);
	struct bytes rest = copy;
	uint32_t offset = UINT32_MAX;
	uint64_t bits = 0;

	while (rest.left && marks->count < MOST_MARKS) {
		uint64_t step = take_zigzag(&rest);

		offset += (uint32_t)((int64_t)step < 0 ? ~step : step);
		bits += take_zigzag(&rest);
		*array_push(marks) = (struct v8_mark){ (int32_t)offset, v8_spot_of(bits) };
	}
	return rest.at && !rest.left;
}

struct v8_spot v8_find_spot(const struct v8_marks *marks, uint32_t offset)
{
	size_t count = partition_point(i, marks->count, marks->items[i].offset <= (int32_t)offset);

	return count && offset <= INT32_MAX ? marks->items[count - 1].spot : (struct v8_spot){};
}

/* From a SharedFunctionInfo's data. 0 if it has been flushed. */
static uint64_t find_bytecode(struct v8_heap *heap, uint64_t data)
{
	const struct v8_schema *schema = heap->schema;

	if (v8_type(heap, data) == schema->layout.type.code)
		data = v8_follow(heap, data, schema->layout.code.data);
	if (v8_type(heap, data) == schema->type.interpreter_data)
		data = v8_follow(heap, data, V8_INTERPRETER_BYTECODE);
	return v8_type(heap, data) == schema->layout.type.bytecode ? data : 0;
}

/* Bytecode from a snapshot or a cache can lack the table, and have an oddball or nothing there. */
void v8_read_bytecode_marks(struct v8_heap *heap, uint64_t data, struct v8_marks *marks)
{
	uint64_t bytecode = find_bytecode(heap, data);
	uint64_t table = v8_follow(heap, bytecode, heap->schema->bytecode_positions);

	if (v8_type(heap, table) != heap->schema->type.bytes || !v8_read_marks(heap, table, marks))
		marks->count = 0;
}

/* Passes over one bytecode with its prefix. */
static void skip_bytecode(const struct v8_schema *schema, struct bytes *bytecode)
{
	size_t opcode = bytes_number(bytecode, 1), growth = 0, sizes;

	if (opcode == WIDE || opcode == EXTRA_WIDE) {
		growth = opcode == WIDE ? 1 : 3;
		opcode = bytes_number(bytecode, 1);
	}
	sizes = bytes_peek(schema->bytecodes, opcode, 1);
	if (sizes)
		bytes_take(bytecode, sizes / 16 - 1 + sizes % 16 * growth);
	else
		bytes_fail(bytecode);
}

/* Its table has the size of its prologue, and then that of each bytecode's instructions. */
void v8_read_baseline_marks(struct v8_heap *heap, uint64_t code, struct v8_marks *marks)
{
	const struct v8_schema *schema = heap->schema;
	uint64_t array = find_bytecode(heap, code);
	struct bytes __autofree_bytes bytecode =
		v8_bytes(heap, array, schema->layout.bytecode_header);
	struct bytes __autofree_bytes table =
		v8_bytes(heap, v8_follow(heap, code, schema->code_positions), V8_ELEMENTS);
	size_t next = 0;
	struct bytes rest = bytecode, sizes = table;
	uint64_t offset = bytes_leb(&sizes, false);

	v8_read_bytecode_marks(heap, array, marks);
	while (rest.left && sizes.left) {
		while (next < marks->count && marks->items[next].offset <= rest.at - bytecode.at)
			marks->items[next++].offset = (int32_t)offset;
		offset += bytes_leb(&sizes, false);
		skip_bytecode(schema, &rest);
	}
	/* If the two do not end together, this build has other bytecodes. */
	marks->count = rest.at && sizes.at && !rest.left && !sizes.left ? next : 0;
}
