// SPDX-License-Identifier: GPL-2.0
/* Builds the summary, and writes it as JSON or CSV. */
#include <math.h>
#include <sys/wait.h>

#include "base/idmap.h"
#include "format/grid.h"
#include "profile/filter.h"
#include "profile/missing_symbols.h"
#include "profile/stack.h"
#include "report/analysis/analysis.h"
#include "report/kinds.h"
#include "report/summary.h"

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

	array_for_each(word, &profile->arguments)
		json_array_append_new(words, json_of_text(*word));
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

static json_t *count_if_known(const struct view *view, size_t event, uint64_t count)
{
	return counts_known(view->profile, event) ? json_of_count(count) : json_null();
}

/* NULL unless it is in one. */
static json_t *group_of(const struct tb7_event *event)
{
	return event->group ? json_of_count(event->group) : NULL;
}

static json_t *event(const struct view *view, size_t index)
{
	const struct tb7_event *row = &view->profile->events.items[index];
	const struct histogram_count *own = &view->histogram->events[index];
	bool timed = event_is_timed(row);
	uint64_t count = timed ? own->ns : counts_total(view->profile, index, NULL, own->amount);
	double share = counts_running_share(view->profile, index, NULL);

	return json_pack("{s:o,s:o,s:o,s:o,s:o,s:s,s:b,s:b,s:b,s:o,s:o*,s:o*}",
			 "name", json_of_text(row->name),
			 "samples", json_of_count(own->samples), "idle", json_of_count(own->idle),
			 "count", count_if_known(view, index, count),
			 "period", json_of_count(row->period),
			 "unit", event_counts_ns(row) || timed ? "ns" : "events",
			 "user", !!(row->flags & SEP_EVENT_USER),
			 "kernel", !!(row->flags & SEP_EVENT_KERNEL),
			 "stacks", profile_event_has_stacks(view->profile, index),
			 "running_percent", json_of_share(share),
			 "stretches", timed ? json_of_count(own->intervals) : NULL,
			 "group", group_of(row));
}

static json_t *events(const struct view *view)
{
	json_t *list = json_array();

	for (size_t i = 0; i < view->profile->events.count; i++) {
		if (filter_has_event(view->profile, i))
			json_array_append_new(list, event(view, i));
	}
	return list;
}

static json_t *core(const struct view *view, size_t index)
{
	const struct profile *profile = view->profile;
	const struct histogram *histogram = view->histogram;
	json_t *list = json_array();
	uint64_t samples = 0;

	for (size_t i = 0; i < profile->events.count; i++) {
		uint64_t own = histogram->by_core[index][i].samples;
		uint64_t count = counts_total(profile, i, histogram->cores[index],
					      histogram->by_core[index][i].amount);

		samples += own;
		if (filter_has_event(profile, i) && !event_is_timed(&profile->events.items[i]))
			json_append(list, "{s:o,s:o,s:o,s:o*}",
				    "name", json_of_text(profile->events.items[i].name),
				    "samples", json_of_count(own),
				    "count", count_if_known(view, i, count),
				    "group", group_of(&profile->events.items[i]));
	}
	return json_pack("{s:o,s:o,s:o}", "core", json_of_text(histogram->cores[index]),
			 "samples", json_of_count(samples), "events", list);
}

static json_t *cores(const struct view *view)
{
	json_t *list = json_array();

	for (size_t i = 0; i < view->histogram->nr_cores; i++)
		json_array_append_new(list, core(view, i));
	return list;
}

static json_t *hosts(const struct view *view)
{
	const struct profile *profile = view->profile;
	struct idmap __cleanup(idmap_free) names = {};
	json_t *list = json_array();

	for (size_t i = 1; i < profile->processes.count; i++) {
		const char *host = profile_host(profile, &profile->processes.items[i]);
		uint32_t index = idmap_get_text(&names, host);
		json_t *samples;

		if (index == json_array_size(list))
			json_append(list, "{s:o,s:i}", "host", json_of_text(host), "samples", 0);
		samples = json_object_get(json_array_get(list, index), "samples");
		json_integer_set(samples, json_integer_value(samples) +
					  (json_int_t)view->histogram->by_process[i]);
	}
	return list;
}

