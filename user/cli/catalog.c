// SPDX-License-Identifier: GPL-2.0
#include "cli/commands.h"

int command_event_list(const struct options *options, struct error *err)
{
	(void)options;
	return error_set(err, STATUS_FAILED, "PLACEHOLDER");
}

int command_analysis_list(const struct options *options, struct error *err)
{
	(void)options;
	return error_set(err, STATUS_FAILED, "PLACEHOLDER");
}

int command_platform(const struct options *options, struct error *err)
{
	(void)options;
	return error_set(err, STATUS_FAILED, "PLACEHOLDER");
}

int command_pmu_types(const struct options *options, struct error *err)
{
	(void)options;
	return error_set(err, STATUS_FAILED, "PLACEHOLDER");
}
