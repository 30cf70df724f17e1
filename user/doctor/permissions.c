// SPDX-License-Identifier: GPL-2.0
/* The checks of what this process is allowed. */
#include <limits.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/text.h"
#include "doctor/checks.h"
#include "symbols/kallsyms.h"
#include "sys/credentials.h"

#define PARANOID	"kernel.perf_event_paranoid"
#define SYMBOLS_TRIED	64
#define CAP(name)	(UINT64_C(1) << CAP_##name)

static const struct capability {
	int number;
	bool in_admin;		/* CAP_SYS_ADMIN includes it */
	const char *name, *use;
} capabilities[] = {
	{ CAP_PERFMON, true, "CAP_PERFMON", "sampling everything" },
	{ CAP_BPF, true, "CAP_BPF", "walking stacks in the kernel" },
	{ CAP_SYS_PTRACE, false, "CAP_SYS_PTRACE", "other users' processes" },
	{ CAP_SYSLOG, false, "CAP_SYSLOG", "the kernel's names" },
	{ CAP_IPC_LOCK, false, "CAP_IPC_LOCK", "large buffers" },
	{ CAP_SYS_ADMIN, true, "CAP_SYS_ADMIN", NULL },
};

/* How this process could come by the capabilities in the mask @wanted. */
static void advise_capabilities(const struct facts *facts, uint64_t wanted, struct finding *finding)
{
	char __autofree *barred = NULL;

	/* sudo gives only those in the bounding set. */
	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++)
		if (wanted >> capabilities[i].number & 1 &&
		    (!geteuid() || !prctl(PR_CAPBSET_READ, capabilities[i].number)))
			text_append(&barred, ", ", "%s", capabilities[i].name);
	if (in_nested_user_namespace())
		finding_advise(finding, "Run sep as root outside this user namespace, in which no capability counts.");
	else if (!barred)
		finding_advise(finding, "Use sudo.");
	else if (facts->in_container)
		finding_advise(finding, "Run sep as root, in a container that has %s (Docker: --cap-add).",
			       barred);
	else
		finding_advise(finding, "Run sep as root from a login shell, or give its unit %s.",
			       barred);
}

static bool is_missed(const struct facts *facts, const struct capability *capability)
{
	if (!capability->use || (facts->driver_serves && capability->number != CAP_SYS_PTRACE))
		return false;
	return !has_capability(capability->number) &&
	       !(capability->in_admin && has_capability(CAP_SYS_ADMIN));
}

void check_capabilities(const struct facts *facts, struct finding *finding)
{
	char __autofree *user = text_escape(user_name(geteuid()));
	char __autofree *uses = NULL;
	uint64_t missed = 0;

	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		if (!is_missed(facts, &capabilities[i]))
			continue;
		missed |= UINT64_C(1) << capabilities[i].number;
		text_append(&uses, ", ", "%s (for %s)", capabilities[i].name, capabilities[i].use);
	}
	finding_say(finding, missed ? FINDING_NOTE : FINDING_OK, "user %s%s, %s %s.", user,
		    facts->in_container ? " in a container" : "", missed ? "without" : "with",
		    uses ?: "all that sep uses");
	if (missed)
		advise_capabilities(facts, missed, finding);
}

void check_seccomp(const struct facts *facts, struct finding *finding)
{
	bool is_fatal = facts->perf_call == CALL_FATAL || facts->bpf_call == CALL_FATAL;
	const char *calls = !facts->bpf_call ? "perf_event_open" :
			    !facts->perf_call ? "bpf" : "perf_event_open and bpf";
	enum finding_level level = FINDING_WARN;

	if (!facts->perf_call && !facts->bpf_call) {
		finding_say(finding, FINDING_OK, "%s", facts->has_filter ?
			    "a filter is in force, and allows perf_event_open." : "no filter.");
		return;
	}
	if (facts->driver_serves)
		level = FINDING_NOTE;
	else if (facts->perf_call || is_fatal)
		level = FINDING_FAIL;
	finding_say(finding, level, "a filter forbids %s, which the driverless engine needs.%s",
		    calls, is_fatal ? " It kills the caller." : "");
	if (facts->in_container)
		finding_advise(finding, "Allow %s in the container's seccomp profile. Docker's own does with '--cap-add PERFMON --cap-add BPF'.",
			       calls);
	else
		finding_advise(finding, "Run sep outside this sandbox, or allow %s in it (systemd: SystemCallFilter=).",
			       calls);
}

void check_procfs(const struct facts *facts, struct finding *finding)
{
	if (facts->has_own_procfs) {
		finding_say(finding, FINDING_OK, "/proc shows this pid namespace.");
		return;
	}
	finding_say(finding, facts->trial.verdict.status ? FINDING_FAIL : FINDING_WARN,
		    "/proc is not mounted, or shows another pid namespace. sep finds processes and their binaries there.");
	finding_advise(finding, "Run 'mount -t proc none /proc' in a mount namespace of your own, as 'unshare --mount-proc' does.");
}

