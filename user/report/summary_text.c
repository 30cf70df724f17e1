// SPDX-License-Identifier: GPL-2.0
#include "output/summary_text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/param.h>

#include "output/sheet.h"

#define MOST_MODULES 10
#define PLAIN_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%"

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static uint64_t count_at(const json_t *object, const char *key)
{
	return (uint64_t)json_integer_value(json_object_get(object, key));
}

static double real_at(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

__attribute__((format(printf, 3, 4)))
static void line(struct sheet *sheet, const char *label, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	sheet_text(sheet, label);
	sheet_text(sheet, text);
	sheet_end_row(sheet);
	free(text);
}

/* Quoted as a shell would need it. */
static void put_command(struct sheet *sheet, const json_t *words)
{
	ARRAY(char) text = {};
	json_t *value;
	size_t i;

	json_array_foreach(words, i, value) {
		const char *word = json_string_value(value);
		bool quote = !word[0] || word[strspn(word, PLAIN_CHARACTERS)];
		char *out = array_reserve(&text, 4 * strlen(word) + sizeof(" ''"));

		out = stpcpy(stpcpy(out, i ? " " : ""), quote ? "'" : "");
		for (; *word; word++)
			out = *word == '\'' ? stpcpy(out, "'\\''") : mempcpy(out, word, 1);
		text.count = (size_t)(stpcpy(out, quote ? "'" : "") - text.items);
	}
	if (text.count)
		line(sheet, "Command", "%s", text.items);
	free(text.items);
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
		{ "error", "until an error" },
	};
	const char *cause = text_at(summary, "end_cause");

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcmp(cause, words[i][0]))
			return words[i][1];
	}
	return cause;
}

static void put_setting(struct sheet *sheet, const json_t *summary)
{
	const json_t *program = json_object_get(summary, "program");
	const char *reason = text_at(summary, "engine_reason");
	int signal = (int)count_at(program, "signal");

	put_command(sheet, json_object_get(summary, "command"));
	line(sheet, "Started", "%s, by sep %s", text_at(summary, "started"),
	     text_at(summary, "version"));
	line(sheet, "Host", "%s, Linux %s, %s", text_at(summary, "host"),
	     text_at(summary, "kernel"), text_at(summary, "cpu"));
	line(sheet, "Engine", "%s%s%s", text_at(summary, "engine"), reason[0] ? ": " : "", reason);
	if (count_at(summary, "target_pid"))
		line(sheet, "Target", "process %" PRIu64 " and its children",
		     count_at(summary, "target_pid"));
	else if (text_at(summary, "target_cgroup")[0])
		line(sheet, "Target", "the cgroup %s", text_at(summary, "target_cgroup"));
	else
		line(sheet, "Target", "the whole system");
	line(sheet, "Duration", "%.3f s, %s%s", real_at(summary, "duration"), ending(summary),
	     json_is_true(json_object_get(summary, "complete")) ? "" : " (the file is incomplete)");
	if (signal)
		line(sheet, "Program", "killed by signal %d (%s)", signal, strsignal(signal));
	else if (json_is_object(program))
		line(sheet, "Program", "exited with status %" PRIu64, count_at(program, "status"));
}

static void put_overhead(struct sheet *sheet, const json_t *summary)
{
	const json_t *handler = json_object_get(summary, "overhead");
	const json_t *collector = json_object_get(summary, "collector");

	if (json_is_object(handler))
		line(sheet, "Overhead", "%.3f%% of the sampled CPUs' time in the driver, %.3f%% in sep",
		     real_at(handler, "percent"), real_at(collector, "percent"));
	else if (json_is_object(collector))
		line(sheet, "Overhead", "%.3f%% of the sampled CPUs' time in sep; perf is not timed",
		     real_at(collector, "percent"));
}

