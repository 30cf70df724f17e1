// SPDX-License-Identifier: GPL-2.0
#include "collect/earlier.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "analysis/analysis.h"
#include "base/text.h"
#include "collect/paths.h"
#include "collect/say.h"

static const char *stop_at_sample(void *context, const struct tb7_table *table)
{
	const struct tb7_sample *samples = table->rows;

	(void)context;
	for (size_t i = 0; i < table->nr_rows; i++)
		if (!(samples[i].flags & TB7_SAMPLE_IDLE))
			return "it has a sample";
	return NULL;
}

static bool has_counts(const struct profile *profile)
{
	for (size_t cpu = 0; cpu < profile->cpus.count; cpu++) {
		const struct tb7_count *counts = profile->cpus.items[cpu].counts;

		for (size_t event = 0; counts && event < profile->events.count; event++)
			if (counts[event].count)
				return true;
	}
	return false;
}

/* False too for what cannot be read, or is not a result file. */
static bool is_empty_result(int fd)
{
	struct error ignored;
	struct tb7_reader *reader = tb7_reader_open(fd, "", &ignored);
	struct profile *profile = NULL;
	bool empty;

	if (!reader)
		return false;
	if (!tb7_scan(reader, TB7_CHUNK_SAMPLES, stop_at_sample, NULL, &ignored))
		profile = profile_load(fd, "", &ignored);
	tb7_reader_free(reader);
	if (!profile)
		return false;
	empty = !counts_only(profile) || !has_counts(profile);
	profile_free(profile);
	return empty;
}

static bool is_empty_result_at(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	bool empty = fd >= 0 && is_empty_result(fd);

	if (fd >= 0)
		close(fd);
	return empty;
}

int earlier_make_way(struct earlier *earlier, const char *path)
{
	int errnum = 0;

	if (!path_exists(path))
		return 0;
	earlier->path = xstrdup(path);
	earlier->old = concat(path, EARLIER_SUFFIX, NULL);
	if (path_exists(earlier->old)) {
		earlier->aside_is_last = is_empty_result_at(path);
		earlier->aside = path_first_free(earlier->old, ".", 1, "");
		if (rename(earlier->aside_is_last ? path : earlier->old, earlier->aside))
			errnum = errno;
	}
	if (!errnum && !earlier->aside_is_last && rename(path, earlier->old))
		errnum = errno;
	if (errnum)
		earlier_restore(earlier);
	/* The launched program runs already, and may have removed them. */
	return errnum == ENOENT && !path_exists(path) ? 0 : errnum;
}

void earlier_announce(const struct earlier *earlier)
{
	if (earlier->aside_is_last)
		say("replacing %s, which has no samples.", quoted(earlier->path));
	else if (earlier->aside)
		say("the earlier %s is now %s. The file that had that name is removed if this run succeeds.",
		    quoted(earlier->path), quoted(earlier->old));
	else if (earlier->path)
		say("the earlier %s is now %s.", quoted(earlier->path), quoted(earlier->old));
}

static void move_back(const char *from, const char *to)
{
	if (from && !path_exists(to))
		rename(from, to);
}

void earlier_restore(struct earlier *earlier)
{
	move_back(earlier->aside_is_last ? earlier->aside : earlier->old, earlier->path);
	if (!earlier->aside_is_last)
		move_back(earlier->aside, earlier->old);
	earlier_free(earlier);
}

void earlier_settle(struct earlier *earlier, int fd, bool failed)
{
	if (earlier->aside && path_exists(earlier->aside)) {
		if (is_empty_result_at(earlier->aside) || (!failed && !is_empty_result(fd)))
			unlink(earlier->aside);
		else
			say("this run %s, so the former %s is kept, as %s.",
			    failed ? "has failed" : "has no samples", quoted(earlier->old),
			    quoted(earlier->aside));
	}
	earlier_free(earlier);
}

void earlier_free(struct earlier *earlier)
{
	free(earlier->path);
	free(earlier->old);
	free(earlier->aside);
	*earlier = (struct earlier){};
}
