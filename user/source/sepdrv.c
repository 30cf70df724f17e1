// SPDX-License-Identifier: GPL-2.0
/* The driver's engines as a source. */
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/text.h"
#include "events/x86_platform.h"
#include "source/engine.h"
#include "sys/cgroupfs.h"
#include "sys/priority.h"
#include "sys/procfs.h"
#include "sys/sepdrv.h"
#include "walk/script_table.h"

#define STACK_FRAMES		256
/* The driver's events all sample, so one that is only counted gets a long period. */
#define COUNTING_PERIOD		(1U << 30)
#define MAX_PREFETCH		512

struct ring {
	struct sep_ring_control *control;	/* NULL where there is no such CPU */
	const char *data;
	uint64_t position;
	uint64_t limit;		/* records that begin below it are there */
};

struct driver {
	struct source source;
	uint32_t ring_size;
	uint32_t ring_span;
	uint32_t tsc_khz;
	uint32_t check_flags;
	bool raised_priority;
	struct ring rings[];
};

static struct driver *driver_of(struct source *source)
{
	return (struct driver *)source;
}

static void driver_set_sampling(struct source *source, bool sampling)
{
	/* This fails only after a release, which the next sync reports. */
	ioctl(source->fd, sampling ? SEP_IOC_START : SEP_IOC_STOP);
	/* The driver stopped slightly after the deadline, and the samples until then count. */
	if (!sampling && source->deadline && source->deadline <= monotonic_ns()) {
		struct sep_sync sync = {};

		ioctl(source->fd, SEP_IOC_SYNC, &sync);
		source->deadline = sync.release_time ?: monotonic_ns();
	}
}

static void driver_arm_deadline(struct source *source)
{
	ioctl(source->fd, SEP_IOC_DEADLINE, &(struct sep_deadline){ source->deadline });
}

static void notice_state(struct source *source, const struct sep_sync *sync)
{
	const struct sep_refusal *where = &sync->disturbance;
	uint32_t flags = sync->state_flags;

	if (flags & SEP_STATE_REVOKED)
		source_notice(source, "released",
			      "the collection was ended early: pid %u (%s, user %s) released it.",
			      sync->revoker_pid, quoted(sync->revoker_comm),
			      user_name(sync->revoker_uid));
	if (flags & SEP_STATE_DISTURBED)
		source_notice(source, "disturbed",
			      "another program reprogrammed our counters (CPU %u, register %#x, now %#llx), so samples are missing or wrong. 'sep -status' lists the suspects.",
			      where->cpu, where->reg, where->value);
	if (flags & SEP_STATE_STALLED)
		source_notice(source, "stalled",
			      "a counter overflowed and no interrupt came. It was restarted, but samples are missing.");
	if (flags & SEP_STATE_MULTIPLEXED)
		source_notice(source, "multiplexed", SOURCE_MULTIPLEXED);
	if (flags & SEP_STATE_CPU_FAILED)
		source_notice(source, "cpu_failed",
			      "a CPU came online and could not be sampled. Start the collection again to include it.");
	if (flags & SEP_STATE_TASK_FAILED)
		source_notice(source, "task_failed",
			      "a thread of the target could not be sampled, most likely for want of memory.");
	if (flags & (SEP_STATE_NO_TASKS | SEP_STATE_NO_MAPS)) {
		bool no_forks = flags & SEP_STATE_NO_TASKS;

		source->needs_snapshots = true;
		source->needs_polling = true;
		source_notice(source, "no_probes",
			      "this kernel has no usable %s, so programs are looked at only in snapshots and short-lived ones go unnamed.%s '-engine driverless' sees them all.",
			      no_forks ? "tracepoints" : "kprobes",
			      no_forks ? " A target's children are left out until they are seen." :
					 "");
	}
}

static void driver_sync(struct source *source, bool check)
{
	struct sep_sync sync = { .flags = check ? driver_of(source)->check_flags : 0 };

	if (check)
		source_check_cgroup(source);
	if (ioctl(source->fd, SEP_IOC_SYNC, &sync))
		return;
	notice_state(source, &sync);
	if (sync.state_flags & SEP_STATE_REVOKED)
		source->revoked_at = sync.release_time;
}

/*
 * Gives back the room of what has been read, and looks for more. The sampled CPU
 * shares the control words, so this is done only for each sixteenth of the ring.
 */
