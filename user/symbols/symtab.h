/* SPDX-License-Identifier: GPL-2.0 */
/* One ELF symbol table, searched by virtual address. */
#ifndef SEP_SYMBOLS_SYMTAB_H
#define SEP_SYMBOLS_SYMTAB_H

#include <gelf.h>
#include <stdbool.h>

#include "symbols/query.h"

struct symtab {
	Elf *elf;		/* which owns the data */
	Elf_Data *symbols, *names;
	bool whole;		/* it has local functions too, not only exported ones */
};

/* @type is SHT_SYMTAB or SHT_DYNSYM. False if there is no such table that is fit to use. */
bool symtab_load(struct symtab *symtab, Elf *elf, unsigned int type);
/* The name of entry @index, which is put in @symbol: "" if it has none, NULL past the last. */
const char *symtab_get(const struct symtab *symtab, int index, GElf_Sym *symbol);
/* The value of the first symbol called @name, or 0. */
uint64_t symtab_find(const struct symtab *symtab, const char *name);
void symtab_search(const struct symtab *symtab, const struct symbol_query *query);

#endif
