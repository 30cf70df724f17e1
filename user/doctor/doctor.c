// SPDX-License-Identifier: GPL-2.0
#include "doctor/doctor.h"

#include "doctor/checks.h"
#include "format/grid.h"

#define SEND_REPORT "If no other check explains it, 'sep -bug-report' packs what is needed to find the cause."

/* Other checks have said what these notices say. */
static bool is_explained(const char *code)
{
	return !strcmp(code, "no_kernel") || !strcmp(code, "short_stacks") ||
	       !strcmp(code, "no_probes");
}

/* Another check has failed. */
static bool is_doomed(const struct facts *facts)
{
	return !facts->has_own_procfs ||
	       (!facts->driver_serves && (facts->no_perf.status || facts->bpf_call == CALL_FATAL));
}

static void check_trial(const struct facts *facts, struct finding *finding)
{
	const struct trial *trial = &facts->trial;

	if (trial->verdict.status) {
		finding_explain(finding, FINDING_FAIL, trial->verdict.text);
		/* Their advice knows more than the collector's. */
		if (is_doomed(facts)) {
			free(finding->remedy);
			finding->remedy = xstrdup("Do what the other checks that have failed say.");
		}
	} else {
		finding_say(finding, FINDING_OK,
			    "the %s engine took %s samples of %s, %s of them rightly in %s.",
			    trial->engine, with_commas(trial->samples), trial->event,
			    with_commas(trial->named), TRIAL_FUNCTION);
	}
	if (facts->spares_pmu)
		finding_say(finding, FINDING_OK, "It left the PMU to its holder.");
	if (facts->no_stacks.status) {
		finding_say(finding, FINDING_WARN, "With -g it failed:");
		finding_explain(finding, FINDING_WARN, facts->no_stacks.text);
	} else if (trial->named && !trial->with_callers) {
		finding_say(finding, FINDING_WARN, "None has a caller, despite -g.");
	}
	if (trial->lost)
		finding_say(finding, FINDING_NOTE, "%s were lost.", with_commas(trial->lost));
	array_for_each(notice, &trial->notices) {
		if (!is_explained(notice->code)) {
			finding_say(finding, FINDING_WARN, "Also,");
			finding_explain(finding, FINDING_WARN, notice->text);
		}
	}
	if (finding->level >= FINDING_WARN && !finding->remedy)
		finding_advise(finding, SEND_REPORT);
}

/* In the order in which they are shown. Scripts rely on the ids. */
static const struct {
	const char *id;
	check_fn *run;
} checks[] = {
	{ "cpu", check_cpu },
	{ "hypervisor", check_hypervisor },
	{ "pmu", check_pmu },
	{ "holders", check_holders },
	{ "driver", check_driver },
	{ "module", check_module },
	{ "signature", check_signature },
	{ "lockdown", check_lockdown },
	{ "device", check_device },
	{ "capabilities", check_capabilities },
	{ "seccomp", check_seccomp },
	{ "procfs", check_procfs },
	{ "perf_events", check_perf_events },
	{ "kernel_symbols", check_kernel_symbols },
	{ "bpf", check_bpf },
	{ "locked_memory", check_locked_memory },
	{ "open_files", check_open_files },
	{ "file_size", check_file_size },
	{ "address_space", check_address_space },
	{ "processes", check_processes },
	{ "sample_rate", check_sample_rate },
	{ "stack_depth", check_stack_depth },
	{ "trial", check_trial },
};

struct diagnosis *diagnosis_new(worker_fn *run)
{
	struct diagnosis *diagnosis = xcalloc(1, sizeof(*diagnosis));

	facts_gather(&diagnosis->facts, run);
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		struct finding *finding = array_push(&diagnosis->findings);

		*finding = (struct finding){ .id = checks[i].id };
		checks[i].run(&diagnosis->facts, finding);
	}
	return diagnosis;
}

void diagnosis_free(struct diagnosis *diagnosis)
{
	array_for_each(finding, &diagnosis->findings) {
		free(finding->text);
		free(finding->remedy);
	}
	free(diagnosis->findings.items);
	facts_free(&diagnosis->facts);
	free(diagnosis);
}
