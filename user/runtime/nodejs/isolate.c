// SPDX-License-Identifier: GPL-2.0
#include "runtime/nodejs/isolate.h"

#include <ctype.h>
#include <sys/param.h>

#define ROOTS_END		12288	/* an isolate's table of roots is before this offset */
#define MOST_SCRIPTS		(16U << 20)
#define LIST_DISORDER		32	/* how far a script may be from its place by id */

#define SCOPE_FLAGS		8
#define SCOPE_NR_LOCALS		24
#define SCOPE_VARIABLE_PART	32
#define SCOPE_LISTED_NAMES	75	/* with so many locals, their names are in a hash table */
#define SCOPE_TYPE_MASK		0x000f
#define SCOPE_CLASS_VARIABLE	0x0400
#define SCOPE_FUNCTION_NAME	0x3000
#define SCOPE_INFERRED_NAME	0x4000
#define SCOPE_KIND(flags)	((flags) >> 17 & 0x1f)
#define MEMBERS_INITIALIZER	24
#define STATIC_INITIALIZER	25

static uint64_t list_slot(uint32_t index)
{
	return SEP_V8_LIST_ELEMENTS + index * sizeof(uint64_t);
}

static bool is_list_of_scripts(struct v8_heap *heap, uint64_t list)
{
	uint32_t length;

	if (v8_type(heap, list) != heap->schema->layout.type.weak_list)
		return false;
	length = MIN(v8_smi(heap, list, SEP_V8_LIST_LENGTH), LIST_DISORDER);
	for (uint32_t i = 0; i < length; i++) {
		uint64_t first = v8_referent(v8_word(heap, list, list_slot(i)));

		if (first)
			return v8_type(heap, first) == heap->schema->layout.type.script;
	}
	return false;
}

/* Its place among the roots depends on the build, but no other root is such a list. */
static uint64_t find_list(struct v8_isolate *isolate)
{
	struct v8_heap *heap = &isolate->heap;
	uint32_t *offset = &isolate->cache->list_offset;

	for (uint32_t at = 8; !*offset && at < ROOTS_END; at += 8) {
		if (is_list_of_scripts(heap, v8_referent(v8_word(heap, isolate->address + 1, at))))
			*offset = at;
		/* Not every word here is a pointer. */
		heap->memory->failed = false;
	}
	return *offset ? v8_follow(heap, isolate->address + 1, *offset) : 0;
}

/* The id of the first living script from @index on. */
static uint32_t next_id(struct v8_heap *heap, uint64_t list, size_t index, uint32_t length)
{
	for (; index < length && !heap->memory->failed; index++) {
		uint64_t script = v8_referent(v8_word(heap, list, list_slot((uint32_t)index)));

		if (script)
			return v8_smi(heap, script, SEP_V8_SCRIPT_ID);
	}
	return UINT32_MAX;
}

static uint64_t script_at(struct v8_heap *heap, uint64_t list, uint32_t index, uint32_t id)
{
	uint64_t script = v8_referent(v8_word(heap, list, list_slot(index)));

	return script && v8_smi(heap, script, SEP_V8_SCRIPT_ID) == id &&
	       v8_type(heap, script) == heap->schema->layout.type.script &&
	       v8_follow(heap, list, list_slot(index)) == script ? script : 0;
}

static uint64_t find_script(struct v8_isolate *isolate, uint32_t id)
{
	struct v8_heap *heap = &isolate->heap;
	uint64_t list = find_list(isolate), script = 0;
	uint32_t length = list ? v8_smi(heap, list, SEP_V8_LIST_LENGTH) : 0, after;

	if (length > MOST_SCRIPTS)
		return 0;
	after = (uint32_t)partition_point(i, length, next_id(heap, list, i, length) <= id);
	for (uint32_t i = 0; !script && i < LIST_DISORDER; i++) {
		if (i < after)
			script = script_at(heap, list, after - 1 - i, id);
		if (!script && after + i < length)
			script = script_at(heap, list, after + i, id);
	}
	return script;
}

