// SPDX-License-Identifier: GPL-2.0
/*
 * gcc's record is gzipped JSON: [about the compiler, the passes, the messages]. It takes 100 KB for
 * a small loop, so the messages are parsed one at a time.
 *
 * The vectorizer tries a loop at each width, the widest first, and its closing message is about the
 * last attempt. That is "no vectype for stmt" for most loops of floats, since the narrowest vector
 * holds just one. So the reason is taken from the first attempt whenever the two ended differently.
 */
#include <ctype.h>
#include <jansson.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <unistd.h>
#include <zlib.h>

#include "base/idmap.h"
#include "loops/remarks_record.h"

#define MAX_MESSAGE_SIZE (256U << 20)	/* of one, with all that is nested in it */

struct gzip_input {
	int fd;
	z_stream stream;
	uint64_t limit;		/* of what may have been decompressed */
	bool ended;
	uint8_t packed[16384];
};

/* How the analysis at one width failed. */
struct attempt {
	char cause[REMARK_SIZE];	/* said by the step that gave up */
	char step[REMARK_SIZE];		/* which that was, as in "bad data dependence" */
	char other[REMARK_SIZE];	/* the last complaint of any step */
	bool gave_up;
};

struct gcc_parser {
	struct record_entries *entries;
	struct gzip_input input;
	FILE *json;
	struct idmap vectorizers;	/* the IDs of those passes */
	char reason[REMARK_SIZE];	/* for the loop at hand */
	bool has_first_reason;
};

static ssize_t gzip_read(void *cookie, char *buffer, size_t size)
{
	struct gzip_input *input = cookie;
	z_stream *stream = &input->stream;

	stream->next_out = (uint8_t *)buffer;
	stream->avail_out = (unsigned int)size;
	while (stream->avail_out == size && !input->ended) {
		int result;

		if (!stream->avail_in) {
			ssize_t got = pread(input->fd, input->packed, sizeof(input->packed),
					    (off_t)stream->total_in);

			if (got <= 0)
				return -1;
			stream->next_in = input->packed;
			stream->avail_in = (unsigned int)got;
		}
		result = inflate(stream, Z_NO_FLUSH);
		input->ended = result == Z_STREAM_END;
		if ((result != Z_OK && !input->ended) || stream->total_out > input->limit ||
		    stream->total_out > RECORD_MAX_SIZE)
			return -1;
	}
	return (ssize_t)(size - stream->avail_out);
}

/* Passes over white space, and then over @wanted if it comes next. */
static bool skip(struct gcc_parser *parser, int wanted)
{
	int next;

	while (isspace(next = getc(parser->json)))
		;
	if (next != wanted)
		ungetc(next, parser->json);
	return next == wanted;
}

static json_t *next_value(struct gcc_parser *parser)
{
	parser->input.limit = parser->input.stream.total_out + MAX_MESSAGE_SIZE;
	return json_loadf(parser->json, JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, NULL);
}

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* The first line, without its full stop. Whatever gcc printed next may be joined to a message. */
static void first_line(char text[REMARK_SIZE], const json_t *message)
{
	const json_t *part;
	size_t i, length;

	text[0] = '\0';
	json_array_foreach(json_object_get(message, "message"), i, part) {
		const char *words = json_string_value(part) ?:
				    json_string_value(json_object_get(part, "stmt")) ?:
				    text_of(part, "expr");

		length = strcspn(words, "\n");
		remark_append(text, words, length);
		if (json_is_string(part) && words[length])
			break;
	}
	for (length = strlen(text); length && strchr(". ", text[length - 1]);)
		text[--length] = '\0';
}

/* gcc files these as failures, and goes on. */
static bool is_harmless(const char *text)
{
	static const char *const starts[] = {
		"misalign = ", "step unknown", "reduc op not supported", "not consecutive access",
		"Build SLP failed", "Unknown alignment", "Unknown misalignment",
		"can't force alignment", "can't operate on partial vectors",
	};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (starts_with(text, starts[i]))
			return true;
	}
	return false;
}

/*
 * An empty failure marks where a step gave up: gcc holds its text back, in case another width
 * works. @before is the last complaint in the same scope. jansson limits the depth.
 */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void follow(struct attempt *attempt, const json_t *message, char before[REMARK_SIZE],
		   bool is_step)
{
	char __autofree *text = xcalloc(REMARK_SIZE, 1);
	const json_t *child;
	size_t i;

	json_array_foreach(json_object_get(message, "children"), i, child)
		follow(attempt, child, text, false);
	if (strcmp(text_of(message, "kind"), "failure") != 0)
		return;
	first_line(text, message);
	if (!text[0]) {
		if (before[0] || attempt->step[0])
			memcpy(attempt->cause, before, REMARK_SIZE);
		attempt->step[0] = '\0';
		attempt->gave_up = true;
	} else if (!is_harmless(text)) {
		memcpy(is_step && attempt->gave_up ? attempt->step : attempt->other, text,
		       REMARK_SIZE);
		/* This one is fatal only later, if the cost model allows no test at run time. */
		if (!starts_with(text, "versioning for alias"))
			memcpy(before, text, REMARK_SIZE);
	}
}

