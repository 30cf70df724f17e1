// SPDX-License-Identifier: GPL-2.0
/* sepreg -c */
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "base/util.h"
#include "loader/diagnose.h"
#include "loader/load.h"
#include "sys/host.h"
#include "sys/sepdrv.h"

static void check_privilege(struct error *finding)
{
	if (!diagnose_check_privilege(finding))
		error_set(finding, STATUS_OK, "may load modules");
}

static void check_kernel(struct error *finding)
{
	if (!diagnose_check_kernel(finding))
		error_set(finding, STATUS_OK, "Linux %s takes modules", host_kernel_release());
}

static void check_lockdown(struct error *finding)
{
	if (!diagnose_check_lockdown(finding))
		error_set(finding, STATUS_OK, "%s", kernel_lockdown() ? "integrity" : "none");
}

void prerequisite_file(struct error *finding)
{
	struct module_file file;

	module_find(&file);
	if (load_check_file(&file, finding))
		return;
	if (!diagnose_check_file(&file, finding))
		error_set(finding, STATUS_OK, "%s, version %s", quoted(file.path),
			  file.version.number);
	else if (dkms_has_failed())
		error_set(finding, STATUS_DRIVER,
			  "%s The last build failed: see " DKMS_LOG ". 'sepreg -i' tries again.",
			  finding->text);
	else
		error_set(finding, STATUS_OK, "%s 'sepreg -i' will build one with DKMS.",
			  finding->text);
}

void prerequisite_signature(struct error *finding)
{
	struct module_file file;

	module_find(&file);
	if (!kernel_enforces_signatures())
		error_set(finding, STATUS_OK, "none is needed");
	else if (file.fit < MODULE_UNSIGNED)
		error_set(finding, STATUS_OK, "one is needed; DKMS signs with a key that must be enrolled");
	else if (!diagnose_check_signature(&file, finding))
		error_set(finding, STATUS_OK, "by %s; only loading shows if the kernel trusts that key",
			  quoted(file.signer));
}

static void check_loaded(struct error *finding)
{
	struct module_version loaded;
	struct sep_info info;
	int device;

	if (!module_is_loaded(&loaded)) {
		error_set(finding, STATUS_OK, "no");
		return;
	}
	device = sepdrv_open(&info, finding);
	if (device < 0)
		return;
	close(device);
	error_set(finding, STATUS_OK, "version %s, which works with these tools", loaded.number);
}

/* A @finding has STATUS_OK if all is well, and otherwise gives the cause and the remedy. */
static const struct {
	const char *subject;
	void (*check)(struct error *finding);
} checks[] = {
	{ "privilege", check_privilege },
	{ "kernel", check_kernel },
	{ "lockdown", check_lockdown },
	{ "module", prerequisite_file },
	{ "signature", prerequisite_signature },
	{ "loaded", check_loaded },
};

enum status check_prerequisites(void)
{
	enum status first = STATUS_OK;
	struct error finding;

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		checks[i].check(&finding);
		printf("%-4s  %s: %s\n", finding.status ? "FAIL" : "ok", checks[i].subject,
		       finding.text);
		first = first ?: finding.status;
	}
	return first;
}
