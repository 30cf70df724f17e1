/* SPDX-License-Identifier: GPL-2.0 */
/* A profile's ITT tasks, frames and regions. */
#ifndef SEP_PROFILE_TASKS_H
#define SEP_PROFILE_TASKS_H

#include "profile/profile.h"

#define TASKS_REMEDY "Collect with 'sep -start -itt -- PROGRAM', of a program that makes ITT calls."

/* "[unnamed]" if it has none. */
static inline const char *task_name(const struct tb7_task *task)
{
	return task->name[0] ? task->name : "[unnamed]";
}

/*
 * Sets @rows for the rows of tasks that @word names, as NAME or DOMAIN/NAME. It fails if there are
 * none; that message begins with @origin.
 */
int tasks_find(const struct profile *profile, const char *word, bool *rows, const char *origin,
	       struct error *err);

/* Adds up the counts and the lengths. */
void task_time_add(struct tb7_task_time *sum, const struct tb7_task_time *part);
/* Leaves the part of @time from @from up to @to, in proportion. False if that is nothing. */
bool task_time_trim(struct tb7_task_time *time, uint64_t from, uint64_t to);

#endif
