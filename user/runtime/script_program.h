/* SPDX-License-Identifier: GPL-2.0 */
/* The runtimes of one exec of a program. The processes that it forks share them. */
#ifndef SEP_RUNTIME_SCRIPT_PROGRAM_H
#define SEP_RUNTIME_SCRIPT_PROGRAM_H

#include "runtime/script.h"
#include "runtime/script_table.h"

enum script_place { ON_HEAP, ON_STACK, NR_SCRIPT_PLACES };

static inline enum script_place script_place_of(enum sep_runtime runtime)
{
	return runtime == SEP_RUNTIME_CPYTHON ? ON_HEAP : ON_STACK;
}

struct script_runtime {
	const struct script_ops *ops;	/* NULL if there is none */
	uint32_t file;			/* a number for it */
	uint64_t bias;
	uint64_t size;			/* of the mapping that gave @bias */
	uint64_t seen_at;

	/* It waits to start while it has neither of the first two. */
	void *state;
	char *reason;			/* why it cannot be read */
	int fd;				/* of its file, while it waits */
	char *path;
};

struct script_program {
	unsigned int references;
	uint64_t key;			/* 0 unless it is in the table */
	struct script_runtime runtimes[NR_SCRIPT_PLACES];
	struct sep_script_program entry;
};

static inline bool script_runtime_waits(const struct script_runtime *runtime)
{
	return runtime->ops && !runtime->state && !runtime->reason;
}

struct script_program *script_program_new(uint32_t id);
void script_program_put(struct script_program *program, struct script_table *table);

/*
 * Tries to read the runtimes that wait, from the process @pid, and gives the walker their layouts.
 * Takes the reference to @program, and returns one to the program that the process has from now on.
 */
struct script_program *script_program_start(struct script_program *program,
					    struct script_table *table, uint32_t pid,
					    struct process_memory *memory);

/* For a process that ended before it was read: gives the reasons that its files alone show. */
void script_program_judge_files(struct script_program *program, struct process_memory *memory);

/* Whether the process @pid, as it is now, runs @program. True if that is not in the table yet. */
bool script_program_runs_in(const struct script_program *program, uint32_t pid);

void script_program_note_code(struct script_program *program, struct script_table *table,
			      uint64_t start, uint64_t end, bool is_generated);

#endif
