// SPDX-License-Identifier: GPL-2.0
#include "cli/args.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/util.h"

#define HELP_INDENT	26
#define HELP_WIDTH	96
#define LONGEST_LINE	4000
#define PLAIN_IN_A_SHELL \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%+=:,./_-"

/* The length of the dashes that @word begins with. A word processor makes them one long one. */
static size_t dashes(const char *word)
{
	if (!strncmp(word, "\u2013", 3) || !strncmp(word, "\u2014", 3) ||
	    !strncmp(word, "\u2212", 3))
		return 3;
	return word[0] != '-' ? 0 : word[1] == '-' ? 2 : 1;
}

/* Also sets args->name. A single letter's case matters. */
static int find(struct args *args, const char *typed)
{
	for (int id = 1; id < args->count; id++) {
		for (size_t i = 0; i < ARRAY_SIZE(args->options[id].names); i++) {
			args->name = args->options[id].names[i];
			if (args->name && (args->name[1] ? keyword_is(args->name, typed) :
							   !strcmp(args->name, typed)))
				return id;
		}
	}
	return 0;
}

/* As in -F99. Also sets args->name and args->value. */
static int find_attached(struct args *args, const char *word)
{
	for (int id = 1; id < args->count; id++) {
		const struct arg_option *option = &args->options[id];

		if (option->attached && word[0] == '-' && word[1] == option->names[0][0] &&
		    !fnmatch(option->attached, word + 2, FNM_EXTMATCH)) {
			args->name = option->names[0];
			args->value = word + 2;
			return id;
		}
	}
	return 0;
}

static const char *find_nearest(const struct args *args, const char *typed)
{
	const char *nearest = NULL;
	unsigned int best = 0;

	for (int id = 1; id < args->count; id++) {
		for (size_t i = 0; i < 2 && args->options[id].names[i]; i++) {
			unsigned int likeness = keyword_likeness(args->options[id].names[i], typed);

			if (likeness > best)
				nearest = args->options[id].names[i];
			best = MAX(best, likeness);
		}
	}
	return nearest;
}

void args_append_word(char **line, const char *word)
{
	bool plain = word[0] && !word[strspn(word, PLAIN_IN_A_SHELL)];
	char __autofree *for_shell = plain ? xstrdup(word) : text_for_shell(word);
	char __autofree *escaped = text_escape(for_shell);

	if (!*line)
		*line = xstrdup(program_invocation_short_name);
	if (!ends_with(*line, " ..."))
		text_append(line, " ", "%s",
			    strlen(*line) + strlen(escaped) < LONGEST_LINE ? escaped : "...");
}

static int refuse_unknown(const struct args *args, const char *typed, struct error *err)
{
	const char *word = args->next[-1], *nearest = find_nearest(args, typed);
	char __autofree *mended = nearest ? concat("-", nearest, strchr(word, '='), NULL) : NULL;
	char __autofree *line = NULL;

	if (!nearest)
		return error_set(err, STATUS_USAGE, "unknown option %s. '%s -help' lists the options.",
				 quoted(word), program_invocation_short_name);
	for (char **at = args->line; at && *at; at++)
		args_append_word(&line, at + 1 == args->next ? mended : *at);
	return error_set(err, STATUS_USAGE, "unknown option %s. Did you mean -%s?%s%s",
			 quoted(word), nearest, line ? "\n    " : "", line ?: "");
}

int args_next(struct args *args, struct error *err)
{
	const char *word = *args->next, *name, *takes;
	char __autofree *typed = NULL;
	int id;

	if (!word)
		return ARGS_END;
	args->next++;
	args->value = word;
	if (!strcmp(word, "--"))
		return ARGS_REST;
	name = word + dashes(word);
	if (name == word || !*name)
		return ARGS_WORD;

	typed = xstrndup(name, strcspn(name, "="));
	id = find(args, typed);
	if (!id && word[0] != '-')
		return ARGS_WORD;
	if (!id)
		return find_attached(args, word) ?: refuse_unknown(args, typed, err);
	args->value = name[strlen(typed)] ? name + strlen(typed) + 1 : NULL;
	takes = args->options[id].value;

	if (!takes && args->value)
		return error_set(err, STATUS_USAGE, "-%s takes no value, but was given %s.",
				 args->name, quoted(args->value));
	if (!takes || args->value)
		return id;
	if (*args->next && (takes[0] != '[' || **args->next != '-'))
		args->value = *args->next++;
	else if (takes[0] != '[')
		return error_set(err, STATUS_USAGE, "'-%s' needs a value. '%s -help' says which.",
				 args->name, program_invocation_short_name);
	return id;
}

static void print_row(const struct arg_option *option)
{
	char __autofree *list = option->keywords ? keywords_join(option->keywords) : NULL;
	char __autofree *text = concat(option->help, list ? ". One of: " : "", list, NULL);
	int column = printf("  -%s", option->names[0]);

	if (option->names[1])
		column += printf(", -%s", option->names[1]);
	if (option->value)
		column += printf(" %s", option->value);
	column += printf(" ");
	for (char *rest = text, *word; (word = strsep(&rest, " "));) {
		if (column + strlen(word) >= HELP_WIDTH)
			column = printf("\n") - 1;
		column += printf("%*s%s", MAX(HELP_INDENT - column, 1), "", word);
	}
	putchar('\n');
}

void args_print_help(const struct arg_option *options, int count, const char *topic)
{
	const char *current = "";

	for (int id = 1; id < count; id++) {
		current = options[id].topic ?: current;
		if (topic && strcmp(topic, current) != 0)
			continue;
		if (options[id].heading)
			printf("\n%s:\n", options[id].heading);
		print_row(&options[id]);
	}
}
