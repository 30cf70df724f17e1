// SPDX-License-Identifier: GPL-2.0
#include "source/perf/open.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "base/util.h"
#include "source/perf/decode.h"

#define TRIAL_PERIOD	100000
#define TRIAL_ROUNDS	50
#define PAGE		4096UL

int perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader)
{
	return (int)syscall(SYS_perf_event_open, attr, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

struct perf_event_attr perf_attr(const struct sep_event *event, const struct perf_rights *rights)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_FIELDS,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			       (rights->counts_lost ? PERF_READ_LOST : 0),
		.disabled = 1,
		.exclude_kernel = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};

	if (!event)
		return attr;
	if (event->kind == SEP_EVENT_CLOCK) {
		attr.config = event->period ? PERF_COUNT_SW_CPU_CLOCK : event->config;
	} else if (event_is_software(event)) {
		attr.type = event->kind == TB7_EVENT_SOFTWARE ? attr.type : PERF_TYPE_TRACEPOINT;
		attr.config = event->config;
	} else if (event->kind == SEP_EVENT_SWITCH) {
		attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
	} else if (event->kind == SEP_EVENT_GENERIC) {
		attr.type = PERF_TYPE_HARDWARE;
		attr.config = event->config | (uint64_t)event->pmu_type << 32;
	} else {
		attr.type = event->pmu_type ?: PERF_TYPE_RAW;
		attr.config = event->config;
	}
	attr.config1 = event->config1;
	if (event->period) {
		attr.precise_ip = event->precise & 3;
		attr.branch_sample_type = event->branches;
	}
	if (attr.branch_sample_type)
		attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
	if (event->flags & SEP_EVENT_MEMORY)
		attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
	/* Else a tracepoint that counts nanoseconds would take a sample for each. */
	if (event->kind == TB7_EVENT_TRACEPOINT && event->period == 1)
		attr.sample_type |= PERF_SAMPLE_PERIOD;
	attr.sample_period = event->period;
	attr.exclude_user = !(event->flags & SEP_EVENT_USER);
	attr.exclude_kernel = !(event->flags & SEP_EVENT_KERNEL) || !rights->kernel;
	attr.exclude_guest = rights->host_only && event_is_hardware(event);
	return attr;
}

bool perf_opens(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	int __autoclose fd = perf_open(attr, tid, cpu, -1);

	return fd >= 0;
}

static void name_limit(struct perf_rights *rights, int errnum)
{
	long paranoid = read_number("/proc/sys/kernel/perf_event_paranoid", 0);

	if (errnum == EACCES && paranoid > 0)
		snprintf(rights->limit, sizeof(rights->limit), "kernel.perf_event_paranoid is %ld",
			 paranoid);
	else
		snprintf(rights->limit, sizeof(rights->limit), "a security policy forbids it");
}

/* KVM then hands the whole PMU to a guest while it runs. */
static bool pmu_is_mediated(void)
{
	char intel[8], amd[8];

	read_text("/sys/module/kvm_intel/parameters/enable_mediated_pmu", intel, sizeof(intel));
	read_text("/sys/module/kvm_amd/parameters/enable_mediated_pmu", amd, sizeof(amd));
	return *intel == 'Y' || *amd == 'Y';
}

int perf_find_rights(struct perf_rights *rights, struct error *err)
{
	int tid = -1, cpu = sched_getcpu();
	struct perf_event_attr attr;

	*rights = (struct perf_rights){ .host_only = pmu_is_mediated() };
	attr = perf_attr(NULL, rights);
	rights->all_tasks = perf_opens(&attr, tid, cpu);
	if (!rights->all_tasks) {
		name_limit(rights, errno);
		tid = 0;
		cpu = -1;
		if (!perf_opens(&attr, tid, cpu)) {
			if (errno == EACCES)
				return error_set(err, STATUS_DENIED,
						 "sampling without the driver is not permitted: %s. Use sudo, or have root set kernel.perf_event_paranoid to 2 or less.",
						 rights->limit);
			if (errno == EPERM || errno == ENOSYS)
				return error_set(err, STATUS_DENIED,
						 "sampling without the driver is not permitted: perf_event_open is blocked here, as in many containers. Allow that system call (Docker: --cap-add PERFMON).");
			return perf_explain(EVENTS_CLOCK, err);
		}
	}

	attr.exclude_kernel = 0;
	rights->kernel = perf_opens(&attr, tid, cpu);
	if (!rights->kernel && rights->all_tasks)
		name_limit(rights, errno);
	attr.exclude_kernel = 1;
	attr.read_format |= PERF_READ_LOST;
	rights->counts_lost = perf_opens(&attr, tid, cpu);
	return 0;
}

