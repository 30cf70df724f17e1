// SPDX-License-Identifier: GPL-2.0
/* sep -doctor and -bug-report */
#include "doctor/doctor.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "doctor/bug_report.h"

static int run_trial(char **argv, const struct remote_sink *sink, struct error *err)
{
	struct options options;
	int result = options_parse(&options, argv, err);

	log_configure("sep", false, options.names[OPT_VERBOSE]);
	options.remote = sink;
	result = result ?: command_start(&options, err);
	options_free(&options);
	return result;
}

int command_doctor(const struct options *options, struct error *err)
{
	const char *format = options->values[OPT_FORMAT] ?: "text";
	bool json = !strcasecmp(format, "json");
	struct diagnosis *diagnosis;
	enum status status;

	if (!json && strcasecmp(format, "text") != 0)
		return error_set(err, STATUS_USAGE,
				 "unknown format %s. -doctor takes text or json.", quoted(format));
	diagnosis = diagnosis_new(run_trial);
	(json ? diagnosis_write_json : diagnosis_write_text)(diagnosis, stdout);
	status = diagnosis_status(diagnosis);
	diagnosis_free(diagnosis);
	if (!status)
		return 0;
	fflush(stdout);
	return error_set(err, status, "sampling does not work here. The checks that failed say why.");
}

int command_bug_report(const struct options *options, struct error *err)
{
	return bug_report_write(options->values[OPT_OUT], run_trial, err);
}
