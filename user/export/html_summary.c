// SPDX-License-Identifier: GPL-2.0
/* The page's summary of the collection. */
#include <math.h>
#include <stdarg.h>

#include "output/sheet.h"
#include "profile/filter.h"
#include "profile/stack.h"
#include "viewer/data.h"

__attribute__((format(printf, 1, 2)))
static json_t *format_text(const char *format, ...)
{
	va_list args;
	json_t *value;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	value = viewer_text(text);
	free(text);
	return value;
}

static void add_fact(json_t *facts, const char *key, json_t *text)
{
	if (json_string_length(text))
		json_array_append_new(facts, json_pack("[o,O]", viewer_text(key), text));
	json_decref(text);
}

static json_t *command_of(const struct profile *profile)
{
	ARRAY(char) line = {};
	json_t *text;

	for (size_t i = 0; i < profile->arguments.count; i++) {
		const char *word = profile->arguments.items[i];

		if (i)
			*array_push(&line) = ' ';
		while (*word)
			*array_push(&line) = *word++;
	}
	*array_push(&line) = '\0';
	text = viewer_text(line.items);
	free(line.items);
	return text;
}

static json_t *start_of(const struct tb7_run *run)
{
	time_t seconds = (time_t)(run->wall_time / NSEC_PER_SEC);
	char text[64] = "";
	struct tm parts;

	if (seconds && gmtime_r(&seconds, &parts))
		strftime(text, sizeof(text), "%Y-%m-%d %H:%M:%S UTC", &parts);
	return viewer_text(text);
}

static json_t *describe_event(const struct view *view, size_t number)
{
	const struct tb7_event *event = &view->profile->events.items[number];
	const struct tally_count *count = &view->tally->events[number];
	const char *unit = event->kind == SEP_EVENT_CLOCK ? "ns" : "events";

	if (event_is_timed(event))
		return format_text("%.3f s in %s stretches", (double)count->ns / 1e9,
				   with_commas(count->stretches));
	if (event->period)
		return format_text("%s samples, one in %s %s", with_commas(count->samples),
				   with_commas(event->period), unit);
	if (!tally_event_known(view->profile, number))
		return viewer_text("");
	return format_text("counted %s %s",
			   with_commas(tally_event_count(view->tally, view->profile, number)),
			   unit);
}

static json_t *list_facts(const struct view *view)
{
	const struct profile *profile = view->profile;
	const struct tb7_run *run = &profile->run;
	const struct tally *tally = view->tally;
	json_t *facts = json_array();

	add_fact(facts, "Command", command_of(profile));
	add_fact(facts, "Started", start_of(run));
	add_fact(facts, "Host", viewer_text(run->host));
	add_fact(facts, "CPU", viewer_text(run->cpu));
	add_fact(facts, "Kernel", viewer_text(run->kernel));
	add_fact(facts, "Engine", viewer_text(run->engine));
	add_fact(facts, "Analysis", viewer_text(run->analysis));
	add_fact(facts, "Stacks", viewer_text(run->stacks));
	add_fact(facts, "Ended by", viewer_text(profile->end.cause ?: ""));
	add_fact(facts, "Samples", format_text("%s, besides %s idle and %s lost",
					       with_commas(tally->all.samples),
					       with_commas(tally->all.idle),
					       with_commas(tally->totals.lost_samples)));
	for (size_t i = 0; i < profile->events.count; i++)
		if (filter_has_event(profile, i))
			add_fact(facts, profile->events.items[i].name, describe_event(view, i));
	add_fact(facts, "Collected by", format_text("sep %s", run->version));
	return facts;
}

static json_t *list_headline(const struct view *view)
{
	const struct profile *profile = view->profile;
	const char *filters = profile->filter ? profile->filter->text : NULL;

	return json_pack("[o,o,o,o,o]", format_text("%.3f s", view->gaps.duration),
			 format_text("engine %s", profile->run.engine),
			 strcmp(profile->run.stacks, "none") != 0 ?
			 format_text("stacks %s", profile->run.stacks) :
			 viewer_text("no stacks (collect with -g to see callers)"),
			 viewer_text(profile->run.cpu),
			 filters ? format_text("only %s", filters) : viewer_text(""));
}

static json_t *list_warnings(const struct view *view)
{
	const struct tb7_run *run = &view->profile->run;
	json_t *list = json_array();
	bool reason_given = !run->engine_reason[0];

	for (size_t i = 0; i < view->warnings.count; i++) {
		json_array_append_new(list, viewer_text(view->warnings.items[i].text));
		reason_given |= !!strstr(view->warnings.items[i].text, run->engine_reason);
	}
	if (!reason_given)
		json_array_insert_new(list, 0, format_text("the engine is %s, because %s",
							   run->engine, run->engine_reason));
	return list;
}

static json_t *microseconds(double seconds)
{
	return json_real(round(seconds * 1e6));
}

static json_t *list_marks(const struct profile *profile)
{
	json_t *list = json_array();

	for (size_t i = 0; i < profile->moments.count; i++) {
		const struct tb7_moment *moment = &profile->moments.items[i];
		double time = profile_seconds(profile, moment->time);

		if (moment->kind == TB7_MOMENT_MARK)
			json_array_append_new(list, json_pack("{so,so}", "time", microseconds(time),
							      "text", viewer_text(moment->text)));
	}
	return list;
}

static json_t *list_pauses(const struct gaps *gaps)
{
	json_t *list = json_array();

	for (size_t i = 0; i < gaps->pauses.count; i++) {
		const struct gap *pause = &gaps->pauses.items[i];

		json_array_append_new(list, json_pack("{so,so}",
						      "start", microseconds(pause->start),
						      "end", microseconds(pause->end)));
	}
	return list;
}

json_t *viewer_summary(const struct export *export)
{
	const struct view *view = export->view;

	return json_pack("{so,so,so,so,so,so,so}",
			 "title", viewer_text(lbasename(view->path)),
			 "headline", list_headline(view),
			 "facts", list_facts(view),
			 "warnings", list_warnings(view),
			 "duration", microseconds(view->gaps.duration),
			 "marks", list_marks(view->profile),
			 "pauses", list_pauses(&view->gaps));
}
