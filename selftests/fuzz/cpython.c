// SPDX-License-Identifier: GPL-2.0
/* A CPython's memory after its size, and then its file. _PyRuntime is at address 0. */
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "runtime/peek.h"
#include "walk/cpython.h"
#include "runtime/runtime.h"
#include "runtime/script.h"

#define MAX_FRAMES	32
#define THREAD_POINTER	0x7000

extern const struct runtime_ops cpython_runtime;

static size_t walk_frames(struct process_memory *memory, const struct sep_cpython_layout *layout,
			  struct sep_script_frame *frames)
{
	struct sep_script_walk walk = { .tls = THREAD_POINTER };
	int step = SEP_SCRIPT_AGAIN;

	for (int i = 0; (step == SEP_SCRIPT_AGAIN || step == SEP_SCRIPT_FRAME) &&
	     walk.count < MAX_FRAMES; i++) {
		assert(i < SEP_SCRIPT_STEPS);
		walk.frame = (struct sep_script_frame){};
		step = sep_cpython_next(&walk, &(struct sep_script_env){ memory }, layout);
		if (step == SEP_SCRIPT_FRAME)
			frames[walk.count++] = walk.frame;
	}
	return walk.count;
}

/* True if a frame has a name and a line. */
static bool read_frames(const struct script_ops *ops, void *state, struct process_memory *memory,
			const struct sep_cpython_layout *layout, uint64_t evaluator)
{
	const struct native_frame natives[] = { { evaluator, 8 }, { 1, 16 }, { evaluator, 24 } };
	struct sep_script_frame frames[MAX_FRAMES];
	size_t count = walk_frames(memory, layout, frames);
	bool named = false;
	void *cache = NULL;

	ops->place(state, frames, count, natives, ARRAY_SIZE(natives));
	for (size_t i = 0; i < count; i++) {
		struct script_names names = {};

		memory_begin(memory, memory->fd);
		if (!ops->describe(state, &cache, memory, &frames[i], &names))
			continue;
		assert(strlen(names.functions[0].name) < SCRIPT_MAX_TEXT);
		assert(strlen(names.functions[0].file) < SCRIPT_MAX_TEXT);
		named |= names.functions[0].line != 0;
	}
	if (cache)
		ops->free_cache(cache);
	return named;
}

bool fuzz_cpython(struct bytes input)
{
	const struct script_ops *ops = cpython_runtime.scripts;
	uint64_t size = bytes_number(&input, 2), bias;
	int __autoclose memory_fd = fuzz_file(bytes_take(&input, size));
	int __autoclose fd = fuzz_file(input);
	struct sep_cpython_layout layout = {};
	static struct process_memory memory;
	char __autofree *reason = NULL;
	struct exports exports;
	bool named;
	void *state;

	if (!exports_open(&exports, fd) || !ops->recognize(&exports))
		return false;
	bias = -exports_find(&exports, "_PyRuntime").address;
	memory_begin(&memory, memory_fd);
	state = ops->open(&(struct script_target){ &exports, bias, "python", &memory }, &layout,
			  &reason);
	assert(!state != !reason);
	if (!state)
		return false;
	named = read_frames(ops, state, &memory, &layout,
			    bias + exports_find(&exports, cpython_runtime.evaluator).address);
	ops->close(state);
	return named;
}
