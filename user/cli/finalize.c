// SPDX-License-Identifier: GPL-2.0
#include "cli/commands.h"

int command_finalize(const struct options *options, struct error *err)
{
	(void)options;
	return error_set(err, STATUS_FAILED, "PLACEHOLDER");
}
