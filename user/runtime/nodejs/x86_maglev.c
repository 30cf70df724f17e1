// SPDX-License-Identifier: GPL-2.0
/*
 * Maglev's code has no table of source positions. But most of its calls and checks have an exit, by
 * which it can be deoptimized, and each exit has a translation: the interpreter's frames that are
 * to take its place. These are V8 13.6's formats.
 */
#include <sys/param.h>

#include "runtime/nodejs/marks.h"

#define CODE_STREAM		32
#define CODE_METADATA_SIZE	60
#define MOST_CODE		(1U << 20)
#define MOST_FUNCTIONS		256
#define MOST_INSTRUCTIONS	(1U << 20)	/* of all the translations */
#define JUMP_SIZE		6		/* of a conditional one, with 32 bits */

/* Elements of the DeoptimizationData, and then of each of its exits. */
#define TRANSLATIONS		0
#define FIRST_EXIT		12
enum { EXIT_TRANSLATION = 1, EXIT_PC, EXIT_SIZE };

enum opcode { LAST_INTERPRETED = 1, LAST_JS_FRAME = 3, REPEAT = 44 };

/* For each opcode. Those after REPEAT have their count in themselves. */
static const char nr_operands[] = "643321343331003311101111111111111111101111121";

struct instruction {
	unsigned int opcode;
	uint64_t operands[6];
};

/* It can repeat the instructions that an earlier one, its basis, has at the same places. */
struct translation {
	struct bytes rest, basis;
	uint64_t repeats;
};

struct part {
	uint32_t literal;
	const struct v8_function *function;
	struct v8_marks marks;		/* of its bytecode */
};

struct reading {
	struct v8_isolate *isolate;
	struct v8_code *code;
	uint64_t literals;
	struct bytes translations;
	size_t nr_instructions;

	ARRAY(struct part) parts;
};

static struct instruction take_instruction(struct bytes *bytes)
{
	struct instruction taken = { .opcode = (unsigned int)bytes_number(bytes, 1) };

	for (int i = 0; taken.opcode <= REPEAT && i < nr_operands[taken.opcode] - '0'; i++)
		taken.operands[i] = bytes_leb(bytes, false);
	return taken;
}

static bool translation_next(struct translation *translation, struct instruction *next)
{
	struct instruction repeated = take_instruction(&translation->basis);

	if (!translation->repeats) {
		*next = take_instruction(&translation->rest);
		if (next->opcode < REPEAT)
			return translation->rest.at;
		translation->repeats = next->opcode == REPEAT ? next->operands[0] :
								next->opcode - REPEAT - 1;
	}
	*next = repeated;
	return translation->repeats-- && translation->basis.at;
}

/* Its sign is in its lowest bit. */
static uint32_t signed_operand(uint64_t operand)
{
	return (uint32_t)(operand & 1 ? -(operand >> 1) : operand >> 1);
}

static const struct part *find_part(struct reading *reading, uint32_t literal)
{
	struct v8_heap *heap = &reading->isolate->heap;
	struct part part = { .literal = literal };
	uint64_t shared, id;

	array_for_each(known, &reading->parts) {
		if (known->literal == literal)
			return known;
	}
	if (reading->parts.count == MOST_FUNCTIONS)
		return NULL;
	shared = v8_element(heap, reading->literals, literal);
	id = v8_function_id(heap, shared);
	part.function = id ? v8_function(reading->isolate, id) : NULL;
	if (part.function)
		v8_read_bytecode_marks(heap, v8_follow(heap, shared, SEP_V8_SHARED_DATA),
				       &part.marks);
	*array_push(&reading->parts) = part;
	return &reading->parts.items[reading->parts.count - 1];
}

/* Moves @spot into the @function that it calls. False if there is no room. */
static bool enter_function(struct v8_code *code, const struct v8_function *function,
			   struct v8_spot *spot)
{
	struct v8_inlining inlining = { function, *spot };

	for (size_t i = code->inlinings.count; i; i--) {
		spot->inlining = (uint32_t)i;
		if (!memcmp(&code->inlinings.items[i - 1], &inlining, sizeof(inlining)))
			return true;
	}
	if (code->inlinings.count == V8_MOST_INLININGS)
		return false;
	*array_push(&code->inlinings) = inlining;
	spot->inlining = (uint32_t)code->inlinings.count;
	return true;
}

/* The frames come from the outermost. */
static bool read_spot(struct reading *reading, uint32_t start, struct v8_spot *spot)
{
	struct translation translation = { .rest = bytes_from(reading->translations, start) };
	struct instruction at = take_instruction(&translation.rest);
	uint32_t nr_left = signed_operand(at.operands[2]);
	bool is_outermost = true;

	if (at.operands[0])
		translation.basis = bytes_from(reading->translations, start - at.operands[0]);
	take_instruction(&translation.basis);
	while (nr_left) {
		const struct part *part;
		uint32_t offset;

		if (++reading->nr_instructions > MOST_INSTRUCTIONS ||
		    !translation_next(&translation, &at))
			return false;
		nr_left -= at.opcode <= LAST_JS_FRAME;
		if (at.opcode > LAST_INTERPRETED)
			continue;
		part = find_part(reading, signed_operand(at.operands[1]));
		if (!part || (is_outermost && part->function != reading->code->function))
			return false;
		if (!is_outermost && !enter_function(reading->code, part->function, spot))
			return false;
		offset = signed_operand(at.operands[0]);
		spot->position = v8_find_spot(&part->marks, offset).position;
		is_outermost = false;
	}
	return true;
}

