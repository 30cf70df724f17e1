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
#include "collect/perfattach.h"
#include "collect/perfexpiry.h"
#include "collect/perffollow.h"
#include "collect/perfhaste.h"
#include "collect/perfread.h"
#include "collect/process.h"
#include "collect/procsnap.h"
#include "profile/cgroups.h"

#define SPARE_FILES 16

struct stream {
	uint64_t died_at;	/* its events ended then, and it is to be closed once drained */
	bool reopen;
};

struct driverless {
	struct source source;
	struct perf_plan plan;
	struct perf_rings rings;
	struct perf_follower follower;	/* if plan.of_threads */
	bool in_haste;
	bool released;
	bool snapped;
	pid_t expiry;			/* its process, or 0 */
	bool expired;
	uint64_t slept_ns;
	struct stream streams[];
};

static struct driverless *driverless_of(struct source *source)
{
	return (struct driverless *)source;
}

static void driverless_expire(struct source *source)
{
	driverless_of(source)->expiry = perf_expiry_start(source->deadline);
}

/* If we come late, and no one has stopped the counters for us, they no longer tell the truth. */
static void check_deadline(struct driverless *self)
{
	struct source *source = &self->source;
	bool stopped;

	if (!source->deadline || self->expired ||
	    monotonic_ns() < source->deadline + PERF_EXPIRY_SLACK_NS)
		return;
	self->expired = true;
	stopped = perf_expiry_end(self->expiry);
	self->expiry = 0;
	for_each_ring(ring, &self->rings) {
		ring->overran = !stopped && ring->sampling;
		if (ring->overran)
			source_notice(source, "overran",
				      "sep was held up past the end of -d, and its counters ran on. Counts and losses end at its last reading of them.");
	}
}

static void driverless_set_sampling(struct source *source, bool sampling)
{
	struct driverless *self = driverless_of(source);

	check_deadline(self);
	for_each_ring(ring, &self->rings)
		perf_ring_set_sampling(ring, sampling);
	if (self->plan.of_threads)
		perf_follower_set_sampling(&self->follower, sampling);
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
	for_each_ring(ring, &self->rings) {
		struct stream *stream = &self->streams[ring->cpu];
		bool open = perf_ring_is_open(ring);

		if (open && !stream->died_at)
			stream->died_at = perf_ring_died_at(ring);
		if (open && !stream->died_at && slept)
			stream->died_at = monotonic_ns();
		stream->reopen = !open || stream->died_at;
	}
}

static void driverless_sync(struct source *source, bool check)
{
	struct driverless *self = driverless_of(source);
	struct epoll_event ready[64];

	while (epoll_wait(source->fd, ready, ARRAY_SIZE(ready), 0) == ARRAY_SIZE(ready))
		;
	check_deadline(self);
	if (self->plan.of_threads)
		perf_follower_sync(&self->follower, check);
	if (!check)
		return;
	for_each_ring(ring, &self->rings) {
		if (!self->plan.of_threads)
			perf_ring_count(ring);
		if (ring->multiplexed)
			source_notice(source, "multiplexed", SOURCE_MULTIPLEXED);
		if (ring->lost_wakes)
			source_notice(source, "lost_wakes",
				      "some wake-ups were lost for want of room in a buffer, so time on a run queue is unknown. Raise -buffer-size.");
	}
	if (!self->plan.of_threads && !self->released && source_now(source) != source->deadline)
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

	if (perf_ring_open(ring, &err)) {
		if (errno != ENODEV)
			source_notice(&self->source, "cpu_failed",
				      "CPU %u came online and could not be sampled: %s", ring->cpu,
				      err.text);
		perf_ring_close(ring);
		return false;
	}
	/* What ran there before we noticed it went unrecorded. */
	self->source.missed_tasks = true;
	return true;
}

static const struct sep_record *driverless_next(struct source *source, unsigned int cpu,
						uint64_t until)
{
	struct driverless *self = driverless_of(source);
	struct stream *stream = &self->streams[cpu];
	struct perf_ring *ring = &self->rings.items[cpu];
	const struct sep_record *record = perf_read_next(ring, until);
	uint64_t died_at = stream->died_at;

	if (record)
		return record;
	if (died_at) {
		stream->died_at = 0;
		perf_ring_count(ring);
		perf_ring_close(ring);
		return presence(ring, SEP_CPU_DOWN, MIN(died_at, until));
	}
	if (!stream->reopen)
		return NULL;
	stream->reopen = false;
	return reopen(self, ring) ? presence(ring, 0, until) : NULL;
}

static bool driverless_totals(struct source *source, unsigned int cpu,
			      struct recorder_totals *totals)
{
	const struct perf_ring *ring = &driverless_of(source)->rings.items[cpu];

	*totals = ring->totals;
	return ring->plan;
}

/* An orphan of a target is still followed. */
static bool is_of_targets(const struct driverless *self, pid_t pid)
{
	const struct perf_thread *thread = perf_tasks_find(&self->follower.tasks, (uint32_t)pid);
	const struct pids *targets = &self->source.targets;

	if (thread && !thread->ended)
		return true;
	for (int depth = 0; pid > 0 && depth < 1000; depth++, pid = process_parent(pid))
		for (size_t i = 0; i < targets->count; i++)
			if (targets->items[i] == pid)
				return true;
	return false;
}

static bool is_wanted(const struct driverless *self, pid_t pid)
{
	struct process_facts facts;
	const char *cgroup;

	if (!self->plan.of_threads)
		return true;
	if (pid == getpid() || pid == self->expiry)
		return false;
	if (self->source.targets.count)
		return is_of_targets(self, pid);
	if (!self->source.watched_cgroup)
		return process_describe(pid, &facts) && facts.uid == getuid();
	cgroup = cgroup_path(cgroup_of_process(pid));
	return cgroup && cgroup_contains(self->source.watched_cgroup, cgroup);
}

