// SPDX-License-Identifier: GPL-2.0
#include "collect/sleepers.h"

#include <sys/param.h>
#include <unistd.h>

#include "machine/threads.h"
#include "runtime/scripts.h"
#include "runtime/x86_script_read.h"
#include "sys/cgroupfs.h"

/* The rings fill meanwhile, and they do while each new stack is unwound. */
#define BATCH_NS	(2 * NSEC_PER_MSEC)
#define BATCH_THREADS	16
/* A program can resume far more often than this. */
#define LISTING_NS	(100 * NSEC_PER_MSEC)
#define MAX_COPY	(256U << 10)
#define MAX_SAMPLE	(sizeof(struct sep_sample) + SCRIPT_PART_MAX_SIZE + \
			 sizeof(struct sep_user_stack) + MAX_COPY + SLEEPER_KERNEL_SIZE)

struct range {
	uint64_t start, end;
};

struct sleeper_process {
	pid_t pid;
	int fd;		/* of its memory */

	ARRAY(struct range) maps;
	struct process_memory memory;
	uint64_t sample[MAX_SAMPLE / sizeof(uint64_t)];
};

static void close_process(struct sleepers *sleepers)
{
	if (!sleepers->process)
		return;
	close_fd(&sleepers->process->fd);
	free(sleepers->process->maps.items);
	free(sleepers->process);
	sleepers->process = NULL;
}

static void read_maps(struct sleeper_process *process, pid_t tid)
{
	PROC_LINES(lines, "/proc/%d/task/%d/maps", process->pid, tid);
	struct proc_map map;

	while (proc_lines_next(&lines)) {
		if (proc_map_parse(&map, lines.line))
			*array_push(&process->maps) = (struct range){ map.start, map.end };
	}
}

static struct sleeper_process *open_process(struct sleepers *sleepers,
					    const struct sleeper *sleeper)
{
	if (!sleepers->process || sleepers->process->pid != sleeper->pid) {
		close_process(sleepers);
		sleepers->process = xcalloc(1, sizeof(*sleepers->process));
		sleepers->process->pid = sleeper->pid;
		sleepers->process->fd = memory_open(sleeper->pid);
		read_maps(sleepers->process, sleeper->tid);
	}
	memory_begin(&sleepers->process->memory, sleepers->process->fd);
	return sleepers->process;
}

/* What lies past the stack's own mapping is not to be touched: it could be a device. */
static size_t copy_stack(struct sep_user_stack *copy, const struct sleeper_process *process,
			 const struct sleeper *sleeper)
{
	const struct range *maps = process->maps.items;
	uint64_t sp = sleeper->regs[SEP_REG_SP];
	size_t at = partition_point(i, process->maps.count, maps[i].end <= sp);
	ssize_t size = 0;

	if (at < process->maps.count && maps[at].start <= sp)
		size = pread(process->fd, copy->data, MIN(maps[at].end - sp, MAX_COPY), (off_t)sp);
	memcpy(copy->regs, sleeper->regs, sizeof(copy->regs));
	copy->flags = sleeper->is_32bit ? SEP_STACK_32BIT : 0;
	copy->size = (uint32_t)MAX(size, 0) & -8U;
	return sizeof(*copy) + copy->size;
}

static void add_stacks(struct sep_sample *sample, const struct segment *segment,
		       struct sleeper_process *process, const struct sleeper *sleeper)
{
	const struct sep_script_program *program =
		segment->scripts ? scripts_program(segment->scripts, sample->head.pid) : NULL;
	char *start = (char *)sample, *at = start + sizeof(*sample);
	size_t length = strlen(sleeper->kernel);

	if (sample->ip && program && !sleeper->is_32bit) {
		at += script_read_sleeper((void *)at, program, sleeper, &process->memory);
		sample->head.flags |= at > start + sizeof(*sample) ? SEP_SAMPLE_SCRIPTS : 0;
	}
	if (sample->ip) {
		at += copy_stack((void *)at, process, sleeper);
		sample->head.flags |= SEP_SAMPLE_STACK;
	}
	sample->head.flags |= sleeper->is_withheld ? SEP_SAMPLE_WITHHELD : 0;
	sample->reserved = (uint16_t)roundup(length, sizeof(uint64_t));
	memset(at, 0, sample->reserved);
	memcpy(at, sleeper->kernel, length);
	sample->head.size = (uint32_t)(at + sample->reserved - start);
}

