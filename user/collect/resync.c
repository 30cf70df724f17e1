// SPDX-License-Identifier: GPL-2.0
#include "collect/resync.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "collect/procsnap.h"
#include "profile/tasks.h"

/* /proc is slow to walk. Rings that overflowed meanwhile would spoil every snapshot. */
#define MAX_UNDRAINED_NS	(2 * NSEC_PER_MSEC)
/* Under a lasting overload the collector has other things to do too. */
#define MAX_SNAPSHOTS		3
#define MIN_POLL_NS		(50 * NSEC_PER_MSEC)
#define POLL_SHARE		50	/* snapshots take one part in so many of the time */

/*
 * On a kernel without kprobes or tracepoints, the driver misses changes all the time. A name is
 * then trusted only between two snapshots that both have it.
 */
static bool polls(const struct resync *resync)
{
	return resync->source->needs_snapshots && resync->source->driver_engine;
}

static void pass(struct resync *resync, const struct sep_record *record)
{
	resync->sink(resync->data, 0, record);
}

static void pass_bare(struct resync *resync, uint16_t type, uint32_t pid, uint64_t time)
{
	pass(resync, &(struct sep_record){ type, 0, sizeof(struct sep_record), time, pid, pid });
}

/* A mapping keeps its own time, which its file's is compared with. */
static void pass_list(struct resync *resync, const struct record_list *list, uint64_t time)
{
	for_each_record(record, list) {
		if (record->type != SEP_RECORD_MAP)
			record->time = time;
		pass(resync, record);
	}
}

static bool misses_execs(const struct resync *resync)
{
	return polls(resync) && !resync->hears_tasks;
}

static const struct tasks *known_tasks(const struct resync *resync)
{
	return recorder_tasks(resync->segment->recorder);
}

/* Under another name it may be another program, whose name the earlier samples must not get. */
static void pass_missed_exec(struct resync *resync, const struct process *known,
			     const struct census_process *process)
{
	const struct sep_task *leader = census_leader(process);
	struct sep_task exec;

	if (!leader || !strncmp(known->name, leader->comm, SEP_COMM_LEN))
		return;
	exec = *leader;
	exec.head.type = SEP_RECORD_EXEC;
	exec.head.size = sizeof(exec);
	exec.head.time = process->until;
	pass(resync, &exec.head);
}

static void outdate(struct resync *resync, uint32_t pid, uint64_t time)
{
	pass_bare(resync, SEP_RECORD_LOST, pid, time);
	pass_bare(resync, RECORD_CURRENT, 0, time);
}

static void pass_process(struct resync *resync, const struct census_process *process)
{
	const struct process *known = tasks_process(known_tasks(resync), process->pid);
	bool outdated = known && tasks_is_outdated(known_tasks(resync), known);

	if (outdated || (known && misses_execs(resync)))
		pass_missed_exec(resync, known, process);
	if (outdated || polls(resync))
		pass_bare(resync, RECORD_CURRENT, process->pid, process->until);
	pass_list(resync, &process->names, process->until);
	pass_list(resync, &process->maps, process->until);
	pass_list(resync, &resync->meanwhile, process->until);
	if (process->unconfirmed && misses_execs(resync))
		outdate(resync, process->pid, process->until);
}

struct review {
	struct resync *resync;
	const struct tasks *tasks;
	struct record_list exits;
};

/* A thread that the snapshot lacks has exited, or is one that the source does not list. */
static int review_thread(void **slot, void *context)
{
	const struct thread *thread = *slot;
	struct review *review = context;
	struct resync *resync = review->resync;
	struct sep_task exit = { .head = { SEP_RECORD_EXIT, 0, sizeof(exit), resync->census.end,
					   thread->process->pid, thread->tid } };

	if (!thread->tid || thread->exited || thread->process->ended)
		return 1;
	if (resync->finds_exits && thread->heard < resync->census.start &&
	    getpgid((pid_t)thread->tid) < 0 && errno == ESRCH)
		record_list_add(&review->exits, &exit.head);
	else if (!polls(resync) && tasks_is_outdated(review->tasks, thread->process))
		*array_push(&resync->missed) = thread->process->pid;
	return 1;
}

