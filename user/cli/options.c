// SPDX-License-Identifier: GPL-2.0
#include "cli/options.h"

#include <ctype.h>

#include "base/text.h"
#include "base/util.h"
#include "cli/args.h"

#define BIT(command)	(1U << (command))
#define SAMPLING	(BIT(CMD_START) | BIT(CMD_TOP))
#define RECORDING	(BIT(CMD_START) | BIT(CMD_COUNT))
#define COLLECTING	(SAMPLING | BIT(CMD_COUNT))
#define CONTROLLING	(BIT(CMD_STOP) | BIT(CMD_PAUSE) | BIT(CMD_RESUME) | BIT(CMD_MARK) | \
			 BIT(CMD_CANCEL) | BIT(CMD_SNAPSHOT) | BIT(CMD_RELEASE))
#define READING		(BIT(CMD_REPORT) | BIT(CMD_EXPORT))
#define LISTING		(BIT(CMD_STATUS) | BIT(CMD_EVENT_LIST) | BIT(CMD_ANALYSIS_LIST) | \
			 BIT(CMD_PLATFORM) | BIT(CMD_PMU_TYPES))
#define REMOTE		(RECORDING | CONTROLLING | LISTING | BIT(CMD_VERSION))

static const struct arg_option table[] = {
	{ "start", CMD_START, ARG_NONE },
	{ "count", CMD_COUNT, ARG_NONE },
	{ "top", CMD_TOP, ARG_NONE },
	{ "stop", CMD_STOP, ARG_NONE },
	{ "pause", CMD_PAUSE, ARG_NONE },
	{ "resume", CMD_RESUME, ARG_NONE },
	{ "mark", CMD_MARK, ARG_OPTIONAL },
	{ "cancel", CMD_CANCEL, ARG_NONE },
	{ "snapshot", CMD_SNAPSHOT, ARG_OPTIONAL },
	{ "status", CMD_STATUS, ARG_NONE },
	{ "release", CMD_RELEASE, ARG_NONE },
	{ "report", CMD_REPORT, ARG_REQUIRED },
	{ "export", CMD_EXPORT, ARG_REQUIRED },
	{ "finalize", CMD_FINALIZE, ARG_NONE },
	{ "el", CMD_EVENT_LIST, ARG_NONE },
	{ "atypelist", CMD_ANALYSIS_LIST, ARG_NONE },
	{ "platform-info", CMD_PLATFORM, ARG_NONE },
	{ "pmu-types", CMD_PMU_TYPES, ARG_NONE },
	{ "serve", CMD_SERVE, ARG_REQUIRED },
	{ "install", CMD_INSTALL, ARG_NONE },
	{ "uninstall", CMD_UNINSTALL, ARG_NONE },
	{ "version", CMD_VERSION, ARG_NONE },
	{ "help", CMD_HELP, ARG_NONE },
	{ "h", CMD_HELP, ARG_NONE },
	{ "d", OPT_DURATION, ARG_REQUIRED },
	{ "duration", OPT_DURATION, ARG_REQUIRED },
	{ "out", OPT_OUT, ARG_REQUIRED },
	{ "ec", OPT_EVENTS, ARG_REQUIRED },
	{ "atype", OPT_ANALYSIS, ARG_REQUIRED },
	{ "engine", OPT_ENGINE, ARG_REQUIRED },
	{ "freq", OPT_FREQUENCY, ARG_REQUIRED },
	{ "sam", OPT_PERIOD_FACTOR, ARG_REQUIRED },
	{ "lbr", OPT_LBR, ARG_REQUIRED },
	{ "perf-script", OPT_PERF_SCRIPT, ARG_REQUIRED },
	{ "stacks", OPT_STACKS, ARG_REQUIRED },
	{ "g", OPT_DWARF, ARG_NONE },
	{ "stack-size", OPT_STACK_SIZE, ARG_REQUIRED },
	{ "cpu-mask", OPT_CPU_MASK, ARG_REQUIRED },
	{ "buffer-size", OPT_BUFFER_SIZE, ARG_REQUIRED },
	{ "system-wide", OPT_SYSTEM_WIDE, ARG_NONE },
	{ "a", OPT_SYSTEM_WIDE, ARG_NONE },
	{ "target-pid", OPT_TARGET_PID, ARG_REQUIRED },
	{ "target-process", OPT_TARGET_PROCESS, ARG_REQUIRED },
	{ "cgroup", OPT_CGROUP, ARG_REQUIRED },
	{ "app", OPT_APP, ARG_REQUIRED },
	{ "args", OPT_ARGS, ARG_REQUIRED },
	{ "run-as", OPT_RUN_AS, ARG_REQUIRED },
	{ "jit", OPT_JIT, ARG_NONE },
	{ "wait", OPT_WAIT, ARG_REQUIRED },
	{ "nb", OPT_BACKGROUND, ARG_NONE },
	{ "start-paused", OPT_START_PAUSED, ARG_NONE },
	{ "sp", OPT_START_PAUSED, ARG_NONE },
	{ "sd", OPT_START_DELAY, ARG_REQUIRED },
	{ "ring-buffer", OPT_RING_BUFFER, ARG_REQUIRED },
	{ "data-limit", OPT_DATA_LIMIT, ARG_REQUIRED },
	{ "no-auto-finalize", OPT_NO_FINALIZE, ARG_NONE },
	{ "search-dir", OPT_SEARCH_DIR, ARG_REQUIRED },
	{ "target-system", OPT_TARGET_SYSTEM, ARG_REQUIRED },
	{ "remote-sep", OPT_REMOTE_SEP, ARG_REQUIRED },
	{ "interval", OPT_INTERVAL, ARG_REQUIRED },
	{ "quiet", OPT_QUIET, ARG_NONE },
	{ "format", OPT_FORMAT, ARG_REQUIRED },
	{ "limit", OPT_LIMIT, ARG_REQUIRED },
	{ "sort", OPT_SORT, ARG_REQUIRED },
	{ "inline", OPT_INLINE, ARG_NONE },
	{ "source-dir", OPT_SOURCE_DIR, ARG_REQUIRED },
	{ "process", OPT_PROCESS, ARG_REQUIRED },
	{ "thread", OPT_THREAD, ARG_REQUIRED },
	{ "module", OPT_MODULE, ARG_REQUIRED },
	{ "cpu", OPT_CPU, ARG_REQUIRED },
	{ "core", OPT_CORE, ARG_REQUIRED },
	{ "event", OPT_EVENT, ARG_REQUIRED },
	{ "from", OPT_FROM, ARG_REQUIRED },
	{ "to", OPT_TO, ARG_REQUIRED },
	{ "desc", OPT_DESCRIBE, ARG_NONE },
	{ "cpuid", OPT_CPUID, ARG_REQUIRED },
	{ "group", OPT_GROUP, ARG_REQUIRED },
	{ "mode", OPT_MODE, ARG_REQUIRED },
	{ "force", OPT_FORCE, ARG_NONE },
	{}
};

