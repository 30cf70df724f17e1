// SPDX-License-Identifier: GPL-2.0
#include "output/status.h"

#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "collect/device.h"

int command_status(const struct options *options, struct error *err)
{
	const char *format = options->values[OPT_FORMAT] ? options->values[OPT_FORMAT] : "text";
	struct holders holders;
	struct pmu_status status = { .why_no_driver = err->text, .holders = &holders };
	bool json = !strcmp(format, "json");
	struct sep_info info;
	int device;

	if (!json && strcmp(format, "text") != 0)
		return error_set(err, STATUS_USAGE, "unknown format %s. -status takes text or json.",
				 quoted(format));
	device = device_open(&info, err);
	holders_find(&holders, device);
	if (device >= 0) {
		status.driver = &info;
		close(device);
	}
	(json ? status_write_json : status_write_text)(&status, stdout);
	holders_free(&holders);
	return 0;
}
