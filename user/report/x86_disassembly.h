/* SPDX-License-Identifier: GPL-2.0 */
/* The x86 instructions of a module's file. */
#ifndef SEP_REPORT_X86_DISASSEMBLY_H
#define SEP_REPORT_X86_DISASSEMBLY_H

#include <Zydis/Zydis.h>

#include "symbols/elf.h"
#include "tb7/format.h"

struct disassembly {
	int fd;
	struct image image;
	ZydisDecoder decoder;
	ZydisFormatter formatter;
};

struct instruction {
	uint64_t address;	/* in the ELF file's own addresses, as objdump shows them */
	size_t size;
	uint64_t target;	/* the file offset of a direct call or jump; else 0 */
	char text[192];
};

/* Returns NULL, or why there is no code to show. Call disassembly_close() in either case. */
const char *disassembly_open(struct disassembly *code, const struct tb7_module *module,
			     const char *const *search_dirs);
void disassembly_close(struct disassembly *code);

/* Bytes that are no instruction of at most @room bytes decode as "(bad)", of size 1. */
struct instruction disassembly_decode(struct disassembly *code, uint64_t offset, uint64_t room);

#endif
