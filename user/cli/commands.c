// SPDX-License-Identifier: GPL-2.0
#include "cli/commands.h"

#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "loader/load.h"
#include "remote/server.h"
#include "sys/host.h"
#include "sys/job.h"
#include "sys/sepdrv.h"

static int command_version(const struct options *options, struct error *err)
{
	struct sep_info info;
	int device = sepdrv_open(&info, err);

	(void)options;
	printf("sep %s (driver interface %d)\n", SEP_VERSION, SEP_ABI_VERSION);
	if (device < 0) {
		printf("driver: %s\n", err->text);
		return 0;
	}
	printf("driver: version %s (interfaces %u to %u)\n", quoted(info.version), info.abi_oldest,
	       info.abi);
	close(device);
	return 0;
}

static int command_install(const struct options *options, struct error *err)
{
	return driver_install(options->values[OPT_GROUP], options->values[OPT_MODE], err);
}

static int command_uninstall(const struct options *options, struct error *err)
{
	return driver_uninstall(options->names[OPT_FORCE], err);
}

static int command_help(const struct options *options, struct error *err)
{
	static const char *const topics[][2] = {
		{ "all", NULL }, { "perf", "perf" }, { "vtune", "vtune" }, { "collect", "vtune" },
		{ "collect-with", "vtune" }, { "advisor", "advisor" }, {}
	};
	int index = keywords_index(&(struct keywords)KEYWORDS_OF("topic", topics),
				   options->values[CMD_HELP] ?: "");

	(void)err;
	puts("usage: sep COMMAND [OPTION]... [FILE... | -- PROGRAM ARG...]\n"
	     "Options take one dash or two, and -opt=value. Times, rates and sizes take units, as in\n"
	     "500ms, 1kHz and 64M. sep(1) has the details.");
	args_print_help(option_table, NR_OPTIONS, index < 0 ? "" : topics[index][1]);
	if (index < 0)
		puts("\nVTune's options work too, such as -collect, -r and -knob: see 'sep -help vtune'.\n"
		     "So do perf's, such as -p, -F, -e and -o: see 'sep -help perf'.\n"
		     "For Advisor's survey, see 'sep -help advisor'.\n"
		     "-report, -export and -import read perf.data files too.");
	puts("\nExit status: 0 done, 1 failed, 2 bad command line, 3 PMU in use, 4 driver absent or\n"
	     "incompatible, 5 not permitted, 6 the launched program failed, 7 past -fail-above.");
	return 0;
}

/* What the far end of -target-system does with the client's command line. */
static int run_served(char **argv, const struct remote_sink *remote, struct error *err)
{
	struct options options;
	int result = options_parse(&options, argv, err);

	/* With that option, the parser has let only remote commands through. */
	if (!result && !options.names[OPT_TARGET_SYSTEM])
		result = error_set(err, STATUS_USAGE, "the command has no -target-system.");
	options.remote = remote;
	options.names[OPT_TARGET_SYSTEM] = NULL;
	options.names[OPT_REMOTE_SEP] = NULL;
	result = result ?: command_run(&options, err);
	options_free(&options);
	return result;
}

static int command_serve(const struct options *options, struct error *err)
{
	return server_run(options->values[CMD_SERVE], run_served, err);
}

static int (*const commands[])(const struct options *, struct error *) = {
#define CMD_ROW(id, function, ...)[id] = function,
#define OPT_ROW(...)
#include "cli/option_rows.h"
};

/* Rank 0 speaks for a job, which may have thousands. */
static bool is_silent_rank(const struct options *options)
{
	return (options->command == CMD_START || options->command == CMD_COUNT) &&
	       job_rank_of_self().rank && !options->names[OPT_VERBOSE] && !log_inherited_level();
}

int command_run(const struct options *options, struct error *err)
{
	log_configure("sep", options->names[OPT_QUIET], options->names[OPT_VERBOSE]);
	if (is_silent_rank(options))
		log_set_quiet(true);
	log_debug("sep " SEP_VERSION " on Linux %s, as pid %d and uid %u", host_kernel_release(),
		  getpid(), geteuid());
	for (size_t i = 0; options->notes && i < options->notes->count; i++)
		log_info("%s", options->notes->items[i]);
	if (options->rewritten)
		log_debug("in sep's own words: %s", options->rewritten);
	if (options->command != CMD_HELP &&
	    (options->names[OPT_TARGET_SYSTEM] || options->names[OPT_REMOTE_SEP]))
		return command_remote(options, err);
	return commands[options->command](options, err);
}
