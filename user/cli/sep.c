// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/util.h"
#include "cli/commands.h"
#include "cli/translate.h"

/*
 * If stderr were closed, the .tb7 file could be opened as descriptor 2 and get our messages.
 * O_CLOEXEC lets a launched program find the streams closed, as they were.
 */
static void fill_closed_streams(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
			exit(STATUS_FAILED);
}

int main(int argc, char **argv)
{
	struct translation translation;
	struct options options = {};
	struct error err = {};
	int result;

	(void)argc;
	fill_closed_streams();
	result = translate(&translation, argv, &options, &err) ?: command_run(&options, &err);
	if (!result && (fflush(stdout) || ferror(stdout)))
		result = error_set(&err, STATUS_FAILED, "cannot write the output: %s.",
				   strerror(errno));
	options_free(&options);
	translation_free(&translation);
	if (!result || err.status != STATUS_PROGRAM)
		return result ? error_print(&err) : STATUS_OK;
	if (!log_is_quiet())
		error_print(&err);
	return options.names[OPT_PROGRAM_STATUS] && err.program_status ? err.program_status :
									 STATUS_PROGRAM;
}
