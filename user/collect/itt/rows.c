// SPDX-License-Identifier: GPL-2.0
#include "collect/itt/rows.h"

#include <sys/param.h>

#include "profile/tasks.h"

/* A thread's short tasks of one name share a row for this long, however many they are. */
#define SUM_NS		(50 * NSEC_PER_MSEC)
#define MOST_SUMS	(1U << 16)
#define MOST_CACHED	(1U << 20)

char *itt_rows_text(struct itt_rows *rows, uint32_t name)
{
	char text[ITT_MAX_NAME + 1] = "";

	if (name == ITT_NAME_OTHER) {
		rows->out_of_names = true;
		return xstrdup("[other]");
	}
	if (name >= ITT_NAME_FIRST && name < ITT_NAME_BYTES)
		memcpy(text, &rows->shared->texts[name], MIN(ITT_MAX_NAME, ITT_NAME_BYTES - name));
	return xstrdup(text);
}

uint32_t itt_rows_name(struct itt_rows *rows, enum tb7_task_kind kind, uint32_t domain,
		       uint32_t name)
{
	uint32_t number;

	if (idmap_find(&rows->name_ids, pair_of(domain, name), kind, &number))
		return number;
	if (rows->names.count >= ITT_MOST_NAMES) {
		domain = ITT_NAME_NONE;
		name = ITT_NAME_OTHER;
	}
	number = idmap_get(&rows->name_ids, pair_of(domain, name), kind);
	if (number == rows->names.count)
		*array_push(&rows->names) = (struct itt_name){
			kind, itt_rows_text(rows, domain), itt_rows_text(rows, name) };
	return number;
}

static void forget_tasks(struct itt_rows *rows)
{
	idmap_free(&rows->task_ids);
	rows->task_ids = (struct idmap){};
	rows->tasks.count = 0;
}

uint32_t itt_rows_task(struct itt_rows *rows, uint32_t outer, uint32_t name)
{
	const struct itt_name *own = &rows->names.items[name];
	uint32_t number;

	if (rows->tasks.count == MOST_CACHED)
		forget_tasks(rows);
	number = idmap_get(&rows->task_ids, outer, name);
	if (number == rows->tasks.count)
		*array_push(&rows->tasks) = recorder_row(rows->recorder, TB7_TASKS,
			&(struct tb7_task){ outer, own->kind, own->domain, own->text });
	return rows->tasks.items[number];
}

void itt_rows_add(struct itt_rows *rows, const struct itt_owner *owner, uint32_t name,
		  const struct tb7_task_time *part)
{
	struct tb7_task_time *sum;
	uint32_t number;

	if (rows->sums.count == MOST_SUMS)
		itt_rows_flush(rows);
	number = idmap_get(&rows->sum_ids, owner->serial, name);
	if (number == rows->sums.count) {
		sum = array_push(&rows->sums);
	} else {
		sum = &rows->sums.items[number];
		if (part->end - MIN(sum->start, part->start) <= SUM_NS) {
			sum->start = MIN(sum->start, part->start);
			sum->end = part->end;
			task_time_add(sum, part);
			return;
		}
		recorder_row(rows->recorder, TB7_TASK_TIMES, sum);
	}
	*sum = *part;
	sum->thread = recorder_thread_row(rows->recorder, owner->pid, owner->tid);
	sum->task = itt_rows_task(rows, 0, name);
}

void itt_rows_flush(struct itt_rows *rows)
{
	array_for_each(sum, &rows->sums)
		recorder_row(rows->recorder, TB7_TASK_TIMES, sum);
	rows->sums.count = 0;
	idmap_free(&rows->sum_ids);
	rows->sum_ids = (struct idmap){};
}

void itt_rows_move(struct itt_rows *rows, struct recorder *recorder)
{
	rows->recorder = recorder;
	forget_tasks(rows);
}

void itt_rows_free(struct itt_rows *rows)
{
	array_for_each(name, &rows->names) {
		free(name->domain);
		free(name->text);
	}
	free(rows->names.items);
	free(rows->tasks.items);
	free(rows->sums.items);
	idmap_free(&rows->name_ids);
	idmap_free(&rows->task_ids);
	idmap_free(&rows->sum_ids);
}
