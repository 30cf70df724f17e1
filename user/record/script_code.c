// SPDX-License-Identifier: GPL-2.0
#include "record/script_code.h"

void script_code_clear(struct script_code *code)
{
	array_for_each(function, &code->functions)
		kept_code_free(&code->keeper, function);
	free(code->functions.items);
	idmap_free(&code->starts);
	idmap_free(&code->keys);
	*code = (struct script_code){ .keeper = code->keeper };
}

/* A function that has moved is another one, since its calls then have other bytes. */
uint32_t script_code_place(struct script_code *code, const struct script_process *process,
			   const struct sep_script_frame *frame, uint32_t location)
{
	uint64_t address = frame->ip & ~SEP_FRAME_EXACT;
	uint32_t start = idmap_get(&code->starts, process->serial, address - frame->position);
	uint32_t number = idmap_get(&code->keys, start, frame->check);

	if (number == code->functions.count)
		*array_push(&code->functions) = (struct kept_code){};
	kept_code_place(&code->keeper, &code->functions.items[number], location, address);
	return number + 1;
}

void script_code_sample(struct script_code *code, struct script_process *process,
			const struct sep_script_frame *frame, uint32_t number)
{
	struct kept_code *function = &code->functions.items[number - 1];

	function->samples++;
	if (function->row)
		return;
	if (kept_code_wants_copy(&code->keeper, function))
		kept_code_take_copy(&code->keeper, function, script_copy_code(process, frame));
	if (kept_code_is_due(&code->keeper, function))
		kept_code_write(&code->keeper, function);
}
