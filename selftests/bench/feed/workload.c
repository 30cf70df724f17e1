// SPDX-License-Identifier: GPL-2.0
#include "bench/feed/workload.h"

#include <unistd.h>

#include "base/array.h"
#include "bench/feed/device.h"
#include "source/perf/decode.h"
#include "source/perf/synthesize.h"

#define PARENT_PID	1
#define FIRST_PID	5000000	/* no real process has such a pid */
#define NR_SITES	20000	/* that call, in all of the program */
#define NR_LEAVES	8	/* instructions that are sampled, for each site */
#define KERNEL_DEPTH	5
#define KERNEL_SIZE	(2U << 20)
#define OWN_START	0x400000
#define STEP_NS		(NSEC_PER_SEC / WORKLOAD_RATE / WORKLOAD_EVENTS)

struct cpu {
	uint64_t time, exit_time;
	uint64_t shift;		/* of its process's mappings */
	uint32_t pid;
	uint16_t event;
};

/* Every process maps the files that this program does, so that there is real code to name. */
static ARRAY(struct sep_map *) maps;
static uint64_t sites[NR_SITES];

static uint64_t mix(uint64_t bits)
{
	bits = (bits ^ bits >> 31) * UINT64_C(0xd6e8feb86659fd93);
	bits = (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
	return bits ^ bits >> 32;
}

static uint64_t draw(void)
{
	static uint64_t count;

	return mix(++count);
}

static void keep_map(void *data, unsigned int cpu, const struct sep_record *record)
{
	const struct sep_map *map = (const void *)record;

	(void)data;
	(void)cpu;
	if (record->type == SEP_RECORD_MAP && map->inode)
		*array_push(&maps) = xmemdup(map, record->size, record->size);
}

void workload_start(struct workload *workload)
{
	synthesize_process(getpid(), MAPS_CODE, keep_map, NULL);
	for (size_t i = 0; i < NR_SITES; i++) {
		const struct sep_map *map = maps.items[i * maps.count / NR_SITES];

		sites[i] = map->start + 1 + draw() % (map->length - 4 * (uint64_t)NR_LEAVES);
	}
	workload->cpus = xcalloc(workload->nr_cpus, sizeof(struct cpu));
	for (unsigned int i = 0; i < workload->nr_cpus; i++)
		workload->cpus[i].time = device_time + draw() % STEP_NS;
}

static void put_task(unsigned int number, const struct cpu *cpu, uint16_t type)
{
	struct sep_task task = {
		.head = { type, type == SEP_RECORD_EXIT ? SEP_TASK_LAST : 0, sizeof(task),
			  cpu->time, cpu->pid, cpu->pid },
		.parent_pid = PARENT_PID,
		.parent_tid = PARENT_PID,
		.comm = "job",
	};

	device_put(number, &task.head);
}

static void run_own_file(struct workload *workload, unsigned int number, const struct cpu *cpu)
{
	struct sep_sample sample = {
		{ SEP_RECORD_SAMPLE, 0, sizeof(sample), cpu->time, cpu->pid, cpu->pid },
		.ip = OWN_START,
	};
	union record_space space;

	space.map = (struct sep_map){ sample.head, OWN_START, 4096, .inode = cpu->pid };
	space.head.type = SEP_RECORD_MAP;
	record_set_path(&space.map, "/nowhere/build/tests/a-test-program");
	device_put(number, &space.head);
	device_put(number, &sample.head);
	workload->samples++;
}

static void replace_process(struct workload *workload, unsigned int number, struct cpu *cpu)
{
	union record_space space;

	if (cpu->pid)
		put_task(number, cpu, SEP_RECORD_EXIT);
	cpu->pid = FIRST_PID + (uint32_t)workload->processes++;
	cpu->exit_time = cpu->time + draw() % (2 * workload->life_ns);
	cpu->shift = draw() % (1U << 20) << 12;
	put_task(number, cpu, SEP_RECORD_FORK);
	put_task(number, cpu, SEP_RECORD_EXEC);
	for (size_t i = 0; i < maps.count; i++) {
		memcpy(&space, maps.items[i], maps.items[i]->head.size);
		space.head.time = cpu->time;
		space.head.pid = cpu->pid;
		space.head.tid = cpu->pid;
		space.map.start -= cpu->shift;
		device_put(number, &space.head);
	}
	if (workload->own_files)
		run_own_file(workload, number, cpu);
}

/* A function calls its favourite or one of three others. A sixth of them are in another file. */
static size_t callee_of(size_t site)
{
	uint64_t chance = draw() % 30, bits = mix(4 * site + (chance < 3 ? chance : 3));

	return (bits % 6 ? site + (bits >> 8) % 97 : bits >> 8) % NR_SITES;
}

/* The walker's user frames begin with the task's own address, in user mode too. */
static void mark_walked(struct sep_sample *sample)
{
	__u64 *user = sample->frames + sample->nr_kernel;

	sample->head.flags |= SEP_SAMPLE_WALKED;
	if (!sample->nr_kernel) {
		memmove(user + 1, user, sample->nr_user++ * sizeof(*user));
		user[0] = sample->ip;
		sample->head.size += sizeof(*user);
	}
	user[0] |= SEP_FRAME_EXACT;
}

/* The stack is walked with or without its being recorded, so that the same code is sampled. */
static void put_sample(struct workload *workload, unsigned int number, const struct cpu *cpu)
{
	uint64_t words[sizeof(struct sep_sample) / 8 + KERNEL_DEPTH + WORKLOAD_DEPTH + 1];
	struct sep_sample *sample = (struct sep_sample *)words;
	uint16_t nr_kernel = draw() % 10 ? 0 : KERNEL_DEPTH;
	size_t site = 0, count = nr_kernel + WORKLOAD_DEPTH;

	*sample = (struct sep_sample){
		.head = { SEP_RECORD_SAMPLE, nr_kernel ? SEP_SAMPLE_KERNEL : 0, sizeof(*sample),
			  cpu->time, cpu->pid, cpu->pid },
		.event = cpu->event,
	};
	for (size_t i = count; i--; site = callee_of(site))
		sample->frames[i] = i < nr_kernel ? KERNEL_TEXT + 1 + mix(site) % KERNEL_SIZE :
						    sites[site] - cpu->shift;
	sample->ip = nr_kernel ? KERNEL_TEXT + mix(site) % KERNEL_SIZE : sites[site] - cpu->shift;
	sample->ip += 4 * (draw() % NR_LEAVES);
	if (workload->stacks) {
		sample->nr_kernel = nr_kernel;
		sample->nr_user = WORKLOAD_DEPTH;
		sample->head.size += (uint32_t)(count * sizeof(*words));
	}
	if (workload->stacks == STACKS_DWARF)
		mark_walked(sample);
	device_put(number, &sample->head);
	workload->samples++;
}

void workload_run(struct workload *workload)
{
	for (unsigned int number = 0; number < workload->nr_cpus; number++) {
		struct cpu *cpu = &workload->cpus[number];

		for (; cpu->time <= device_time; cpu->time += STEP_NS / 2 + draw() % STEP_NS) {
			if (cpu->time >= cpu->exit_time)
				replace_process(workload, number, cpu);
			put_sample(workload, number, cpu);
			cpu->event = (cpu->event + 1) % WORKLOAD_EVENTS;
		}
	}
}
