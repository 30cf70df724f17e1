// SPDX-License-Identifier: GPL-2.0
#include "cli/job_files.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "base/text.h"
#include "collect/result/path.h"
#include "sys/paths.h"
#include "tb7/reader.h"

#define RANK_FILES RANK_PREFIX "+([0-9])" RESULT_SUFFIX

struct rank_file {
	const char *path;
	struct job_rank rank;
};

static const char *take_run(void *context, const struct tb7_table *table)
{
	const struct tb7_run *run = table->rows;
	struct job_rank *rank = context;

	if (table->kind == TB7_RUN && run->rank) {
		*rank = (struct job_rank){ true, (uint32_t)run->rank - 1,
					   .size = (uint32_t)run->job_size };
		snprintf(rank->job, sizeof(rank->job), "%s", run->job);
	}
	return "only the run is wanted";
}

/* A file that is empty or damaged, or older than the column, has its rank only in its name. */
static struct job_rank rank_of_file(const char *path)
{
	int __autoclose fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct error ignored;
	struct tb7_reader *reader = fd < 0 ? NULL : tb7_reader_open(fd, path, &ignored);
	struct job_rank rank = {};
	uint64_t offset = 0;

	if (reader) {
		tb7_scan_next(reader, TB7_CHUNK_METADATA, &offset, take_run, &rank, &ignored);
		tb7_reader_free(reader);
	}
	if (!rank.is_rank && !fnmatch(RANK_FILES, lbasename(path), FNM_EXTMATCH))
		rank = (struct job_rank){
			.is_rank = true,
			.rank = (uint32_t)strtoul(lbasename(path) + strlen(RANK_PREFIX), NULL, 10),
		};
	return rank;
}

static int compare_files(const void *left, const void *right)
{
	const struct rank_file *a = left, *b = right;

	return compare_u64(a->rank.rank, b->rank.rank) ?:
	       path_is_newer(b->path, a->path) - path_is_newer(a->path, b->path) ?:
	       strverscmp(b->path, a->path);
}

/* Keeps those of @found that are of the same job as the file @leader. */
static bool gather(struct job_files *files, const glob_t *found, const char *leader)
{
	struct job_rank job = leader ? rank_of_file(leader) : (struct job_rank){};

	__autofree ARRAY(struct rank_file) ours = {};

	for (size_t i = 0; job.is_rank && i < found->gl_pathc; i++) {
		struct job_rank rank = rank_of_file(found->gl_pathv[i]);

		if (rank.is_rank && rank.size == job.size && !strcmp(rank.job, job.job))
			*array_push(&ours) = (struct rank_file){ found->gl_pathv[i], rank };
	}
	array_sort(ours.items, ours.count, sizeof(*ours.items), compare_files);
	for (size_t i = 0; i < ours.count; i++)
		if (!i || ours.items[i].rank.rank != ours.items[i - 1].rank.rank)
			*array_push(&files->paths) = xstrdup(ours.items[i].path);
	files->nr_others = found->gl_pathc - files->paths.count;
	return files->paths.count;
}

/* A rank that was killed as it began has left an empty file, which says nothing of its job. */
static const char *newest_of(const glob_t *found)
{
	const char *newest = NULL;

	for (size_t i = 0; i < found->gl_pathc; i++) {
		int __autoclose fd = -1;

		if (newest && !path_is_newer(found->gl_pathv[i], newest))
			continue;
		fd = open(found->gl_pathv[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (file_size(fd))
			newest = found->gl_pathv[i];
	}
	return newest;
}

/* Adds what fits @name, which is plain but for %r, %h and %p, and then @pattern. */
static void find(glob_t *found, const char *name, const char *pattern)
{
	char __autofree *whole = xstrdup(name[0] == '-' ? "./" : "");
	bool expands = !path_exists(name);

	for (; *name; name++) {
		if (expands && *name == '%' && name[1] && strchr("rhp%", name[1]))
			text_append(&whole, "", "%c", *++name == '%' ? '%' : '*');
		else
			text_append(&whole, "", "%s%c", strchr("*?[\\", *name) ? "\\" : "", *name);
	}
	text_append(&whole, "", "%s", pattern);
	glob(whole, GLOB_NOSORT | (found->gl_pathv ? GLOB_APPEND : 0), NULL, found);
}

bool job_files_newest(struct job_files *files)
{
	glob_t found __cleanup(globfree) = {};

	result_files_here(&found);
	gather(files, &found, newest_of(&found));
	files->nr_others = 0;
	return files->paths.count;
}

bool job_files_named(struct job_files *files, const char *name, bool is_folder)
{
	glob_t found __cleanup(globfree) = {};
	char __autofree *stem = result_file_stem(name);

	if (!name[0] || strlen(name) >= PATH_MAX ||
	    (ends_with(name, RESULT_SUFFIX) && path_is_file(name)))
		return false;
	if (!is_folder) {
		find(&found, stem, RESULT_SUFFIX);
		find(&found, stem, "." RANK_PREFIX "*" RESULT_SUFFIX);
	}
	if (!found.gl_pathc) {
		find(&found, name, "/" RESULT_FILE);
		find(&found, name, "/" RANK_PREFIX "*" RESULT_SUFFIX);
	}
	/* -trace-mpi has a folder for each host. */
	if (!found.gl_pathc)
		find(&found, name, ".*/" RANK_PREFIX "*" RESULT_SUFFIX);
	if (!found.gl_pathc)
		find(&found, name, "/*" RESULT_SUFFIX);
	return gather(files, &found, newest_of(&found));
}

bool job_files_beside(struct job_files *files, const char *folder)
{
	glob_t own __cleanup(globfree) = {};
	glob_t found __cleanup(globfree) = {};
	char __autofree *parent = path_sibling(folder, "");

	find(&own, folder, "/" RANK_PREFIX "*" RESULT_SUFFIX);
	if (own.gl_pathc)
		find(&found, parent, "*/" RANK_PREFIX "*" RESULT_SUFFIX);
	gather(files, &found, newest_of(&own));
	files->nr_others = 0;
	return files->paths.count;
}

void job_files_free(struct job_files *files)
{
	array_for_each(path, &files->paths)
		free(*path);
	free(files->paths.items);
}
