/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's list of its symbols. */
#ifndef SEP_SYMBOLS_KALLSYMS_H
#define SEP_SYMBOLS_KALLSYMS_H

#include "symbols/query.h"

#define KALLSYMS_PATH "/proc/kallsyms"

struct kallsyms;

struct kallsyms_line {
	uint64_t address;
	char *name, *owner;	/* the owner is a module, "bpf" or the like, or "" */
	char type;
	bool is_text;
};

/* Splits "ADDRESS TYPE NAME", which a tab and "[OWNER]" may follow, in place. */
bool kallsyms_parse(char *text, struct kallsyms_line *line);

/*
 * Reads a list like KALLSYMS_PATH to the end of the kernel's text, and on to the address @until.
 * One that hides its addresses is left empty, unless it is wanted only @to_describe symbols. Then
 * it is left empty where reading it would take seconds, as in an emulator.
 */
struct kallsyms *kallsyms_load(const char *path, uint64_t until, bool to_describe);
void kallsyms_free(struct kallsyms *list);

/* That of the kernel's own symbol @name in the list at @path; 0 if it is missing or hidden. */
uint64_t kallsyms_address_of(const char *path, const char *name);

/* Names kernel addresses. Finds none if the list hides them. */
void kallsyms_search(struct kallsyms *list, const struct symbol_query *query);

/*
 * Adds to a @symbol that was found elsewhere its aliases, and whether its name is ambiguous. Where
 * addresses are hidden, that needs the name of the following symbol: @next, or NULL. The texts
 * last until the next call.
 */
void kallsyms_describe(struct kallsyms *list, struct symbol *symbol, const char *next);

#endif
