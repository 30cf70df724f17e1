// SPDX-License-Identifier: GPL-2.0
#include "runtime/x86_script_read.h"

#include "runtime/peek.h"
#include "walk/x86_script_walk.h"

struct reader {
	struct sep_script_env env;	/* first, so that the walker's pointer leads here */
	struct sep_scripts *part;
	struct sep_script_walk walk;
};

static __always_inline enum sep_step sep_script_by_rule(struct sep_script_env *env,
							struct sep_script_walk *walk, __u64 *frame)
{
	(void)env;
	*frame = walk->at.ip;
	return SEP_STEP_MISS;
}

static __always_inline void sep_script_store(struct sep_script_env *env,
					     const struct sep_script_walk *walk)
{
	((struct reader *)env)->part->frames[walk->count] = walk->frame;
}

static __always_inline __u64 sep_script_known(struct sep_script_env *env, __u32 index)
{
	(void)env;
	(void)index;
	return 0;
}

size_t script_read_sleeper(struct sep_scripts *part, const struct sep_script_program *program,
			   const struct sleeper *sleeper, struct process_memory *memory)
{
	struct reader __autofree *reader = xcalloc(1, sizeof(*reader));
	struct sep_script_walk *walk = &reader->walk;
	const uint64_t *regs = sleeper->regs;

	reader->env.memory = memory;
	reader->part = part;
	sep_walk_begin(&walk->at, 0, regs[SEP_REG_IP], regs[SEP_REG_SP], regs[SEP_REG_BP]);
	memcpy(walk->regs, regs, sizeof(walk->regs));
	walk->tls = sleeper_thread_pointer(sleeper, memory);
	if (!walk->tls)
		return 0;
	sep_script_begin(walk, SEP_MODE_COPY, SEP_MAX_FRAMES, (uint64_t)sleeper->pid);
	for (unsigned int left = SEP_SCRIPT_STEPS; left; left--) {
		if (!sep_script_step(walk, &reader->env, program))
			break;
	}
	return walk->count ? sep_script_finish(walk, program, part) : 0;
}