static void finish_census(struct resync *resync)
{
	struct review review = { resync, known_tasks(resync), {} };

	resync->active = false;
	htab_traverse_noresize(review.tasks->threads, review_thread, &review);
	pass_list(resync, &review.exits, resync->census.end);
	free(review.exits.items);
}

static struct census_process *next_process(const struct resync *resync)
{
	const struct census *census = &resync->census;

	return resync->next < census->processes.count ? &census->processes.items[resync->next] :
							NULL;
}

/* Passes on what had been read by @time. */
static void advance(struct resync *resync, uint64_t time)
{
	const struct census_process *process;

	if (!resync->active || time < resync->census.start)
		return;
	if (!resync->begun)
		pass_bare(resync, RECORD_CURRENT, 0, resync->census.start);
	resync->begun = true;
	for (; (process = next_process(resync)) && process->until <= time; resync->next++) {
		if (!resync->replaced)
			pass_process(resync, process);
		resync->meanwhile.count = 0;
		resync->replaced = false;
	}
	if (resync->census.end <= time)
		finish_census(resync);
}

static bool begins_process(const struct sep_record *record)
{
	return record->type == SEP_RECORD_EXEC ||
	       (record->type == SEP_RECORD_FORK && record->pid == record->tid);
}

/* The snapshot may or may not show a change that came while its process was being read. */
static void note_change(struct resync *resync, const struct sep_record *record)
{
	const struct census_process *process = next_process(resync);

	if (!process || process->pid != record->pid || record->time < process->from)
		return;
	if (begins_process(record))
		resync->replaced = true;
	else if (record->type == SEP_RECORD_MAP || record->type == SEP_RECORD_NAME ||
		 record->type == SEP_RECORD_EXIT || record->type == SEP_RECORD_CGROUP)
		record_list_add(&resync->meanwhile, record);
}

static void doubt_inheritance(struct resync *resync, const struct sep_task *fork)
{
	const struct process *parent = tasks_process(known_tasks(resync), fork->parent_pid);
	const struct process *child = tasks_process(known_tasks(resync), fork->head.pid);

	if (!child || tasks_is_outdated(known_tasks(resync), child))
		return;
	if (polls(resync)) {
		/* No snapshot has shown that the child keeps its parent's mappings. */
		pass_bare(resync, RECORD_CURRENT, child->pid, fork->head.time);
	} else if (!parent || !parent->name[0]) {
		/* The parent's own fork was lost, and it has yet to be read. */
		outdate(resync, child->pid, fork->head.time);
	}
}

void resync_take(struct resync *resync, unsigned int cpu, const struct sep_record *record)
{
	resync->hears_tasks |= record->type == SEP_RECORD_FORK || record->type == SEP_RECORD_EXEC;
	advance(resync, record->time);
	if (record->type == SEP_RECORD_LOST) {
		resync->wanted = true;
		resync->active = false;
	}
	if (resync->active)
		note_change(resync, record);
	resync->sink(resync->data, cpu, record);
	if (resync->active && record->type == SEP_RECORD_FORK && record->pid == record->tid)
		doubt_inheritance(resync, (const struct sep_task *)record);
}

static uint64_t drain_until(struct resync *resync, uint64_t time)
{
	uint64_t until = MIN(time, source_now(resync->source));

	resync->drain(resync->data, until);
	advance(resync, until);
	return until;
}

static void activate(struct resync *resync, bool finds_exits)
{
	resync->active = true;
	resync->finds_exits = finds_exits;
	resync->begun = false;
	resync->next = 0;
	resync->meanwhile.count = 0;
	resync->replaced = false;
	resync->missed.count = 0;
	resync->drained = resync->census.start;
}

static void add_to_census(void *census, unsigned int cpu, const struct sep_record *record)
{
	(void)cpu;
	census_add(census, record);
}