struct search {
	const struct driverless *self;
	struct pids *found;
};

static void add_if_wanted(pid_t pid, void *data)
{
	const struct search *search = data;

	if (is_wanted(search->self, pid))
		*array_push(search->found) = pid;
}

static void find_processes(void *self, struct pids *found)
{
	process_walk(add_if_wanted, &(struct search){ self, found });
}

static int driverless_snapshot(struct source *source, record_sink_t *sink, void *data,
			       struct error *err)
{
	struct driverless *self = driverless_of(source);
	struct pids processes = {};

	(void)err;
	find_processes(self, &processes);
	for (size_t i = 0; i < processes.count; i++) {
		if (self->plan.of_threads && self->snapped)
			perf_follower_adopt(&self->follower, processes.items[i]);
		procsnap_process(processes.items[i], self->plan.data_maps ? MAPS_ALL : MAPS_CODE,
				 sink, data);
	}
	self->snapped = true;
	free(processes.items);
	return 0;
}

static void stand_down(struct driverless *self)
{
	if (self->in_haste)
		haste_end();
	self->in_haste = false;
	perf_expiry_end(self->expiry);
	self->expiry = 0;
	self->released = true;
}

static void driverless_release(struct source *source)
{
	struct driverless *self = driverless_of(source);

	driverless_set_sampling(source, false);
	stand_down(self);
}

static void close_rings(struct driverless *self)
{
	for_each_ring(ring, &self->rings)
		perf_ring_close(ring);
}

static void driverless_close(struct source *source)
{
	struct driverless *self = driverless_of(source);

	stand_down(self);
	close_rings(self);
	for_each_ring(ring, &self->rings) {
		free(ring->space);
		free(ring->leaving);
		free(ring->injected.items);
	}
	if (self->plan.of_threads)
		perf_follower_free(&self->follower);
	if (source->fd >= 0)
		close(source->fd);
	free(self->rings.items);
	free(self);
}

static const struct source_ops driverless_ops = {
	.set_sampling = driverless_set_sampling,
	.expire = driverless_expire,
	.sync = driverless_sync,
	.next = driverless_next,
	.totals = driverless_totals,
	.snapshot = driverless_snapshot,
	.release = driverless_release,
	.close = driverless_close,
};

static int open_rings(struct driverless *self, struct error *err)
{
	for_each_ring(ring, &self->rings) {
		if (!perf_ring_open(ring, err))
			continue;
		if (errno != ENODEV || self->plan.of_threads)
			return -1;
		/* The CPU is offline. */
		perf_ring_close(ring);
	}
	return 0;
}

static int attach_threads(struct driverless *self, struct error *err)
{
	struct perf_attach attach = {
		.rings = &self->rings,
		.tasks = &self->follower.tasks,
		.list = find_processes,
		.data = self,
		.needed = &self->source.targets,
	};

	if (perf_attach(&attach, err))
		return -1;
	/* The records so far have gaps, and the first snapshot has all that came of them. */
	perf_read_skip_tasks(&self->rings);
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
		if (errno != ENOBUFS || !perf_plan_shrink(&self->plan))
			return -1;
		close_rings(self);
	}
	return 0;
}

static int open_events(struct driverless *self, const struct request *request, struct error *err)
{
	self->in_haste = !request->counting && haste_begin();
	if (self->plan.of_threads && perf_follower_init(&self->follower, request, err))
		return -1;
	if (open_largest_rings(self, err) || (self->plan.of_threads && attach_threads(self, err)))
		return -1;
	return check_spare_files(self, err);
}

static void make_plan(struct driverless *self, const struct request *request,
		      const struct perf_rights *rights, const struct cpus *present)
{
	struct source *source = &self->source;

	perf_plan_make(&self->plan, request, &source->events, rights);
	self->plan.epoll = source->fd;
	/* Counts, unlike samples, cannot be told apart afterwards. */
	self->plan.of_threads = source->targets.count || !rights->all_tasks ||
				(request->cgroup && request->counting);
	self->follower = (struct perf_follower){
		.source = source, .rings = &self->rings, .plan = &self->plan
	};
	self->rings = (struct perf_rings){ xcalloc(source->nr_streams, sizeof(struct perf_ring)),
					   source->nr_streams };
	for_each_cpu(cpu, present)
		self->rings.items[cpu] = (struct perf_ring){
			.plan = &self->plan,
			.tasks = &self->follower.tasks,
			.cpu = cpu,
			.sampled = cpus_has(&request->cpus, cpu),
			.random = cpu,
			.space = xmalloc(sizeof(union record_space)),
			.leaving = xcalloc(self->plan.wait_event >= 0, sizeof(union record_space)),
		};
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

	if (!source->targets.count && !request->cgroup && !plan->rights.all_tasks)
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
			      "waits have no %swaker, and time on a run queue is unknown: that needs the driver, or root outside a container.",
			      plan->rights.kernel ? "" : "stack and no ");
	if (request->cgroup && plan->of_threads)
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
	self->slept_ns = time_suspended();
	self->source = (struct source){
		.ops = &driverless_ops,
		.engine = "driverless",
		.events = *events,
		.targets = *targets,
		.fd = epoll_create1(EPOLL_CLOEXEC),
		.nr_streams = nr_streams,
		.all_tasks = !targets->count,
		.watched_cgroup = request->cgroup,
	};
	if (self->source.fd < 0) {
		perf_explain(events->events[0].name, err);
	} else {
		make_plan(self, request, rights, &present);
		if (!open_events(self, request, err)) {
			if (request->cgroup && !self->plan.of_threads) {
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
