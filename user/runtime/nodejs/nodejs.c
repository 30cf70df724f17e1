// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <sys/param.h>

#include "runtime/nodejs/code.h"
#include "runtime/nodejs/x86_binary.h"
#include "runtime/runtime.h"

/* V8 reserves more than this for an isolate's code, so none lies between files that are so near. */
#define NEARBY		(64U << 20)
/* Between the size of the builtins and that of their mapping. */
#define PADDING		(16U << 10)

static_assert(sizeof(struct sep_v8_layout) <=
	      sizeof(((struct sep_script_program *)0)->stack_layout), "no room for the layout");

struct nodejs {
	struct v8_schema schema;
	bool maps_builtins;	/* its copies of them are mappings of the file */
};

static void *open_nodejs(const struct script_target *target, void *to, char **reason)
{
	struct nodejs __autofree *nodejs = xcalloc(1, sizeof(*nodejs));
	struct sep_v8_layout layout;
	struct nodejs *opened;

	*reason = v8_schema_read(&nodejs->schema, target->exports);
	layout = nodejs->schema.layout;
	if (*reason || !v8_locate(&layout, target, reason))
		return NULL;
	nodejs->schema.layout = layout;
	memcpy(to, &layout, sizeof(layout));
	opened = nodejs;
	nodejs = NULL;
	return opened;
}

/* Without room it is left out. The walker then only takes longer to see that it is not V8's. */
static bool add_range(struct sep_v8_range *ranges, uint64_t start, uint64_t end)
{
	for (struct sep_v8_range *range = ranges; range < ranges + SEP_V8_RANGES; range++) {
		if (!range->size) {
			*range = (struct sep_v8_range){ start, end - start };
			return true;
		}
	}
	return false;
}

static bool include_range(struct sep_v8_range *ranges, uint64_t start, uint64_t end)
{
	struct sep_v8_range *near = NULL;

	for (struct sep_v8_range *range = ranges; range < ranges + SEP_V8_RANGES; range++) {
		if (start >= range->start && end <= range->start + range->size)
			return false;
		if (range->size && start < range->start + range->size + NEARBY &&
		    range->start < end + NEARBY)
			near = range;
	}
	if (!near)
		return add_range(ranges, start, end);
	end = MAX(end, near->start + near->size);
	near->start = MIN(start, near->start);
	near->size = end - near->start;
	return true;
}

static bool exclude_range(struct sep_v8_range *ranges, uint64_t start, uint64_t end)
{
	bool changed = false;

	for (struct sep_v8_range *range = ranges; range < ranges + SEP_V8_RANGES; range++) {
		uint64_t old_end = range->start + range->size;

		if (!range->size || start >= old_end || end <= range->start)
			continue;
		range->size = MAX(start, range->start) - range->start;
		if (end < old_end)
			add_range(ranges, end, old_end);
		changed = true;
	}
	return changed;
}

/*
 * The walker is told where files are, and not where V8's code is. New code runs before the record
 * of its mapping has come here.
 */
static bool note_code(void *state, uint64_t start, uint64_t end, bool is_generated, void *to)
{
	struct sep_v8_layout *layout = to;
	struct nodejs *nodejs = state;

	if (is_generated)
		return exclude_range(layout->natives, start, end);
	if (end - start - layout->builtins.size + PADDING < 2UL * PADDING) {
		nodejs->maps_builtins = true;
		return false;
	}
	return include_range(layout->natives, start, end);
}

static const char *name_stub(const struct nodejs *nodejs, unsigned int kind)
{
	if (kind & SEP_V8_IN_COPY)
		return nodejs->maps_builtins ? NULL : "(builtin)";
	if (!(kind & SEP_V8_ON_HEAP))
		return NULL;
	return (kind & SEP_V8_KIND_MASK) == SEP_V8_REGEXP ? "(RegExp)" : "(stub)";
}

static bool describe(void *state, void **cache, struct process_memory *memory,
		     const struct sep_script_frame *frame, struct script_names *names)
{
	unsigned int kind = frame->kind & SEP_V8_KIND_MASK;
	const struct nodejs *nodejs = state;

	names->stub = name_stub(nodejs, frame->kind);
	names->is_compiled = kind >= SEP_V8_WASM && kind != SEP_V8_INTERPRETED;
	if (kind == SEP_V8_WASM)
		names->functions[names->count++] = (struct script_function){ .name = V8_WASM_NAME };
	if (kind < SEP_V8_INTERPRETED)
		return true;
	if (!*cache)
		*cache = xcalloc(1, sizeof(struct v8_cache));
	return v8_describe(&nodejs->schema, *cache, memory, frame, names);
}

static void free_cache(void *cache)
{
	v8_cache_clear(cache);
	free(cache);
}

static bool has_code(const struct sep_script_frame *frame)
{
	return (frame->kind & SEP_V8_KIND_MASK) >= SEP_V8_BASELINE &&
	       frame->position != SEP_V8_NO_POSITION;
}

static struct code_copy copy_code(void *state, void *cache, struct process_memory *memory,
				  const struct sep_script_frame *frame)
{
	const struct nodejs *nodejs = state;

	return v8_copy_code(&nodejs->schema, cache, memory, frame);
}

static const struct script_ops scripts = {
	.name = "Node.js",
	.module = "[node]",
	.runtime = SEP_RUNTIME_V8,
	.files = (const char *const[]){ "node*", "libnode.so*", NULL },
	.recognize = v8_is_in,
	.open = open_nodejs,
	.close = free,
	.note_code = note_code,
	.describe = describe,
	.free_cache = free_cache,
	.has_code = has_code,
	.copy_code = copy_code,
};

const struct runtime_ops nodejs_runtime = {
	.scripts = &scripts,
};
