// SPDX-License-Identifier: GPL-2.0
/* The summary is built as JSON. Its CSV and its text are two more ways to write that. */
#include <math.h>
#include <sys/wait.h>

#include "output/json.h"
#include "output/sheet.h"
#include "output/summary_text.h"
#include "output/view.h"
#include "uapi/sepdrv.h"

static json_t *json_of_seconds(double seconds)
{
	return json_real(round(seconds * 1e6) / 1e6);
}

static json_t *started(const struct profile *profile)
{
	time_t seconds = (time_t)(profile->run.wall_time / NSEC_PER_SEC);
	char text[64];
	struct tm parts;

	if (!profile->has_run || !gmtime_r(&seconds, &parts))
		return json_null();
	strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", &parts);
	return json_string(text);
}

static json_t *command(const struct profile *profile)
{
	json_t *words = json_array();

	for (size_t i = 0; i < profile->arguments.count; i++)
		json_array_append_new(words, json_of_text(profile->arguments.items[i]));
	return words;
}

static json_t *program(const struct profile *profile)
{
	int status = profile->program_status;

	if (!profile->has_program)
		return json_null();
	if (WIFSIGNALED(status))
		return json_pack("{s:n,s:i}", "status", "signal", WTERMSIG(status));
	return json_pack("{s:i,s:n}", "status", WEXITSTATUS(status), "signal");
}

static json_t *event(const struct view *view, size_t index)
{
	const struct tb7_event *row = &view->profile->events.items[index];
	uint64_t count = tally_event_count(view->tally, view->profile, index);

	return json_pack("{s:o,s:o,s:o,s:o,s:o,s:s,s:b,s:b}",
			 "name", json_of_text(row->name),
			 "samples", json_of_count(view->tally->events[index].samples),
			 "idle", json_of_count(view->tally->events[index].idle),
			 "count", json_of_count(count),
			 "period", json_of_count(row->period),
			 "unit", row->kind == SEP_EVENT_CLOCK ? "ns" : "events",
			 "user", !!(row->flags & SEP_EVENT_USER),
			 "kernel", !!(row->flags & SEP_EVENT_KERNEL));
}

static json_t *events(const struct view *view)
{
	json_t *list = json_array();

	for (size_t i = 0; i < view->profile->events.count; i++)
		json_array_append_new(list, event(view, i));
	return list;
}

/* A CPU that came online during the run is known only by its samples. */
static json_t *cpus(const struct view *view)
{
	static const struct profile_cpu unlisted;
	const struct profile *profile = view->profile;
	json_t *list = json_array();

	for (size_t i = 0; i <= TB7_MAX_CPU; i++) {
		const struct profile_cpu *cpu = i < profile->cpus.count ? &profile->cpus.items[i] :
									  &unlisted;
		const struct tally_count *count = &view->tally->cpus[i];

		if (!cpu->sampled && !count->samples && !count->idle)
			continue;
		json_array_append_new(list,
				      json_pack("{s:o,s:o,s:o,s:o}", "cpu", json_of_count(i),
						"samples", json_of_count(count->samples),
						"idle", json_of_count(count->idle),
						"lost", json_of_count(cpu->totals.lost_samples)));
	}
	return list;
}

static json_t *marks(const struct profile *profile)
{
	json_t *list = json_array();

	for (size_t i = 0; i < profile->moments.count; i++) {
		const struct tb7_moment *moment = &profile->moments.items[i];
		double time = profile_seconds(profile, moment->time);

		if (moment->kind == TB7_MOMENT_MARK)
			json_array_append_new(list, json_pack("{s:f,s:o}", "time", time,
							      "text", json_of_text(moment->text)));
	}
	return list;
}

static json_t *gap_list(const struct gap *gaps, size_t count, bool of_cpus)
{
	json_t *list = json_array();

	for (const struct gap *gap = gaps; count--; gap++)
		json_array_append_new(list,
				      json_pack("{s:o*,s:f,s:f}",
						"cpu", of_cpus ? json_integer(gap->cpu) : NULL,
						"start", gap->start, "end", gap->end));
	return list;
}

static json_t *notices(const struct view *view)
{
	json_t *list = json_array();

	for (size_t i = 0; i < view->warnings.count; i++) {
		const struct tb7_notice *notice = &view->warnings.items[i];

		json_array_append_new(list, json_pack("{s:o,s:o}",
						      "code", json_of_text(notice->code),
						      "text", json_of_text(notice->text)));
	}
	return list;
}

/* The handler's time, as a share of all the time of the sampled CPUs. */
static json_t *overhead(const struct view *view, size_t nr_cpus)
{
	const struct tally *tally = view->tally;
	uint64_t handler_ns = tally->totals.handler_ns;
	uint64_t taken = tally->all.samples + tally->all.idle + tally->totals.lost_samples +
			 tally->totals.foreign_samples;
	double available = (view->gaps.duration - view->gaps.paused) * (double)nr_cpus;
	double seconds = (double)handler_ns / 1e9;

	if (!handler_ns || available <= 0)
		return json_null();
	/* With estimated counts the handler also took the samples of tasks that were not kept. */
	return json_pack("{s:o,s:f,s:o}", "seconds", json_of_seconds(seconds),
			 "percent", round(1e5 * seconds / available) / 1e3,
			 "ns_per_sample", taken && !tally_counts_estimated(view->profile) ?
					  json_of_count(handler_ns / taken) : json_null());
}

