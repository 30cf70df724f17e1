// SPDX-License-Identifier: GPL-2.0
#include "report/context.h"

/* Counting the samples checks them too, so a damaged file is refused before any output. */
int view_open(struct view *view, enum histogram_key key, struct error *err)
{
	view->key = key;
	view->histogram = histogram_new(view->profile, view->key, err);
	if (!view->histogram)
		return -1;
	gaps_find(&view->gaps, view->profile);
	warnings_find(view);
	return 0;
}

void view_close(struct view *view)
{
	free(view->warnings.items);
	gaps_free(&view->gaps);
	if (view->histogram)
		histogram_free(view->histogram);
}

struct terminal view_terminal(const struct view *view)
{
	struct terminal terminal = terminal_of(view->deferred ? stderr : view->out);

	terminal.colour &= !view->deferred;
	return terminal;
}

json_t *json_of_mark(const struct profile *profile, const struct tb7_marker *mark)
{
	return json_pack("{s:f,s:o}", "time", profile_seconds(profile, mark->time),
			 "text", json_of_text(mark->text));
}

char *function_label(struct profile *profile, uint32_t function)
{
	const char *name = profile_function_name(profile, function);
	const char *module = profile_function_module(profile, function);
	/* Every script has a "<module>" or an "(anonymous)". */
	bool is_vague = !strcmp(name, "[unknown]") ||
			(profile_is_script(profile, function) && strspn(name, "<(") &&
			 !profile->functions.items[function].detail);

	if (!is_vague || !strcmp(module, name))
		return xstrdup(name);
	return concat(name, " in ", module, NULL);
}
