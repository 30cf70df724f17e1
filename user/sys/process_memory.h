/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads another process's memory, which goes on changing, through /proc/PID/mem. Unlike
 * process_vm_readv(), that stays with one program across exec and a new use of its pid, and does
 * not wait for a userfaultfd. Nothing is stopped.
 */
#ifndef SEP_SYS_PROCESS_MEMORY_H
#define SEP_SYS_PROCESS_MEMORY_H

#include <sys/types.h>

#include "base/util.h"

#define MEMORY_LINE	512
#define MEMORY_LINES	64
/* What one reading may take from the process. A system call counts for at least a line. */
#define MEMORY_BUDGET	(16U << 20)

struct process_memory {
	int fd;			/* any file whose offsets are addresses */
	size_t budget;
	bool failed;		/* some read has, since memory_begin() */
	uint64_t filled;	/* a bit for each line */
	uint64_t starts[MEMORY_LINES];
	uint8_t lines[MEMORY_LINES][MEMORY_LINE];
};

/* A descriptor, or -1 with errno set. */
int memory_open(pid_t pid);

/* Begins a reading, with a whole budget. Small reads are cached until the next. */
void memory_begin(struct process_memory *memory, int fd);

/* Empties the cache, to see whether what was read has changed meanwhile. */
static inline void memory_forget(struct process_memory *memory)
{
	memory->filled = 0;
}

/* On failure @to is zeroes. */
bool memory_read(struct process_memory *memory, uint64_t address, void *to, size_t size);
/* A little-endian number of @size bytes, at most 8. 0 on failure. */
uint64_t memory_number(struct process_memory *memory, uint64_t address, size_t size);
/* To be freed, and followed by a zero byte. NULL on failure. */
void *memory_copy(struct process_memory *memory, uint64_t address, size_t size);
/* A string that ends within @size bytes. On failure @text is "". */
bool memory_text(struct process_memory *memory, uint64_t address, char *text, size_t size);

static inline uint64_t memory_word(struct process_memory *memory, uint64_t address)
{
	return memory_number(memory, address, sizeof(uint64_t));
}

#endif
