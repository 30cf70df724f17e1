/* SPDX-License-Identifier: GPL-2.0 */
/* What a collection tells its user, all on stderr. */
#ifndef SEP_COLLECT_SAY_H
#define SEP_COLLECT_SAY_H

#include <stdbool.h>

void say_set_quiet(bool quiet);
bool say_is_quiet(void);

__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
/* A result is at risk: this is said even with -quiet. */
__attribute__((format(printf, 1, 2))) void say_alert(const char *format, ...);

/* text_escape() of another program's words, which keeps their newlines. To be freed. */
char *say_escape_lines(const char *text);

/* A line that the next one overwrites, shown only in the foreground of a terminal. */
__attribute__((format(printf, 1, 2))) void say_progress(const char *format, ...);
void say_clear_progress(void);

#endif
