// SPDX-License-Identifier: GPL-2.0
#include "cli/options.h"

#include "base/text.h"
#include "base/util.h"
#include "cli/args.h"

#define BIT(option)	(UINT64_C(1) << (option))
#define SPAN(a, b)	(BIT((b) + 1) - BIT(a))
#define CONTROL_OPTIONS	(BIT(OPT_OUT) | BIT(OPT_QUIET))

static const struct arg_option table[] = {
	{ "start", CMD_START, ARG_NONE },
	{ "stop", CMD_STOP, ARG_NONE },
	{ "pause", CMD_PAUSE, ARG_NONE },
	{ "resume", CMD_RESUME, ARG_NONE },
	{ "mark", CMD_MARK, ARG_OPTIONAL },
	{ "cancel", CMD_CANCEL, ARG_NONE },
	{ "status", CMD_STATUS, ARG_NONE },
	{ "release", CMD_RELEASE, ARG_NONE },
	{ "report", CMD_REPORT, ARG_REQUIRED },
	{ "install", CMD_INSTALL, ARG_NONE },
	{ "uninstall", CMD_UNINSTALL, ARG_NONE },
	{ "version", CMD_VERSION, ARG_NONE },
	{ "help", CMD_HELP, ARG_NONE },
	{ "h", CMD_HELP, ARG_NONE },
	{ "d", OPT_DURATION, ARG_REQUIRED },
	{ "duration", OPT_DURATION, ARG_REQUIRED },
	{ "out", OPT_OUT, ARG_REQUIRED },
	{ "ec", OPT_EVENTS, ARG_REQUIRED },
	{ "engine", OPT_ENGINE, ARG_REQUIRED },
	{ "freq", OPT_FREQUENCY, ARG_REQUIRED },
	{ "stacks", OPT_STACKS, ARG_REQUIRED },
	{ "cpu-mask", OPT_CPU_MASK, ARG_REQUIRED },
	{ "buffer-size", OPT_BUFFER_SIZE, ARG_REQUIRED },
	{ "system-wide", OPT_SYSTEM_WIDE, ARG_NONE },
	{ "a", OPT_SYSTEM_WIDE, ARG_NONE },
	{ "target-pid", OPT_TARGET_PID, ARG_REQUIRED },
	{ "target-process", OPT_TARGET_PROCESS, ARG_REQUIRED },
	{ "app", OPT_APP, ARG_REQUIRED },
	{ "args", OPT_ARGS, ARG_REQUIRED },
	{ "run-as", OPT_RUN_AS, ARG_REQUIRED },
	{ "wait", OPT_WAIT, ARG_REQUIRED },
	{ "nb", OPT_BACKGROUND, ARG_NONE },
	{ "start-paused", OPT_START_PAUSED, ARG_NONE },
	{ "sp", OPT_START_PAUSED, ARG_NONE },
	{ "sd", OPT_START_DELAY, ARG_REQUIRED },
	{ "quiet", OPT_QUIET, ARG_NONE },
	{ "format", OPT_FORMAT, ARG_REQUIRED },
	{ "group", OPT_GROUP, ARG_REQUIRED },
	{ "mode", OPT_MODE, ARG_REQUIRED },
	{ "force", OPT_FORCE, ARG_NONE },
	{}
};

static const uint64_t options_of[CMD_HELP + 1] = {
	[CMD_START] = SPAN(OPT_DURATION, OPT_QUIET),
	[CMD_STOP] = CONTROL_OPTIONS,
	[CMD_PAUSE] = CONTROL_OPTIONS,
	[CMD_RESUME] = CONTROL_OPTIONS,
	[CMD_MARK] = CONTROL_OPTIONS,
	[CMD_CANCEL] = CONTROL_OPTIONS,
	[CMD_RELEASE] = CONTROL_OPTIONS,
	[CMD_STATUS] = BIT(OPT_FORMAT),
	[CMD_REPORT] = BIT(OPT_FORMAT),
	[CMD_INSTALL] = BIT(OPT_GROUP) | BIT(OPT_MODE),
	[CMD_UNINSTALL] = BIT(OPT_FORCE),
};

static int take_option(struct options *options, enum option id, const struct args *args,
		       struct error *err)
{
	if (id <= CMD_HELP && options->command && id != options->command)
		return error_set(err, STATUS_USAGE, "'-%s' and '-%s' are two commands. Give one.",
				 options->names[options->command], args->name);
	if (id == OPT_EVENTS)
		options->events = reconcat(options->events, options->events ? options->events : "",
					   options->events ? "," : "", args->value, NULL);
	else if (options->values[id] && args->value &&
		 strcmp(options->values[id], args->value) != 0)
		return error_set(err, STATUS_USAGE, "-%s is given twice, as %s and %s. Give it once.",
				 args->name, quoted(options->values[id]), quoted(args->value));
	if (id <= CMD_HELP)
		options->command = id;
	options->names[id] = args->name;
	options->values[id] = args->value;
	return 0;
}

static int refuse_word(const struct options *options, const char *word, struct error *err)
{
	return error_set(err, STATUS_USAGE, "unexpected argument %s. %s", quoted(word),
			 options->command == CMD_START ?
			 "A program to profile goes last, after '--'." : "'sep -help' shows the commands.");
}

static int check_fit(struct options *options, struct error *err)
{
	if (options->command == CMD_REPORT && !options->file && options->program &&
	    options->program[0]) {
		options->file = *options->program++;
		if (!options->program[0])
			options->program = NULL;
	}
	if (options->file && options->command != CMD_REPORT)
		return refuse_word(options, options->file, err);
	if (!options->command)
		return error_set(err, STATUS_USAGE,
				 "no command was given. 'sep -start -d 3' samples the system for 3 seconds; 'sep -help' shows the rest.");
	if (options->program && options->command != CMD_START)
		return refuse_word(options, options->program[0] ? options->program[0] : "--", err);
	for (int id = CMD_HELP + 1; id < NR_OPTIONS; id++)
		if (options->names[id] && !(options_of[options->command] & BIT(id)))
			return error_set(err, STATUS_USAGE,
					 "'-%s' does not go with -%s. 'sep -help' shows what does.",
					 options->names[id], options->names[options->command]);
	return 0;
}

int options_parse(struct options *options, char **argv, struct error *err)
{
	struct args args = { .options = table, .next = argv + 1 };

	*options = (struct options){ .argv = argv };
	while (!options->program) {
		int id = args_next(&args, err);

		if (id == ARGS_END)
			break;
		if (id == ARGS_ERROR)
			return options->file && options->command == CMD_START ?
			       refuse_word(options, options->file, err) : -1;
		if (id == CMD_HELP) {
			options->command = CMD_HELP;
			return 0;
		}
		if (id == ARGS_REST)
			options->program = args.next;
		else if (id == ARGS_WORD && options->file && options->command == CMD_REPORT)
			return refuse_word(options, args.value, err);
		else if (id == ARGS_WORD && options->file)
			return refuse_word(options, options->file, err);
		else if (id == ARGS_WORD)
			options->file = args.value;
		else if (take_option(options, (enum option)id, &args, err))
			return -1;
	}
	return check_fit(options, err);
}
