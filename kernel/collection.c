// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "collection.h"
#include "engine/engine.h"
#include "resources.h"
#include "walk/scripts.h"
#include "walk/walker.h"

static enum cpuhp_state hotplug_state;

struct sep_collection *sep_collection_alloc(void)
{
	struct sep_collection *col;

	col = kvzalloc(struct_size(col, cpus, nr_cpu_ids), GFP_KERNEL_ACCOUNT);
	if (!col)
		return NULL;
	if (!zalloc_cpumask_var(&col->sampled, GFP_KERNEL) ||
	    !zalloc_cpumask_var(&col->up, GFP_KERNEL)) {
		free_cpumask_var(col->sampled);
		kvfree(col);
		return NULL;
	}
	col->clock_event = SEP_NO_EVENT;
	col->switch_event = SEP_NO_EVENT;
	init_waitqueue_head(&col->readers);
	raw_spin_lock_init(&col->spare_lock);
	return col;
}

size_t sep_collection_max_sample(const struct sep_collection *col)
{
	size_t size = sizeof(struct sep_sample) + col->max_frames * sizeof(u64);

	if (col->has_extras)
		size += sizeof(struct sep_access) + sizeof(struct sep_branches) +
			SEP_MAX_BRANCHES * sizeof(struct sep_jump);
	if (col->stack_size)
		size += sizeof(struct sep_user_stack) + col->stack_size;
	if (col->max_script_frames)
		size += sizeof(struct sep_scripts) +
			col->max_script_frames * sizeof(struct sep_script_frame);
	return col->walks ? size + sizeof(struct sep_miss) : size;
}

size_t sep_collection_ring_memory(const struct sep_collection *col, unsigned int nr_cpus)
{
	size_t max_sample = sep_collection_max_sample(col);

	return (sep_ring_span(col->ring_size, max_sample) + sep_ring_max_record(max_sample)) *
	       (nr_cpus + 1);
}

static int add_ring(struct sep_collection *col, unsigned int id)
{
	int node = cpu_to_node(id);
	struct sep_cpu *cpu;
	unsigned int i;

	cpu = kzalloc_node(struct_size(cpu, events, col->nr_events), GFP_KERNEL_ACCOUNT, node);
	if (!cpu)
		return -ENOMEM;
	col->cpus[id] = cpu;
	cpu->collection = col;
	cpu->id = id;
	cpu->pid_ns = col->pid_ns == &init_pid_ns ? NULL : col->pid_ns;
	cpu->max_frames = col->max_frames;
	cpu->stack_size = col->stack_size;
	cpu->max_sample = sep_collection_max_sample(col);
	cpu->max_charge = sep_throttle_max_charge(cpu->max_sample);
	cpu->ns_per_cycle = div_u64((u64)NSEC_PER_MSEC << 16,
				    sep_arch_cycles_khz() ?: USEC_PER_SEC);
	for (i = 0; i < col->nr_events; i++) {
		sep_period_init(&cpu->events[i].period, &col->events[i]);
		if (col->max_frames && !(col->events[i].flags & SEP_EVENT_NO_STACK))
			cpu->stack_events |= BIT(i);
	}
	return sep_ring_init(&cpu->ring, col->ring_size, cpu->max_sample, node, &col->readers);
}

int sep_collection_add_rings(struct sep_collection *col, const struct cpumask *cpus)
{
	size_t memory = sep_collection_ring_memory(col, cpumask_weight(cpus));
	size_t max_sample = sep_collection_max_sample(col);
	unsigned int id, i;
	int err;

	if (!sep_memory_charge(memory))
		return -ENOMEM;
	col->memory = memory;
	col->ring_span = sep_ring_span(col->ring_size, max_sample);
	for (i = 0; i < col->nr_events; i++)
		col->overflows[i] =
			(struct sep_overflow_context){ col, i, sep_event_reported(col->events, i) };

	for_each_cpu(id, cpus) {
		err = add_ring(col, id);
		if (err)
			return err;
	}
	return sep_ring_init(&col->spare, col->ring_size, max_sample, NUMA_NO_NODE, &col->readers);
}

