/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The bytes of the code that one process has announced. A jitdump has them. Otherwise they are read
 * from the process, some time after a sample, when other code may be there. So such a copy counts
 * only if the same code is sampled after it was taken, and nothing was announced over it meanwhile.
 */
#ifndef SEP_RUNTIME_JIT_BYTES_H
#define SEP_RUNTIME_JIT_BYTES_H

#include "runtime/jit_files.h"
#include "runtime/kept_code.h"

struct jit_function {
	struct kept_code kept;
	uint64_t start, end;	/* the part of it that is in the mapping which was sampled */
	uint64_t copied;	/* the time of its copy from memory, or 0 */
	uint64_t last;		/* that of its last sample */
	uint64_t replaced;	/* that of the first code to be announced over it, or NEVER */
};

/* It begins as zeroes but for the first two members. */
struct jit_bytes {
	struct code_keeper *keeper;
	uint32_t pid;
	struct idmap codes;

	ARRAY(struct jit_function *) functions;		/* by number in @codes */
};

void jit_bytes_free(struct jit_bytes *bytes);

/* That of @code, which was sampled in the mapping from @start to @end. NULL if it is not kept. */
struct jit_function *jit_bytes_function(struct jit_bytes *bytes, const struct jit_code *code,
					uint64_t start, uint64_t end);
/* Adds @count samples, the last of them at @time. */
void jit_bytes_sample(struct jit_bytes *bytes, struct jit_function *function, uint64_t count,
		      uint64_t time);
/* After a poll of @files: writes the functions that are due, and withdraws those in doubt. */
void jit_bytes_flush(struct jit_bytes *bytes, struct jit_files *files);

#endif
