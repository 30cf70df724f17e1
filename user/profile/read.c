// SPDX-License-Identifier: GPL-2.0
/* From a file's tables to a profile. Every number that will be an index is checked here. */
#include "profile/profile.h"

#include "base/numbering.h"
#include "profile/filter.h"
#include "uapi/sepdrv.h"

#define obstack_chunk_alloc	xmalloc
#define obstack_chunk_free	free

/* Takes a row whose texts are the profile's already. False if the row is not valid. */
typedef bool take_fn(struct profile *profile, const void *row);

const char *profile_keep(struct profile *profile, const char *text)
{
	return text[0] ? obstack_copy0(&profile->texts, text, (int)strlen(text)) : "";
}

static struct profile_cpu *cpu_of(struct profile *profile, uint64_t cpu)
{
	if (cpu > TB7_MAX_CPU)
		return NULL;
	while (profile->cpus.count <= cpu)
		*array_push(&profile->cpus) = (struct profile_cpu){};
	return &profile->cpus.items[cpu];
}

static bool take_run(struct profile *profile, const void *row)
{
	bool first = !profile->has_run;

	profile->run = *(const struct tb7_run *)row;
	profile->has_run = true;
	profile->end.time = profile->run.start_time;
	return first;
}

static bool take_argument(struct profile *profile, const void *row)
{
	*array_push(&profile->arguments) = ((const struct tb7_argument *)row)->text;
	return true;
}

static bool take_cpu(struct profile *profile, const void *row)
{
	struct profile_cpu *cpu = cpu_of(profile, ((const struct tb7_cpu *)row)->cpu);

	if (cpu) {
		cpu->sampled = true;
		cpu->core = ((const struct tb7_cpu *)row)->core;
	}
	return cpu;
}

static bool take_event(struct profile *profile, const void *row)
{
	*array_push(&profile->events) = *(const struct tb7_event *)row;
	return profile->events.count <= TB7_MAX_EVENTS;
}

static bool take_module(struct profile *profile, const void *row)
{
	*array_push(&profile->modules) = *(const struct tb7_module *)row;
	return true;
}

static bool take_process(struct profile *profile, const void *row)
{
	*array_push(&profile->processes) = *(const struct tb7_process *)row;
	return true;
}

static bool take_thread(struct profile *profile, const void *row)
{
	const struct tb7_thread *thread = row;
	uint32_t first = (uint32_t)profile->threads.count;

	if (thread->process >= profile->processes.count || thread->previous >= first)
		return false;
	if (thread->previous)
		first = profile->threads.items[thread->previous].first;
	*array_push(&profile->threads) = (struct profile_thread){
		.process = (uint32_t)thread->process,
		.tid = (uint32_t)thread->tid,
		.first = first,
		.name = thread->name,
		.cgroup = thread->cgroup,
	};
	profile->threads.items[first].last_name = thread->name;
	if (thread->tid == profile->processes.items[thread->process].pid && thread->name[0])
		profile->processes.items[thread->process].name = thread->name;
	return true;
}

static bool take_mapping(struct profile *profile, const void *row)
{
	const struct tb7_mapping *mapping = row;

	*array_push(&profile->mappings) = *mapping;
	return mapping->process < profile->processes.count &&
	       mapping->module < profile->modules.count;
}

static bool take_location(struct profile *profile, const void *row)
{
	const struct tb7_location *location = row;

	*array_push(&profile->locations) = (struct profile_location){
		.offset = location->offset,
		.module = (uint32_t)location->module,
	};
	return location->module < profile->modules.count;
}

static bool take_frame(struct profile *profile, const void *row)
{
	const struct tb7_frame *frame = row;

	if (frame->caller >= profile->frames.count || frame->location >= profile->locations.count)
		return false;
	*array_push(&profile->frames) = (struct profile_frame){
		.caller = (uint32_t)frame->caller,
		.location = (uint32_t)frame->location,
		.exact = frame->flags & TB7_FRAME_EXACT,
	};
	return true;
}

static bool take_symbol(struct profile *profile, const void *row)
{
	const struct tb7_symbol *symbol = row;

	*array_push(&profile->symbols) = *symbol;
	return symbol->module < profile->modules.count;
}

static bool take_totals(struct profile *profile, const void *row)
{
	const struct tb7_totals *totals = row;
	struct profile_cpu *cpu = cpu_of(profile, totals->cpu);

	if (cpu)
		cpu->totals = *totals;
	return cpu;
}

