// SPDX-License-Identifier: GPL-2.0
/* The summary as text. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/varargs.h"
#include "format/grid.h"
#include "format/json.h"
#include "report/summary.h"

#define MOST_MODULES 10
#define MOST_PAUSES 20
#define PLAIN_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%"

__attribute__((format(printf, 3, 4)))
static void line(struct grid *grid, const char *label, const char *format, ...)
{
	char __autofree *text = format_varargs(format);

	grid_text(grid, label);
	grid_text(grid, text);
	grid_end_row(grid);
}

/* Quoted as a shell would need it. */
static void put_command(struct grid *grid, const json_t *words)
{
	__autofree ARRAY(char) text = {};
	json_t *value;
	size_t i;

	json_array_foreach(words, i, value) {
		const char *word = json_string_value(value);
		char __autofree *in_quotes = text_for_shell(word);
		char *out = array_reserve(&text, strlen(in_quotes) + sizeof(" "));

		if (!word[0] || word[strspn(word, PLAIN_CHARACTERS)])
			word = in_quotes;
		text.count = (size_t)(stpcpy(stpcpy(out, i ? " " : ""), word) - text.items);
	}
	if (text.count)
		line(grid, "Command", "%s", text.items);
}

static const char *ending(const json_t *summary)
{
	static const char *const words[][2] = {
		{ "", "unfinished" },
		{ "duration", "until its time was up" },
		{ "target", "until the target ended" },
		{ "signal", "until a signal" },
		{ "stop", "until sep -stop" },
		{ "released", "until the PMU was taken back" },
		{ "limit", "until -data-limit was reached" },
		{ "snapshot", "until this snapshot" },
		{ "detach", "until the program detached" },
		{ "error", "until an error" },
		{ "perf", "until perf record ended" },
		{ TB7_CAUSE_CUT, "unfinished" },
	};
	const char *cause = text_at(summary, "end_cause");

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcmp(cause, words[i][0]))
			return words[i][1];
	}
	return cause;
}

static void put_setting(struct grid *grid, const json_t *summary)
{
	const json_t *program = json_object_get(summary, "program");
	const char *reason = text_at(summary, "engine_reason");
	int signal = (int)count_at(program, "signal");

	put_command(grid, json_object_get(summary, "command"));
	line(grid, "Started", "%s, by sep %s", text_at(summary, "started"),
	     text_at(summary, "version"));
	line(grid, "Host", "%s, Linux %s, %s", text_at(summary, "host"),
	     text_at(summary, "kernel"), text_at(summary, "cpu"));
	line(grid, "Engine", "%s%s%s", text_at(summary, "engine"), reason[0] ? ": " : "", reason);
	if (count_at(summary, "target_pid"))
		line(grid, "Target", "process %" PRIu64 " and its children",
		     count_at(summary, "target_pid"));
	else if (text_at(summary, "target_cgroup")[0])
		line(grid, "Target", "the cgroup %s", text_at(summary, "target_cgroup"));
	else
		line(grid, "Target", "the whole system");
	line(grid, "Duration", "%.3f s, %s%s", real_at(summary, "duration"), ending(summary),
	     json_is_true(json_object_get(summary, "complete")) ? "" : " (the file is incomplete)");
	if (real_at(summary, "paused") > 0)
		line(grid, "Collected", "%.3f s, without the pauses",
		     real_at(summary, "duration") - real_at(summary, "paused"));
	if (signal)
		line(grid, "Program", "killed by signal %d (%s)", signal, strsignal(signal));
	else if (json_is_object(program))
		line(grid, "Program", "exited with status %" PRIu64, count_at(program, "status"));
}

static void put_overhead(struct grid *grid, const json_t *summary)
{
	const json_t *handler = json_object_get(summary, "overhead");
	const json_t *collector = json_object_get(summary, "collector");

	if (json_is_object(handler))
		line(grid, "Overhead", "%.3f%% of the sampled CPUs' time in the driver, %.3f%% in sep",
		     real_at(handler, "percent"), real_at(collector, "percent"));
	else if (json_is_object(collector))
		line(grid, "Overhead", "%.3f%% of the sampled CPUs' time in sep; perf is not timed",
		     real_at(collector, "percent"));
}

