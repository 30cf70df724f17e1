// SPDX-License-Identifier: GPL-2.0
#include "cli/commands.h"

int command_import(const struct options *options, struct error *err)
{
	return error_set(err, STATUS_FAILED, "-%s is not built yet.",
			 options->names[options->command]);
}
