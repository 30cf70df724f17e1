// SPDX-License-Identifier: GPL-2.0
/* Turns the summary's JSON into the texts that the page shows. */
#include <math.h>

#include "base/varargs.h"
#include "export/html.h"
#include "format/grid.h"
#include "report/summary.h"

#define NO_TIME "1970-01-01T00:00:00Z"

__attribute__((format(printf, 1, 2)))
static json_t *format_text(const char *format, ...)
{
	char __autofree *text = format_varargs(format);

	return json_of_escaped(text);
}

/* Consumes @text, and leaves out an empty one. */
static void add_entry(json_t *list, const char *title, json_t *text)
{
	if (json_string_length(text))
		json_append(list, "[o,O]", json_of_escaped(title), text);
	json_decref(text);
}

static json_t *describe_event(const json_t *event)
{
	const char *unit = text_at(event, "unit");

	if (json_object_get(event, "stretches"))
		return format_text("%.3f s in %s stretches", real_at(event, "count") / 1e9,
				   with_commas(count_at(event, "stretches")));
	if (count_at(event, "period"))
		return format_text("%s samples, one in %s %s",
				   with_commas(count_at(event, "samples")),
				   with_commas(count_at(event, "period")), unit);
	if (json_is_null(json_object_get(event, "count")))
		return NULL;
	return format_text("counted %s %s", with_commas(count_at(event, "count")), unit);
}

static json_t *list_metadata(const json_t *summary, const char *analysis)
{
	const char *started = text_at(summary, "started");
	char __autofree *command = xstrdup("");
	json_t *list = json_array(), *item;
	size_t i;

	json_array_foreach(json_object_get(summary, "command"), i, item)
		command = reconcat(command, command, i ? " " : "", json_string_value(item), NULL);
	add_entry(list, "Command", json_of_escaped(command));
	if (started[0] && strcmp(started, NO_TIME) != 0)
		add_entry(list, "Started",
			  format_text("%.10s %.8s UTC", started, strchr(started, 'T') + 1));
	add_entry(list, "Host", json_of_escaped(text_at(summary, "host")));
	add_entry(list, "CPU", json_of_escaped(text_at(summary, "cpu")));
	add_entry(list, "Kernel", json_of_escaped(text_at(summary, "kernel")));
	add_entry(list, "Engine", json_of_escaped(text_at(summary, "engine")));
	add_entry(list, "Analysis", json_of_escaped(analysis));
	add_entry(list, "Stacks", json_of_escaped(text_at(summary, "stacks")));
	add_entry(list, "Ended by", json_of_escaped(text_at(summary, "end_cause")));
	add_entry(list, "Samples", format_text("%s, besides %s idle and %s lost",
					       with_commas(count_at(summary, "samples")),
					       with_commas(count_at(summary, "idle")),
					       with_commas(count_at(summary, "lost"))));
	json_array_foreach(json_object_get(summary, "events"), i, item)
		add_entry(list, text_at(item, "name"), describe_event(item));
	add_entry(list, "Collected by", format_text("sep %s", text_at(summary, "version")));
	return list;
}

static json_t *list_headline(const json_t *summary)
{
	const char *stacks = text_at(summary, "stacks"), *filter = text_at(summary, "filter");

	return json_pack("[o,o,o,o,o]", format_text("%.3f s", real_at(summary, "duration")),
			 format_text("engine %s", text_at(summary, "engine")),
			 strcmp(stacks, "none") != 0 ? format_text("stacks %s", stacks) :
			 json_string("no stacks (collect with -g to see callers)"),
			 json_of_escaped(text_at(summary, "cpu")),
			 format_text("%s%s", filter[0] ? "only " : "", filter));
}

static json_t *list_warnings(const json_t *summary)
{
	const char *reason = text_at(summary, "engine_reason");
	json_t *list = json_array(), *notice;
	bool reason_given = !reason[0];
	size_t i;

	json_array_foreach(json_object_get(summary, "notices"), i, notice) {
		json_array_append_new(list, json_of_escaped(text_at(notice, "text")));
		reason_given |= !!strstr(text_at(notice, "text"), reason);
	}
	if (!reason_given)
		json_array_insert_new(list, 0, format_text("the engine is %s, because %s",
							   text_at(summary, "engine"), reason));
	return list;
}

/* Converts the objects in @list in place: seconds become microseconds, and texts are escaped. */
static json_t *convert_times(json_t *list)
{
	json_t *item, *value;
	const char *key;
	size_t i;

	json_array_foreach(list, i, item) {
		json_object_foreach(item, key, value) {
			if (json_is_real(value))
				json_real_set(value, round(json_real_value(value) * 1e6));
			else
				json_object_set_new(item, key,
						    json_of_escaped(json_string_value(value)));
		}
	}
	return list;
}

json_t *html_summary(const struct view *view)
{
	json_auto_t *summary = summary_json(view);

	return json_pack("{so,so,so,so,sf,sO,sO}",
			 "title", json_of_escaped(lbasename(view->path)),
			 "headline", list_headline(summary),
			 "metadata", list_metadata(summary, view->profile->run.analysis),
			 "warnings", list_warnings(summary),
			 "duration", round(real_at(summary, "duration") * 1e6),
			 "marks", convert_times(json_object_get(summary, "marks")),
			 "pauses", convert_times(json_object_get(summary, "pauses")));
}
