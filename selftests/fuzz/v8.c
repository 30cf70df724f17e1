// SPDX-License-Identifier: GPL-2.0
/*
 * A Node.js's heap after its size, and then its file, which is loaded at address 0. The heap begins
 * with the registers.
 */
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "runtime/runtime.h"
#include "runtime/script.h"
#include "walk/x86_v8.h"

#define HEAP		0x10000000
#define MAX_STEPS	256

extern const struct runtime_ops nodejs_runtime;

struct sep_script_env {
	struct bytes heap;
};

static __always_inline __u64 sep_peek_word(struct sep_script_env *env, __u64 address)
{
	return bytes_peek(env->heap, address - HEAP, sizeof(__u64));
}

static __always_inline void sep_peek_block(struct sep_script_env *env, __u64 *block, __u64 address,
					   __u32 count)
{
	for (size_t i = 0; i < count; i++)
		block[i] = sep_peek64(env, address + i * sizeof(*block));
}

/* The number of its functions that have a line, or -1. */
static int describe(void *state, void **cache, struct process_memory *memory,
		    const struct sep_script_frame *frame)
{
	struct script_names names = {};
	int count = 0;

	memory_begin(memory, memory->fd);
	if (!nodejs_runtime.scripts->describe(state, cache, memory, frame, &names))
		return -1;
	assert(names.count <= SCRIPT_MAX_INLINED);
	for (const struct script_function *at = names.functions; at < names.functions + names.count;
	     at++) {
		assert(!at->name || strlen(at->name) < SCRIPT_MAX_TEXT);
		assert(!at->file || strlen(at->file) < SCRIPT_MAX_TEXT);
		count += at->line > at->first_line;
	}
	if (nodejs_runtime.scripts->has_code(frame))
		fuzz_check_copy(nodejs_runtime.scripts->copy_code(state, *cache, memory, frame));
	return count;
}

/* True if it finds the four functions of a seed, each on a line of its body. */
static bool walk_stack(void *state, const struct sep_v8_layout *layout, struct bytes heap,
		       struct process_memory *memory)
{
	struct sep_script_env env = { heap };
	struct sep_script_walk walk = { .mode = SEP_MODE_RULES };
	void *cache = NULL;
	int count = 0;

	sep_walk_begin(&walk.at, 0, bytes_peek(heap, 0, 8), bytes_peek(heap, 8, 8),
		       bytes_peek(heap, 16, 8));
	walk.tls = bytes_peek(heap, 24, 8);
	for (int i = 0, step = SEP_SCRIPT_AGAIN; i < MAX_STEPS && step != SEP_SCRIPT_NONE; i++) {
		walk.frame = (struct sep_script_frame){ .ip = walk.at.ip, .sp = walk.at.sp };
		step = sep_v8_step(&walk, &env, layout);
		if (step == SEP_SCRIPT_NONE)
			step = sep_v8_anchor(&walk, &env, layout);
		else if (step != SEP_SCRIPT_AGAIN)
			count += describe(state, &cache, memory, &walk.frame);
		walk.depth += step != SEP_SCRIPT_AGAIN;
	}
	if (cache)
		nodejs_runtime.scripts->free_cache(cache);
	return count == 4;
}

bool fuzz_v8(struct bytes input)
{
	const struct script_ops *ops = nodejs_runtime.scripts;
	struct bytes heap = bytes_take(&input, bytes_number(&input, 2));
	int __autoclose fd = fuzz_file(input);
	struct sep_v8_layout layout = {};
	static struct process_memory memory;
	char __autofree *reason = NULL;
	struct exports exports;
	bool named;
	void *state;

	if (!exports_open(&exports, fd) || !ops->recognize(&exports))
		return false;
	if (pwrite(fd, heap.at, heap.left, HEAP) < 0 || ftruncate(fd, 2L * HEAP))
		abort();
	memory_begin(&memory, fd);
	state = ops->open(&(struct script_target){ &exports, 0, "node", &memory }, &layout,
			  &reason);
	assert(!state || !reason);
	if (!state)
		return false;
	/* The bytes after the registers say where code is mapped. */
	for (size_t at = 32; at < 160; at += 2) {
		uint64_t start = (bytes_peek(heap, at, 1) + 8) << 26;

		ops->note_code(state, start, start + ((bytes_peek(heap, at + 1, 1) / 2 + 1) << 22),
			       bytes_peek(heap, at + 1, 1) & 1, &layout);
	}
	named = walk_stack(state, &layout, heap, &memory);
	ops->close(state);
	return named;
}
