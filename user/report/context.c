// SPDX-License-Identifier: GPL-2.0
#include "report/context.h"

#include "base/text.h"
#include "profile/functions.h"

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
	name_set_free(&view->names);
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

static void add_names(struct name_set *set, void *context)
{
	const struct view *view = context;

	if (!view->comparison)
		function_names_add(set, view->profile);
	for (size_t i = 0; view->comparison && i < view->comparison->nr_runs; i++)
		function_names_add(set, view->comparison->runs[i].profile);
}

struct name_set *view_names(struct view *view)
{
	if (!view->names.context)
		view->names = (struct name_set){ .fill = add_names, .context = view };
	return &view->names;
}

const char *view_short_name(struct view *view, const char *name)
{
	struct profile *profile = (view->comparison ? view->comparison->runs : view)->profile;
	char __autofree *escaped = text_escape(name);

	return profile_adopt(profile, name_shorten(view_names(view), escaped, NAME_ROOM));
}

const char *view_name(struct view *view, const char *name)
{
	return view->format == VIEW_TEXT ? view_short_name(view, name) : name;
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
