/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds, for some functions of an ELF file, every name that their code has, and the other
 * functions that have one of those names: their namesakes. The whole file decides, so the result
 * does not depend on what else was sampled.
 */
#ifndef SEP_SYMBOLS_NAMESAKES_H
#define SEP_SYMBOLS_NAMESAKES_H

#include <elfutils/libdw.h>

#include "base/numbering.h"
#include "symbols/aliases.h"
#include "symbols/functions.h"

/* An entry of a symbol table. */
struct namesake {
	uint32_t stem;		/* the number of its name, less any version or Rust's hash */
	uint32_t order, unit;	/* its place in the tables, and that of its file's symbol */
	uint64_t start;
	const char *name, *file;
	bool local, old_version;
	char *path;		/* of its source file, where that is needed and DWARF has it */
};

struct named_code {
	uint64_t size;
	char *familiar;			/* the name that it was found under */

	ARRAY(struct alias) aliases;	/* none if no symbol table lists it as a function */
	ARRAY(struct namesake) entries;	/* by alias, but for those that only DWARF has */
	bool proven;			/* the aliases' definitions tell all */
	char *name, *others;		/* for the symbol that was described last */
};

/* One that is all zeroes is empty. */
struct namesakes {
	ARRAY(uint64_t) starts;		/* ascending */
	ARRAY(struct named_code) codes;	/* by start */
	ARRAY(struct namesake) all;	/* that have the name of some code, by stem and order */
	struct numbering stems;
	struct numbering split;		/* stems of the functions whose cold part is some code */

	ARRAY(struct symbol) wanted;	/* while they are being found */
	enum folding folding;
	bool drops_locals;		/* the linker keeps no symbol for a static that it folds */
};

/* @symbols are from functions_search(). Those without a name are passed over. */
void namesakes_find(struct namesakes *namesakes, const struct function_sources *sources,
		    const struct symbol *symbols, size_t count);
/* Improves on what the symbols say. */
void namesakes_refine(struct namesakes *namesakes, Dwarf *dwarf);
/* Completes one of the @symbols. Its texts last until the next call. */
void namesakes_describe(struct namesakes *namesakes, struct symbol *symbol);
void namesakes_free(struct namesakes *namesakes);

/* The rest is between namesakes.c and namesakes_dwarf.c. */

/* The first entry of @entry's name. The others follow it. */
struct namesake *namesakes_first(const struct namesakes *namesakes, const struct namesake *entry);
/* Whether they are different functions, which their symbols' files do not tell apart. */
bool namesakes_are_tied(const struct namesake *a, const struct namesake *b);

#define for_each_namesake(other, namesakes, entry)				\
	for (struct namesake *other = namesakes_first(namesakes, entry);	\
	     (other) < (namesakes)->all.items + (namesakes)->all.count &&	\
	     (other)->stem == (entry)->stem; (other)++)

#endif
