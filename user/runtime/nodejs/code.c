// SPDX-License-Identifier: GPL-2.0
#include "runtime/nodejs/code.h"

#define MOST_INLININGS	4096
#define MOST_MARKS	(1U << 20)
#define ATTEMPTS	2

enum prefix { WIDE, EXTRA_WIDE };

/* A position in the source. */
struct spot {
	uint32_t position;	/* plus 1, or 0 */
	uint32_t inlining;	/* plus 1; 0 in the code's own function */
};

/* It holds from @offset to the next mark. */
struct mark {
	int32_t offset;
	struct spot spot;
};

struct inlining {
	const struct v8_function *function;
	struct spot call;
};

TAGGED_ARRAY(marks, struct mark);

struct v8_code {
	const struct v8_function *function;
	struct marks marks;
	ARRAY(struct inlining) inlinings;
};

static void free_bytes(struct bytes *bytes)
{
	free((void *)bytes->at);
}

/* From a SourcePosition. One that has its lowest bit set is in V8's own source. */
static struct spot spot_of(uint64_t bits)
{
	return (struct spot){ bits & 1 ? 0 : bits >> 1 & 0x3fffffff, bits >> 31 & 0xffff };
}

static uint64_t take_zigzag(struct bytes *bytes)
{
	uint64_t number = bytes_leb(bytes, false);

	return number >> 1 ^ -(number & 1);
}

/* From a table of source positions. The sign of a step says whether it is to a statement. */
static bool read_marks(struct v8_heap *heap, uint64_t table, struct marks *marks)
{
	struct bytes __cleanup(free_bytes) copy = v8_bytes(heap, table, V8_ELEMENTS);
	struct bytes rest = copy;
	uint32_t offset = UINT32_MAX;
	uint64_t bits = 0;

	while (rest.left && marks->count < MOST_MARKS) {
		uint64_t step = take_zigzag(&rest);

		offset += (uint32_t)((int64_t)step < 0 ? ~step : step);
		bits += take_zigzag(&rest);
		*array_push(marks) = (struct mark){ (int32_t)offset, spot_of(bits) };
	}
	return rest.at && !rest.left;
}

static struct spot find_spot(const struct marks *marks, uint32_t offset)
{
	size_t count = partition_point(i, marks->count, marks->items[i].offset <= (int32_t)offset);

	return count && offset <= INT32_MAX ? marks->items[count - 1].spot : (struct spot){};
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
static void read_bytecode_marks(struct v8_heap *heap, uint64_t bytecode, struct marks *marks)
{
	uint64_t table = v8_follow(heap, bytecode, heap->schema->bytecode_positions);

	if (v8_type(heap, table) != heap->schema->type.bytes || !read_marks(heap, table, marks))
		marks->count = 0;
}

/* Passes over one bytecode with its prefix. */
static void skip_bytecode(const struct v8_schema *schema, size_t nr_opcodes, struct bytes *bytecode)
{
	size_t opcode = bytes_number(bytecode, 1), growth = 0;

	if (opcode == WIDE || opcode == EXTRA_WIDE) {
		growth = opcode == WIDE ? 1 : 3;
		opcode = bytes_number(bytecode, 1);
	}
	if (opcode >= nr_opcodes)
		bytes_fail(bytecode);
	else
		bytes_take(bytecode, (size_t)(schema->bytecode_sizes[opcode] - '1') +
				     (size_t)(schema->scaled_operands[opcode] - '0') * growth);
}

/* Baseline code has the size of its prologue, and then that of the instructions of each bytecode. */
static void read_baseline_marks(struct v8_heap *heap, uint64_t code, struct marks *marks)
{
	const struct v8_schema *schema = heap->schema;
	uint64_t array = find_bytecode(heap, code);
	struct bytes __cleanup(free_bytes) bytecode =
		v8_bytes(heap, array, schema->layout.bytecode_header);
	struct bytes __cleanup(free_bytes) table =
		v8_bytes(heap, v8_follow(heap, code, schema->code_positions), V8_ELEMENTS);
	size_t nr_opcodes = strlen(schema->bytecode_sizes), next = 0;
	struct bytes rest = bytecode, sizes = table;
	uint64_t offset = bytes_leb(&sizes, false);

	read_bytecode_marks(heap, array, marks);
	while (rest.left && sizes.left) {
		for (; next < marks->count && marks->items[next].offset <= rest.at - bytecode.at; next++)
			marks->items[next].offset = (int32_t)offset;
		offset += bytes_leb(&sizes, false);
		skip_bytecode(schema, nr_opcodes, &rest);
	}
	/* If the two do not end together, the sizes of the bytecodes are not those of this build. */
	marks->count = rest.at && sizes.at && !rest.left && !sizes.left ? next : 0;
}

static bool read_unoptimized(struct v8_isolate *isolate, const struct sep_script_frame *frame,
			     struct v8_code *code)
{
	unsigned int kind = frame->kind & SEP_V8_KIND_MASK;
	struct v8_heap *heap = &isolate->heap;
	uint64_t data;

