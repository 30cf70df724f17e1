// SPDX-License-Identifier: GPL-2.0
#include "runtime/nodejs/code.h"

#include "runtime/nodejs/marks.h"

#define ATTEMPTS 2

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
		v8_read_bytecode_marks(heap, data, &code->marks);
	else if (v8_type(heap, data) == heap->schema->layout.type.code)
		v8_read_baseline_marks(heap, data, &code->marks);
	return true;
}

/* NULL if it has died, which costs only its own name. */
static const struct v8_function *find_inlined(struct v8_isolate *isolate, uint64_t shared)
{
	static const struct v8_function wasm = {};
	struct v8_heap *heap = &isolate->heap;
	uint64_t id = v8_function_id(heap, shared);

	if (!id)
		return NULL;
	if (v8_smi(heap, v8_script_of(heap, shared), SEP_V8_SCRIPT_TYPE) == SEP_V8_SCRIPT_WASM)
		return &wasm;
	return v8_function(isolate, id);
}

static bool read_inlinings(struct v8_isolate *isolate, uint64_t data, struct v8_code *code)
{
	struct v8_heap *heap = &isolate->heap;
	uint64_t literals = v8_follow(heap, data, heap->schema->deopt_literals);
	struct bytes __autofree_bytes copy =
		v8_bytes(heap, v8_follow(heap, data, heap->schema->deopt_inlinings), V8_ELEMENTS);
	struct bytes rest = copy;

	while (rest.left && code->inlinings.count < V8_MOST_INLININGS) {
		struct v8_spot call = v8_spot_of(bytes_number(&rest, 8));
		uint32_t literal = (uint32_t)bytes_number(&rest, 8);
		const struct v8_function *function = code->function;

		if (literal != UINT32_MAX)
			function = find_inlined(isolate, v8_element(heap, literals, literal));
		*array_push(&code->inlinings) = (struct v8_inlining){ function, call };
	}
	return rest.at && !rest.left;
}

static bool is_within(const struct v8_code *code, struct v8_spot spot)
{
	const struct v8_function *function = code->function;

	if (spot.inlining > code->inlinings.count)
		return false;
	if (spot.inlining)
		function = code->inlinings.items[spot.inlining - 1].function;
	return !spot.position || !function || !function->script ||
	       (spot.position > function->start && spot.position - 1 <= function->end);
}

/* No list tells whether code is alive. If not, its tables may have made way for others. */
static void drop_foreign_marks(struct v8_code *code)
{
	bool fits = true;

	array_for_each(mark, &code->marks)
		fits &= is_within(code, mark->spot);
	array_for_each(inlining, &code->inlinings)
		fits &= is_within(code, inlining->call);
	if (!fits)
		code->marks.count = 0;
}

/* The frame's Code, and the *@id of its function; or 0 if something else is there now. */
static uint64_t find_optimized(struct v8_isolate *isolate, const struct sep_script_frame *frame,
			       uint64_t *id)
{
	struct v8_heap *heap = &isolate->heap;
	const struct sep_v8_layout *layout = &heap->schema->layout;
	uint64_t object = frame->object - layout->code.header + 1, data, shared;

	if (v8_type(heap, object) != layout->type.instructions)
		return 0;
	if (layout->code.owner)
		object = v8_follow(heap, object, layout->code.owner);
	if (v8_type(heap, object) != layout->type.code)
		return 0;
	data = v8_follow(heap, object, layout->code.data);
	shared = v8_follow(heap, data, layout->deopt.shared);
	if (layout->deopt.wrapped)
		shared = v8_follow(heap, shared, layout->deopt.wrapped);
	*id = v8_function_id(heap, shared);
	/* This puts the code's id on the trail. */
	v8_follow(heap, data, layout->deopt.id);
	if (!*id || frame->check != sep_v8_check(isolate->thread_id, *id,
						 v8_smi(heap, data, layout->deopt.id)))
		return 0;
	return object;
}

