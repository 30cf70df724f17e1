/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds, for some functions of an ELF file, every name that their code has, and whether other
 * functions have one of those names too. The whole file decides, so the result does not depend on
 * what else was sampled.
 */
#ifndef SEP_SYMBOLS_AMBIGUOUS_H
#define SEP_SYMBOLS_AMBIGUOUS_H

#include "base/idmap.h"
#include "symbols/aliases.h"
#include "symbols/dwarf_functions.h"
#include "symbols/functions.h"

/* An entry of a symbol table. */
struct symtab_entry {
	uint32_t stem;		/* the number of its name, less any version or Rust's hash */
	uint32_t order, unit;	/* its index in the tables, and that of its STT_FILE symbol */
	uint64_t start;
	const char *name, *file;
	bool local, old_version;
	char *path;		/* of its source file, where that is needed and DWARF has it */
};

struct named_code {
	uint64_t start, size;
	char *preferred;		/* the name that it was found under */

	ARRAY(struct alias) aliases;	/* none if no symbol table lists it as a function */
	ARRAY(struct symtab_entry) entries;	/* by alias, but for those that only DWARF has */
	bool proven;			/* DWARF shows which aliases are separate functions */
	char *name, *others;		/* for the symbol that was described last */
};

/* One that is all zeroes is empty. */
struct ambiguity {
	ARRAY(struct named_code) codes;	/* by number in @starts */
	ARRAY(struct symtab_entry) all;	/* that have the name of some code, by stem and order */
	struct idmap starts, stems;
	struct idmap split;		/* stems of the functions whose cold part is some code */
	enum folding folding;
	bool drops_locals;		/* the linker keeps no symbol for a static that it folds */
};

/* @symbols are from functions_search(). Those without a name are passed over. */
void ambiguity_find(struct ambiguity *ambiguity, const struct function_sources *sources,
		    const struct symbol *symbols, size_t count);
/* Improves on what the symbols say. */
void ambiguity_refine(struct ambiguity *ambiguity, const struct debug_info *info);
/* Completes one of the @symbols. Its texts last until the next call. */
void ambiguity_describe(struct ambiguity *ambiguity, struct symbol *symbol);
void ambiguity_free(struct ambiguity *ambiguity);

/* The rest is between ambiguous.c and ambiguous_dwarf.c. */

/* The first entry of @entry's name. The others follow it. */
struct symtab_entry *ambiguity_first(const struct ambiguity *ambiguity,
				     const struct symtab_entry *entry);
/* Whether they are different functions, which their symbols' files do not tell apart. */
bool symtab_entries_clash(const struct symtab_entry *a, const struct symtab_entry *b);

#define for_each_of_name(other, ambiguity, entry)				\
	for (struct symtab_entry *other = ambiguity_first(ambiguity, entry);	\
	     (other) < (ambiguity)->all.items + (ambiguity)->all.count &&	\
	     (other)->stem == (entry)->stem; (other)++)

#endif