int sep_collection_add_rules(struct sep_collection *col, unsigned int nr_cpus)
{
	if (!sep_memory_charge(sep_rules_memory(nr_cpus)))
		return -ENOMEM;
	col->memory += sep_rules_memory(nr_cpus);
	return sep_rules_alloc(col);
}

int sep_collection_add_scripts(struct sep_collection *col, unsigned int nr_cpus)
{
	if (!sep_memory_charge(sep_scripts_memory(nr_cpus)))
		return -ENOMEM;
	col->memory += sep_scripts_memory(nr_cpus);
	return sep_scripts_alloc(col);
}

void sep_collection_drop_rules(struct sep_collection *col)
{
	if (col->walks)
		sep_collection_flag(col, SEP_STATE_NO_RULES);
	sep_rules_free(col);
}

void sep_collection_free(struct sep_collection *col)
{
	unsigned int id;

	sep_rules_free(col);
	sep_scripts_free(col);
	for (id = 0; id < nr_cpu_ids; id++) {
		if (col->cpus[id])
			sep_ring_destroy(&col->cpus[id]->ring);
		kfree(col->cpus[id]);
	}
	if (col->spare.readers)
		sep_ring_destroy(&col->spare);
	sep_memory_uncharge(col->memory);
	if (col->pid_ns)
		put_pid_ns(col->pid_ns);
	put_cred(col->owner_cred);
	sep_target_destroy(&col->target);
	kvfree(col->task_counters);
	free_cpumask_var(col->up);
	free_cpumask_var(col->sampled);
	kvfree(col);
}

struct sep_ring *sep_collection_ring(struct sep_collection *col, unsigned long index)
{
	if (index == nr_cpu_ids)
		return &col->spare;
	return index < nr_cpu_ids && col->cpus[index] ? &col->cpus[index]->ring : NULL;
}

static void emit(struct sep_collection *col, struct sep_ring *ring, sep_compose_t *compose,
		 void *data)
{
	if (compose(col, ring->scratch, data))
		sep_ring_write(ring, ring->scratch);
}

void sep_collection_emit(struct sep_collection *col, sep_compose_t *compose, void *data)
{
	unsigned long flags;
	struct sep_cpu *cpu;

	local_irq_save(flags);
	cpu = col->cpus[smp_processor_id()];
	if (cpu) {
		emit(col, &cpu->ring, compose, data);
	} else {
		sep_kprobe_lock(&col->spare_lock);
		emit(col, &col->spare, compose, data);
		raw_spin_unlock(&col->spare_lock);
	}
	local_irq_restore(flags);
}

void sep_collection_emit_spare(struct sep_collection *col, const struct sep_record *record)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&col->spare_lock, flags);
	sep_ring_write(&col->spare, record);
	raw_spin_unlock_irqrestore(&col->spare_lock, flags);
}

void sep_collection_drop_task_record(struct sep_collection *col)
{
	unsigned long flags;

	local_irq_save(flags);
	sep_kprobe_lock(&col->spare_lock);
	sep_ring_drop_task_record(&col->spare, ktime_get_mono_fast_ns());
	raw_spin_unlock(&col->spare_lock);
	local_irq_restore(flags);
}

#define for_each_engine(engine, col) \
	for ((engine) = (col)->engines; (engine) != (col)->engines + (col)->nr_engines; (engine)++)

static void update_gate(void *data)
{
	struct sep_collection *col = data;
	unsigned int id = smp_processor_id();

	sep_gate_update(col->cpus[id], col->sampling && cpumask_test_cpu(id, col->up));
}

/* Takes down the first @count engines. */
static void engines_down(struct sep_cpu *cpu, unsigned int count)
{
	while (count--)
		if (cpu->collection->engines[count]->cpu_down)
			cpu->collection->engines[count]->cpu_down(cpu);
}

