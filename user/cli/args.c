// SPDX-License-Identifier: GPL-2.0
#include "cli/args.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/util.h"

#define HELP_INDENT	26
#define HELP_WIDTH	96

/* Also sets args->name. */
static int find(struct args *args, const char *word, size_t length)
{
	for (int id = 1; id < args->count; id++) {
		for (size_t i = 0; i < ARRAY_SIZE(args->options[id].names); i++) {
			args->name = args->options[id].names[i];
			if (args->name && strlen(args->name) == length &&
			    !memcmp(args->name, word, length))
				return id;
		}
	}
	return 0;
}

int args_next(struct args *args, struct error *err)
{
	const char *word = *args->next, *name, *takes;
	size_t length;
	int id;

	if (!word)
		return ARGS_END;
	args->next++;
	args->value = word;
	if (word[0] != '-' || !word[1])
		return ARGS_WORD;
	if (!strcmp(word, "--"))
		return ARGS_REST;

	name = word + (word[1] == '-' ? 2 : 1);
	length = strcspn(name, "=");
	id = find(args, name, length);
	if (!id)
		return error_set(err, STATUS_USAGE, "unknown option %s. '%s -help' lists the options.",
				 quoted(word), program_invocation_short_name);
	args->value = name[length] ? name + length + 1 : NULL;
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

void args_print_help(const struct arg_option *options, int count)
{
	for (int id = 1; id < count; id++) {
		if (options[id].heading)
			printf("\n%s:\n", options[id].heading);
		print_row(&options[id]);
	}
}
