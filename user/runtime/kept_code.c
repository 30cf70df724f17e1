// SPDX-License-Identifier: GPL-2.0
#include "runtime/kept_code.h"

#include <sys/param.h>

#define LEAST_SAMPLES		10
#define BYTES_PER_SAMPLE	256
#define MAX_HELD		(16U << 20)
#define MAX_WRITTEN		(16U << 20)
#define MAX_ATTEMPTS		2
#define ROW_BYTES		(TB7_MAX_TEXT / 2)
#define DIGITS			"0123456789abcdef"

bool kept_code_wants_copy(const struct code_keeper *keeper, const struct kept_code *code)
{
	if (code->copy.size || code->attempts >= MAX_ATTEMPTS || keeper->written >= MAX_WRITTEN)
		return false;
	if (code->samples >= LEAST_SAMPLES)
		return keeper->held < 2UL * MAX_HELD;
	return !code->attempts && keeper->held < MAX_HELD;
}

void kept_code_take_copy(struct code_keeper *keeper, struct kept_code *code, struct code_copy copy)
{
	code->attempts++;
	if (!copy.bytes || !copy.size) {
		free(copy.bytes);
		return;
	}
	code->copy = copy;
	keeper->held += copy.size;
}

static void drop_bytes(struct code_keeper *keeper, struct kept_code *code)
{
	keeper->held -= code->copy.bytes ? code->copy.size : 0;
	free(code->copy.bytes);
	code->copy.bytes = NULL;
}

static void write_place(struct code_keeper *keeper, const struct kept_code *code,
			const struct kept_place *place)
{
	uint64_t offset = place->address - code->copy.address;

	if (code->row && offset < code->copy.size)
		tb7_add(keeper->writer, TB7_PLACEMENTS,
			&(struct tb7_placement){ place->location, code->row, offset });
}

void kept_code_place(struct code_keeper *keeper, struct kept_code *code, uint32_t location,
		     uint64_t address)
{
	struct kept_place *place = array_push(&code->places);

	*place = (struct kept_place){ location, address };
	write_place(keeper, code, place);
}

static void take_back(struct code_keeper *keeper, const struct kept_code *code, uint32_t location)
{
	if (code->row)
		tb7_add(keeper->writer, TB7_PLACEMENTS,
			&(struct tb7_placement){ .location = location });
}

void kept_code_unplace(struct code_keeper *keeper, struct kept_code *code, uint32_t location)
{
	for (size_t i = code->places.count; i--;) {
		if (code->places.items[i].location != location)
			continue;
		code->places.items[i] = code->places.items[--code->places.count];
		take_back(keeper, code, location);
		return;
	}
}

bool kept_code_is_due(const struct code_keeper *keeper, const struct kept_code *code)
{
	return code->copy.bytes && keeper->written + code->copy.size <= MAX_WRITTEN &&
	       code->samples >= MAX(LEAST_SAMPLES, code->copy.size / BYTES_PER_SAMPLE);
}

/* Writes from @offset to the next source line, and returns how many bytes that was. */
static size_t write_row(struct code_keeper *keeper, struct kept_code *code, size_t offset)
{
	const struct jit_code *announced = code->announced;
	uint64_t address = code->copy.address + offset;
	const struct jit_line *line = announced ? jit_code_line(announced, address) : NULL;
	size_t next = line ? (size_t)(line - announced->lines) + 1 : 0;
	size_t size = MIN(code->copy.size - offset, ROW_BYTES);
	char __autofree *text = NULL;
	uint32_t row;

	if (announced && next < announced->nr_lines)
		size = MIN(size, announced->start + announced->lines[next].offset - address);
	text = xcalloc(2 * size + 1, 1);
	for (size_t i = 0; i < size; i++) {
		text[2 * i] = DIGITS[code->copy.bytes[offset + i] >> 4];
		text[2 * i + 1] = DIGITS[code->copy.bytes[offset + i] & 15];
	}
	row = tb7_add(keeper->writer, TB7_CODE, &(struct tb7_code){
		address, offset ? TB7_CODE_CONTINUES : 0, line ? line->file : NULL,
		line ? line->number : 0, text });
	code->row = code->row ?: row;
	/* A jitdump chooses the files' names, and can give one to each byte. */
	keeper->written += size + (line ? strlen(line->file) / 16 : 0);
	return size;
}

void kept_code_write(struct code_keeper *keeper, struct kept_code *code)
{
	for (size_t offset = 0; offset < code->copy.size;) {
		if (keeper->written >= MAX_WRITTEN)
			code->announced = NULL;
		offset += write_row(keeper, code, offset);
	}
	drop_bytes(keeper, code);
	array_for_each(place, &code->places)
		write_place(keeper, code, place);
}

void kept_code_withdraw(struct code_keeper *keeper, struct kept_code *code)
{
	array_for_each(place, &code->places)
		take_back(keeper, code, place->location);
	drop_bytes(keeper, code);
	code->places.count = 0;
	code->row = 0;
	code->attempts = MAX_ATTEMPTS;
}

void kept_code_free(struct code_keeper *keeper, struct kept_code *code)
{
	drop_bytes(keeper, code);
	free(code->places.items);
}
