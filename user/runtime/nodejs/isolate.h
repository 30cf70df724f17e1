/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An isolate's scripts and functions, by their ids. They are reached from the isolate's list of
 * scripts, whose references are weak. So they are found after they have moved, and never when dead.
 */
#ifndef SEP_RUNTIME_NODEJS_ISOLATE_H
#define SEP_RUNTIME_NODEJS_ISOLATE_H

#include "base/idmap.h"
#include "runtime/nodejs/heap.h"

struct v8_script {
	char *path;
	bool has_lines;
	uint32_t first_line;
	struct v8_lines lines;
};

struct v8_function {
	const struct v8_script *script;
	char *name;
	uint32_t start, end;	/* in the source */
	uint32_t first_line;
};

/* What has been read of one process. It begins as zeroes. */
struct v8_cache {
	size_t size;		/* in bytes, roughly */
	uint32_t list_offset;	/* of the list of scripts, in an isolate */
	struct idmap script_ids, function_ids, code_ids;

	ARRAY(struct v8_script *) scripts;
	ARRAY(struct v8_function *) functions;
	ARRAY(struct v8_code *) codes;
};

struct v8_isolate {
	struct v8_heap heap;
	struct v8_cache *cache;
	uint64_t address;
	uint32_t thread_id;
};

/* That of a SharedFunctionInfo, or 0. */
uint64_t v8_script_of(struct v8_heap *heap, uint64_t shared);
/* As sep_v8_function() of one, or 0. */
uint64_t v8_function_id(struct v8_heap *heap, uint64_t shared);
/* The SharedFunctionInfo with this id, or 0. */
uint64_t v8_find_shared(struct v8_isolate *isolate, uint64_t id);
/* NULL if it cannot be read. It is the cache's. */
const struct v8_function *v8_function(struct v8_isolate *isolate, uint64_t id);
/* The line of the character at @position, or 0. */
uint32_t v8_line(const struct v8_script *script, uint32_t position);
/* Frees all but the codes. */
void v8_free_functions(struct v8_cache *cache);

#endif
