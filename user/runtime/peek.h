/* SPDX-License-Identifier: GPL-2.0 */
/* Lets the collector use a walker's own functions on a process's memory. */
#ifndef SEP_RUNTIME_PEEK_H
#define SEP_RUNTIME_PEEK_H

#include "sys/process_memory.h"
#include "walk/script.h"

struct sep_script_env {
	struct process_memory *memory;
};

static __always_inline __u64 sep_peek_word(struct sep_script_env *env, __u64 address)
{
	return memory_word(env->memory, address);
}

static __always_inline void sep_peek_block(struct sep_script_env *env, __u64 *block, __u64 address,
					   __u32 count)
{
	for (size_t i = 0; i <= (count - 1) % SEP_SCRIPT_BLOCK; i++)
		block[i] = sep_peek64(env, address + i * sizeof(*block));
}

#endif
