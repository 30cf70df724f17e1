// SPDX-License-Identifier: GPL-2.0
#include "output/abridge.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/util.h"
#include "output/terminal.h"
#include "symbols/label.h"

#define DOTS		(sizeof(ELLIPSIS) - 1)
#define LEAST_HEAD	2	/* columns before the dots, for an ending to be kept */

static const char *find_ending(const char *text)
{
	const char *end = text + strlen(text);
	bool bracket = end > text && end[-1] == ')';
	const char *digits = end - bracket, *start = digits;

	while (start > text && isdigit((unsigned char)start[-1]))
		start--;
	if (start == digits || start == text)
		return end;
	if (!bracket)
		return start[-1] == ':' ? start - 1 : end;
	start = strrchr(text, '(');
	return start && start > text && start[-1] == ' ' ? start - 1 : end;
}

/* What tells a function from its namesakes, as " (parse.c)" does; or the end of @text. */
static const char *find_qualifier(const char *text)
{
	const char *end = text + strlen(text), *start = strrchr(text, '(');

	return ends_with(text, ")") && start && start > text && start[-1] == ' ' &&
	       strchr(start, ')') == end - 1 ? start - 1 : end;
}

/* NULL if it is never closed, as in "operator<". */
static char *find_closing(char *opening)
{
	char closing = *opening == '<' ? '>' : ')';
	size_t depth = 0;

	for (char *at = opening; *at; at++) {
		depth += *at == *opening;
		if (*at == closing && !(closing == '>' && at[-1] == '-') && !--depth)
			return at;
	}
	return NULL;
}

static void replace_with_dots(char *from, const char *to)
{
	memmove(mempcpy(from, ELLIPSIS, DOTS), to, strlen(to) + 1);
}

/* A bracket that follows no name, as in "<T as Read>::read", holds no arguments. */
static void drop_arguments(char *name)
{
	for (char *at = name; (at = strpbrk(at, "<(")); at++) {
		char *closing;

		if (at == name || !(isalnum((unsigned char)at[-1]) || strchr("_>)", at[-1])))
			continue;
		closing = find_closing(at);
		if (!closing)
			return;
		if ((size_t)(closing - at) > DOTS + 1)
			replace_with_dots(at + 1, closing);
	}
}

static void drop_scopes(char *name, size_t room)
{
	char *start = name + strspn(name, "|`-< "), *rest = start, *colons;
	size_t excess = terminal_width(name) - room;

	while ((size_t)(rest - start) < excess + DOTS && (colons = strstr(rest, "::")))
		rest = colons + 2;
	if ((size_t)(rest - start) > DOTS)
		replace_with_dots(start, rest);
}

static char *abridge_one(const char *text, size_t room, bool function)
{
	const char *ending = find_ending(text);
	char *head, *result;
	bool cut;

	if (function && !ending[0])
		ending = find_qualifier(text);
	if (terminal_width(ending) + DOTS + LEAST_HEAD > room)
		ending += strlen(ending);
	room -= terminal_width(ending);
	head = xstrndup(text, (size_t)(ending - text));
	if (function && terminal_width(head) > room)
		drop_arguments(head);
	if (function && terminal_width(head) > room)
		drop_scopes(head, room);
	cut = terminal_width(head) > room;
	if (cut)
		head[terminal_fit(head, room - DOTS)] = '\0';
	result = concat(head, cut ? ELLIPSIS : "", ending, NULL);
	free(head);
	return result;
}

/* The names of folded code share the room. One alone would read as the function that ran. */
static char *abridge_folded(const char *text, const char *separator, size_t room)
{
	size_t width = strlen(LABEL_SEPARATOR), left = room - width;
	char *first = xstrndup(text, (size_t)(separator - text)), *head, *tail, *result;
	const char *rest = separator + width;
	size_t share = left - MIN(terminal_width(rest), left / 2);

	head = terminal_width(first) > share ? abridge_one(first, share, true) : xstrdup(first);
	left -= MIN(terminal_width(head), share);
	tail = terminal_width(rest) > left ? abridge_one(rest, left, true) : xstrdup(rest);
	result = concat(head, LABEL_SEPARATOR, tail, NULL);
	free(first);
	free(head);
	free(tail);
	return result;
}

char *abridge(const char *text, size_t room, bool function)
{
	/* The lines of a tree are drawn before its names. */
	const char *separator = strstr(text + strspn(text, "|`- "), LABEL_SEPARATOR);

	if (function && separator && room >= strlen(LABEL_SEPARATOR) + 2 * (DOTS + LEAST_HEAD))
		return abridge_folded(text, separator, room);
	return abridge_one(text, room, function);
}
