// SPDX-License-Identifier: GPL-2.0
#include "sys/paths.h"

#include <libgen.h>
#include <sys/stat.h>

#include "base/util.h"

bool path_exists(const char *path)
{
	struct stat status;

	return !lstat(path, &status);
}

bool path_is_file(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode);
}

bool path_is_newer(const char *path, const char *other)
{
	struct stat first, second;

	if (stat(path, &first) || stat(other, &second))
		return false;
	if (first.st_mtim.tv_sec != second.st_mtim.tv_sec)
		return first.st_mtim.tv_sec > second.st_mtim.tv_sec;
	return first.st_mtim.tv_nsec > second.st_mtim.tv_nsec;
}

char *path_sibling(const char *path, const char *name)
{
	return xasprintf("%.*s%s", (int)(lbasename(path) - path), path, name);
}

char *path_absolute(const char *path)
{
	char __autofree *real = NULL;
	const char *rest = lbasename(path);

	for (;;) {
		char __autofree *folder = xasprintf("%.*s.", (int)(rest - path), path);

		real = realpath(folder, NULL);
		if (real || rest == path)
			break;
		for (rest--; rest > path && rest[-1] != '/';)
			rest--;
	}
	/* Only the shell remembers a working directory that has been removed. */
	real = real ?: xstrdup(getenv("PWD") ?: "");
	return concat(real, ends_with(real, "/") ? "" : "/", rest, NULL);
}

char *path_first_free(const char *stem, const char *separator, int digits, const char *ending)
{
	for (unsigned int number = 1;; number++) {
		char *path = xasprintf("%s%s%0*u%s", stem, separator, digits, number, ending);

		if (!path_exists(path))
			return path;
		free(path);
	}
}

char *path_install_prefix(void)
{
	char __autofree *program = realpath("/proc/self/exe", NULL);

	return xstrdup(program ? dirname(dirname(program)) : "/usr");
}

void path_make_folders(const char *path, mode_t mode)
{
	for (const char *end = path; (end = strchr(end + 1, '/'));) {
		char __autofree *folder = xstrndup(path, (size_t)(end - path));

		mkdir(folder, mode);
	}
}
