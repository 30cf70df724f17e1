// SPDX-License-Identifier: GPL-2.0
#include "collect/census.h"

#include <sys/param.h>

#include "base/numbering.h"

void record_list_add(struct record_list *list, const struct sep_record *record)
{
	size_t words = record->size / sizeof(uint64_t);

	memcpy(array_reserve(list, words), record, record->size);
	list->count += words;
}

void census_begin(struct census *census)
{
	census_free(census);
	*census = (struct census){ .start = monotonic_ns(), .end = UINT64_MAX };
}

static struct census_process *last_process(const struct census *census)
{
	size_t count = census->processes.count;

	return count ? &census->processes.items[count - 1] : NULL;
}

/* A mapping gets its time after it was read, and a name may get it before. */
static void end_process(struct census *census, uint64_t now)
{
	struct census_process *process = last_process(census);

	if (process)
		process->until = census->mapped_at ?: now;
}

void census_add(struct census *census, const struct sep_record *record)
{
	struct census_process *process = last_process(census);
	bool is_map = record->type == SEP_RECORD_MAP;

	if (!process || process->pid != record->pid) {
		end_process(census, record->time);
		process = array_push(&census->processes);
		*process = (struct census_process){
			.pid = record->pid, .from = record->time, .until = UINT64_MAX };
	}
	record_list_add(is_map ? &process->maps : &process->names, record);
	census->mapped_at = is_map ? record->time : 0;
}

void census_end(struct census *census)
{
	census->end = monotonic_ns();
	end_process(census, census->end);
}

void census_free(struct census *census)
{
	for (size_t i = 0; i < census->processes.count; i++) {
		free(census->processes.items[i].names.items);
		free(census->processes.items[i].maps.items);
	}
	free(census->processes.items);
	*census = (struct census){};
}

const struct sep_task *census_leader(const struct census_process *process)
{
	for_each_record(record, &process->names) {
		if (record->tid == process->pid)
			return (const struct sep_task *)record;
	}
	return NULL;
}

static uint64_t end_of(const struct sep_map *map)
{
	return map->start + map->length;
}

static bool show_the_same(const struct sep_map *a, const struct sep_map *b)
{
	if (a->inode != b->inode || a->major != b->major || a->minor != b->minor ||
	    a->generation != b->generation)
		return false;
	return a->inode ? a->start - a->offset == b->start - b->offset : !strcmp(a->path, b->path);
}

static void add_overlap(struct record_list *list, const struct sep_map *map,
			const struct sep_map *other)
{
	size_t at = list->count;
	struct sep_map *part;

	record_list_add(list, &map->head);
	part = (struct sep_map *)&list->items[at];
	part->start = MAX(map->start, other->start);
	part->length = MIN(end_of(map), end_of(other)) - part->start;
	part->offset += part->start - map->start;
}

static const struct sep_map *map_at(const struct record_list *list, size_t word)
{
	return word < list->count ? (const struct sep_map *)&list->items[word] : NULL;
}

/* Both are in ascending order. */
static struct record_list common_maps(const struct record_list *ours,
				      const struct record_list *theirs)
{
	struct record_list common = {};
	const struct sep_map *a, *b;

	for (size_t i = 0, j = 0; (a = map_at(ours, i)) && (b = map_at(theirs, j));) {
		if (a->start < end_of(b) && b->start < end_of(a) && show_the_same(a, b))
			add_overlap(&common, a, b);
		if (end_of(a) <= end_of(b))
			i += a->head.size / sizeof(uint64_t);
		else
			j += b->head.size / sizeof(uint64_t);
	}
	return common;
}

static void intersect_process(struct census_process *process, const struct census_process *later)
{
	const struct sep_task *name = census_leader(process), *later_name = census_leader(later);
	struct record_list common = common_maps(&process->maps, &later->maps);

	free(process->maps.items);
	process->maps = common;
	process->unconfirmed = !name || !later_name ||
			       strncmp(name->comm, later_name->comm, SEP_COMM_LEN) != 0;
}

void census_intersect(struct census *census, const struct census *later)
{
	struct numbering pids = {};

	ARRAY(const struct census_process *) by_number = {};

	for (size_t i = 0; i < later->processes.count; i++) {
		if (numbering_get(&pids, later->processes.items[i].pid, 0) == by_number.count)
			*array_push(&by_number) = &later->processes.items[i];
	}
	for (size_t i = 0; i < census->processes.count; i++) {
		struct census_process *process = &census->processes.items[i];
		uint32_t number;

		if (by_number.count && numbering_find(&pids, process->pid, 0, &number))
			intersect_process(process, by_number.items[number]);
		else
			intersect_process(process, &(struct census_process){});
	}
	free(by_number.items);
	numbering_free(&pids);
}
