// SPDX-License-Identifier: GPL-2.0
#include "symbols/linetable.h"

#include <dwarf.h>

struct machine {
	const struct line_program *program;
	struct bytes code, operand_counts;
	uint64_t quantum, line_range, opcode_base;
	int line_base;

	struct line_row next;	/* the registers */
	struct line_row open;	/* the last row, whose end is not known yet */
	bool begun, dropped;
};

static bool read_header(struct machine *machine)
{
	struct bytes table = machine->program->table, header;
	uint64_t length = bytes_number(&table, 4), version;
	size_t offset_size = length == UINT32_MAX ? 8 : 4;

	if (offset_size == 8)
		length = bytes_number(&table, 8);
	machine->code = bytes_take(&table, length);
	version = bytes_number(&machine->code, 2);
	if (version >= 5)
		bytes_take(&machine->code, 2);	/* the sizes of an address and a segment */
	length = bytes_number(&machine->code, offset_size);
	header = bytes_take(&machine->code, length);
	machine->quantum = bytes_number(&header, 1);
	bytes_take(&header, version >= 4 ? 2 : 1);	/* operations at once, and is_stmt */
	machine->line_base = (int)(bytes_number(&header, 1) ^ 0x80) - 0x80;
	machine->line_range = bytes_number(&header, 1);
	machine->opcode_base = bytes_number(&header, 1);
	machine->operand_counts = header;
	return version >= 2 && version <= 5 && machine->line_range && machine->opcode_base;
}

static void begin_sequence(struct machine *machine)
{
	machine->next = (struct line_row){ .file = 1, .number = 1 };
	machine->begun = false;
}

static void emit(struct machine *machine)
{
	machine->open.end = machine->next.start;
	if (!machine->begun)
		machine->dropped = machine->next.start < machine->program->lowest ||
				   machine->next.start >= UINT64_MAX - 1;
	else if (!machine->dropped && machine->open.start < machine->open.end)
		machine->program->visit(machine->program->context, &machine->open);
	machine->open = machine->next;
	machine->begun = true;
}

static void run_extended(struct machine *machine)
{
	uint64_t size = bytes_leb(&machine->code, false);
	struct bytes operands = bytes_take(&machine->code, size);
	uint64_t opcode = bytes_number(&operands, 1);

	if (opcode == DW_LNE_set_address) {
		machine->next.start = bytes_number(&operands, operands.left);
	} else if (opcode == DW_LNE_end_sequence) {
		emit(machine);
		begin_sequence(machine);
	}
}

static void run_standard(struct machine *machine, uint64_t opcode)
{
	struct line_row *next = &machine->next;
	struct bytes *code = &machine->code;

	switch (opcode) {
	case DW_LNS_copy:
		emit(machine);
		break;
	case DW_LNS_advance_pc:
		next->start += machine->quantum * bytes_leb(code, false);
		break;
	case DW_LNS_advance_line:
		next->number += (uint32_t)bytes_leb(code, true);
		break;
	case DW_LNS_set_file:
		next->file = bytes_leb(code, false);
		break;
	case DW_LNS_const_add_pc:
		next->start += machine->quantum *
			       ((255 - machine->opcode_base) / machine->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		next->start += bytes_number(code, 2);
		break;
	default:
		for (uint64_t n = bytes_peek(machine->operand_counts, opcode - 1, 1); n; n--)
			bytes_leb(code, false);
	}
}

void line_program_run(const struct line_program *program)
{
	struct machine machine = { .program = program };

	if (!read_header(&machine))
		return;
	begin_sequence(&machine);
	while (machine.code.left) {
		uint64_t opcode = bytes_number(&machine.code, 1);

		if (opcode >= machine.opcode_base) {
			opcode -= machine.opcode_base;
			machine.next.start += machine.quantum * (opcode / machine.line_range);
			machine.next.number += (uint32_t)machine.line_base +
					       (uint32_t)(opcode % machine.line_range);
			emit(&machine);
		} else if (opcode) {
			run_standard(&machine, opcode);
		} else {
			run_extended(&machine);
		}
	}
}
