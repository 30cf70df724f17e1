// SPDX-License-Identifier: GPL-2.0
#include "cli/scan.h"

#include <ctype.h>

#include "base/text.h"
#include "cli/perf_compat.h"
#include "cli/vtune_names.h"
#include "collect/result/path.h"
#include "sys/paths.h"

#define MAX_TYPED 65536

static bool is_number(const char *word)
{
	return word && isdigit((unsigned char)word[0]);
}

static bool takes(int id, const char *value)
{
	return id > 0 && option_table[id].value && !strcmp(option_table[id].value, value);
}

static bool is_quantity(int id, const char *text)
{
	uint64_t value;

	if (takes(id, "SECONDS") || takes(id, "MS"))
		return parse_seconds(text, &value);
	if (takes(id, "HZ"))
		return parse_rate(text, &value);
	return takes(id, "SIZE") && parse_size(text, &value);
}

/* A result or a program can be called "s" or "min". */
static bool names_something(const char *word)
{
	char __autofree *folders = xstrdup(getenv("PATH") ?: "");
	char __autofree *result = result_file_path(word);

	for (char *rest = folders; rest;) {
		char __autofree *path = concat(strsep(&rest, ":"), "/", word, NULL);

		if (path_is_file(path))
			return true;
	}
	return path_exists(word) || path_exists(result);
}

/* Joins a unit to the number before it, and refuses a number that can be read in two ways. */
static int take_quantity(struct translation *line, struct typed *typed, struct args *args,
			 struct error *err)
{
	const char *unit = *args->next, *joined;

	if (!is_quantity(typed->id, "1"))
		return 0;
	if (comma_is_ambiguous(typed->value))
		return error_set(err, STATUS_USAGE,
				 "the comma in -%s %s could mark thousands or a fraction. Leave it out, or use a point.",
				 typed->name, quoted(typed->value));
	if (!unit || !unit[0] || is_number(unit))
		return 0;
	joined = translation_keep(line, "%s%s", typed->value, unit);
	if (isalpha((unsigned char)unit[0]) && is_quantity(typed->id, joined) &&
	    !names_something(unit)) {
		typed->value = joined;
		typed->nr_words = 0;
		args->next++;
	}
	return 0;
}

/* Whether the word at @next is an option of sep's that may follow -app, and not the program's. */
static bool is_our_option(char **next)
{
	struct args args = { option_table, NR_OPTIONS, .next = next };
	struct error ignored;
	int id = args_next(&args, &ignored);

	if (id <= 0)
		return id == ARGS_END || id == ARGS_REST;
	if (id == OPT_VTUNE_FOLDER)
		return true;
	/* Letters that programs often have, such as -c and -v, are theirs. */
	if (!args.name[1])
		return strchr("adgh", args.name[0]);
	return id < OPT_PERF_PID;
}

/* -app PROGRAM [-args TEXT] ARG... becomes -- PROGRAM ARG... */
static void take_arguments(struct translation *line, char **rest)
{
	const struct typed *text = translation_find(line, OPT_ARGS);
	char **split = text && text->value[strspn(text->value, " \t\r\n")] ?
		       buildargv(text->value) : NULL;
	struct word_list program = {};
	size_t kept = 0;

	word_list_add(&program, translation_find(line, OPT_APP)->value);
	for (char **word = split; word && *word; word++)
		word_list_add(&program, translation_keep(line, "%s", *word));
	freeargv(split);
	while (*rest)
		word_list_add(&program, *rest++);
	line->program = (char **)program.items;
	*array_push(&line->made) = (char *)program.items;
	array_for_each(typed, &line->typed)
		if (typed->id != OPT_APP && typed->id != OPT_ARGS)
			line->typed.items[kept++] = *typed;
	line->typed.count = kept;
}

/* Gives an option that two tools have one id. Only perf's -C takes a number. */
static void settle_id(struct typed *typed)
{
	if (typed->id == OPT_PERF_CPUS &&
	    keywords_index(option_table[OPT_VTUNE_COMMAND].keywords, typed->value) >= 0)
		typed->id = OPT_VTUNE_COMMAND;
	if (typed->id == OPT_ADVISOR_PROJECT)
		typed->id = OPT_VTUNE_FOLDER;
	if (typed->id == OPT_VTUNE_REPORT) {
		typed->id = CMD_REPORT;
		typed->nr_words = 0;
	}
}

static void take_command(struct translation *line, const struct typed *typed)
{
	enum option command = typed->id > 0 && typed->id <= CMD_HELP ? typed->id : CMD_NONE;

	if (typed->id == OPT_VTUNE_COLLECT || typed->id == OPT_VTUNE_COLLECTOR) {
		line->collects = true;
		command = CMD_START;
	}
	if (typed->id == OPT_VTUNE_ARCHIVE)
		command = CMD_FINALIZE;
	if (typed->id == OPT_VTUNE_COMMAND)
		command = vtune_command_of(typed->value);
	if (command == CMD_HELP ||
	    (command && (!line->command || command_yields_to(line->command, command)))) {
		line->command = command;
		line->command_name = typed->name;
	}
}

static int refuse_program(char **words, char **program, struct error *err)
{
	char __autofree *mended = NULL;

	for (; *words; words++) {
		if (words == program)
			args_append_word(&mended, "--");
		args_append_word(&mended, *words);
	}
	return error_set(err, STATUS_USAGE,
			 "unexpected argument %s. A program to profile goes last, after '--':\n    %s",
			 quoted(*program), mended);
}

static int take_option(struct translation *line, struct typed typed, struct args *args,
		       struct error *err)
{
	bool is_period = typed.id == OPT_VTUNE_COLLECT && !typed.name[1] && is_number(typed.value);

	if (is_period) {
		line->period = typed.value;
		return 0;
	}
	if (line->typed.count == MAX_TYPED)
		return error_set(err, STATUS_USAGE, "the line has more than %d options and files.",
				 MAX_TYPED);
	if (take_quantity(line, &typed, args, err))
		return -1;
	settle_id(&typed);
	if (typed.id == OPT_VTUNE_COMMAND && translation_keyword(&typed, err) < 0)
		return -1;
	take_command(line, &typed);
	*array_push(&line->typed) = typed;
	/* As from -target-pid $(pgrep NAME), without quotes. */
	while ((typed.id == OPT_TARGET_PID || typed.id == OPT_PERF_PID) && is_number(*args->next))
		*array_push(&line->typed) =
			(struct typed){ typed.id, typed.name, *args->next++, NULL, 0 };
	return 0;
}

int scan_line(struct translation *line, char **words, bool bare_program, struct error *err)
{
	struct args args = { option_table, NR_OPTIONS, .next = words, .line = words };

	while (*args.next && !line->program && line->command != CMD_HELP) {
		char **first = args.next;
		int id = args_next(&args, err);

		if (id == ARGS_ERROR)
			return perf_explain_unknown(*first, err);
		if (id == ARGS_REST) {
			line->program = args.next;
		} else if (id == ARGS_WORD && command_collects(line->command)) {
			if (!bare_program && !line->collects)
				return refuse_program(words, first, err);
			line->program = first;
		} else if (take_option(line, (struct typed){ id, args.name, args.value, first,
							     (size_t)(args.next - first) },
				       &args, err)) {
			return -1;
		}
		if ((id == OPT_APP || id == OPT_ARGS) && translation_find(line, OPT_APP) &&
		    !is_our_option(args.next))
			take_arguments(line, args.next);
	}
	return 0;
}
