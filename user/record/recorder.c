// SPDX-License-Identifier: GPL-2.0
#include "record/recorder.h"

#include <sys/param.h>

#include "machine/replay.h"
#include "record/offcpu.h"
#include "record/sample_writer.h"
#include "runtime/scripts.h"

#define SWEEP_NS (2 * NSEC_PER_SEC)

struct cpu_state {
	struct recorder_totals latest, written;
	bool offline;
};

struct recorder {
	struct tb7_writer *writer;
	struct machine machine;
	struct sample_writer samples;
	struct scripts *scripts;	/* or NULL */
	struct offcpu offcpu;
	bool has_offcpu;
	size_t nr_script_notices;	/* that are in the file */
	unsigned int nr_events;
	bool sampled_events[EVENTS_MAX];	/* those that are not merely counted */
	bool plain_events[EVENTS_MAX];		/* those whose samples need no more than a row */

	ARRAY(struct cpu_state) cpus;	/* by number */
	struct clock_pair clocks;
	uint64_t sweep_time;
};

static void write_setup(struct recorder *recorder, const struct recorder_setup *setup)
{
	struct tb7_writer *writer = recorder->writer;
	struct tb7_run run = setup->run;

	run.start_time = setup->start_time;
	run.wall_time = setup->clocks.wall_time + setup->start_time - setup->clocks.time;
	run.tick = SAMPLE_TICK_NS;
	run.version = SEP_VERSION;
	run.rank = setup->rank.is_rank ? setup->rank.rank + 1 : 0;
	run.job_size = setup->rank.size;
	run.job = setup->rank.job;
	tb7_add(writer, TB7_RUN, &run);
	for (unsigned int i = 0; i < setup->nr_events; i++) {
		const struct sep_event *event = &setup->events[i].event;

		tb7_add(writer, TB7_EVENTS, &(struct tb7_event){
			setup->events[i].name, event->kind, event->flags, event->config,
			event->period, event->config1, event->branches, event->precise,
			setup->events[i].group });
	}
	if (recorder->has_offcpu)
		tb7_add(writer, TB7_EVENTS, &(struct tb7_event){
			.name = "run", .kind = TB7_EVENT_RUNNING, .period = 1,
			.flags = SEP_EVENT_USER | SEP_EVENT_KERNEL });
	for (unsigned int i = 0; i < setup->nr_cpus; i++)
		tb7_add(writer, TB7_CPUS, &setup->cpus[i]);
	for (char *const *word = setup->command; word && *word; word++)
		tb7_add(writer, TB7_ARGUMENTS, &(struct tb7_argument){ *word });
}

static void classify_events(struct recorder *recorder, const struct recorder_setup *setup)
{
	recorder->nr_events = MIN(setup->nr_events, EVENTS_MAX);
	recorder->offcpu = (struct offcpu){
		.samples = &recorder->samples,
		.machine = &recorder->machine,
		.run_event = setup->nr_events,
		.all_followed = setup->run.target_pid,
		.keeps_switches = setup->has_successor,
	};
	for (unsigned int i = 0; i < setup->nr_events; i++) {
		const struct sep_event *event = &setup->events[i].event;

		if (i < EVENTS_MAX)
			recorder->sampled_events[i] = event->period;
		recorder->machine.keeps_data |= !!(event->flags & SEP_EVENT_MEMORY);
		if (event->kind == SEP_EVENT_SWITCH && event->period) {
			recorder->has_offcpu = true;
			recorder->offcpu.wait_event = i;
			recorder->offcpu.since = setup->start_time;
		}
	}
	if (!recorder->has_offcpu)
		memcpy(recorder->plain_events, recorder->sampled_events, EVENTS_MAX);
}

struct recorder *recorder_open(int fd, const struct recorder_setup *setup, struct error *err)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->clocks = setup->clocks;
	recorder->scripts = setup->scripts;
	recorder->writer = setup->sink ? tb7_writer_new_sink(setup->sink) : tb7_writer_new(fd);
	if (setup->is_transient)
		tb7_writer_hurry(recorder->writer);
	machine_init(&recorder->machine, recorder->writer, setup->host);
	recorder->machine.launched = setup->launched;
	if (setup->launched)
		recorder->machine.launched_rank = setup->rank;
	if (setup->recording)
		dsos_set_recording(&recorder->machine.dsos, setup->recording);
	classify_events(recorder, setup);
	write_setup(recorder, setup);
	sample_writer_init(&recorder->samples, &recorder->machine, setup,
			   setup->nr_events + recorder->has_offcpu);
	sample_columns_write(&recorder->samples.buffer);
	if (tb7_writer_check(recorder->writer, err)) {
		recorder_free(recorder);
		return NULL;
	}
	return recorder;
}

