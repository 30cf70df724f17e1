// SPDX-License-Identifier: GPL-2.0
/* sep -report */
#include <unistd.h>

#include "cli/commands.h"
#include "collect/outfile.h"
#include "output/report.h"

int command_report(const struct options *options, struct error *err)
{
	struct report_request request = {
		.kind = options->values[CMD_REPORT],
		.format = options->values[OPT_FORMAT],
		.path = options->words.count ? options->words.items[0] : NULL,
	};
	char *found = NULL;
	int result;

	if (report_check(&request, err))
		return -1;
	if (!request.path) {
		found = outfile_newest();
		if (!found)
			return error_set(err, STATUS_FAILED,
					 "there is no .tb7 file here. Name one, or make one with 'sep -start -d 3'.");
		request.path = found;
	} else if (access(request.path, F_OK)) {
		/* The name that -out was given will do. */
		found = outfile_path(request.path);
		if (!access(found, F_OK))
			request.path = found;
	}
	result = report_write(&request, stdout, err);
	free(found);
	return result;
}