static bool read_optimized(struct v8_isolate *isolate, const struct sep_script_frame *frame,
			   struct v8_code *code)
{
	struct v8_heap *heap = &isolate->heap;
	const struct sep_v8_layout *layout = &heap->schema->layout;
	uint64_t id, object = find_optimized(isolate, frame, &id), data, table;
	unsigned int kind;

	code->function = object ? v8_function(isolate, id) : NULL;
	if (!code->function)
		return false;
	data = v8_follow(heap, object, layout->code.data);
	kind = v8_int(heap, object, layout->code.flags) & SEP_V8_CODE_KIND_MASK;
	table = v8_follow(heap, object, heap->schema->code_positions);
	if (heap->schema->maglev && kind == heap->schema->maglev)
		v8_read_maglev(isolate, object, code);
	else if (!read_inlinings(isolate, data, code) || !v8_read_marks(heap, table, &code->marks))
		return false;
	drop_foreign_marks(code);
	return true;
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
	cache->size += 128 + code->marks.capacity * sizeof(struct v8_mark) +
		       code->inlinings.capacity * sizeof(struct v8_inlining);
	return code;
}

static struct script_function name_of(const struct v8_function *function, struct v8_spot spot)
{
	if (!function || !function->script)
		return (struct script_function){ .name = function ? V8_WASM_NAME : NULL };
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
	struct v8_spot spot;

	free(isolate.heap.trail.items);
	if (!code)
		return false;
	spot = v8_find_spot(&code->marks, frame->position);
	while (spot.inlining) {
		const struct v8_inlining *inlining;

		if (spot.inlining > code->inlinings.count || names->count == SCRIPT_MAX_INLINED - 1)
			return false;
		inlining = &code->inlinings.items[spot.inlining - 1];
		names->functions[names->count++] = name_of(inlining->function, spot);
		spot = inlining->call;
	}
	names->functions[names->count++] = name_of(code->function, spot);
	return true;
}

/* Where the frame's function has its instructions. It has no size if they have gone or moved. */
static struct code_copy find_instructions(struct v8_isolate *isolate,
					  const struct sep_script_frame *frame)
{
	struct v8_heap *heap = &isolate->heap;
	const struct sep_v8_layout *layout = &heap->schema->layout;
	uint64_t object = 0, id, start;

	memory_forget(heap->memory);
	isolate->thread_id = v8_int(heap, isolate->address + 1, layout->isolate.thread_id);
	if ((frame->kind & SEP_V8_KIND_MASK) == SEP_V8_OPTIMIZED)
		object = find_optimized(isolate, frame, &id);
	else if (frame->check == sep_v8_check(isolate->thread_id, frame->object, SEP_V8_BASELINE))
		object = v8_follow(heap, v8_find_shared(isolate, frame->object),
				   SEP_V8_SHARED_DATA);
	if (!object || v8_type(heap, object) != layout->type.code)
		return (struct code_copy){};
	start = layout->code.owner ? v8_word(heap, object, layout->code.start) :
				     object - 1 + layout->code.header;
	if (start != (frame->ip & ~SEP_FRAME_EXACT) - frame->position)
		return (struct code_copy){};
	return (struct code_copy){ start, v8_int(heap, object, layout->code.size), NULL };
}

struct code_copy v8_copy_code(const struct v8_schema *schema, struct v8_cache *cache,
			      struct process_memory *memory, const struct sep_script_frame *frame)
{
	struct v8_isolate isolate = { { schema, memory, {} }, cache, frame->extra, 0 };
	struct code_copy copy = find_instructions(&isolate, frame);

	if (copy.size && copy.size <= FUNCTION_MAX_SIZE)
		copy.bytes = memory_copy(memory, copy.address, copy.size);
	if (copy.bytes && find_instructions(&isolate, frame).size != copy.size)
		copy.size = 0;
	free(isolate.heap.trail.items);
	return copy;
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
