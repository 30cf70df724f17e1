/* SPDX-License-Identifier: GPL-2.0 */
/* Applies rules to a frame's registers and a copy of its stack. This runs in the collector. */
#ifndef SEP_UNWIND_FRAME_H
#define SEP_UNWIND_FRAME_H

#include <string.h>

#include "unwind/rule.h"

struct unwind_frame {
	uint64_t regs[SEP_NR_REGS];
	uint32_t known;		/* a bit for each register */
	unsigned int word;
	const struct sep_user_stack *copy;
};

static inline bool frame_register(const struct unwind_frame *frame, unsigned int reg,
				  uint64_t *value)
{
	if (!(frame->known & 1U << reg))
		return false;
	*value = frame->regs[reg];
	return true;
}

static inline bool frame_read(const struct unwind_frame *frame, uint64_t address, uint64_t *value)
{
	uint64_t at = address - frame->copy->regs[SEP_REG_SP];
	const char *data = (const char *)frame->copy->data;
	uint32_t half;

	if (at >= frame->copy->size || frame->copy->size - at < frame->word)
		return false;
	if (frame->word == 4) {
		memcpy(&half, data + at, sizeof(half));
		*value = half;
	} else {
		memcpy(value, data + at, sizeof(*value));
	}
	return true;
}

void frame_init(struct unwind_frame *frame, const struct sep_user_stack *copy);

/* Runs a DWARF expression, whose stack begins with @cfa on it unless that is NULL. */
bool frame_evaluate(const struct unwind_frame *frame, const uint8_t *code, size_t size,
		    const uint64_t *cfa, uint64_t *value);

/* False if the caller's stack pointer or return address cannot be had. */
bool frame_apply(const struct unwind_frame *frame, const struct unwind_rule *rule,
		 struct unwind_frame *caller);

#endif