static bool refill(const struct driver *driver, struct ring *ring)
{
	uint64_t head;

	if (!ring->control)
		return false;
	__atomic_store_n(&ring->control->tail, ring->position, __ATOMIC_RELEASE);
	head = __atomic_load_n(&ring->control->head, __ATOMIC_ACQUIRE);
	ring->limit = MIN(head, ring->position + driver->ring_size / 16);
	return ring->position < ring->limit;
}

/* The processor's own prefetcher cannot follow hundreds of rings at once. */
static __always_inline void prefetch_following(const struct sep_record *record)
{
	const char *following = (const char *)record + record->size + CACHE_LINE;

	__builtin_prefetch(following);
	for (size_t at = CACHE_LINE; at < record->size && at < MAX_PREFETCH; at += CACHE_LINE)
		__builtin_prefetch(following + at);
}

static const struct sep_record *driver_next(struct source *source, unsigned int stream,
					    uint64_t until)
{
	struct driver *driver = driver_of(source);
	struct ring *ring = &driver->rings[stream];
	const struct sep_record *record;

	if (ring->position >= ring->limit && !refill(driver, ring))
		return NULL;
	record = (const void *)(ring->data + (ring->position & (driver->ring_size - 1)));
	if (record->time > until) {
		refill(driver, ring);
		return NULL;
	}
	ring->position += record->size;
	prefetch_following(record);
	return record;
}

static bool driver_totals(struct source *source, unsigned int stream,
			  struct recorder_totals *totals)
{
	struct driver *driver = driver_of(source);
	const struct sep_ring_control *control = driver->rings[stream].control;

	if (!control)
		return false;
	*totals = (struct recorder_totals){
		.row.lost_samples = control->lost_samples,
		.row.lost_tasks = control->lost_tasks,
		.row.foreign_samples = control->foreign_samples,
		.row.throttles = control->throttles,
		.row.throttled_ns = control->throttled_ns,
	};
	/* On the shared engine perf's handler is not timed, and a partial cost would mislead. */
	if (driver->tsc_khz && source->driver_engine != SEP_ENGINE_SHARED)
		totals->row.handler_ns =
			(uint64_t)((double)control->handler_cycles * 1e6 / driver->tsc_khz);
	memcpy(totals->counts, control->counts, sizeof(control->counts));
	memcpy(totals->enabled_ns, control->enabled_ns, sizeof(control->enabled_ns));
	memcpy(totals->running_ns, control->running_ns, sizeof(control->running_ns));
	return true;
}

static int driver_snapshot(struct source *source, record_sink_t *sink, void *data,
			   struct error *err)
{
	char __autofree *records = NULL;
	struct sep_buffer buffer;

	records = sepdrv_fill(source->fd, SEP_IOC_SNAPSHOT, &buffer);
	if (!records)
		return error_set(err, STATUS_FAILED,
				 "the driver cannot list the running processes: %s. Free some memory, or try '-engine driverless'.",
				 strerror(errno));
	for (uint32_t at = 0; at < buffer.used;) {
		const struct sep_record *record = (const void *)(records + at);

		sink(data, source->nr_streams - 1, record);
		at += record->size;
	}
	return 0;
}

static bool driver_symbol(void *data, struct sep_symbol *symbol)
{
	const struct source *source = data;

	return !ioctl(source->fd, SEP_IOC_SYMBOL, symbol);
}

static void driver_release(struct source *source)
{
	priority_restore(&driver_of(source)->raised_priority);
	ioctl(source->fd, SEP_IOC_RELEASE);
}

static void driver_close(struct source *source)
{
	struct driver *driver = driver_of(source);

	close_fd(&source->fd);
	for (unsigned int i = 0; i < source->nr_streams; i++)
		if (driver->rings[i].control)
			munmap(driver->rings[i].control, driver->ring_span);
	if (source->rules)
		munmap(source->rules, sizeof(*source->rules));
	if (source->scripts)
		munmap(source->scripts, sizeof(*source->scripts));
	free(driver);
}

static const struct source_ops driver_ops = {
	.set_sampling = driver_set_sampling,
	.arm_deadline = driver_arm_deadline,
	.sync = driver_sync,
	.next = driver_next,
	.totals = driver_totals,
	.snapshot = driver_snapshot,
	.release = driver_release,
	.close = driver_close,
};

