// SPDX-License-Identifier: GPL-2.0
#include "analysis/findings.h"

#include <stdarg.h>

#include "analysis/analysis.h"
#include "base/text.h"
#include "output/sheet.h"

void findings_add(json_t *list, const char *code, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	json_array_append_new(list,
			      json_pack("{s:s,s:o}", "code", code, "text", json_of_text(text)));
	free(text);
}

char *findings_why_lacking(const struct profile *profile, const char *analysis)
{
	const struct tb7_run *run = &profile->run;
	bool hardware = false;

	if (strcmp(run->analysis, analysis) != 0)
		return xasprintf("Collect with '-atype %s'.", analysis);
	for (size_t i = 0; i < profile->events.count; i++)
		hardware |= profile->events.items[i].kind == SEP_EVENT_GENERIC ||
			    profile->events.items[i].kind == SEP_EVENT_RAW;
	if (hardware)
		return xasprintf("sep had no such events for this CPU (%s). 'sep -atypelist' there shows what it has.",
				 or_unknown(run->cpu));
	return xasprintf("That takes a PMU, and the %s engine had only the clock%s%s",
			 or_unknown(run->engine), *run->engine_reason ? ", because " : ".",
			 run->engine_reason);
}

int findings_refuse(const struct view *view, const char *what, const char *analysis,
		    struct error *err)
{
	char *why = findings_why_lacking(view->profile, analysis), *safe = text_escape(why);

	error_set(err, STATUS_FAILED, "%s has no %s. %s", quoted(view->path), what, safe);
	free(safe);
	free(why);
	return -1;
}

json_t *analysis_summary(struct view *view, struct error *err)
{
	static int (*const finders[])(struct view *, struct findings *, struct error *) = {
		[ANALYSIS_HOTSPOTS] = hotspots_findings,
		[ANALYSIS_MEMORY] = memory_findings,
		[ANALYSIS_UARCH] = uarch_findings,
		[ANALYSIS_THREADING] = threading_findings,
	};
	const struct analysis *analysis = analysis_find(view->profile->run.analysis);
	struct findings findings = {};
	json_t *summary;
	int failed;

	if (!analysis)
		return json_null();
	findings.found = json_array();
	findings.missing = json_array();
	failed = finders[analysis->kind](view, &findings, err);
	summary = json_pack("{s:s,s:o,s:o,s:o}", "name", analysis->names[0], "findings",
			    findings.found, "missing", findings.missing, "run",
			    findings.run ?: json_array());
	if (!failed)
		return summary;
	json_decref(summary);
	return NULL;
}

static void print_list(const json_t *list, FILE *out)
{
	json_t *item;
	size_t index;

	json_array_foreach(list, index, item)
		sheet_paragraph(out, "- %s", json_string_value(json_object_get(item, "text")));
}

void analysis_summary_print(const json_t *summary, FILE *out)
{
	if (!json_is_object(summary))
		return;
	fprintf(out, "\nAnalysis: %s\n", json_string_value(json_object_get(summary, "name")));
	print_list(json_object_get(summary, "missing"), out);
	print_list(json_object_get(summary, "findings"), out);
}
