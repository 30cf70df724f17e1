/* SPDX-License-Identifier: GPL-2.0 */
/* Identifies a code object of CPython by its contents. */
#ifndef SEP_WALK_CPYTHON_CODE_H
#define SEP_WALK_CPYTHON_CODE_H

#include "cpython_layout.h"

#define SEP_CPYTHON_HEAD_WORDS		16	/* of a string or a line table; most end there */
#define SEP_CPYTHON_HASHED_TABLES	8	/* the innermost frames'; more cost too much */

static __always_inline __u32 sep_cpython_slot(__u64 object, __u32 slots)
{
	return (__u32)(sep_script_hash(0, object) >> 48) % slots;
}

static __always_inline struct sep_cpython_code *sep_cpython_code(struct sep_script_walk *walk)
{
	return &sep_cpython_state(walk)->codes[sep_cpython_slot(walk->frame.object,
								SEP_CPYTHON_CODES)];
}

/* The characters of a string. */
struct sep_cpython_text {
	__u64 start, size;
	__u32 width;
};

static __always_inline struct sep_cpython_text
sep_cpython_text(struct sep_script_env *env, const struct sep_cpython_layout *layout, __u64 object,
		 __u64 state, __u64 length)
{
	struct sep_cpython_text text;

	state >>= layout->text_kind_bit % 32;
	text.width = state & 7;
	text.size = length * text.width;
	text.start = object + (state & 16 ? layout->text_ascii : layout->text_compact);
	if (!(state & 8))
		text.start = sep_peek64(env, object + layout->text_compact);
	return text;
}

/* The offset of the first word that a hash of @size bytes covers. It takes the last ones. */
static __always_inline __u64 sep_cpython_hashed_from(__u64 size)
{
	__u64 words = (size + 7) / 8;

	return words > SEP_SCRIPT_BLOCK ? (words - SEP_SCRIPT_BLOCK) * 8 : 0;
}

/*
 * Hashes the data of @object, whose head is in @walk->block. What follows the bytes in their last
 * word is padding, which does not change.
 */
SEP_SCRIPT_PART __u64 sep_cpython_hash(struct sep_script_walk *walk, struct sep_script_env *env,
				       __u64 object, __u64 start, __u64 size)
{
	__u64 from = sep_cpython_hashed_from(size), count = (size - from + 7) / 8;
	__u64 hash = sep_script_hash(0, size), first = (start - object) / 8, i;

	if (sep_is_null(walk) || sep_is_null(env))
		return 0;
	if (first + count > SEP_CPYTHON_HEAD_WORDS) {
		sep_peek_block(env, walk->block, start + from, (__u32)count);
		first = 0;
	}
	for (i = 0; i < SEP_SCRIPT_BLOCK && i < count; i++)
		hash = sep_script_hash(hash, walk->block[(first + i) % SEP_SCRIPT_BLOCK]);
	return hash;
}

static __always_inline __u64 sep_cpython_hash_text(struct sep_script_walk *walk,
						   struct sep_script_env *env,
						   const struct sep_cpython_layout *layout,
						   __u64 object)
{
	struct sep_cpython_text text;

	sep_peek_block(env, walk->block, object, SEP_CPYTHON_HEAD_WORDS);
	text = sep_cpython_text(env, layout, object, sep_cpython_member(walk, layout->text_state),
				sep_cpython_member(walk, layout->text_length));
	return sep_cpython_hash(walk, env, object, text.start, text.size);
}

static __always_inline __u64 sep_cpython_check(__u64 name, __u64 file, __u32 first_line)
{
	return sep_script_hash(sep_script_hash(sep_script_hash(0, first_line), name), file);
}

/* Stands for a line table that is not read. From 3.11, @size is that of the instructions. */
static __always_inline __u64 sep_cpython_table_id(__u64 table, __u64 size)
{
	return table ^ size << 44;
}

/* Fills the slot of @walk->frame's code. False if that is CPython's own glue. */
SEP_SCRIPT_PART int sep_cpython_identify(struct sep_script_walk *walk, struct sep_script_env *env,
					 const struct sep_cpython_layout *layout)
{
	struct sep_cpython_file *known;
	struct sep_cpython_code *code;
	__u64 name, file, table, size;
	__u32 first_line;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return false;
	sep_peek_block(env, walk->block, walk->frame.object, layout->code_table / 8 + 1);
	first_line = (__u32)sep_cpython_member(walk, layout->code_first_line);
	file = sep_cpython_member(walk, layout->code_file);
	name = sep_cpython_member(walk, layout->code_name);
	table = sep_cpython_member(walk, layout->code_table);
	/* From 3.13, such a frame checks what __init__() has returned. */
	if (name && name == file && !first_line)
		return false;
	code = sep_cpython_code(walk);
	code->object = walk->frame.object;
	code->extra = sep_cpython_table_id(table, sep_cpython_member(walk, layout->object_size));

	known = &sep_cpython_state(walk)->files[sep_cpython_slot(file, SEP_CPYTHON_FILES)];
	if (known->object != file)
		known->hash = sep_cpython_hash_text(walk, env, layout, file);
	known->object = file;
	name = sep_cpython_hash_text(walk, env, layout, name);
	code->check = sep_cpython_check(name, known->hash, first_line);

	if (walk->count >= SEP_CPYTHON_HASHED_TABLES)
		return true;
	sep_peek_block(env, walk->block, table, SEP_CPYTHON_HEAD_WORDS);
	size = sep_cpython_member(walk, layout->object_size);
	if (size)
		code->extra = sep_cpython_hash(walk, env, table, table + layout->bytes_data, size);
	return true;
}

#endif
