// SPDX-License-Identifier: GPL-2.0
#include "runtime/jitdump.h"

#include <sys/param.h>

#include "base/bytes.h"
#include "base/text.h"

#define MAGIC		0x4a695444
#define FLAG_TSC	1
/* V8, known by the padding in its header, adds an ELF header's size to each line's address. */
#define V8_PADDING	0xdeadbeef
#define V8_LINE_BIAS	64

enum { RECORD_LOAD, RECORD_MOVE, RECORD_LINES };

struct dump_header {
	uint32_t magic, version, size, machine, padding, pid;
	uint64_t time, flags;
};

struct dump_record {
	uint32_t kind, size;
	uint64_t time;
};

struct dump_load {
	uint32_t pid, tid;
	uint64_t vma, start, size, index;
};

struct dump_move {
	uint32_t pid, tid;
	uint64_t vma, old_start, start, size, index;
};

struct dump_lines {
	uint64_t start, count;
};

struct dump_line {
	uint64_t address;
	uint32_t number, column;
};

static bool peek(struct tail *tail, void *to, size_t size)
{
	const char *bytes = tail_read(tail, tail->offset, size);

	return bytes && memcpy(to, bytes, size);
}

/* The rate is measured since the origin, over at least a millisecond. */
static void read_clocks(struct jitdump *dump)
{
	do
		dump->now = x86_tsc_read();
	while (dump->now.time - dump->origin.time < NSEC_PER_MSEC);
}

/* A record with an unknown clock is dated by its batch, as a line of a perf map is. */
static struct jit_window window_of(const struct jitdump *dump, uint64_t stamp)
{
	uint64_t time = stamp - dump->clock_offset;

	if (dump->counts_cycles) {
		double age = (double)(int64_t)(dump->now.cycles - stamp) *
			     (double)(dump->now.time - dump->origin.time) /
			     (double)(dump->now.cycles - dump->origin.cycles);

		time = age >= 0 && age < (double)dump->now.time ?
		       dump->now.time - (uint64_t)age : 0;
	}
	if (time < dump->start_time || !time || time > monotonic_ns())
		return dump->tail.when;
	return (struct jit_window){ time, time, time, time };
}

static enum jit_error take_load(struct jitdump *dump, struct jit_table *table, struct bytes body,
				size_t whole, struct jit_code *code)
{
	struct dump_load load;
	size_t length;

	if (!bytes_copy(&body, &load, sizeof(load)))
		return JIT_MALFORMED;
	length = strnlen((const char *)body.at, body.left);
	if (length >= whole - sizeof(load))
		return JIT_MALFORMED;
	code->start = load.start;
	code->size = load.size;
	code->index = load.index;
	code->name = length ? jit_table_keep_text(table, (const char *)body.at, length) : NULL;
	code->dump_fd = dump->tail.fd;
	if (load.size < whole - sizeof(load) - length && length < body.left)
		code->dump_offset =
			dump->tail.offset + sizeof(struct dump_record) + sizeof(load) + length + 1;
	if (dump->lines_for == load.start) {
		code->lines = dump->lines;
		code->nr_lines = dump->nr_lines;
		dump->nr_lines = 0;
	}
	return jit_table_add(table, code) ? JIT_OK : JIT_TOO_LARGE;
}

static enum jit_error take_move(struct jit_table *table, struct bytes body, struct jit_code *code)
{
	const struct jit_code *old;
	struct dump_move move;

	if (!bytes_copy(&body, &move, sizeof(move)))
		return JIT_MALFORMED;
	old = jit_table_find(table, move.old_start, move.index);
	code->start = move.old_start;
	code->size = move.size;
	if (!jit_table_add(table, code))
		return JIT_TOO_LARGE;
	code->start = move.start;
	code->index = move.index;
	if (old) {
		code->name = old->name;
		code->lines = old->lines;
		code->nr_lines = old->nr_lines;
	}
	return jit_table_add(table, code) ? JIT_OK : JIT_TOO_LARGE;
}

/* Node.js 20 can write freed memory in place of a script's name. */
static bool is_plain(const char *text)
{
	char __autofree *escaped = text_escape(text);

	return text[0] && !strcmp(text, escaped);
}

