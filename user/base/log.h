/* SPDX-License-Identifier: GPL-2.0 */
/* What sep tells its user, all on stderr. */
#ifndef SEP_BASE_LOG_H
#define SEP_BASE_LOG_H

#include <stdbool.h>

/*
 * Each line will begin with @name. The level is set by the first of these that is given: -verbose,
 * -quiet, SEP_LOG_LEVEL and AMPLXE_LOG_LEVEL.
 */
void log_configure(const char *name, bool quiet, bool verbose);
/* The name of the level if it came from a variable, or else NULL. */
const char *log_inherited_level(void);
void log_set_quiet(bool quiet);
bool log_is_quiet(void);

/* Detail for whoever looks for a fault, escaped. It keeps errno. Not for each sample. */
__attribute__((format(printf, 1, 2))) void log_debug(const char *format, ...);
__attribute__((format(printf, 1, 2))) void log_info(const char *format, ...);
/* A result is at risk: this is printed even with -quiet. */
__attribute__((format(printf, 1, 2))) void log_alert(const char *format, ...);

/* A line that the next one overwrites, shown only in the foreground of a terminal. */
__attribute__((format(printf, 1, 2))) void log_progress(const char *format, ...);
void log_clear_progress(void);

#endif
