/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_USERS_H
#define SEP_USERS_H

#include "answer.h"

/* A struct sep_user_info for each process with a perf event, a KVM guest or an MSR device. */
int sep_users_list(struct sep_answer *answer);

#endif