static void add_setting(json_t *summary, const struct profile *profile)
{
	const struct tb7_run *run = &profile->run;

	json_object_set_new(summary, "command", command(profile));
	json_object_set_new(summary, "started", started(profile));
	json_object_set_new(summary, "host", json_of_text(run->host));
	json_object_set_new(summary, "kernel", json_of_text(run->kernel));
	json_object_set_new(summary, "machine", json_of_text(run->machine));
	json_object_set_new(summary, "cpu", json_of_text(run->cpu));
	json_object_set_new(summary, "version", json_of_text(run->version));
	json_object_set_new(summary, "engine", json_of_text(run->engine));
	json_object_set_new(summary, "engine_reason", json_of_optional(run->engine_reason));
	json_object_set_new(summary, "target_pid",
			    run->target_pid ? json_of_count(run->target_pid) : json_null());
	json_object_set_new(summary, "stacks", json_of_text(run->stacks));
	json_object_set_new(summary, "complete", json_boolean(profile_is_complete(profile)));
	json_object_set_new(summary, "end_cause", json_of_optional(profile->end.cause));
	json_object_set_new(summary, "program", program(profile));
}

static void add_results(json_t *summary, const struct view *view)
{
	const struct tally *tally = view->tally;
	const struct gaps *gaps = &view->gaps;
	json_t *cpu_list = cpus(view);

	json_object_set_new(summary, "duration", json_of_seconds(gaps->duration));
	json_object_set_new(summary, "paused", json_of_seconds(gaps->paused));
	json_object_set_new(summary, "samples", json_of_count(tally->all.samples));
	json_object_set_new(summary, "idle", json_of_count(tally->all.idle));
	json_object_set_new(summary, "lost", json_of_count(tally->totals.lost_samples));
	json_object_set_new(summary, "foreign", json_of_count(tally->totals.foreign_samples));
	json_object_set_new(summary, "lost_tasks", json_of_count(tally->totals.lost_tasks));
	json_object_set_new(summary, "throttles", json_of_count(tally->totals.throttles));
	json_object_set_new(summary, "throttled",
			    json_of_seconds((double)tally->totals.throttled_ns / 1e9));
	json_object_set_new(summary, "cut_stacks", json_of_count(tally->cut));
	json_object_set_new(summary, "cut_percent",
			    json_real(tally_percent(tally->cut, tally->all.samples)));
	json_object_set_new(summary, "withheld_stacks", json_of_count(tally->withheld));
	json_object_set_new(summary, "overhead", overhead(view, json_array_size(cpu_list)));
	json_object_set_new(summary, "counts_estimated",
			    json_boolean(tally_counts_estimated(view->profile)));
	json_object_set_new(summary, "events", events(view));
	json_object_set_new(summary, "cpus", cpu_list);
	json_object_set_new(summary, "marks", marks(view->profile));
	json_object_set_new(summary, "pauses",
			    gap_list(gaps->pauses.items, gaps->pauses.count, false));
	json_object_set_new(summary, "cpu_gaps",
			    gap_list(gaps->cpus.items, gaps->cpus.count, true));
	json_object_set_new(summary, "notices", notices(view));
}

/* A row for each value, under a key such as "events.0.name". */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the summary, which is three levels */
static void put_flattened(struct sheet *sheet, const char *path, json_t *value)
{
	char inner[128];
	const char *key;
	json_t *member;
	size_t index;

	json_object_foreach(value, key, member) {
		snprintf(inner, sizeof(inner), "%s%s%s", path, path[0] ? "." : "", key);
		put_flattened(sheet, inner, member);
	}
	json_array_foreach(value, index, member) {
		snprintf(inner, sizeof(inner), "%s.%zu", path, index);
		put_flattened(sheet, inner, member);
	}
	if (json_is_object(value) || json_is_array(value))
		return;
	sheet_text(sheet, path);
	if (json_is_integer(value))
		sheet_count(sheet, (uint64_t)json_integer_value(value));
	else if (json_is_real(value))
		sheet_number(sheet, "%.15g", json_real_value(value));
	else if (json_is_boolean(value))
		sheet_text(sheet, json_is_true(value) ? "true" : "false");
	else
		sheet_text(sheet, json_string_value(value) ?: "");
	sheet_end_row(sheet);
}

static void fill_csv(struct sheet *sheet, void *summary)
{
	sheet_text(sheet, "key");
	sheet_text(sheet, "value");
	sheet_end_row(sheet);
	put_flattened(sheet, "", summary);
}

int summary_write(struct view *view, struct error *err __attribute__((unused)))
{
	json_t *summary = json_object();

	add_setting(summary, view->profile);
	add_results(summary, view);
	if (view->format == VIEW_JSON) {
		json_print(json_incref(summary), 2, view->out);
		putc('\n', view->out);
	} else if (view->format == VIEW_CSV) {
		sheet_write(view->out, true, fill_csv, summary);
	} else if (view->profile->has_run) {
		summary_write_text(summary, view->out);
	}
	json_decref(summary);
	return 0;
}