static void fill_facts(struct sheet *sheet, void *summary)
{
	put_setting(sheet, summary);
	if (text_at(summary, "filter")[0])
		line(sheet, "Filter", "%s", text_at(summary, "filter"));
	line(sheet, "Samples", "%s, besides %s idle and %s lost",
	     with_commas(count_at(summary, "samples")), with_commas(count_at(summary, "idle")),
	     with_commas(count_at(summary, "lost")));
	if (count_at(summary, "throttles"))
		line(sheet, "Throttles", "%s, for %.3f s in all",
		     with_commas(count_at(summary, "throttles")), real_at(summary, "throttled"));
	if (strcmp(text_at(summary, "stacks"), "none") != 0)
		line(sheet, "Stacks", "%s; %.2f%% cut short", text_at(summary, "stacks"),
		     real_at(summary, "cut_percent"));
	if (count_at(summary, "withheld_stacks"))
		line(sheet, "Withheld", "%s user stacks, of other users' processes",
		     with_commas(count_at(summary, "withheld_stacks")));
	put_overhead(sheet, summary);
}

static bool has_any(const json_t *summary, const char *key)
{
	return json_array_size(json_object_get(summary, key));
}

static void put_count(struct sheet *sheet, const json_t *event)
{
	const char *unit = strcmp(text_at(event, "unit"), "ns") ? "" : " ns";

	if (json_is_null(json_object_get(event, "count")))
		sheet_number(sheet, "unknown");
	else
		sheet_number(sheet, "%s%s", with_commas(count_at(event, "count")), unit);
}

static const char *count_title(const json_t *summary)
{
	return json_is_true(json_object_get(summary, "counts_estimated")) ? "Estimated count" :
									    "Count";
}

static void put_event(struct sheet *sheet, const json_t *event, bool turns)
{
	const char *unit = strcmp(text_at(event, "unit"), "ns") ? "" : " ns";
	bool timed = json_object_get(event, "stretches");

	sheet_text(sheet, text_at(event, "name"));
	if (timed || !(count_at(event, "period") || count_at(event, "samples"))) {
		sheet_title(sheet, "");
		sheet_title(sheet, "");
		sheet_number(sheet, timed ? "timed" : "counted");
	} else {
		sheet_count(sheet, count_at(event, "samples"));
		sheet_count(sheet, count_at(event, "idle"));
		sheet_number(sheet, "%s%s", with_commas(count_at(event, "period")), unit);
	}
	put_count(sheet, event);
	if (turns)
		sheet_number(sheet, "%.2f%%", real_at(event, "running_percent"));
	sheet_end_row(sheet);
}

static void fill_events(struct sheet *sheet, void *summary)
{
	bool turns = false;
	json_t *event;
	size_t i;

	json_array_foreach(json_object_get(summary, "events"), i, event)
		turns |= real_at(event, "running_percent") < 100;
	sheet_heading(sheet, "Event");
	sheet_title(sheet, "Samples");
	sheet_title(sheet, "Idle");
	sheet_title(sheet, "Period");
	sheet_title(sheet, count_title(summary));
	if (turns)
		sheet_title(sheet, "Running");
	sheet_end_row(sheet);
	json_array_foreach(json_object_get(summary, "events"), i, event)
		put_event(sheet, event, turns);
}

static void fill_cores(struct sheet *sheet, void *summary)
{
	json_t *core, *event;
	size_t i, j;

	sheet_heading(sheet, "Core");
	sheet_heading(sheet, "Event");
	sheet_title(sheet, "Samples");
	sheet_title(sheet, count_title(summary));
	sheet_end_row(sheet);
	json_array_foreach(json_object_get(summary, "cores"), i, core) {
		json_array_foreach(json_object_get(core, "events"), j, event) {
			/* Most such events are the other type's. */
			if (j && !count_at(event, "samples") && !count_at(event, "count"))
				continue;
			sheet_text(sheet, text_at(core, "core"));
			sheet_text(sheet, text_at(event, "name"));
			sheet_count(sheet, count_at(event, "samples"));
			put_count(sheet, event);
			sheet_end_row(sheet);
		}
	}
}