uint64_t v8_script_of(struct v8_heap *heap, uint64_t shared)
{
	const struct sep_v8_layout *layout = &heap->schema->layout;
	uint64_t script;

	if (v8_type(heap, shared) != layout->type.shared)
		return 0;
	script = v8_follow(heap, shared, layout->shared.script);
	if (v8_type(heap, script) == layout->type.debug_info)
		script = v8_follow(heap, script, SEP_V8_DEBUG_SCRIPT);
	return v8_type(heap, script) == layout->type.script ? script : 0;
}

uint64_t v8_function_id(struct v8_heap *heap, uint64_t shared)
{
	uint64_t script = v8_script_of(heap, shared);

	if (!script)
		return 0;
	return sep_v8_function(v8_smi(heap, script, SEP_V8_SCRIPT_ID),
			       v8_int(heap, shared, heap->schema->layout.shared.literal_id));
}

static uint64_t shared_in(struct v8_heap *heap, uint64_t script, uint64_t id)
{
	uint64_t functions = v8_follow(heap, script, V8_SCRIPT_FUNCTIONS);
	uint64_t shared = v8_element(heap, functions, (uint32_t)id);

	return v8_function_id(heap, shared) == id ? shared : 0;
}

uint64_t v8_find_shared(struct v8_isolate *isolate, uint64_t id)
{
	return shared_in(&isolate->heap, find_script(isolate, (uint32_t)(id >> 32)), id);
}

/* An ES module's name is a URL. */
static void decode_file_url(char *text)
{
	const char *from = text + strlen("file://");

	if (strncmp(text, "file:///", strlen("file:///")) != 0)
		return;
	for (; *from && *from != '?' && *from != '#'; from++) {
		long byte = 0;

		if (*from == '%' && isxdigit((uint8_t)from[1]) && isxdigit((uint8_t)from[2]))
			byte = strtol((char[]){ from[1], from[2], '\0' }, NULL, 16);
		*text++ = (char)(byte ?: *from);
		from += byte ? 2 : 0;
	}
	*text = '\0';
}

static char *read_path(struct v8_heap *heap, uint64_t script)
{
	const uint16_t fields[] = { V8_SCRIPT_NAME, heap->schema->script_url };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		char *path = v8_text(heap, v8_follow(heap, script, fields[i]));

		if (path)
			decode_file_url(path);
		if (!path || path[0])
			return path;
		free(path);
	}
	return xstrdup("[eval]");
}

static void free_script(struct v8_script *script)
{
	free(script->path);
	free(script->lines.items);
	free(script);
}

/* @object is on the trail, which this checks and leaves as it was. */
static const struct v8_script *read_script(struct v8_isolate *isolate, uint64_t object, uint32_t id)
{
	struct v8_cache *cache = isolate->cache;
	struct v8_heap *heap = &isolate->heap;
	size_t mark = heap->trail.count;
	struct v8_script *script;
	uint32_t number;

	if (idmap_find(&cache->script_ids, isolate->thread_id, id, &number))
		return cache->scripts.items[number];
	script = xcalloc(1, sizeof(*script));
	script->path = read_path(heap, object);
	script->first_line = v8_smi(heap, object, V8_SCRIPT_LINE_OFFSET) + 1;
	script->has_lines = v8_find_lines(heap, v8_follow(heap, object, V8_SCRIPT_SOURCE),
					  &script->lines);
	if (!v8_is_unmoved(heap, mark) || !script->path || find_script(isolate, id) != object) {
		free_script(script);
		return NULL;
	}
	idmap_get(&cache->script_ids, isolate->thread_id, id);
	*array_push(&cache->scripts) = script;
	cache->size += 128 + strlen(script->path) + script->lines.capacity * sizeof(uint32_t);
	return script;
}

uint32_t v8_line(const struct v8_script *script, uint32_t position)
{
	const struct v8_lines *lines = &script->lines;
	uint32_t line = script->first_line +
			(uint32_t)partition_point(i, lines->count, lines->items[i] <= position);

	/* The offset of the first can be negative. */
	return script->has_lines && line <= INT32_MAX ? line : 0;
}

