// SPDX-License-Identifier: GPL-2.0
#include "cli/start.h"

/* PLACEHOLDER */
int read_delivery(const struct options *options, struct request *request, struct error *err)
{
	(void)err;
	request->delivery.open_ended = options->command == CMD_TOP;
	return 0;
}
