// SPDX-License-Identifier: GPL-2.0
/* The report of every sample, in order of time. It holds one chunk of them at once. */
#include <inttypes.h>

#include "output/json.h"
#include "output/sheet.h"
#include "output/view.h"

struct listing {
	struct view *view;
	struct profile *profile;
	struct sheet sheet;

	ARRAY(const struct tb7_sample *) order;
	uint64_t nr_written;
};

/* The place of a sample, or of one of its callers. */
struct place {
	char address[sizeof("0x0123456789abcdef")];
	const char *function, *module;
};

static struct place place_of(struct profile *profile, const struct tb7_sample *sample,
			     uint32_t location, bool exact)
{
	uint32_t process = profile->threads.items[sample->thread].process;
	uint32_t function = profile->locations.items[location].function;
	struct place place = {
		.function = profile_function_name(profile, function),
		.module = profile->objects.items[profile->functions.items[function].object].name,
	};

	snprintf(place.address, sizeof(place.address), "0x%" PRIx64,
		 profile_address(profile, process, location) + !exact);
	return place;
}

/* Steps outwards from the sample's own place, for which *@frame starts as sample->frame. */
static bool next_caller(struct profile *profile, const struct tb7_sample *sample, uint64_t *frame,
			struct place *place)
{
	const struct profile_frame *row = &profile->frames.items[*frame];

	if (!*frame)
		return false;
	*place = place_of(profile, sample, row->location, row->exact);
	*frame = row->caller;
	return true;
}

static json_t *json_of_stack(struct profile *profile, const struct tb7_sample *sample,
			     struct place place)
{
	json_t *stack = json_array();
	uint64_t frame = sample->frame;

	if (!frame && !strcmp(profile->run.stacks, "none"))
		return stack;
	do {
		json_array_append_new(stack, json_pack("{s:o,s:o,s:s}",
						       "function", json_of_text(place.function),
						       "module", json_of_text(place.module),
						       "address", place.address));
	} while (next_caller(profile, sample, &frame, &place));
	return stack;
}

static double time_of(const struct profile *profile, const struct tb7_sample *sample)
{
	return profile_seconds(profile, sample->time * profile->run.tick);
}

static void put_json(struct listing *listing, const struct tb7_sample *sample)
{
	struct profile *profile = listing->profile;
	const struct profile_thread *thread = &profile->threads.items[sample->thread];
	struct place place = place_of(profile, sample, (uint32_t)sample->location, true);

	fputs(listing->nr_written++ ? ",\n" : "\n", listing->view->out);
	json_print(json_pack("{sf,so,so,so,so,so,ss,so,so,so,sb,sb}",
			     "time", time_of(profile, sample),
			     "cpu", json_of_count(sample->cpu),
			     "pid", json_of_count(profile->processes.items[thread->process].pid),
			     "tid", json_of_count(thread->tid),
			     "comm", json_of_text(or_unknown(thread->name)),
			     "event", json_of_text(profile->events.items[sample->event].name),
			     "address", place.address,
			     "function", json_of_text(place.function),
			     "module", json_of_text(place.module),
			     "stack", json_of_stack(profile, sample, place),
			     "cut", !!(sample->flags & TB7_SAMPLE_CUT),
			     "withheld", !!(sample->flags & TB7_SAMPLE_WITHHELD)),
		   0, listing->view->out);
}

static void put_titles(struct sheet *sheet)
{
	static const char *const keys[] = { "time", "cpu", "pid", "tid", "comm", "event", "address",
					    "module", "function", "cut", "withheld", "callers" };

	if (sheet->csv) {
		for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
			sheet_text(sheet, keys[i]);
	} else {
		sheet_title(sheet, "Time");
		sheet_title(sheet, "CPU");
		sheet_title(sheet, "PID");
		sheet_title(sheet, "TID");
		sheet_text(sheet, "Thread");
		sheet_text(sheet, "Event");
		sheet_title(sheet, "Address");
		sheet_text(sheet, "Module");
		sheet_text(sheet, "Function");
	}
	sheet_end_row(sheet);
}

static void put_place(struct sheet *sheet, const struct place *place)
{
	sheet_number(sheet, "%s", place->address);
	sheet_text(sheet, place->module);
	sheet_text(sheet, place->function);
}

/* A line under a sample, with only a place on it. */
static void put_continuation(struct sheet *sheet, const struct place *place)
{
	for (int blank = 0; blank < 6; blank++)
		sheet_text(sheet, "");
	put_place(sheet, place);
	sheet_end_row(sheet);
}

static void put_text_stack(struct listing *listing, const struct tb7_sample *sample)
{
	uint64_t frame = sample->frame;
	struct place place;

	sheet_end_row(&listing->sheet);
	while (next_caller(listing->profile, sample, &frame, &place))
		put_continuation(&listing->sheet, &place);
	if (sample->flags & TB7_SAMPLE_WITHHELD)
		put_continuation(&listing->sheet, &(struct place){ "", "[withheld]", "" });
	else if (sample->flags & TB7_SAMPLE_CUT)
		put_continuation(&listing->sheet, &(struct place){ "", "[cut]", "" });
}

