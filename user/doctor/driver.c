// SPDX-License-Identifier: GPL-2.0
/* The checks of the driver, and of what stands in the way of loading it. */
#include <unistd.h>

#include "base/text.h"
#include "doctor/checks.h"
#include "loader/access.h"
#include "loader/diagnose.h"
#include "loader/load.h"
#include "sys/sepdrv.h"

#define PROBES (SEP_FEATURE_TASKS | SEP_FEATURE_MAPS | SEP_FEATURE_TARGETS)

/* What sep would gain here by the driver, or NULL. */
static const char *find_gain(const struct facts *facts)
{
	if (facts->no_perf.status)
		return "sep could sample";
	if (!facts->rights.all_tasks || !facts->rights.kernel)
		return "sep could sample the kernel and every process";
	if (facts->no_bpf)
		return "stacks would cost less, and Python, Java and Node.js could be read";
	if (facts->has_pmu && !facts_pmu_has_failed(facts))
		return "each sample would cost less";
	return NULL;
}

static bool is_in_container(const struct facts *facts)
{
	struct error ignored;

	return facts->in_container && diagnose_check_privilege(&ignored);
}

/* The driver would help, and its file is all that may be in the way. */
static bool is_worth_loading(const struct facts *facts)
{
	struct error ignored;

	return find_gain(facts) && !diagnose_check_kernel(&ignored) &&
	       !diagnose_check_lockdown(&ignored) && !is_in_container(facts);
}

static void advise_loading(const struct facts *facts, struct finding *finding)
{
	struct error module, signature;

	if (is_in_container(facts)) {
		finding_advise(finding, "Run 'sudo sepreg -i' on the host, and pass %s into this container.",
			       SEP_DEVICE_PATH);
		return;
	}
	prerequisite_file(&module);
	prerequisite_signature(&signature);
	if (module.status || signature.status)
		finding_advise(finding, "First do what the check '%s' says.",
			       module.status ? "module" : "signature");
	finding_advise(finding, "'sudo sepreg -i%s' loads it%s.", geteuid() ? " -g GROUP" : "",
		       geteuid() ? " for a group of yours" : "");
}

static void describe_absence(const struct facts *facts, struct finding *finding)
{
	const char *gain = find_gain(facts);
	struct error obstacle;

	finding_say(finding, FINDING_NOTE, "not loaded, so sep runs driverless.");
	if (!gain) {
		finding_say(finding, FINDING_NOTE, "It would add little here.");
	} else if (diagnose_check_lockdown(&obstacle)) {
		finding_say(finding, FINDING_NOTE, "Under this lockdown it could not sample.");
	} else if (diagnose_check_kernel(&obstacle)) {
		finding_say(finding, FINDING_NOTE, "It cannot be loaded:");
		/* Modules that are disabled come back with a reboot; another kernel is too much. */
		if (obstacle.status == STATUS_DENIED)
			finding_explain(finding, FINDING_NOTE, obstacle.text);
		else
			finding_state(finding, FINDING_NOTE, obstacle.text);
	} else {
		finding_say(finding, FINDING_NOTE, "With it, %s.", gain);
		advise_loading(facts, finding);
	}
}

static void compare_versions(const char *loaded, struct finding *finding)
{
	int order = strverscmp(loaded, SEP_VERSION);

	if (!order)
		return;
	finding_say(finding, order < 0 ? FINDING_WARN : FINDING_NOTE,
		    "That is %s than these tools, " SEP_VERSION ".", order < 0 ? "older" : "newer");
	if (order < 0)
		finding_advise(finding, "Install the driver %s if the check 'module' does not show it; 'sudo sepreg -i' then replaces the loaded one.",
			       SEP_VERSION);
	else
		finding_advise(finding, "Update the tools, to use all that it can do.");
}