static json_t *missing_symbols(const struct view *view)
{
	const struct histogram *histogram = view->histogram;
	size_t count;
	struct missing_symbols __autofree *rows =
		missing_symbols_by_path(view->profile, histogram->nameless, &count);
	json_t *list = json_array();

	for (const struct missing_symbols *row = rows; row < rows + count; row++)
		json_append(list, "{s:o,s:o,s:o,s:f,s:s,s:s}",
			    "path", json_of_text(row->module->path),
			    "build_id", json_of_text(row->module->build_id),
			    "samples", json_of_count(row->samples),
			    "percent", histogram_percent(row->samples, histogram->all.samples),
			    "reason", row->reason, "remedy", row->remedy);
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
		const struct histogram_count *count = &view->histogram->cpus[i];
		const char *type = profile_core(profile, i);

		if ((!cpu->sampled && !count->samples && !count->idle) ||
		    !filter_has_cpu(profile->filter, i) || !profile_knows_cpu(profile, i))
			continue;
		json_append(list, "{s:o,s:o,s:o,s:o,s:o*}", "cpu", json_of_count(i),
			    "samples", json_of_count(count->samples),
			    "idle", json_of_count(count->idle),
			    "lost", json_of_count(cpu->totals.lost_samples),
			    "core", type[0] ? json_of_text(type) : NULL);
	}
	return list;
}

static json_t *marks(const struct profile *profile)
{
	json_t *list = json_array();

	array_for_each(marker, &profile->markers) {
		if (marker->kind == TB7_MARKER_MARK)
			json_array_append_new(list, json_of_mark(profile, marker));
	}
	return list;
}

static json_t *gap_list(const struct gap *gaps, size_t count, bool of_cpus)
{
	json_t *list = json_array();

	for (const struct gap *gap = gaps; count--; gap++)
		json_append(list, "{s:o*,s:f,s:f}", "cpu", of_cpus ? json_integer(gap->cpu) : NULL,
			    "start", gap->start, "end", gap->end);
	return list;
}

static json_t *notices(const struct view *view)
{
	json_t *list = json_array();

	array_for_each(notice, &view->warnings)
		json_append(list, "{s:o,s:o}", "code", json_of_text(notice->code),
			    "text", json_of_text(notice->text));
	return list;
}

/* @ns, also as a share of all the time of the sampled CPUs. */
static json_t *cost(const struct view *view, size_t nr_cpus, uint64_t ns)
{
	double available = (view->gaps.duration - view->gaps.paused) * (double)nr_cpus;
	double seconds = (double)ns / 1e9;

	if (!ns || available <= 0 || view->profile->filter || profile_has_hosts(view->profile))
		return json_null();
	return json_pack("{s:o,s:f}", "seconds", json_of_seconds(seconds),
			 "percent", round(1e5 * seconds / available) / 1e3);
}

static void add_costs(json_t *summary, const struct view *view, size_t nr_cpus)
{
	const struct tb7_totals *totals = &view->histogram->totals;
	uint64_t taken = view->profile->nr_scanned + totals->lost_samples + totals->foreign_samples;
	json_t *handler = cost(view, nr_cpus, totals->handler_ns);

	/* With estimated counts, the handler's time includes samples that were not kept. */
	if (json_is_object(handler))
		json_object_set_new(handler, "ns_per_sample",
				    taken && !counts_estimated(view->profile) ?
				    json_of_count(totals->handler_ns / taken) : json_null());
	json_object_set_new(summary, "overhead", handler);
	json_object_set_new(summary, "collector", cost(view, nr_cpus, totals->collector_ns));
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
	json_object_set_new(summary, "target_cgroup", json_of_optional(run->target_cgroup));
	json_object_set_new(summary, "filter",
			    json_of_optional(profile->filter ? profile->filter->text : ""));
	json_object_set_new(summary, "stacks", json_of_text(run->stacks));
	json_object_set_new(summary, "stack_method", json_of_optional(run->stack_method));
	json_object_set_new(summary, "copy_reason", json_of_optional(run->copy_reason));
	json_object_set_new(summary, "complete",
			    json_boolean(profile_is_complete(profile) &&
					 strcmp(profile->end.cause, TB7_CAUSE_CUT) != 0));
	json_object_set_new(summary, "end_cause", json_of_optional(profile->end.cause));
	json_object_set_new(summary, "program", program(profile));
}

