/* SPDX-License-Identifier: GPL-2.0 */
/* Asks a sandboxed child for the functions and lines at offsets of one file. */
#ifndef SEP_SYMBOLS_LOOKUP_H
#define SEP_SYMBOLS_LOOKUP_H

#include "base/array.h"
#include "symbols/query.h"
#include "symbols/search.h"

/* What the files of one profile may take in all, beyond what each is granted. */
#define LOOKUP_RESERVE_NS (60 * NSEC_PER_SEC)

struct lookup_request {
	struct search_scope *scope;
	uint64_t *reserve_ns;
	const struct tb7_module *module;
	int held_fd;				/* or -1 */
	const struct tb7_mapping *mapping;	/* the one at the lowest offset, or NULL */
	const uint64_t *offsets;		/* ascending, each once */
	size_t count;
	bool no_lines, names_only;		/* as in struct symbolizer */
	bool has_callers;			/* some offsets may be return addresses */
	char *const *split_paths;		/* for lookup_run() to set; ends in NULL */
};

struct lookup_answer {
	struct symbol symbol;		/* its name is NULL if there is none */
	size_t line, nr_lines;
};

struct lookup {
	enum tb7_symbols_result result;
	struct lookup_answer *answers;	/* by offset */

	ARRAY(struct source_line) lines;
	ARRAY(char *) split_paths;
	char *texts;
};

void lookup_run(struct lookup *lookup, const struct lookup_request *request);
void lookup_free(struct lookup *lookup);

/* The rest is between lookup.c and lookup_child.c. */

enum finding_kind {
	FINDING_TEXT,		/* of @size bytes, which follow. Texts are numbered from 1 */
	FINDING_SYMBOL,		/* replaces an earlier one */
	FINDING_LINE,		/* of the number @size; an offset's lines follow each other */
	FINDING_RESULT,		/* commits all before it */
	FINDING_SPLIT_UNIT,	/* its DWARF is in the file @name, which was not at hand */
};

struct finding {
	uint32_t kind;
	uint32_t index;		/* of the offset; or the result */
	uint32_t name, file, origin;
	uint32_t others, nr_others;
	uint16_t is_ambiguous, is_copy;
	uint64_t start;		/* in a result: whether downloads should go on */
	uint64_t size;
};

/* Takes a struct lookup_request. */
void lookup_in_child(void *context);

#endif