static int cpu_bring_up(struct sep_cpu *cpu, struct sep_refusal *refusal)
{
	struct sep_collection *col = cpu->collection;
	unsigned int i;
	int err;

	for (i = 0; i < col->nr_engines; i++) {
		err = col->engines[i]->cpu_up ? col->engines[i]->cpu_up(cpu, refusal) : 0;
		if (err) {
			engines_down(cpu, i);
			refusal->cpu = cpu->id;
			return err;
		}
	}
	cpumask_set_cpu(cpu->id, col->up);
	if (col->sampling)
		smp_call_function_single(cpu->id, update_gate, col, true);
	return 0;
}

static void cpu_take_down(struct sep_cpu *cpu)
{
	struct sep_collection *col = cpu->collection;

	cpumask_clear_cpu(cpu->id, col->up);
	if (col->sampling)
		smp_call_function_single(cpu->id, update_gate, col, true);
	engines_down(cpu, col->nr_engines);
}

/* NULL unless the collection was asked to sample this CPU and has a ring for it. */
static struct sep_cpu *sampled_cpu(struct sep_collection *col, unsigned int id)
{
	return cpumask_test_cpu(id, col->sampled) ? col->cpus[id] : NULL;
}

static void record_cpu_state(void *data)
{
	struct sep_cpu *cpu = data;
	struct sep_record record = {
		.type = SEP_RECORD_CPU,
		.flags = cpumask_test_cpu(cpu->id, cpu->collection->up) ? 0 : SEP_CPU_DOWN,
		.size = sizeof(record),
		.time = ktime_get_mono_fast_ns(),
	};

	sep_ring_write(&cpu->ring, &record);
}

static void cpu_set_up(struct sep_collection *col, unsigned int id, bool up)
{
	struct sep_cpu *cpu = sampled_cpu(col, id);
	struct sep_refusal refusal;

	if (!cpu || cpumask_test_cpu(id, col->up) == up)
		return;
	if (!up) {
		cpu_take_down(cpu);
	} else if (cpu_bring_up(cpu, &refusal)) {
		sep_collection_flag(col, SEP_STATE_CPU_FAILED);
		return;
	}
	smp_call_function_single(id, record_cpu_state, cpu, true);
}

/* A collection must not block CPU hotplug, so these two callbacks never fail. */
static int on_cpu_online(unsigned int id, struct hlist_node *node)
{
	struct sep_collection *col = hlist_entry(node, struct sep_collection, hotplug);

	if (!col->cpus[id] && cpumask_test_cpu(id, col->sampled))
		sep_collection_flag(col, SEP_STATE_CPU_FAILED);
	if (!col->suspended)
		cpu_set_up(col, id, true);
	return 0;
}

static int on_cpu_offline(unsigned int id, struct hlist_node *node)
{
	cpu_set_up(hlist_entry(node, struct sep_collection, hotplug), id, false);
	return 0;
}

int sep_collection_attach(struct sep_collection *col, const struct sep_engine_ops *hardware,
			  struct sep_refusal *refusal)
{
	unsigned int id;
	int err;

	if (hardware)
		col->engines[col->nr_engines++] = hardware;
	if (col->clock_event != SEP_NO_EVENT)
		col->engines[col->nr_engines++] = &sep_timer_engine;

	col->suspended = true;
	err = cpuhp_state_add_instance_nocalls(hotplug_state, &col->hotplug);
	if (err)
		return err;
	cpus_read_lock();
	col->suspended = false;
	for_each_online_cpu(id)
		if (!err && sampled_cpu(col, id))
			err = cpu_bring_up(col->cpus[id], refusal);
	cpus_read_unlock();
	err = err ?: sep_gate_watch(col);
	if (err)
		sep_collection_detach(col);
	return err;
}

void sep_collection_detach(struct sep_collection *col)
{
	unsigned int id;

	sep_collection_set_sampling(col, false);
	cpus_read_lock();
	col->suspended = true;
	for_each_cpu(id, col->up)
		cpu_take_down(col->cpus[id]);
	cpus_read_unlock();
	cpuhp_state_remove_instance_nocalls(hotplug_state, &col->hotplug);
}

