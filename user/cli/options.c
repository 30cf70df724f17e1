// SPDX-License-Identifier: GPL-2.0
#include "cli/options.h"

#include "base/text.h"
#include "base/util.h"
#include "cli/vtune_names.h"
#include "export/export.h"
#include "metrics/metrics.h"
#include "profile/fields.h"
#include "report/kinds.h"
#include "source/select.h"

#define FOR(command)	(1U << (command))
#define SAMPLING	(FOR(CMD_START) | FOR(CMD_TOP))
#define RECORDING	(FOR(CMD_START) | FOR(CMD_COUNT))
#define COLLECTING	(SAMPLING | FOR(CMD_COUNT))
#define CONTROLLING	(FOR(CMD_STOP) | FOR(CMD_PAUSE) | FOR(CMD_RESUME) | FOR(CMD_MARK) | \
			 FOR(CMD_CANCEL) | FOR(CMD_SNAPSHOT) | FOR(CMD_RELEASE))
#define READING		(FOR(CMD_REPORT) | FOR(CMD_EXPORT))
#define LISTING		(FOR(CMD_STATUS) | FOR(CMD_EVENT_LIST) | FOR(CMD_ANALYSIS_LIST) | \
			 FOR(CMD_PLATFORM) | FOR(CMD_PMU_TYPES))
#define ANY		UINT32_MAX
#define REMOTE		(RECORDING | CONTROLLING | LISTING | FOR(CMD_VERSION) | FOR(CMD_DOCTOR))

const struct arg_option option_table[NR_OPTIONS] = {
#define CMD_ROW(id, function, ...)[id] = { __VA_ARGS__ },
#define OPT_ROW(id, goes_with, ...)[id] = { __VA_ARGS__, .commands = (goes_with) },
#include "cli/option_rows.h"
};

void word_list_add(struct word_list *list, const char *word)
{
	array_reserve(list, 2)[1] = NULL;
	list->items[list->count++] = word;
}

bool command_collects(enum option command)
{
	return FOR(command) & COLLECTING;
}

bool command_reads(enum option command)
{
	return FOR(command) & READING;
}

int option_check_command(enum option id, const char *name, enum option command,
			 const char *command_name, struct error *err)
{
	if (option_table[id].commands & FOR(command))
		return 0;
	return error_set(err, STATUS_USAGE, "'-%s' does not go with -%s. Leave it out.", name,
			 command_name);
}

bool command_yields_to(enum option command, enum option other)
{
	return command == other || (command == CMD_START && other == CMD_COUNT) ||
	       (command == CMD_MARK && FOR(other) & READING);
}

static int take_option(struct options *options, enum option id, const struct args *args,
		       struct error *err)
{
	if (id <= CMD_HELP && (!options->command || command_yields_to(options->command, id)))
		options->command = id;
	else if (id <= CMD_HELP && !command_yields_to(id, options->command))
		return error_set(err, STATUS_USAGE, "'-%s' and '-%s' are two commands. Give one.",
				 options->names[options->command], args->name);
	if (option_table[id].foreign)
		return error_set(err, STATUS_USAGE, "'-%s' cannot stand here. Leave it out.",
				 args->name);
	if (id == OPT_VERSUS)
		options->words_before_versus = options->words.count;
	if (id == OPT_EVENTS)
		text_append(&options->events, ",", "%s", args->value);
	if (id == OPT_METRICS)
		text_append(&options->metrics, ",", "%s", args->value);
	if (option_table[id].repeats)
		word_list_add(&options->lists[id], args->value);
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
			 FOR(options->command) & COLLECTING ?
			 "A program to profile goes last, after '--'." : "'sep -help' shows the commands.");
}

static int check_combination(struct options *options, struct error *err)
{
	size_t most = option_table[options->command].most_words;

	if (most && options->program) {
		while (*options->program)
			word_list_add(&options->words, *options->program++);
		options->program = NULL;
	}
	if (options->words.count > most)
		return refuse_word(options, options->words.items[most], err);
	if (!options->command)
		return error_set(err, STATUS_USAGE,
				 "no command was given. 'sep -start -d 3' samples the system for 3 seconds; 'sep -help' shows the rest.");
	if (options->program && !(FOR(options->command) & COLLECTING))
		return refuse_word(options, options->program[0] ? options->program[0] : "--", err);
	for (int id = CMD_HELP + 1; id < NR_OPTIONS; id++)
		if (options->names[id] &&
		    option_check_command(id, options->names[id], options->command,
					 options->names[options->command], err))
			return -1;
	return 0;
}

int options_parse(struct options *options, char **argv, struct error *err)
{
	struct args args = { option_table, NR_OPTIONS, .next = argv + 1, .line = argv + 1 };

	*options = (struct options){ .argv = argv };
	while (!options->program) {
		int id = args_next(&args, err);

		if (id == ARGS_END)
			break;
		if (id == ARGS_ERROR)
			return options->words.count && FOR(options->command) & COLLECTING ?
			       refuse_word(options, options->words.items[0], err) : -1;
		if (id == CMD_HELP) {
			options->command = CMD_HELP;
			options->values[CMD_HELP] = args.value;
			return 0;
		}
		if (id == ARGS_REST)
			options->program = args.next;
		else if (id == ARGS_WORD)
			word_list_add(&options->words, args.value);
		else if (take_option(options, (enum option)id, &args, err))
			return -1;
	}
	return check_combination(options, err);
}

void options_free(struct options *options)
{
	for (int id = 0; id < NR_OPTIONS; id++)
		free(options->lists[id].items);
	free(options->words.items);
	free(options->events);
	free(options->metrics);
}

int options_keyword(const struct options *options, enum option id, struct error *err)
{
	return keywords_find(option_table[id].keywords, options->values[id], err);
}

int options_seconds(const struct options *options, enum option id, uint64_t *ns, struct error *err)
{
	if (!options->values[id] || parse_seconds(options->values[id], ns))
		return 0;
	return error_set(err, STATUS_USAGE, "bad time %s for -%s. Give seconds, as in 3 or 0.5, or a unit, as in 500ms or 2min.",
			 quoted(options->values[id]), options->names[id]);
}

enum option options_unsuited(const struct options *options, unsigned int flags)
{
	/* Whatever is shown, these may name an inlined function. */
	if (options->names[OPT_FOCUS] || options->names[OPT_IGNORE])
		flags |= REPORT_INLINE;
	for (enum option id = 0; id < NR_OPTIONS; id++)
		if (options->names[id] &&
		    (option_table[id].needs & ~flags || option_table[id].barred_by & flags))
			return id;
	return 0;
}
