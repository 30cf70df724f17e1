// SPDX-License-Identifier: GPL-2.0
/* The driverless engine: perf_event_open(), on whole CPUs or on each thread. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/text.h"
#include "source/engine.h"
#include "source/perf/attach.h"
#include "source/perf/deadline.h"
#include "source/perf/groups.h"
#include "source/perf/limits.h"
#include "source/perf/stream.h"
#include "source/perf/synthesize.h"
#include "source/perf/target.h"
#include "sys/cgroupfs.h"
#include "sys/job.h"
#include "sys/priority.h"
#include "sys/procfs.h"

#define SPARE_FILES	16
#define FEW_LOST_COPIES	16	/* on a CPU */
/* Each new thread inherits a counter for each event and CPU, which takes time and over 1 KiB. */
#define USUAL_INHERITED	4096
#define MOST_INHERITED	16384
#define TOO_MANY_INHERITED \
	"each thread would need too many counters on these CPUs. -td-level asks for more all the same, and -system-wide needs none for a thread."
#define TOO_FEW_FILES \
	"there are too few file descriptors for more. Raise 'ulimit -n'."

struct driverless {
	struct source source;
	struct perf_plan plan;
	struct bpf_walker *walker;
	struct perf_cpus cpus;
	struct perf_target target;	/* if plan.of_threads */
	struct task_wakeup wakeup;	/* otherwise, when sampling */
	bool raised_priority;
	bool released;
	bool had_snapshot;	/* the first snapshot has been taken */
	pid_t deadline_pid;		/* see deadline.h; or 0 */
	bool expired;
	uint64_t slept_ns;
	struct pid_set own;
	union record_space scratch;
};

static struct driverless *driverless_of(struct source *source)
{
	return (struct driverless *)source;
}

static void driverless_arm_deadline(struct source *source)
{
	driverless_of(source)->deadline_pid = perf_deadline_start(source->deadline);
}

/* If we run late and the deadline's process has not stopped the counters, they are too high. */
static void check_deadline(struct driverless *self)
{
	struct source *source = &self->source;
	bool stopped;

	if (!source->deadline || self->expired ||
	    monotonic_ns() < source->deadline + PERF_DEADLINE_SLACK_NS)
		return;
	self->expired = true;
	stopped = perf_deadline_end(self->deadline_pid);
	self->deadline_pid = 0;
	for_each_perf_cpu(pcpu, &self->cpus) {
		pcpu->overran = !stopped && pcpu->sampling;
		if (pcpu->overran)
			source_notice(source, "overran",
				      "sep was held up past the end of -d, and its counters ran on. Counts and losses end at its last reading of them.");
	}
}

static void driverless_set_sampling(struct source *source, bool sampling)
{
	struct driverless *self = driverless_of(source);

	check_deadline(self);
	if (self->walker && sampling)
		bpf_walker_set_tracing(self->walker, true);
	for_each_perf_cpu(pcpu, &self->cpus)
		perf_cpu_set_sampling(pcpu, sampling);
	if (self->plan.of_threads)
		perf_target_set_sampling(&self->target, sampling);
	if (self->walker && !sampling)
		bpf_walker_set_tracing(self->walker, false);
	self->plan.launched = 0;
}

/* A CPU's events do not come back with it, and the boot CPU's do not survive a suspend. */
static void look_for_gaps(struct driverless *self)
{
	uint64_t slept_ns = clock_ns(CLOCK_BOOTTIME) - monotonic_ns();
	bool slept = (int64_t)(slept_ns - self->slept_ns) > (int64_t)NSEC_PER_SEC / 2;

	self->slept_ns = slept_ns;
	for_each_perf_cpu(pcpu, &self->cpus) {
		bool open = pcpu->buffers[BUFFER_TASKS].page;

		if (open && !pcpu->died_at)
			pcpu->died_at = perf_cpu_died_at(pcpu);
		if (open && !pcpu->died_at && slept)
			pcpu->died_at = monotonic_ns();
		pcpu->reopen = !open || pcpu->died_at;
	}
}

static bool has_task_records(const struct driverless *self)
{
	for_each_perf_cpu(pcpu, &self->cpus) {
		const struct perf_buffer *buffer = &pcpu->buffers[BUFFER_TASKS];

		if (buffer->position != perf_buffer_head(buffer))
			return true;
	}
	return false;
}

