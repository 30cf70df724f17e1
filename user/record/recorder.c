// SPDX-License-Identifier: GPL-2.0
#include "profile/recorder.h"

#include "profile/batch.h"
#include "profile/host.h"
#include "profile/names.h"
#include "profile/waits.h"

#define SWEEP_NS (2 * NSEC_PER_SEC)

struct cpu_totals {
	struct recorder_totals latest, written;
};

struct recorder {
	int fd;
	struct tb7_writer *writer;
	struct tasks tasks;
	struct batch batch;
	struct waits waits;
	bool has_waits;
	unsigned int nr_events;
	uint32_t sampled_events;	/* a bit for each that is not merely counted */
	uint32_t plain_events;		/* those whose samples need no more than a row */

	ARRAY(struct cpu_totals *) totals;	/* by CPU */
	uint64_t open_time, open_wall_time;
	uint64_t sweep_time;
	bool unnamed, no_lines;
	const char *const *search_dirs;
	bool (*kernel_symbol)(void *context, struct sep_symbol *symbol);
	void *context;
};

static void write_setup(struct recorder *recorder, const struct recorder_setup *setup)
{
	struct tb7_writer *writer = recorder->writer;
	struct host host;

	host_describe(&host);
	tb7_add(writer, TB7_RUN, &(struct tb7_run){
		.start_time = setup->start_time,
		.wall_time = recorder->open_wall_time + setup->start_time - recorder->open_time,
		.tick = BATCH_TICK_NS,
		.target_pid = setup->target_pid,
		.version = SEP_VERSION,
		.host = host.names.nodename,
		.kernel = host.names.release,
		.machine = host.names.machine,
		.cpu = host.cpu,
		.boot_id = host.boot_id,
		.engine = setup->engine,
		.engine_reason = setup->engine_reason,
		.stacks = setup->stacks,
		.analysis = setup->analysis,
		.target_cgroup = setup->target_cgroup,
	});
	for (unsigned int i = 0; i < setup->nr_events; i++) {
		const struct sep_event *event = &setup->events[i].event;

		tb7_add(writer, TB7_EVENTS, &(struct tb7_event){
			setup->events[i].name, event->kind, event->flags, event->config,
			event->period, event->config1, event->branches, event->precise });
	}
	if (recorder->has_waits)
		tb7_add(writer, TB7_EVENTS, &(struct tb7_event){
			.name = "run", .kind = TB7_EVENT_RUNNING, .period = 1,
			.flags = SEP_EVENT_USER | SEP_EVENT_KERNEL });
	for (unsigned int i = 0; i < setup->nr_cpus; i++)
		tb7_add(writer, TB7_CPUS, &(struct tb7_cpu){
			setup->cpus[i], setup->core_of ? setup->core_of(setup->cpus[i]) : NULL });
	for (char *const *word = setup->command; word && *word; word++)
		tb7_add(writer, TB7_ARGUMENTS, &(struct tb7_argument){ *word });
}

static void sort_events(struct recorder *recorder, const struct recorder_setup *setup)
{
	recorder->nr_events = setup->nr_events;
	recorder->waits = (struct waits){
		.batch = &recorder->batch,
		.tasks = &recorder->tasks,
		.run_event = setup->nr_events,
		.all_followed = setup->target_pid,
	};
	for (unsigned int i = 0; i < setup->nr_events; i++) {
		const struct sep_event *event = &setup->events[i].event;

		recorder->sampled_events |= event->period ? 1U << i : 0;
		recorder->tasks.keeps_data |= !!(event->flags & SEP_EVENT_MEMORY);
		if (event->kind == SEP_EVENT_SWITCH && event->period) {
			recorder->has_waits = true;
			recorder->waits.wait_event = i;
			recorder->waits.since = setup->start_time;
		}
	}
	recorder->plain_events = recorder->has_waits ? 0 : recorder->sampled_events;
}

