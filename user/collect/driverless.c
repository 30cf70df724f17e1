// SPDX-License-Identifier: GPL-2.0
/* The driverless engine: perf_event_open(), on whole CPUs or on each thread. */
#include "collect/driverless.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.h"
#include "collect/cgroup.h"
#include "collect/perfring.h"
#include "collect/process.h"
#include "collect/procsnap.h"
#include "profile/cgroups.h"

#define SPARE_FILES 16

struct stream {
	struct perf_ring ring;
	uint64_t died_at;	/* its events ended then, and it is to be closed once drained */
	bool reopen;
};

struct driverless {
	struct source source;
	struct perf_plan plan;
	struct cpus present;
	struct cpus sampled;
	bool whole_cpus;
	bool sampling;
	pid_t target;

	ARRAY(pid_t) processes;	/* those attached to, unless whole_cpus */
	ARRAY(pid_t) threads;
	uint64_t slept_ns;
	struct stream streams[];
};

static struct driverless *driverless_of(struct source *source)
{
	return (struct driverless *)source;
}

static void driverless_set_sampling(struct source *source, bool sampling)
{
	struct driverless *self = driverless_of(source);

	self->sampling = sampling;
	for (unsigned int cpu = 0; cpu < source->nr_streams; cpu++)
		perf_ring_set_sampling(&self->streams[cpu].ring, sampling);
}

static uint64_t time_suspended(void)
{
	struct timespec all;

	clock_gettime(CLOCK_BOOTTIME, &all);
	return (uint64_t)all.tv_sec * NSEC_PER_SEC + (uint64_t)all.tv_nsec - monotonic_ns();
}

/* A CPU's events do not come back with it, and the boot CPU's do not survive a suspend. */
static void look_for_gaps(struct driverless *self)
{
	uint64_t slept_ns = time_suspended();
	bool slept = (int64_t)(slept_ns - self->slept_ns) > (int64_t)NSEC_PER_SEC / 2;

	self->slept_ns = slept_ns;
	for_each_cpu(cpu, &self->present) {
		struct stream *stream = &self->streams[cpu];

		if (stream->ring.page && !stream->died_at)
			stream->died_at = perf_ring_died_at(&stream->ring);
		if (stream->ring.page && !stream->died_at && slept)
			stream->died_at = monotonic_ns();
		stream->reopen = !stream->ring.page || stream->died_at;
	}
}

static void driverless_sync(struct source *source, bool check)
{
	struct driverless *self = driverless_of(source);
	struct epoll_event ready[64];

	while (epoll_wait(source->fd, ready, ARRAY_SIZE(ready), 0) == ARRAY_SIZE(ready))
		;
	if (!check)
		return;
	for (unsigned int cpu = 0; cpu < source->nr_streams; cpu++) {
		perf_ring_count(&self->streams[cpu].ring);
		if (self->streams[cpu].ring.multiplexed)
			source_notice(source, "multiplexed", SOURCE_MULTIPLEXED);
	}
	if (self->whole_cpus)
		look_for_gaps(self);
	source_check_cgroup(source);
}

static const struct sep_record *presence(struct perf_ring *ring, uint16_t flags, uint64_t time)
{
	ring->space->head = (struct sep_record){ SEP_RECORD_CPU, flags, sizeof(struct sep_record),
						 time, 0, 0 };
	return &ring->space->head;
}

static bool reopen(struct driverless *self, struct perf_ring *ring)
{
	struct error err;

	if (perf_ring_add(ring, -1, cpus_has(&self->sampled, ring->cpu), &err)) {
		if (errno != ENODEV)
			source_notice(&self->source, "cpu_failed",
				      "CPU %u came online and could not be sampled: %s", ring->cpu,
				      err.text);
		perf_ring_close(ring);
		return false;
	}
	perf_ring_set_sampling(ring, self->sampling);
	/* What ran there before we noticed it went unrecorded. */
	self->source.missed_tasks = true;
	return true;
}

static const struct sep_record *driverless_next(struct source *source, unsigned int cpu,
						uint64_t until)
{
	struct driverless *self = driverless_of(source);
	struct stream *stream = &self->streams[cpu];
	const struct sep_record *record = perf_ring_next(&stream->ring, until);
	uint64_t died_at = stream->died_at;

	if (record)
		return record;
	if (died_at) {
		stream->died_at = 0;
		perf_ring_close(&stream->ring);
		return presence(&stream->ring, SEP_CPU_DOWN, MIN(died_at, until));
	}
	if (!stream->reopen)
		return NULL;
	stream->reopen = false;
	return reopen(self, &stream->ring) ? presence(&stream->ring, 0, until) : NULL;
}

static bool driverless_totals(struct source *source, unsigned int cpu,
			      struct recorder_totals *totals)
{
	struct driverless *self = driverless_of(source);

	*totals = self->streams[cpu].ring.totals;
	return cpus_has(&self->present, cpu);
}

