/* SPDX-License-Identifier: GPL-2.0 */
/* Turns what was found about addresses into rows of symbols, texts and lines. */
#ifndef SEP_PROFILE_NAMEROWS_H
#define SEP_PROFILE_NAMEROWS_H

#include "base/numbering.h"
#include "profile/profile.h"
#include "symbols/query.h"
#include "tb7/writer.h"

struct name_rows {
	struct profile *profile;
	struct tb7_writer *writer;	/* NULL: the rows go into @profile */
	struct numbering texts;

	ARRAY(uint32_t) text_rows;		/* by number in @texts */
	ARRAY(struct tb7_location) old_starts;	/* of the symbols that @profile had, ascending */

	/* Of the module at hand: */
	struct tb7_symbol row;		/* being extended over the offsets that it names */
	uint64_t symbol_start;		/* of the symbol that @row comes from */
	uint64_t last_offset;
	char *name, *owner, *origin, *others;
};

void name_rows_init(struct name_rows *rows, struct profile *profile, struct tb7_writer *writer);
void name_rows_begin(struct name_rows *rows, uint32_t module);
/* In ascending order of @offset. The symbol's start is an offset too. */
void name_rows_symbol(struct name_rows *rows, uint64_t offset, const struct symbol *symbol);
/* A row in place of the one of @module with that start, outside name_rows_begin() and its end. */
void name_rows_replace(struct name_rows *rows, uint32_t module, const struct symbol *symbol);
void name_rows_lines(struct name_rows *rows, uint32_t location, const struct source_line *lines,
		     size_t count);
void name_rows_end(struct name_rows *rows, enum tb7_naming_result result);
void name_rows_free(struct name_rows *rows);

#endif
