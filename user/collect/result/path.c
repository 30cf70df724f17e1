// SPDX-License-Identifier: GPL-2.0
#include "collect/result/path.h"

#include <dirent.h>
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
	const struct dirent *entry;
	DIR *folder = opendir(".");
	uint64_t latest = 0;
	char *newest = NULL;
	struct stat status;

	if (!folder)
		return NULL;
	while ((entry = readdir(folder))) {
		if (!ends_with(entry->d_name, RESULT_SUFFIX) || stat(entry->d_name, &status) ||
		    !S_ISREG(status.st_mode) || modified_ns(&status) < latest ||
		    (newest && modified_ns(&status) == latest &&
		     strverscmp(entry->d_name, newest) < 0))
			continue;
		free(newest);
		newest = xstrdup(entry->d_name);
		latest = modified_ns(&status);
	}
	closedir(folder);
	return newest;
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