static int map_rings(struct driver *driver, uint32_t data_offset, struct error *err)
{
	for (unsigned int i = 0; i < driver->source.nr_streams; i++) {
		char *start = mmap(NULL, driver->ring_span, PROT_READ | PROT_WRITE, MAP_SHARED,
				   driver->source.fd, (off_t)i * driver->ring_span);

		if (start != MAP_FAILED)
			driver->rings[i] =
				(struct ring){ (void *)start, start + data_offset, 0, 0 };
		else if (errno != ENXIO)
			return error_set(err, STATUS_FAILED,
					 "cannot map the sample buffers: %s. Raise 'ulimit -v', or lower -buffer-size.",
					 strerror(errno));
	}
	return 0;
}

static int map_rules(struct driver *driver, const struct sep_reserve *arg, struct error *err)
{
	struct source *source = &driver->source;
	void *rules;

	if (!(arg->flags & SEP_RESERVE_RULES) || arg->state_flags & SEP_STATE_NO_RULES)
		return 0;
	rules = mmap(NULL, sizeof(*source->rules), PROT_READ | PROT_WRITE, MAP_SHARED, source->fd,
		     (off_t)arg->nr_rings * arg->ring_span);
	if (rules == MAP_FAILED)
		return error_set(err, STATUS_FAILED,
				 "cannot map the unwind rules: %s. Raise 'ulimit -v', or use '-stacks copy'.",
				 strerror(errno));
	source->rules = rules;
	return 0;
}

static void map_scripts(struct source *source, const struct sep_reserve *arg)
{
	struct sep_script_table *table = NULL;

	if (arg->flags & SEP_RESERVE_SCRIPTS)
		table = mmap(NULL, sizeof(*table), PROT_READ | PROT_WRITE, MAP_SHARED, source->fd,
			     (off_t)(arg->nr_rings + 1) * arg->ring_span);
	if (table == MAP_FAILED) {
		source->script_reason = xasprintf("the driver's table could not be mapped: %s",
						  strerror(errno));
	} else if (table && table->version == SEP_SCRIPT_VERSION) {
		source->scripts = table;
	} else {
		source->script_reason = xstrdup("the driver is of another version than sep");
		if (table)
			munmap(table, sizeof(*table));
	}
}

/*
 * The events keep their numbers: their encodings for other cores come after them all. select.c has
 * seen that they fit.
 */
static void encode(struct sep_event *specs, struct sep_reserve *arg,
		   const struct event_list *events)
{
	arg->events = (uintptr_t)specs;
	arg->nr_events = events->count;
	for (unsigned int i = 0; i < events->count; i++) {
		const struct event *event = &events->events[i];

		specs[i] = event->spec;
		/* Its one clock serves as either. */
		if (event->spec.kind == SEP_EVENT_CLOCK)
			specs[i].config = 0;
		if (event->spec.kind == SEP_EVENT_SWITCH)
			specs[i].period = 1;
		else if (event->counted_only)
			specs[i].period = event_is_hardware(&event->spec) ? COUNTING_PERIOD :
									    10 * NSEC_PER_MSEC;
		if (event->spec.flags & SEP_EVENT_MEMORY)
			arg->flags |= SEP_RESERVE_DATA_MAPS;
		for (unsigned int other = 0; other < event->nr_aliases; other++) {
			struct sep_event *alias = &specs[arg->nr_events++];

			*alias = event->aliases[other];
			alias->period = specs[i].period;
			alias->alias_of = (uint8_t)(i + 1);
		}
	}
}

static int reserve(int fd, struct sep_event *specs, struct sep_reserve *arg,
		   const struct event_list *events, struct error *err)
{
	encode(specs, arg, events);
	events_label(events, arg->label, sizeof(arg->label));
	if (!ioctl(fd, SEP_IOC_RESERVE, arg))
		return 0;
	if (arg->refusal.event < arg->nr_events && specs[arg->refusal.event].alias_of)
		arg->refusal.event = specs[arg->refusal.event].alias_of - 1U;
	if (arg->refusal.reason)
		return -1;
	if (errno == ESRCH)
		return error_set(err, STATUS_FAILED, "the target has ended. Name one that runs.");
	if (errno == ENOMEM)
		return error_set(err, STATUS_FAILED,
				 "the driver has no memory for buffers of %u KiB on each CPU. Lower -buffer-size, or raise this cgroup's memory limit.",
				 arg->ring_size >> 10);
	return error_set(err, status_of_errno(errno),
			 "the driver refused the collection: %s. The kernel log may say more; '-engine driverless' does without the driver.",
			 strerror(errno));
}

