/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the source files that a result file names. Those paths are untrusted. */
#ifndef SEP_REPORT_SOURCE_FILES_H
#define SEP_REPORT_SOURCE_FILES_H

#include "report/context.h"

#define SOURCE_MAX_SIZE (32U << 20)

struct source_text {
	char *text;
	char *real_path;

	ARRAY(const char *) lines;
	uint64_t mtime;		/* in nanoseconds */
};

/* Whether @path is that of a script in a container, and so says nothing about our files. */
bool source_is_contained(const struct profile *profile, const char *path);

/*
 * Looks for each ending of @path, the longest first, below each -source-dir, and
 * then at @path unless that is a container's. It reads only a regular file of
 * text whose real name, or whose #! line, is that of source code. @source is
 * empty if this fails.
 */
bool source_text_open(struct source_text *source, const struct view *view, const char *path);
void source_text_close(struct source_text *source);

/* A copy of @line, to be freed, with spaces up to tab stops that are @width apart. */
char *source_expand_tabs(const char *line, size_t width);

/* Line @number, from 1, without its newline; NULL if there is no such line. */
static inline const char *source_text_line(const struct source_text *source, size_t number)
{
	return number && number <= source->lines.count ? source->lines.items[number - 1] : NULL;
}

#endif
