/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the source files that a result file names. Those paths are untrusted. */
#ifndef SEP_REPORT_SOURCE_FILES_H
#define SEP_REPORT_SOURCE_FILES_H

#include "base/array.h"

#define SOURCE_MAX_SIZE (32U << 20)

struct source_text {
	char *text;
	char *real_path;

	ARRAY(const char *) lines;
	uint64_t mtime;		/* in nanoseconds */
};

/*
 * Looks for each ending of @path, the longest first, below each of @dirs (which
 * ends in NULL, or is NULL), and then at @path. It reads only a regular file of
 * text whose real name, or whose #! line, is that of source code. @source is
 * empty if this fails.
 */
bool source_text_open(struct source_text *source, const char *path, const char *const *dirs);
void source_text_close(struct source_text *source);

/* A copy of @line, to be freed, with spaces up to tab stops that are @width apart. */
char *source_expand_tabs(const char *line, size_t width);

/* Line @number, from 1, without its newline; NULL if there is no such line. */
static inline const char *source_text_line(const struct source_text *source, size_t number)
{
	return number && number <= source->lines.count ? source->lines.items[number - 1] : NULL;
}

#endif
