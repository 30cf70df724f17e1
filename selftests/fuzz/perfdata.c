// SPDX-License-Identifier: GPL-2.0
/* perf's files. They are not mapped here, so that ASan sees a read past their end. */
#include <stdio.h>
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "import/import.h"
#include "report/kinds.h"

bool fuzz_perfdata(struct bytes input)
{
	struct perfdata_input file = { .path = "input", .mtime = NEVER, .files = { &input, 1, 1 } };
	int __autoclose fd = fuzz_file((struct bytes){});
	struct error err;

	if (perfdata_import(&file, (struct perfdata_request){}, fd, &err)) {
		fuzz_check_printable(err.text, strlen(err.text));
		return false;
	}
	/* Whatever is accepted makes a sound result. */
	if (report_closing(fd, "input", false, stderr, &err))
		abort();
	return true;
}
