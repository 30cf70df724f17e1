/* SPDX-License-Identifier: GPL-2.0 */
/* The stubs through which x86 code calls other modules, which no symbol table lists. */
#ifndef SEP_SYMBOLS_X86_PLT_H
#define SEP_SYMBOLS_X86_PLT_H

#include "symbols/elf.h"
#include "symbols/symtab.h"

/* Names each as NAME@plt. @symtab, which may be NULL, names the targets of local indirect calls. */
void plt_search(const struct image *image, const struct symtab *symtab,
		const struct symbol_query *query);

/* A vdso's function can be a mere jump to a @body without a symbol. Its address, or else @body. */
uint64_t x86_jump_stub_of(const struct image *binary, const struct symtab *symtab, uint64_t body);

#endif
