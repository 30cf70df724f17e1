// SPDX-License-Identifier: GPL-2.0
/* The sampled lines of a function, and those around them. */
#include <sys/param.h>

#include "output/annotation.h"
#include "output/source.h"

#define CONTEXT_LINES	3
#define WIDEST_GAP	12	/* of lines that are shown between two sampled ones */

static int compare_lines(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	return strcmp(a->line->file, b->line->file) ?:
	       compare_u64(a->line->number, b->line->number);
}

static void open_source(struct annotation *annotation, struct source_text *source,
			const struct spot *spot)
{
	struct view *view = annotation->view;
	const char *file = spot->line->file;

	if (source_text_open(source, file, view->source_dirs)) {
		if (spot->module->mtime && source->mtime > spot->module->mtime &&
		    annotation->nr_sources_missed++ < ANNOTATION_MAX_MISSING)
			view_warn(view, "source_newer",
				  "%s is newer than the binary that ran, so its lines may have moved.",
				  file);
	} else if (file[0] && annotation->nr_sources_missed++ < ANNOTATION_MAX_MISSING) {
		view_warn(view, "no_source",
			  "%s is not there, or is not a source file. Give a folder that has it with -source-dir.",
			  file);
	}
}

static void add_context(struct annotation *annotation, const struct source_text *source,
			const char *file, uint64_t first, uint64_t end)
{
	for (uint64_t line = first; line < MIN(end, source->lines.count + 1); line++)
		annotation_add(annotation, (struct note){
			.file = file, .line = (uint32_t)line,
			.text = source_text_line(source, line),
		});
}

/* Takes the spots of one file, and returns the first of the next. */
static const struct spot *add_file(struct annotation *annotation, const struct spot *spot,
				   const struct spot *end)
{
	const char *file = spot->line->file;
	struct source_text source;
	uint64_t next = 0;

	open_source(annotation, &source, spot);
	while (spot < end && !strcmp(spot->line->file, file)) {
		struct note note = { .file = file, .line = spot->line->number };
		const struct spot *first = spot;

		for (; spot < end && !compare_lines(first, spot); spot++)
			note.amount += spot->amount;
		if (!next || note.line - next > WIDEST_GAP) {
			add_context(annotation, &source, file, next,
				    next ? next + CONTEXT_LINES : 0);
			next = MAX(note.line, CONTEXT_LINES + 1) - CONTEXT_LINES;
		}
		add_context(annotation, &source, file, next, note.line);
		note.text = source_text_line(&source, note.line);
		annotation_add(annotation, note);
		next = note.line ? (uint64_t)note.line + 1 : 0;
	}
	add_context(annotation, &source, file, next, next ? next + CONTEXT_LINES : 0);
	source_text_close(&source);
	return spot;
}

void annotation_add_source(struct annotation *annotation)
{
	struct spot *spots = annotation->spots.items, *end = spots + annotation->spots.count;

	array_sort(spots, annotation->spots.count, sizeof(*spots), compare_lines);
	for (const struct spot *spot = spots; spot < end;)
		spot = add_file(annotation, spot, end);
}
