// SPDX-License-Identifier: GPL-2.0
#include "runtime/perfmap.h"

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

/* A line that is not an entry is skipped. False if the table is full. */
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

static uint64_t checksum(struct tail *tail)
{
	size_t size = MIN(tail->offset, CHECKED);
	const char *bytes = size ? tail_read(tail, tail->offset - size, size) : NULL;

	return bytes ? XXH64(bytes, size, 0) : 0;
}

static enum jit_error take_lines(struct perfmap *map, struct jit_table *table, bool ended)
{
	struct tail *tail = &map->tail;
	struct jit_window when = tail->when;
	uint64_t start = tail->offset;

	while (tail->offset < tail->size) {
		size_t most = MIN(tail->size - tail->offset, MAX_LINE), length;
		const char *line = tail_read(tail, tail->offset, most), *newline;

		if (!line)
			return JIT_TRUNCATED;
		newline = memchr(line, '\n', most);
		/* A writer that stops at the end of a block has more in its buffer. */
		if (!newline && most < MAX_LINE && !(ended && tail->size % STDIO_BLOCK))
			return JIT_TRUNCATED;
		length = newline ? (size_t)(newline - line) : most;
		/* If the batch is a single line, the file's mtime is when that was written. */
		if (start && tail->offset == start && start + length + 1 == tail->size)
			when.from = MAX(when.from, when.written);
		if (tail->total > PERFMAP_MAX_BYTES ||
		    (!map->skipping && !take_line(table, line, length, &when)))
			return JIT_TOO_LARGE;
		map->skipping = !newline;
		tail->offset += length + !!newline;
	}
	return JIT_OK;
}

static void take_batch(struct perfmap *map, struct jit_table *table, bool ended)
{
	struct tail *tail = &map->tail;
	bool buffered = tail->size % STDIO_BLOCK == 0;
	uint64_t incomplete_from = NEVER;

	tail->error = take_lines(map, table, ended);
	if (tail->error == JIT_TOO_LARGE)
		incomplete_from = tail->when.floor;
	else if (tail->error == JIT_TRUNCATED && buffered)
		incomplete_from = tail->when.written;
	else if (tail->error == JIT_TRUNCATED)
		tail->error = JIT_OK;
	else if (!buffered)
		tail->when.floor = tail->when.from;
	table->late |= tail->error == JIT_TRUNCATED;
	jit_table_set_incomplete(table, incomplete_from);
}

void perfmap_poll(struct perfmap *map, struct jit_table *table, bool ended)
{
	struct tail *tail = &map->tail;
	uint64_t from = tail->when.from;
	bool rewritten;

	if (!tail_begin(tail))
		return;
	rewritten = tail->size < tail->offset || checksum(tail) != map->checksum;
	if (rewritten) {
		tail->offset = 0;
		map->skipping = false;
	} else if (tail->offset < map->size) {
		/* The line that was left unfinished is as old as the batch that it began in. */
		tail->when.from = from;
	}
	if (tail->when.written < map->start_time && !table->memory_used)
		tail->offset = tail->size;
	else if (tail->offset < tail->size && (rewritten || ended || tail->size != map->size))
		take_batch(map, table, ended);
	map->size = tail->size;
	map->checksum = checksum(tail);
	tail_end(tail);
}
