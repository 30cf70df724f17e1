// SPDX-License-Identifier: GPL-2.0
#include "format/ellipsis.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/terminal.h"
#include "base/util.h"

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

static char *ellipsize_plain(const char *text, size_t room)
{
	const char *ending = find_ending(text);
	char __autofree *head = NULL;

	if (terminal_width(text) <= room)
		return xstrdup(text);
	if (terminal_width(ending) + DOTS + LEAST_HEAD > room)
		ending += strlen(ending);
	head = xstrndup(text, terminal_fit(text, room - terminal_width(ending) - DOTS));
	return concat(head, ELLIPSIS, ending, NULL);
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
	const char *qualifier = find_qualifier(text), *line = strrchr(qualifier, ':');
	char __autofree *name = xstrndup(text, (size_t)(qualifier - text));
	char __autofree *ending = xstrdup(qualifier), *head = inner_scopes(name, 0), *whole = NULL;

	if (line && terminal_width(head) + terminal_width(ending) > room)
		*(char *)mempcpy(ending, line, strlen(line) - 1) = '\0';
	free(head);
	head = inner_scopes(name, room - MIN(room, terminal_width(ending)));
	whole = concat(head, ending, NULL);
	return ellipsize_plain(whole, room);
}

static char *ellipsize_name(const char *text, size_t room, enum text_kind kind,
			    struct name_set *names)
{
	const char *line = find_qualifier(text);
	char __autofree *name = xstrndup(text, (size_t)(line - text));
	char *brief;

	if (kind == TEXT_SCRIPT_FUNCTION) {
		brief = ellipsize_script(text, room);
		if (name_set_is_clear(names, text, brief) || !name_set_has(names, text))
			return brief;
		free(brief);
	}
	/* The report waits puts a line after the name. */
	if (!line[0] || room < terminal_width(line) + DOTS + LEAST_HEAD ||
	    name_set_has(names, text) || !name_set_has(names, name))
		return name_shorten(names, text, room);
	brief = name_shorten(names, name, room - terminal_width(line));
	return reconcat(brief, brief, line, NULL);
}

char *ellipsize(const char *text, size_t room, enum text_kind kind, struct name_set *names)
{
	/* A call tree draws lines before a name, and waits an arrow. */
	size_t indent = strncmp(text, "< ", 2) ? strspn(text, "|`- ") : 2;
	char __autofree *name = NULL;

	if (kind == TEXT_PLAIN || terminal_width(text) <= room || indent + DOTS >= room)
		return ellipsize_plain(text, room);
	name = ellipsize_name(text + indent, room - indent, kind, names);
	return xasprintf("%.*s%s", (int)indent, text, name);
}
