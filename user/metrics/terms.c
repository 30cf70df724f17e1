// SPDX-License-Identifier: GPL-2.0
#include "metrics/terms.h"

#include <stdio.h>

#include "events/names.h"

bool term_next(const char **sum, struct term *term)
{
	const char *at = *sum;
	size_t length;

	if (!at || !*at)
		return false;
	term->factor = strncmp(at, " - ", 3) ? 1 : -1;
	at += strspn(at, " +-");
	if (at[1] == '*') {
		term->factor *= at[0] - '0';
		at += 2;
	}
	length = strcspn(at, " ");
	snprintf(term->event, sizeof(term->event), "%.*s", (int)length, at);
	*sum = at + length;
	return true;
}

bool terms_exist(const char *sum, event_test_fn *has, const void *context)
{
	struct term term;

	while (term_next(&sum, &term))
		if (!has(term.event, context))
			return false;
	return true;
}

bool core_has_event(const char *name, const void *core)
{
	char __autofree *plain = xstrndup(name, strcspn(name, ":"));

	if (!strcmp(plain, EVENTS_CLOCK) || table_find(((const struct core *)core)->table, plain))
		return true;
	/* Generic events' short names work on every CPU; their dotted names only on Intel's. */
	return generic_find(plain) && (processor_get()->intel || !strchr(plain, '.'));
}
