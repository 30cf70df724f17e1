/* SPDX-License-Identifier: GPL-2.0 */
/* sep's command line, split into a command and options. */
#ifndef SEP_CLI_OPTIONS_H
#define SEP_CLI_OPTIONS_H

#include <stdbool.h>

#include "base/array.h"
#include "base/error.h"

enum option {
	CMD_START = 1,
	CMD_COUNT,
	CMD_TOP,
	CMD_STOP,
	CMD_PAUSE,
	CMD_RESUME,
	CMD_MARK,
	CMD_CANCEL,
	CMD_SNAPSHOT,
	CMD_STATUS,
	CMD_RELEASE,
	CMD_REPORT,
	CMD_EXPORT,
	CMD_FINALIZE,
	CMD_EVENT_LIST,
	CMD_ANALYSIS_LIST,
	CMD_PLATFORM,
	CMD_PMU_TYPES,
	CMD_SERVE,
	CMD_INSTALL,
	CMD_UNINSTALL,
	CMD_VERSION,
	CMD_HELP,

	OPT_DURATION,
	OPT_OUT,
	OPT_EVENTS,
	OPT_ANALYSIS,
	OPT_ENGINE,
	OPT_FREQUENCY,
	OPT_PERIOD_FACTOR,
	OPT_LBR,
	OPT_PERF_SCRIPT,
	OPT_STACKS,
	OPT_DWARF,
	OPT_STACK_SIZE,
	OPT_CPU_MASK,
	OPT_BUFFER_SIZE,
	OPT_SYSTEM_WIDE,
	OPT_TARGET_PID,
	OPT_TARGET_PROCESS,
	OPT_CGROUP,
	OPT_APP,
	OPT_ARGS,
	OPT_RUN_AS,
	OPT_JIT,
	OPT_WAIT,
	OPT_BACKGROUND,
	OPT_START_PAUSED,
	OPT_START_DELAY,
	OPT_RING_BUFFER,
	OPT_DATA_LIMIT,
	OPT_NO_FINALIZE,
	OPT_SEARCH_DIR,
	OPT_TARGET_SYSTEM,
	OPT_REMOTE_SEP,
	OPT_INTERVAL,
	OPT_QUIET,

	OPT_FORMAT,
	OPT_LIMIT,
	OPT_SORT,
	OPT_INLINE,
	OPT_SOURCE_DIR,
	OPT_PROCESS,
	OPT_THREAD,
	OPT_MODULE,
	OPT_CPU,
	OPT_CORE,
	OPT_EVENT,
	OPT_FROM,
	OPT_TO,

	OPT_DESCRIBE,
	OPT_CPUID,
	OPT_GROUP,
	OPT_MODE,
	OPT_FORCE,
	NR_OPTIONS
};

/* Ends in NULL, unless it is empty. */
struct word_list {
	const char **items;
	size_t count, capacity;
};

struct options {
	enum option command;
	const char *names[NR_OPTIONS];	/* as typed; NULL if not given */
	const char *values[NR_OPTIONS];	/* with -report and -export, CMD_MARK's is a filter */
	struct word_list lists[NR_OPTIONS];	/* every value of an option that can repeat */
	char *events;			/* every -ec, joined */
	struct word_list words;		/* files and the like */
	char **program;			/* what follows "--" */
	char **argv;
};

const struct arg_option *options_table(void);
int options_parse(struct options *options, char **argv, struct error *err);
void options_free(struct options *options);

#endif