static void update_gates(struct sep_collection *col, bool sampling)
{
	cpus_read_lock();
	WRITE_ONCE(col->sampling, sampling);
	on_each_cpu_mask(col->up, update_gate, col, true);
	cpus_read_unlock();
}

void sep_collection_set_sampling(struct sep_collection *col, bool sampling)
{
	const struct sep_engine_ops **engine;

	if (col->sampling == sampling)
		return;
	update_gates(col, sampling);
	for_each_engine(engine, col)
		if ((*engine)->set_sampling)
			(*engine)->set_sampling(col, sampling);
}

void sep_collection_set_suspended(struct sep_collection *col, bool suspended)
{
	unsigned int id;

	cpus_read_lock();
	col->suspended = suspended;
	for_each_online_cpu(id)
		cpu_set_up(col, id, !suspended);
	cpus_read_unlock();
}

struct check {
	struct sep_collection *collection;
	bool counts;
};

static bool needs_check(int id, void *data)
{
	const struct check *check = data;
	struct sep_collection *col = check->collection;

	return READ_ONCE(col->cpus[id]->gate) == SEP_GATE_OPEN;
}

static void check_cpu(void *data)
{
	const struct check *check = data;
	struct sep_collection *col = check->collection;
	struct sep_cpu *cpu = col->cpus[smp_processor_id()];
	const struct sep_engine_ops **engine;

	if (!needs_check(cpu->id, data))
		return;
	for_each_engine(engine, col) {
		if ((*engine)->check)
			(*engine)->check(cpu);
		if ((*engine)->count && check->counts)
			(*engine)->count(cpu);
	}
}

void sep_collection_check(struct sep_collection *col, bool counts)
{
	struct check check = { col, counts };
	const struct sep_engine_ops **engine;
	bool on_cpus = false;

	if (!col->sampling)
		return;
	for_each_engine(engine, col) {
		if ((*engine)->read)
			(*engine)->read(col, counts);
		on_cpus |= (*engine)->check || ((*engine)->count && counts);
	}
	if (!on_cpus)
		return;
	cpus_read_lock();
	on_each_cpu_cond_mask(needs_check, check_cpu, &check, true, col->up);
	cpus_read_unlock();
}

void sep_collection_read_scripts(struct sep_collection *col)
{
	const struct sep_script_table *table = col->scripts.address;
	const struct sep_engine_ops **engine;
	unsigned int id;

	if (!table || col->reads_scripts || !READ_ONCE(table->count))
		return;
	for_each_engine(engine, col)
		if ((*engine)->expect_walks && (*engine)->expect_walks(col))
			return;
	col->reads_scripts = true;
	for (id = 0; id < nr_cpu_ids; id++) {
		struct sep_cpu *cpu = col->cpus[id];

		if (!cpu)
			continue;
		WRITE_ONCE(cpu->max_charge, SEP_THROTTLE_BUDGET);
		WRITE_ONCE(cpu->reads_scripts, true);
	}
}

void sep_collection_retarget(struct sep_collection *col)
{
	const struct sep_engine_ops **engine;

	if (!col->sampling)
		return;
	if (col->gated)
		update_gates(col, true);
	for_each_engine(engine, col)
		if ((*engine)->retarget)
			(*engine)->retarget(col);
}

void sep_collection_request_retarget(struct sep_collection *col)
{
	if (READ_ONCE(col->sampling))
		queue_work(sep_locking_workqueue, col->retarget);
}

void sep_collection_notify_task(struct sep_collection *col, struct task_struct *task, bool forked)
{
	const struct sep_engine_ops **engine;

	if (!READ_ONCE(col->sampling) || !sep_target_contains(&col->target, task))
		return;
	for_each_engine(engine, col)
		if ((*engine)->notify_task)
			(*engine)->notify_task(col, task, forked);
}

int sep_collections_init(void)
{
	int state = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "sepdrv:online", on_cpu_online,
					    on_cpu_offline);

	if (state < 0)
		return state;
	hotplug_state = state;
	return 0;
}

void sep_collections_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}