static void put_csv_stack(struct listing *listing, const struct tb7_sample *sample)
{
	ARRAY(char) callers = {};
	uint64_t frame = sample->frame;
	struct place place;

	while (next_caller(listing->profile, sample, &frame, &place)) {
		for (const char *at = place.function; *at; at++)
			*array_push(&callers) = (char)(*at == ';' ? ':' : *at);
		if (frame)
			*array_push(&callers) = ';';
	}
	*array_push(&callers) = '\0';
	sheet_count(&listing->sheet, !!(sample->flags & TB7_SAMPLE_CUT));
	sheet_count(&listing->sheet, !!(sample->flags & TB7_SAMPLE_WITHHELD));
	sheet_text(&listing->sheet, callers.items);
	sheet_end_row(&listing->sheet);
	free(callers.items);
}

static void put_row(struct listing *listing, const struct tb7_sample *sample)
{
	struct profile *profile = listing->profile;
	const struct profile_thread *thread = &profile->threads.items[sample->thread];
	struct place place = place_of(profile, sample, (uint32_t)sample->location, true);
	struct sheet *sheet = &listing->sheet;

	sheet_number(sheet, "%.6f", time_of(profile, sample));
	sheet_number(sheet, "%" PRIu64, sample->cpu);
	sheet_number(sheet, "%" PRIu64, profile->processes.items[thread->process].pid);
	sheet_number(sheet, "%" PRIu32, thread->tid);
	sheet_text(sheet, or_unknown(thread->name));
	sheet_text(sheet, profile->events.items[sample->event].name);
	put_place(sheet, &place);
	if (sheet->csv)
		put_csv_stack(listing, sample);
	else
		put_text_stack(listing, sample);
}

static int compare_times(const void *left, const void *right)
{
	const struct tb7_sample *a = *(const struct tb7_sample *const *)left;
	const struct tb7_sample *b = *(const struct tb7_sample *const *)right;

	return compare_u64(a->time, b->time) ?: (a > b) - (a < b);
}

static void put_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct listing *listing = context;

	listing->order.count = 0;
	for (size_t i = 0; i < count; i++) {
		if (!(samples[i].flags & TB7_SAMPLE_IDLE))
			*array_push(&listing->order) = &samples[i];
	}
	array_sort(listing->order.items, listing->order.count, sizeof(const struct tb7_sample *),
		   compare_times);
	for (size_t i = 0; i < listing->order.count && !ferror(listing->view->out); i++) {
		if (listing->view->format == VIEW_JSON)
			put_json(listing, listing->order.items[i]);
		else
			put_row(listing, listing->order.items[i]);
	}
}

static void measure(struct sheet *sheet, size_t column, const char *text)
{
	sheet->column = column;
	sheet_text(sheet, text);
	sheet_end_row(sheet);
}

/* Finds the columns' widths from the facts, to spare a pass over the samples. */
static void measure_text(struct listing *listing)
{
	const struct profile *profile = listing->profile;
	struct sheet *sheet = &listing->sheet;

	put_titles(sheet);
	for (size_t i = 1; i < profile->threads.count; i++) {
		const struct profile_thread *thread = &profile->threads.items[i];

		sheet_number(sheet, "%9.6f", listing->view->gaps.duration);
		sheet_number(sheet, "%zu", profile->cpus.count);
		sheet_number(sheet, "%" PRIu64, profile->processes.items[thread->process].pid);
		sheet_number(sheet, "%" PRIu32, thread->tid);
		sheet_text(sheet, or_unknown(thread->name));
		sheet_end_row(sheet);
	}
	for (size_t i = 0; i < profile->events.count; i++)
		measure(sheet, 5, profile->events.items[i].name);
	measure(sheet, 6, "0xffffffffffffffff");
	for (size_t i = 0; i < profile->objects.count; i++)
		measure(sheet, 7, profile->objects.items[i].name);
}

int listing_write(struct view *view, struct error *err)
{
	struct listing listing = { .view = view, .profile = view->profile };
	int failed;

	listing.sheet.csv = view->format == VIEW_CSV;
	if (view->format == VIEW_TEXT)
		measure_text(&listing);
	listing.sheet.out = view->out;
	if (view->format == VIEW_JSON)
		fputs("{\"rows\": [", view->out);
	else if (view->format == VIEW_CSV || view->tally->all.samples)
		put_titles(&listing.sheet);
	failed = profile_each_sample(view->profile, put_samples, &listing, err);
	if (view->format == VIEW_JSON)
		fputs("\n]}\n", view->out);
	sheet_free(&listing.sheet);
	free(listing.order.items);
	return failed;
}
