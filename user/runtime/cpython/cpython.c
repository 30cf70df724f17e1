// SPDX-License-Identifier: GPL-2.0
#include <assert.h>

#include "runtime/cpython/code.h"
#include "runtime/cpython/version.h"
#include "runtime/cpython/x86_cold.h"
#include "runtime/runtime.h"
#include "unwind/x86_frame.h"

#define EVALUATOR "_PyEval_EvalFrameDefault"

static_assert(sizeof(struct sep_cpython_layout) <=
	      sizeof(((struct sep_script_program *)0)->heap_layout), "the layout must fit");

struct cpython {
	struct cpython_version version;
	uint64_t bias;
	struct export hot, cold;	/* the evaluator's parts, to 3.10 */
};

/* Every version since 2.4 has these. */
static bool recognize(const struct exports *exports)
{
	return exports_find(exports, "Py_GetVersion").address &&
	       exports_find(exports, "PyEval_EvalFrameEx").address;
}

/* The file says it all, so the process need not have started Python yet. */
static void *open_cpython(const struct script_target *target, void *layout, char **reason)
{
	struct cpython python = { .bias = target->bias };

	*reason = cpython_version_read(&python.version, target->exports, target->bias);
	if (*reason)
		return NULL;
	if (python.version.layout.frames == SEP_CPYTHON_OBJECTS) {
		python.hot = exports_find(target->exports, EVALUATOR);
		python.cold = x86_cold_part(target->exports, python.hot);
	}
	memcpy(layout, &python.version.layout, sizeof(python.version.layout));
	return xmemdup(&python, sizeof(python), sizeof(python));
}

static bool describe(void *state, void **cache, struct process_memory *memory,
		     const struct sep_script_frame *frame, struct script_names *names)
{
	const struct cpython *python = state;

	if (!*cache)
		*cache = cpython_codes_new();
	names->count = cpython_codes_describe(*cache, &python->version, memory, frame,
					      names->functions);
	return names->count;
}

static void free_cache(void *cache)
{
	cpython_codes_free(cache);
}

static bool is_evaluator(const struct cpython *python, const struct native_frame *native)
{
	uint64_t address = native->address - python->bias;

	return address - python->hot.address < python->hot.size ||
	       address - python->cold.address < python->cold.size;
}

/*
 * Pairs frames with evaluators, from the innermost. An evaluator links its frame just after it
 * begins, and unlinks it just before it returns, so one too many must be at the very top. If there
 * are too few, suspended generators go without.
 */
static void place_by_count(const struct cpython *python, struct sep_script_frame *frames,
			   size_t count, const struct native_frame *natives, size_t nr_natives)
{
	ssize_t spare = -(ssize_t)count;
	size_t next = 0;

	for (size_t i = 0; i < nr_natives; i++)
		spare += is_evaluator(python, &natives[i]);
	for (size_t i = 0; i < nr_natives; i++) {
		if (!is_evaluator(python, &natives[i]))
			continue;
		while (spare < 0 && next < count && frames[next].kind == SEP_CPYTHON_SUSPENDED) {
			spare++;
			next++;
		}
		if (spare == 1 && !next && i <= 1)
			spare--;
		else if (next < count)
			frames[next++].sp = natives[i].sp;
	}
}

/* A frame that has no evaluator of its own shares its caller's. */
static void place(void *state, struct sep_script_frame *frames, size_t count,
		  const struct native_frame *natives, size_t nr_natives)
{
	const struct cpython *python = state;

	if (python->version.layout.frames == SEP_CPYTHON_OBJECTS)
		place_by_count(python, frames, count, natives, nr_natives);
	for (size_t i = count; i > 1; i--)
		frames[i - 2].sp = frames[i - 2].sp ?: frames[i - 1].sp;
}

static const struct script_ops scripts = {
	.name = "Python",
	.module = "[python]",
	.runtime = SEP_RUNTIME_CPYTHON,
	.files = (const char *const[]){ "python*", "libpython*", NULL },
	.recognize = recognize,
	.open = open_cpython,
	.close = free,
	.describe = describe,
	.free_cache = free_cache,
	.place = place,
};

const struct runtime_ops cpython_runtime = {
	.scripts = &scripts,
	.evaluator = EVALUATOR,
	.step = x86_step_from_trampoline,
};
