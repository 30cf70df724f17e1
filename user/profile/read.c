// SPDX-License-Identifier: GPL-2.0
/* Reads a file's tables into a profile. Every number that will be an index is checked here. */
#include "profile/profile.h"

#include <math.h>

#include "base/idmap.h"
#include "base/log.h"
#include "profile/filter.h"
#include "profile/script_view.h"
#include "uapi/sepdrv.h"

#define obstack_chunk_alloc	xmalloc
#define obstack_chunk_free	free

/* Appends the row to an array whose items have its layout. It is always true. */
#define append(array, row) (memcpy(array_push(array), row, sizeof(*(array)->items)), true)

static struct profile_cpu *cpu_of(struct profile *profile, uint64_t cpu)
{
	if (cpu > TB7_MAX_CPU)
		return NULL;
	while (profile->cpus.count <= cpu)
		*array_push(&profile->cpus) = (struct profile_cpu){};
	return &profile->cpus.items[cpu];
}

static bool take_run(struct profile *profile, const struct tb7_run *run)
{
	bool first = !profile->has_run;

	profile->run = *run;
	profile->has_run = true;
	profile->end.time = run->start_time;
	return first;
}

static bool take_cpu(struct profile *profile, const struct tb7_cpu *row)
{
	struct profile_cpu *cpu = cpu_of(profile, row->cpu);

	if (cpu) {
		cpu->sampled = true;
		cpu->core = row->core;
	}
	return cpu;
}

static bool take_thread(struct profile *profile, const struct tb7_thread *thread)
{
	uint32_t first = thread->previous ? profile->threads.items[thread->previous].first :
					    (uint32_t)profile->threads.count;

	*array_push(&profile->threads) = (struct profile_thread){
		.process = (uint32_t)thread->process,
		.tid = (uint32_t)thread->tid,
		.first = first,
		.flags = (uint32_t)thread->flags,
		.name = thread->name,
		.cgroup = thread->cgroup,
	};
	profile->threads.items[first].last_name = thread->name;
	if (thread->tid == profile->processes.items[thread->process].pid &&
	    !(thread->flags & TB7_THREAD_LABELLED) &&
	    (tb7_names_process(thread->name) || !profile->processes.items[thread->process].name[0]))
		profile->processes.items[thread->process].name = thread->name;
	return true;
}

static bool take_location(struct profile *profile, const struct tb7_location *location)
{
	*array_push(&profile->locations) = (struct profile_location){
		.offset = location->offset,
		.module = (uint32_t)location->module,
	};
	return true;
}

static bool take_frame(struct profile *profile, const struct tb7_frame *frame)
{
	*array_push(&profile->frames) = (struct profile_frame){
		.caller = (uint32_t)frame->caller,
		.location = (uint32_t)frame->location,
		.exact = frame->flags & TB7_FRAME_EXACT,
		.interpreted = frame->flags & TB7_FRAME_INTERPRETED,
	};
	return true;
}

static bool take_totals(struct profile *profile, const struct tb7_totals *totals)
{
	struct profile_cpu *cpu = cpu_of(profile, totals->cpu);

	if (cpu)
		cpu->totals = *totals;
	return cpu;
}

static bool take_count(struct profile *profile, const struct tb7_count *count)
{
	struct profile_cpu *cpu = cpu_of(profile, count->cpu);

	if (!cpu || count->event >= profile->events.count)
		return false;
	if (!cpu->counts)
		cpu->counts = xcalloc(TB7_MAX_EVENTS, sizeof(*cpu->counts));
	cpu->counts[count->event] = *count;
	if (count->time)
		*array_push(&profile->readings) = *count;
	return true;
}

static bool take_marker(struct profile *profile, const struct tb7_marker *marker)
{
	if (marker->kind != TB7_MARKER_FLUSH)
		*array_push(&profile->markers) = *marker;
	else if (!profile->has_end)
		profile->end.time = marker->time;
	return marker->cpu <= TB7_MAX_CPU;
}

/* The lines of one location must be consecutive rows, with depths from 0 up. */
static bool take_line(struct profile *profile, const struct tb7_line *line)
{
	struct profile_location *location = &profile->locations.items[line->location];

	if (!line->depth)
		location->line = (uint32_t)profile->lines.count;
	else if (line->depth >= TB7_MAX_INLINED || line->depth != location->nr_lines ||
		 location->line + line->depth != profile->lines.count)
		return false;
	location->nr_lines = (uint32_t)line->depth + 1;
	*array_push(&profile->lines) = (struct profile_line){
		.file = profile->source_texts.items[line->file],
		.symbol = profile->source_texts.items[line->function],
		.origin = profile->source_texts.items[line->origin],
		.number = (uint32_t)line->line,
	};
	return true;
}

