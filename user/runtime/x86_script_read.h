/* SPDX-License-Identifier: GPL-2.0 */
/* Walks the scripts' frames of a thread that is asleep, as the driver does at a sample. */
#ifndef SEP_RUNTIME_X86_SCRIPT_READ_H
#define SEP_RUNTIME_X86_SCRIPT_READ_H

#include "sys/x86_sleeper.h"

#define SCRIPT_PART_MAX_SIZE \
	(sizeof(struct sep_scripts) + SEP_MAX_FRAMES * sizeof(struct sep_script_frame))

/* Returns the size of @part. Its native frames are gaps, for a copy of the stack to fill. */
size_t script_read_sleeper(struct sep_scripts *part, const struct sep_script_program *program,
			   const struct sleeper *sleeper, struct process_memory *memory);

#endif
