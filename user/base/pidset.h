/* SPDX-License-Identifier: GPL-2.0 */
/* A set of process or thread ids. One that is all zeroes is empty. */
#ifndef SEP_BASE_PIDSET_H
#define SEP_BASE_PIDSET_H

#include <stdbool.h>
#include <stdint.h>

#define PID_LIMIT (1U << 22)

struct pid_set {
	uint64_t bits[PID_LIMIT / 64];
};

static inline bool pid_set_has(const struct pid_set *set, uint32_t pid)
{
	return pid < PID_LIMIT && set->bits[pid / 64] >> (pid % 64) & 1;
}

static inline void pid_set_put(struct pid_set *set, uint32_t pid, bool member)
{
	if (pid < PID_LIMIT && pid_set_has(set, pid) != member)
		set->bits[pid / 64] ^= UINT64_C(1) << (pid % 64);
}

#endif