static void driverless_sync(struct source *source, bool check)
{
	struct driverless *self = driverless_of(source);
	struct epoll_event ready[64];

	while (epoll_wait(source->fd, ready, ARRAY_SIZE(ready), 0) == ARRAY_SIZE(ready))
		;
	if (self->walker)
		bpf_walker_clear_wakeups(self->walker);
	/* Without rules most samples have no record, so the lack of one does not show a failure. */
	if (check && self->walker && !self->walker->rules && bpf_walker_has_failed(self->walker)) {
		for_each_perf_cpu(pcpu, &self->cpus)
			pcpu->lacks_walks = pcpu->sampled;
	}
	check_deadline(self);
	if (self->plan.of_threads)
		perf_target_sync(&self->target, check);
	else if (self->wakeup.plan)
		task_wakeup_update(&self->wakeup, has_task_records(self), CPU_WIDE_REST_NS);
	if (!check)
		return;
	for_each_perf_cpu(pcpu, &self->cpus) {
		if (!self->plan.of_threads)
			perf_cpu_count(pcpu);
		if (pcpu->multiplexed)
			source_notice(source, "multiplexed", SOURCE_MULTIPLEXED);
		if (pcpu->lost_wakes)
			source_notice(source, "lost_wakes",
				      "some wake-ups were lost for want of room in a buffer, so time on a run queue is unknown. Raise -buffer-size.");
	}
	if (!self->plan.of_threads && !self->released && source_now(source) != source->deadline)
		look_for_gaps(self);
	source_check_cgroup(source);
}