/* A file's time is compared with its mapping's, so the two clocks must be of one moment. */
static void read_clocks(struct recorder *recorder)
{
	struct timespec wall;
	int tries = 10;

	do {
		recorder->open_time = monotonic_ns();
		clock_gettime(CLOCK_REALTIME, &wall);
	} while (--tries && monotonic_ns() - recorder->open_time > NSEC_PER_MSEC / 10);
	recorder->open_wall_time = (uint64_t)wall.tv_sec * NSEC_PER_SEC + (uint64_t)wall.tv_nsec;
}

struct recorder *recorder_open(int fd, const struct recorder_setup *setup, struct error *err)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	read_clocks(recorder);
	recorder->fd = fd;
	recorder->unnamed = setup->unnamed;
	recorder->no_lines = setup->no_lines;
	recorder->search_dirs = setup->search_dirs;
	recorder->kernel_symbol = setup->kernel_symbol;
	recorder->context = setup->context;
	recorder->writer = tb7_writer_new(fd);
	tasks_init(&recorder->tasks, recorder->writer);
	sort_events(recorder, setup);
	write_setup(recorder, setup);
	batch_init(&recorder->batch, recorder->writer, &recorder->tasks,
		   setup->nr_events + recorder->has_waits);
	recorder->batch.locator.kernel_symbol = setup->kernel_symbol;
	recorder->batch.locator.context = setup->context;
	recorder->batch.has_stacks = setup->stacks && strcmp(setup->stacks, "none") != 0;
	lanes_write(&recorder->batch.lanes);
	if (tb7_writer_check(recorder->writer, err)) {
		recorder_free(recorder);
		return NULL;
	}
	return recorder;
}

const struct tasks *recorder_tasks(const struct recorder *recorder)
{
	return &recorder->tasks;
}

void recorder_inherit(struct recorder *next, const struct recorder *old)
{
	files_inherit(&next->tasks.files, &old->tasks.files);
}

static void add_map(struct recorder *recorder, const struct sep_map *map)
{
	uint64_t time = map->head.time;
	uint64_t since_open = time > recorder->open_time ? time - recorder->open_time : 0;

	tasks_map(&recorder->tasks, map, recorder->open_wall_time + since_open);
}

static bool ends_in_text(const struct sep_record *record, size_t offset)
{
	return record->size > offset &&
	       memchr((const char *)record + offset, 0, record->size - offset);
}

static inline bool is_sample_of(const struct sep_record *record, uint32_t events)
{
	const struct sep_sample *sample = (const struct sep_sample *)record;

	return record->type == SEP_RECORD_SAMPLE && record->size >= sizeof(*sample) &&
	       sample->event < SEP_MAX_EVENTS && events >> sample->event & 1 &&
	       (size_t)sample->nr_kernel + sample->nr_user <=
	       (record->size - sizeof(*sample)) / sizeof(sample->frames[0]);
}

static void add_among_waits(struct recorder *recorder, unsigned int cpu,
			    const struct sep_sample *sample)
{
	if (sample->event == recorder->waits.wait_event) {
		waits_leave(&recorder->waits, cpu, sample);
		return;
	}
	batch_add(&recorder->batch, cpu, sample);
	if (!(sample->head.flags & SAMPLE_UNSAMPLED))
		waits_see(&recorder->waits, cpu, &sample->head);
}

