// SPDX-License-Identifier: GPL-2.0
#include "output/view.h"

#include <stdarg.h>

/* Counting the samples checks them too, so a damaged file is refused before any output. */
int view_open(struct view *view, struct error *err)
{
	view->tally = tally_new(view->profile, view->key, err);
	if (!view->tally)
		return -1;
	gaps_find(&view->gaps, view->profile);
	warnings_find(view);
	return 0;
}

void view_close(struct view *view)
{
	free(view->warnings.items);
	gaps_free(&view->gaps);
	tally_free(view->tally);
}

void view_warn(struct view *view, const char *code, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	*array_push(&view->warnings) =
		(struct tb7_notice){ code, profile_keep(view->profile, text) };
	free(text);
}

char *function_label(struct profile *profile, uint32_t function)
{
	const char *name = profile_function_name(profile, function);
	const char *module = profile_function_module(profile, function);

	if (strcmp(name, "[unknown]") != 0 || !strcmp(module, name))
		return xstrdup(name);
	return concat(name, " in ", module, NULL);
}
