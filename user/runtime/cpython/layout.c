// SPDX-License-Identifier: GPL-2.0
#include "runtime/cpython/layout.h"

#include <sys/param.h>

#define MAX_OFFSET	(1U << 20)

#define COMMON_LAYOUT								\
	.thread_next = 8, .thread_interp = 16, .object_size = 16, .bytes_data = 32,	\
	.text_length = 16, .text_state = 32, .text_kind_bit = 2

#define FRAME_OBJECT_LAYOUT							\
	COMMON_LAYOUT, .frames = SEP_CPYTHON_OBJECTS, .interpreters = 32, .holder = 360,	\
	.interp_threads = 8, .thread_id = 176, .thread_frame = 24, .frame_previous = 24,	\
	.frame_code = 32, .code_name = 112, .code_file = 104, .code_first_line = 40,	\
	.code_table = 120, .text_ascii = 48, .text_compact = 72

static const struct {
	uint64_t code_size;
	struct sep_cpython_layout layout;
} tables[CPYTHON_DESCRIBED - CPYTHON_OLDEST] = {
	{ 176, { FRAME_OBJECT_LAYOUT, .frame_instruction = 104, .frame_generator = 96,
		 .frame_depth = 72 } },
	{ 176, { FRAME_OBJECT_LAYOUT, .frame_instruction = 96, .lasti_shift = 1,
		 .frame_generator = 88, .frame_depth = 80, .running_depth = UINT32_MAX,
		 .thread_cframe = 48 } },
	{ 184, { COMMON_LAYOUT, .frames = SEP_CPYTHON_CFRAMES, .interpreters = 40, .holder = 368,
		 .interp_threads = 16, .thread_id = 152, .thread_cframe = 56, .cframe_frame = 8,
		 .cframe_previous = 16, .frame_previous = 48, .frame_code = 32,
		 .frame_instruction = 56, .code_name = 128, .code_file = 112,
		 .code_first_line = 72, .code_table = 136, .code_instructions = 184,
		 .text_ascii = 48, .text_compact = 72 } },
	{ 192, { COMMON_LAYOUT, .frames = SEP_CPYTHON_ENTRIES, .interpreters = 40,
		 .interp_threads = 72, .interp_holder = 1048, .thread_id = 136, .thread_cframe = 56,
		 .frame_previous = 8, .frame_instruction = 56, .frame_owner = 70, .code_name = 128,
		 .code_file = 112, .code_first_line = 68, .code_table = 136,
		 .code_instructions = 192, .text_ascii = 40, .text_compact = 56 } },
};

/* False unless the walker's blocks cover what it takes from them. */
static bool fit_blocks(struct sep_cpython_layout *layout)
{
	const uint32_t members[] = {
		layout->frame_previous, layout->frame_code, layout->frame_instruction,
		layout->frame_owner, layout->frame_copy, layout->frame_generator,
		layout->frame_depth,
	};
	uint32_t last = 0;

	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		last = MAX(last, members[i] / 8);
	layout->frame_words = (uint8_t)(last + 1);
	return MAX(last, layout->code_table / 8) < SEP_SCRIPT_BLOCK &&
	       MAX(layout->code_name, layout->code_file) < layout->code_table &&
	       MAX(layout->code_first_line, layout->object_size) < layout->code_table &&
	       MAX(layout->text_length, layout->text_state) / 8 < SEP_CPYTHON_HEAD_WORDS;
}

uint64_t cpython_layout_from_table(struct cpython_version *version)
{
	version->layout = tables[version->minor - CPYTHON_OLDEST].layout;
	fit_blocks(&version->layout);
	version->object_type = 8;
	version->type_name = 24;
	version->type_flags = 168;
	return tables[version->minor - CPYTHON_OLDEST].code_size;
}

/* _Py_DebugOffsets is words: a head of three, and then a group for each structure. */
enum group { RUNTIME, INTERP, THREAD, FRAME, CODE, OBJECT, TYPE, BYTES, TEXT, NR_GROUPS };

static const uint8_t group_starts[][NR_GROUPS] = {
	{ 3, 6, 19, 28, 34, 44, 46, 64, 67 },
	{ 3, 6, 22, 31, 39, 50, 52, 74, 77 },
};

struct debug_offsets {
	const uint64_t *words;
	const uint8_t *starts;
	bool is_damaged;
};

/* A group begins with its structure's size. */
static uint32_t offset_of(struct debug_offsets *offsets, enum group group, unsigned int member)
{
	const uint64_t *words = &offsets->words[offsets->starts[group]];

	offsets->is_damaged |= words[member] > words[0] || words[0] > MAX_OFFSET;
	return (uint32_t)words[member];
}

bool cpython_layout_from_offsets(struct cpython_version *version,
				 const uint64_t words[CPYTHON_DEBUG_WORDS])
{
	struct debug_offsets offsets = {
		words, group_starts[version->minor - CPYTHON_DESCRIBED], false
	};
	struct sep_cpython_layout *layout = &version->layout;
	bool is_later = version->minor > CPYTHON_DESCRIBED;

	layout->frames = SEP_CPYTHON_ENTRIES;
	layout->interpreters = offset_of(&offsets, RUNTIME, 2);
	layout->interp_next = offset_of(&offsets, INTERP, 2);
	layout->interp_threads = offset_of(&offsets, INTERP, 3);
	layout->interp_holder = offset_of(&offsets, INTERP, is_later ? 13 : 12);
	layout->thread_prev = offset_of(&offsets, THREAD, 1);
	layout->thread_next = offset_of(&offsets, THREAD, 2);
	layout->thread_interp = offset_of(&offsets, THREAD, 3);
	layout->thread_frame = offset_of(&offsets, THREAD, 4);
	layout->thread_id = offset_of(&offsets, THREAD, 5);
	layout->frame_previous = offset_of(&offsets, FRAME, 1);
	layout->frame_code = offset_of(&offsets, FRAME, 2);
	layout->frame_instruction = offset_of(&offsets, FRAME, 3);
	layout->frame_owner = offset_of(&offsets, FRAME, 5);
	layout->frame_copy = is_later ? offset_of(&offsets, FRAME, 7) : 0;
	layout->code_file = offset_of(&offsets, CODE, 1);
	layout->code_name = offset_of(&offsets, CODE, 3);
	layout->code_table = offset_of(&offsets, CODE, 4);
	layout->code_first_line = offset_of(&offsets, CODE, 5);
	layout->code_instructions = offset_of(&offsets, CODE, 9);
	layout->code_copies = is_later ? offset_of(&offsets, CODE, 10) : 0;
	layout->object_size = offset_of(&offsets, BYTES, 1);
	layout->bytes_data = offset_of(&offsets, BYTES, 2);
	layout->text_state = offset_of(&offsets, TEXT, 1);
	layout->text_length = offset_of(&offsets, TEXT, 2);
	layout->text_ascii = offset_of(&offsets, TEXT, 3);
	layout->text_compact = layout->text_ascii + 16;
	/* A free-threaded 3.14 gives the two bits before the kind a byte of their own. */
	layout->text_kind_bit = is_later && words[2] ? 8 : 2;
	version->object_type = offset_of(&offsets, OBJECT, 1);
	version->type_name = offset_of(&offsets, TYPE, 1);
	version->type_flags = offset_of(&offsets, TYPE, 3);
	return !offsets.is_damaged && fit_blocks(layout);
}
