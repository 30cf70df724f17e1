// SPDX-License-Identifier: GPL-2.0
#include "cli/conditions.h"

#include "base/ranges.h"
#include "base/text.h"

#define MOST_CONDITIONS 256

static int check_ranks(const char *text, struct error *err)
{
	struct ranges __autofree ranks = {};

	if (ranges_parse(&ranks, text))
		return 0;
	return error_set(err, STATUS_USAGE,
			 "%s is not a list of ranks. Give numbers and ranges, such as 0-3,8.",
			 quoted(text));
}

static int parse_condition(struct filter_condition *condition, const char *text, struct error *err)
{
	size_t length = strcspn(text, "!=");
	char __autofree *name = xstrndup(text, length);
	const char *sign = text + length + (text[length] == '!');
	int field;

	if (*sign != '=' || !sign[1 + strspn(sign + 1, " ")])
		return error_set(err, STATUS_USAGE,
				 "-filter %s is not a condition. Give FIELD=NAME or FIELD!=NAME, as in module=libc.so.6.",
				 quoted(text));
	field = field_find(name, err);
	if (field < 0)
		return -1;
	*condition = (struct filter_condition){
		(enum field)field, text[length] == '!', sign + 1 + strspn(sign + 1, " ")
	};
	return field == FIELD_RANK ? check_ranks(condition->name, err) : 0;
}

int conditions_read(struct conditions *conditions, const struct options *options,
		    struct error *err)
{
	if (options->lists[OPT_FILTER].count > MOST_CONDITIONS)
		return error_set(err, STATUS_USAGE,
				 "-filter is given more than %d times. Use a pattern, as in function=ns::*.",
				 MOST_CONDITIONS);
	array_for_each(text, &options->lists[OPT_FILTER])
		if (parse_condition(array_push(conditions), *text, err))
			return -1;
	array_for_each(text, &options->lists[OPT_RANK])
		if (check_ranks(*text, err))
			return -1;
	return 0;
}

bool conditions_choose_code(const struct options *options)
{
	struct filter_condition condition = {};
	struct error ignored;

	array_for_each(text, &options->lists[OPT_FILTER])
		if (!parse_condition(&condition, *text, &ignored) &&
		    field_is_of_code(condition.field))
			return true;
	return false;
}
