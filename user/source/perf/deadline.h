/* SPDX-License-Identifier: GPL-2.0 */
/* A process that stops our perf events at a deadline, in case we are stopped ourselves by then. */
#ifndef SEP_SOURCE_PERF_DEADLINE_H
#define SEP_SOURCE_PERF_DEADLINE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns its pid, or 0 if there can be none. It ends when we do. */
pid_t perf_deadline_start(uint64_t deadline);
/* Ends it. True if it had stopped the events, and on time. */
bool perf_deadline_end(pid_t pid);

/* Events that are stopped more than this after their deadline have counted too much. */
#define PERF_DEADLINE_SLACK_NS UINT64_C(100000000)

#endif
