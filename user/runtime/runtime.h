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
struct script_ops;

/* A runtime leaves out the groups of members that it has no use for. */
struct runtime_ops {
	/* Reading its processes from outside: see script.h. */
	const struct script_ops *scripts;

	/* Recording: all or none. Each is described at the runtimes_*() function of its name. */
	void *(*open)(struct tb7_writer *writer, struct machine *machine);
	void (*free)(void *state);
	void (*note)(void *state, const struct sep_record *record);
	void (*flush)(void *state, bool last);
	uint32_t (*locate)(void *state, struct process *process, struct mapping *mapping,
			   uint64_t address, uint64_t time);

	/* Unwinding: @step leaves generated code that calls the exported function @evaluator. */
	const char *evaluator;
	bool (*step)(const struct unwind_frame *frame, struct unwind_frame *caller);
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

#endif
