/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a runtime's frame into locations, and writes their modules, symbols and lines. */
#ifndef SEP_RECORD_SCRIPT_ROWS_H
#define SEP_RECORD_SCRIPT_ROWS_H

#include "base/idmap.h"
#include "base/rowcache.h"
#include "record/script_code.h"
#include "tb7/writer.h"

/* What a frame has turned out to be. */
struct script_locations {
	uint32_t stub;		/* the location of the runtime's own code, if that is in no file */
	uint32_t code;		/* from script_code_place(), or 0 */
	uint16_t is_compiled;
	uint16_t count;
	uint32_t functions[];	/* from the innermost */
};

struct script_rows {
	struct tb7_writer *writer;
	struct rowcache frames;		/* to 1 + an index of @words */
	uint64_t seed;
	struct idmap texts, keys;
	struct script_code code;

	ARRAY(uint32_t) words;		/* a struct script_locations for each of @frames */
	ARRAY(struct script_row) rows;	/* by number in @keys */
};

void script_rows_init(struct script_rows *rows, struct tb7_writer *writer);
void script_rows_free(struct script_rows *rows);

/* @ops is @process's for @frame. The result lasts until the next call. */
const struct script_locations *script_rows_get(struct script_rows *rows,
					       struct script_process *process,
					       const struct script_ops *ops,
					       const struct sep_script_frame *frame);

#endif