static bool take_branch(struct profile *profile, const struct tb7_branch *branch)
{
	*array_push(&profile->branches) = (struct profile_branch){
		(uint32_t)branch->older, (uint32_t)branch->from, (uint32_t)branch->to,
		(uint16_t)branch->flags, (uint16_t)branch->cycles,
	};
	return true;
}

static bool take_lifetime(struct profile *profile, const struct tb7_lifetime *lifetime)
{
	return lifetime->start <= lifetime->end && append(&profile->lifetimes, lifetime);
}

static bool take_task(struct profile *profile, const struct tb7_task *task)
{
	uint16_t depth = task->outer ? profile->task_depths.items[task->outer] + 1 : 1;

	*array_push(&profile->task_depths) = depth;
	return append(&profile->tasks, task) && depth <= TB7_MAX_TASK_DEPTH;
}

static bool take_task_time(struct profile *profile, const struct tb7_task_time *time)
{
	return time->start <= time->end && append(&profile->task_times, time);
}

static bool take_process(struct profile *profile, const struct tb7_process *process)
{
	return process->rank <= INT32_MAX && process->job_size <= INT32_MAX &&
	       append(&profile->processes, process);
}

/* The references of @row have been checked, and its texts copied. False if it is not valid. */
static bool take_row(struct profile *profile, enum tb7_table_kind kind, const void *row)
{
	switch (kind) {
	case TB7_RUN:
		return take_run(profile, row);
	case TB7_ARGUMENTS:
		return append(&profile->arguments, row);
	case TB7_CPUS:
		return take_cpu(profile, row);
	case TB7_EVENTS:
		return append(&profile->events, row) && profile->events.count <= TB7_MAX_EVENTS;
	case TB7_MODULES:
		return append(&profile->modules, row);
	case TB7_PROCESSES:
		return take_process(profile, row);
	case TB7_THREADS:
		return take_thread(profile, row);
	case TB7_MAPPINGS:
		return append(&profile->mappings, row);
	case TB7_LOCATIONS:
		return take_location(profile, row);
	case TB7_FRAMES:
		return take_frame(profile, row);
	case TB7_SYMBOLS:
		return append(&profile->symbols, row);
	case TB7_TOTALS:
		return take_totals(profile, row);
	case TB7_COUNTS:
		return take_count(profile, row);
	case TB7_MARKERS:
		return take_marker(profile, row);
	case TB7_NOTICES:
		return append(&profile->notices, row);
	case TB7_END:
		profile->end = *(const struct tb7_end *)row;
		profile->has_end = true;
		return true;
	case TB7_PROGRAM:
		profile->program_status = (uint16_t)((const struct tb7_program *)row)->wait_status;
		profile->has_program = true;
		return true;
	case TB7_TEXTS:
		return append(&profile->source_texts, row);
	case TB7_LINES:
		return take_line(profile, row);
	case TB7_SYMBOLIZATIONS:
		return append(&profile->symbolizations, row);
	case TB7_BRANCHES:
		return take_branch(profile, row);
	case TB7_REGIONS:
		return append(&profile->regions, row);
	case TB7_LIFETIMES:
		return take_lifetime(profile, row);
	case TB7_CODE:
		return append(&profile->code, row);
	case TB7_PLACEMENTS:
		return append(&profile->placements, row);
	case TB7_TASKS:
		return take_task(profile, row);
	case TB7_TASK_TIMES:
		return take_task_time(profile, row);
	default:
		return false;
	}
}

bool profile_add(struct profile *profile, enum tb7_table_kind kind, const void *row)
{
	const struct tb7_schema *schema = &tb7_schemas[kind];
	union tb7_cell kept[TB7_MAX_COLUMNS];

	memcpy(kept, row, schema->nr_columns * sizeof(*kept));
	for (unsigned int column = 0; column < schema->nr_columns; column++) {
		unsigned int target = tb7_references[kind][column];

		if (target && kept[column].number > profile->nr_rows[target])
			return false;
		if (schema->encodings[column] == TB7_TEXT)
			kept[column].text = profile_keep(profile, kept[column].text ?: "");
	}
	profile->nr_rows[kind]++;
	return take_row(profile, kind, kept);
}

