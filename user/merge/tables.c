// SPDX-License-Identifier: GPL-2.0
/* Copies the tasks and the code of a merge's inputs, under their new numbers. */
#include <sys/param.h>

#include "profile/intern.h"
#include "profile/merging.h"

/* The latest row of each id in one input, to be found by the segment that follows it. */
struct heir {
	uint64_t id;
	uint32_t row;
};

struct heirs {
	ARRAY(struct heir) list;
};

static int compare_heirs(const void *left, const void *right)
{
	const struct heir *a = left, *b = right;

	return compare_u64(a->id, b->id) ?: compare_u64(a->row, b->row);
}

/* The last row of @id, or 0. Only the first that asks gets it. */
static uint32_t claim(struct heirs *heirs, uint64_t id)
{
	size_t low = 0, high = heirs->list.count;
	uint32_t row;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (heirs->list.items[middle].id <= id)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || heirs->list.items[low - 1].id != id)
		return 0;
	row = heirs->list.items[low - 1].row;
	heirs->list.items[low - 1].row = 0;
	return row;
}

static bool is_same(const struct merge *merge, uint64_t pid, uint32_t tid, struct span before,
		    struct span after)
{
	return merge->joint->is_same(merge->joint->context, (uint32_t)pid, tid, before.last,
				     after.first ?: UINT64_MAX);
}

static void copy_processes(struct merge *merge, struct merge_input *input,
			   const struct merge_input *earlier)
{
	const struct profile *profile = input->profile;
	struct heirs heirs = {};

	for (uint32_t i = 1; earlier && i < earlier->profile->processes.count; i++)
		*array_push(&heirs.list) =
			(struct heir){ earlier->profile->processes.items[i].pid, i };
	array_sort(heirs.list.items, heirs.list.count, sizeof(struct heir), compare_heirs);

	input->processes = xcalloc(profile->processes.count, sizeof(*input->processes));
	for (size_t i = 1; i < profile->processes.count; i++) {
		struct tb7_process process = profile->processes.items[i];
		uint32_t was = claim(&heirs, process.pid);

		if (was && is_same(merge, process.pid, 0, earlier->process_spans[was],
				   input->process_spans[i])) {
			input->processes[i] = earlier->processes[was];
			continue;
		}
		if (!process.host[0] && strcmp(profile->run.host, merge->run.host) != 0)
			process.host = profile->run.host;
		input->processes[i] = tb7_add(merge->writer, TB7_PROCESSES, &process);
	}
	free(heirs.list.items);
}

static uint64_t thread_id(const struct merge_input *input, size_t row)
{
	const struct profile_thread *thread = &input->profile->threads.items[row];

	return (uint64_t)input->processes[thread->process] << 32 | thread->tid;
}

static void copy_threads(struct merge *merge, struct merge_input *input,
			 const struct merge_input *earlier)
{
	const struct profile *profile = input->profile;
	uint32_t *latest = xcalloc(profile->threads.count, sizeof(*latest));	/* by first row */
	struct heirs heirs = {};

	for (uint32_t i = 1; earlier && i < earlier->profile->threads.count; i++)
		*array_push(&heirs.list) = (struct heir){ thread_id(earlier, i), i };
	array_sort(heirs.list.items, heirs.list.count, sizeof(struct heir), compare_heirs);

	input->threads = xcalloc(profile->threads.count, sizeof(*input->threads));
	for (size_t i = 1; i < profile->threads.count; i++) {
		const struct profile_thread *thread = &profile->threads.items[i];
		uint32_t was = thread->first == i ? claim(&heirs, thread_id(input, i)) : 0;
		const struct profile_thread *old = NULL;
		uint32_t *row = &latest[thread->first];

		if (was)
			old = &earlier->profile->threads.items[was];
		if (old && !is_same(merge, profile->processes.items[thread->process].pid,
				    thread->tid, earlier->thread_spans[old->first],
				    input->thread_spans[i]))
			old = NULL;
		if (old)
			*row = earlier->threads[was];
		if (!old || strcmp(old->name, thread->name) != 0 ||
		    strcmp(old->cgroup, thread->cgroup) != 0)
			*row = tb7_add(merge->writer, TB7_THREADS, &(struct tb7_thread){
				input->processes[thread->process], thread->tid, thread->name, *row,
				thread->cgroup });
		input->threads[i] = *row;
	}
	free(heirs.list.items);
	free(latest);
}

static void copy_lives(struct merge *merge, const struct merge_input *input)
{
	for (size_t i = 0; i < input->profile->lives.count; i++) {
		const struct tb7_life *life = &input->profile->lives.items[i];
		uint64_t start = MAX(life->start + input->shift, merge->from);

		if (life->end + input->shift >= start)
			tb7_add(merge->writer, TB7_LIVES, &(struct tb7_life){
				input->threads[life->thread], start, life->end + input->shift });
	}
}