static void read_thread(struct sleepers *sleepers, const struct segment *segment, uint32_t pid,
			uint32_t tid)
{
	struct sleeper_process *process;
	struct sep_sample *sample;
	struct sleeper sleeper;

	if (!recorder_lacks_stack(segment->recorder, pid, tid) ||
	    !sleeper_read(&sleeper, (pid_t)pid, (pid_t)tid) ||
	    !cpumask_has(&segment->request->cpus, sleeper.cpu))
		return;
	process = open_process(sleepers, &sleeper);
	sample = (struct sep_sample *)process->sample;
	*sample = (struct sep_sample){
		{ SEP_RECORD_SAMPLE, SAMPLE_ASLEEP, sizeof(*sample), 0, pid, tid },
		.ip = sleeper.regs[SEP_REG_IP],
	};
	if (segment->request->stacks != STACKS_NONE)
		add_stacks(sample, segment, process, &sleeper);
	if (!sleeper_is_unchanged(&sleeper))
		return;
	sample->head.time = monotonic_ns();
	record_list_add(&sleepers->samples, &sample->head);
	*array_push(&sleepers->cpus) = sleeper.cpu;
}

/* For a cgroup the machine has every task, since any may join it. */
static bool is_wanted(const struct request *request, const struct thread *thread)
{
	const char *path = request->cgroup ? cgroup_path(thread->cgroup) : NULL;

	return thread->tid && thread_is_alive(thread) &&
	       (!request->cgroup || (path && cgroup_contains(request->cgroup, path)));
}

static int compare_ids(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)b, *(const uint64_t *)a);
}

static void list_threads(struct sleepers *sleepers, const struct segment *segment,
			 uint32_t launcher)
{
	const struct thread *thread;

	htab_for_each(thread, recorder_machine(segment->recorder)->threads) {
		uint32_t pid = thread->process->pid;

		if (pid != launcher && is_wanted(segment->request, thread) &&
		    recorder_lacks_stack(segment->recorder, pid, thread->tid))
			*array_push(&sleepers->unread) = pair_of(pid, thread->tid);
	}
	array_sort(sleepers->unread.items, sleepers->unread.count, sizeof(uint64_t), compare_ids);
}

uint64_t sleepers_due(const struct sleepers *sleepers, const struct segment *segment)
{
	uint64_t since = segment->recorder ? recorder_intervals_since(segment->recorder) : 0;

	if (since && sleepers->unread.count)
		return 0;
	return since && since != sleepers->since ? sleepers->next_listing : NEVER;
}

void sleepers_read(struct sleepers *sleepers, const struct segment *segment, uint32_t launcher)
{
	uint64_t since = recorder_intervals_since(segment->recorder), end;

	if (!since || monotonic_ns() < sleepers_due(sleepers, segment))
		return;
	if (!sleepers->unread.count) {
		list_threads(sleepers, segment, launcher);
		sleepers->since = since;
		sleepers->next_listing = sleepers->is_annotated ? monotonic_ns() + LISTING_NS : 0;
	}
	end = monotonic_ns() + BATCH_NS;
	while (sleepers->unread.count && sleepers->cpus.count < BATCH_THREADS) {
		uint64_t ids = sleepers->unread.items[--sleepers->unread.count];

		read_thread(sleepers, segment, (uint32_t)(ids >> 32), (uint32_t)ids);
		if (monotonic_ns() > end)
			break;
	}
	if (!sleepers->unread.count)
		close_process(sleepers);
}

void sleepers_record(struct sleepers *sleepers, const struct segment *segment, uint64_t until)
{
	struct sep_sample *samples[BATCH_THREADS];
	size_t count = 0;

	/* The recorder may shorten a sample, and then its size no longer leads to the next. */
	for_each_record(record, &sleepers->samples)
		samples[count++] = (struct sep_sample *)record;
	for (size_t i = 0; i < count; i++) {
		if (samples[i]->head.time <= until)
			recorder_add_sleeper(segment->recorder, sleepers->cpus.items[i],
					     samples[i]);
	}
	sleepers->samples.count = 0;
	sleepers->cpus.count = 0;
}

void sleepers_free(struct sleepers *sleepers)
{
	close_process(sleepers);
	free(sleepers->unread.items);
	free(sleepers->samples.items);
	free(sleepers->cpus.items);
}
