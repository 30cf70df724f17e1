/* SPDX-License-Identifier: GPL-2.0 */
/* What is learnt of this machine once, for several checks to judge. */
#ifndef SEP_DOCTOR_FACTS_H
#define SEP_DOCTOR_FACTS_H

#include "doctor/trial.h"
#include "source/bpf/walker.h"
#include "source/perf/open.h"
#include "source/pmu_users.h"

/* What a seccomp filter does with a system call. */
enum filtering { CALL_ALLOWED, CALL_REFUSED, CALL_FATAL };

struct facts {
	bool in_container, has_own_procfs, has_filter;
	enum filtering perf_call, bpf_call;

	bool has_pmu;			/* that the kernel knows of, though it may not work */
	struct pmu_users pmu_users;

	struct error no_driver;		/* STATUS_OK if the device can be opened */
	struct sep_info driver;
	bool driver_serves;		/* and lockdown lets it sample */

	struct error no_perf;		/* STATUS_OK if perf_event_open() gives anything */
	struct perf_rights rights;
	const struct bpf_obstacle *no_bpf;

	bool spares_pmu;		/* the trial left it to those who have it */
	struct trial trial;
	struct error no_stacks;		/* why the trial had to be repeated without them */
};

/* Runs the trial too, with @run. */
void facts_gather(struct facts *facts, worker_fn *run);
void facts_free(struct facts *facts);

/* The kernel knows of a PMU, and the trial found that it does not work. */
bool facts_pmu_has_failed(const struct facts *facts);

#endif
