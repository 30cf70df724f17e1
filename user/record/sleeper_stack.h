/* SPDX-License-Identifier: GPL-2.0 */
/* Makes up for what a sample with SAMPLE_ASLEEP lacks: a frame pointer, and kernel addresses. */
#ifndef SEP_RECORD_SLEEPER_STACK_H
#define SEP_RECORD_SLEEPER_STACK_H

#include "record/sample_writer.h"

/* The kernel functions that are known only by name. All zeroes is empty. */
struct named_kernel {
	uint32_t module;
	struct idmap names, frames;

	ARRAY(uint32_t) locations;	/* by number in @names */
	ARRAY(uint32_t) rows;		/* by number in @frames */
};

/* Sets BP in the sample's copy, if a frame needs it and the code shows what it must be. */
void sleeper_find_frame_pointer(struct sample_writer *samples, struct process *process,
				struct sep_sample *sample);
/* Cuts the sample's copy after its outermost frame, if that is found. */
void sleeper_trim(struct sample_writer *samples, struct process *process,
		  struct sep_sample *sample);
/* Puts the sample's kernel functions on top of the stack of @row. */
void sleeper_add_kernel(struct named_kernel *kernel, struct resolver *resolver,
			const struct sep_sample *sample, struct tb7_sample *row);
void named_kernel_free(struct named_kernel *kernel);

#endif
