// SPDX-License-Identifier: GPL-2.0
#include "collect/result/path.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <xxhash.h>

#include "base/text.h"
#include "base/util.h"
#include "sys/paths.h"

char *result_file_path(const char *name)
{
	return xasprintf("%s%s", name, ends_with(name, RESULT_SUFFIX) ? "" : RESULT_SUFFIX);
}

char *result_file_stem(const char *name)
{
	return xstrndup(name, strlen(name) -
			      (ends_with(name, RESULT_SUFFIX) ? strlen(RESULT_SUFFIX) : 0));
}

bool result_file_expands(const char *name, char letter)
{
	for (; (name = strchr(name, '%')) && name[1]; name += 2)
		if (name[1] == letter)
			return true;
	return false;
}

/* A script has then put it there, as in job.$PMI_RANK, and no other rank's name can be the same. */
static bool last_number_is(const char *text, uint32_t number)
{
	const char *at = text + strlen(text);

	while (at > text && !isdigit((unsigned char)at[-1]))
		at--;
	while (at > text && isdigit((unsigned char)at[-1]))
		at--;
	return isdigit((unsigned char)*at) && strtoull(at, NULL, 10) == number;
}

char *result_file_expand(const char *name, const char *host, pid_t pid,
			 const struct job_rank *rank)
{
	bool is_unique = result_file_expands(name, 'r') ||
			 (result_file_expands(name, 'h') && result_file_expands(name, 'p'));
	char __autofree *stem = result_file_stem(name);
	struct utsname names = {};
	char *text = xstrdup("");

	uname(&names);
	for (const char *at = stem; *at; at++) {
		if (*at != '%' || !at[1] || !strchr(rank->is_rank ? "hpr%" : "hp%", at[1]) ||
		    *++at == '%')
			text_append(&text, "", "%c", *at);
		else if (*at != 'h')
			text_append(&text, "", "%u", *at == 'p' ? (uint32_t)pid : rank->rank);
		else
			for (const char *letter = host ?: names.nodename; *letter; letter++)
				text_append(&text, "", "%c", *letter == '/' ? '_' : *letter);
	}
	if (job_has_others(rank) && !is_unique && !last_number_is(text, rank->rank))
		text_append(&text, "", "." RANK_PREFIX "%u", rank->rank);
	text_append(&text, "", "%s", name + strlen(stem));
	return text;
}

/* The ranks of a job agree on its name without a word, on any file system. */
char *result_file_unnamed(const struct job_rank *rank)
{
	char __autofree *stem = NULL, *ending = NULL;
	char *path;

	if (!job_has_others(rank))
		return path_first_free("sep", "", 3, RESULT_SUFFIX);
	stem = concat("sep", rank->job[0] ? "." : "", rank->job, NULL);
	ending = xasprintf("." RANK_PREFIX "%u" RESULT_SUFFIX, rank->rank);
	path = concat(stem, ending, NULL);
	if (!path_exists(path))
		return path;
	free(path);
	return path_first_free(stem, "-", 1, ending);
}

void result_files_here(glob_t *found)
{
	static const char *const patterns[] = {
		"*" RESULT_SUFFIX, ".*" RESULT_SUFFIX, "*/" RESULT_FILE,
		"*/" RANK_PREFIX "*" RESULT_SUFFIX,
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		glob(patterns[i], GLOB_NOSORT | (i ? GLOB_APPEND : 0), NULL, found);
}

static uint64_t modified_ns(const struct stat *status)
{
	return (uint64_t)status->st_mtim.tv_sec * NSEC_PER_SEC + (uint64_t)status->st_mtim.tv_nsec;
}

char *result_file_newest(void)
{
	const char *newest = NULL;
	uint64_t latest = 0;
	glob_t found = {};
	char *path;

	result_files_here(&found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct stat status;

		if (stat(found.gl_pathv[i], &status) || !S_ISREG(status.st_mode) ||
		    modified_ns(&status) < latest ||
		    (newest && modified_ns(&status) == latest &&
		     strverscmp(found.gl_pathv[i], newest) < 0))
			continue;
		newest = found.gl_pathv[i];
		latest = modified_ns(&status);
	}
	if (!newest && path_is_file(PERF_FILE))
		newest = PERF_FILE;
	path = newest ? xstrdup(newest) : NULL;
	globfree(&found);
	return path;
}

uint64_t result_file_tag(const char *path)
{
	char __autofree *absolute = path_absolute(path);
	char __autofree *whole = NULL;
	struct utsname names = {};

	uname(&names);
	whole = concat(names.nodename, ":", absolute, NULL);
	return XXH64(whole, strlen(whole), 0);
}

bool result_file_is_being_written(const char *path)
{
	int __autoclose fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
}
