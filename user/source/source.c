// SPDX-License-Identifier: GPL-2.0
#include "collect/source.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/util.h"
#include "collect/cgroup.h"

void source_notice(struct source *source, const char *code, const char *format, ...)
{
	va_list args;

	for (unsigned int i = 0; i < source->nr_notices; i++)
		if (!strcmp(source->notices[i].code, code))
			return;
	if (source->nr_notices == SOURCE_MAX_NOTICES)
		return;
	va_start(args, format);
	source->notices[source->nr_notices].code = code;
	source->notices[source->nr_notices++].text = xvasprintf(format, args);
	va_end(args);
}

void source_set_deadline(struct source *source, uint64_t deadline)
{
	source->deadline = deadline;
	if (source->ops->expire)
		source->ops->expire(source);
}

uint64_t source_now(const struct source *source)
{
	uint64_t now = monotonic_ns();

	return source->deadline && source->deadline < now ? source->deadline : now;
}

void source_check_cgroup(struct source *source)
{
	if (!source->watched_cgroup)
		return;
	if (cgroup_is_populated(source->watched_cgroup))
		source->cgroup_was_populated = true;
	else
		source->target_gone = source->cgroup_was_populated ||
				      cgroup_filter_had_members(source->cgroup);
}

void source_close(struct source *source)
{
	if (!source)
		return;
	while (source->nr_notices)
		free(source->notices[--source->nr_notices].text);
	free(source->reason);
	free(source->cgroup);
	source->ops->close(source);
}
