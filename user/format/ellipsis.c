// SPDX-License-Identifier: GPL-2.0
#include "format/ellipsis.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/terminal.h"
#include "base/util.h"
#include "symbols/label.h"

#define DOTS		(sizeof(ELLIPSIS) - 1)
#define LEAST_HEAD	2	/* columns needed before the dots to keep an ending */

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

/* The suffix, such as " (parse.c)", that tells same-named functions apart; or @text's end. */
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

/* Shortens each <...> and (...) to dots, unless it follows no name, as in "<T as Read>::read". */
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

static char *ellipsize_one(const char *text, size_t room, bool function)
{
	const char *ending = find_ending(text);
	char __autofree *head = NULL;
	bool cut;

	if (terminal_width(text) <= room)
		return xstrdup(text);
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
	return concat(head, cut ? ELLIPSIS : "", ending, NULL);
}

/* Functions folded into one body share the room. One name alone would seem to be what ran. */
static char *ellipsize_folded(const char *text, const char *separator, size_t room)
{
	size_t width = strlen(LABEL_SEPARATOR), left = room - width;
	char __autofree *first = xstrndup(text, (size_t)(separator - text));
	const char *rest = separator + width;
	size_t share = left - MIN(terminal_width(rest), left / 2);
	char __autofree *head = ellipsize_one(first, share, true);
	char __autofree *tail = ellipsize_one(rest, left - MIN(terminal_width(head), share), true);

	return concat(head, LABEL_SEPARATOR, tail, NULL);
}

/* @name without its outer scopes, as far as that helps it to fit. To be freed. */
static char *inner_scopes(const char *name, size_t room)
{
	const char *rest = name, *dot;

	if (terminal_width(name) <= room)
		return xstrdup(name);
	while ((dot = strchr(rest, '.')) && dot[1]) {
		rest = dot + 1;
		if (DOTS + terminal_width(rest) <= room)
			break;
	}
	return (size_t)(rest - name) > DOTS ? concat(ELLIPSIS, rest, NULL) : xstrdup(name);
}

/* The function's own name matters more than its file's, so " (job.py:12)" can become ":12". */
static char *ellipsize_script(const char *text, size_t room)
{
	const char *start = text + strspn(text, "|`- "), *qualifier = find_qualifier(text);
	const char *line = strrchr(qualifier, ':');
	size_t indent;
	char __autofree *name = NULL, *ending = xstrdup(qualifier), *head = NULL, *whole = NULL;

	/* The report waits puts this before a caller. */
	if (!strncmp(start, "< ", 2))
		start += 2;
	start = MIN(start, qualifier);
	indent = (size_t)(start - text);
	name = xstrndup(start, (size_t)(qualifier - start));
	head = inner_scopes(name, 0);
	if (line && indent + terminal_width(head) + terminal_width(ending) > room)
		*(char *)mempcpy(ending, line, strlen(line) - 1) = '\0';
	free(head);
	head = inner_scopes(name, room - MIN(room, indent + terminal_width(ending)));
	whole = xasprintf("%.*s%s%s", (int)indent, text, head, ending);
	return ellipsize_one(whole, room, false);
}

char *ellipsize(const char *text, size_t room, enum text_kind kind)
{
	/* Skip the lines that a call tree draws before a name. */
	const char *separator = strstr(text + strspn(text, "|`- "), LABEL_SEPARATOR);

	if (kind == TEXT_SCRIPT_FUNCTION && terminal_width(text) > room)
		return ellipsize_script(text, room);
	if (kind == TEXT_FUNCTION && separator &&
	    room >= strlen(LABEL_SEPARATOR) + 2 * (DOTS + LEAST_HEAD))
		return ellipsize_folded(text, separator, room);
	return ellipsize_one(text, room, kind == TEXT_FUNCTION);
}
