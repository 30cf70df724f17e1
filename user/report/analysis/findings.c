// SPDX-License-Identifier: GPL-2.0
/* Collects the sentences of an analysis, and explains why a file lacks its events. */
#include "report/analysis/analysis.h"

#include "base/text.h"
#include "base/varargs.h"
#include "format/grid.h"
#include "uapi/sepdrv.h"

void findings_add(json_t *list, const char *code, const char *format, ...)
{
	char __autofree *text = format_varargs(format);

	json_append(list, "{s:s,s:o}", "code", code, "text", json_of_text(text));
}

void findings_print(const json_t *list, const struct view *view)
{
	json_t *item;
	size_t index;

	json_array_foreach(list, index, item) {
		char __autofree *text = concat("- ", text_at(item, "text"), NULL);

		grid_write(view->out, view_terminal(view), grid_fill_paragraph, text);
	}
}

/* Why the file lacks the events of @analysis, as sentences. To be freed. */
static char *why_lacking(const struct view *view, const char *analysis)
{
	const struct profile *profile = view->profile;
	const struct tb7_run *run = &profile->run;
	bool hardware = false;

	if (strcmp(run->analysis, analysis) != 0)
		return xasprintf("Collect with '-atype %s'.", analysis);
	array_for_each(event, &profile->events)
		hardware |= event->kind == SEP_EVENT_GENERIC || event->kind == SEP_EVENT_RAW;
	if (hardware)
		return xasprintf("sep had no such events for this CPU (%s). 'sep -atypelist' there shows what it has.",
				 or_unknown(run->cpu));
	/* A collection's first line has given the reason. */
	if (view->brief)
		return xstrdup("That takes a PMU.");
	return xasprintf("That takes a PMU, and the %s engine had only the clock%s%s",
			 or_unknown(run->engine), *run->engine_reason ? ", because " : ".",
			 run->engine_reason);
}

void findings_lacking(const struct view *view, struct findings *findings, const char *code,
		      const char *sentence, const char *analysis)
{
	char __autofree *why = why_lacking(view, analysis);

	findings_add(findings->missing, code, "%s %s", sentence, why);
}

int findings_refuse(const struct view *view, const char *what, const char *analysis,
		    struct error *err)
{
	char __autofree *why = why_lacking(view, analysis);
	char __autofree *safe = text_escape(why);

	return error_set(err, STATUS_FAILED, "%s has no %s. %s", quoted(view->path), what, safe);
}
