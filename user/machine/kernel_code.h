/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Kernel modules and BPF programs. They come and go and reuse each other's addresses, so their
 * symbols are looked up during the run, by address and time.
 */
#ifndef SEP_MACHINE_KERNEL_CODE_H
#define SEP_MACHINE_KERNEL_CODE_H

#include "machine/host_ops.h"
#include "tb7/writer.h"
#include "uapi/sepdrv.h"

/* A file holds kernel addresses as offsets from here, which are shorter. */
#define KERNEL_BASE UINT64_C(0xffffffff80000000)

struct kernel_code {
	struct tb7_writer *writer;
	const struct host_ops *host;	/* without it, only records tell of any code */
	const struct recording_ops *recording;	/* or NULL */
	/* As in struct recorder_setup. With it, records say when modules come and go. */
	bool (*query_symbol)(void *context, struct sep_symbol *symbol);
	void *context;

	struct kernel_object *newest;	/* the head of the list of all */
	struct kernel_modules modules;	/* as last polled */
	uint64_t polled;	/* the time of that */
	uint64_t lowest;	/* address of any object, as far as it is known */
	uint64_t changed;	/* the last time at which one came or went */
	uint32_t changes;	/* counts up whenever an earlier answer may no longer hold */
	bool others_listed;	/* what is not a module has been read from kallsyms */
	uint32_t unknown_row;	/* the module row for code that has no symbol, or 0 */
};

void kernel_code_init(struct kernel_code *kcode, struct tb7_writer *writer,
		      const struct host_ops *host);
void kernel_code_free(struct kernel_code *kcode);

/* Compares the list of modules with what it was. */
void kernel_code_poll(struct kernel_code *kcode);
void kernel_code_note(struct kernel_code *kcode, const struct sep_code *code);
/* Drops the objects that were unloaded too long ago to have samples left in the rings. */
void kernel_code_forget(struct kernel_code *kcode);

/* The module row of what was at @address at @time, whose symbol it queues. */
uint32_t kernel_code_symbolize(struct kernel_code *kcode, uint64_t address, uint64_t time);
/* Reads the symbols of newly loaded modules, which may be gone when their samples are drained. */
void kernel_code_prefetch(struct kernel_code *kcode);

#endif
