// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "scripts.h"
#include "x86/arch.h"
#include "x86_script_walk.h"

#define MOST_READS	65536
#define MOST_NS		(SEP_THROTTLE_BUDGET / 2)
#define TIMED_READS	64	/* between two looks at the clock */

/* For one CPU and level of interrupt. */
struct sep_script_env {
	struct sep_cpu *cpu;
	struct sep_script_table *table;

	/* Of the walk at hand. */
	struct sep_script_frame *frames;
	unsigned int reads_left;
	u64 cycles;		/* when the clock was last read */
	s64 ns_left;
	struct sep_script_walk walk;
};

/*
 * The task can keep its frames in a device's slow memory, so a walk may take only half of what a
 * sample is charged at most. One delay counts for less than that, since a hypervisor can cause it.
 */
static noinline void check_time(struct sep_script_env *env)
{
	u64 now = sep_arch_cycles(), most = MOST_NS / 2;

	env->ns_left -= min((now - env->cycles) * env->cpu->ns_per_cycle >> 16, most);
	env->cycles = now;
	if (env->ns_left < 0)
		env->reads_left = 0;
}

static noinline u64 read_word(struct sep_script_env *env, u64 address)
{
	u64 word;

	if (unlikely(!env->reads_left))
		return 0;
	if (unlikely(!(--env->reads_left % TIMED_READS)))
		check_time(env);
	/* The page above user memory is never mapped. Speculation must not get past it either. */
	address = sep_arch_min_nospec(address, TASK_SIZE_MAX);
	sep_arch_user_access_begin();
	unsafe_get_user(word, (const u64 __user *)address, fault);
	user_access_end();
	return word;
fault:
	user_access_end();
	return 0;
}

static __always_inline u64 sep_peek_word(struct sep_script_env *env, u64 address)
{
	return read_word(env, address);
}

static noinline void read_block(struct sep_script_env *env, u64 *block, u64 address, u32 count)
{
	const u64 __user *from;
	u32 done = 0;

	if (unlikely(env->reads_left < count)) {
		env->reads_left = 0;
		goto rest;
	}
	env->reads_left -= count;
	if (unlikely(-env->reads_left % TIMED_READS < count))
		check_time(env);
	/* A block is smaller than the page above user memory. */
	from = (const u64 __user *)sep_arch_min_nospec(address, TASK_SIZE_MAX);
	sep_arch_user_access_begin();
	for (; done < count; done++)
		unsafe_get_user(block[done], from + done, fault);
fault:
	user_access_end();
rest:
	memset(block + done, 0, (count - done) * sizeof(*block));
}

static __always_inline void sep_peek_block(struct sep_script_env *env, u64 *block, u64 address,
					   u32 count)
{
	read_block(env, block, address & -8ULL, (count - 1) % SEP_SCRIPT_BLOCK + 1);
}

static __always_inline enum sep_step sep_script_by_rule(struct sep_script_env *env,
							struct sep_script_walk *walk, u64 *frame)
{
	return sep_walk_one(env->cpu, &walk->at, frame);
}

static __always_inline void sep_script_store(struct sep_script_env *env,
					     const struct sep_script_walk *walk)
{
	env->frames[walk->count] = walk->frame;
}

static __always_inline u64 sep_script_known(struct sep_script_env *env, u32 index)
{
	return READ_ONCE(env->table->known[index % ARRAY_SIZE(env->table->known)]);
}

static void begin(struct sep_script_env *env, struct pt_regs *regs, enum sep_script_mode mode)
{
	const u64 values[SEP_NR_REGS] = SEP_ARCH_REGS(regs);
	struct sep_script_walk *walk = &env->walk;
	struct sep_cpu *cpu = env->cpu;

	if (mode == SEP_MODE_RULES)
		sep_walk_start(cpu, &walk->at, regs);
	else
		sep_walk_begin(&walk->at, 0, instruction_pointer(regs), user_stack_pointer(regs),
			       frame_pointer(regs));
	memcpy(walk->regs, values, sizeof(values));
	walk->tls = sep_arch_tls_base(current);
	sep_script_begin(walk, mode, cpu->collection->max_script_frames,
			 sep_arch_mm_id(current->mm));
	env->reads_left = MOST_READS;
	env->cycles = sep_arch_cycles();
	env->ns_left = MOST_NS;
}