static int read_census(struct source *source, struct census *census, struct error *err)
{
	int result;

	census_begin(census);
	result = source->ops->snapshot(source, add_to_census, census, err);
	census_end(census);
	return result;
}

static void add_and_drain(void *data, unsigned int cpu, const struct sep_record *record)
{
	struct resync *resync = data;

	(void)cpu;
	census_add(&resync->census, record);
	if (polls(resync) || record->time < resync->drained + MAX_UNDRAINED_NS)
		return;
	drain_until(resync, record->time);
	resync->drained = monotonic_ns();
}

static int read_all(struct resync *resync, struct error *err)
{
	struct source *source = resync->source;
	int result;

	census_begin(&resync->census);
	activate(resync, resync->wanted || polls(resync));
	resync->wanted = false;
	result = source->ops->snapshot(source, add_and_drain, resync, err);
	census_end(&resync->census);
	if (result)
		resync->active = false;
	return result;
}

static int compare_pids(const void *a, const void *b)
{
	return compare_u64(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Such as the child of a process that had not been read when it forked. */
static void read_missed(struct resync *resync)
{
	bool with_data = known_tasks(resync)->keeps_data;
	const uint32_t *pids = resync->missed.items;

	array_sort(resync->missed.items, resync->missed.count, sizeof(*pids), compare_pids);
	census_begin(&resync->census);
	for (size_t i = 0; i < resync->missed.count; i++) {
		if (!i || pids[i] != pids[i - 1])
			procsnap_process((pid_t)pids[i], with_data ? MAPS_ALL : MAPS_CODE,
					 add_to_census, &resync->census);
	}
	census_end(&resync->census);
	activate(resync, false);
	resync->active = resync->census.processes.count;
}

/* The samples since the last snapshot are named by what the next one confirms of it. */
static int poll_and_drain(struct resync *resync, uint64_t *until, struct error *err)
{
	struct census later = {};
	int result = read_census(resync->source, &later, err);

	census_intersect(&resync->census, &later);
	*until = drain_until(resync, later.start);
	census_free(&resync->census);
	resync->census = later;
	activate(resync, true);
	return result ?: resync->wanted ? read_all(resync, err) : 0;
}

int resync_drain(struct resync *resync, bool periodic, uint64_t *until, struct error *err)
{
	struct source *source = resync->source;

	if (polls(resync))
		return poll_and_drain(resync, until, err);
	periodic &= source->needs_snapshots;
	for (int round = 0; round < MAX_SNAPSHOTS; round++, periodic = false) {
		*until = drain_until(resync, UINT64_MAX);
		if (source->missed_tasks)
			resync_take(resync, 0, &(struct sep_record){
				SEP_RECORD_LOST, 0, sizeof(struct sep_record), *until, 0, 0 });
		source->missed_tasks = false;

		if (resync->wanted || (periodic && !resync->missed.count)) {
			if (read_all(resync, err))
				return -1;
		} else if (resync->missed.count) {
			read_missed(resync);
		} else {
			break;
		}
	}
	return 0;
}

uint64_t resync_due(const struct resync *resync)
{
	const struct census *census = &resync->census;

	if (polls(resync))
		return census->end + MAX(MIN_POLL_NS, POLL_SHARE * (census->end - census->start));
	return resync->wanted || resync->active ? census->end : UINT64_MAX;
}

int resync_prepare(struct resync *resync, struct error *err)
{
	return read_census(resync->source, &resync->census, err);
}

/* Sampling begins after the first snapshot, so no sample is older. */
void resync_open(struct resync *resync)
{
	for (size_t i = 0; i < resync->census.processes.count; i++) {
		const struct census_process *process = &resync->census.processes.items[i];

		pass_list(resync, &process->names, process->from);
		pass_list(resync, &process->maps, process->from);
	}
	if (polls(resync))
		activate(resync, true);
	else
		census_free(&resync->census);
}

void resync_free(struct resync *resync)
{
	census_free(&resync->census);
	free(resync->meanwhile.items);
	free(resync->missed.items);
}
