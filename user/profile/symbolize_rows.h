/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the results of symbolization into rows of symbols, texts and lines. */
#ifndef SEP_PROFILE_SYMBOLIZE_ROWS_H
#define SEP_PROFILE_SYMBOLIZE_ROWS_H

#include "base/idmap.h"
#include "profile/profile.h"
#include "symbols/query.h"
#include "tb7/writer.h"

struct symbol_rows {
	struct profile *profile;
	struct tb7_writer *writer;	/* NULL: the rows go into @profile */
	struct idmap texts;

	ARRAY(uint32_t) text_rows;		/* by number in @texts */
	ARRAY(struct tb7_location) old_starts;	/* of the symbols that @profile had, ascending */

	/* Of the current module, which the caller begins by setting row.module: */
	struct tb7_symbol row;		/* not yet written; it owns its texts */
	uint64_t symbol_start;		/* of the symbol that @row comes from */
	uint64_t last_offset;
};

void symbol_rows_init(struct symbol_rows *rows, struct profile *profile, struct tb7_writer *writer);
/* In ascending order of @offset. The symbol's start is an offset too. */
void symbol_rows_symbol(struct symbol_rows *rows, uint64_t offset, const struct symbol *symbol);
/* Replaces @module's row that has the same start. Not for use between _begin() and _end(). */
void symbol_rows_replace(struct symbol_rows *rows, uint32_t module, const struct symbol *symbol);
void symbol_rows_lines(struct symbol_rows *rows, uint32_t location, const struct source_line *lines,
		       size_t count);
void symbol_rows_end(struct symbol_rows *rows, enum tb7_symbols_result result);
void symbol_rows_free(struct symbol_rows *rows);

#endif
