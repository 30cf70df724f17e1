// SPDX-License-Identifier: GPL-2.0
#include "cli/commands.h"

int command_doctor(const struct options *options, struct error *err)
{
	return error_set(err, STATUS_FAILED, "-%s is not built yet.",
			 options->names[options->command]);
}

int command_bug_report(const struct options *options, struct error *err)
{
	return error_set(err, STATUS_FAILED, "-%s is not built yet.",
			 options->names[options->command]);
}
