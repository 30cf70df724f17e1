// SPDX-License-Identifier: GPL-2.0
#include "doctor/doctor.h"

#include <inttypes.h>

#include "doctor/checks.h"

#define SEND_REPORT "If no other check explains it, 'sep -bug-report' packs what is needed to find the cause."

static const struct {
	const char *id;
	check_fn *run;
} checks[] = {
#define CHECK_ROW(id) { #id, check_##id },
#include "doctor/check_rows.h"
};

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

void check_trial(const struct facts *facts, struct finding *finding)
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
			    "the %s engine took %" PRIu64 " samples of %s, %" PRIu64 " of them rightly in " TRIAL_FUNCTION ".",
			    trial->engine, trial->samples, trial->event, trial->named);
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
		finding_say(finding, FINDING_NOTE, "%" PRIu64 " were lost.", trial->lost);
	array_for_each(notice, &trial->notices) {
		if (!is_explained(notice->code)) {
			finding_say(finding, FINDING_WARN, "Also,");
			finding_explain(finding, FINDING_WARN, notice->text);
		}
	}
	if (finding->level >= FINDING_WARN && !finding->remedy)
		finding_advise(finding, SEND_REPORT);
}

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