const struct machine *recorder_machine(const struct recorder *recorder)
{
	return &recorder->machine;
}

static struct cpu_state *cpu_state(struct recorder *recorder, unsigned int cpu)
{
	while (recorder->cpus.count <= cpu)
		*array_push(&recorder->cpus) = (struct cpu_state){};
	return &recorder->cpus.items[cpu];
}

static void add_hotplug(struct recorder *recorder, unsigned int cpu, bool offline, uint64_t time)
{
	cpu_state(recorder, cpu)->offline = offline;
	tb7_add(recorder->writer, TB7_MARKERS,
		&(struct tb7_marker){ .kind = offline ? TB7_MARKER_CPU_DOWN : TB7_MARKER_CPU_UP,
				      .time = time,
				      .cpu = cpu });
}

static void add_map(struct recorder *recorder, const struct sep_map *map)
{
	uint64_t time = map->head.time;
	uint64_t since_open = time > recorder->clocks.time ? time - recorder->clocks.time : 0;

	machine_map(&recorder->machine, map, recorder->clocks.wall_time + since_open);
}

static bool ends_in_text(const struct sep_record *record, size_t offset)
{
	return record->size > offset &&
	       memchr((const char *)record + offset, 0, record->size - offset);
}

static inline bool is_sample_of(const struct sep_record *record, const bool *events)
{
	const struct sep_sample *sample = (const struct sep_sample *)record;

	return record->type == SEP_RECORD_SAMPLE && record->size >= sizeof(*sample) &&
	       sample->event < EVENTS_MAX && events[sample->event] &&
	       (size_t)sample->nr_kernel + sample->nr_user <=
	       (record->size - sizeof(*sample)) / sizeof(sample->frames[0]);
}

static void add_with_offcpu(struct recorder *recorder, unsigned int cpu,
			    const struct sep_sample *sample)
{
	if (sample->event == recorder->offcpu.wait_event) {
		offcpu_leave(&recorder->offcpu, cpu, sample);
		return;
	}
	sample_writer_add(&recorder->samples, cpu, sample);
	if (!(sample->head.flags & SAMPLE_UNSAMPLED))
		offcpu_see(&recorder->offcpu, cpu, &sample->head);
}

/* Out of line, so that a sample does not pay for its stack frame. */
__attribute__((noinline))
static void add_other(struct recorder *recorder, unsigned int cpu, const struct sep_record *record)
{
	const struct sep_task *task = (const struct sep_task *)record;
	struct resolver *resolver = &recorder->samples.resolver;

	switch (record->type) {
	case SEP_RECORD_SAMPLE:
		if (is_sample_of(record, recorder->sampled_events))
			add_with_offcpu(recorder, cpu, (const struct sep_sample *)record);
		return;
	case SEP_RECORD_RUN:
		offcpu_see(&recorder->offcpu, cpu, record);
		return;
	case SEP_RECORD_WAKE:
		if (record->size >= sizeof(*task))
			offcpu_wake(&recorder->offcpu, task);
		return;
	case SEP_RECORD_FORK:
	case SEP_RECORD_EXEC:
	case SEP_RECORD_NAME:
	case SEP_RECORD_EXIT:
	case SEP_RECORD_CGROUP:
		if (record->size < sizeof(*task))
			return;
		offcpu_change_task(&recorder->offcpu, cpu, task);
		break;
	case SEP_RECORD_MAP:
		if (!ends_in_text(record, sizeof(struct sep_map)))
			return;
		add_map(recorder, (const struct sep_map *)record);
		if (record->flags & SEP_MAP_DATA)
			return;
		break;
	case SEP_RECORD_CODE:
		if (ends_in_text(record, sizeof(struct sep_code)))
			kernel_code_note(&resolver->kcode, (const struct sep_code *)record);
		return;
	case SEP_RECORD_LOST:
		machine_outdate(&recorder->machine, record->pid);
		return;
	case RECORD_CURRENT:
		machine_renew(&recorder->machine, record->pid);
		if (recorder->scripts)
			scripts_renew(recorder->scripts, record->pid);
		return;
	case SEP_RECORD_CPU:
		add_hotplug(recorder, cpu, record->flags & SEP_CPU_DOWN, record->time);
		break;
	default:
		return;
	}
	runtimes_note(resolver->runtimes, record);
	if (recorder->scripts)
		scripts_note(recorder->scripts, &recorder->machine, record);
}