static const uint32_t goes_with[NR_OPTIONS] = {
	[OPT_DURATION] = COLLECTING,
	[OPT_EVENTS] = COLLECTING,
	[OPT_ENGINE] = COLLECTING,
	[OPT_CPU_MASK] = COLLECTING,
	[OPT_SYSTEM_WIDE] = COLLECTING,
	[OPT_TARGET_PID] = COLLECTING,
	[OPT_TARGET_PROCESS] = COLLECTING,
	[OPT_APP] = COLLECTING,
	[OPT_ARGS] = COLLECTING,
	[OPT_RUN_AS] = COLLECTING,
	[OPT_WAIT] = COLLECTING,
	[OPT_FREQUENCY] = SAMPLING,
	[OPT_PERIOD_FACTOR] = SAMPLING,
	[OPT_BUFFER_SIZE] = SAMPLING,
	[OPT_JIT] = SAMPLING,
	[OPT_STACKS] = BIT(CMD_START),
	[OPT_DWARF] = BIT(CMD_START),
	[OPT_STACK_SIZE] = BIT(CMD_START),
	[OPT_ANALYSIS] = RECORDING,
	[OPT_BACKGROUND] = RECORDING,
	[OPT_START_PAUSED] = RECORDING,
	[OPT_START_DELAY] = RECORDING,
	[OPT_LBR] = BIT(CMD_START),
	[OPT_RING_BUFFER] = BIT(CMD_START),
	[OPT_DATA_LIMIT] = BIT(CMD_START),
	[OPT_NO_FINALIZE] = BIT(CMD_START),
	[OPT_OUT] = RECORDING | CONTROLLING | READING,
	[OPT_PERF_SCRIPT] = BIT(CMD_START) | BIT(CMD_EXPORT),
	[OPT_CGROUP] = COLLECTING | READING,
	[OPT_SEARCH_DIR] = SAMPLING | READING | BIT(CMD_FINALIZE),
	[OPT_TARGET_SYSTEM] = REMOTE,
	[OPT_REMOTE_SEP] = REMOTE,
	[OPT_INTERVAL] = BIT(CMD_COUNT) | BIT(CMD_TOP) | BIT(CMD_REPORT),
	[OPT_QUIET] = COLLECTING | CONTROLLING | READING | BIT(CMD_FINALIZE),
	[OPT_FORMAT] = LISTING | BIT(CMD_REPORT),
	[OPT_LIMIT] = BIT(CMD_REPORT) | BIT(CMD_TOP),
	[OPT_SORT] = BIT(CMD_REPORT),
	[OPT_INLINE] = READING,
	[OPT_SOURCE_DIR] = READING,
	[OPT_PROCESS] = READING,
	[OPT_THREAD] = READING,
	[OPT_MODULE] = READING,
	[OPT_CPU] = READING,
	[OPT_CORE] = READING,
	[OPT_EVENT] = READING,
	[OPT_FROM] = READING,
	[OPT_TO] = READING,
	[OPT_DESCRIBE] = BIT(CMD_EVENT_LIST),
	[OPT_CPUID] = BIT(CMD_EVENT_LIST) | BIT(CMD_ANALYSIS_LIST),
	[OPT_GROUP] = BIT(CMD_INSTALL),
	[OPT_MODE] = BIT(CMD_INSTALL),
	[OPT_FORCE] = BIT(CMD_UNINSTALL),
};

