// SPDX-License-Identifier: GPL-2.0
#include "jit/perfmap.h"

#include <ctype.h>
#include <sys/param.h>
#include <xxhash.h>

#define MAX_LINE	(JIT_MAX_NAME + 64)
#define CHECKED		1024U
#define STDIO_BLOCK	4096

static const char *skip_blanks(const char *at, const char *end)
{
	while (at < end && (*at == ' ' || *at == '\t'))
		at++;
	return at;
}

/* A number and the blanks after it. Returns what follows, or NULL. */
static const char *parse_field(const char *at, const char *end, uint64_t *value)
{
	const char *digits, *next;

	if (end - at > 2 && at[0] == '0' && (at[1] == 'x' || at[1] == 'X'))
		at += 2;
	for (digits = at, *value = 0; at < end && isxdigit((unsigned char)*at); at++) {
		if (*value >> 60)
			return NULL;
		*value = *value << 4 | (uint64_t)(*at <= '9' ? *at - '0' : (*at | ' ') - 'a' + 10);
	}
	next = skip_blanks(at, end);
	return at == digits || next == at ? NULL : next;
}

/* A line that is not an entry is passed over. False if the table is full. */
static bool take_line(struct jit_table *table, const char *line, size_t length,
		      const struct jit_window *when)
{
	const char *end = line + length - (length && line[length - 1] == '\r');
	struct jit_code code = { .when = *when };

	line = parse_field(skip_blanks(line, end), end, &code.start);
	line = line ? parse_field(line, end, &code.size) : NULL;
	if (!line || line == end || !*line)
		return true;
	code.name = jit_table_keep_text(table, line, (size_t)(end - line));
	return jit_table_add(table, &code);
}

static uint64_t checksum(struct jit_feed *feed)
{
	size_t size = MIN(feed->offset, CHECKED);
	const char *bytes = size ? jit_feed_read(feed, feed->offset - size, size) : NULL;

	return bytes ? XXH64(bytes, size, 0) : 0;
}

static enum jit_trouble take_lines(struct perfmap *map, struct jit_table *table, bool ended)
{
	struct jit_feed *feed = &map->feed;
	struct jit_window when = feed->when;
	uint64_t start = feed->offset;

	while (feed->offset < feed->size) {
		size_t most = MIN(feed->size - feed->offset, MAX_LINE), length;
		const char *line = jit_feed_read(feed, feed->offset, most), *newline;

		if (!line)
			return JIT_TORN;
		newline = memchr(line, '\n', most);
		/* A writer that stops at the end of a block has more in its buffer. */
		if (!newline && most < MAX_LINE && !(ended && feed->size % STDIO_BLOCK))
			return JIT_TORN;
		length = newline ? (size_t)(newline - line) : most;
		/* The file's time is that of a line which came alone. */
		if (start && feed->offset == start && start + length + 1 == feed->size)
			when.from = MAX(when.from, when.written);
		if (feed->total > PERFMAP_MAX_BYTES ||
		    (!map->skipping && !take_line(table, line, length, &when)))
			return JIT_TOO_LARGE;
		map->skipping = !newline;
		feed->offset += length + !!newline;
	}
	return JIT_FINE;
}

static void take_batch(struct perfmap *map, struct jit_table *table, bool ended)
{
	struct jit_feed *feed = &map->feed;
	bool buffered = feed->size % STDIO_BLOCK == 0;
	uint64_t blind = JIT_NEVER;

	feed->trouble = take_lines(map, table, ended);
	if (feed->trouble == JIT_TOO_LARGE)
		blind = feed->when.floor;
	else if (feed->trouble == JIT_TORN && buffered)
		blind = feed->when.written;
	else if (feed->trouble == JIT_TORN)
		feed->trouble = JIT_FINE;
	else if (!buffered)
		feed->when.floor = feed->when.from;
	table->late |= feed->trouble == JIT_TORN;
	jit_table_set_blind(table, blind);
}

void perfmap_poll(struct perfmap *map, struct jit_table *table, bool ended)
{
	struct jit_feed *feed = &map->feed;
	uint64_t from = feed->when.from;
	bool rewritten;

	if (!jit_feed_begin(feed))
		return;
	rewritten = feed->size < feed->offset || checksum(feed) != map->checksum;
	if (rewritten) {
		feed->offset = 0;
		map->skipping = false;
	} else if (feed->offset < map->size) {
		/* The line that was left unfinished is as old as the batch that it began in. */
		feed->when.from = from;
	}
	if (feed->when.written < map->birth && !table->weight)
		feed->offset = feed->size;
	else if (feed->offset < feed->size && (rewritten || ended || feed->size != map->size))
		take_batch(map, table, ended);
	map->size = feed->size;
	map->checksum = checksum(feed);
	jit_feed_end(feed);
}
