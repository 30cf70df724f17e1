// SPDX-License-Identifier: GPL-2.0
#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/text.h"
#include "base/varargs.h"

#define ERASE_TO_END "\033[K"

enum log_level { LEVEL_QUIET, LEVEL_INFO, LEVEL_DEBUG };

/* Warnings and errors are printed at every level. */
static const struct {
	const char *name;
	enum log_level level;
} level_names[] = {
	{ "error", LEVEL_QUIET }, { "warn", LEVEL_QUIET }, { "warning", LEVEL_QUIET },
	{ "fatal", LEVEL_QUIET }, { "off", LEVEL_QUIET }, { "quiet", LEVEL_QUIET },
	{ "info", LEVEL_INFO },
	{ "debug", LEVEL_DEBUG }, { "trace", LEVEL_DEBUG }, { "all", LEVEL_DEBUG },
	{ "verbose", LEVEL_DEBUG },
};

static const char *program = "sep", *inherited;
static enum log_level level = LEVEL_INFO;
static uint64_t start_ns;
static bool shows_progress;

/* False if @variable is unset or empty, or has no level. */
static bool take_variable(const char *variable, bool complain)
{
	const char *value = getenv(variable) ?: "";
	const char *word = value + strspn(value, " \t\r\n");
	size_t length = strcspn(word, " \t\r\n");

	for (size_t i = 0; i < ARRAY_SIZE(level_names); i++) {
		if (strlen(level_names[i].name) == length &&
		    !strncasecmp(word, level_names[i].name, length)) {
			level = level_names[i].level;
			inherited = level_names[i].name;
			return true;
		}
	}
	if (length && complain)
		log_alert("%s is %s, which is not a level, and is ignored. Give error, warn, info, debug or trace.",
			  variable, quoted(value));
	return false;
}

void log_configure(const char *name, bool quiet, bool verbose)
{
	bool is_first = !start_ns;

	program = name;
	inherited = NULL;
	start_ns = start_ns ?: clock_ns(CLOCK_MONOTONIC);
	level = verbose ? LEVEL_DEBUG : quiet ? LEVEL_QUIET : LEVEL_INFO;
	if (!quiet && !verbose && !take_variable("SEP_LOG_LEVEL", is_first))
		take_variable("AMPLXE_LOG_LEVEL", is_first);
}

const char *log_inherited_level(void)
{
	return inherited;
}

void log_set_quiet(bool quiet)
{
	level = quiet ? LEVEL_QUIET : LEVEL_INFO;
}

bool log_is_quiet(void)
{
	return level == LEVEL_QUIET;
}

void log_clear_progress(void)
{
	if (shows_progress)
		fputs("\r" ERASE_TO_END, stderr);
	shows_progress = false;
}

/* Frees @text. */
static void print_line(char *text)
{
	log_clear_progress();
	fprintf(stderr, "%s: %s\n", program, text);
	free(text);
}

void log_debug(const char *format, ...)
{
	int errnum = errno;

	if (level == LEVEL_DEBUG) {
		char __autofree *text = format_varargs(format);
		char __autofree *escaped = text_escape(text);
		uint64_t ns = clock_ns(CLOCK_MONOTONIC) - start_ns;

		print_line(xasprintf("[%.3f] %s", (double)ns / NSEC_PER_SEC, escaped));
	}
	errno = errnum;
}

void log_info(const char *format, ...)
{
	if (!log_is_quiet())
		print_line(format_varargs(format));
}

void log_alert(const char *format, ...)
{
	print_line(format_varargs(format));
}

void log_progress(const char *format, ...)
{
	struct winsize window = {};
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	char line[120];
	va_list args;

	if (log_is_quiet() || ioctl(STDERR_FILENO, TIOCGWINSZ, &window) ||
	    (foreground > 0 && foreground != getpgrp()) || !strcmp(getenv("TERM") ?: "", "dumb"))
		return;
	va_start(args, format);
	vsnprintf(line, MIN(window.ws_col ?: sizeof(line), sizeof(line)), format, args);
	va_end(args);
	fprintf(stderr, "\r%s" ERASE_TO_END, line);
	shows_progress = true;
}
