/* SPDX-License-Identifier: GPL-2.0 */
/* sep's command line, split into a command and options. */
#ifndef SEP_CLI_OPTIONS_H
#define SEP_CLI_OPTIONS_H

#include <stdbool.h>

#include "base/error.h"

enum option {
	CMD_START = 1,
	CMD_STOP,
	CMD_PAUSE,
	CMD_RESUME,
	CMD_MARK,
	CMD_CANCEL,
	CMD_STATUS,
	CMD_RELEASE,
	CMD_REPORT,
	CMD_INSTALL,
	CMD_UNINSTALL,
	CMD_VERSION,
	CMD_HELP,

	OPT_DURATION,
	OPT_OUT,
	OPT_EVENTS,
	OPT_ENGINE,
	OPT_FREQUENCY,
	OPT_STACKS,
	OPT_CPU_MASK,
	OPT_BUFFER_SIZE,
	OPT_SYSTEM_WIDE,
	OPT_TARGET_PID,
	OPT_TARGET_PROCESS,
	OPT_APP,
	OPT_ARGS,
	OPT_RUN_AS,
	OPT_WAIT,
	OPT_BACKGROUND,
	OPT_START_PAUSED,
	OPT_START_DELAY,
	OPT_QUIET,
	OPT_FORMAT,
	OPT_GROUP,
	OPT_MODE,
	OPT_FORCE,
	NR_OPTIONS
};

struct options {
	enum option command;
	const char *names[NR_OPTIONS];	/* as typed; NULL if not given */
	const char *values[NR_OPTIONS];
	char *events;			/* every -ec, joined */
	const char *file;
	char **program;			/* what follows "--" */
	char **argv;
};

int options_parse(struct options *options, char **argv, struct error *err);

#endif