static void advise_perf_rights(const struct facts *facts, long paranoid, struct finding *finding)
{
	/* At 3 and above, Debian's and Ubuntu's kernels can want CAP_SYS_ADMIN. */
	bool is_privileged = has_capability(CAP_SYS_ADMIN) ||
			     (has_capability(CAP_PERFMON) && paranoid <= 2);

	if (!is_privileged && paranoid > 0) {
		advise_capabilities(facts, paranoid > 2 ? CAP(SYS_ADMIN) : CAP(PERFMON), finding);
		finding_advise(finding, "Or%s run 'sudo sysctl " PARANOID "=0', which lets every user sample everything; 1 allows their own processes with the kernel, and 2 without.",
			       facts->in_container ? ", on the host," : "");
	} else {
		finding_advise(finding, "A security module (SELinux or AppArmor) forbids it. The audit log names the rule to change.");
	}
}

void check_perf_events(const struct facts *facts, struct finding *finding)
{
	long paranoid = read_number(KERNEL_SYSCTLS "perf_event_paranoid", LONG_MAX);
	enum finding_level worst = facts->driver_serves ? FINDING_NOTE : FINDING_FAIL;
	const struct perf_rights *rights = &facts->rights;

	if (paranoid == LONG_MAX && facts->no_perf.status && !facts->perf_call) {
		finding_say(finding, worst, "this kernel has no perf events.");
		finding_advise(finding, "Boot one with CONFIG_PERF_EVENTS, or leave the sandbox that stands in for it, such as gVisor.");
		return;
	}
	if (facts->perf_call || (facts->no_perf.status && facts->no_perf.status != STATUS_DENIED)) {
		finding_explain(finding, worst, facts->no_perf.text);
		return;
	}
	if (paranoid != LONG_MAX)
		finding_say(finding, FINDING_OK, PARANOID " is %ld.", paranoid);
	if (facts->driver_serves) {
		finding_say(finding, FINDING_OK, "It does not bind the driver.");
	} else if (rights->all_tasks && rights->kernel) {
		finding_say(finding, FINDING_OK, "You may sample every process, and the kernel.");
	} else {
		if (facts->no_perf.status)
			finding_say(finding, FINDING_FAIL, "You may sample nothing.");
		else
			finding_say(finding, FINDING_WARN, "You may sample %s, %s the kernel.",
				    rights->all_tasks ? "every process" : "only your own processes",
				    rights->kernel ? "and" : "and not");
		advise_perf_rights(facts, paranoid, finding);
	}
}

/* Per-CPU variables come first on older kernels, and the first of those is at 0. */
static bool shows_addresses(struct proc_lines *symbols)
{
	struct kallsyms_line line;

	for (int i = 0; i < SYMBOLS_TRIED && proc_lines_next(symbols); i++)
		if (kallsyms_parse(symbols->line, &line) && line.address)
			return true;
	return false;
}

void check_kernel_symbols(const struct facts *facts, struct finding *finding)
{
	PROC_LINES(symbols, KALLSYMS_PATH);
	long restriction = read_number(KERNEL_SYSCTLS "kptr_restrict", -1);
	bool samples_kernel = facts->rights.kernel || facts->driver_serves;

	if (restriction >= 0)
		finding_say(finding, FINDING_OK, "kernel.kptr_restrict is %ld.", restriction);
	if (facts->driver_serves && facts->driver.features & SEP_FEATURE_SYMBOLS) {
		finding_say(finding, FINDING_OK, "The driver names the kernel's functions.");
		return;
	}
	if (shows_addresses(&symbols)) {
		finding_say(finding, FINDING_OK, "The kernel's functions can be named.");
		return;
	}
	finding_say(finding, samples_kernel ? FINDING_WARN : FINDING_NOTE,
		    "/proc/kallsyms shows you no addresses, so the kernel's functions have no names.");
	if (!symbols.line) {
		finding_advise(finding, "That file is absent or masked. Unmask it, or boot a kernel with CONFIG_KALLSYMS.");
		return;
	}
	if (restriction > 1)
		finding_advise(finding, "Run 'sudo sysctl kernel.kptr_restrict=1'%s.",
			       facts->in_container ? " on the host" : "");
	if (restriction <= 1 || !has_capability(CAP_SYSLOG))
		advise_capabilities(facts, CAP(SYSLOG), finding);
}

void check_bpf(const struct facts *facts, struct finding *finding)
{
	const struct bpf_obstacle *obstacle = facts->no_bpf;
	const char *cause = obstacle ? obstacle->cause : facts->trial.copy_reason;

	if (!cause) {
		finding_say(finding, FINDING_OK, "it can walk stacks, and read Python, Java and Node.js.");
		return;
	}
	if (facts->driver_serves) {
		finding_say(finding, FINDING_OK, "%s, but the driver needs no BPF.", cause);
		return;
	}
	finding_say(finding, FINDING_WARN, "%s.", cause);
	if (!facts->trial.verdict.status)
		finding_say(finding, FINDING_WARN, "So -g copies stacks, which costs more, and Python, Java and Node.js are not read.");
	if (!obstacle)
		finding_advise(finding, "See to any limit that is too low. Otherwise 'SEP_BPF_LOG=1 sep -start -g -d 1' shows why.");
	else if (obstacle->remedy)
		finding_advise(finding, "%s", obstacle->remedy);
	else if (has_capability(CAP_SYS_ADMIN))
		finding_advise(finding, "A security module forbids it. The audit log names the rule to change.");
	else
		advise_capabilities(facts, CAP(BPF) | CAP(PERFMON), finding);
}