static void fill_hosts(struct sheet *sheet, void *summary)
{
	json_t *host;
	size_t i;

	sheet_title(sheet, "Samples");
	sheet_heading(sheet, "Host");
	sheet_end_row(sheet);
	json_array_foreach(json_object_get(summary, "hosts"), i, host) {
		sheet_count(sheet, count_at(host, "samples"));
		sheet_text(sheet, text_at(host, "host"));
		sheet_end_row(sheet);
	}
}

static void fill_cpus(struct sheet *sheet, void *summary)
{
	json_t *cpu;
	size_t i;

	sheet_title(sheet, "CPU");
	sheet_title(sheet, "Samples");
	sheet_title(sheet, "Idle");
	sheet_title(sheet, "Lost");
	sheet_heading(sheet, has_any(summary, "cores") ? "Core" : "");
	sheet_end_row(sheet);
	json_array_foreach(json_object_get(summary, "cpus"), i, cpu) {
		sheet_number(sheet, "%" PRIu64, count_at(cpu, "cpu"));
		sheet_count(sheet, count_at(cpu, "samples"));
		sheet_count(sheet, count_at(cpu, "idle"));
		sheet_count(sheet, count_at(cpu, "lost"));
		sheet_text(sheet, text_at(cpu, "core"));
		sheet_end_row(sheet);
	}
}

/* Neighbours that have one remedy share it. */
static void fill_missing(struct sheet *sheet, void *summary)
{
	const json_t *modules = json_object_get(summary, "missing_symbols");
	size_t count = json_array_size(modules), shown = MIN(count, MOST_MODULES);

	sheet_title(sheet, "Unnamed");
	sheet_heading(sheet, "Module without symbols");
	sheet_end_row(sheet);
	for (size_t i = 0; i < shown; i++) {
		const json_t *module = json_array_get(modules, i);
		const char *remedy = text_at(module, "remedy");

		sheet_number(sheet, "%.2f%%", real_at(module, "percent"));
		sheet_text(sheet, text_at(module, "path"));
		sheet_end_row(sheet);
		if (i + 1 == shown ||
		    strcmp(remedy, text_at(json_array_get(modules, i + 1), "remedy")) != 0)
			line(sheet, "", "%s", remedy);
	}
	if (shown < count)
		line(sheet, "", "%zu more are in -format json.", count - shown);
}

static void fill_moments(struct sheet *sheet, void *summary)
{
	json_t *item;
	size_t i;

	json_array_foreach(json_object_get(summary, "marks"), i, item)
		line(sheet, "Mark", "at %.3f s%s%s", real_at(item, "time"),
		     text_at(item, "text")[0] ? ": " : "", text_at(item, "text"));
	json_array_foreach(json_object_get(summary, "pauses"), i, item)
		line(sheet, "Paused", "from %.3f s to %.3f s", real_at(item, "start"),
		     real_at(item, "end"));
	json_array_foreach(json_object_get(summary, "cpu_gaps"), i, item)
		line(sheet, "Offline", "from %.3f s to %.3f s: CPU %" PRIu64,
		     real_at(item, "start"), real_at(item, "end"), count_at(item, "cpu"));
}

static void put_section(json_t *summary, bool wanted, void (*fill)(struct sheet *, void *),
			FILE *out)
{
	if (!wanted)
		return;
	putc('\n', out);
	sheet_write(out, false, fill, summary);
}

void summary_write_text(json_t *summary, FILE *out)
{
	bool moments = has_any(summary, "marks") || has_any(summary, "pauses") ||
		       has_any(summary, "cpu_gaps");

	sheet_write(out, false, fill_facts, summary);
	put_section(summary, true, fill_events, out);
	put_section(summary, has_any(summary, "cores"), fill_cores, out);
	put_section(summary, json_array_size(json_object_get(summary, "hosts")) > 1, fill_hosts,
		    out);
	put_section(summary, true, fill_cpus, out);
	put_section(summary, moments, fill_moments, out);
	put_section(summary, has_any(summary, "missing_symbols"), fill_missing, out);
}
