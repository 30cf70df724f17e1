/* SPDX-License-Identifier: GPL-2.0 */
/* One optimization record, reduced to the vectorizer's verdicts. */
#ifndef SEP_LOOPS_REMARKS_RECORD_H
#define SEP_LOOPS_REMARKS_RECORD_H

#include "base/array.h"
#include "base/bytes.h"

#define RECORD_MAX_SIZE		(UINT64_C(1) << 30)	/* bytes, once decompressed */
#define RECORD_MAX_ENTRIES	(1U << 20)
#define REMARK_MAX_TEXT		400			/* bytes */
#define REMARK_SIZE		(REMARK_MAX_TEXT + 2)	/* with room to show that it is too long */

enum record_format { RECORD_GCC, RECORD_CLANG };

enum entry_kind {
	ENTRY_SCALAR,
	ENTRY_VECTORIZED,
	ENTRY_INSTRUCTIONS,	/* clang's count of a function's instructions */
	ENTRY_VERSION,		/* gcc's, in the text */
	NR_ENTRY_KINDS
};

struct record_entry {
	enum entry_kind kind;
	uint32_t number;	/* the loop's line, or the count */
	char *function, *file, *text;
};

TAGGED_ARRAY(record_entries, struct record_entry);

/* Copies the texts, of which any may be NULL. False if there are too many entries. */
bool record_add(struct record_entries *entries, enum entry_kind kind, uint32_t number,
		const char *function, const char *file, const char *text);
/* Appends @more to @text, which has REMARK_SIZE bytes, as far as it fits. */
void remark_append(char *text, const char *more, size_t length);
void record_free(struct record_entries *entries);

/* These two parse in this process. False if @fd is damaged or too large; @entries may have some. */
bool record_parse_gcc(struct record_entries *entries, int fd);
bool record_parse_clang(struct record_entries *entries, int fd);

/* Parses in a sandbox, whose time comes out of *@reserve_ns. Empty unless the record is whole. */
struct record_entries record_read(int fd, enum record_format format, uint64_t *reserve_ns);
/* The same, from what the sandbox sent. */
struct record_entries record_receive(struct bytes sent);

/* How the sandboxes of the remarks send a text. The second gives NULL at a fault. */
void remarks_send_text(const char *text);
const char *remarks_take_text(struct bytes *sent);

#endif