void recorder_add(struct recorder *recorder, unsigned int cpu, const struct sep_record *record)
{
	if (cpu > TB7_MAX_CPU)
		return;
	if (is_sample_of(record, recorder->plain_events))
		sample_writer_add(&recorder->samples, cpu, (const struct sep_sample *)record);
	else
		add_other(recorder, cpu, record);
}

void recorder_add_weighted(struct recorder *recorder, unsigned int cpu,
			   const struct sep_sample *sample, uint64_t period)
{
	sample_writer_add_weighted(&recorder->samples, cpu, sample, period);
}

static void add_replayed(void *recorder, unsigned int cpu, const struct sep_record *record)
{
	recorder_add(recorder, cpu, record);
}

void recorder_inherit(struct recorder *next, const struct recorder *old, uint64_t time)
{
	struct rule_uploader *uploader = &next->samples.callchain.uploader;
	struct rule_table *rules = uploader->table;

	/* The miss in a thread's last switch may be in code that has since been replaced. */
	uploader->table = NULL;
	machine_replay(&(struct replay){ &old->machine, &next->machine, time, add_replayed, next });
	uploader->table = rules;
	next->offcpu.sees_pauses = old->offcpu.sees_pauses;
	for (unsigned int cpu = 0; cpu < old->cpus.count; cpu++) {
		if (old->cpus.items[cpu].offline)
			add_hotplug(next, cpu, true, time);
	}
}

void recorder_totals(struct recorder *recorder, unsigned int cpu,
		     const struct recorder_totals *totals)
{
	if (cpu <= TB7_MAX_CPU)
		cpu_state(recorder, cpu)->latest = *totals;
}

static void queue_count(struct recorder *recorder, size_t cpu, unsigned int event, uint64_t time)
{
	const struct recorder_totals *now = &recorder->cpus.items[cpu].latest;

	tb7_add(recorder->writer, TB7_COUNTS, &(struct tb7_count){
		cpu, event, now->counts[event], now->enabled_ns[event], now->running_ns[event],
		time });
}

static void queue_totals(struct recorder *recorder, size_t cpu, struct cpu_state *totals)
{
	const struct recorder_totals *now = &totals->latest;
	struct tb7_totals row = now->row;

	if (memcmp(&row, &totals->written.row, sizeof(row)) != 0) {
		row.cpu = cpu;
		tb7_add(recorder->writer, TB7_TOTALS, &row);
	}
	for (unsigned int event = 0; event < recorder->nr_events; event++) {
		if (now->counts[event] != totals->written.counts[event] ||
		    now->enabled_ns[event] != totals->written.enabled_ns[event])
			queue_count(recorder, cpu, event, 0);
	}
	totals->written = *now;
}

void recorder_marker(struct recorder *recorder, enum tb7_marker_kind kind, uint64_t time,
		     const char *text)
{
	if (kind == TB7_MARKER_PAUSE)
		offcpu_stop(&recorder->offcpu, time);
	else if (kind == TB7_MARKER_RESUME && recorder->has_offcpu)
		recorder->offcpu.since = time;
	tb7_add(recorder->writer, TB7_MARKERS,
		&(struct tb7_marker){ .kind = kind, .time = time, .text = text });
}

void recorder_notice(struct recorder *recorder, const char *code, const char *text)
{
	tb7_add(recorder->writer, TB7_NOTICES, &(struct tb7_notice){ code, text });
}

uint32_t recorder_row(struct recorder *recorder, enum tb7_table_kind kind, const void *row)
{
	return tb7_add(recorder->writer, kind, row);
}

uint32_t recorder_thread_row(struct recorder *recorder, uint32_t pid, uint32_t tid)
{
	return machine_last_row(&recorder->machine, &(struct sep_record){ .pid = pid, .tid = tid });
}

void recorder_name_thread(struct recorder *recorder, uint32_t pid, uint32_t tid, const char *name)
{
	machine_label(&recorder->machine, pid, tid, name);
}

void recorder_enter_task(struct recorder *recorder, const struct sep_record *record, uint32_t task)
{
	if (recorder->has_offcpu)
		offcpu_enter_task(&recorder->offcpu, record, task);
}

void recorder_add_in_task(struct recorder *recorder, unsigned int cpu,
			  const struct sep_record *sample, uint32_t task)
{
	recorder_enter_task(recorder, sample, task);
	recorder->samples.task = task;
	recorder_add(recorder, cpu, sample);
	recorder->samples.task = 0;
}

