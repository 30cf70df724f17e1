/* SPDX-License-Identifier: GPL-2.0 */
/* Random arguments for the ioctls: mostly right, so that they get past the first check. */
#ifndef TORTURE_ARGUMENTS_H
#define TORTURE_ARGUMENTS_H

#include "torture.h"

#define ANSWER_SIZE (64 << 10)

union argument {
	struct sep_info info;
	struct sep_reserve reserve;
	struct sep_sync sync;
	struct sep_buffer buffer;
	struct sep_revoke revoke;
	struct sep_symbol symbol;
	struct sep_deadline deadline;
	unsigned char bytes[2 * sizeof(struct sep_symbol)];
};

/* An argument, and what it can point to. */
struct call {
	union argument argument;
	struct sep_event events[SEP_MAX_EVENTS];
	uint64_t cpus[4];
	uint32_t pids[4];
	uint64_t answer[ANSWER_SIZE / 8];
};

void random_call(struct call *call, unsigned long command);
/* An address that cannot be written, and usually cannot be read. */
uint64_t bad_address(void);

#endif
