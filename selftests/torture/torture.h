/* SPDX-License-Identifier: GPL-2.0 */
/* What all trials share: seeded random numbers, totals to print at the end, and a way to fail. */
#ifndef TORTURE_H
#define TORTURE_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

#include "driver/reserve.h"

#define PAGE		4096
#define ALICE		1000
#define WATCHDOG	"/proc/sys/kernel/nmi_watchdog"

#define LENGTH(array)	(sizeof(array) / sizeof(*(array)))
#define ERRNO_OF(call)	((call) < 0 ? errno : 0)
#define ONE_OF(...) ({					\
	const uint64_t choices[] = { __VA_ARGS__ };	\
							\
	choices[below(LENGTH(choices))];		\
})

#define require(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, "%s", #condition))
#define require_that(condition, ...) ((condition) ? (void)0 : fail(__FILE__, __LINE__, __VA_ARGS__))

/* Ends every process of the trial. */
__attribute__((noreturn, format(printf, 3, 4)))
void fail(const char *file, int line, const char *format, ...);

/* Each thread has a sequence of its own. */
void seed(uint64_t value);
uint64_t any(void);
uint32_t below(uint32_t limit);
bool one_in(uint32_t times);

/* A trial's processes and threads share these. @name must be a constant. */
void histogram(const char *name, uint64_t amount);
uint64_t total(const char *name);

void *shared_memory(size_t size);
uint64_t now_us(void);
void write_file(const char *path, const char *text);
uint64_t read_number(const char *path);
/* A child gets a sequence of its own. */
pid_t fork_seeded(void);
void await_success(pid_t child);
/* As a member of the device's group would be: no capabilities, and yet able to open it. */
void drop_privilege(void);

void trial_rounds(unsigned int count);
void trial_quiet_rounds(unsigned int count);
void trial_shared_rounds(unsigned int count);
void trial_kills(unsigned int count);
void trial_loads(unsigned int count);
void trial_calls(unsigned int count);
void trial_scribbles(unsigned int count);
void trial_faults(unsigned int stride);
void trial_budget(unsigned int unused);
void trial_periods(unsigned int count);
void trial_rings(unsigned int unused);
void trial_stacks(unsigned int count);
void trial_rules(unsigned int count);
void trial_scripts(unsigned int count);

#endif