const struct arg_option *options_table(void)
{
	return table;
}

static void list_add(struct word_list *list, const char *word)
{
	array_reserve(list, 2)[1] = NULL;
	list->items[list->count++] = word;
}

static bool can_repeat(enum option id)
{
	return id == OPT_EVENTS || id == OPT_SEARCH_DIR || id == OPT_SOURCE_DIR ||
	       id == OPT_PROCESS || id == OPT_THREAD || id == OPT_MODULE || id == OPT_TARGET_PID;
}

/* "-start -count" counts, and beside a report -mark is a filter. */
static bool gives_way(enum option command, enum option other)
{
	return command == other || (command == CMD_START && other == CMD_COUNT) ||
	       (command == CMD_MARK && BIT(other) & READING);
}

static int take_option(struct options *options, enum option id, const struct args *args,
		       struct error *err)
{
	if (id <= CMD_HELP && (!options->command || gives_way(options->command, id)))
		options->command = id;
	else if (id <= CMD_HELP && !gives_way(id, options->command))
		return error_set(err, STATUS_USAGE, "'-%s' and '-%s' are two commands. Give one.",
				 options->names[options->command], args->name);
	if (id == OPT_EVENTS)
		options->events = reconcat(options->events, options->events ? options->events : "",
					   options->events ? "," : "", args->value, NULL);
	if (can_repeat(id))
		list_add(&options->lists[id], args->value);
	else if (options->values[id] && args->value &&
		 strcmp(options->values[id], args->value) != 0)
		return error_set(err, STATUS_USAGE, "-%s is given twice, as %s and %s. Give it once.",
				 args->name, quoted(options->values[id]), quoted(args->value));
	options->names[id] = args->name;
	options->values[id] = args->value;
	return 0;
}

static int refuse_word(const struct options *options, const char *word, struct error *err)
{
	return error_set(err, STATUS_USAGE, "unexpected argument %s. %s", quoted(word),
			 BIT(options->command) & COLLECTING ?
			 "A program to profile goes last, after '--'." : "'sep -help' shows the commands.");
}

static size_t most_words(enum option command)
{
	if (BIT(command) & READING)
		return SIZE_MAX;
	return command == CMD_FINALIZE || command == CMD_EVENT_LIST;
}

static int check_fit(struct options *options, struct error *err)
{
	size_t most = most_words(options->command);

	if (most && options->program) {
		while (*options->program)
			list_add(&options->words, *options->program++);
		options->program = NULL;
	}
	if (options->words.count > most)
		return refuse_word(options, options->words.items[most], err);
	if (!options->command)
		return error_set(err, STATUS_USAGE,
				 "no command was given. 'sep -start -d 3' samples the system for 3 seconds; 'sep -help' shows the rest.");
	if (options->program && !(BIT(options->command) & COLLECTING))
		return refuse_word(options, options->program[0] ? options->program[0] : "--", err);
	for (int id = CMD_HELP + 1; id < NR_OPTIONS; id++)
		if (options->names[id] && !(goes_with[id] & BIT(options->command)))
			return error_set(err, STATUS_USAGE,
					 "'-%s' does not go with -%s. 'sep -help' shows what does.",
					 options->names[id], options->names[options->command]);
	return 0;
}

int options_parse(struct options *options, char **argv, struct error *err)
{
	struct args args = { .options = table, .next = argv + 1 };

	*options = (struct options){ .argv = argv };
	for (int id = 0; !options->program;) {
		bool after_pid = id == OPT_TARGET_PID;

		id = args_next(&args, err);
		/* As from -target-pid $(pgrep NAME), without quotes. */
		if (after_pid && id == ARGS_WORD && isdigit((unsigned char)args.value[0]))
			id = OPT_TARGET_PID;
		if (id == ARGS_END)
			break;
		if (id == ARGS_ERROR)
			return options->words.count && BIT(options->command) & COLLECTING ?
			       refuse_word(options, options->words.items[0], err) : -1;
		if (id == CMD_HELP) {
			options->command = CMD_HELP;
			return 0;
		}
		if (id == ARGS_REST)
			options->program = args.next;
		else if (id == ARGS_WORD)
			list_add(&options->words, args.value);
		else if (take_option(options, (enum option)id, &args, err))
			return -1;
	}
	return check_fit(options, err);
}

void options_free(struct options *options)
{
	for (int id = 0; id < NR_OPTIONS; id++)
		free(options->lists[id].items);
	free(options->words.items);
	free(options->events);
}
