/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc shows of a thread that is asleep. Nothing here stops, signals or traces it. */
#ifndef SEP_SYS_X86_SLEEPER_H
#define SEP_SYS_X86_SLEEPER_H

#include "sys/process_memory.h"
#include "uapi/sepdrv.h"

#define SLEEPER_KERNEL_SIZE 4096

struct sleeper {
	pid_t pid, tid;
	unsigned int cpu;		/* that it last ran on */
	uint64_t nr_switches;
	/* Only SP, IP and the arguments of a system call. All are 0 if we may not look. */
	uint64_t regs[SEP_NR_REGS];
	bool is_32bit, is_withheld;
	/* The names of its kernel functions, from the innermost, each followed by a newline. */
	char kernel[SLEEPER_KERNEL_SIZE];
};

/* False if it can run, is gone, or shows nothing. */
bool sleeper_read(struct sleeper *sleeper, pid_t pid, pid_t tid);
/* Whether it has not run since, so that what was read of it meanwhile is of one moment. */
bool sleeper_is_unchanged(const struct sleeper *sleeper);
/* Its thread pointer, or 0. */
uint64_t sleeper_thread_pointer(const struct sleeper *sleeper, struct process_memory *memory);

/* These parse the files "syscall", and "stack" or "wchan". */
bool sleeper_parse_syscall(const char *text, uint64_t arguments[6], uint64_t *sp, uint64_t *ip);
void sleeper_parse_stack(const char *text, char names[SLEEPER_KERNEL_SIZE]);

#endif
