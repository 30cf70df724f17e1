// SPDX-License-Identifier: GPL-2.0
#include "doctor/facts.h"

#include <errno.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "loader/diagnose.h"
#include "sys/credentials.h"
#include "sys/sepdrv.h"

#define NO_SUCH_COMMAND 0x7fffL

static bool has_own_procfs(void)
{
	char link[16] = "";

	return readlink("/proc/self", link, sizeof(link) - 1) > 0 &&
	       strtol(link, NULL, 10) == getpid();
}

/* Not by prctl(), which the filter may forbid. */
static bool has_seccomp_filter(void)
{
	PROC_LINES(status, "/proc/self/status");

	while (proc_lines_next(&status))
		if (!strcmp(status.line, "Seccomp:\t2"))
			return true;
	return false;
}

/*
 * The kernel rejects this command of bpf()'s, and these flags of perf_event_open()'s, before it
 * looks at any rights. So a refusal is the filter's. A child asks, because the filter may kill it.
 */
static enum filtering probe_call(long number)
{
	pid_t pid = fork();
	int status;

	if (!pid)
		_exit(syscall(number, NO_SUCH_COMMAND, 0L, 0L, 0L, -1L) < 0 &&
		      (errno == EPERM || errno == EACCES || errno == ENOSYS));
	if (pid < 0 || waitpid(pid, &status, 0) < 0 || !status)
		return CALL_ALLOWED;
	return WIFSIGNALED(status) ? CALL_FATAL : CALL_REFUSED;
}

static void probe_filter(struct facts *facts)
{
	facts->has_filter = has_seccomp_filter();
	if (!facts->has_filter)
		return;
	facts->perf_call = probe_call(SYS_perf_event_open);
	facts->bpf_call = probe_call(SYS_bpf);
	/* Older kernels do look at the rights to BPF first. */
	if (facts->bpf_call == CALL_REFUSED && !has_capability(CAP_BPF) &&
	    !has_capability(CAP_SYS_ADMIN))
		facts->bpf_call = CALL_ALLOWED;
}

static void probe_engines(struct facts *facts)
{
	static const struct bpf_obstacle filtered = {
		"a seccomp filter forbids bpf()", "Do what the check 'seccomp' says."
	};
	int __autoclose device = sepdrv_open(&facts->driver, &facts->no_driver);

	facts->driver_serves = device >= 0 && kernel_lockdown() != LOCKDOWN_CONFIDENTIALITY;
	pmu_users_find(&facts->pmu_users, device);
	facts->has_pmu = !pmu_users_first(&facts->pmu_users, PMU_USER_NO_PMU);
	if (facts->perf_call)
		error_set(&facts->no_perf, STATUS_DENIED,
			  "a seccomp filter forbids perf_event_open(). Do what the check 'seccomp' says.");
	else
		perf_find_rights(&facts->rights, &facts->no_perf);
	facts->no_bpf = facts->bpf_call ? &filtered : bpf_walker_find_obstacle();
}

/* Counters of ours could make another's take turns. A guest has its own. */
static bool pmu_is_taken(const struct facts *facts)
{
	array_for_each(user, &facts->pmu_users.list)
		if (pmu_user_blocks(user) && user->kind != PMU_USER_KVM)
			return true;
	return false;
}

static void run_trial(struct facts *facts, worker_fn *run)
{
	/* "auto" would come to the same engine, and add advice on the driver to each error. */
	struct trial_setup setup = {
		.run = run,
		.driverless = facts->no_driver.status,
		.clock_only = facts->spares_pmu,
		.stacks = true,
	};
	struct error first;

	trial_run(&facts->trial, &setup);
	if (!facts->trial.verdict.status)
		return;
	first = facts->trial.verdict;
	trial_free(&facts->trial);
	setup.stacks = false;
	trial_run(&facts->trial, &setup);
	if (!facts->trial.verdict.status)
		facts->no_stacks = first;
}

void facts_gather(struct facts *facts, worker_fn *run)
{
	*facts = (struct facts){
		.in_container = diagnose_in_container(),
		.has_own_procfs = has_own_procfs(),
	};
	/* A child that is killed must leave no core, and its status must reach us. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	signal(SIGCHLD, SIG_DFL);
	signal(SIGXFSZ, SIG_IGN);
	raise_file_limit();

	probe_filter(facts);
	probe_engines(facts);
	facts->spares_pmu = facts->has_pmu && pmu_is_taken(facts);
	run_trial(facts, run);
}

void facts_free(struct facts *facts)
{
	pmu_users_free(&facts->pmu_users);
	trial_free(&facts->trial);
}

bool facts_pmu_has_failed(const struct facts *facts)
{
	const char *reason = facts->trial.engine_reason ?: "";

	/* The clock can also be the answer to a busy PMU, or to a low limit. */
	return facts->has_pmu && !facts->trial.has_hardware_event &&
	       (strstr(reason, "only pretends") || strstr(reason, "no PMU that") ||
		strstr(reason, "no working PMU"));
}
