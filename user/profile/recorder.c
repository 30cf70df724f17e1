// SPDX-License-Identifier: GPL-2.0
#include "profile/recorder.h"

#include "profile/batch.h"
#include "profile/host.h"
#include "profile/names.h"

#define SWEEP_NS (2 * NSEC_PER_SEC)

struct cpu_totals {
	struct recorder_totals latest, written;
};

struct recorder {
	int fd;
	struct tb7_writer *writer;
	struct tasks tasks;
	struct batch batch;

	ARRAY(struct cpu_totals *) totals;	/* by CPU */
	uint64_t open_time, open_wall_time;
	uint64_t sweep_time;
	bool unnamed;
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
	for (unsigned int i = 0; i < setup->nr_cpus; i++)
		tb7_add(writer, TB7_CPUS, &(struct tb7_cpu){ .cpu = setup->cpus[i] });
	for (char *const *word = setup->command; word && *word; word++)
		tb7_add(writer, TB7_ARGUMENTS, &(struct tb7_argument){ *word });
}

struct recorder *recorder_open(int fd, const struct recorder_setup *setup, struct error *err)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));
	struct timespec wall;

	clock_gettime(CLOCK_REALTIME, &wall);
	recorder->open_wall_time = (uint64_t)wall.tv_sec * NSEC_PER_SEC + (uint64_t)wall.tv_nsec;
	recorder->open_time = monotonic_ns();
	recorder->fd = fd;
	recorder->unnamed = setup->unnamed;
	recorder->search_dirs = setup->search_dirs;
	recorder->kernel_symbol = setup->kernel_symbol;
	recorder->context = setup->context;
	recorder->writer = tb7_writer_new(fd);
	write_setup(recorder, setup);
	tasks_init(&recorder->tasks, recorder->writer);
	batch_init(&recorder->batch, recorder->writer, &recorder->tasks, setup->nr_events);
	batch_write(&recorder->batch);
	if (tb7_writer_check(recorder->writer, err)) {
		recorder_free(recorder);
		return NULL;
	}
	return recorder;
}

static void add_map(struct recorder *recorder, const struct sep_map *map)
{
	uint64_t time = map->head.time, size = map->head.size;
	uint64_t since_open = time > recorder->open_time ? time - recorder->open_time : 0;

	if (size > sizeof(*map) && memchr(map->path, 0, size - sizeof(*map)))
		tasks_map(&recorder->tasks, map, recorder->open_wall_time + since_open);
}

/* Out of line, so that a sample does not pay for its stack frame. */
__attribute__((noinline))
static void add_other(struct recorder *recorder, unsigned int cpu, const struct sep_record *record)
{
	switch (record->type) {
	case SEP_RECORD_FORK:
	case SEP_RECORD_EXEC:
	case SEP_RECORD_NAME:
	case SEP_RECORD_EXIT:
		if (record->size >= sizeof(struct sep_task))
			tasks_change(&recorder->tasks, (const struct sep_task *)record);
		break;
	case SEP_RECORD_MAP:
		add_map(recorder, (const struct sep_map *)record);
		break;
	case SEP_RECORD_CPU:
		if (cpu > TB7_MAX_CPU)
			break;
		tb7_add(recorder->writer, TB7_MOMENTS, &(struct tb7_moment){
			.kind = record->flags & SEP_CPU_DOWN ? TB7_MOMENT_CPU_DOWN :
							       TB7_MOMENT_CPU_UP,
			.time = record->time,
			.cpu = cpu,
		});
		break;
	default:
		break;
	}
	locator_note(&recorder->batch.locator, record);
}

void recorder_add(struct recorder *recorder, unsigned int cpu, const struct sep_record *record)
{
	const struct sep_sample *sample = (const struct sep_sample *)record;

	if (record->type != SEP_RECORD_SAMPLE)
		add_other(recorder, cpu, record);
	else if (record->size >= sizeof(*sample) && cpu <= TB7_MAX_CPU &&
		 sample->event < recorder->batch.nr_events &&
		 (size_t)sample->nr_kernel + sample->nr_user <=
		 (record->size - sizeof(*sample)) / sizeof(sample->frames[0]))
		batch_add(&recorder->batch, cpu, sample);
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

static void queue_totals(struct recorder *recorder, size_t cpu, struct cpu_totals *totals)
{
	const struct recorder_totals *now = &totals->latest;

	if (memcmp(now, &totals->written, offsetof(struct recorder_totals, counts)) != 0)
		tb7_add(recorder->writer, TB7_TOTALS, &(struct tb7_totals){
			cpu, now->lost_samples, now->lost_tasks, now->foreign_samples,
			now->throttles, now->throttled_ns, now->handler_ns });
	for (unsigned int event = 0; event < recorder->batch.nr_events; event++) {
		if (now->counts[event] != totals->written.counts[event])
			tb7_add(recorder->writer, TB7_COUNTS,
				&(struct tb7_count){ cpu, event, .count = now->counts[event] });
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

	tb7_add(recorder->writer, TB7_MOMENTS,
		&(struct tb7_moment){ .kind = kinds[moment], .time = time, .text = text });
}

void recorder_notice(struct recorder *recorder, const char *code, const char *text)
{
	tb7_add(recorder->writer, TB7_NOTICES, &(struct tb7_notice){ code, text });
}

void recorder_reading(struct recorder *recorder, uint64_t time)
{
	/* PLACEHOLDER */
	(void)recorder;
	(void)time;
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
	batch_write(&recorder->batch);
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
		.context = recorder,
	};
	uint64_t flags = (end->counts_estimated ? TB7_END_ESTIMATED : 0) |
			 (recorder->unnamed ? TB7_END_UNNAMED : 0);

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