static void add_results(json_t *summary, const struct view *view)
{
	const struct histogram *histogram = view->histogram;
	const struct gaps *gaps = &view->gaps;
	json_t *cpu_list = cpus(view);

	json_object_set_new(summary, "duration", json_of_seconds(gaps->duration));
	json_object_set_new(summary, "paused", json_of_seconds(gaps->paused));
	json_object_set_new(summary, "samples", json_of_count(histogram->all.samples));
	json_object_set_new(summary, "idle", json_of_count(histogram->all.idle));
	json_object_set_new(summary, "lost", json_of_count(histogram->totals.lost_samples));
	json_object_set_new(summary, "foreign", json_of_count(histogram->totals.foreign_samples));
	json_object_set_new(summary, "lost_tasks", json_of_count(histogram->totals.lost_tasks));
	json_object_set_new(summary, "throttles", json_of_count(histogram->totals.throttles));
	json_object_set_new(summary, "throttled",
			    json_of_seconds((double)histogram->totals.throttled_ns / 1e9));
	json_object_set_new(summary, "cut_stacks", json_of_count(histogram->cut));
	json_object_set_new(summary, "cut_percent",
			    json_real(histogram_percent(histogram->cut, histogram->stacks)));
	json_object_set_new(summary, "copied_stacks", json_of_count(histogram->copied));
	json_object_set_new(summary, "copied_percent",
			    json_real(histogram_percent(histogram->copied, histogram->stacks)));
	json_object_set_new(summary, "withheld_stacks", json_of_count(histogram->withheld));
	add_costs(summary, view, json_array_size(cpu_list));
	json_object_set_new(summary, "counts_estimated",
			    json_boolean(counts_estimated(view->profile)));
	json_object_set_new(summary, "events", events(view));
	json_object_set_new(summary, "cpus", cpu_list);
	json_object_set_new(summary, "cores", cores(view));
	json_object_set_new(summary, "hosts", hosts(view));
	json_object_set_new(summary, "missing_symbols", missing_symbols(view));
	json_object_set_new(summary, "marks", marks(view->profile));
	json_object_set_new(summary, "pauses",
			    gap_list(gaps->pauses.items, gaps->pauses.count, false));
	json_object_set_new(summary, "cpu_gaps",
			    gap_list(gaps->cpus.items, gaps->cpus.count, true));
	json_object_set_new(summary, "notices", notices(view));
}

json_t *summary_json(const struct view *view)
{
	json_t *summary = json_object();

	add_setting(summary, view->profile);
	add_results(summary, view);
	return summary;
}

/* A row for each value, under a key such as "events.0.name". */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the summary, which is a few levels */
static void put_flattened(struct grid *grid, const char *path, json_t *value)
{
	char inner[128];
	const char *key;
	json_t *member;
	size_t index;

	json_object_foreach(value, key, member) {
		snprintf(inner, sizeof(inner), "%s%s%s", path, path[0] ? "." : "", key);
		put_flattened(grid, inner, member);
	}
	json_array_foreach(value, index, member) {
		snprintf(inner, sizeof(inner), "%s.%zu", path, index);
		put_flattened(grid, inner, member);
	}
	if (json_is_object(value) || json_is_array(value))
		return;
	grid_text(grid, path);
	if (json_is_boolean(value))
		grid_text(grid, json_is_true(value) ? "true" : "false");
	else
		grid_json(grid, value);
	grid_end_row(grid);
}

int summary_write(struct view *view, struct error *err)
{
	json_t *analysis = analysis_summary(view, err);
	json_auto_t *summary = NULL;

	if (!analysis)
		return -1;
	summary = summary_json(view);
	json_object_set_new(summary, "analysis", analysis);
	if (view->format == VIEW_JSON) {
		json_print(json_incref(summary), 2, view->out);
		putc('\n', view->out);
	} else if (view->format == VIEW_CSV) {
		struct grid grid = { .out = view->out, .csv = true, .delimiter = view->delimiter };

		fprintf(view->out, "key%svalue\n", view->delimiter ?: ",");
		put_flattened(&grid, "", summary);
	} else if (view->profile->has_run) {
		summary_write_text(summary, view->out);
		if (!view->without_findings)
			analysis_summary_print(analysis, view);
	}
	return 0;
}