static bool take_count(struct profile *profile, const void *row)
{
	const struct tb7_count *count = row;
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

static bool take_moment(struct profile *profile, const void *row)
{
	const struct tb7_moment *moment = row;

	if (moment->kind != TB7_MOMENT_FLUSH)
		*array_push(&profile->moments) = *moment;
	else if (!profile->has_end)
		profile->end.time = moment->time;
	return moment->cpu <= TB7_MAX_CPU;
}

static bool take_notice(struct profile *profile, const void *row)
{
	*array_push(&profile->notices) = *(const struct tb7_notice *)row;
	return true;
}

static bool take_end(struct profile *profile, const void *row)
{
	profile->end = *(const struct tb7_end *)row;
	profile->has_end = true;
	return true;
}

static bool take_program(struct profile *profile, const void *row)
{
	profile->program_status = (int)(((const struct tb7_program *)row)->wait_status & 0xffff);
	profile->has_program = true;
	return true;
}

static bool take_text(struct profile *profile, const void *row)
{
	*array_push(&profile->source_texts) = ((const struct tb7_text *)row)->text;
	return true;
}

static bool take_line(struct profile *profile, const void *row)
{
	const struct tb7_line *line = row;
	struct profile_location *location;

	if (line->location >= profile->locations.count ||
	    line->file >= profile->source_texts.count ||
	    line->function >= profile->source_texts.count ||
	    line->origin >= profile->source_texts.count || line->depth >= TB7_MAX_INLINED)
		return false;
	location = &profile->locations.items[line->location];
	if (!line->depth)
		location->line = (uint32_t)profile->lines.count;
	else if (line->depth != location->nr_lines ||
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

static bool take_naming(struct profile *profile, const void *row)
{
	const struct tb7_naming *naming = row;

	*array_push(&profile->namings) = *naming;
	return naming->module < profile->modules.count;
}

static bool take_branch(struct profile *profile, const void *row)
{
	const struct tb7_branch *branch = row;

	if (branch->older >= profile->branches.count || branch->from >= profile->locations.count ||
	    branch->to >= profile->locations.count)
		return false;
	*array_push(&profile->branches) = (struct profile_branch){
		(uint32_t)branch->older, (uint32_t)branch->from, (uint32_t)branch->to,
		(uint16_t)branch->flags, (uint16_t)branch->cycles,
	};
	return true;
}

static bool take_region(struct profile *profile, const void *row)
{
	const struct tb7_region *region = row;

	*array_push(&profile->regions) = *region;
	return region->process < profile->processes.count;
}

static bool take_life(struct profile *profile, const void *row)
{
	const struct tb7_life *life = row;

	*array_push(&profile->lives) = *life;
	return life->thread < profile->threads.count && life->start <= life->end;
}

static take_fn *const takers[TB7_NR_TABLES] = {
	[TB7_RUN]	= take_run,
	[TB7_ARGUMENTS]	= take_argument,
	[TB7_CPUS]	= take_cpu,
	[TB7_EVENTS]	= take_event,
	[TB7_MODULES]	= take_module,
	[TB7_PROCESSES]	= take_process,
	[TB7_THREADS]	= take_thread,
	[TB7_MAPPINGS]	= take_mapping,
	[TB7_LOCATIONS]	= take_location,
	[TB7_FRAMES]	= take_frame,
	[TB7_SYMBOLS]	= take_symbol,
	[TB7_TOTALS]	= take_totals,
	[TB7_COUNTS]	= take_count,
	[TB7_MOMENTS]	= take_moment,
	[TB7_NOTICES]	= take_notice,
	[TB7_END]	= take_end,
	[TB7_PROGRAM]	= take_program,
	[TB7_TEXTS]	= take_text,
	[TB7_LINES]	= take_line,
	[TB7_NAMINGS]	= take_naming,
	[TB7_BRANCHES]	= take_branch,
	[TB7_REGIONS]	= take_region,
	[TB7_LIVES]	= take_life,
};

bool profile_add(struct profile *profile, enum tb7_table_kind kind, const void *row)
{
	const struct tb7_schema *schema = &tb7_schemas[kind];
	union tb7_cell kept[TB7_MAX_COLUMNS];

	for (unsigned int column = 0; column < schema->nr_columns; column++) {
		kept[column] = ((const union tb7_cell *)row)[column];
		if (schema->encodings[column] == TB7_TEXT)
			kept[column].text = profile_keep(profile, kept[column].text ?: "");
	}
	return takers[kind](profile, kept);
}

struct loading {
	struct profile *profile;
	bool for_naming;
	struct numbering extents;	/* of mappings: the module and length, and the offset */
};

/* Naming needs no stacks and no tasks, and of mappings only the parts of files that they show. */
static bool add_for_naming(struct loading *loading, enum tb7_table_kind kind, const void *row)
{
	size_t known = loading->extents.keys.count;
	struct tb7_mapping mapping;

	switch (kind) {
	case TB7_FRAMES:
	case TB7_BRANCHES:
	case TB7_PROCESSES:
	case TB7_THREADS:
	case TB7_REGIONS:
	case TB7_LIVES:
		return true;
	case TB7_MAPPINGS:
		mapping = *(const struct tb7_mapping *)row;
		mapping.process = 0;
		return numbering_get(&loading->extents, mapping.module << 40 ^ mapping.length,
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
		if (!(loading->for_naming ? add_for_naming(loading, table->kind, cells) :
					    profile_add(loading->profile, table->kind, cells)))
			return "a row refers to one that does not exist, or is past a limit";
	}
	return NULL;
}

static void make_blank(struct profile *profile)
{
	obstack_init(&profile->texts);
	profile_add(profile, TB7_RUN, &(struct tb7_run){});
	profile->has_run = false;
	profile->end.cause = "";
	profile_add(profile, TB7_MODULES, &(struct tb7_module){ .path = "[unknown]" });
	profile_add(profile, TB7_PROCESSES, &(struct tb7_process){});
	profile_add(profile, TB7_REGIONS, &(struct tb7_region){});
	*array_push(&profile->threads) =
		(struct profile_thread){ .name = "", .cgroup = "", .last_name = "" };
	*array_push(&profile->source_texts) = "";
	*array_push(&profile->branches) = (struct profile_branch){};
	*array_push(&profile->locations) = (struct profile_location){};
	*array_push(&profile->frames) = (struct profile_frame){};
}

static int compare_mappings(const void *left, const void *right)
{
	const struct tb7_mapping *a = left, *b = right;

	return compare_u64(a->process, b->process) ?: compare_u64(a->module, b->module);
}

static struct profile *load(int fd, const char *path, bool for_naming, struct error *err)
{
	struct tb7_reader *reader = tb7_reader_open(fd, path, err);
	struct loading loading = { .for_naming = for_naming };
	struct profile *profile;
	int failed;

	if (!reader)
		return NULL;
	profile = xcalloc(1, sizeof(*profile));
	profile->reader = reader;
	make_blank(profile);
	loading.profile = profile;
	failed = tb7_scan(reader, TB7_CHUNK_FACTS, take_table, &loading, err);
	numbering_free(&loading.extents);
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

struct profile *profile_load_for_naming(int fd, const char *path, struct error *err)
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
		    (samples[i].link && samples[i].link >= nr_links(profile, &samples[i])))
			return "a sample refers to a row that does not exist, or is past a limit";
	}
	profile->nr_scanned += table->nr_rows;
	progress_show(&profile->progress, "reading samples",
		      profile_seconds(profile, samples->time * profile->run.tick) /
		      (profile_seconds(profile, profile->end.time) ?: 1));
	if (profile->filter)
		filter_samples(profile, samples, table->nr_rows, scan->visit, scan->context);
	else
		scan->visit(scan->context, samples, table->nr_rows);
	return NULL;
}

int profile_each_sample(struct profile *profile, profile_samples_fn *visit, void *context,
			struct error *err)
{
	struct sample_scan scan = { profile, visit, context };
	int failed;

	profile->nr_scanned = 0;
	failed = tb7_scan(profile->reader, TB7_CHUNK_SAMPLES, take_samples, &scan, err);
	progress_clear(&profile->progress);
	return failed;
}

void profile_free(struct profile *profile)
{
	for (size_t cpu = 0; cpu < profile->cpus.count; cpu++)
		free(profile->cpus.items[cpu].counts);
	free(profile->arguments.items);
	free(profile->cpus.items);
	free(profile->events.items);
	free(profile->moments.items);
	free(profile->notices.items);
	free(profile->modules.items);
	free(profile->processes.items);
	free(profile->threads.items);
	free(profile->locations.items);
	free(profile->frames.items);
	free(profile->mappings.items);
	free(profile->symbols.items);
	free(profile->namings.items);
	free(profile->source_texts.items);
	free(profile->lines.items);
	free(profile->branches.items);
	free(profile->regions.items);
	free(profile->lives.items);
	free(profile->readings.items);
	free(profile->objects.items);
	free(profile->functions.items);
	filter_free(profile->filter);
	obstack_free(&profile->texts, NULL);
	tb7_reader_free(profile->reader);
	free(profile);
}
