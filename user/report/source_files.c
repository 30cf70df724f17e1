// SPDX-License-Identifier: GPL-2.0
#include "report/source_files.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/util.h"
#include "symbols/mapped_path.h"

#define SUFFIXES \
	" c h cc cp cpp cxx c++ hh hpp hxx h++ tcc tpp ipp inl inc def ixx cppm m mm cu cuh hip cl" \
	" ispc s sx asm f for ftn f77 f90 f95 f03 f08 rs go zig d nim swift adb ads pas ml hs jl" \
	" pyx pxd py pyw js jsx mjs cjs ts tsx mts cts java kt kts scala groovy clj cs lua rb" \
	" y yy l ll rl vala "

/* Only source code is read, so a stranger's file cannot get a key or password into a report. */
static bool is_source_name(const char *path)
{
	const char *suffix = strrchr(lbasename(path), '.');
	char word[16];

	if (!suffix)
		return strstr(path, "/include/");	/* such as C++'s <vector> */
	snprintf(word, sizeof(word), " %s ", suffix + 1);
	return strcasestr(SUFFIXES, word);
}

/* A command that is written in a script language has no suffix. */
static bool is_command(int fd)
{
	char line[128] = "";

	if (pread(fd, line, sizeof(line) - 1, 0) < 0 || strncmp(line, "#!", 2) != 0)
		return false;
	*strchrnul(line, '\n') = '\0';
	return strstr(line, "python") || strstr(line, "node");
}

static void split_lines(struct source_text *source)
{
	for (char *line = source->text; *line;) {
		char *end = strchrnul(line, '\n'), *next = end + !!*end;

		*array_push(&source->lines) = line;
		end[end > line && end[-1] == '\r' ? -1 : 0] = '\0';
		line = next;
	}
}

/* To be freed; NULL unless it is text. */
static char *read_whole(int fd, size_t size)
{
	char *text = xcalloc(size + 1, 1);

	if (read(fd, text, size) == (ssize_t)size && strlen(text) == size)
		return text;
	free(text);
	return NULL;
}

/* @path must end in @package, as it is or once its links are followed. */
static bool read_source(struct source_text *source, const char *path, const char *package)
{
	int fd = binary_open(path);
	struct binary_stamp stamp = binary_stamp(fd);
	char link[32], real_path[PATH_MAX];

	if (fd < 0)
		return false;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (realpath(link, real_path) && (is_source_name(real_path) || is_command(fd)) &&
	    (ends_with(path, package) || ends_with(real_path, package)) &&
	    stamp.size <= SOURCE_MAX_SIZE)
		source->text = read_whole(fd, stamp.size);
	close(fd);
	if (!source->text)
		return false;
	source->real_path = xstrdup(real_path);
	source->mtime = stamp.mtime;
	split_lines(source);
	return true;
}

/*
 * The end of @path that names a module within its package, or "". Such files share their names
 * with those of other packages, so a file that matches less of it is not the same.
 */
static const char *package_path(const char *path)
{
	static const char *const roots[] = {
		"/site-packages/", "/dist-packages/", "/node_modules/",
	};
	const char *rest = strstr(path, "/lib/python3");

	if (path[0] != '/' && ends_with(path, ".java"))
		return path;
	rest = rest ? strchrnul(rest + strlen("/lib/"), '/') : "";
	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		for (const char *at = path; (at = strstr(at, roots[i])); at++) {
			if (!rest[0] || at + strlen(roots[i]) > rest)
				rest = at + strlen(roots[i]);
		}
	}
	return rest;
}

static bool read_below(struct source_text *source, const char *dir, const char *path)
{
	const char *package = package_path(path);

	/* What follows the last ".." cannot leave @dir. */
	for (const char *up; (up = strstr(path, "../"));)
		path = up + strlen("..");
	for (; path; path = strchr(path, '/')) {
		char __autofree *whole = NULL;

		path += strspn(path, "/");
		whole = concat(dir, "/", path, NULL);
		if (read_source(source, whole, package))
			return true;
	}
	return false;
}

/* A class gives only its package's folders, which Maven and Gradle keep in one place. */
static bool read_in_project(struct source_text *source, const char *dir, const char *path)
{
	char __autofree *whole = NULL;

	if (path[0] == '/' || strstr(path, "../"))
		return false;
	whole = concat(dir, "/src/main/", ends_with(path, ".kt") ? "kotlin/" : "java/", path, NULL);
	return read_source(source, whole, "");
}

bool source_is_contained(const struct profile *profile, const char *path)
{
	array_for_each(module, &profile->modules) {
		if (module->flags & TB7_MODULE_CONTAINED && !strcmp(module->path, path))
			return true;
	}
	return false;
}

bool source_text_open(struct source_text *source, const struct view *view, const char *path)
{
	*source = (struct source_text){};
	if (strlen(path) >= PATH_MAX)
		return false;
	for (const char *const *dir = view->source_dirs; dir && *dir; dir++) {
		if (read_below(source, *dir, path) || read_in_project(source, *dir, path))
			return true;
	}
	if (source_is_contained(view->profile, path))
		return false;
	return read_source(source, path, "") || read_in_project(source, ".", path);
}

void source_text_close(struct source_text *source)
{
	free(source->text);
	free(source->real_path);
	free(source->lines.items);
	*source = (struct source_text){};
}

char *source_expand_tabs(const char *line, size_t width)
{
	char *copy = xmalloc(width * strlen(line) + 1), *out = copy;

	for (; *line; line++) {
		do
			*out++ = (char)(*line == '\t' ? ' ' : *line);
		while (*line == '\t' && (size_t)(out - copy) % width);
	}
	*out = '\0';
	return copy;
}
