/* SPDX-License-Identifier: GPL-2.0 */
/* The modules and BPF programs that the kernel has loaded now, from /proc and /sys. */
#ifndef SEP_SYMBOLS_KMODULES_H
#define SEP_SYMBOLS_KMODULES_H

#include "base/array.h"
#include "symbols/build_id.h"
#include "symbols/query.h"


enum kernel_state { KERNEL_LIVE, KERNEL_LOADING, KERNEL_UNLOADING };

struct kernel_module {
	char name[64];
	enum kernel_state state;
	uint64_t address;	/* 0 if it is hidden */
};

struct kernel_modules {
	ARRAY(struct kernel_module) list;
	uint64_t uevents;	/* so far: loading or unloading a module makes one */
};

void kernel_read_modules(struct kernel_modules *modules);

/* A number that no other load of that name has, or 0. */
uint64_t kernel_module_identity(const char *name);

/* Of a module, or with NULL of the kernel itself. "" if it has none. */
void kernel_build_id(const char *module, char text[BUILD_ID_SIZE]);

/* Visits each function that has an owner in a list like /proc/kallsyms, in ascending order. */
void kernel_list_symbols(const char *path,
			 void (*visit)(void *context, const struct symbol *symbol), void *context);

#endif