/* Lines are an extra: a list that makes no sense is dropped, and the names stay. */
static void take_lines(struct jitdump *dump, struct jit_table *table, struct bytes body)
{
	__autofree ARRAY(struct jit_line) lines = {};
	struct jit_line line = { .file = "" };
	struct dump_lines head;
	struct dump_line entry;

	dump->nr_lines = 0;
	if (!bytes_copy(&body, &head, sizeof(head)) || table->memory_used > JIT_MAX_MEMORY / 2)
		return;
	while (lines.count < head.count && bytes_copy(&body, &entry, sizeof(entry))) {
		uint64_t offset = entry.address - dump->line_bias - head.start;
		const char *file = bytes_text(body, 0);

		if (!file || offset > JIT_MAX_CODE_SIZE || offset < line.offset)
			break;
		/* A name of 0xff means the same file as in the previous entry. */
		if (strcmp(file, "\xff") != 0 && strcmp(file, line.file) != 0) {
			if (!is_plain(file))
				break;
			line.file = jit_table_keep_text(table, file, strlen(file));
		}
		line.offset = (uint32_t)offset;
		line.number = entry.number;
		*array_push(&lines) = line;
		bytes_take(&body, strlen(file) + 1);
	}
	if (lines.count && lines.count == head.count) {
		dump->lines = jit_table_keep(table, lines.items, lines.count * sizeof(line));
		dump->nr_lines = (uint32_t)lines.count;
		dump->lines_for = head.start;
	}
}

static enum jit_error take_record(struct jitdump *dump, struct jit_table *table)
{
	struct tail *tail = &dump->tail;
	enum jit_error error = JIT_OK;
	struct dump_record record;
	struct jit_code code = {};
	struct bytes body;
	size_t whole;

	if (!peek(tail, &record, sizeof(record)))
		return JIT_TRUNCATED;
	if (record.size < sizeof(record))
		return JIT_MALFORMED;
	code.when = window_of(dump, record.time);
	dump->latest = MAX(dump->latest, code.when.floor);
	if (record.size > tail->size - tail->offset)
		return JIT_TRUNCATED;
	if (tail->total > JITDUMP_MAX_BYTES)
		return JIT_TOO_LARGE;

	whole = record.size - sizeof(record);
	body.left = MIN(whole, record.kind == RECORD_LINES ? TAIL_MAX_READ :
			       sizeof(struct dump_load) + JIT_MAX_NAME);
	body.at = (const uint8_t *)tail_read(tail, tail->offset + sizeof(record), body.left);
	if (!body.at)
		return JIT_TRUNCATED;
	if (record.kind == RECORD_LOAD)
		error = take_load(dump, table, body, whole, &code);
	else if (record.kind == RECORD_MOVE)
		error = take_move(table, body, &code);
	else if (record.kind == RECORD_LINES)
		take_lines(dump, table, body);
	tail->offset += record.size;
	return error;
}

static enum jit_error take_header(struct jitdump *dump)
{
	struct dump_header header;

	if (!peek(&dump->tail, &header, sizeof(header)))
		return JIT_TRUNCATED;
	if (header.magic != MAGIC || header.version - 1 > 1 || header.size < sizeof(header) ||
	    header.flags & ~(uint64_t)FLAG_TSC)
		return JIT_MALFORMED;
	if (header.size > dump->tail.size)
		return JIT_TRUNCATED;
	dump->counts_cycles = header.flags & FLAG_TSC;
	dump->line_bias = header.padding == V8_PADDING ? V8_LINE_BIAS : 0;
	dump->tail.offset = header.size;
	return JIT_OK;
}

void jitdump_poll(struct jitdump *dump, struct jit_table *table)
{
	struct tail *tail = &dump->tail;

	if (!tail_begin(tail))
		return;
	tail->error = tail->size < tail->offset ? JIT_MALFORMED :
		      !tail->offset && tail->size ? take_header(dump) : JIT_OK;
	if (dump->counts_cycles)
		read_clocks(dump);
	while (!tail->error && tail->offset < tail->size)
		tail->error = take_record(dump, table);
	dump->incomplete_from = tail->error ? dump->latest : NEVER;
	tail_end(tail);
}
