// SPDX-License-Identifier: GPL-2.0
#include "cli/args.h"

#include <errno.h>

#include "base/text.h"
#include "base/util.h"

static const struct arg_option *find(const struct arg_option *option, const char *name,
				     size_t length)
{
	for (; option->name; option++)
		if (strlen(option->name) == length && !memcmp(option->name, name, length))
			return option;
	return NULL;
}

int args_next(struct args *args, struct error *err)
{
	const struct arg_option *option;
	const char *word = *args->next, *name;
	size_t length;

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
	option = find(args->options, name, length);
	if (!option)
		return error_set(err, STATUS_USAGE, "unknown option %s. '%s -help' lists the options.",
				 quoted(word), program_invocation_short_name);
	args->name = option->name;
	args->value = name[length] ? name + length + 1 : NULL;

	if (option->value == ARG_NONE && args->value)
		return error_set(err, STATUS_USAGE, "-%s takes no value, but was given %s.",
				 option->name, quoted(args->value));
	if (option->value == ARG_NONE || args->value)
		return option->id;
	if (*args->next && (option->value == ARG_REQUIRED || **args->next != '-'))
		args->value = *args->next++;
	else if (option->value == ARG_REQUIRED)
		return error_set(err, STATUS_USAGE, "'-%s' needs a value. '%s -help' says which.",
				 option->name, program_invocation_short_name);
	return option->id;
}
