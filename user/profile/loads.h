/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Kernel code that comes and goes: each load of a module or a BPF program, and
 * the times between which it is known to have been there.
 */
#ifndef SEP_PROFILE_LOADS_H
#define SEP_PROFILE_LOADS_H

#include "profile/kernel.h"
#include "tb7/writer.h"
#include "uapi/sepdrv.h"

/* Offsets from here are short numbers. */
#define KERNEL_BASE	UINT64_C(0xffffffff80000000)
#define LOAD_STAYS	UINT64_MAX

struct load_symbol {
	uint64_t start, size;
	char *name;
	bool written;
};

struct load {
	char name[64];		/* of a module; "" for other code */
	uint64_t from, until;
	uint32_t row;

	ARRAY(struct load_symbol) symbols;	/* ascending */
	uint64_t learnt;	/* other code: when it was found, if no record told of it */

	/* A module's code is one load while it initializes, and another once that part is freed. */
	bool loading, continued;
	bool present, listed;
	bool kept;		/* by the poll at hand */
	uint64_t identity;
	uint64_t address;	/* of its text; 0 if that is hidden */
	uint64_t first_seen, last_seen;
};

struct loads {
	struct tb7_writer *writer;
	/* As in struct recorder_setup. With it, records say when modules come and go. */
	bool (*ask)(void *context, struct sep_symbol *symbol);
	void *context;

	ARRAY(struct load *) list;	/* oldest first */
	struct kernel_modules modules;
	uint64_t polled;
	uint64_t lowest;	/* address of any load, where that is known */
	uint64_t changed;	/* the last time at which one came or went */
	uint32_t changes;
	bool others_listed;
};

void loads_init(struct loads *loads, struct tb7_writer *writer);
void loads_free(struct loads *loads);

/* Compares /proc/modules with what it was. */
void loads_poll(struct loads *loads);
/* True if the range of @code has just gone, and had been there since before the run. */
bool loads_note(struct loads *loads, const struct sep_code *code);
/* Drops those that went before @time. */
void loads_forget(struct loads *loads, uint64_t time);

/* The module of this name that the last poll found, or NULL. */
struct load *loads_present(const struct loads *loads, const char *name);
struct load *loads_add_other(struct loads *loads, const struct symbol *symbol, uint64_t from);

void load_add_symbol(struct load *load, const struct symbol *symbol);
struct load_symbol *load_symbol_at(const struct load *load, uint64_t address);

#endif