struct snapshot {
	enum procsnap_maps maps;
	record_sink_t *sink;
	void *data;
};

static void snap_process(pid_t pid, void *data)
{
	const struct snapshot *snapshot = data;

	procsnap_process(pid, snapshot->maps, snapshot->sink, snapshot->data);
}

static void add_thread(void *data, unsigned int cpu, const struct sep_record *record)
{
	struct driverless *self = data;

	(void)cpu;
	*array_push(&self->threads) = (pid_t)record->tid;
}

static bool descends_from(pid_t pid, pid_t ancestor)
{
	for (int depth = 0; pid > 0 && pid != ancestor && depth < 1000; depth++)
		pid = process_parent(pid);
	return pid == ancestor;
}

static bool is_wanted(const struct driverless *self, pid_t pid)
{
	struct process_facts facts;
	const char *cgroup;

	if (self->target)
		return descends_from(pid, self->target);
	if (!self->source.watched_cgroup)
		return process_describe(pid, &facts) && facts.uid == getuid();
	cgroup = cgroup_path(cgroup_of_process(pid));
	return cgroup && cgroup_contains(self->source.watched_cgroup, cgroup);
}

static void add_if_wanted(pid_t pid, void *data)
{
	struct driverless *self = data;

	if (pid != getpid() && is_wanted(self, pid))
		*array_push(&self->processes) = pid;
}

static void find_processes(struct driverless *self)
{
	self->processes.count = 0;
	process_walk(add_if_wanted, self);
}

static int driverless_snapshot(struct source *source, record_sink_t *sink, void *data,
			       struct error *err)
{
	struct driverless *self = driverless_of(source);
	struct snapshot snapshot = { self->plan.data_maps ? MAPS_ALL : MAPS_CODE, sink, data };

	(void)err;
	if (self->whole_cpus) {
		process_walk(snap_process, &snapshot);
		return 0;
	}
	find_processes(self);
	for (size_t i = 0; i < self->processes.count; i++)
		snap_process(self->processes.items[i], &snapshot);
	return 0;
}

static void driverless_release(struct source *source)
{
	driverless_set_sampling(source, false);
	driverless_of(source)->whole_cpus = false;
}

static void close_rings(struct driverless *self)
{
	for (unsigned int cpu = 0; cpu < self->source.nr_streams; cpu++)
		perf_ring_close(&self->streams[cpu].ring);
}

static void driverless_close(struct source *source)
{
	struct driverless *self = driverless_of(source);

	close_rings(self);
	for (unsigned int cpu = 0; cpu < source->nr_streams; cpu++) {
		free(self->streams[cpu].ring.space);
		free(self->streams[cpu].ring.leaving);
	}
	if (source->fd >= 0)
		close(source->fd);
	free(self->processes.items);
	free(self->threads.items);
	free(self);
}

static const struct source_ops driverless_ops = {
	.set_sampling = driverless_set_sampling,
	.sync = driverless_sync,
	.next = driverless_next,
	.totals = driverless_totals,
	.snapshot = driverless_snapshot,
	.release = driverless_release,
	.close = driverless_close,
};

/* An offline CPU, a thread that has ended, or one of many that keeps itself private. */
static bool can_do_without(const struct driverless *self, pid_t tid, struct error *err)
{
	if (self->whole_cpus)
		return errno == ENODEV;
	if (errno != EACCES && errno != EPERM)
		return errno == ESRCH;
	if (tid != self->target)
		return true;
	error_set(err, STATUS_DENIED,
		  "without the driver you may not sample pid %d: it is another user's, or privileged. Use sudo.",
		  tid);
	errno = EACCES;
	return false;
}

static int open_rings(struct driverless *self, struct error *err)
{
	for (size_t i = 0; i < self->threads.count; i++) {
		pid_t tid = self->threads.items[i];

		for_each_cpu(cpu, &self->present)
			if (perf_ring_add(&self->streams[cpu].ring, tid,
					  cpus_has(&self->sampled, cpu), err) &&
			    !can_do_without(self, tid, err))
				return -1;
	}
	return 0;
}

/* The events must leave some for the file, the control socket and the sampled programs. */
static int check_spare_files(const struct driverless *self, struct error *err)
{
	int spare[SPARE_FILES], count = 0, result;

	while (count < SPARE_FILES && (spare[count] = dup(self->source.fd)) >= 0)
		count++;
	result = count < SPARE_FILES ? perf_explain(self->source.events.events[0].name, err) : 0;
	while (count)
		close(spare[--count]);
	return result;
}

/* Locked memory is short for most users, so a smaller ring is tried before giving up. */
static int open_largest_rings(struct driverless *self, struct error *err)
{
	while (open_rings(self, err)) {
		if (errno != ENOBUFS || self->plan.ring_size == SEP_MIN_RING_SIZE)
			return -1;
		close_rings(self);
		self->plan.ring_size /= 2;
		/* perf takes the room of a whole copy for each sample, however little is used. */
		self->plan.stack_size = MIN(self->plan.stack_size, self->plan.ring_size / 16);
	}
	return check_spare_files(self, err);
}

