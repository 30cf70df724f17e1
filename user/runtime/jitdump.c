// SPDX-License-Identifier: GPL-2.0
#include "jit/jitdump.h"

#include <sys/param.h>

#include "base/text.h"

#define MAGIC		0x4a695444
#define FLAG_TSC	1
/* V8 signs its header, and adds the size of an ELF header to the address of each line. */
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

/* What is left of a record. */
struct body {
	const char *at;
	size_t size;
};

static bool take(struct body *body, void *to, size_t size)
{
	if (body->size < size)
		return false;
	memcpy(to, body->at, size);
	body->at += size;
	body->size -= size;
	return true;
}

static bool peek(struct jit_feed *feed, void *to, size_t size)
{
	const char *bytes = jit_feed_read(feed, feed->offset, size);

	return bytes && memcpy(to, bytes, size);
}

struct jit_tsc jit_tsc_read(void)
{
	struct jit_tsc best = {};
	uint64_t least = JIT_NEVER;

	for (int i = 0; i < 4; i++) {
		uint64_t before = __builtin_ia32_rdtsc(), time = monotonic_ns();
		uint64_t taken = __builtin_ia32_rdtsc() - before;

		if (taken < least)
			best = (struct jit_tsc){ before + taken / 2, time };
		least = MIN(least, taken);
	}
	return best;
}

/* The rate is measured since the origin, over at least a millisecond. */
static void read_clocks(struct jitdump *dump)
{
	do
		dump->now = jit_tsc_read();
	while (dump->now.time - dump->origin.time < NSEC_PER_MSEC);
}

/* A record whose clock is none that we know is placed like a line of a perf map. */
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
	if (time < dump->birth || !time || time > monotonic_ns())
		return dump->feed.when;
	return (struct jit_window){ time, time, time, time };
}

static enum jit_trouble take_load(struct jitdump *dump, struct jit_table *table, struct body body,
				  size_t whole, struct jit_code *code)
{
	struct dump_load load;
	size_t length;

	if (!take(&body, &load, sizeof(load)))
		return JIT_MALFORMED;
	length = strnlen(body.at, body.size);
	if (length >= whole - sizeof(load))
		return JIT_MALFORMED;
	code->start = load.start;
	code->size = load.size;
	code->index = load.index;
	code->name = length ? jit_table_keep_text(table, body.at, length) : NULL;
	if (dump->lines_for == load.start) {
		code->lines = dump->lines;
		code->nr_lines = dump->nr_lines;
		dump->nr_lines = 0;
	}
	return jit_table_add(table, code) ? JIT_FINE : JIT_TOO_LARGE;
}

static enum jit_trouble take_move(struct jit_table *table, struct body body, struct jit_code *code)
{
	const struct jit_code *old;
	struct dump_move move;

	if (!take(&body, &move, sizeof(move)))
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
	return jit_table_add(table, code) ? JIT_FINE : JIT_TOO_LARGE;
}

/* Node.js 20 can write freed memory in place of a script's name. */
static bool is_plain(const char *text)
{
	char *escaped = text_escape(text);
	bool plain = text[0] && !strcmp(text, escaped);

	free(escaped);
	return plain;
}

/* Lines are an extra: a list that makes no sense is dropped, and the names stay. */
static void take_lines(struct jitdump *dump, struct jit_table *table, struct body body)
{
	ARRAY(struct jit_line) lines = {};
	struct jit_line line = { .file = "" };
	struct dump_lines head;
	struct dump_line entry;

	dump->nr_lines = 0;
	if (!take(&body, &head, sizeof(head)) || table->weight > JIT_MAX_WEIGHT / 2)
		return;
	while (lines.count < head.count && take(&body, &entry, sizeof(entry))) {
		uint64_t offset = entry.address - dump->line_bias - head.start;
		size_t length = strnlen(body.at, body.size);

		if (length == body.size || offset > JIT_MAX_CODE_SIZE || offset < line.offset)
			break;
		/* This name stands for the one before. */
		if (strcmp(body.at, "\xff") != 0 && strcmp(body.at, line.file) != 0) {
			if (!is_plain(body.at))
				break;
			line.file = jit_table_keep_text(table, body.at, length);
		}
		line.offset = (uint32_t)offset;
		line.number = entry.number;
		*array_push(&lines) = line;
		body.at += length + 1;
		body.size -= length + 1;
	}
	if (lines.count && lines.count == head.count) {
		dump->lines = jit_table_keep(table, lines.items, lines.count * sizeof(line));
		dump->nr_lines = (uint32_t)lines.count;
		dump->lines_for = head.start;
	}
	free(lines.items);
}

static enum jit_trouble take_record(struct jitdump *dump, struct jit_table *table)
{
	struct jit_feed *feed = &dump->feed;
	enum jit_trouble trouble = JIT_FINE;
	struct dump_record record;
	struct jit_code code = {};
	struct body body;
	size_t whole;

	if (!peek(feed, &record, sizeof(record)))
		return JIT_TORN;
	if (record.size < sizeof(record))
		return JIT_MALFORMED;
	code.when = window_of(dump, record.time);
	dump->latest = MAX(dump->latest, code.when.floor);
	if (record.size > feed->size - feed->offset)
		return JIT_TORN;
	if (feed->total > JITDUMP_MAX_BYTES)
		return JIT_TOO_LARGE;

	whole = record.size - sizeof(record);
	body.size = MIN(whole, record.kind == RECORD_LINES ? JIT_FEED_BUFFER :
			       sizeof(struct dump_load) + JIT_MAX_NAME);
	body.at = jit_feed_read(feed, feed->offset + sizeof(record), body.size);
	if (!body.at)
		return JIT_TORN;
	if (record.kind == RECORD_LOAD)
		trouble = take_load(dump, table, body, whole, &code);
	else if (record.kind == RECORD_MOVE)
		trouble = take_move(table, body, &code);
	else if (record.kind == RECORD_LINES)
		take_lines(dump, table, body);
	feed->offset += record.size;
	return trouble;
}

static enum jit_trouble take_header(struct jitdump *dump)
{
	struct dump_header header;

	if (!peek(&dump->feed, &header, sizeof(header)))
		return JIT_TORN;
	if (header.magic != MAGIC || header.version - 1 > 1 || header.size < sizeof(header) ||
	    header.flags & ~(uint64_t)FLAG_TSC)
		return JIT_MALFORMED;
	if (header.size > dump->feed.size)
		return JIT_TORN;
	dump->counts_cycles = header.flags & FLAG_TSC;
	dump->line_bias = header.padding == V8_PADDING ? V8_LINE_BIAS : 0;
	dump->feed.offset = header.size;
	return JIT_FINE;
}

void jitdump_poll(struct jitdump *dump, struct jit_table *table)
{
	struct jit_feed *feed = &dump->feed;

	if (!jit_feed_begin(feed))
		return;
	feed->trouble = feed->size < feed->offset ? JIT_MALFORMED :
			!feed->offset && feed->size ? take_header(dump) : JIT_FINE;
	if (dump->counts_cycles)
		read_clocks(dump);
	while (!feed->trouble && feed->offset < feed->size)
		feed->trouble = take_record(dump, table);
	dump->blind = feed->trouble ? dump->latest : JIT_NEVER;
	jit_feed_end(feed);
}