bool recorder_has_intervals(const struct recorder *recorder)
{
	return recorder->has_offcpu;
}

uint64_t recorder_intervals_since(const struct recorder *recorder)
{
	return recorder->offcpu.since;
}

bool recorder_lacks_stack(struct recorder *recorder, uint32_t pid, uint32_t tid)
{
	return offcpu_sleeper(&recorder->offcpu, pid, tid);
}

void recorder_add_sleeper(struct recorder *recorder, unsigned int cpu, struct sep_sample *sample)
{
	if (cpu <= TB7_MAX_CPU)
		offcpu_add_sleeper(&recorder->offcpu, cpu, sample);
}

void recorder_watch_pauses(struct recorder *recorder)
{
	recorder->offcpu.sees_pauses = recorder->has_offcpu;
}

void recorder_add_paused(struct recorder *recorder, unsigned int cpu,
			 const struct sep_record *record)
{
	const struct sep_sample *sample = (const struct sep_sample *)record;

	if (!recorder->has_offcpu || !is_sample_of(record, recorder->sampled_events))
		return;
	if (sample->event == recorder->offcpu.wait_event)
		offcpu_leave(&recorder->offcpu, cpu, sample);
	else
		offcpu_see(&recorder->offcpu, cpu, record);
}

void recorder_reading(struct recorder *recorder, uint64_t time)
{
	for (size_t cpu = 0; cpu < recorder->cpus.count; cpu++) {
		const struct recorder_totals *now = &recorder->cpus.items[cpu].latest;

		for (unsigned int event = 0; event < recorder->nr_events; event++)
			if (now->counts[event] || now->enabled_ns[event])
				queue_count(recorder, cpu, event, time);
	}
}

static void report_unread_scripts(struct recorder *recorder)
{
	const char *text;

	if (!recorder->scripts)
		return;
	while ((text = scripts_notice(recorder->scripts, recorder->nr_script_notices))) {
		recorder_notice(recorder, "script_names", text);
		recorder->nr_script_notices++;
	}
}

int recorder_flush(struct recorder *recorder, uint64_t time, struct error *err)
{
	sample_writer_settle(&recorder->samples);
	resolver_flush(&recorder->samples.resolver);
	report_unread_scripts(recorder);
	for (size_t cpu = 0; cpu < recorder->cpus.count; cpu++)
		queue_totals(recorder, cpu, &recorder->cpus.items[cpu]);
	tb7_add(recorder->writer, TB7_MARKERS,
		&(struct tb7_marker){ .kind = TB7_MARKER_FLUSH, .time = time });
	sample_columns_write(&recorder->samples.buffer);
	if (time >= recorder->sweep_time) {
		machine_sweep(&recorder->machine);
		recorder->sweep_time = time + SWEEP_NS;
	}
	return tb7_writer_check(recorder->writer, err);
}

void recorder_check_runtimes(struct recorder *recorder)
{
	runtimes_flush(recorder->samples.resolver.runtimes, true);
	report_unread_scripts(recorder);
}

int recorder_finish(struct recorder *recorder, const struct recorder_end *end, struct error *err)
{
	uint64_t flags = (end->counts_estimated ? TB7_END_ESTIMATED : 0) |
			 (end->symbolize ? 0 : TB7_END_UNNAMED);

	offcpu_stop(&recorder->offcpu, end->time);
	recorder_check_runtimes(recorder);
	if (recorder_flush(recorder, end->time, err) ||
	    (end->symbolize && end->symbolize(end->context, recorder->writer, err)))
		return -1;
	tb7_add(recorder->writer, TB7_END, &(struct tb7_end){
		end->time, flags, end->cause, end->user_ns, end->system_ns
	});
	tb7_write(recorder->writer, NULL, 0);
	return tb7_writer_check(recorder->writer, err);
}

int recorder_program_status(struct recorder *recorder, int wait_status, struct error *err)
{
	tb7_add(recorder->writer, TB7_PROGRAM, &(struct tb7_program){ (uint32_t)wait_status });
	tb7_write(recorder->writer, NULL, 0);
	return tb7_writer_check(recorder->writer, err);
}

uint64_t recorder_child_time(const struct recorder *recorder)
{
	return unwinder_child_time(&recorder->samples.callchain.unwinder);
}

void recorder_free(struct recorder *recorder)
{
	free(recorder->cpus.items);
	named_kernel_free(&recorder->offcpu.kernel);
	sample_writer_free(&recorder->samples);
	machine_free(&recorder->machine);
	tb7_writer_free(recorder->writer);
	free(recorder);
}