static void read_exits(struct v8_isolate *isolate, uint64_t data, struct v8_code *code,
		       struct v8_marks *exits)
{
	struct v8_heap *heap = &isolate->heap;
	struct bytes __autofree_bytes translations =
		v8_bytes(heap, v8_element(heap, data, TRANSLATIONS), V8_ELEMENTS);
	struct reading reading = {
		isolate, code, v8_follow(heap, data, heap->schema->deopt_literals),
		.translations = translations,
	};
	uint64_t length = MIN(v8_smi(heap, data, SEP_V8_LENGTH), MOST_CODE);

	for (uint64_t i = FIRST_EXIT; i + EXIT_SIZE <= length; i += EXIT_SIZE) {
		uint32_t start = v8_smi(heap, data, V8_ELEMENT(i + EXIT_TRANSLATION));
		uint32_t pc = v8_smi(heap, data, V8_ELEMENT(i + EXIT_PC));
		struct v8_spot spot = {};

		if (heap->memory->failed)
			break;
		if (read_spot(&reading, start, &spot))
			*array_push(exits) = (struct v8_mark){ (int32_t)pc, spot };
	}
	array_for_each(part, &reading.parts)
		free(part->marks.items);
	free(reading.parts.items);
}

/* If there is an exit at @to, the instruction that ends at @end is for its part of the source. */
static void add_site(struct v8_marks *sites, const struct v8_marks *exits, uint64_t end,
		     uint64_t to)
{
	size_t index = partition_point(i, exits->count, (uint64_t)exits->items[i].offset < to);

	if (index < exits->count && (uint64_t)exits->items[index].offset == to && end < MOST_CODE)
		*array_push(sites) = (struct v8_mark){ (int32_t)end - 1, exits->items[index].spot };
}

/* From the table of safepoints. In code that has been deoptimized, a call returns to its exit. */
static void add_calls(struct v8_marks *sites, const struct v8_marks *exits, struct bytes table)
{
	uint64_t count = bytes_peek(table, 4, 4), format = bytes_peek(table, 8, 4);
	size_t pc_size = format >> 4 & 7;

	table = bytes_from(table, 16);
	while (format & 1 && count-- && table.left) {
		uint64_t pc = bytes_number(&table, pc_size), exit;

		bytes_take(&table, format >> 7 & 7);
		exit = bytes_number(&table, pc_size) - 1;
		bytes_take(&table, 1 + (format >> 1 & 7));
		add_site(sites, exits, pc, exit);
		add_site(sites, exits, exit, exit);
	}
}

static void add_checks(struct v8_marks *sites, const struct v8_marks *exits, struct bytes code)
{
	for (size_t end = JUMP_SIZE; end <= code.left; end++) {
		if ((bytes_peek(code, end - JUMP_SIZE, 2) & 0xf0ff) == 0x800f)
			add_site(sites, exits, end, end + bytes_peek(code, end - 4, 4));
	}
}

static int compare_marks(const void *a, const void *b)
{
	const struct v8_mark *one = a, *other = b;

	return (one->offset > other->offset) - (one->offset < other->offset);
}

/* A site's mark holds until the next, unless that is in another function. */
static void mark_sites(struct v8_marks *marks, struct v8_marks *sites)
{
	array_sort(sites->items, sites->count, sizeof(*sites->items), compare_marks);
	array_for_each(site, sites) {
		*array_push(marks) = *site;
		if (site + 1 == sites->items + sites->count ||
		    site[1].spot.inlining != site->spot.inlining)
			*array_push(marks) = (struct v8_mark){ site->offset + 1, {} };
	}
}

void v8_read_maglev(struct v8_isolate *isolate, uint64_t object, struct v8_code *code)
{
	struct v8_heap *heap = &isolate->heap;
	const struct sep_v8_layout *layout = &heap->schema->layout;
	size_t size = v8_int(heap, object, layout->code.size);
	size_t all = size + v8_int(heap, object, CODE_METADATA_SIZE);
	uint64_t start = v8_follow(heap, object, CODE_STREAM) - 1 + layout->code.header;
	uint8_t __autofree *body = all <= MOST_CODE ? memory_copy(heap->memory, start, all) : NULL;
	struct v8_marks exits = {}, sites = {};

	if (!body)
		return;
	read_exits(isolate, v8_follow(heap, object, layout->code.data), code, &exits);
	add_calls(&sites, &exits, (struct bytes){ body + size, all - size });
	add_checks(&sites, &exits, (struct bytes){ body, size });
	mark_sites(&code->marks, &sites);
	free(exits.items);
	free(sites.items);
}