void check_driver(const struct facts *facts, struct finding *finding)
{
	struct module_version loaded;

	if (!module_is_loaded(&loaded) && facts->no_driver.status) {
		describe_absence(facts, finding);
	} else if (facts->no_driver.status == STATUS_DRIVER && !access(SEP_DEVICE_PATH, F_OK)) {
		finding_explain(finding, FINDING_WARN, facts->no_driver.text);
	} else {
		const char *version = *loaded.number ? loaded.number : facts->driver.version;

		finding_say(finding, FINDING_OK, "version %s is loaded.", quoted(version));
		compare_versions(version, finding);
	}
	if (!facts->no_driver.status && ~facts->driver.features & PROBES) {
		finding_say(finding, FINDING_WARN, "This kernel lacks kprobes or tracepoints, so the driver sees new tasks and mappings late.");
		finding_advise(finding, "For short-lived programs use '-engine driverless', or a kernel with CONFIG_KPROBES and CONFIG_TRACEPOINTS.");
	}
}

static void judge_prerequisite(const struct facts *facts, const struct error *result,
			       struct finding *finding)
{
	struct module_version loaded;

	if (!result->status)
		finding_say(finding, FINDING_OK, "%s%s", result->text,
			    ends_with(result->text, ".") ? "" : ".");
	else if (is_worth_loading(facts) &&
		 (!module_is_loaded(&loaded) || strverscmp(loaded.number, SEP_VERSION) < 0))
		finding_explain(finding, FINDING_WARN, result->text);
	else
		finding_state(finding, FINDING_NOTE, result->text);
}

void check_module(const struct facts *facts, struct finding *finding)
{
	struct module_version loaded;
	struct module_file file;
	struct error result;
	bool is_missing;

	module_find(&file);
	is_missing = diagnose_check_file(&file, &result);
	if (!is_missing || is_worth_loading(facts))
		prerequisite_file(&result);
	judge_prerequisite(facts, &result, finding);
	if (is_missing && dkms_has_failed())
		finding_say(finding, FINDING_NOTE, "DKMS has failed to build it.");
	if (is_missing && module_is_loaded(&loaded))
		finding_say(finding, FINDING_NOTE, "The loaded one came from elsewhere.");
	if (is_missing && !finding->level)
		finding->level = FINDING_NOTE;
}

/* Where securityfs is mounted, a kernel that has no such file has no lockdown. */
static bool is_lockdown_hidden(void)
{
	return access(KERNEL_LOCKDOWN, R_OK) && access("/sys/kernel/security/lsm", F_OK);
}

void check_signature(const struct facts *facts, struct finding *finding)
{
	struct error result;

	prerequisite_signature(&result);
	if (!kernel_enforces_signatures() && is_lockdown_hidden())
		error_set(&result, STATUS_OK, "none is needed, unless the kernel is locked down");
	judge_prerequisite(facts, &result, finding);
	if (!strstr(finding->text, "Secure Boot"))
		finding_say(finding, FINDING_OK, "Secure Boot is %s.",
			    diagnose_has_secure_boot() ? "on" : "off, or not shown");
}

void check_lockdown(const struct facts *facts, struct finding *finding)
{
	struct error obstacle;

	(void)facts;
	if (diagnose_check_lockdown(&obstacle))
		finding_explain(finding, FINDING_WARN, obstacle.text);
	else if (kernel_lockdown())
		finding_say(finding, FINDING_OK, "integrity, which allows sampling, and only signed modules.");
	else if (is_lockdown_hidden())
		finding_say(finding, FINDING_NOTE, "unknown: /sys/kernel/security is not mounted.");
	else
		finding_say(finding, FINDING_OK, "none.");
}

void check_device(const struct facts *facts, struct finding *finding)
{
	struct module_version loaded;
	struct access rights;
	bool exists = access_read(&rights);
	enum status status = facts->no_driver.status;

	if (exists && (!status || status == STATUS_DRIVER))
		finding_say(finding, FINDING_OK, SEP_DEVICE_PATH " is %s.", access_phrase(&rights));
	else if (!exists && !module_is_loaded(&loaded))
		finding_say(finding, FINDING_OK, "there is none without the driver.");
	else if (find_gain(facts) && kernel_lockdown() != LOCKDOWN_CONFIDENTIALITY)
		finding_explain(finding, FINDING_WARN, facts->no_driver.text);
	else
		finding_state(finding, FINDING_NOTE, facts->no_driver.text);
}
