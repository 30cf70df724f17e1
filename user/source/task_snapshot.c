// SPDX-License-Identifier: GPL-2.0
#include "source/task_snapshot.h"

#include <sys/param.h>

#include "base/idmap.h"
#include "machine/dsos.h"

void record_list_add(struct record_list *list, const struct sep_record *record)
{
	size_t words = record->size / sizeof(uint64_t);

	memcpy(array_reserve(list, words), record, record->size);
	list->count += words;
}

void task_snapshot_begin(struct task_snapshot *snapshot)
{
	task_snapshot_free(snapshot);
	*snapshot = (struct task_snapshot){ .start = monotonic_ns(), .end = UINT64_MAX };
}

static struct task_snapshot_process *last_process(const struct task_snapshot *snapshot)
{
	size_t count = snapshot->processes.count;

	return count ? &snapshot->processes.items[count - 1] : NULL;
}

/* A MAP record is stamped after it was read. A NAME may be stamped before, so @now serves. */
static void end_process(struct task_snapshot *snapshot, uint64_t now)
{
	struct task_snapshot_process *process = last_process(snapshot);

	if (process)
		process->until = snapshot->mapped_at ?: now;
}

static void add_map(struct record_list *list, const struct sep_record *record)
{
	size_t at = list->count;

	record_list_add(list, record);
	((struct sep_record *)&list->items[at])->flags |= MAP_EXISTING;
}

void task_snapshot_add(void *data, unsigned int cpu, const struct sep_record *record)
{
	struct task_snapshot *snapshot = data;
	struct task_snapshot_process *process = last_process(snapshot);
	bool is_map = record->type == SEP_RECORD_MAP;

	(void)cpu;
	if (!process || process->pid != record->pid) {
		end_process(snapshot, record->time);
		process = array_push(&snapshot->processes);
		*process = (struct task_snapshot_process){
			.pid = record->pid, .from = record->time, .until = UINT64_MAX };
	}
	if (is_map)
		add_map(&process->maps, record);
	else
		record_list_add(&process->names, record);
	snapshot->mapped_at = is_map ? record->time : 0;
}

void task_snapshot_end(struct task_snapshot *snapshot)
{
	snapshot->end = monotonic_ns();
	end_process(snapshot, snapshot->end);
}

void task_snapshot_free(struct task_snapshot *snapshot)
{
	array_for_each(process, &snapshot->processes) {
		free(process->names.items);
		free(process->maps.items);
	}
	free(snapshot->processes.items);
	*snapshot = (struct task_snapshot){};
}

const struct sep_task *task_snapshot_leader(const struct task_snapshot_process *process)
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

static void intersect_process(struct task_snapshot_process *process,
			      const struct task_snapshot_process *later)
{
	const struct sep_task *name = task_snapshot_leader(process),
			      *later_name = task_snapshot_leader(later);
	struct record_list common = common_maps(&process->maps, &later->maps);

	free(process->maps.items);
	process->maps = common;
	process->unconfirmed = !name || !later_name ||
			       strncmp(name->comm, later_name->comm, SEP_COMM_LEN) != 0;
}

void task_snapshot_intersect(struct task_snapshot *snapshot, const struct task_snapshot *later)
{
	struct idmap __cleanup(idmap_free) pids = {};

	ARRAY(const struct task_snapshot_process *) by_number __autofree = {};

	array_for_each(process, &later->processes)
		if (idmap_get(&pids, process->pid, 0) == by_number.count)
			*array_push(&by_number) = process;
	array_for_each(process, &snapshot->processes) {
		uint32_t number;

		if (by_number.count && idmap_find(&pids, process->pid, 0, &number))
			intersect_process(process, by_number.items[number]);
		else
			intersect_process(process, &(struct task_snapshot_process){});
	}
}
