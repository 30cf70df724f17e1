// SPDX-License-Identifier: GPL-2.0
/*
 * clang's record is a stream of YAML documents, one for each remark. The vectorizer gives its
 * reasons first, each at the statement that is to blame, and then its verdict, at the loop.
 */
#include <unistd.h>
#include <yaml.h>

#include "loops/remarks_record.h"

#define MAX_DEPTH 8	/* clang uses 4, and libyaml's time grows with the square */

enum field { TAG, PASS, NAME, FUNCTION, SOURCE, LINE, INSTRUCTIONS, NR_FIELDS };

struct clang_parser {
	struct record_entries *entries;
	int fd;
	uint64_t offset;

	/* Of the document at hand. A key is NULL in a sequence, and before it has been read. */
	unsigned int depth;
	char *keys[MAX_DEPTH + 1];
	bool is_mapping[MAX_DEPTH + 1];
	char *fields[NR_FIELDS];
	char text[REMARK_SIZE];

	char *reason, *reason_function;		/* the first since the last verdict */
};

static int read_input(void *context, unsigned char *buffer, size_t size, size_t *got)
{
	struct clang_parser *parser = context;
	ssize_t result = pread(parser->fd, buffer, size, (off_t)parser->offset);

	*got = result > 0 ? (size_t)result : 0;
	parser->offset += *got;
	return result >= 0 && parser->offset <= RECORD_MAX_SIZE;
}

static void replace(char **text, const char *with)
{
	free(*text);
	*text = with ? xstrdup(with) : NULL;
}

static bool is(const char *text, const char *wanted)
{
	return text && wanted && !strcmp(text, wanted);
}

static void take_value(struct clang_parser *parser, const char *key, const char *value)
{
	static const struct {
		unsigned int depth;
		const char *within, *key;
	} places[NR_FIELDS] = {
		[PASS]		= { 1, NULL, "Pass" },
		[NAME]		= { 1, NULL, "Name" },
		[FUNCTION]	= { 1, NULL, "Function" },
		[SOURCE]	= { 2, "DebugLoc", "File" },
		[LINE]		= { 2, "DebugLoc", "Line" },
		[INSTRUCTIONS]	= { 3, "Args", "NumInstructions" },
	};

	for (size_t i = 0; i < NR_FIELDS; i++) {
		if (places[i].depth == parser->depth && is(key, places[i].key) &&
		    (!places[i].within || is(parser->keys[1], places[i].within)))
			replace(&parser->fields[i], value);
	}
	if (parser->depth == 3 && is(parser->keys[1], "Args"))
		remark_append(parser->text, value, strlen(value));
}

static void take_scalar(struct clang_parser *parser, const char *value)
{
	char **key = &parser->keys[parser->depth];

	if (*key) {
		take_value(parser, *key, value);
		replace(key, NULL);
	} else if (parser->is_mapping[parser->depth]) {
		replace(key, value);
	}
}

static bool add(struct clang_parser *parser, enum entry_kind kind, enum field field,
		const char *text)
{
	uint64_t number;

	if (!parser->fields[field] || !parse_u64(parser->fields[field], &number) ||
	    number > UINT32_MAX)
		return true;
	return record_add(parser->entries, kind, (uint32_t)number, parser->fields[FUNCTION],
			  parser->fields[SOURCE], text);
}

static bool take_remark(struct clang_parser *parser)
{
	const char *tag = parser->fields[TAG] ?: "", *name = parser->fields[NAME] ?: "";
	const char *pass = parser->fields[PASS], *function = parser->fields[FUNCTION] ?: "";
	bool fits;

	if (is(pass, "asm-printer") && is(name, "InstructionCount"))
		return add(parser, ENTRY_INSTRUCTIONS, INSTRUCTIONS, NULL);
	/* The reasons have no pass if a pragma asked for the loop to be vectorized. */
	if ((!is(pass, "loop-vectorize") && !is(pass, "")) || strstr(name, "Interleaving"))
		return true;
	if (!is(parser->reason_function, function))
		replace(&parser->reason, NULL);
	replace(&parser->reason_function, function);
	for (char *newline; (newline = strchr(parser->text, '\n'));)
		*newline = ' ';

	/* No verdict follows for a loop that a pragma has excluded. */
	if (!strncmp(tag, "!Analysis", strlen("!Analysis")) && !is(name, "AllDisabled")) {
		if (!parser->reason)
			replace(&parser->reason, parser->text);
		return true;
	}
	if (is(tag, "!Passed") && is(name, "Vectorized"))
		fits = add(parser, ENTRY_VECTORIZED, LINE, parser->text);
	else
		fits = add(parser, ENTRY_SCALAR, LINE, parser->reason ?: parser->text);
	replace(&parser->reason, NULL);
	return fits;
}

static void forget_remark(struct clang_parser *parser)
{
	for (size_t i = 0; i < NR_FIELDS; i++)
		replace(&parser->fields[i], NULL);
	for (size_t i = 0; i <= MAX_DEPTH; i++)
		replace(&parser->keys[i], NULL);
	parser->text[0] = '\0';
}

static bool take_event(struct clang_parser *parser, const yaml_event_t *event)
{
	bool is_mapping = event->type == YAML_MAPPING_START_EVENT, whole;

	switch (event->type) {
	case YAML_MAPPING_START_EVENT:
	case YAML_SEQUENCE_START_EVENT:
		if (parser->depth == MAX_DEPTH)
			return false;
		if (is_mapping && !parser->depth)
			replace(&parser->fields[TAG], (char *)event->data.mapping_start.tag);
		parser->is_mapping[++parser->depth] = is_mapping;
		return true;
	case YAML_MAPPING_END_EVENT:
	case YAML_SEQUENCE_END_EVENT:
		replace(&parser->keys[--parser->depth], NULL);
		return true;
	case YAML_SCALAR_EVENT:
		take_scalar(parser, (char *)event->data.scalar.value);
		return true;
	case YAML_DOCUMENT_END_EVENT:
		/* clang ends each with "...", so one that lacks that was cut short. */
		whole = !event->data.document_end.implicit && take_remark(parser);
		forget_remark(parser);
		return whole;
	default:
		return event->type != YAML_ALIAS_EVENT;
	}
}

bool record_parse_clang(struct record_entries *entries, int fd)
{
	struct clang_parser parser = { .entries = entries, .fd = fd };
	bool good = true, ended = false;
	yaml_parser_t yaml;
	yaml_event_t event;

	if (!yaml_parser_initialize(&yaml))
		return false;
	yaml_parser_set_input(&yaml, read_input, &parser);
	while (good && !ended && yaml_parser_parse(&yaml, &event)) {
		good = take_event(&parser, &event);
		ended = event.type == YAML_STREAM_END_EVENT;
		yaml_event_delete(&event);
	}
	yaml_parser_delete(&yaml);
	forget_remark(&parser);
	free(parser.reason);
	free(parser.reason_function);
	return ended;
}