/* The offset in a ScopeInfo of what follows its local variables. */
static uint64_t after_locals(struct v8_heap *heap, uint64_t scope, uint32_t flags)
{
	enum v8_scope_format format = heap->schema->scope_format;
	uint64_t nr_locals = v8_smi(heap, scope, SCOPE_NR_LOCALS);
	uint64_t words = nr_locals + (nr_locals < SCOPE_LISTED_NAMES ? nr_locals : 1);
	unsigned int module_type = format == V8_SCOPE_EARLY_POSITIONS ? 5 : 3;

	if (format != V8_SCOPE_PLAIN && (flags & SCOPE_TYPE_MASK) == module_type)
		words++;
	if (format == V8_SCOPE_EARLY_POSITIONS)
		words += 2;
	return SCOPE_VARIABLE_PART + (words + !!(flags & SCOPE_CLASS_VARIABLE)) * sizeof(uint64_t);
}

/* A function that has ever been compiled has its names and its position in a ScopeInfo. */
static void read_scope(struct v8_heap *heap, uint64_t scope, struct v8_function *function)
{
	bool is_early = heap->schema->scope_format == V8_SCOPE_EARLY_POSITIONS;
	uint32_t flags = is_early ? v8_int(heap, scope, SCOPE_FLAGS) :
				    v8_smi(heap, scope, SCOPE_FLAGS);
	uint64_t at = after_locals(heap, scope, flags);

	/* The code that sets a class's fields has the class's name there. */
	if (SCOPE_KIND(flags) == MEMBERS_INITIALIZER)
		function->name = xstrdup("<instance_members_initializer>");
	else if (SCOPE_KIND(flags) == STATIC_INITIALIZER)
		function->name = xstrdup("<static_initializer>");
	else
		function->name = v8_text(heap, flags & SCOPE_FUNCTION_NAME ?
					       v8_follow(heap, scope, at) : 0);
	at += flags & SCOPE_FUNCTION_NAME ? 2 * sizeof(uint64_t) : 0;
	if (flags & SCOPE_INFERRED_NAME && function->name && !function->name[0]) {
		free(function->name);
		function->name = v8_text(heap, v8_follow(heap, scope, at));
	}
	at += flags & SCOPE_INFERRED_NAME ? sizeof(uint64_t) : 0;
	at = is_early ? SCOPE_VARIABLE_PART : at;
	function->start = v8_smi(heap, scope, at);
	function->end = v8_smi(heap, scope, at + sizeof(uint64_t));
	function->first_line = v8_line(function->script, function->start);
}

const struct v8_function *v8_function(struct v8_isolate *isolate, uint64_t id)
{
	struct v8_cache *cache = isolate->cache;
	struct v8_heap *heap = &isolate->heap;
	struct v8_function function = {}, *copy;
	size_t mark = heap->trail.count;
	uint64_t script, scope;
	uint32_t number;

	if (idmap_find(&cache->function_ids, isolate->thread_id, id, &number))
		return cache->functions.items[number];
	script = find_script(isolate, (uint32_t)(id >> 32));
	function.script = script ? read_script(isolate, script, (uint32_t)(id >> 32)) : NULL;
	scope = v8_follow(heap, shared_in(heap, script, id), heap->schema->shared_scope);
	if (function.script && v8_type(heap, scope) == heap->schema->type.scope)
		read_scope(heap, scope, &function);
	if (!v8_is_unmoved(heap, mark) || !function.name) {
		free(function.name);
		return NULL;
	}
	copy = xmalloc(sizeof(*copy));
	*copy = function;
	idmap_get(&cache->function_ids, isolate->thread_id, id);
	*array_push(&cache->functions) = copy;
	cache->size += 128 + strlen(function.name);
	return copy;
}

void v8_free_functions(struct v8_cache *cache)
{
	array_for_each(function, &cache->functions) {
		free((*function)->name);
		free(*function);
	}
	array_for_each(script, &cache->scripts)
		free_script(*script);
	free(cache->functions.items);
	free(cache->scripts.items);
	idmap_free(&cache->function_ids);
	idmap_free(&cache->script_ids);
}
