// SPDX-License-Identifier: GPL-2.0
#include "cli/folder_pattern.h"

#include <dirent.h>
#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "sys/credentials.h"
#include "sys/paths.h"

#define COUNTER		"@@"	/* or more: a single one is common in plain names */
#define ANALYSIS	"{at}"
#define MOST_DIGITS	9
#define MOST_TRIES	100000
#define MOST_ANALYSES	4

static ARRAY(char *) made_folders;	/* parents first */

bool folder_is_numbered(const char *pattern)
{
	return strstr(lbasename(pattern), COUNTER);
}

/* The number in @name if it fits @pattern, or else -1. Both are without folders. */
/* NOLINTNEXTLINE(misc-no-recursion): at most MOST_ANALYSES deep */
static long number_in(const char *pattern, const char *name, long number, int depth)
{
	while (*pattern) {
		size_t width = strspn(pattern, "@"), digits = strspn(name, "0123456789");

		if (!strncmp(pattern, ANALYSIS, strlen(ANALYSIS))) {
			long found = -1;

			for (size_t i = strspn(name, "abcdefghijklmnopqrstuvwxyz");
			     i && i < 8 && found < 0 && depth < MOST_ANALYSES; i--)
				found = number_in(pattern + strlen(ANALYSIS), name + i, number,
						  depth + 1);
			return found;
		}
		if (width < strlen(COUNTER)) {
			if (*pattern++ != *name++)
				return -1;
			continue;
		}
		pattern += width;
		/* The digits that follow the counter are not its own. */
		digits -= MIN(digits, strspn(pattern, "0123456789"));
		if (digits < width || digits > MOST_DIGITS)
			return -1;
		for (number = 0; digits--; name++)
			number = 10 * number + *name - '0';
	}
	return *name ? -1 : number;
}

/* The highest number in use, or -1. *@name is that of its folder, to be freed. */
static long find_highest(const char *pattern, char **name)
{
	char __autofree *parent = path_sibling(pattern, ".");
	DIR *folder = opendir(parent);
	const struct dirent *entry;
	long highest = -1;

	while (folder && (entry = readdir(folder))) {
		long number = number_in(lbasename(pattern), entry->d_name, 0, 0);

		if (number <= highest)
			continue;
		highest = number;
		free(*name);
		*name = xstrdup(entry->d_name);
	}
	if (folder)
		closedir(folder);
	return highest;
}

char *folder_find_last(const char *pattern)
{
	char __autofree *name = NULL;

	return find_highest(pattern, &name) < 0 ? NULL : path_sibling(pattern, name);
}

static char *expand(const char *pattern, const char *analysis, long number)
{
	const char *at = lbasename(pattern);
	char *path = xstrndup(pattern, (size_t)(at - pattern));

	while (*at) {
		size_t width = strspn(at, "@");

		if (width >= strlen(COUNTER)) {
			text_append(&path, "", "%0*ld", (int)width, number);
			at += width;
		} else if (!strncmp(at, ANALYSIS, strlen(ANALYSIS))) {
			text_append(&path, "", "%s", analysis);
			at += strlen(ANALYSIS);
		} else {
			text_append(&path, "", "%c", *at++);
		}
	}
	return path;
}

/* A collection that never began, or was cancelled, leaves no empty folder. */
static void remove_if_empty(void)
{
	struct credentials invoker;

	credentials_of_invoker(&invoker);
	if (!credentials_borrow(&invoker, NULL)) {
		for (size_t i = made_folders.count; i--;)
			rmdir(made_folders.items[i]);
		credentials_return(&invoker);
	}
	credentials_free(&invoker);
}

/* Returns 0 or an errno. */
static int make_one(const char *path)
{
	if (mkdir(path, 0777))
		return errno;
	if (!made_folders.count)
		atexit(remove_if_empty);
	*array_push(&made_folders) = xstrdup(path);
	return 0;
}

static int make_next(const char *pattern, const char *analysis, char **path)
{
	char __autofree *name = NULL;
	long number = find_highest(pattern, &name) + 1;
	int errnum = EEXIST;

	for (const char *end = pattern; (end = strchr(end + 1, '/'));) {
		char __autofree *parent = xstrndup(pattern, (size_t)(end - pattern));
		int failure = path_exists(parent) ? 0 : make_one(parent);

		if (failure && failure != EEXIST)
			return failure;
	}
	for (int tries = 0; tries < MOST_TRIES && errnum == EEXIST; tries++) {
		free(*path);
		*path = expand(pattern, analysis, number + tries);
		errnum = make_one(*path);
		if (errnum == EEXIST && !folder_is_numbered(pattern))
			return 0;
	}
	return errnum;
}

char *folder_create(const char *pattern, const char *analysis, struct error *err)
{
	struct credentials __cleanup(credentials_free) invoker;
	char *path = NULL;
	int errnum;

	credentials_of_invoker(&invoker);
	if (credentials_borrow(&invoker, err))
		return NULL;
	errnum = strlen(pattern) < PATH_MAX ? make_next(pattern, analysis, &path) : ENAMETOOLONG;
	credentials_return(&invoker);
	if (!errnum)
		return path;
	error_set(err, status_of_errno(errnum) == STATUS_DENIED ? STATUS_DENIED : STATUS_USAGE,
		  "cannot create the folder %s: %s. Choose another place with -r.",
		  quoted(path ?: pattern), strerror(errnum));
	free(path);
	return NULL;
}
