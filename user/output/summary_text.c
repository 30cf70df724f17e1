// SPDX-License-Identifier: GPL-2.0
#include "output/summary_text.h"

#include <inttypes.h>
#include <stdarg.h>

#include "output/sheet.h"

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
	else
		line(sheet, "Target", "the whole system");
	line(sheet, "Duration", "%.3f s, %s%s", real_at(summary, "duration"), ending(summary),
	     json_is_true(json_object_get(summary, "complete")) ? "" : " (the file is incomplete)");
	if (signal)
		line(sheet, "Program", "killed by signal %d (%s)", signal, strsignal(signal));
	else if (json_is_object(program))
		line(sheet, "Program", "exited with status %" PRIu64, count_at(program, "status"));
}

static void fill_facts(struct sheet *sheet, void *summary)
{
	const json_t *overhead = json_object_get(summary, "overhead");

	put_setting(sheet, summary);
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
	if (json_is_object(overhead))
		line(sheet, "Overhead", "%.3f%% of the sampled CPUs' time went to taking samples",
		     real_at(overhead, "percent"));
}

static void fill_events(struct sheet *sheet, void *summary)
{
	bool estimated = json_is_true(json_object_get(summary, "counts_estimated"));
	json_t *event;
	size_t i;

	sheet_text(sheet, "Event");
	sheet_title(sheet, "Samples");
	sheet_title(sheet, "Idle");
	sheet_title(sheet, "Period");
	sheet_title(sheet, estimated ? "Estimated count" : "Count");
	sheet_end_row(sheet);
	json_array_foreach(json_object_get(summary, "events"), i, event) {
		const char *unit = strcmp(text_at(event, "unit"), "ns") ? "" : " ns";

		sheet_text(sheet, text_at(event, "name"));
		sheet_count(sheet, count_at(event, "samples"));
		sheet_count(sheet, count_at(event, "idle"));
		sheet_number(sheet, "%s%s", with_commas(count_at(event, "period")), unit);
		sheet_number(sheet, "%s%s", with_commas(count_at(event, "count")), unit);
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
	sheet_end_row(sheet);
	json_array_foreach(json_object_get(summary, "cpus"), i, cpu) {
		sheet_number(sheet, "%" PRIu64, count_at(cpu, "cpu"));
		sheet_count(sheet, count_at(cpu, "samples"));
		sheet_count(sheet, count_at(cpu, "idle"));
		sheet_count(sheet, count_at(cpu, "lost"));
		sheet_end_row(sheet);
	}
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

static bool has_any(const json_t *summary, const char *key)
{
	return json_array_size(json_object_get(summary, key));
}

void summary_write_text(json_t *summary, FILE *out)
{
	sheet_write(out, false, fill_facts, summary);
	putc('\n', out);
	sheet_write(out, false, fill_events, summary);
	putc('\n', out);
	sheet_write(out, false, fill_cpus, summary);
	if (has_any(summary, "marks") || has_any(summary, "pauses") ||
	    has_any(summary, "cpu_gaps")) {
		putc('\n', out);
		sheet_write(out, false, fill_moments, summary);
	}
}