/* Out of line, so that a sample does not pay for its stack frame. */
__attribute__((noinline))
static void add_other(struct recorder *recorder, unsigned int cpu, const struct sep_record *record)
{
	const struct sep_task *task = (const struct sep_task *)record;

	switch (record->type) {
	case SEP_RECORD_SAMPLE:
		if (is_sample_of(record, recorder->sampled_events))
			add_among_waits(recorder, cpu, (const struct sep_sample *)record);
		return;
	case SEP_RECORD_RUN:
		waits_see(&recorder->waits, cpu, record);
		return;
	case SEP_RECORD_WAKE:
		if (record->size >= sizeof(*task))
			waits_wake(&recorder->waits, task);
		return;
	case SEP_RECORD_FORK:
	case SEP_RECORD_EXEC:
	case SEP_RECORD_NAME:
	case SEP_RECORD_EXIT:
	case SEP_RECORD_CGROUP:
		if (record->size < sizeof(*task))
			return;
		waits_change_task(&recorder->waits, cpu, task);
		break;
	case SEP_RECORD_MAP:
		if (!ends_in_text(record, sizeof(struct sep_map)))
			return;
		add_map(recorder, (const struct sep_map *)record);
		if (record->flags & SEP_MAP_DATA)
			return;
		break;
	case SEP_RECORD_CODE:
		if (!ends_in_text(record, sizeof(struct sep_code)))
			return;
		break;
	case SEP_RECORD_LOST:
		tasks_outdate(&recorder->tasks, record->pid);
		return;
	case RECORD_CURRENT:
		tasks_renew(&recorder->tasks, record->pid);
		return;
	case SEP_RECORD_CPU:
		tb7_add(recorder->writer, TB7_MOMENTS, &(struct tb7_moment){
			.kind = record->flags & SEP_CPU_DOWN ? TB7_MOMENT_CPU_DOWN :
							       TB7_MOMENT_CPU_UP,
			.time = record->time,
			.cpu = cpu,
		});
		break;
	default:
		return;
	}
	locator_note(&recorder->batch.locator, record);
}

void recorder_add(struct recorder *recorder, unsigned int cpu, const struct sep_record *record)
{
	if (cpu > TB7_MAX_CPU)
		return;
	if (is_sample_of(record, recorder->plain_events))
		batch_add(&recorder->batch, cpu, (const struct sep_sample *)record);
	else
		add_other(recorder, cpu, record);
}

size_t recorder_add_streak(struct recorder *recorder, unsigned int cpu,
			   const struct streak *streak)
{
	if (cpu > TB7_MAX_CPU || !is_sample_of(&streak->samples->head, recorder->plain_events))
		return 0;
	return batch_add_streak(&recorder->batch, cpu, streak, recorder->plain_events);
}

void recorder_totals(struct recorder *recorder, unsigned int cpu,
		     const struct recorder_totals *totals)
{
	if (cpu > TB7_MAX_CPU)
		return;
	while (recorder->totals.count <= cpu)
		*array_push(&recorder->totals) = NULL;
	if (!recorder->totals.items[cpu])
		recorder->totals.items[cpu] = xcalloc(1, sizeof(struct cpu_totals));
	recorder->totals.items[cpu]->latest = *totals;
}

static void queue_count(struct recorder *recorder, size_t cpu, unsigned int event, uint64_t time)
{
	const struct recorder_totals *now = &recorder->totals.items[cpu]->latest;

	tb7_add(recorder->writer, TB7_COUNTS, &(struct tb7_count){
		cpu, event, now->counts[event], now->enabled_ns[event], now->running_ns[event],
		time });
}

static void queue_totals(struct recorder *recorder, size_t cpu, struct cpu_totals *totals)
{
	const struct recorder_totals *now = &totals->latest;

	if (memcmp(now, &totals->written, offsetof(struct recorder_totals, counts)) != 0)
		tb7_add(recorder->writer, TB7_TOTALS, &(struct tb7_totals){
			cpu, now->lost_samples, now->lost_tasks, now->foreign_samples,
			now->throttles, now->throttled_ns, now->handler_ns, now->collector_ns });
	for (unsigned int event = 0; event < recorder->nr_events; event++) {
		if (now->counts[event] != totals->written.counts[event] ||
		    now->enabled_ns[event] != totals->written.enabled_ns[event])
			queue_count(recorder, cpu, event, 0);
	}
	totals->written = *now;
}

