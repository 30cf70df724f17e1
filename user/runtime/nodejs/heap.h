/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads objects of V8's heap, while its garbage collector may be moving them. Each pointer that is
 * followed goes on a trail, and what was read counts only if those pointers are still there after.
 */
#ifndef SEP_RUNTIME_NODEJS_HEAP_H
#define SEP_RUNTIME_NODEJS_HEAP_H

#include "runtime/nodejs/schema.h"
#include "runtime/script.h"

struct v8_step {
	uint64_t address, value;
};

struct v8_heap {
	const struct v8_schema *schema;
	struct process_memory *memory;

	ARRAY(struct v8_step) trail;
};

/* Where each line but the first begins. */
TAGGED_ARRAY(v8_lines, uint32_t);

static inline uint64_t v8_word(struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	return memory_word(heap->memory, object - 1 + offset);
}

static inline uint32_t v8_int(struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	return (uint32_t)memory_number(heap->memory, object - 1 + offset, sizeof(uint32_t));
}

static inline uint32_t v8_smi(struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	return v8_int(heap, object, offset + sizeof(uint32_t));
}

/* The object that a strong or weak reference is to, or 0. */
static inline uint64_t v8_referent(uint64_t word)
{
	word &= ~UINT64_C(2);
	return sep_v8_is_pointer(word) && word >> 16 ? word : 0;
}

/* As v8_referent() of a field. It goes on the trail. */
uint64_t v8_follow(struct v8_heap *heap, uint64_t object, uint64_t offset);
/* Likewise, for an element of an array. 0 if it is beyond the end. */
uint64_t v8_element(struct v8_heap *heap, uint64_t array, uint32_t index);
/* Whether the trail from step @mark on is unchanged. That part of it is then dropped. */
bool v8_is_unmoved(struct v8_heap *heap, size_t mark);

#define V8_NO_TYPE UINT16_MAX

uint16_t v8_type(struct v8_heap *heap, uint64_t object);
/* A copy of the bytes of an array whose header has this size. Its @at may be NULL. */
struct bytes v8_bytes(struct v8_heap *heap, uint64_t array, size_t header);

static inline void v8_free_bytes(struct bytes *bytes)
{
	free((void *)bytes->at);
}

#define __autofree_bytes __cleanup(v8_free_bytes)

/* As UTF-8, to be freed. It is "" for what is no string, and NULL if it cannot be read. */
char *v8_text(struct v8_heap *heap, uint64_t string);
bool v8_find_lines(struct v8_heap *heap, uint64_t string, struct v8_lines *lines);

#endif
