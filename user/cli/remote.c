// SPDX-License-Identifier: GPL-2.0
/* -target-system */
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "collect/background.h"
#include "collect/output_mode.h"
#include "export/perf_script.h"
#include "remote/session.h"

static int prepare_file(const struct options *options, struct remote_command *command,
			struct result_file *file, struct error *err)
{
	bool collects = options->command == CMD_START || options->command == CMD_COUNT;
	const char *out = options->values[OPT_OUT];

	if (collects || options->command == CMD_SNAPSHOT) {
		command->file = file;
		if (result_file_prepare(file, collects ? out : options->values[CMD_SNAPSHOT],
					command->host, getpid(), err))
			return -1;
	}
	if (collects) {
		command->tag = result_file_tag(file->path);
	} else if (out) {
		struct job_rank rank = job_rank_of_self();
		char __autofree *name = result_file_expand(out, command->host, 0, &rank);
		char __autofree *path = result_file_path(name);

		command->tag = result_file_tag(path);
	}
	return 0;
}

int command_remote(const struct options *options, struct error *err)
{
	const char *program = options->values[OPT_REMOTE_SEP] ?: "sep";
	const char *fields = options->values[OPT_PERF_SCRIPT];
	struct result_file file = { .fd = -1 };
	struct address address;
	struct remote_command command = {
		.argv = options->argv,
		.target = options->values[OPT_TARGET_SYSTEM],
		.host = address.host,
		.has_program = options->program || options->values[OPT_APP],
	};
	int result;

	if (!command.target)
		return error_set(err, STATUS_USAGE,
				 "-remote-sep %s needs a target. Name it with -target-system ssh:HOST.",
				 quoted(program));
	if (address_parse(&address, command.target, err) || (fields && script_check(fields, err)))
		return -1;
	command.parent = options->names[OPT_BACKGROUND] ? background_enter(err) : 0;
	if (command.parent < 0)
		return -1;
	result = prepare_file(options, &command, &file, err) ?:
		 session_run(&command, &address, program, err);
	if (fields && file.fd >= 0 && !file.discarded && (!result || err->status == STATUS_PROGRAM))
		result = output_write_script(&file, fields, options->names[OPT_NATIVE], err) ?:
			 result;
	result_file_close(&file);
	return result;
}
