// SPDX-License-Identifier: GPL-2.0
#include "collect/result/path.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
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

char *result_file_expand(const char *name, const char *host, pid_t pid)
{
	struct utsname names = {};
	char *text = xstrdup("");

	uname(&names);
	for (; *name; name++) {
		if (*name != '%' || !name[1] || !strchr("hp%", name[1]) || *++name == '%')
			text_append(&text, "", "%c", *name);
		else if (*name == 'p')
			text_append(&text, "", "%d", pid);
		else
			for (const char *at = host ?: names.nodename; *at; at++)
				text_append(&text, "", "%c", *at == '/' ? '_' : *at);
	}
	return text;
}

static uint64_t modified_ns(const struct stat *status)
{
	return (uint64_t)status->st_mtim.tv_sec * NSEC_PER_SEC + (uint64_t)status->st_mtim.tv_nsec;
}

char *result_file_newest(void)
{
	static const char *const patterns[] = {
		"*" RESULT_SUFFIX, ".*" RESULT_SUFFIX, "*/" RESULT_FILE,
		"*/" RANK_PREFIX "*" RESULT_SUFFIX,
	};
	const char *newest = NULL;
	uint64_t latest = 0;
	glob_t found = {};
	char *path;

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		glob(patterns[i], GLOB_NOSORT | (i ? GLOB_APPEND : 0), NULL, &found);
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