static void put_unwinding(struct grid *grid, const json_t *summary)
{
	const char *method = json_string_value(json_object_get(summary, "stack_method"));
	const char *reason = json_string_value(json_object_get(summary, "copy_reason"));

	if (!method)
		return;
	if (!strcmp(method, "copy"))
		line(grid, "Unwinding", "in sep, from copies%s%s", reason ? ", because " : "",
		     reason ?: "");
	else
		line(grid, "Unwinding", "at the sample (%s); %.2f%% of the stacks needed a copy",
		     method, real_at(summary, "copied_percent"));
}

static void fill_metadata(struct grid *grid, void *summary)
{
	put_setting(grid, summary);
	if (text_at(summary, "filter")[0])
		line(grid, "Filter", "%s", text_at(summary, "filter"));
	line(grid, "Samples", "%s, besides %s idle and %s lost",
	     with_commas(count_at(summary, "samples")), with_commas(count_at(summary, "idle")),
	     with_commas(count_at(summary, "lost")));
	if (count_at(summary, "throttles"))
		line(grid, "Throttles", "%s, for %.3f s in all",
		     with_commas(count_at(summary, "throttles")), real_at(summary, "throttled"));
	if (strcmp(text_at(summary, "stacks"), "none") != 0)
		line(grid, "Stacks", "%s; %.2f%% cut short", text_at(summary, "stacks"),
		     real_at(summary, "cut_percent"));
	put_unwinding(grid, summary);
	if (count_at(summary, "withheld_stacks"))
		line(grid, "Withheld", "%s user stacks, of other users' processes",
		     with_commas(count_at(summary, "withheld_stacks")));
	put_overhead(grid, summary);
}

static bool has_any(const json_t *summary, const char *key)
{
	return json_array_size(json_object_get(summary, key));
}

/* The event's count or period, with its unit. */
static void put_amount(struct grid *grid, const json_t *event, const char *key)
{
	bool is_every_hit = !strcmp(key, "period") && count_at(event, key) == 1;
	const char *unit = !is_every_hit && !strcmp(text_at(event, "unit"), "ns") ? " ns" : "";

	if (json_is_null(json_object_get(event, key)))
		grid_number(grid, "unknown");
	else
		grid_number(grid, "%s%s", with_commas(count_at(event, key)), unit);
}

static const char *count_title(const json_t *summary)
{
	return json_is_true(json_object_get(summary, "counts_estimated")) ? "Estimated count" :
									    "Count";
}

static void put_event(struct grid *grid, const json_t *event, bool multiplexed)
{
	bool timed = json_object_get(event, "stretches");

	grid_text(grid, text_at(event, "name"));
	if (timed || !(count_at(event, "period") || count_at(event, "samples"))) {
		grid_title(grid, "");
		grid_title(grid, "");
		grid_number(grid, timed ? "timed" : "counted");
	} else {
		grid_count(grid, count_at(event, "samples"));
		grid_count(grid, count_at(event, "idle"));
		put_amount(grid, event, "period");
	}
	put_amount(grid, event, "count");
	if (multiplexed)
		grid_number(grid, "%.2f%%", real_at(event, "running_percent"));
	grid_end_row(grid);
}

static void fill_events(struct grid *grid, void *summary)
{
	bool multiplexed = false;
	json_t *event;
	size_t i;

	json_array_foreach(json_object_get(summary, "events"), i, event)
		multiplexed |= !count_at(event, "group") && real_at(event, "running_percent") < 100;
	grid_heading(grid, "Event");
	grid_title(grid, "Samples");
	grid_title(grid, "Idle");
	grid_title(grid, "Period");
	grid_title(grid, count_title(summary));
	if (multiplexed)
		grid_title(grid, "Running");
	grid_end_row(grid);
	/* There can be hundreds in groups, which '-report counts' lists. */
	json_array_foreach(json_object_get(summary, "events"), i, event) {
		if (!count_at(event, "group"))
			put_event(grid, event, multiplexed);
	}
}

static void fill_cores(struct grid *grid, void *summary)
{
	json_t *core, *event;
	size_t i, j;

	grid_heading(grid, "Core");
	grid_heading(grid, "Event");
	grid_title(grid, "Samples");
	grid_title(grid, count_title(summary));
	grid_end_row(grid);
	json_array_foreach(json_object_get(summary, "cores"), i, core) {
		json_array_foreach(json_object_get(core, "events"), j, event) {
			/* Without samples or a count, it is most likely the other core type's. */
			if (j && !count_at(event, "samples") && !count_at(event, "count"))
				continue;
			if (count_at(event, "group"))
				continue;
			grid_text(grid, text_at(core, "core"));
			grid_text(grid, text_at(event, "name"));
			grid_count(grid, count_at(event, "samples"));
			put_amount(grid, event, "count");
			grid_end_row(grid);
		}
	}
}

