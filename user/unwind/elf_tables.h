/* SPDX-License-Identifier: GPL-2.0 */
/* The unwind tables of an ELF file, which is not trusted, as a copy in memory. */
#ifndef SEP_UNWIND_ELF_TABLES_H
#define SEP_UNWIND_ELF_TABLES_H

#include <gelf.h>

#include "unwind/cfi.h"

struct unwind_table {
	struct cfi sections[2];		/* .eh_frame and .debug_frame */

	ARRAY(GElf_Phdr) segments;	/* that are loaded */
	uint64_t entry;
	uint64_t evaluator;		/* set by the user: rules in the function at this address */
	uint8_t runtime;		/* get this as their runtime */
	unsigned int word;		/* the size of an address */
	size_t size;			/* of the memory that it takes */
	bool has_libc, is_go;
	bool lacks_tables;		/* for compiled code too, and not only for assembly */
};

/* NULL unless it is for x86. It does not refer to @elf afterwards. */
struct unwind_table *unwind_table_open(Elf *elf);
void unwind_table_close(struct unwind_table *table);

/* The executable segment that holds the byte at @offset in the file, or NULL. */
const GElf_Phdr *unwind_table_segment(const struct unwind_table *table, uint64_t offset);

/* The section that describes @address, or NULL. */
const struct cfi *unwind_table_find(const struct unwind_table *table, uint64_t address,
				    struct cfi_function *function);

#endif
