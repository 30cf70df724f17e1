/* SPDX-License-Identifier: GPL-2.0 */
/* The x86 instructions of a module's file, or of a function in memory. */
#ifndef SEP_REPORT_ANNOTATE_X86_DISASSEMBLY_H
#define SEP_REPORT_ANNOTATE_X86_DISASSEMBLY_H

#include <Zydis/Zydis.h>

#include "symbols/elf.h"
#include "symbols/function_code.h"
#include "tb7/format.h"

struct disassembly {
	int fd;
	struct image image;
	const struct function_code *function;	/* in place of those two */
	ZydisDecoder decoder;
	ZydisFormatter formatter;
};

struct instruction {
	uint64_t address;	/* a file's own, as objdump shows it; or where the function ran */
	size_t size;
	uint64_t target;	/* the offset of a direct call or jump; else 0 */
	char text[192];
};

/* Returns NULL, or why there is no code to show. Call disassembly_close() in either case. */
const char *disassembly_open(struct disassembly *code, const struct tb7_module *module,
			     const char *const *search_dirs);
void disassembly_close(struct disassembly *code);
/* Offsets then count from the start of @function. It needs no closing. */
void disassembly_open_code(struct disassembly *code, const struct function_code *function);

/* What is no instruction of at most @room bytes is "(bad)", of size 1. Past the end it is "". */
struct instruction disassembly_decode(struct disassembly *code, uint64_t offset, uint64_t room);

#endif