/*
 * Returns the cgroup's descriptor, to be closed, or -1. Where the driver cannot follow the target,
 * it samples every task, and the task filter picks the target's.
 */
static int set_target(struct sep_reserve *arg, const struct selection *sel)
{
	char __autofree *path = NULL;
	int folder;

	if (!(sel->info.features & SEP_FEATURE_TARGETS))
		return -1;
	arg->pids = sel->targets->count ? (uintptr_t)sel->targets->items : 0;
	arg->nr_pids = (uint32_t)sel->targets->count;
	if (!sel->request->cgroup)
		return -1;
	path = concat(cgroup_mount(), sel->request->cgroup, NULL);
	folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (folder >= 0) {
		arg->flags |= SEP_RESERVE_CGROUP;
		arg->cgroup_fd = (uint32_t)folder;
	}
	return folder;
}

struct source *sepdrv_source_open(enum sep_engine engine, struct selection *sel,
				  const struct event_list *events, struct error *err)
{
	const struct request *request = sel->request;
	bool walks = request_may_walk(request) && sel->info.features & SEP_FEATURE_MAPS;
	bool reads = !request->counting && sel->info.features & SEP_FEATURE_SCRIPTS;
	struct sep_reserve arg = {
		.engine = engine,
		.flags = (request->ring_size ? 0 : SEP_RESERVE_FIT_RINGS) |
			 (walks ? SEP_RESERVE_RULES : 0) | (reads ? SEP_RESERVE_SCRIPTS : 0),
		.cpus = (uintptr_t)request->cpus.bits,
		.cpus_size = sizeof(request->cpus.bits),
		.ring_size = request_ring_size(request, events, walks),
		.max_frames = walks ? SEP_MAX_FRAMES : request->stacks ? STACK_FRAMES : 0,
		.stack_size = request->stack_size,
	};
	int folder = set_target(&arg, sel);
	struct sep_event specs[SEP_MAX_EVENTS];
	int failed = reserve(sel->device, specs, &arg, events, err);
	struct driver *driver;

	close_fd(&folder);
	sel->refusal = arg.refusal;
	if (failed)
		return NULL;
	raise_file_limit();
	driver = xcalloc(1, sizeof(*driver) + arg.nr_rings * sizeof(struct ring));
	driver->source = (struct source){
		.ops = &driver_ops,
		.engine = engine_name(engine),
		.driver_engine = engine,
		.paused_watchdog = arg.state_flags & SEP_STATE_WATCHDOG,
		.events = *events,
		.targets = *sel->targets,
		.fd = sel->device,
		.nr_streams = arg.nr_rings,
		.all_tasks = !arg.nr_pids,
		.watched_cgroup = request->cgroup,
		.kernel_symbol = sel->info.features & SEP_FEATURE_SYMBOLS ? driver_symbol : NULL,
	};
	driver->ring_size = arg.ring_size;
	driver->ring_span = arg.ring_span;
	driver->tsc_khz = sel->info.tsc_khz;
	driver->check_flags = SEP_SYNC_CHECK | (request->counting ? SEP_SYNC_COUNTS : 0);
	if (map_rings(driver, arg.data_offset, err) || map_rules(driver, &arg, err)) {
		driver->source.fd = -1;	/* the selection keeps it */
		driver_close(&driver->source);
		return NULL;
	}
	if (!request->counting)
		map_scripts(&driver->source, &arg);
	if (request_may_walk(request) && !driver->source.rules)
		driver->source.copy_reason = xstrdup(arg.state_flags & SEP_STATE_NO_MAPS ?
						     "this kernel has no usable kprobes" :
						     "the driver is short of memory");
	/* Until the walker has the rules that it misses, copies fill the ring. */
	driver->raised_priority = driver->source.rules && priority_raise();
	for (unsigned int i = 0; i < events->count; i++)
		if (platform_needs_load_leader(&events->events[i].spec))
			source_notice(&driver->source, "no_data_source",
				      "on this CPU the driver gets a load's address and latency, but not its source. '-engine driverless' gets all three.");
	if (request->cgroup)
		source_filter_cgroup(&driver->source);
	notice_state(&driver->source, &(struct sep_sync){ .state_flags = arg.state_flags });
	sel->device = -1;
	return &driver->source;
}
