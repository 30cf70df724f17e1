/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Interpreters and JITs. Each is a file that defines a struct runtime_ops, and a row of
 * runtime_table. The rest of sep knows them only through this header.
 */
#ifndef SEP_RUNTIME_RUNTIME_H
#define SEP_RUNTIME_RUNTIME_H

#include "machine/threads.h"
#include "unwind/frame.h"

struct runtimes;

/* What a result file shows of a process that uses a runtime. */
struct runtime_usage {
	unsigned long version;	/* from the runtime's recognize() */
	bool has_symbols;	/* in generated code */
	bool has_stacks;
	bool had_switches;	/* it was collected with -jit */
};

/* A runtime leaves out the groups of members that it has no use for. */
struct runtime_ops {
	/* Launching with -jit */
	const char *name;		/* with the versions that have the switches */
	const char *variable, *switches;
	/* Optional: the variable's value, to be freed, given the user's @own, which may be "". */
	char *(*launch_value)(const char *own);
	/* Optional: removes what the switches have left in this folder since @start. */
	void (*clean_up)(struct timespec start);

	/* Recording: all or none. Each is described at the runtimes_*() function of its name. */
	void *(*open)(const struct runtime_ops *const *table, struct tb7_writer *writer,
		      struct machine *machine);
	void (*free)(void *state);
	void (*note)(void *state, const struct sep_record *record);
	void (*flush)(void *state, bool last);
	uint32_t (*locate)(void *state, struct process *process, struct mapping *mapping,
			   uint64_t address, uint64_t time);

	/* In a process that maps this file, anonymous code is shown as "[jit]". */
	const char *jit_library;

	/* Unwinding: @step leaves generated code that calls the exported function @evaluator. */
	const char *evaluator;
	bool (*step)(const struct unwind_frame *frame, struct unwind_frame *caller);

	/* Reporting: 0 unless a process or file of this name has it. Else its version, or 1. */
	unsigned long (*recognize)(const char *name);
	/* Why its functions have no names and what to do about it, or NULL. */
	const char *(*hint)(const struct runtime_usage *usage);
	const char *frame_pointer_hint;	/* how to make its generated code keep one, or NULL */
	int precedence;			/* of its hint, in a process that has several runtimes */
};

/* Ends in NULL. */
extern const struct runtime_ops *const runtime_table[];

/* The runtimes of @table, for one recorder. With NULL there are none. */
struct runtimes *runtimes_open(const struct runtime_ops *const *table, struct tb7_writer *writer,
			       struct machine *machine);
void runtimes_free(struct runtimes *runtimes);
/* The row with this index, or NULL. */
const struct runtime_ops *runtimes_row(const struct runtimes *runtimes, size_t index);
/* Each whole record of a task or of a mapping of code, after the machine has had it. */
void runtimes_note(struct runtimes *runtimes, const struct sep_record *record);
/* Queues the rows that are due: twice a second, and with @last at the end. */
void runtimes_flush(struct runtimes *runtimes, bool last);
/*
 * The location of @address at @time if @mapping, which has no module yet, holds generated code.
 * Otherwise @mapping gets its module, and the result is 0.
 */
uint32_t runtimes_locate(struct runtimes *runtimes, struct process *process,
			 struct mapping *mapping, uint64_t address, uint64_t time);

/* What -jit does: adds the switches to this process's environment. */
void runtimes_set_switches(void);
/* A line for each runtime, with a newline before it, for users who set them. To be freed. */
char *runtimes_list_switches(void);
void runtimes_clean_up(struct timespec start);

#endif
