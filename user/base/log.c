// SPDX-License-Identifier: GPL-2.0
#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/varargs.h"

#define ERASE_TO_END "\033[K"

static bool is_quiet, is_verbose, shows_progress;

void log_set_quiet(bool quiet)
{
	is_quiet = quiet;
}

bool log_is_quiet(void)
{
	return is_quiet;
}

void log_set_verbose(bool verbose)
{
	is_verbose = verbose;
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
	fprintf(stderr, "sep: %s\n", text);
	free(text);
}

void log_debug(const char *format, ...)
{
	if (is_verbose)
		print_line(format_varargs(format));
}

void log_info(const char *format, ...)
{
	if (!is_quiet)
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

	if (is_quiet || ioctl(STDERR_FILENO, TIOCGWINSZ, &window) ||
	    (foreground > 0 && foreground != getpgrp()) || !strcmp(getenv("TERM") ?: "", "dumb"))
		return;
	va_start(args, format);
	vsnprintf(line, MIN(window.ws_col ?: sizeof(line), sizeof(line)), format, args);
	va_end(args);
	fprintf(stderr, "\r%s" ERASE_TO_END, line);
	shows_progress = true;
}
