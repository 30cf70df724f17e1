// SPDX-License-Identifier: GPL-2.0
#include "profile/tasks.h"

#include <sys/param.h>

#include "base/choices.h"
#include "base/distance.h"
#include "base/text.h"
#include "profile/counts.h"

#define MOST_TYPOS 2

static bool task_matches(const struct tb7_task *task, const char *word)
{
	char __autofree *full = NULL;

	if (name_matches(word, task_name(task)))
		return true;
	if (strchr(word, '/'))
		full = concat(task->domain, "/", task_name(task), NULL);
	return full && name_matches(word, full);
}

static int refuse(const struct profile *profile, const char *word, const char *origin,
		  struct error *err)
{
	size_t least = MIN(MOST_TYPOS, strlen(word) / 2) + 1;
	struct choices choices = {};
	const char *nearest = NULL;
	char __autofree *list = NULL;

	if (profile->tasks.count == 1)
		return error_set(err, STATUS_FAILED, "%s has no ITT tasks. " TASKS_REMEDY, origin);
	for (size_t row = 1; row < profile->tasks.count; row++) {
		const char *name = task_name(&profile->tasks.items[row]);
		size_t distance = edit_distance(word, name, MOST_TYPOS);

		choices_add(&choices, name);
		if (distance < least) {
			least = distance;
			nearest = name;
		}
	}
	list = choices_join(&choices);
	if (nearest)
		return error_set(err, STATUS_FAILED,
				 "%s has no task %s. Did you mean %s? 'sep -report tasks' lists them.",
				 origin, quoted(word), quoted(nearest));
	return error_set(err, STATUS_FAILED,
			 "%s has no task %s. It has %s. 'sep -report tasks' lists them.", origin,
			 quoted(word), list);
}

int tasks_find(const struct profile *profile, const char *word, bool *rows, const char *origin,
	       struct error *err)
{
	bool found = false;

	for (size_t row = 1; row < profile->tasks.count; row++)
		if (task_matches(&profile->tasks.items[row], word))
			found = rows[row] = true;
	return found ? 0 : refuse(profile, word, origin, err);
}

void task_time_add(struct tb7_task_time *sum, const struct tb7_task_time *part)
{
	if (part->count) {
		sum->shortest = sum->count ? MIN(sum->shortest, part->shortest) : part->shortest;
		sum->longest = MAX(sum->longest, part->longest);
	}
	sum->count += part->count;
	sum->unfinished += part->unfinished;
	sum->elapsed += part->elapsed;
}

static uint64_t part_of(uint64_t whole, double share)
{
	return count_round((double)whole * share);
}

bool task_time_trim(struct tb7_task_time *time, uint64_t from, uint64_t to)
{
	uint64_t start = MAX(time->start, from), end = MIN(time->end, to);
	double share;

	if (start == time->start && end == time->end)
		return true;
	if (start >= end)
		return false;
	share = (double)(end - start) / (double)(time->end - time->start);
	time->elapsed = part_of(time->elapsed, share);
	/* A task counts where it ends, and the last of a row ends with it. */
	if (time->count)
		time->count = part_of(time->count - 1, share) + (end == time->end);
	time->unfinished = end == time->end ? MIN(time->unfinished, time->count) : 0;
	time->start = start;
	time->end = end;
	return true;
}
