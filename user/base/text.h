/* SPDX-License-Identifier: GPL-2.0 */
/* Users' text (process, file and symbol names) made safe to show. */
#ifndef SEP_BASE_TEXT_H
#define SEP_BASE_TEXT_H

#include <stddef.h>
#include <stdint.h>

/* The length of the valid UTF-8 character at @text and its code point, or 0. */
size_t utf8_decode(const char *text, uint32_t *code);

/*
 * A copy of @text, to be freed, in which bytes that are not UTF-8, control
 * characters and characters that reorder text are written as \xNN.
 */
char *text_escape(const char *text);

/* text_escape() of another program's words, which keeps their newlines. To be freed. */
char *text_escape_lines(const char *text);

/* Grows *@text, which is NULL or to be freed. @separator comes first, unless it was NULL. */
__attribute__((format(printf, 3, 4)))
void text_append(char **text, const char *separator, const char *format, ...);

/* In single quotes, as one word for a shell. To be freed. */
char *text_for_shell(const char *text);

#define QUOTED_MAX	400
#define QUOTED_SIZE	(QUOTED_MAX + sizeof("'...'"))

char *text_quote(char buffer[QUOTED_SIZE], const char *text);

/* text_escape() in single quotes, shortened if it is long. It lasts to the end of the block. */
#define quoted(text) text_quote((char[QUOTED_SIZE]) {}, text)

#endif