void recorder_moment(struct recorder *recorder, enum recorder_moment moment, uint64_t time,
		     const char *text)
{
	static const enum tb7_moment_kind kinds[] = {
		[RECORDER_MARK] = TB7_MOMENT_MARK,
		[RECORDER_PAUSE] = TB7_MOMENT_PAUSE,
		[RECORDER_RESUME] = TB7_MOMENT_RESUME,
	};

	if (moment == RECORDER_PAUSE)
		waits_stop(&recorder->waits, time);
	else if (moment == RECORDER_RESUME && recorder->has_waits)
		recorder->waits.since = time;
	tb7_add(recorder->writer, TB7_MOMENTS,
		&(struct tb7_moment){ .kind = kinds[moment], .time = time, .text = text });
}

void recorder_notice(struct recorder *recorder, const char *code, const char *text)
{
	tb7_add(recorder->writer, TB7_NOTICES, &(struct tb7_notice){ code, text });
}

void recorder_reading(struct recorder *recorder, uint64_t time)
{
	for (size_t cpu = 0; cpu < recorder->totals.count; cpu++) {
		const struct cpu_totals *totals = recorder->totals.items[cpu];

		for (unsigned int event = 0; totals && event < recorder->nr_events; event++)
			if (totals->latest.counts[event] || totals->latest.enabled_ns[event])
				queue_count(recorder, cpu, event, time);
	}
}

int recorder_flush(struct recorder *recorder, uint64_t time, struct error *err)
{
	locator_flush(&recorder->batch.locator, false);
	for (size_t cpu = 0; cpu < recorder->totals.count; cpu++) {
		if (recorder->totals.items[cpu])
			queue_totals(recorder, cpu, recorder->totals.items[cpu]);
	}
	tb7_add(recorder->writer, TB7_MOMENTS,
		&(struct tb7_moment){ .kind = TB7_MOMENT_FLUSH, .time = time });
	lanes_write(&recorder->batch.lanes);
	if (time >= recorder->sweep_time) {
		tasks_sweep(&recorder->tasks);
		recorder->sweep_time = time + SWEEP_NS;
	}
	return tb7_writer_check(recorder->writer, err);
}

static int held_file(void *context, uint32_t module)
{
	return files_held(&((struct recorder *)context)->tasks.files, module);
}

static bool ask_driver(void *context, struct sep_symbol *symbol)
{
	struct recorder *recorder = context;

	return recorder->kernel_symbol(recorder->context, symbol);
}

int recorder_finish(struct recorder *recorder, const struct recorder_end *end, struct error *err)
{
	struct namer namer = {
		.held_file = held_file,
		.kernel_symbol = recorder->kernel_symbol ? ask_driver : NULL,
		.search_dirs = recorder->search_dirs,
		.no_lines = recorder->no_lines,
		.context = recorder,
	};
	uint64_t flags = (end->counts_estimated ? TB7_END_ESTIMATED : 0) |
			 (recorder->unnamed ? TB7_END_UNNAMED : 0);

	waits_stop(&recorder->waits, end->time);
	locator_flush(&recorder->batch.locator, true);
	if (recorder_flush(recorder, end->time, err) ||
	    (!recorder->unnamed && names_append(recorder->fd, recorder->writer, &namer, err)))
		return -1;
	tb7_add(recorder->writer, TB7_END, &(struct tb7_end){ end->time, flags, end->cause });
	tb7_write(recorder->writer, NULL, 0);
	return tb7_writer_check(recorder->writer, err);
}

int recorder_program_status(struct recorder *recorder, int wait_status, struct error *err)
{
	tb7_add(recorder->writer, TB7_PROGRAM, &(struct tb7_program){ (uint32_t)wait_status });
	tb7_write(recorder->writer, NULL, 0);
	return tb7_writer_check(recorder->writer, err);
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	for (size_t cpu = 0; cpu < recorder->totals.count; cpu++)
		free(recorder->totals.items[cpu]);
	free(recorder->totals.items);
	batch_free(&recorder->batch);
	tasks_free(&recorder->tasks);
	tb7_writer_free(recorder->writer);
	free(recorder);
}
