// SPDX-License-Identifier: GPL-2.0
#include "cli/translate.h"

#include "base/text.h"
#include "cli/advisor_compat.h"
#include "cli/perf_compat.h"
#include "cli/result_folder.h"
#include "cli/scan.h"
#include "cli/vtune_collect.h"
#include "cli/vtune_report.h"

static rewrite_fn *const rewriters[NR_OPTIONS] = {
#define CMD_ROW(...)
#define OPT_ROW(...)
#define FOREIGN_ROW(id, goes_with, rewrite, ...)[id] = rewrite,
#include "cli/option_rows.h"
	/* Options of ours that other tools have too, with more values or another meaning. */
	[OPT_DURATION] = vtune_duration,
	[OPT_DATA_LIMIT] = vtune_data_limit,
	[OPT_RING_BUFFER] = vtune_ring_buffer,
	[OPT_START_PAUSED] = vtune_start_paused,
	[OPT_SEARCH_DIR] = vtune_search_dir,
	[OPT_GROUP_BY] = vtune_group_by,
	[OPT_FILTER] = vtune_filter,
	[CMD_REPORT] = vtune_report,
	[OPT_INTERVAL] = advisor_interval,
	[OPT_FREQUENCY] = perf_frequency,
	[OPT_EVENTS] = perf_event,
	[OPT_EVENT] = perf_event,
	[OPT_CPU] = perf_cpus,
	[OPT_SORT] = perf_sort,
	[OPT_DWARF] = perf_stacks,
};

static int rewrite_one(struct translation *line, const struct typed *typed, struct error *err)
{
	if (typed->id == ARGS_WORD)
		return result_folder_add_word(line, typed->value);
	if (option_table[typed->id].foreign && line->command &&
	    typed->id != OPT_VTUNE_COLLECT && typed->id != OPT_VTUNE_COLLECTOR &&
	    option_check_command(typed->id, typed->name, line->command, line->command_name, err))
		return -1;
	if (rewriters[typed->id])
		return rewriters[typed->id](line, typed, err);
	if (!typed->nr_words)
		return translation_add(line, translation_keep(line, "-%s", typed->name),
				       typed->value);
	return translation_add(line, typed->first[0], typed->nr_words > 1 ? typed->first[1] : NULL);
}

/* It changes nothing on disk unless it @creates the folder of -r. */
static int rewrite(struct translation *line, char **words, bool creates, struct error *err)
{
	if (scan_line(line, words, !creates, err))
		return -1;
	if (line->command == CMD_HELP)
		return rewrite_one(line, translation_find(line, CMD_HELP), err);
	if (line->command == CMD_REPORT && vtune_choose_report(line, err))
		return -1;
	array_for_each(typed, &line->typed)
		if (rewrite_one(line, typed, err))
			return -1;
	array_for_each(input, &line->inputs)
		result_folder_add_word(line, *input);
	if (vtune_add_analysis(line, err) || perf_add_period(line, err) ||
	    result_folder_add(line, creates, err))
		return -1;
	perf_settle_target(line);
	if (line->program)
		translation_add(line, "--", NULL);
	for (char **word = line->program; word && *word; word++)
		translation_add(line, *word, NULL);
	return 0;
}

/* For a line that begins with a word such as "record": @command is how sep's would begin. */
static int refuse_verb(struct translation *line, char **words, const char *command,
		       struct error *err)
{
	struct word_list __autofree respelled = {};
	struct options options = {};
	int failed = perf_respell(line, &respelled, words, command, err) ?:
		     rewrite(line, (char **)respelled.items, false, err) ?:
		     options_parse(&options, (char **)line->words.items, err);

	options_free(&options);
	if (failed)
		return error_set(err, STATUS_USAGE, "%s is 'sep %s' here. Besides, %s",
				 quoted(words[0]), command, err->text);
	return error_set(err, STATUS_USAGE, "%s is 'sep %s' here:\n    %s", quoted(words[0]),
			 command, translation_text(line));
}

/* As for "sep -p 1 -d 5", if every option is one of -start. */
static int check_command(const struct translation *line, char **words, struct error *err)
{
	char __autofree *mended = NULL;

	if (line->command || !*words)
		return 0;
	array_for_each(typed, &line->typed)
		if (typed->id == ARGS_WORD ||
		    option_check_command(typed->id, typed->name, CMD_START, "start", err))
			return 0;
	args_append_word(&mended, "-start");
	while (*words)
		args_append_word(&mended, *words++);
	return error_set(err, STATUS_USAGE,
			 "no command was given. 'sep -help' shows them. To sample:\n    %s",
			 mended);
}

static bool differs(const char *const *words, char **argv)
{
	while (*words && *argv && !strcmp(*words, *argv)) {
		words++;
		argv++;
	}
	return *words || *argv;
}

int translate(struct translation *line, char **argv, struct options *options, struct error *err)
{
	char **words = argv + !!argv[0];
	const char *command;

	*line = (struct translation){};
	translation_add(line, argv[0] ?: "sep", NULL);
	command = perf_command_for(line, words);
	if (command)
		return refuse_verb(line, words, command, err);
	if (rewrite(line, words, true, err) || check_command(line, words, err) ||
	    options_parse(options, (char **)line->words.items, err))
		return -1;
	options->notes = &line->notes;
	options->folder = line->written_folder;
	options->rewritten = differs(line->words.items, argv) ? translation_text(line) : NULL;
	return 0;
}