	if (frame->check != sep_v8_check(isolate->thread_id, frame->object, kind))
		return false;
	code->function = v8_function(isolate, frame->object);
	if (!code->function)
		return false;
	data = v8_follow(heap, v8_find_shared(isolate, frame->object), SEP_V8_SHARED_DATA);
	if (kind == SEP_V8_INTERPRETED)
		read_bytecode_marks(heap, find_bytecode(heap, data), &code->marks);
	else if (v8_type(heap, data) == heap->schema->layout.type.code)
		read_baseline_marks(heap, data, &code->marks);
	return true;
}

static bool read_inlinings(struct v8_isolate *isolate, uint64_t data, struct v8_code *code)
{
	struct v8_heap *heap = &isolate->heap;
	uint64_t literals = v8_follow(heap, data, heap->schema->deopt_literals);
	struct bytes __cleanup(free_bytes) copy =
		v8_bytes(heap, v8_follow(heap, data, heap->schema->deopt_inlinings), V8_ELEMENTS);
	struct bytes rest = copy;

	while (rest.left && code->inlinings.count < MOST_INLININGS) {
		struct inlining inlining = { code->function, spot_of(bytes_number(&rest, 8)) };
		uint32_t literal = (uint32_t)bytes_number(&rest, 8);

		/* A function that has died costs only its own name. */
		if (literal != UINT32_MAX) {
			uint64_t id = v8_function_id(heap, v8_element(heap, literals, literal));

			inlining.function = id ? v8_function(isolate, id) : NULL;
		}
		*array_push(&code->inlinings) = inlining;
	}
	return rest.at && !rest.left;
}

static bool read_optimized(struct v8_isolate *isolate, const struct sep_script_frame *frame,
			   struct v8_code *code)
{
	struct v8_heap *heap = &isolate->heap;
	const struct sep_v8_layout *layout = &heap->schema->layout;
	uint64_t object = frame->object - layout->code.header + 1, data, shared, id;

	if (v8_type(heap, object) != layout->type.instructions)
		return false;
	if (layout->code.owner)
		object = v8_follow(heap, object, layout->code.owner);
	if (v8_type(heap, object) != layout->type.code)
		return false;
	data = v8_follow(heap, object, layout->code.data);
	shared = v8_follow(heap, data, layout->deopt.shared);
	if (layout->deopt.wrapped)
		shared = v8_follow(heap, shared, layout->deopt.wrapped);
	id = v8_function_id(heap, shared);
	/* This puts the code's id on the trail. */
	v8_follow(heap, data, layout->deopt.id);
	if (!id || frame->check != sep_v8_check(isolate->thread_id, id,
						v8_smi(heap, data, layout->deopt.id)))
		return false;
	code->function = v8_function(isolate, id);
	return code->function && read_inlinings(isolate, data, code) &&
	       read_marks(heap, v8_follow(heap, object, heap->schema->code_positions), &code->marks);
}

static void free_code(struct v8_code *code)
{
	free(code->marks.items);
	free(code->inlinings.items);
	free(code);
}

static struct v8_code *read_code(struct v8_isolate *isolate, const struct sep_script_frame *frame)
{
	struct v8_heap *heap = &isolate->heap;
	struct v8_code *code = xcalloc(1, sizeof(*code));
	uint32_t thread_id_at = heap->schema->layout.isolate.thread_id;
	bool is_read;

	memory_forget(heap->memory);
	heap->memory->failed = false;
	isolate->thread_id = v8_int(heap, isolate->address + 1, thread_id_at);
	is_read = (frame->kind & SEP_V8_KIND_MASK) == SEP_V8_OPTIMIZED ?
		  read_optimized(isolate, frame, code) : read_unoptimized(isolate, frame, code);
	if (v8_is_unmoved(heap, 0) && is_read &&
	    isolate->thread_id == v8_int(heap, isolate->address + 1, thread_id_at))
		return code;
	free_code(code);
	return NULL;
}

static const struct v8_code *find_code(struct v8_isolate *isolate,
				       const struct sep_script_frame *frame)
{
	unsigned int kind = frame->kind & SEP_V8_KIND_MASK;
	struct v8_cache *cache = isolate->cache;
	struct v8_code *code = NULL;
	uint32_t number;

	if (idmap_find(&cache->code_ids, frame->check, kind, &number))
		return cache->codes.items[number];
	if (cache->size > SCRIPT_MAX_CACHE)
		v8_cache_clear(cache);
	for (int i = 0; !code && i < ATTEMPTS; i++)
		code = read_code(isolate, frame);
	if (!code)
		return NULL;
	idmap_get(&cache->code_ids, frame->check, kind);
	*array_push(&cache->codes) = code;
	cache->size += 128 + code->marks.capacity * sizeof(struct mark) +
		       code->inlinings.capacity * sizeof(struct inlining);
	return code;
}

static struct script_function name_of(const struct v8_function *function, struct spot spot)
{
	if (!function)
		return (struct script_function){};
	return (struct script_function){
		.name = function->name[0] ? function->name : "(anonymous)",
		.module = function->script->path,
		.file = function->script->path,
		.first_line = function->first_line,
		.line = spot.position ? v8_line(function->script, spot.position - 1) :
					function->first_line,
	};
}

bool v8_describe(const struct v8_schema *schema, struct v8_cache *cache,
		 struct process_memory *memory, const struct sep_script_frame *frame,
		 struct script_names *names)
{
	struct v8_isolate isolate = { { schema, memory, {} }, cache, frame->extra, 0 };
	const struct v8_code *code = find_code(&isolate, frame);
	struct spot spot;

	free(isolate.heap.trail.items);
	if (!code)
		return false;
	spot = find_spot(&code->marks, frame->position);
	while (spot.inlining) {
		const struct inlining *inlining;

		if (spot.inlining > code->inlinings.count || names->count == SCRIPT_MAX_INLINED - 1)
			return false;
		inlining = &code->inlinings.items[spot.inlining - 1];
		names->functions[names->count++] = name_of(inlining->function, spot);
		spot = inlining->call;
	}
	names->functions[names->count++] = name_of(code->function, spot);
	return true;
}

void v8_cache_clear(struct v8_cache *cache)
{
	array_for_each(code, &cache->codes)
		free_code(*code);
	free(cache->codes.items);
	idmap_free(&cache->code_ids);
	v8_free_functions(cache);
	*cache = (struct v8_cache){};
}
