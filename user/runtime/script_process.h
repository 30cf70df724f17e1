/* SPDX-License-Identifier: GPL-2.0 */
/* Names the frames of one process, within its share of the collector's time. */
#ifndef SEP_RUNTIME_SCRIPT_PROCESS_H
#define SEP_RUNTIME_SCRIPT_PROCESS_H

#include "runtime/script_program.h"

/* For work that may take a quarter of a second, and after that a quarter of the time. */
struct credit {
	int64_t left;
	uint64_t time;
};

/* What all processes share. */
struct script_reader {
	int fd_limit;
	bool has_read;
	struct credit failures;
	struct process_memory memory;
};

struct script_process {
	uint32_t pid;		/* first, for hash_id() */
	uint32_t serial;	/* no other process of this collection has the same */
	struct script_reader *reader;
	struct script_program *program;
	void *caches[NR_SCRIPT_PLACES];
	int fd;			/* of its memory; -1 until it is needed */
	bool is_gone;		/* it has exited, or runs another program */
	bool has_own_root;	/* known once @fd has been open */
	struct credit credit;	/* for naming its frames */
	unsigned int nr_failures;
	uint64_t retry_at;	/* while one of its runtimes waits */
};

/* Empties its caches. */
void script_process_forget(struct script_process *process);
/* NULL unless the process has that runtime. */
const struct script_ops *script_process_ops(const struct script_process *process,
					    enum sep_runtime runtime);
/* As the operations of these names. The first two fail while it is over its share of time. */
bool script_describe(struct script_process *process, const struct sep_script_frame *frame,
		     struct script_names *names);
struct code_copy script_copy_code(struct script_process *process,
				  const struct sep_script_frame *frame);
void script_place(const struct script_process *process, struct sep_script_frame *frames,
		  size_t count, const struct native_frame *natives, size_t nr_natives);

#endif