struct loading {
	struct profile *profile;
	bool for_symbolizing;
	struct idmap extents;		/* of mappings: the module and length, and the offset */
};

/* Symbolization needs no stacks or tasks, and of mappings only the distinct ranges of each file. */
static bool add_for_symbolizing(struct loading *loading, enum tb7_table_kind kind, const void *row)
{
	size_t known = loading->extents.keys.count;
	struct tb7_mapping mapping;

	switch (kind) {
	case TB7_FRAMES:
	case TB7_BRANCHES:
	case TB7_PROCESSES:
	case TB7_THREADS:
	case TB7_REGIONS:
	case TB7_LIFETIMES:
	case TB7_CODE:
	case TB7_PLACEMENTS:
	case TB7_TASKS:
	case TB7_TASK_TIMES:
		return true;
	case TB7_MAPPINGS:
		mapping = *(const struct tb7_mapping *)row;
		mapping.process = 0;
		return idmap_get(&loading->extents, mapping.module << 40 ^ mapping.length,
				 mapping.offset) < known ||
		       profile_add(loading->profile, kind, &mapping);
	default:
		return profile_add(loading->profile, kind, row);
	}
}

static const char *take_table(void *context, const struct tb7_table *table)
{
	const struct tb7_schema *schema = &tb7_schemas[table->kind];
	const union tb7_cell *cells = table->rows;
	struct loading *loading = context;

	if (!loading->profile->has_run && table->kind != TB7_RUN)
		return "it does not begin by describing the run";
	for (size_t i = 0; i < table->nr_rows; i++, cells += schema->nr_columns) {
		if (!(loading->for_symbolizing ? add_for_symbolizing(loading, table->kind, cells) :
						 profile_add(loading->profile, table->kind, cells)))
			return "a row refers to one that does not exist, or is past a limit";
	}
	return NULL;
}

struct profile *profile_new(void)
{
	/* These get a blank row 0, which stands for "none". */
	static const enum tb7_table_kind kinds[] = {
		TB7_RUN, TB7_PROCESSES, TB7_THREADS, TB7_LOCATIONS, TB7_FRAMES, TB7_TEXTS,
		TB7_BRANCHES, TB7_REGIONS, TB7_TASKS,
	};
	static const union tb7_cell blank[TB7_MAX_COLUMNS];
	struct profile *profile = xcalloc(1, sizeof(*profile));

	obstack_init(&profile->texts);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		profile_add(profile, kinds[i], blank);
	profile_add(profile, TB7_MODULES, &(struct tb7_module){ .path = "[unknown]" });
	memset(profile->nr_rows, 0, sizeof(profile->nr_rows));
	profile->has_run = false;
	profile->end.cause = "";
	return profile;
}

static int compare_mappings(const void *left, const void *right)
{
	const struct tb7_mapping *a = left, *b = right;

	return compare_u64(a->process, b->process) ?: compare_u64(a->module, b->module);
}

static struct profile *load(int fd, const char *path, bool for_symbolizing, struct error *err)
{
	struct tb7_reader *reader = tb7_reader_open(fd, path, err);
	struct loading loading = { .for_symbolizing = for_symbolizing };
	struct profile *profile;
	int failed;

	if (!reader)
		return NULL;
	profile = profile_new();
	profile->reader = reader;
	loading.profile = profile;
	failed = tb7_scan(reader, TB7_CHUNK_METADATA, take_table, &loading, err);
	idmap_free(&loading.extents);
	if (failed) {
		profile_free(profile);
		return NULL;
	}
	array_sort(profile->mappings.items, profile->mappings.count, sizeof(struct tb7_mapping),
		   compare_mappings);
	return profile;
}

struct profile *profile_load(int fd, const char *path, struct error *err)
{
	return load(fd, path, false, err);
}

struct profile *profile_load_for_symbolizing(int fd, const char *path, struct error *err)
{
	return load(fd, path, true, err);
}

uint64_t profile_address(const struct profile *profile, uint32_t process, uint32_t location)
{
	const struct profile_location *where = &profile->locations.items[location];
	const struct tb7_mapping key = { .process = process, .module = where->module };
	const struct tb7_mapping *mapping = NULL;

	if (profile->mappings.count)
		mapping = bsearch(&key, profile->mappings.items, profile->mappings.count,
				  sizeof(key), compare_mappings);
	if (mapping)
		return mapping->start - mapping->offset + where->offset;
	return profile->modules.items[where->module].base + where->offset;
}

