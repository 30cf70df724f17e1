/* SPDX-License-Identifier: GPL-2.0 */
/* Reading a struct sep_script_table, which user space can write to at any time. */
#ifndef SEP_WALK_SCRIPT_TABLE_H
#define SEP_WALK_SCRIPT_TABLE_H

#include "rules.h"

/* Increment it with any change to a layout, or to what a runtime's frames hold. */
#define SEP_SCRIPT_VERSION	1

#define SEP_LEAF_FRAMES		4U

/* How a walk crosses the frames that are not a runtime's. */
enum sep_script_mode {
	SEP_MODE_LEAF,		/* it records none of them, and ends at the first function */
	SEP_MODE_POINTERS,
	SEP_MODE_COPY,		/* it leaves them to the collector */
	SEP_MODE_RULES,		/* and after a miss, likewise */
};

/* NULL if the table has no program of this SEP_SCRIPT_KEY(). */
static __always_inline const struct sep_script_program *
sep_script_find(const struct sep_script_table *table, __u64 key)
{
	const __u64 *keys = table->keys[SEP_SCRIPT_BUCKET(key) % SEP_SCRIPT_BUCKETS];
	__u32 i;

	for (i = 0; i < SEP_SCRIPT_WAYS; i++) {
		__u64 found = sep_rules_load(keys[i]), index = key - found;

		if (!found)
			break;
		if (index < SEP_SCRIPT_PROGRAMS) {
			/* The mask must survive the compiler, for speculation and the verifier. */
			__asm__("" : "+r" (index));
			return &table->programs[index % SEP_SCRIPT_PROGRAMS];
		}
	}
	return NULL;
}

/* The most frames in one sample, which must be a small part of its ring. */
static __always_inline __u32 sep_script_frames_for(__u32 max_frames, __u32 ring_size)
{
	__u32 most = ring_size / 16 / sizeof(struct sep_script_frame);

	if (max_frames < SEP_LEAF_FRAMES)
		return SEP_LEAF_FRAMES;
	return most < SEP_MAX_FRAMES ? most : SEP_MAX_FRAMES;
}

#endif
