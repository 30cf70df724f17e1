// SPDX-License-Identifier: GPL-2.0
#include "symbols/name_syntax.h"

#include <sys/param.h>

#include "base/array.h"

#define ANONYMOUS	"(anonymous namespace)::"
#define CLONE		" [clone "
#define DIGITS		"0123456789"

struct bracket {
	uint32_t at;
	uint32_t trait;		/* where " as " is within it, or 0 */
	bool is_scope;		/* "<T as Read>", "<lambda>" or "(*T)", and no list of arguments */
};

struct parser {
	struct name_syntax *name;
	size_t depth;		/* in brackets that are no scope */
	size_t after_space;

	ARRAY(struct bracket) open;
};

/* The length of the first of @words that @text begins with, or 0. */
static size_t prefix_of(const char *text, const char *const *words)
{
	for (; *words; words++) {
		if (!strncmp(text, *words, strlen(*words)))
			return strlen(*words);
	}
	return 0;
}

#define PREFIX(text, ...) prefix_of(text, (const char *const[]){ __VA_ARGS__, NULL })

/* The brackets of "operator<<" and "operator()" open nothing, and "operator bool" is one name. */
static size_t operator_length(const char *text)
{
	size_t length = PREFIX(text, "operator");

	if (!length || name_is_word_byte(text[length]))
		return 0;
	if (text[length] == ' ' && name_is_word_byte(text[length + 1]))
		return strcspn(text, "(");
	length += PREFIX(text + length, "<=>", "<<=", ">>=", "->*", "()", "[]", "<<", ">>", "<=",
			 ">=", "->", "<", ">");
	return length + !!PREFIX(text + length, " <");
}

static bool opens_scope(const char *text, size_t at)
{
	if (text[at] == '(')
		return at && text[at - 1] == '.' && text[at + 1] == '*';
	return text[at] == '<' && (!at || text[at - 1] == '.' || (at == 1 && text[0] == '<'));
}

static void open_bracket(struct parser *parser, size_t at)
{
	struct name_syntax *name = parser->name;
	bool is_scope = !parser->depth && opens_scope(name->text, at);
	bool is_parenthesis = name->text[at] == '(';

	*array_push(&parser->open) = (struct bracket){ (uint32_t)at, 0, is_scope };
	if (is_scope)
		name->skips[at] = (uint32_t)at + 1 + is_parenthesis;
	else if (!parser->depth++ && is_parenthesis && at && name->text[at - 1] == '>')
		name->start = name->start ?: parser->after_space;	/* of templates alone */
}

static void close_scope(struct name_syntax *name, struct bracket open, uint32_t end)
{
	name->skips[end - 1] = end;
	if (open.trait)
		name->skips[open.trait] = end;
	if (open.at && PREFIX(name->text + open.at, "<locals>."))
		name->skips[open.at - 1] = end;
}

static void close_list(struct parser *parser, uint32_t at, uint32_t end)
{
	struct name_syntax *name = parser->name;
	const char *text = name->text, *before = text + at - !!at;
	bool is_clone = PREFIX(before, CLONE);

	parser->depth--;
	if (text[at] == '{') {
		if (PREFIX(text + end, "::operator()"))
			name->skips[end] = end + strlen("::operator()");
		return;
	}
	if (PREFIX(text + at, ANONYMOUS)) {
		name->skips[at] = *before == ':' || parser->depth ? end + 2 : 0;
		return;
	}
	name->skips[at] = end;
	if (at >= 2 && PREFIX(text + at - 2, "::<"))
		name->skips[at - 2] = end;
	if (is_clone) {
		name->skips[at - 1] = at - 1 + strlen(CLONE);
		name->skips[end - 1] = end;
		name->is_cold |= PREFIX(before, CLONE ".cold") != 0;
	}
	if (parser->depth)
		return;
	if (is_clone || (PREFIX(before, " (") && !text[end]))
		name->ending = MIN(name->ending, at - 1);
	else if (at && !PREFIX(text + at, "[abi:"))
		name->marks[at] |= NAME_ARGUMENTS;
}

/* An expression such as "(N)<(2)" can leave a '<' open, or have a '>' that closes nothing. */
static void close_bracket(struct parser *parser, size_t at)
{
	const char *text = parser->name->text;
	int opening = text[at] == ')' ? '(' : text[at] - 2;

	while (parser->open.count) {
		struct bracket open = parser->open.items[parser->open.count - 1];

		if (text[open.at] != opening && text[open.at] != '<')
			return;
		parser->open.count--;
		if (text[open.at] != opening) {
			parser->depth -= !open.is_scope;
			continue;
		}
		if (open.is_scope)
			close_scope(parser->name, open, (uint32_t)at + 1);
		else
			close_list(parser, open.at, (uint32_t)at + 1);
		return;
	}
}

