// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "walker.h"
#include "x86/arch.h"
#include "x86_walk.h"

struct sep_walker {
	struct sep_rule_cache cache;
	struct sep_rule_table *table;
	struct sep_ranges ranges;

	/* Of the walk at hand. */
	struct sep_space *space;
	u64 epoch;
};

/* A walk runs with access to user memory open, and closes it only around its rare calls. */
struct sep_walk_env {
	struct sep_walker *walker;
	unsigned long limit;	/* the page above user memory, which is never mapped */
};

static __always_inline bool sep_walk_read(struct sep_walk_env *env, u64 address, u64 *value)
{
	/* Forged rules must not reach the kernel, even in speculation. */
	address = sep_arch_min_nospec(address, env->limit);
	unsafe_get_user(*value, (const u64 __user *)address, fault);
	return true;
fault:
	return false;
}

static noinline const struct sep_code_range *look_up_range(struct sep_walker *walker, u64 address)
{
	return sep_ranges_look_up(&walker->ranges, walker->space, address,
				  READ_ONCE(walker->table->seed));
}

static __always_inline bool sep_walk_find_range(struct sep_walk_env *env, u64 address,
						struct sep_code_range *range)
{
	const struct sep_code_range *found = sep_space_find(env->walker->space, address);

	if (unlikely(!found)) {
		user_access_end();
		found = look_up_range(env->walker, address);
		sep_arch_user_access_begin();
		if (!found)
			return false;
	}
	*range = *found;
	return true;
}

static noinline u64 look_up_rule(const struct sep_walker *walker, u64 code, u32 arrival)
{
	u64 rule = sep_rules_find(walker->table, code, arrival);

	/* The collector increments the epoch before it reuses any part of the table. */
	smp_rmb();
	return READ_ONCE(walker->table->epoch) == walker->epoch ? rule : 0;
}

static __always_inline u64 sep_walk_find_rule(struct sep_walk_env *env, u64 code, u32 arrival)
{
	u64 rule;

	user_access_end();
	rule = look_up_rule(env->walker, code, arrival);
	sep_arch_user_access_begin();
	return rule;
}

noinline void sep_walk_wake(struct sep_cpu *cpu, u64 *wanted)
{
	if (!READ_ONCE(*wanted))
		return;
	WRITE_ONCE(*wanted, 0);
	WRITE_ONCE(cpu->collection->urgent, true);
	irq_work_queue(&cpu->ring.wake);
}

static __always_inline struct sep_walker *this_walker(struct sep_cpu *cpu)
{
	return &cpu->walkers[!!in_nmi()];
}

static __always_inline void start(struct sep_walker *walker, struct sep_walk *walk,
				  struct pt_regs *regs)
{
	/* Pairs with the collector's increment, so that no older rule is cached for this epoch. */
	walker->epoch = smp_load_acquire(&walker->table->epoch);
	walker->space = sep_ranges_space(&walker->ranges);
	sep_walk_begin(walk, walker->epoch, instruction_pointer(regs), user_stack_pointer(regs),
		       frame_pointer(regs));
}

static __always_inline void set_end(struct sep_cpu *cpu, const struct sep_walk *walk,
				    struct pt_regs *regs, struct sep_walk_end *end)
{
	end->missed = true;
	end->ip = walk->ip;
	end->sp = walk->sp;
	end->bp = walk->bp;
	end->copy_flags = sep_walk_copy_flags(walk);
	end->copy_limit = sep_copy_limit(cpu);
	end->keeps_frames = sep_walk_keeps_frames(walk, user_stack_pointer(regs), end->copy_limit);
	end->has_miss = sep_walk_miss(walk, &end->miss);
	if (end->has_miss)
		sep_walk_wake(cpu, &cpu->walkers->table->wake);
}

bool sep_walk_user(struct sep_cpu *cpu, struct pt_regs *regs, u64 **next, const u64 *limit,
		   struct sep_walk_end *end)
{
	struct sep_walker *walker = this_walker(cpu);
	struct sep_walk_env env = { walker, TASK_SIZE_MAX };
	enum sep_step step = SEP_STEP_MISS;
	struct sep_walk walk;
	u64 *frame = *next;

	start(walker, &walk, regs);
	pagefault_disable();
	if (sep_walk_can_read(&walk)) {
		sep_arch_user_access_begin();
		for (step = SEP_STEP_MORE; step == SEP_STEP_MORE && frame != limit; frame++) {
			frame = sep_walk_plain(&walk, &env, &walker->cache, frame, limit - 1);
			step = sep_walk_step(&walk, &env, &walker->cache, frame);
		}
		user_access_end();
		*next = frame - (step == SEP_STEP_MISS);
	}
	pagefault_enable();
	end->missed = false;
	if (unlikely(step == SEP_STEP_MISS))
		set_end(cpu, &walk, regs, end);
	return step == SEP_STEP_WHOLE;
}

void sep_walk_start(struct sep_cpu *cpu, struct sep_walk *walk, struct pt_regs *regs)
{
	start(this_walker(cpu), walk, regs);
}

enum sep_step sep_walk_one(struct sep_cpu *cpu, struct sep_walk *walk, u64 *frame)
{
	struct sep_walk_env env = { this_walker(cpu), TASK_SIZE_MAX };
	enum sep_step step;

	sep_arch_user_access_begin();
	step = sep_walk_step(walk, &env, &env.walker->cache, frame);
	user_access_end();
	return step;
}

void sep_walk_set_end(struct sep_cpu *cpu, const struct sep_walk *walk, struct pt_regs *regs,
		      struct sep_walk_end *end)
{
	set_end(cpu, walk, regs, end);
}

size_t sep_rules_memory(unsigned int nr_cpus)
{
	return sizeof(struct sep_rule_table) +
	       nr_cpus * SEP_WALK_LEVELS * sizeof(struct sep_walker);
}

static int add_walkers(struct sep_cpu *cpu, struct sep_rules *rules)
{
	unsigned int level;

	cpu->walkers = kvzalloc_node(SEP_WALK_LEVELS * sizeof(*cpu->walkers),
				     GFP_KERNEL_ACCOUNT | __GFP_NOWARN, cpu_to_node(cpu->id));
	if (!cpu->walkers)
		return -ENOMEM;
	for (level = 0; level < SEP_WALK_LEVELS; level++) {
		cpu->walkers[level].table = rules->table.address;
		sep_ranges_init(&cpu->walkers[level].ranges, &rules->generations);
	}
	return 0;
}

int sep_rules_alloc(struct sep_collection *col)
{
	unsigned int id;
	int err;

	col->rules = kzalloc(sizeof(*col->rules), GFP_KERNEL_ACCOUNT);
	if (!col->rules)
		return -ENOMEM;
	err = sep_pages_alloc(&col->rules->table, sizeof(struct sep_rule_table), NUMA_NO_NODE);
	for (id = 0; id < nr_cpu_ids && !err; id++)
		if (col->cpus[id])
			err = add_walkers(col->cpus[id], col->rules);
	return err;
}

void sep_rules_free(struct sep_collection *col)
{
	unsigned int id, level;

	if (!col->rules)
		return;
	for (id = 0; id < nr_cpu_ids; id++) {
		struct sep_cpu *cpu = col->cpus[id];

		if (!cpu || !cpu->walkers)
			continue;
		for (level = 0; level < SEP_WALK_LEVELS; level++)
			sep_ranges_destroy(&cpu->walkers[level].ranges);
		kvfree(cpu->walkers);
		cpu->walkers = NULL;
	}
	sep_pages_free(&col->rules->table);
	kfree(col->rules);
	col->rules = NULL;
}
