// SPDX-License-Identifier: GPL-2.0
#include "collect/paths.h"

#include <stdlib.h>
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

char *path_sibling(const char *path, const char *name)
{
	return xasprintf("%.*s%s", (int)(lbasename(path) - path), path, name);
}

char *path_absolute(const char *path)
{
	const char *rest = lbasename(path);
	char *real, *whole;

	for (;;) {
		char *folder = xasprintf("%.*s.", (int)(rest - path), path);

		real = realpath(folder, NULL);
		free(folder);
		if (real || rest == path)
			break;
		for (rest--; rest > path && rest[-1] != '/';)
			rest--;
	}
	/* Only the shell remembers a working directory that has been removed. */
	real = real ?: xstrdup(getenv("PWD") ?: "");
	whole = concat(real, ends_with(real, "/") ? "" : "/", rest, NULL);
	free(real);
	return whole;
}

char *path_first_free(const char *stem, const char *joint, int digits, const char *ending)
{
	for (unsigned int number = 1;; number++) {
		char *path = xasprintf("%s%s%0*u%s", stem, joint, digits, number, ending);

		if (!path_exists(path))
			return path;
		free(path);
	}
}

void path_make_folders(const char *path)
{
	for (const char *end = path; (end = strchr(end + 1, '/'));) {
		char *folder = xstrndup(path, (size_t)(end - path));

		mkdir(folder, 0777);
		free(folder);
	}
}
