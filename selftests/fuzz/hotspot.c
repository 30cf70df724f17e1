// SPDX-License-Identifier: GPL-2.0
/* A JVM's memory. It begins with a struct vm_tables, a thread pointer, and the registers. */
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "runtime/hotspot/continuations.h"
#include "runtime/hotspot/hotspot.h"
#include "walk/x86_hotspot.h"

#define MAX_FRAMES	32
#define MAX_STEPS	1024

static size_t walk_frames(struct process_memory *memory, const struct sep_hotspot_layout *layout,
			  struct sep_script_frame *frames)
{
	struct sep_script_walk walk = { .tls = memory_word(memory, sizeof(struct vm_tables)) };
	struct sep_script_env env = { memory };

	memory_read(memory, sizeof(struct vm_tables) + 8, walk.regs, sizeof(walk.regs));
	sep_walk_begin(&walk.at, 0, walk.regs[SEP_REG_IP], walk.regs[SEP_REG_SP],
		       walk.regs[SEP_REG_BP]);
	walk.floor = walk.at.sp;
	for (int i = 0; i < MAX_STEPS && walk.count < MAX_FRAMES; i++) {
		int step;

		walk.frame = (struct sep_script_frame){};
		step = sep_hotspot_step(&walk, &env, layout);
		if (step == SEP_SCRIPT_NONE && sep_hotspot_anchor(&walk, &env, layout) == step)
			break;
		if (step == SEP_SCRIPT_FRAME || step == SEP_SCRIPT_BROKEN)
			frames[walk.count++] = walk.frame;
		if (step == SEP_SCRIPT_BROKEN)
			break;
		walk.depth += step != SEP_SCRIPT_AGAIN;
	}
	return walk.count;
}

/* True if the walk reaches the call stub, and a frame has an inlined call with its line. */
static bool read_frames(struct jvm *jvm, struct process_memory *memory)
{
	struct sep_script_frame frames[MAX_FRAMES];
	size_t count = walk_frames(memory, &jvm->layout, frames);
	bool is_whole = false, has_inlined = false;
	void *cache = NULL;

	for (size_t i = 0; i < count; i++) {
		struct script_names names = {};

		memory_begin(memory, memory->fd);
		if (!hotspot_scripts.describe(jvm, &cache, memory, &frames[i], &names))
			continue;
		assert(names.count <= SCRIPT_MAX_INLINED);
		assert(names.count || strlen(names.stub) < SCRIPT_MAX_TEXT);
		for (const struct script_function *at = names.functions;
		     at < names.functions + names.count; at++)
			assert(!at->name || (strlen(at->name) < SCRIPT_MAX_TEXT &&
					     strlen(at->module) < SCRIPT_MAX_TEXT &&
					     strlen(at->file ?: "") < SCRIPT_MAX_TEXT));
		if (hotspot_scripts.has_code(&frames[i]))
			fuzz_check_copy(hotspot_scripts.copy_code(jvm, cache, memory, &frames[i]));
		has_inlined |= names.count > 1 && names.functions[0].line;
		is_whole |= frames[i].kind == SEP_HOTSPOT_CALL_STUB;
	}
	if (cache)
		hotspot_scripts.free_cache(cache);
	return is_whole && has_inlined;
}

bool fuzz_hotspot(struct bytes input)
{
	int __autoclose fd = fuzz_file(input);
	static struct process_memory memory;
	char __autofree *reason = NULL;
	struct vm_tables tables;
	struct jvm jvm;

	memory_begin(&memory, fd);
	memory_read(&memory, 0, &tables, sizeof(tables));
	return jvm_open(&jvm, &tables, &memory, &reason) && continuations_describe(&jvm, &memory) &&
	       read_frames(&jvm, &memory);
}
