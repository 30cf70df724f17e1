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

/*
 * text_escape() in single quotes, shortened if it is long, for a message. The
 * result lasts for the next seven calls.
 */
const char *quoted(const char *text);

#endif
