/* SPDX-License-Identifier: GPL-2.0 */
/* Between the parts of the report annotate. */
#ifndef SEP_OUTPUT_ANNOTATION_H
#define SEP_OUTPUT_ANNOTATION_H

#include "output/view.h"

#define ANNOTATION_MAX_MISSING 5	/* warnings of each kind */

/* A sampled location. */
struct spot {
	const struct tb7_module *module;
	const struct tb7_symbol *symbol;	/* or NULL */
	const struct profile_line *line;
	uint64_t offset, amount;
};

/* A row of the report: a line of source, or an instruction. */
struct note {
	bool instruction;
	const char *file, *text;
	uint32_t line;
	uint64_t address, amount;
	uint64_t offset, target;	/* in the file; see struct instruction */
};

struct annotation {
	struct view *view;
	uint32_t function;
	uint64_t amount;
	bool has_lines;

	ARRAY(struct spot) spots;
	ARRAY(struct note) notes;
	size_t nr_sources_missed, nr_builds_missed;
};

static inline void annotation_add(struct annotation *annotation, struct note note)
{
	note.text = profile_keep(annotation->view->profile, note.text ?: "");
	*array_push(&annotation->notes) = note;
}

/* Each adds notes that have all the samples of the spots, of which there must be one. */
void annotation_add_source(struct annotation *annotation);
void annotation_add_code(struct annotation *annotation);

#endif
