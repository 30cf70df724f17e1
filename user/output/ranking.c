// SPDX-License-Identifier: GPL-2.0
/* The reports that rank something by its samples: hotspots, modules, processes and threads. */
#include <inttypes.h>

#include "output/json.h"
#include "output/sheet.h"
#include "output/view.h"

#define MAX_LABELS 4

/* A text, or a number if @text is NULL. */
struct label {
	const char *text;
	uint64_t number;
};

struct label_column {
	const char *key;	/* in CSV and JSON */
	const char *title;	/* in text; NULL to leave it out there */
	bool numeric;
};

struct ranking {
	/* In the order of the text, which ends with what can be longest. */
	struct label_column columns[MAX_LABELS + 1];
	void (*describe)(struct profile *profile, uint32_t key, struct label *labels);
};

static void describe_function(struct profile *profile, uint32_t key, struct label *labels)
{
	labels[0].text = profile->objects.items[profile->functions.items[key].object].name;
	labels[1].text = profile_function_name(profile, key);
}

static void describe_object(struct profile *profile, uint32_t key, struct label *labels)
{
	const struct profile_object *object = &profile->objects.items[key];

	labels[0].text = object->name;
	labels[1].text = object->path[0] == '/' ? object->path : "";
	labels[2].text = object->build_id;
}

static void describe_process(struct profile *profile, uint32_t key, struct label *labels)
{
	const struct tb7_process *process = &profile->processes.items[key];

	labels[0].number = process->pid;
	labels[1].number = process->parent_pid;
	labels[2].text = or_unknown(process->name);
}

static void describe_thread(struct profile *profile, uint32_t key, struct label *labels)
{
	const struct profile_thread *thread = &profile->threads.items[key];
	const struct tb7_process *process = &profile->processes.items[thread->process];

	labels[0].number = process->pid;
	labels[1].number = thread->tid;
	labels[2].text = or_unknown(process->name);
	labels[3].text = or_unknown(thread->last_name);
}

static const struct ranking rankings[] = {
	[TALLY_FUNCTION] = {
		{ { "module", "Module", false }, { "function", "Function", false } },
		describe_function,
	},
	[TALLY_OBJECT] = {
		{ { "module", "Module", false }, { "path", "Path", false },
		  { "build_id", NULL, false } },
		describe_object,
	},
	[TALLY_PROCESS] = {
		{ { "pid", "PID", true }, { "parent_pid", NULL, true },
		  { "comm", "Process", false } },
		describe_process,
	},
	[TALLY_THREAD] = {
		{ { "pid", "PID", true }, { "tid", "TID", true }, { "process", "Process", false },
		  { "comm", "Thread", false } },
		describe_thread,
	},
};

static double percent_of(const struct view *view, const struct tally_row *row)
{
	return tally_percent(row->samples[0], view->tally->events[0].samples);
}

static void put_labels(struct sheet *sheet, struct view *view, const struct tally_row *row)
{
	const struct ranking *ranking = &rankings[view->key];
	struct label labels[MAX_LABELS] = {};

	if (row)
		ranking->describe(view->profile, row->key, labels);
	for (size_t i = 0; ranking->columns[i].key; i++) {
		const struct label_column *column = &ranking->columns[i];
		const char *title = sheet->csv ? column->key : column->title;

		if (!title)
			continue;
		if (!column->numeric)
			sheet_text(sheet, row ? labels[i].text : title);
		else if (row)
			sheet_number(sheet, "%" PRIu64, labels[i].number);
		else
			sheet_title(sheet, title);
	}
}

static void fill_text(struct sheet *sheet, void *context)
{
	struct view *view = context;
	size_t nr_events = view->profile->events.count, nr_rows = view->tally->rows.count;

	if (view->max_rows && nr_rows > view->max_rows)
		nr_rows = view->max_rows;
	sheet_title(sheet, "Percent");
	for (size_t event = 0; event < nr_events; event++)
		sheet_title(sheet, view->profile->events.items[event].name);
	put_labels(sheet, view, NULL);
	sheet_end_row(sheet);
	for (size_t i = 0; i < nr_rows; i++) {
		const struct tally_row *row = &view->tally->rows.items[i];

		sheet_number(sheet, "%.2f%%", percent_of(view, row));
		for (size_t event = 0; event < nr_events; event++)
			sheet_count(sheet, row->samples[event]);
		put_labels(sheet, view, row);
		sheet_end_row(sheet);
	}
}

static void fill_csv(struct sheet *sheet, void *context)
{
	struct view *view = context;
	size_t nr_events = view->profile->events.count;

	put_labels(sheet, view, NULL);
	sheet_title(sheet, "samples");
	sheet_title(sheet, "percent");
	for (size_t event = 1; event < nr_events; event++)
		sheet_title(sheet, view->profile->events.items[event].name);
	sheet_end_row(sheet);
	for (size_t i = 0; i < view->tally->rows.count; i++) {
		const struct tally_row *row = &view->tally->rows.items[i];

		put_labels(sheet, view, row);
		sheet_count(sheet, row->samples[0]);
		sheet_number(sheet, "%.2f", percent_of(view, row));
		for (size_t event = 1; event < nr_events; event++)
			sheet_count(sheet, row->samples[event]);
		sheet_end_row(sheet);
	}
}

static json_t *json_of_row(struct view *view, const struct tally_row *row)
{
	const struct ranking *ranking = &rankings[view->key];
	json_t *object = json_object(), *events = json_array();
	struct label labels[MAX_LABELS] = {};

	ranking->describe(view->profile, row->key, labels);
	for (size_t i = 0; ranking->columns[i].key; i++)
		json_object_set_new(object, ranking->columns[i].key,
				    labels[i].text ? json_of_text(labels[i].text) :
						     json_of_count(labels[i].number));
	for (size_t event = 0; event < view->profile->events.count; event++)
		json_array_append_new(events, json_of_count(row->samples[event]));
	json_object_set_new(object, "samples", json_of_count(row->samples[0]));
	json_object_set_new(object, "percent", json_real(percent_of(view, row)));
	json_object_set_new(object, "by_event", events);
	return object;
}

static void write_json(struct view *view)
{
	json_t *names = json_array();

	for (size_t event = 0; event < view->profile->events.count; event++)
		json_array_append_new(names, json_of_text(view->profile->events.items[event].name));
	fputs("{\"events\": ", view->out);
	json_print(names, 0, view->out);
	fputs(", \"rows\": [", view->out);
	for (size_t i = 0; i < view->tally->rows.count; i++) {
		fputs(i ? ",\n" : "\n", view->out);
		json_print(json_of_row(view, &view->tally->rows.items[i]), 0, view->out);
	}
	fputs("\n]}\n", view->out);
}

int ranking_write(struct view *view, struct error *err __attribute__((unused)))
{
	if (view->format == VIEW_JSON)
		write_json(view);
	else if (view->format == VIEW_CSV)
		sheet_write(view->out, true, fill_csv, view);
	else if (view->tally->rows.count)
		sheet_write(view->out, false, fill_text, view);
	return 0;
}