static bool reopen(struct driverless *self, struct perf_cpu *pcpu)
{
	struct error err;

	if (perf_cpu_open(pcpu, &err)) {
		if (errno != ENODEV)
			source_notice(&self->source, "cpu_failed",
				      "CPU %u came online and could not be sampled: %s", pcpu->cpu,
				      err.text);
		perf_cpu_close(pcpu);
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
	struct perf_cpu *pcpu = &self->cpus.items[cpu];
	const struct sep_record *record = perf_stream_next(pcpu, until);
	uint64_t died_at = pcpu->died_at;

	if (record)
		return record;
	if (pcpu->lost_copies > FEW_LOST_COPIES)
		source_notice(source, "lost_stacks",
			      "events came faster than their stacks could be copied, so some samples have no callers. Root's -g needs few copies; a smaller -stack-size fits more.");
	if (pcpu->lacks_walks && self->plan.of_threads)
		perf_cpu_renew_walks(pcpu);
	if (died_at) {
		pcpu->died_at = 0;
		perf_cpu_count(pcpu);
		perf_cpu_close(pcpu);
		return perf_stream_bare(pcpu, SEP_RECORD_CPU, SEP_CPU_DOWN, MIN(died_at, until));
	}
	if (!pcpu->reopen)
		return NULL;
	pcpu->reopen = false;
	return reopen(self, pcpu) ? perf_stream_bare(pcpu, SEP_RECORD_CPU, 0, until) : NULL;
}

static bool driverless_totals(struct source *source, unsigned int cpu,
			      struct recorder_totals *totals)
{
	const struct perf_cpu *pcpu = &driverless_of(source)->cpus.items[cpu];

	*totals = pcpu->totals;
	return pcpu->plan;
}

/* An orphan of a target is still followed. */
static bool is_of_targets(const struct driverless *self, pid_t pid)
{
	const struct perf_thread *thread = perf_tasks_find(&self->target.tasks, (uint32_t)pid);
	const struct pids *targets = &self->source.targets;

	return (thread && !thread->ended) || pids_have(targets, pid) ||
	       process_descends_from(pid, targets);
}

static bool is_wanted(const struct driverless *self, pid_t pid)
{
	struct process_info info;
	const char *cgroup;

	if (!self->plan.of_threads)
		return true;
	if (pid == getpid() || pid == self->deadline_pid)
		return false;
	if (self->source.targets.count)
		return is_of_targets(self, pid);
	if (!self->source.watched_cgroup)
		return process_describe(pid, &info) && info.uid == getuid();
	cgroup = cgroup_path(cgroup_of_process(pid));
	return cgroup && cgroup_contains(self->source.watched_cgroup, cgroup);
}

static void find_processes(void *self, struct pids *found)
{
	struct pids __autofree all = proc_list("/proc");

	array_for_each(pid, &all)
		if (is_wanted(self, *pid))
			*array_push(found) = *pid;
}

static int driverless_snapshot(struct source *source, record_sink_t *sink, void *data,
			       struct error *err)
{
	struct driverless *self = driverless_of(source);
	struct pids __autofree processes = {};

	(void)err;
	find_processes(self, &processes);
	array_for_each(pid, &processes) {
		if (self->plan.of_threads && self->had_snapshot)
			perf_target_adopt(&self->target, *pid);
		synthesize_process(*pid, self->plan.data_maps ? MAPS_ALL : MAPS_CODE, sink, data);
	}
	self->had_snapshot = true;
	return 0;
}

static void end_sampling(struct driverless *self)
{
	priority_restore(&self->raised_priority);
	perf_deadline_end(self->deadline_pid);
	self->deadline_pid = 0;
	self->released = true;
}

static void driverless_release(struct source *source)
{
	driverless_set_sampling(source, false);
	end_sampling(driverless_of(source));
}

static void driverless_close(struct source *source)
{
	struct driverless *self = driverless_of(source);

	end_sampling(self);
	for_each_perf_cpu(pcpu, &self->cpus) {
		perf_cpu_close(pcpu);
		free(pcpu->space);
		free(pcpu->off_cpu);
		free(pcpu->walk);
		free(pcpu->injected.items);
	}
	if (self->plan.of_threads)
		perf_target_free(&self->target);
	task_wakeup_free(&self->wakeup);
	bpf_walker_close(self->walker);
	close_fd(&source->fd);
	free(self->cpus.items);
	free(self);
}

static const struct source_ops driverless_ops = {
	.set_sampling = driverless_set_sampling,
	.arm_deadline = driverless_arm_deadline,
	.sync = driverless_sync,
	.next = driverless_next,
	.totals = driverless_totals,
	.snapshot = driverless_snapshot,
	.release = driverless_release,
	.close = driverless_close,
};

static int open_cpus(struct driverless *self, struct error *err)
{
	for_each_perf_cpu(pcpu, &self->cpus) {
		if (!perf_cpu_open(pcpu, err))
			continue;
		if (errno != ENODEV || self->plan.of_threads)
			return -1;
		/* The CPU is offline. */
		perf_cpu_close(pcpu);
	}
	return 0;
}

static int attach_threads(struct driverless *self, struct error *err)
{
	struct perf_attach attach = {
		.cpus = &self->cpus,
		.tasks = &self->target.tasks,
		.list = find_processes,
		.data = self,
		.needed = &self->source.targets,
	};

	if (perf_attach(&attach, err))
		return -1;
	/* The task records so far are incomplete, and the first snapshot supersedes them. */
	perf_stream_skip_tasks(&self->cpus);
	return 0;
}

/* The events must leave descriptors for the file, the control socket and the sampled programs. */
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

/* Locked memory is short for most users, so smaller buffers are tried before giving up. */
static int open_with_largest_buffers(struct driverless *self, struct error *err)
{
	while (open_cpus(self, err)) {
		if (errno != ENOBUFS || !perf_plan_shrink(&self->plan))
			return -1;
		for_each_perf_cpu(pcpu, &self->cpus)
			perf_cpu_close(pcpu);
	}
	return 0;
}

static enum sep_script_mode walk_mode(const struct request *request)
{
	if (request->stacks == STACKS_DWARF)
		return SEP_MODE_RULES;
	return request->stacks == STACKS_FP ? SEP_MODE_POINTERS : SEP_MODE_LEAF;
}

static bool omits_some_stacks(const struct event_list *events)
{
	for (unsigned int i = 0; i < events->count; i++) {
		if (events->events[i].spec.flags & SEP_EVENT_NO_STACK)
			return true;
	}
	return false;
}

/* The program runs at every hit, which would undo the saving of a longer period. */
static bool is_walked_tracepoint(const struct request *request, const struct event *event)
{
	return request->stacks && request->stacks != STACKS_LBR &&
	       event->spec.kind == TB7_EVENT_TRACEPOINT && event->spec.period == 1;
}

static bool walks_tracepoints(const struct request *request, const struct event_list *events)
{
	for (unsigned int i = 0; i < events->count; i++)
		if (is_walked_tracepoint(request, &events->events[i]))
			return true;
	return false;
}

static void open_walker(struct driverless *self, const struct request *request,
			const struct perf_rights *rights, bool of_threads)
{
	struct source *source = &self->source;
	uint32_t ring_size = request_ring_size(request, &source->events, true);
	const struct bpf_walker_setup setup = {
		.mode = walk_mode(request),
		.has_leaves = omits_some_stacks(&source->events),
		.max_script_frames = sep_script_frames_for(SEP_MAX_FRAMES, ring_size),
		.stack_size = MIN(request->stack_size, PERF_MAX_STACK),
		.has_target = of_threads,
		.has_tracepoints = walks_tracepoints(request, &source->events),
		.cgroup = of_threads ? NULL : request->cgroup,
		.nr_cpus = source->nr_streams,
		.epoll = source->fd,
	};

	self->walker = bpf_walker_open(&setup, &source->script_reason);
	source->rules = self->walker ? self->walker->rules : NULL;
	source->scripts = self->walker ? &self->walker->scripts->table : NULL;
	for (unsigned int i = 0; self->walker && i < source->events.count; i++) {
		struct perf_event_attr attr = perf_attr(&source->events.events[i].spec, rights);

		if (is_walked_tracepoint(request, &source->events.events[i]))
			bpf_walker_trace(self->walker, i, perf_open(&attr, 0, -1, -1));
	}
}

/* Counts, unlike samples, cannot be told apart afterwards. */
static bool is_of_threads(const struct request *request, const struct pids *targets,
			  const struct perf_rights *rights)
{
	return targets->count || !rights->all_tasks || (request->cgroup && request->counting);
}

/* In place of a target's threads. The ranks of a job would all do so at once. */
static bool may_sample_cpus(const struct request *request, const struct perf_rights *rights)
{
	struct job_rank rank = job_rank_of_self();

	return rights->all_tasks && !request->counting && request->stacks != STACKS_LBR &&
	       !job_has_others(&rank);
}

static void make_plan(struct driverless *self, const struct request *request,
		      const struct perf_rights *rights)
{
	struct source *source = &self->source;
	bool of_threads = is_of_threads(request, &source->targets, rights);
	struct cpumask present;

	cpumask_read(&present, "present");
	for_each_cpu(cpu, &present)
		source->nr_streams = cpu + 1;
	/* This is the way to sample code in which Linux runs no BPF program: see bpf/dropped.h. */
	if (request->always_copies)
		source->script_reason = xstrdup("'-stacks copy' uses no BPF: use -g");
	if (!request->counting && !source->script_reason)
		open_walker(self, request, rights, of_threads);
	if (request_may_walk(request) && source->script_reason)
		source->copy_reason = xstrdup(source->script_reason);
	perf_plan_make(&self->plan, request, &source->events, rights, self->walker);
	self->plan.epoll = source->fd;
	self->plan.of_threads = of_threads;
	self->plan.only_twins = of_threads && tma_events_depth(&source->events) &&
				may_sample_cpus(request, rights) &&
				source->events.count * cpumask_count(&request->cpus) >
				USUAL_INHERITED;
	source->estimates_counts = self->plan.only_twins;
	pid_set_put(&self->own, (uint32_t)getpid(), true);
	if (request->program && !request->start_paused && !request->delay_ns)
		self->plan.launched = pids_first(&source->targets);
	self->target = (struct perf_target){
		.source = source, .cpus = &self->cpus, .plan = &self->plan
	};
	self->cpus = (struct perf_cpus){ xcalloc(source->nr_streams, sizeof(struct perf_cpu)),
					 source->nr_streams };
	for_each_cpu(cpu, &present)
		self->cpus.items[cpu] = (struct perf_cpu){
			.plan = &self->plan,
			.tasks = &self->target.tasks,
			.own = &self->own,
			.cpu = cpu,
			.sampled = cpumask_has(&request->cpus, cpu),
			.cpu_wide = self->plan.only_twins,
			.random = cpu,
			.scratch = &self->scratch,
			.space = xmalloc(sizeof(union record_space)),
			.off_cpu = xcalloc(self->plan.wait_event >= 0, sizeof(union record_space)),
			.walk = self->walker ? xmalloc(sizeof(union record_space)) : NULL,
		};
}

static int open_events(struct driverless *self, const struct request *request,
		       const struct perf_rights *rights, struct error *err)
{
	if (self->source.fd < 0)
		return perf_explain(self->source.events.events[0].name, err);
	make_plan(self, request, rights);
	self->raised_priority = !request->counting && priority_raise();
	if (self->plan.of_threads && perf_target_init(&self->target, request, err))
		return -1;
	if (!self->plan.of_threads && !request->counting &&
	    task_wakeup_init(&self->wakeup, &self->plan, err))
		return -1;
	if (open_with_largest_buffers(self, err) ||
	    (self->plan.of_threads && attach_threads(self, err)))
		return -1;
	return check_spare_files(self, err);
}

static struct driverless *new_source(const struct engine *engine, const struct selection *sel,
				     const struct event_list *events)
{
	const struct request *request = sel->request;
	struct driverless *self = xcalloc(1, sizeof(*self));
	struct source *source = &self->source;

	raise_file_limit();
	self->slept_ns = clock_ns(CLOCK_BOOTTIME) - monotonic_ns();
	*source = (struct source){
		.ops = &driverless_ops,
		.engine = engine->name,
		.events = *events,
		.targets = *sel->targets,
		.fd = epoll_create1(EPOLL_CLOEXEC),
		.all_tasks = !sel->targets->count,
		.has_false_exits = true,
		.watched_cgroup = request->cgroup,
	};
	perf_limits_leave_out(source, &sel->rights);
	if ((request->metric_names && events_count_hardware(&source->events)) ||
	    tma_events_depth(&source->events))
		perf_group_events(&source->events, &request->metrics, &sel->rights);
	return self;
}

/* Samples the targets, or without any as much of the system as the rights allow. */
static struct source *open_source(const struct engine *engine, struct selection *sel,
				  const struct event_list *events, struct error *err)
{
	const struct request *request = sel->request;
	struct driverless *self = new_source(engine, sel, events);
	int failed = open_events(self, request, &sel->rights, err);
	struct source *source;

	/* The walker needs more descriptors and rights than a copy does. */
	if (failed && self->walker) {
		char *reason = xasprintf("perf's events could not be opened for the BPF walker: %s",
					 strerror(errno));

		source_close(&self->source);
		self = new_source(engine, sel, events);
		self->source.script_reason = reason;
		failed = open_events(self, request, &sel->rights, err);
	}
	source = &self->source;
	sel->lacks_files = failed && errno == EMFILE;
	if (failed) {
		for_each_perf_cpu(pcpu, &self->cpus)
			if (pcpu->refused)
				sel->blamed[pcpu->refused - source->events.events] = true;
		source_close(source);
		return NULL;
	}
	if (request->cgroup && !self->plan.of_threads) {
		source_filter_cgroup(source);
		source->needs_snapshots = !self->plan.has_cgroups || self->plan.doubtful_cgroup;
	}
	perf_limits_notice(source, &self->plan, request);
	return source;
}

static int prepare_hardware(struct selection *sel, struct error *err)
{
	if (perf_check_hardware(&sel->rights, !sel->request->counting, err))
		return -1;
	for (unsigned int i = sel->hardware.count; i--;) {
		const struct event *event = &sel->hardware.events[i];
		struct perf_event_attr attr = perf_attr(&event->spec, &sel->rights);

		if (event->optional && event_is_hardware(&event->spec) &&
		    !perf_opens(&attr, 0, -1) && errno != ENODATA)
			selection_leave_out(sel, i);
	}
	while (!sel->request->tma_levels && !may_sample_cpus(sel->request, &sel->rights) &&
	       is_of_threads(sel->request, sel->targets, &sel->rights) &&
	       sel->hardware.count * cpumask_count(&sel->request->cpus) > MOST_INHERITED &&
	       selection_trim_tree(sel, TOO_MANY_INHERITED))
		;
	return 0;
}

int perf_engine_probe(const struct engine *engine, struct selection *sel, struct error *err)
{
	(void)engine;
	sel->has_rights = sel->has_rights || !perf_find_rights(&sel->rights, err);
	return sel->has_rights ? 0 : -1;
}

struct source *perf_engine_open(const struct engine *engine, struct selection *sel,
				const struct event_list *events, struct error *err)
{
	bool hardware = events == &sel->hardware;
	struct source *source = NULL;

	if ((!hardware || !prepare_hardware(sel, err)) && !perf_limits_check(sel, events, err))
		source = open_source(engine, sel, events, err);
	while (!source && hardware && sel->lacks_files &&
	       selection_trim_tree(sel, TOO_FEW_FILES))
		source = open_source(engine, sel, events, err);
	if (!source && hardware && err->status == STATUS_BUSY) {
		memset(sel->blamed, false, sizeof(sel->blamed));
		pmu_users_refresh(&sel->pmu_users, sel->device);
		pmu_users_refuse(&sel->pmu_users, err);
	}
	return source;
}