int perf_explain(const char *event, struct error *err)
{
	struct rlimit limit = {};

	switch (errno) {
	case EMFILE:
		getrlimit(RLIMIT_NOFILE, &limit);
		return error_set(err, STATUS_FAILED,
				 "out of file descriptors: without the driver each event needs one for each CPU and thread, and the limit is %lu. Raise 'ulimit -n'.",
				 limit.rlim_cur);
	case EBUSY:
		return error_set(err, STATUS_BUSY, "cannot count %s: the PMU is in use.",
				 quoted(event));
	case EOPNOTSUPP:
		return error_set(err, STATUS_FAILED,
				 "this machine cannot sample %s in that way. Virtual machines and AMD's counters seldom have precise or branch sampling: try without :PRECISE and -lbr.",
				 quoted(event));
	case ENOENT:
	case ENODEV:
	case EINVAL:
		return error_set(err, STATUS_FAILED,
				 "this machine cannot sample %s. '-ec cpu-clock' works everywhere.",
				 quoted(event));
	default:
		return error_set(err, status_of_errno(errno),
				 "perf_event_open refused %s: %s. Try with sudo, or with the driver.",
				 quoted(event), strerror(errno));
	}
}

/* Bounded in work, not in time, so that a slow machine cannot fail it. */
static const char *run_trial(int fd, const struct perf_event_mmap_page *page, bool sampling)
{
	uint64_t values[4] = {};

	for (int round = 0; round < TRIAL_ROUNDS; round++) {
		for (int i = 0; i < TRIAL_PERIOD / 2; i++)
			__asm__ volatile("");
		if (__atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE))
			return NULL;
	}
	/* A counter that was mostly off, as on another type of core, proves nothing. */
	if (read(fd, values, sizeof(values)) < 0 || values[2] <= values[1] / 2)
		return NULL;
	if (!values[0])
		return "its counters do not count";
	return sampling ? "its counters never interrupt" : NULL;
}

static int try_hardware(const struct perf_rights *rights, bool sampling, struct error *err)
{
	const struct sep_event cycles = {
		.kind = SEP_EVENT_GENERIC,
		.flags = SEP_EVENT_USER,
		.period = TRIAL_PERIOD,
		.pmu_type = core_type_of_cpu((unsigned int)sched_getcpu()),
	};
	struct perf_event_attr attr = perf_attr(&cycles, rights);
	const char *fault = NULL;
	int __autoclose fd = -1;
	void *page;

	attr.disabled = 0;
	fd = perf_open(&attr, 0, -1, -1);
	if (fd < 0 && errno == EBUSY)
		return error_set(err, STATUS_BUSY, "the PMU is in use.");
	if (fd < 0 && errno == EMFILE)
		return perf_explain("cycles", err);
	if (fd < 0)
		return error_set(err, STATUS_FAILED, "this machine offers no PMU that can sample.");
	page = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page != MAP_FAILED) {
		fault = run_trial(fd, page, sampling);
		munmap(page, 2 * PAGE);
	}
	return fault ? error_set(err, STATUS_FAILED, "the PMU only pretends: %s.", fault) : 0;
}

/* On one CPU throughout, or a hybrid one could run the trial on the other type of core. */
int perf_check_hardware(const struct perf_rights *rights, bool sampling, struct error *err)
{
	struct cpumask allowed, here = {};
	int cpu = sched_getcpu(), result;
	bool pinned = cpu >= 0 && cpu < CPUS_MAX &&
		      !sched_getaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed);

	if (pinned) {
		here.bits[cpu / 64] = UINT64_C(1) << (cpu % 64);
		sched_setaffinity(0, sizeof(here), (cpu_set_t *)&here);
	}
	result = try_hardware(rights, sampling, err);
	if (pinned)
		sched_setaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed);
	return result;
}
