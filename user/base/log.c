// SPDX-License-Identifier: GPL-2.0
#include "collect/say.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"

static bool is_quiet;
static int progress_width;

void say_set_quiet(bool quiet)
{
	is_quiet = quiet;
}

bool say_is_quiet(void)
{
	return is_quiet;
}

void say_clear_progress(void)
{
	if (progress_width)
		fprintf(stderr, "\r%*s\r", progress_width, "");
	progress_width = 0;
}

static void say_list(const char *format, va_list args)
{
	char *text = xvasprintf(format, args);

	say_clear_progress();
	fprintf(stderr, "sep: %s\n", text);
	free(text);
}

void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (!is_quiet)
		say_list(format, args);
	va_end(args);
}

void say_alert(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say_list(format, args);
	va_end(args);
}

char *say_escape_lines(const char *text)
{
	char *copy = xstrdup(text);

	ARRAY(char) safe = {};

	for (char *rest = copy; rest;) {
		char *line = text_escape(strsep(&rest, "\n"));
		size_t length = strlen(line);

		memcpy(array_reserve(&safe, length), line, length);
		safe.count += length;
		*array_push(&safe) = rest ? '\n' : '\0';
		free(line);
	}
	free(copy);
	return safe.items;
}

void say_progress(const char *format, ...)
{
	struct winsize window = {};
	pid_t foreground;
	char line[120];
	va_list args;

	if (is_quiet || ioctl(STDERR_FILENO, TIOCGWINSZ, &window))
		return;
	foreground = tcgetpgrp(STDERR_FILENO);
	if (foreground > 0 && foreground != getpgrp())
		return;
	va_start(args, format);
	vsnprintf(line,
		  window.ws_col && window.ws_col < sizeof(line) ? window.ws_col : sizeof(line),
		  format, args);
	va_end(args);
	progress_width = fprintf(stderr, "\r%-*s", progress_width, line) - 1;
}
