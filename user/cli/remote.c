// SPDX-License-Identifier: GPL-2.0
/* -target-system, and -serve at the other end of it. */
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "collect/background.h"
#include "collect/say.h"
#include "collect/store.h"
#include "output/script.h"
#include "remote/server.h"
#include "remote/session.h"

static uint64_t tag_of_name(const char *out, const char *host)
{
	char *name = outfile_expand(out, host, 0), *path = outfile_path(name);
	uint64_t tag = outfile_tag(path);

	free(path);
	free(name);
	return tag;
}

static int prepare_file(const struct options *options, struct errand *errand, struct outfile *file,
			struct error *err)
{
	bool collects = options->command == CMD_START || options->command == CMD_COUNT;
	const char *out = options->values[OPT_OUT];

	if (collects || options->command == CMD_SNAPSHOT) {
		errand->file = file;
		if (outfile_prepare(file, collects ? out : options->values[CMD_SNAPSHOT],
				    errand->host, getpid(), err))
			return -1;
	}
	if (collects || out)
		errand->tag = collects ? outfile_tag(file->path) : tag_of_name(out, errand->host);
	return 0;
}

int command_remote(const struct options *options, struct error *err)
{
	const char *program = options->values[OPT_REMOTE_SEP] ?: "sep";
	const char *fields = options->values[OPT_PERF_SCRIPT];
	struct outfile file = { .fd = -1 };
	struct address address;
	struct errand errand = {
		.argv = options->argv,
		.target = options->values[OPT_TARGET_SYSTEM],
		.host = address.host,
		.has_program = options->program || options->values[OPT_APP],
		.background = options->names[OPT_BACKGROUND],
	};
	int result;

	say_set_quiet(options->names[OPT_QUIET]);
	if (!errand.target)
		return error_set(err, STATUS_USAGE,
				 "-remote-sep %s needs a target. Name it with -target-system ssh:HOST.",
				 quoted(program));
	if (address_parse(&address, errand.target, err) || (fields && script_check(fields, err)) ||
	    (errand.background && background_fork(err)))
		return -1;
	result = prepare_file(options, &errand, &file, err) ?:
		 session_run(&errand, &address, program, err);
	if (fields && file.fd >= 0 && !file.discarded && (!result || err->status == STATUS_PROGRAM))
		result = store_write_script(&file, fields, err) ?: result;
	outfile_close(&file);
	return result;
}

static int run_served(char **argv, struct error *err)
{
	static const enum option clients[] = { OPT_TARGET_SYSTEM, OPT_REMOTE_SEP };
	struct options options;
	int result = options_parse(&options, argv, err);

	/* With that option, the parser has let only remote commands through. */
	if (!result && !options.names[OPT_TARGET_SYSTEM])
		result = error_set(err, STATUS_USAGE, "the command has no -target-system.");
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		options.names[clients[i]] = NULL;
	if (!result)
		result = command_run(&options, err);
	options_free(&options);
	return result;
}

int command_serve(const struct options *options, struct error *err)
{
	return server_run(options->values[CMD_SERVE], run_served, err);
}
