// SPDX-License-Identifier: GPL-2.0
#include "loops/statements.h"

#include <ctype.h>
#include <strings.h>

#define MAX_BODY	1000	/* lines */
#define MAX_COLUMNS	400	/* that are looked at */
#define TAB_WIDTH	8

static bool is_word(const char *text, size_t length, const char *word)
{
	return length == strlen(word) && !strncasecmp(text, word, length);
}

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (length < MAX_COLUMNS &&
	       (isalnum((unsigned char)text[length]) || text[length] == '_'))
		length++;
	return length;
}

static bool begins_comment(const char *at)
{
	return (at[0] == '/' && (at[1] == '/' || at[1] == '*')) ||
	       (at[0] == '!' && (at[1] == ' ' || at[1] == '$'));
}

unsigned int statements_on(struct source_lines source, uint32_t line)
{
	static const char *const keywords[] = { "for", "while", "do", "forall", "loop" };
	const char *text = line && line <= source.count ? source.items[line - 1] : "";
	unsigned int count = 0;
	size_t length;

	for (const char *at = text; *at && at - text < MAX_COLUMNS && !begins_comment(at);
	     at += length ?: 1) {
		length = word_length(at);
		if (is_word(at, length, "end") && at == text + strspn(text, " \t"))
			return 0;
		for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
			count += is_word(at, length, keywords[i]);
	}
	return count;
}

/* The column of its statement, after any number that labels it. SIZE_MAX if it has none. */
static size_t indent_of(const char *text)
{
	const char *at = text;
	size_t column = 0;

	/* Fixed-form Fortran marks a comment with a C. */
	if (is_word(text, word_length(text), "c"))
		return SIZE_MAX;
	for (; column < MAX_COLUMNS && *at && strchr(" \t0123456789", *at); at++)
		column += *at == '\t' ? TAB_WIDTH - column % TAB_WIDTH : 1;
	if (!*at || strchr("#!/*{\r", *at) || !strcmp(at + word_length(at), ":"))
		return SIZE_MAX;
	return column;
}

uint32_t statement_around(struct source_lines source, uint32_t line)
{
	const char *text = line && line <= source.count ? source.items[line - 1] : "";
	const char *first = text + strspn(text, " \t");
	size_t least = indent_of(text);

	if (least == SIZE_MAX)
		return 0;
	/* The end of a block is inside it. */
	if ((*first == '}' || !strncasecmp(first, "end", 3)) && !statements_on(source, line))
		least++;
	for (uint32_t at = line - 1; at && least && line - at <= MAX_BODY; at--) {
		size_t indent = indent_of(source.items[at - 1]);

		if (indent >= least)
			continue;
		if (statements_on(source, at))
			return at;
		least = indent;
	}
	return 0;
}