static void fill_hosts(struct grid *grid, void *summary)
{
	json_t *host;
	size_t i;

	grid_title(grid, "Samples");
	grid_heading(grid, "Host");
	grid_end_row(grid);
	json_array_foreach(json_object_get(summary, "hosts"), i, host) {
		grid_count(grid, count_at(host, "samples"));
		grid_text(grid, text_at(host, "host"));
		grid_end_row(grid);
	}
}

static void fill_cpus(struct grid *grid, void *summary)
{
	json_t *cpu;
	size_t i;

	grid_title(grid, "CPU");
	grid_title(grid, "Samples");
	grid_title(grid, "Idle");
	grid_title(grid, "Lost");
	grid_heading(grid, has_any(summary, "cores") ? "Core" : "");
	grid_end_row(grid);
	json_array_foreach(json_object_get(summary, "cpus"), i, cpu) {
		grid_number(grid, "%" PRIu64, count_at(cpu, "cpu"));
		grid_count(grid, count_at(cpu, "samples"));
		grid_count(grid, count_at(cpu, "idle"));
		grid_count(grid, count_at(cpu, "lost"));
		grid_text(grid, text_at(cpu, "core"));
		grid_end_row(grid);
	}
}

/* Consecutive modules with the same remedy have it printed once. */
static void fill_missing(struct grid *grid, void *summary)
{
	const json_t *modules = json_object_get(summary, "missing_symbols");
	size_t count = json_array_size(modules), shown = MIN(count, MOST_MODULES);

	grid_title(grid, "Unnamed");
	grid_heading(grid, "Module without symbols");
	grid_end_row(grid);
	for (size_t i = 0; i < shown; i++) {
		const json_t *module = json_array_get(modules, i);
		const char *remedy = text_at(module, "remedy");

		grid_number(grid, "%.2f%%", real_at(module, "percent"));
		grid_text(grid, text_at(module, "path"));
		grid_end_row(grid);
		if (i + 1 == shown ||
		    strcmp(remedy, text_at(json_array_get(modules, i + 1), "remedy")) != 0)
			line(grid, "", "%s", remedy);
	}
	if (shown < count)
		line(grid, "", "%zu more are in -format json.", count - shown);
}

static void fill_markers(struct grid *grid, void *summary)
{
	json_t *item;
	size_t i;

	json_array_foreach(json_object_get(summary, "marks"), i, item)
		line(grid, "Mark", "at %.3f s%s%s", real_at(item, "time"),
		     text_at(item, "text")[0] ? ": " : "", text_at(item, "text"));
	json_array_foreach(json_object_get(summary, "pauses"), i, item) {
		if (i == MOST_PAUSES) {
			line(grid, "Paused", "%s times in all; -format json lists them",
			     with_commas(json_array_size(json_object_get(summary, "pauses"))));
			break;
		}
		line(grid, "Paused", "from %.3f s to %.3f s", real_at(item, "start"),
		     real_at(item, "end"));
	}
	json_array_foreach(json_object_get(summary, "cpu_gaps"), i, item)
		line(grid, "Offline", "from %.3f s to %.3f s: CPU %" PRIu64,
		     real_at(item, "start"), real_at(item, "end"), count_at(item, "cpu"));
}

static void put_section(json_t *summary, bool wanted, grid_fill_fn *fill, FILE *out)
{
	if (!wanted)
		return;
	putc('\n', out);
	grid_write(out, terminal_of(out), fill, summary);
}

void summary_write_text(json_t *summary, FILE *out)
{
	bool markers = has_any(summary, "marks") || has_any(summary, "pauses") ||
		       has_any(summary, "cpu_gaps");

	grid_write(out, terminal_of(out), fill_metadata, summary);
	put_section(summary, true, fill_events, out);
	put_section(summary, has_any(summary, "cores"), fill_cores, out);
	put_section(summary, json_array_size(json_object_get(summary, "hosts")) > 1, fill_hosts,
		    out);
	put_section(summary, has_any(summary, "cpus"), fill_cpus, out);
	put_section(summary, markers, fill_markers, out);
	put_section(summary, has_any(summary, "missing_symbols"), fill_missing, out);
}
