/* SPDX-License-Identifier: GPL-2.0 */
/* Taking every counter from the kernel, or none. Not under the CPU hotplug lock. */
#ifndef SEP_CLAIM_H
#define SEP_CLAIM_H

#include "pmu.h"

int sep_claim_take(const struct sep_pmu *pmu, struct sep_refusal *refusal);
void sep_claim_drop(const struct sep_pmu *pmu);

#endif