static void copy_modules(struct merge *merge, const struct merge_input *input)
{
	const struct profile *profile = input->profile;

	for (size_t i = 1; i < profile->modules.count; i++)
		tb7_add(merge->writer, TB7_MODULES, &profile->modules.items[i]);
	for (size_t i = 0; i < profile->mappings.count; i++) {
		struct tb7_mapping mapping = profile->mappings.items[i];

		mapping.process = input->processes[mapping.process];
		mapping.module = merge_row(input, TB7_MODULES, mapping.module);
		tb7_add(merge->writer, TB7_MAPPINGS, &mapping);
	}
	for (size_t i = 0; i < profile->symbols.count; i++) {
		struct tb7_symbol symbol = profile->symbols.items[i];

		symbol.module = merge_row(input, TB7_MODULES, symbol.module);
		tb7_add(merge->writer, TB7_SYMBOLS, &symbol);
	}
	for (size_t i = 0; i < profile->namings.count; i++) {
		struct tb7_naming naming = profile->namings.items[i];

		naming.module = merge_row(input, TB7_MODULES, naming.module);
		tb7_add(merge->writer, TB7_NAMINGS, &naming);
	}
	for (size_t i = 1; i < profile->regions.count; i++) {
		struct tb7_region region = profile->regions.items[i];

		region.process = input->processes[region.process];
		tb7_add(merge->writer, TB7_REGIONS, &region);
	}
}

/* A profile keeps each of its source texts once, so the pointer identifies it. */
static uint32_t text_row(struct merge *merge, struct intern *texts, const char *text)
{
	struct intern_slot *slot = intern_find(texts, (uintptr_t)text, 0);

	if (slot->row || !text[0])
		return slot->row;
	return intern_fill(texts, slot, (struct intern_slot){
		(uintptr_t)text, 0,
		tb7_add(merge->writer, TB7_TEXTS, &(struct tb7_text){ text }) });
}

static void copy_locations(struct merge *merge, const struct merge_input *input)
{
	const struct profile *profile = input->profile;
	struct intern texts;

	intern_init(&texts);
	for (size_t i = 1; i < profile->locations.count; i++) {
		const struct profile_location *location = &profile->locations.items[i];
		uint32_t row = tb7_add(merge->writer, TB7_LOCATIONS, &(struct tb7_location){
			merge_row(input, TB7_MODULES, location->module), location->offset });

		for (uint32_t depth = 0; depth < location->nr_lines; depth++) {
			const struct profile_line *line =
				&profile->lines.items[location->line + depth];

			tb7_add(merge->writer, TB7_LINES, &(struct tb7_line){
				row, depth, text_row(merge, &texts, line->file), line->number,
				.function = text_row(merge, &texts, line->symbol),
				.origin = text_row(merge, &texts, line->origin) });
		}
	}
	intern_free(&texts);
}

static void copy_chains(struct merge *merge, const struct merge_input *input)
{
	const struct profile *profile = input->profile;

	for (size_t i = 1; i < profile->frames.count; i++) {
		const struct profile_frame *frame = &profile->frames.items[i];

		tb7_add(merge->writer, TB7_FRAMES, &(struct tb7_frame){
			merge_row(input, TB7_FRAMES, frame->caller),
			merge_row(input, TB7_LOCATIONS, frame->location),
			frame->exact ? TB7_FRAME_EXACT : 0 });
	}
	for (size_t i = 1; i < profile->branches.count; i++) {
		const struct profile_branch *branch = &profile->branches.items[i];

		tb7_add(merge->writer, TB7_BRANCHES, &(struct tb7_branch){
			merge_row(input, TB7_BRANCHES, branch->older),
			merge_row(input, TB7_LOCATIONS, branch->from),
			merge_row(input, TB7_LOCATIONS, branch->to),
			branch->flags, branch->cycles });
	}
}

static void count_earlier_rows(struct merge_input *input, const struct merge_input *earlier)
{
	const struct profile *profile = earlier->profile;
	const size_t items[TB7_NR_TABLES] = {
		[TB7_MODULES] = profile->modules.count,
		[TB7_LOCATIONS] = profile->locations.count,
		[TB7_FRAMES] = profile->frames.count,
		[TB7_BRANCHES] = profile->branches.count,
		[TB7_REGIONS] = profile->regions.count,
	};

	/* Item 0 of each array is not a row. */
	for (size_t kind = 0; kind < TB7_NR_TABLES; kind++)
		if (items[kind])
			input->before[kind] = earlier->before[kind] + (uint32_t)items[kind] - 1;
}

void merge_facts(struct merge *merge)
{
	const struct merge_input *earlier = NULL;

	for_each_input(input, merge) {
		if (earlier)
			count_earlier_rows(input, earlier);
		copy_processes(merge, input, merge->joint ? earlier : NULL);
		copy_threads(merge, input, merge->joint ? earlier : NULL);
		copy_lives(merge, input);
		copy_modules(merge, input);
		copy_locations(merge, input);
		copy_chains(merge, input);
		earlier = input;
	}
}
