/* SPDX-License-Identifier: GPL-2.0 */
/* Who else uses the PMU. /proc shows that a perf event is open, but not of which type. */
#ifndef SEP_PMU_USERS_H
#define SEP_PMU_USERS_H

#include "ioctl_reply.h"

/* A struct sep_user_info for each process with a perf event, a KVM guest or an MSR device. */
int sep_pmu_users_list(struct sep_reply *reply);

#endif
