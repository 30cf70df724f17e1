// SPDX-License-Identifier: GPL-2.0
/* Lists a function's sampled lines of source, and those around them. */
#include <sys/param.h>

#include "report/annotate/annotation.h"
#include "report/source_files.h"

#define CONTEXT_LINES	3
#define WIDEST_GAP	12	/* of lines that are shown between two sampled ones */

static void add_row(struct annotation *annotation, struct annotated_row row)
{
	row.text = profile_keep(annotation->view->profile, row.text ?: "");
	*array_push(&annotation->source) = row;
}

static int compare_lines(const void *left, const void *right)
{
	const struct hit *a = left, *b = right;

	return strcmp(a->line.file, b->line.file) ?:
	       compare_u64(a->line.number, b->line.number);
}

static void open_source(struct annotation *annotation, struct source_text *source,
			const struct hit *hit)
{
	struct view *view = annotation->view;
	const char *file = hit->line.file;
	uint64_t built = annotation->is_script ? view->profile->run.wall_time : hit->module->mtime;

	if (source_text_open(source, view, file)) {
		if (built && source->mtime > built &&
		    annotation->nr_sources_missed++ < MAX_WARNINGS)
			view_warn(view, "source_newer",
				  "%s is newer than the %s, so its lines may have moved.", file,
				  annotation->is_script ? "collection" : "binary that ran");
	} else if (annotation->is_script && (file[0] == '<' || !strncmp(file, "node:", 5))) {
		view_warn(view, "no_source",
			  "%s is not a file: its code is built into the runtime, or came from a string.",
			  file);
	} else if (file[0] && annotation->nr_sources_missed++ < MAX_WARNINGS) {
		view_warn(view, "no_source",
			  "%s %s. Give a folder that has it with -source-dir.", file,
			  source_is_contained(view->profile, file) ?
			  "is a path in a container" : "is not there, or is not a source file");
	}
}

static void add_context(struct annotation *annotation, const struct source_text *source,
			const char *file, uint64_t first, uint64_t end)
{
	for (uint64_t line = first; line < MIN(end, source->lines.count + 1); line++)
		add_row(annotation, (struct annotated_row){
			.file = file, .line = (uint32_t)line,
			.text = source_text_line(source, line),
		});
}

/* Adds the source lines for the hits of one file. Returns the first hit of the next. */
static const struct hit *add_file(struct annotation *annotation, const struct hit *hit,
				  const struct hit *end)
{
	const char *file = hit->line.file;
	struct source_text source;
	uint64_t next = 0;

	open_source(annotation, &source, hit);
	while (hit < end && !strcmp(hit->line.file, file)) {
		struct annotated_row row = { .file = file, .line = hit->line.number };
		const struct hit *first = hit;

		for (; hit < end && !compare_lines(first, hit); hit++)
			row.amount += hit->amount;
		if (!next || row.line - next > WIDEST_GAP) {
			add_context(annotation, &source, file, next,
				    next ? next + CONTEXT_LINES : 0);
			next = MAX(row.line, CONTEXT_LINES + 1) - CONTEXT_LINES;
		}
		add_context(annotation, &source, file, next, row.line);
		row.text = source_text_line(&source, row.line);
		add_row(annotation, row);
		next = row.line ? (uint64_t)row.line + 1 : 0;
	}
	add_context(annotation, &source, file, next, next ? next + CONTEXT_LINES : 0);
	source_text_close(&source);
	return hit;
}

void annotate_source(struct annotation *annotation)
{
	struct hit *hits = annotation->hits.items;

	array_sort(hits, annotation->hits.count, sizeof(*hits), compare_lines);
	for (const struct hit *hit = hits; hit < hits + annotation->hits.count;)
		hit = add_file(annotation, hit, hits + annotation->hits.count);
}