static void read_attempts(struct gcc_parser *parser, const json_t *scope)
{
	char text[REMARK_SIZE], before[REMARK_SIZE] = "";
	struct attempt first = {}, last = {}, *attempt = &first;
	const json_t *child;
	size_t i;

	json_array_foreach(json_object_get(scope, "children"), i, child) {
		first_line(text, child);
		if (starts_with(text, "***** Re-trying")) {
			last = (struct attempt){};
			attempt = &last;
			before[0] = '\0';
		}
		follow(attempt, child, before, true);
	}
	parser->reason[0] = '\0';
	if (attempt == &last &&
	    (strcmp(first.step, last.step) != 0 || strcmp(first.cause, last.cause) != 0))
		memcpy(parser->reason,
		       first.cause[0] ? first.cause : first.step[0] ? first.step : first.other,
		       REMARK_SIZE);
	parser->has_first_reason = parser->reason[0];
}

static bool add_verdict(struct gcc_parser *parser, const json_t *message, enum entry_kind kind,
			const char *text)
{
	const json_t *location = json_object_get(message, "location");
	double line = json_number_value(json_object_get(location, "line"));
	bool fits = line < 1 || line > UINT32_MAX ||
		    record_add(parser->entries, kind, (uint32_t)line, text_of(message, "function"),
			       text_of(location, "file"), text);

	parser->reason[0] = '\0';
	parser->has_first_reason = false;
	return fits;
}

static bool read_message(struct gcc_parser *parser, const json_t *message)
{
	const char *kind = text_of(message, "kind");
	char text[REMARK_SIZE];

	if (!idmap_has(&parser->vectorizers, strtoull(text_of(message, "pass"), NULL, 16), 0))
		return true;
	first_line(text, message);
	if (!strcmp(kind, "success") && starts_with(text, "loop vectorized"))
		return add_verdict(parser, message, ENTRY_VECTORIZED, text);
	if (starts_with(text, "couldn't vectorize loop"))
		return add_verdict(parser, message, ENTRY_SCALAR,
				   parser->reason[0] ? parser->reason : text);
	if (strstr(text, "analyze_loop_nest"))
		read_attempts(parser, message);
	else if (!strcmp(kind, "failure") && text[0] && !parser->has_first_reason)
		memcpy(parser->reason, text, REMARK_SIZE);
	return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void find_vectorizers(struct gcc_parser *parser, const json_t *passes)
{
	const json_t *pass;
	size_t i;

	json_array_foreach(passes, i, pass) {
		if (!strcmp(text_of(pass, "name"), "vect"))
			idmap_get(&parser->vectorizers, strtoull(text_of(pass, "id"), NULL, 16), 0);
		find_vectorizers(parser, json_object_get(pass, "children"));
	}
}

static bool read_head(struct gcc_parser *parser)
{
	json_auto_t *about = skip(parser, '[') ? next_value(parser) : NULL;
	json_auto_t *passes = about && skip(parser, ',') ? next_value(parser) : NULL;

	find_vectorizers(parser, passes);
	return passes && !strcmp(text_of(about, "format"), "1") &&
	       record_add(parser->entries, ENTRY_VERSION, 0, NULL, NULL,
			  text_of(json_object_get(about, "generator"), "version"));
}

static bool read_messages(struct gcc_parser *parser)
{
	if (!skip(parser, ',') || !skip(parser, '['))
		return false;
	if (skip(parser, ']'))
		return true;
	do {
		json_auto_t *message = next_value(parser);

		if (!message || !read_message(parser, message))
			return false;
	} while (skip(parser, ','));
	return skip(parser, ']');
}

bool record_parse_gcc(struct record_entries *entries, int fd)
{
	struct gcc_parser parser = {
		.entries = entries, .input = { .fd = fd, .limit = MAX_MESSAGE_SIZE },
	};
	bool whole = false;

	if (inflateInit2(&parser.input.stream, MAX_WBITS + 16) != Z_OK)
		return false;
	parser.json = fopencookie(&parser.input, "r", (cookie_io_functions_t){ .read = gzip_read });
	if (parser.json) {
		__fsetlocking(parser.json, FSETLOCKING_BYCALLER);
		/* The sandbox could not open /dev/urandom for a seed. */
		json_object_seed((size_t)monotonic_ns() | 1);
		whole = read_head(&parser) && read_messages(&parser) && skip(&parser, ']') &&
			skip(&parser, EOF) && parser.input.ended && !ferror(parser.json);
		fclose(parser.json);
	}
	inflateEnd(&parser.input.stream);
	idmap_free(&parser.vectorizers);
	return whole;
}
