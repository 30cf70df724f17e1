// SPDX-License-Identifier: GPL-2.0
#include "collect/cgroup.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/util.h"
#include "collect/pidset.h"
#include "profile/cgroups.h"

struct cgroup_filter {
	const char *path;
	bool had_members;
	struct pid_set threads;
};

char *cgroup_find(const char *text, struct error *err)
{
	const char *mount = cgroups_mount();
	char *folder, *real, *path = NULL;

	if (!mount) {
		error_set(err, STATUS_FAILED,
			  "cannot follow the cgroup %s: version 2 of the hierarchy is not mounted. Mount it, or use -target-pid.",
			  quoted(text));
		return NULL;
	}
	folder = cgroup_contains(mount, text) ? xstrdup(text) : concat(mount, "/", text, NULL);
	real = *text ? realpath(folder, NULL) : NULL;
	if (real && cgroup_contains(mount, real))
		path = xstrdup(real[strlen(mount)] ? real + strlen(mount) : "/");
	free(folder);
	free(real);
	if (path && cgroup_id(path))
		return path;
	free(path);
	error_set(err, STATUS_USAGE,
		  "there is no cgroup %s. -cgroup takes a folder below %s; 'cat /proc/PID/cgroup' shows a process's.",
		  quoted(text), mount);
	return NULL;
}

bool cgroup_is_populated(const char *path)
{
	char name[PATH_MAX], events[256];

	if (!strcmp(path, "/"))
		return true;
	snprintf(name, sizeof(name), "%s%s/cgroup.events", cgroups_mount(), path);
	return read_text(name, events, sizeof(events)) > 0 && strstr(events, "populated 1");
}

struct cgroup_filter *cgroup_filter_new(const char *path)
{
	struct cgroup_filter *filter = xcalloc(1, sizeof(*filter));

	filter->path = path;
	return filter;
}

/* In a cgroup that was gone too soon to be named, a thread counts as where it came from. */
static void place(struct cgroup_filter *filter, const struct sep_task *task, uint32_t origin)
{
	const char *path = cgroup_path(task->cgroup);
	bool inside = path ? cgroup_contains(filter->path, path) :
			     pid_set_has(&filter->threads, origin);

	pid_set_put(&filter->threads, task->head.tid, inside);
	filter->had_members |= inside;
}

bool cgroup_filter_had_members(const struct cgroup_filter *filter)
{
	return filter && filter->had_members;
}

bool cgroup_filter_accepts(struct cgroup_filter *filter, const struct sep_record *record)
{
	const struct sep_task *task = (const void *)record;

	switch (record->type) {
	case SEP_RECORD_SAMPLE:
	case SEP_RECORD_RUN:
		return pid_set_has(&filter->threads, record->tid);
	case SEP_RECORD_FORK:
		place(filter, task, task->parent_tid);
		return true;
	case SEP_RECORD_EXEC:
	case SEP_RECORD_NAME:
	case SEP_RECORD_CGROUP:
		place(filter, task, record->tid);
		return true;
	default:
		return true;
	}
}