struct sample_scan {
	struct profile *profile;
	profile_samples_fn *visit;
	void *context;
};

static size_t nr_links(const struct profile *profile, const struct tb7_sample *sample)
{
	return profile->events.items[sample->event].kind == SEP_EVENT_SWITCH ?
	       profile->threads.count : profile->regions.count;
}

void profile_enable_progress(struct profile *profile)
{
	profile->progress_due = monotonic_ns() + 500 * NSEC_PER_MSEC;
}

static void show_progress(struct profile *profile, uint64_t time)
{
	double whole = profile_seconds(profile, profile->end.time) ?: 1;

	if (!profile->progress_due || monotonic_ns() < profile->progress_due)
		return;
	log_progress("sep: reading samples: %.0f%%",
		     100 * fmin(fmax(profile_seconds(profile, time) / whole, 0), 1));
	profile->progress_due = monotonic_ns() + 100 * NSEC_PER_MSEC;
}

static const char *take_samples(void *context, const struct tb7_table *table)
{
	const struct sample_scan *scan = context;
	struct profile *profile = scan->profile;
	const struct tb7_sample *samples = table->rows;

	for (size_t i = 0; i < table->nr_rows; i++) {
		if (samples[i].cpu > TB7_MAX_CPU || samples[i].event >= profile->events.count ||
		    samples[i].thread >= profile->threads.count ||
		    samples[i].location >= profile->locations.count ||
		    samples[i].frame >= profile->frames.count ||
		    samples[i].branch >= profile->branches.count ||
		    samples[i].task >= profile->tasks.count ||
		    (samples[i].link && samples[i].link >= nr_links(profile, &samples[i])))
			return "a sample refers to a row that does not exist, or is past a limit";
	}
	profile->nr_scanned += table->nr_rows;
	show_progress(profile, samples->time * profile->run.tick);
	if (profile->filter)
		filter_samples(profile, samples, table->nr_rows, scan->visit, scan->context);
	else
		scan->visit(scan->context, samples, table->nr_rows);
	return NULL;
}

int recorded_each_sample(struct profile *profile, profile_samples_fn *visit, void *context,
			 struct error *err)
{
	struct sample_scan scan = { profile, visit, context };
	int failed;

	profile->nr_scanned = 0;
	if (profile->filter && profile->filter->stacks)
		profile->filter->stacks->tally = (struct stack_tally){};
	failed = tb7_scan(profile->reader, TB7_CHUNK_SAMPLES, take_samples, &scan, err);
	if (profile->progress_due)
		log_clear_progress();
	return failed;
}

static void view_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	const struct sample_scan *scan = context;

	scan->visit(scan->context, script_view_copy(scan->profile, samples, count), count);
}

int profile_each_sample(struct profile *profile, profile_samples_fn *visit, void *context,
			struct error *err)
{
	struct sample_scan scan = { profile, visit, context };

	if (profile->script_view)
		return recorded_each_sample(profile, view_samples, &scan, err);
	return recorded_each_sample(profile, visit, context, err);
}

void profile_free(struct profile *profile)
{
	array_for_each(cpu, &profile->cpus)
		free(cpu->counts);
	free(profile->arguments.items);
	free(profile->cpus.items);
	free(profile->events.items);
	free(profile->markers.items);
	free(profile->notices.items);
	free(profile->modules.items);
	free(profile->processes.items);
	free(profile->threads.items);
	free(profile->locations.items);
	free(profile->frames.items);
	free(profile->mappings.items);
	free(profile->symbols.items);
	free(profile->symbolizations.items);
	free(profile->source_texts.items);
	free(profile->lines.items);
	free(profile->branches.items);
	free(profile->regions.items);
	free(profile->lifetimes.items);
	free(profile->code.items);
	free(profile->placements.items);
	free(profile->tasks.items);
	free(profile->task_depths.items);
	free(profile->task_times.items);
	free(profile->readings.items);
	free(profile->objects.items);
	free(profile->functions.items);
	filter_free(profile->filter);
	script_view_free(profile->script_view);
	obstack_free(&profile->texts, NULL);
	if (profile->reader)
		tb7_reader_free(profile->reader);
	free(profile);
}