static void make_plan(struct driverless *self, const struct request *request,
		      const struct perf_rights *rights)
{
	perf_plan_make(&self->plan, request, &self->source.events, rights);
	self->plan.epoll = self->source.fd;
	for_each_cpu(cpu, &self->present)
		self->streams[cpu].ring = (struct perf_ring){
			.plan = &self->plan,
			.cpu = cpu,
			.space = xmalloc(sizeof(union record_space)),
			.leaving = xcalloc(self->plan.wait_event >= 0, sizeof(union record_space)),
		};

	if (self->whole_cpus) {
		*array_push(&self->threads) = -1;
		return;
	}
	find_processes(self);
	for (size_t i = 0; i < self->processes.count; i++)
		procsnap_process(self->processes.items[i], MAPS_NONE, add_thread, self);
}

static int check_modes(const struct event_list *events, const struct perf_rights *rights,
		       struct error *err)
{
	for (unsigned int i = 0; i < events->count; i++)
		if (!rights->kernel && !(events->events[i].spec.flags & SEP_EVENT_USER))
			return error_set(err, STATUS_DENIED,
					 "%s is for kernel code alone, which you may not sample: %s. Use sudo, or drop :OS=.",
					 quoted(events->events[i].name), rights->limit);
	return 0;
}

static void notice_limits(struct driverless *self, const struct request *request)
{
	const struct perf_plan *plan = &self->plan;
	struct source *source = &self->source;

	if (!self->target && !request->cgroup && !plan->rights.all_tasks)
		source_notice(source, "own_processes",
			      "only your own processes are sampled, not the whole system: %s.",
			      plan->rights.limit);
	if (!plan->rights.kernel)
		source_notice(source, "no_kernel", "kernel code is not sampled: %s.",
			      plan->rights.limit);
	if (plan->stack_size < (MIN(request->stack_size, PERF_MAX_STACK) & ~1023U))
		source_notice(source, "short_stacks",
			      "only %uK of each stack is copied, for want of locked memory. Raise 'ulimit -l'.",
			      plan->stack_size >> 10);
	else if (request->stack_size > PERF_MAX_STACK + sizeof(uint64_t))
		source_notice(source, "short_stacks",
			      "only 64K of each stack is copied: more needs the driver.");
	if (plan->wait_event >= 0 && !plan->waking.id)
		source_notice(source, "no_wakers",
			      "waits have no %swaker, and the time on a run queue after one is not told apart: that needs the driver, or root outside a container.",
			      plan->rights.kernel ? "" : "stack and no ");
	if (request->cgroup && !self->whole_cpus)
		source_notice(source, "cgroup_joins",
			      "the cgroup's present tasks and their children are followed, but none that joins it later.");
	else if (source->needs_snapshots)
		source_notice(source, "cgroup_joins",
			      "perf may not know tasks' cgroups here, so a move into or out of one can be seen up to half a second late. The driver sees it at once.");
}

struct source *driverless_open(const struct request *request, const struct event_list *events,
			       const struct perf_rights *rights, const struct pids *targets,
			       struct error *err)
{
	pid_t target = pids_first(targets);
	unsigned int nr_streams = 0;
	struct driverless *self;
	struct cpus present;

	if (check_modes(events, rights, err))
		return NULL;
	raise_file_limit();
	cpus_read(&present, "present");
	for_each_cpu(cpu, &present)
		nr_streams = cpu + 1;
	self = xcalloc(1, sizeof(*self) + nr_streams * sizeof(struct stream));
	/* Counts, unlike samples, cannot be told apart afterwards. */
	self->whole_cpus = !target && rights->all_tasks && !(request->cgroup && request->counting);
	self->target = target;
	self->present = present;
	self->sampled = request->cpus;
	self->slept_ns = time_suspended();
	self->source = (struct source){
		.ops = &driverless_ops,
		.engine = "driverless",
		.events = *events,
		.targets = *targets,
		.fd = epoll_create1(EPOLL_CLOEXEC),
		.nr_streams = nr_streams,
		.all_tasks = !target,
		.watched_cgroup = request->cgroup,
	};
	if (self->source.fd < 0) {
		perf_explain(events->events[0].name, err);
	} else {
		make_plan(self, request, rights);
		if (!open_largest_rings(self, err)) {
			if (request->cgroup && self->whole_cpus) {
				self->source.cgroup = cgroup_filter_new(request->cgroup);
				self->source.needs_snapshots = !self->plan.has_cgroups ||
							       self->plan.doubtful_cgroup;
			}
			notice_limits(self, request);
			source_check_cgroup(&self->source);
			return &self->source;
		}
	}
	source_close(&self->source);
	return NULL;
}