static noinline void take_steps(struct sep_script_env *env,
				const struct sep_script_program *program)
{
	unsigned int left, count = 0;
	bool goes_on;

	pagefault_disable();
	goes_on = sep_walk_can_read(&env->walk.at);
	for (left = SEP_SCRIPT_STEPS; goes_on && left && env->reads_left; left--) {
		count = env->walk.count;
		goes_on = sep_script_step(&env->walk, env, program);
	}
	pagefault_enable();
	if (!env->reads_left)
		sep_script_give_up(&env->walk, count);
}

static const struct sep_script_program *find_program(struct sep_cpu *cpu, struct pt_regs *regs)
{
	struct mm_struct *mm = current->mm;

	if (!mm || !sep_arch_is_64bit(regs))
		return NULL;
	return sep_script_find(cpu->scripts->table,
			       SEP_SCRIPT_KEY((u64)mm->start_stack, mm->start_code, mm->end_code));
}

bool sep_scripts_have_current(struct sep_cpu *cpu, struct pt_regs *regs)
{
	return find_program(cpu, regs);
}

u32 sep_scripts_walk(struct sep_cpu *cpu, struct pt_regs *regs, enum sep_script_mode mode,
		     struct sep_scripts *part, struct sep_walk_end *end)
{
	struct sep_script_env *env = &cpu->scripts[!!in_nmi()];
	const struct sep_script_program *program = find_program(cpu, regs);

	if (!program)
		return 0;
	env->frames = part->frames;
	begin(env, regs, mode);
	take_steps(env, program);
	if (!env->walk.count)
		return 0;
	if (env->walk.has_news)
		sep_walk_wake(cpu, &env->table->wake);
	end->missed = false;
	if (env->walk.has_missed)
		sep_walk_set_end(cpu, &env->walk.missed, regs, end);
	return sep_script_finish(&env->walk, program, part);
}

size_t sep_scripts_memory(unsigned int nr_cpus)
{
	return sizeof(struct sep_script_table) +
	       nr_cpus * SEP_WALK_LEVELS * sizeof(struct sep_script_env);
}

static int add_envs(struct sep_cpu *cpu, struct sep_script_table *table)
{
	unsigned int level;

	cpu->scripts = kvzalloc_node(SEP_WALK_LEVELS * sizeof(*cpu->scripts),
				     GFP_KERNEL_ACCOUNT | __GFP_NOWARN, cpu_to_node(cpu->id));
	if (!cpu->scripts)
		return -ENOMEM;
	for (level = 0; level < SEP_WALK_LEVELS; level++) {
		cpu->scripts[level].cpu = cpu;
		cpu->scripts[level].table = table;
	}
	return 0;
}

int sep_scripts_alloc(struct sep_collection *col)
{
	struct sep_script_table *table;
	unsigned int id;
	int err;

	err = sep_pages_alloc(&col->scripts, sizeof(*table), NUMA_NO_NODE);
	if (err)
		return err;
	table = col->scripts.address;
	table->version = SEP_SCRIPT_VERSION;
	for (id = 0; id < nr_cpu_ids && !err; id++)
		if (col->cpus[id])
			err = add_envs(col->cpus[id], table);
	return err;
}

void sep_scripts_free(struct sep_collection *col)
{
	unsigned int id;

	for (id = 0; id < nr_cpu_ids; id++)
		if (col->cpus[id])
			kvfree(col->cpus[id]->scripts);
	sep_pages_free(&col->scripts);
}