/* Of ".isra.0" and the like, which a compiler adds to the copies that it makes; or 0. */
static size_t suffix_length(const char *text)
{
	size_t word = PREFIX(text, ".isra.", ".constprop.", ".part.", ".lto_priv.", ".llvm.",
			     ".__uniq.", ".specialized.", ".");
	size_t digits = strspn(text + word, DIGITS);
	size_t length = digits ? word + digits : PREFIX(text, ".cold", ".localalias", ".abi0");

	return length && strchr(". ", text[length]) ? length : 0;
}

static void add_tail(struct name_syntax *name, size_t at)
{
	if (at >= name->length || strchr(DIGITS, name->text[at]))
		return;
	name->marks[at] |= NAME_TAIL;
	name->own = at;
}

static size_t take_space(struct parser *parser, size_t at)
{
	struct name_syntax *name = parser->name;
	const char *text = name->text + at;
	size_t length = PREFIX(text, " const", " volatile", " &&", " &");

	if (length && !name_is_word_byte(text[length])) {
		name->skips[at] = (uint32_t)(at + length);
		return length;
	}
	if (parser->open.count && PREFIX(text, " as "))
		parser->open.items[parser->open.count - 1].trait = (uint32_t)at;
	if (name_is_word_byte(text[1]) || PREFIX(text + 1, ANONYMOUS)) {
		add_tail(name, at + 1);
		parser->after_space = at + 1;
	}
	return 1;
}

/* Takes punctuation outside all lists, and returns its length. */
static size_t take_separator(struct parser *parser, size_t at)
{
	struct name_syntax *name = parser->name;
	const char *text = name->text + at;
	size_t length = text[0] == '.' ? suffix_length(text) : 0;

	/* A perf map has "JS:*fib /src/a.js:1:13" and "py::fib:/src/a.py". */
	if (PREFIX(text, " /", ":/", " node:", " file:", ":<frozen ")) {
		name->skips[at] = (uint32_t)name->length;
		return name->length - at;
	}
	if (length) {
		name->skips[at] = (uint32_t)(at + length);
		/* In Go or Python it is a function called cold. */
		if (PREFIX(text, ".cold")) {
			name->is_cold = true;
			name->marks[at + 1] |= NAME_TAIL;
		}
		return length;
	}
	if (text[0] == ' ')
		return take_space(parser, at);
	length = PREFIX(text, "::", ":*", ":~", ":^", ":+", ":", ".", "/", "$");
	if (length && !PREFIX(text, "::<"))
		add_tail(name, at + length);
	return length ?: 1;
}

/* Returns the length of what it took. */
static size_t take(struct parser *parser, size_t at)
{
	const char *text = parser->name->text + at;
	size_t length = 0;

	while (name_is_word_byte(text[length]))
		length++;
	if (length)
		return operator_length(text) ?: length;
	if (text[0] == '-' && text[1] == '>')
		return 2;
	if (strchr("<([{", text[0]))
		open_bracket(parser, at);
	else if (strchr(">)]}", text[0]))
		close_bracket(parser, at);
	else if (!parser->depth)
		return take_separator(parser, at);
	return 1;
}

void name_parse(struct name_syntax *name, const char *text)
{
	struct parser parser = { .name = name };
	size_t length = strlen(text);

	*name = (struct name_syntax){
		.text = text, .length = length, .ending = length,
		.marks = xcalloc(length + 1, sizeof(*name->marks)),
		.skips = xcalloc(length + 1, sizeof(*name->skips)),
	};
	for (size_t at = 0; at < length;) {
		bool is_outer = !parser.depth;

		for (size_t end = at + take(&parser, at); at < end; at++)
			name->marks[at] |= is_outer ? NAME_OUTER : 0;
	}
	for (size_t at = 0; at < name->start; at++)
		name->marks[at] &= NAME_ARGUMENTS;
	name->marks[length] |= NAME_OUTER;
	name->own_end = MIN(name->own + 1, length);
	while (name->own_end < length && !name->skips[name->own_end])
		name->own_end++;
	free(parser.open.items);
}

void name_free(struct name_syntax *name)
{
	free(name->marks);
	free(name->skips);
}
