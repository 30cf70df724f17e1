// SPDX-License-Identifier: GPL-2.0
/* The checks of resource limits, and of the kernel's limits on perf events. */
#include <inttypes.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <unistd.h>

#include "doctor/checks.h"
#include "sys/credentials.h"

/* For each CPU: the default buffer, and what copies of whole stacks need. */
#define LEAST_LOCKED_KB		512
#define AMPLE_LOCKED_KB		4096
/* Two events and the records of tasks, for each of 32 threads. */
#define FILES_FOR_A_CPU		96
#define SPARE_FILES		64
#define AMPLE_ADDRESS_SPACE	(UINT64_C(1) << 30)
#define AMPLE_PROCESSES		64
/* Somewhat over the default -freq, since perf is given a shorter period. */
#define LEAST_SAMPLE_RATE	2000
#define USUAL_SAMPLE_RATE	100000
#define USUAL_STACK_DEPTH	127

static struct rlimit limit_of(int resource)
{
	struct rlimit limit = {};

	getrlimit(resource, &limit);
	return limit;
}

static uint64_t nr_cpus(void)
{
	return (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
}

static void advise_hard_limit(const struct facts *facts, const char *name, const char *setting,
			      struct finding *finding)
{
	if (facts->in_container)
		finding_advise(finding, "Its hard limit, %s, is set where the container is started.",
			       name);
	else
		finding_advise(finding, "Root sets its hard limit: %s in /etc/security/limits.conf, or a unit's %s=.",
			       name, setting);
}

static void advise_sysctl(const struct facts *facts, const char *name, long value,
			  struct finding *finding)
{
	finding_advise(finding, "Run 'sudo sysctl kernel.%s=%ld'%s.", name, value,
		       facts->in_container ? " on the host" : "");
}

void check_locked_memory(const struct facts *facts, struct finding *finding)
{
	long for_cpu = read_number(KERNEL_SYSCTLS "perf_event_mlock_kb", -1);
	struct rlimit limit = limit_of(RLIMIT_MEMLOCK);
	uint64_t ample = AMPLE_LOCKED_KB * nr_cpus(), own = limit.rlim_cur >> 10;
	bool is_short = trial_notice(&facts->trial, "short_stacks");

	if (facts->driver_serves || limit.rlim_cur == RLIM_INFINITY ||
	    has_capability(CAP_IPC_LOCK) ||
	    read_number(KERNEL_SYSCTLS "perf_event_paranoid", 0) < 0) {
		finding_say(finding, FINDING_OK, "no limit applies to %s buffers.",
			    facts->driver_serves ? "the driver's" : "your");
		return;
	}
	finding_say(finding, FINDING_OK, "%" PRIu64 " KiB (ulimit -l).", own);
	if (for_cpu >= 0)
		finding_say(finding, FINDING_OK, "Buffers also get %ld KiB for each CPU (kernel.perf_event_mlock_kb).",
			    for_cpu);
	if (!is_short && (for_cpu < 0 || (uint64_t)for_cpu + own / nr_cpus() > LEAST_LOCKED_KB))
		return;
	finding_say(finding, FINDING_WARN, "That %s.",
		    is_short ? "cuts the stacks of -g short" : "is too little for the usual buffer");
	finding_advise(finding, "Raise it with 'ulimit -l %" PRIu64 "'.", own + ample);
	if (limit.rlim_max >> 10 < own + ample)
		advise_hard_limit(facts, "memlock", "LimitMEMLOCK", finding);
}

/* sep raises its soft limit by itself. */
void check_open_files(const struct facts *facts, struct finding *finding)
{
	uint64_t limit = limit_of(RLIMIT_NOFILE).rlim_max;
	uint64_t wanted = SPARE_FILES + (facts->driver_serves ? 0 : FILES_FOR_A_CPU * nr_cpus());

	finding_say(finding, FINDING_OK, "%" PRIu64 " (ulimit -Hn).", limit);
	if (limit >= wanted)
		return;
	finding_say(finding, FINDING_WARN, "That is few: %s.", facts->driver_serves ?
		    "sep holds the sampled binaries open" :
		    "each event takes one for each CPU and thread");
	finding_advise(finding, "Raise it to %" PRIu64 " or more.", wanted);
	advise_hard_limit(facts, "nofile", "LimitNOFILE", finding);
}

void check_file_size(const struct facts *facts, struct finding *finding)
{
	struct rlimit limit = limit_of(RLIMIT_FSIZE);

	if (limit.rlim_cur == RLIM_INFINITY) {
		finding_say(finding, FINDING_OK, "no limit.");
		return;
	}
	finding_say(finding, FINDING_WARN, "no result can be larger than %" PRIu64 " KiB.",
		    (uint64_t)limit.rlim_cur >> 10);
	finding_advise(finding, "Run 'ulimit -f unlimited'.");
	if (limit.rlim_max != RLIM_INFINITY)
		advise_hard_limit(facts, "fsize", "LimitFSIZE", finding);
}

void check_address_space(const struct facts *facts, struct finding *finding)
{
	struct rlimit limit = limit_of(RLIMIT_AS);

	if (limit.rlim_cur == RLIM_INFINITY) {
		finding_say(finding, FINDING_OK, "no limit.");
		return;
	}
	finding_say(finding, limit.rlim_cur < AMPLE_ADDRESS_SPACE ? FINDING_WARN : FINDING_NOTE,
		    "%" PRIu64 " MiB must hold the buffers, and each binary and debug file that is read.",
		    (uint64_t)limit.rlim_cur >> 20);
	finding_advise(finding, "Run 'ulimit -v unlimited'.");
	if (limit.rlim_max != RLIM_INFINITY)
		advise_hard_limit(facts, "as", "LimitAS", finding);
}

void check_processes(const struct facts *facts, struct finding *finding)
{
	struct rlimit limit = limit_of(RLIMIT_NPROC);

	if (limit.rlim_cur == RLIM_INFINITY || has_capability(CAP_SYS_ADMIN)) {
		finding_say(finding, FINDING_OK, "no limit applies to you.");
		return;
	}
	finding_say(finding, FINDING_OK, "%" PRIu64 " (ulimit -u).", (uint64_t)limit.rlim_cur);
	if (limit.rlim_cur >= AMPLE_PROCESSES)
		return;
	finding_say(finding, FINDING_WARN, "That is few: sep reads symbols and unwind tables in children.");
	finding_advise(finding, "Raise it with 'ulimit -u %d'.", AMPLE_PROCESSES);
	if (limit.rlim_max < AMPLE_PROCESSES)
		advise_hard_limit(facts, "nproc", "LimitNPROC", finding);
}

void check_sample_rate(const struct facts *facts, struct finding *finding)
{
	long rate = read_number(KERNEL_SYSCTLS "perf_event_max_sample_rate", -1);
	long percent = read_number(KERNEL_SYSCTLS "perf_cpu_time_max_percent", 0);

	if (rate < 0) {
		finding_say(finding, FINDING_NOTE, "kernel.perf_event_max_sample_rate cannot be read.");
		return;
	}
	finding_say(finding, FINDING_OK, "kernel.perf_event_max_sample_rate is %ld.", rate);
	if (rate >= USUAL_SAMPLE_RATE)
		return;
	finding_say(finding, rate < LEAST_SAMPLE_RATE ? FINDING_WARN : FINDING_NOTE,
		    "The shared and driverless engines are throttled at that. The kernel lowers it by itself when interrupts are slow.");
	/* The kernel refuses a new rate while its limiter is off. */
	if (!percent || percent == 100)
		advise_sysctl(facts, "perf_cpu_time_max_percent", 25, finding);
	advise_sysctl(facts, "perf_event_max_sample_rate", USUAL_SAMPLE_RATE, finding);
}

void check_stack_depth(const struct facts *facts, struct finding *finding)
{
	long depth = read_number(KERNEL_SYSCTLS "perf_event_max_stack", -1);

	if (depth < 0) {
		finding_say(finding, FINDING_NOTE, "kernel.perf_event_max_stack cannot be read.");
		return;
	}
	finding_say(finding, FINDING_OK, "kernel.perf_event_max_stack is %ld.", depth);
	if (depth >= USUAL_STACK_DEPTH || facts->driver_serves)
		return;
	finding_say(finding, FINDING_WARN, "The kernel's stacks, and those of '-stacks fp', are cut there.");
	advise_sysctl(facts, "perf_event_max_stack", USUAL_STACK_DEPTH, finding);
}
