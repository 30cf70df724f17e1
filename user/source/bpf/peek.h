/* SPDX-License-Identifier: GPL-2.0 */
/* For the BPF program: what walk/x86_script_walk.h needs, but for the rules and the record. */
#ifndef SEP_SOURCE_BPF_PEEK_H
#define SEP_SOURCE_BPF_PEEK_H

#include "source/bpf/read.h"
#include "walk/x86_script_walk.h"

#define LINE_SIZE	256UL
#define USER_PAGE_SIZE	4096UL
#define NR_LINES	32
#define MOST_LINES	8192	/* that one walk reads */
#define TIMED_LINES	128	/* between two looks at the clock */
#define MOST_NS		2000000

struct sep_script_env {
	__u32 lines_left;
	__u32 nr_sure;			/* the frames before the step at hand */
	__u32 filled;			/* a bit for each line */
	__u64 time, spent;		/* when the clock was last read, or 0; and until then */
	__u64 starts[NR_LINES];
	__u64 lines[NR_LINES][LINE_SIZE / sizeof(__u64)] __attribute__((aligned(64)));
	struct sep_script_walk walk;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct walk_scripts));
	__uint(max_entries, 1);
} sep_scripts SEC(".maps");

static __always_inline struct walk_scripts *shared_scripts(void)
{
	return bpf_map_lookup_elem(&sep_scripts, &(__u32){ 0 });
}

/* Frames can be in a device's slow memory. One delay counts for less: a hypervisor can cause it. */
static __always_inline void check_time(struct sep_script_env *env)
{
	__u64 now = bpf_ktime_get_ns(), took = env->time ? now - env->time : 0;

	env->time = now;
	env->spent += took < MOST_NS / 2 ? took : MOST_NS / 2;
	if (env->spent > MOST_NS)
		env->lines_left = 0;
}

/* A helper call costs as much as copying many words, so it reads a line. */
__noinline __u64 peek(struct sep_script_env *env, __u64 address)
{
	__u64 start = address & -LINE_SIZE;
	__u32 line = (address / LINE_SIZE ^ address / (LINE_SIZE * NR_LINES)) % NR_LINES;

	if (!env)
		return 0;
	if (env->starts[line] != start || !(env->filled >> line & 1)) {
		if (!env->lines_left)
			return 0;
		if (!(--env->lines_left % TIMED_LINES))
			check_time(env);
		/* A read that fails leaves zeroes. */
		bpf_probe_read_user(env->lines[line], LINE_SIZE, (void *)start);
		env->starts[line] = start;
		env->filled |= 1U << line;
	}
	return env->lines[line][address % LINE_SIZE / sizeof(__u64)];
}

static __always_inline __u64 sep_peek_word(struct sep_script_env *env, __u64 address)
{
	return peek(env, address);
}

static __always_inline void sep_peek_block(struct sep_script_env *env, __u64 *block, __u64 address,
					   __u32 count)
{
	__u64 size = ((count - 1) % SEP_SCRIPT_BLOCK + 1) * sizeof(__u64), rest;

	address &= -8ULL;
	env->lines_left -= !!env->lines_left;
	if (!bpf_probe_read_user(block, size, (void *)address))
		return;
	/* Only the next page may be missing. */
	rest = -address % USER_PAGE_SIZE;
	barrier_var(rest);
	if (rest < size)
		bpf_probe_read_user(block, rest % (SEP_SCRIPT_BLOCK * sizeof(__u64)),
				    (void *)address);
}

static __always_inline __u64 sep_script_known(struct sep_script_env *env, __u32 index)
{
	const struct walk_scripts *scripts = shared_scripts();
	__u64 at = index;

	(void)env;
	barrier_var(at);
	return scripts ? sep_rules_load(scripts->table.known[at % (SEP_SCRIPT_BITS / 64)]) : 0;
}

/* The current task's, or NULL. */
static __always_inline const struct sep_script_program *find_program(void)
{
	const struct walk_scripts *scripts = shared_scripts();
	const struct mm_struct *mm;

	if (!scripts || !sep_rules_load(scripts->table.count))
		return NULL;
	mm = bpf_get_current_task_btf()->mm;
	return sep_script_find(&scripts->table,
			       SEP_SCRIPT_KEY((__u64)mm->start_stack, (__u64)mm->start_code,
					      mm->end_code));
}

#endif
