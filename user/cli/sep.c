// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/util.h"
#include "cli/commands.h"
#include "cli/habits.h"

static int run(const struct options *options, struct error *err)
{
	if (options->command != CMD_HELP &&
	    (options->names[OPT_TARGET_SYSTEM] || options->names[OPT_REMOTE_SEP]))
		return command_remote(options, err);
	return command_run(options, err);
}

/* Otherwise the .tb7 file could become stderr. A launched program still finds them closed. */
static void fill_closed_streams(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
			exit(STATUS_FAILED);
}

int main(int argc, char **argv)
{
	struct options options = {};
	struct error err;
	int result;

	(void)argc;
	fill_closed_streams();
	result = habits_respell(&argv, &err) ?: options_parse(&options, argv, &err) ?:
		 run(&options, &err);
	if (!result && (fflush(stdout) || ferror(stdout)))
		result = error_set(&err, STATUS_FAILED, "cannot write the output: %s.",
				   strerror(errno));
	options_free(&options);
	if (result && err.status == STATUS_PROGRAM && options.names[OPT_QUIET])
		return STATUS_PROGRAM;
	return result ? error_print(&err) : STATUS_OK;
}
