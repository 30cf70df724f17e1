/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a function's name, as C++, Rust, Go and the runtimes write it. Any text parses. */
#ifndef SEP_SYMBOLS_NAME_SYNTAX_H
#define SEP_SYMBOLS_NAME_SYNTAX_H

#include "base/util.h"

#define NAME_TAIL	(1U << 0)	/* a scope, or the function's own name, begins here */
#define NAME_OUTER	(1U << 1)	/* it is in no list of arguments, and not the return type */
#define NAME_ARGUMENTS	(1U << 2)	/* an outermost list opens here, and @skips has its end */

struct name_syntax {
	const char *text;
	size_t length;
	/* Both have an item for each byte, and one for the end. */
	uint8_t *marks;
	uint32_t *skips;	/* the end of a piece that begins here and may be left out; or 0 */

	size_t start;		/* after the return type */
	size_t own, own_end;	/* the last tail, without its arguments */
	size_t ending;		/* " [clone .cold]" or " (parse.c)"; else @length */
	bool is_cold;		/* it is the part of a function that the compiler set aside */
};

/* @text must outlive @name. */
void name_parse(struct name_syntax *name, const char *text);
void name_free(struct name_syntax *name);

static inline bool name_is_word_byte(char byte)
{
	return (byte >= '0' && byte <= '9') || ((byte | ' ') >= 'a' && (byte | ' ') <= 'z') ||
	       byte == '_' || byte & 0x80;
}

#endif
