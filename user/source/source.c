// SPDX-License-Identifier: GPL-2.0
#include "source/source.h"

#include "base/varargs.h"
#include "source/task_filter.h"
#include "sys/cgroupfs.h"

void source_notice(struct source *source, const char *code, const char *format, ...)
{
	array_for_each(notice, &source->notices)
		if (!strcmp(notice->code, code))
			return;
	*array_push(&source->notices) = (struct source_notice){ code, format_varargs(format) };
}

uint64_t source_now(const struct source *source)
{
	uint64_t now = monotonic_ns();

	return source->deadline && source->deadline < now ? source->deadline : now;
}

void source_filter_cgroup(struct source *source)
{
	source->cgroup = xcalloc(1, sizeof(*source->cgroup));
	source->cgroup->path = source->watched_cgroup;
}

void source_check_cgroup(struct source *source)
{
	if (!source->watched_cgroup)
		return;
	if (cgroup_is_populated(source->watched_cgroup))
		source->cgroup_was_populated = true;
	else
		source->target_gone = source->cgroup_was_populated ||
				      (source->cgroup && source->cgroup->had_members);
}

void source_close(struct source *source)
{
	if (!source)
		return;
	array_for_each(notice, &source->notices)
		free(notice->text);
	free(source->notices.items);
	free(source->reason);
	free(source->copy_reason);
	free(source->script_reason);
	free(source->cgroup);
	source->ops->close(source);
}
