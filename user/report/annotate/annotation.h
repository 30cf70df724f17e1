/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the report annotate share. */
#ifndef SEP_REPORT_ANNOTATE_ANNOTATION_H
#define SEP_REPORT_ANNOTATE_ANNOTATION_H

#include "report/context.h"
#include "symbols/function_code.h"

#define MAX_WARNINGS 5	/* about missing sources, and again about missing code */

/* A sampled location. */
struct hit {
	const struct tb7_module *module;
	const struct tb7_symbol *symbol;	/* or NULL */
	struct profile_line line;
	uint64_t offset;	/* in its file; in its function, for the kernel and kept code */
	uint64_t amount;
	uint64_t code;		/* the row of its kept code, or 0 */
};

/* A row of the report: a line of source, or an instruction. */
struct annotated_row {
	bool instruction;
	const char *file, *text;
	uint32_t line;
	uint64_t address, amount;
	uint64_t offset, target;	/* as a hit's; see struct instruction */
};

TAGGED_ARRAY(annotated_rows, struct annotated_row);

/* The instructions of one copy of the function: one build, or one compilation by a runtime. */
struct listing {
	struct annotated_rows rows;
	uint64_t amount;
	const char *origin;	/* what the bytes are, unless they are a program's own; or NULL */
};

struct annotation {
	struct view *view;
	uint32_t function;
	uint64_t amount;
	bool has_lines, is_script;

	ARRAY(struct hit) hits;
	struct annotated_rows source;

	ARRAY(struct listing) listings;		/* the hottest first */
	size_t nr_sources_missed, nr_codes_missed;
};

/* Some consecutive rows of a listing. */
struct hot_part {
	const struct annotated_row *rows;
	size_t count;
	uint64_t amount;
};

TAGGED_ARRAY(hot_parts, struct hot_part);

/* Both reorder the hits. The first gives the kernel's their lines, so it comes first. */
void annotate_instructions(struct annotation *annotation);
void annotate_source(struct annotation *annotation);

/* Keeps the @most sampled rows, the hottest first. */
void annotate_keep_hottest(struct annotated_rows *rows, size_t most);
/* The ranges of instructions with most samples, the hottest first. None grows past @longest. */
struct hot_parts annotate_hot_parts(const struct annotation *annotation, size_t most,
				    size_t longest);

#endif
