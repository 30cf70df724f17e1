// SPDX-License-Identifier: GPL-2.0
/* The report of every sample, in order of time. */
#include <inttypes.h>
#include <sys/stat.h>

#include "export/ordered.h"
#include "output/table.h"
#include "profile/stack.h"
#include "uapi/sepdrv.h"

#define MAX_BRANCHES 256

struct hex {
	char text[sizeof("0x0123456789abcdef")];
};

/* The place of a sample, or of one of its callers. */
struct place {
	struct hex address;
	const char *function, *module;
};

struct listing {
	struct view *view;
	struct profile *profile;
	struct table table;
	bool hosts;
	bool narrow;		/* the terminal has no room for every column */

	ARRAY(struct place) places;	/* of the sample at hand, innermost first */
	struct stack stack;
};

static struct hex hex_of(uint64_t number)
{
	struct hex hex;

	snprintf(hex.text, sizeof(hex.text), "0x%" PRIx64, number);
	return hex;
}

static struct place place_of(struct profile *profile, const struct tb7_sample *sample,
			     uint32_t location, uint32_t function, bool exact)
{
	uint32_t process = profile->threads.items[sample->thread].process;

	return (struct place){
		.address = hex_of(profile_address(profile, process, location) + !exact),
		.function = profile_function_name(profile, function),
		.module = profile_function_module(profile, function),
	};
}

static void find_places(struct listing *listing, const struct tb7_sample *sample)
{
	struct profile_frame frame = { (uint32_t)sample->frame, (uint32_t)sample->location, true };
	struct stack *stack = &listing->stack;

	listing->places.count = 0;
	for (;; frame = listing->profile->frames.items[frame.caller]) {
		stack->entries.count = 0;
		stack_append(stack, listing->profile, frame.location);
		for (size_t i = 0; i < stack->entries.count; i++)
			*array_push(&listing->places) =
				place_of(listing->profile, sample, frame.location,
					 stack->entries.items[i].function, frame.exact);
		if (!frame.caller || listing->places.count >= STACK_MAX_DEPTH)
			return;
	}
}

static json_t *json_of_place(struct place place)
{
	return json_pack("{s:o,s:o,s:s}", "function", json_of_text(place.function),
			 "module", json_of_text(place.module), "address", place.address.text);
}

static void put_stack(struct listing *listing, const struct tb7_sample *sample)
{
	ARRAY(char) callers = {};

	table_flag(&listing->table, "cut", sample->flags & TB7_SAMPLE_CUT);
	table_flag(&listing->table, "withheld", sample->flags & TB7_SAMPLE_WITHHELD);
	if (listing->table.object) {
		bool has = listing->places.count > 1 ||
			   strcmp(listing->profile->run.stacks, "none") != 0;
		json_t *stack = json_array();

		for (size_t i = 0; has && i < listing->places.count; i++)
			json_array_append_new(stack, json_of_place(listing->places.items[i]));
		table_json(&listing->table, "stack", stack);
		return;
	}
	for (size_t i = 1; i < listing->places.count; i++) {
		if (i > 1)
			*array_push(&callers) = ';';
		for (const char *at = listing->places.items[i].function; *at; at++)
			*array_push(&callers) = (char)(*at == ';' ? ':' : *at);
	}
	*array_push(&callers) = '\0';
	table_text(&listing->table, "callers", NULL, callers.items);
	free(callers.items);
}

/* A line of text under a sample, with something only in the last columns. */
static void put_below(struct listing *listing, const struct place *place)
{
	struct sheet *sheet = &listing->table.sheet;

	if (!sheet->out)
		return;
	sheet_end_row(sheet);
	while (sheet->column + (listing->narrow ? 2 : 3) < sheet->widths.count)
		sheet_text(sheet, "");
	if (!listing->narrow)
		sheet_text(sheet, place->address.text);
	sheet_text(sheet, place->module);
	table_name(&listing->table, NULL, "", place->function);
}

/* It frees @text. */
static void put_remark(struct listing *listing, const char *label, char *text)
{
	struct sheet *sheet = &listing->table.sheet;

	if (sheet->out && sheet->terminal.columns && *label) {
		text = reconcat(text, label, " ", text, NULL);
		sheet_note(sheet, text);
	} else {
		put_below(listing, &(struct place){ .module = label, .function = text });
	}
	free(text);
}

static void put_text_stack(struct listing *listing, const struct tb7_sample *sample)
{
	for (size_t i = 1; i < listing->places.count; i++)
		put_below(listing, &listing->places.items[i]);
	if (sample->flags & TB7_SAMPLE_WITHHELD)
		put_remark(listing, "", xstrdup("[withheld]"));
	else if (sample->flags & TB7_SAMPLE_CUT)
		put_remark(listing, "", xstrdup("[cut]"));
}

static void put_access(struct listing *listing, const struct tb7_sample *sample)
{
	const struct profile *profile = listing->profile;
	struct table *table = &listing->table;
	const struct tb7_event *event = &profile->events.items[sample->event];
	bool has = (event->flags & SEP_EVENT_MEMORY) && !event_is_timed(event);
	const char *region = profile->regions.items[has ? sample->link : 0].name;

	if (!has && !table->sheet.csv)
		return;
	table_text(table, "data_address", NULL, has ? hex_of(sample->address).text : "");
	table_text(table, "data_mapping", NULL, region);
	table_text(table, "data_source", NULL, has ? hex_of(sample->detail).text : "");
	table_number(table, "latency", NULL, has ? sample->weight : 0);
	if (listing->view->format == VIEW_TEXT)
		put_remark(listing, "data", xasprintf("%s in %s, %" PRIu64 " cycles",
						      hex_of(sample->address).text,
						      or_unknown(region), sample->weight));
}

static void put_branches(struct listing *listing, const struct tb7_sample *sample)
{
	struct profile *profile = listing->profile;
	json_t *list = listing->table.object ? json_array() : NULL;
	uint64_t row = sample->branch;
	char *joined = xstrdup("");

	for (int i = 0; row && i < MAX_BRANCHES; i++, row = profile->branches.items[row].older) {
		const struct profile_branch *branch = &profile->branches.items[row];
		struct place from = place_of(profile, sample, branch->from,
					     stack_leaf(profile, branch->from), true);
		struct place to = place_of(profile, sample, branch->to,
					   stack_leaf(profile, branch->to), true);
		bool missed = branch->flags & SEP_JUMP_MISPREDICTED;

		if (list)
			json_array_append_new(list, json_pack("{s:o,s:o,s:b,s:i}",
							      "from", json_of_place(from),
							      "to", json_of_place(to),
							      "mispredicted", missed,
							      "cycles", branch->cycles));
		else if (listing->table.sheet.csv)
			joined = reconcat(joined, joined, i ? ";" : "", from.address.text, ">",
					  to.address.text, NULL);
		else
			put_remark(listing, missed ? "missed" : "branch",
				   xasprintf("%s %s -> %s %s", from.address.text, from.function,
					     to.address.text, to.function));
	}
	if (list)
		table_json(&listing->table, "branches", list);
	else
		table_text(&listing->table, "branches", NULL, joined);
	free(joined);
}

static void put_task(struct listing *listing, const struct tb7_sample *sample)
{
	const struct profile *profile = listing->profile;
	const struct profile_thread *thread = &profile->threads.items[sample->thread];
	const struct tb7_process *process = &profile->processes.items[thread->process];
	struct table *table = &listing->table;

	if (listing->hosts)
		table_text(table, "host", "Host", profile_host(profile, process));
	table_number(table, "cpu", "CPU", sample->cpu);
	table_number(table, "pid", listing->narrow ? NULL : "PID", process->pid);
	table_number(table, "tid", "TID", thread->tid);
	table_text(table, "comm", "Thread", or_unknown(thread->name));
}

static void put_sample(struct table *table, const void *row)
{
	struct listing *listing = table->context;
	const struct tally *tally = listing->view->tally;
	struct profile *profile = listing->profile;
	const struct tb7_sample *sample = row;
	const struct place *place;

	find_places(listing, sample);
	place = listing->places.items;
	table_real(table, "time", "Time",
		   profile_seconds(profile, sample->time * profile->run.tick), 6, "");
	if (tally->timed)
		table_amount(table, "duration", "Duration", sample->weight);
	put_task(listing, sample);
	table_text(table, "event", listing->narrow && tally->nr_sampled < 2 ? NULL : "Event",
		   table->titles ? "" : profile->events.items[sample->event].name);
	table_text(table, "address", listing->narrow ? NULL : "Address", place->address.text);
	table_text(table, "module", "Module", place->module);
	table_name(table, "function", "Function", place->function);
	if (listing->view->format == VIEW_TEXT)
		put_text_stack(listing, sample);
	else
		put_stack(listing, sample);
	if (tally->with_address && (!table->titles || table->sheet.csv))
		put_access(listing, sample);
	if (tally->with_branches)
		put_branches(listing, sample);
}

static void put_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct listing *listing = context;
	const struct tb7_event *events = listing->profile->events.items;

	for (size_t i = 0; i < count; i++) {
		if (event_is_timed(&events[samples[i].event]) == listing->view->tally->timed)
			table_add(&listing->table, &samples[i]);
	}
}

/* Finds the columns' widths from the facts, to spare a pass over the samples. */
static void measure_text(struct listing *listing)
{
	const struct profile *profile = listing->profile;
	const struct tally *tally = listing->view->tally;
	struct tb7_sample sample = {
		.cpu = profile->cpus.count,
		.time = profile->end.time / (profile->run.tick ?: 1),
		.weight = profile->end.time - profile->run.start_time,
	};

	table_widen(&listing->table, NULL);
	for (size_t i = 0; i < tally->nr_sampled; i++) {
		sample.event = tally->sampled[i];
		table_widen(&listing->table, &sample);
	}
	for (sample.thread = 0; sample.thread < profile->threads.count; sample.thread++)
		table_widen(&listing->table, &sample);
	sample.thread = 0;
	for (sample.location = 1; sample.location < profile->locations.count; sample.location++) {
		if (profile->locations.items[sample.location].module !=
		    profile->locations.items[sample.location - 1].module)
			table_widen(&listing->table, &sample);
	}
	if (!listing->narrow)
		listing->table.sheet.widths.items[listing->table.sheet.widths.count - 3].size =
			sizeof(struct hex) - 1;
}

int listing_write(struct view *view, struct error *err)
{
	struct listing listing = {
		.view = view,
		.profile = view->profile,
		.table = { .view = view, .row_size = sizeof(struct tb7_sample), .put = put_sample },
		.hosts = profile_has_hosts(view->profile),
	};
	struct stat status;
	int failed;

	if (view->format == VIEW_TEXT && !view->tally->all.samples)
		return 0;
	listing.table.context = &listing;
	if (view->format == VIEW_TEXT) {
		measure_text(&listing);
		listing.narrow = table_is_narrow(&listing.table) ||
				 !sheet_fits(&listing.table.sheet);
	}
	if (listing.narrow)
		measure_text(&listing);
	/* Progress would be mixed with the rows, or drawn over a pager. */
	if (fstat(fileno(view->out), &status) || !S_ISREG(status.st_mode))
		view->profile->progress = (struct progress){};
	table_begin(&listing.table);
	failed = ordered_each_sample(view->profile, put_samples, &listing, err);
	table_end(&listing.table);
	free(listing.places.items);
	free(listing.stack.entries.items);
	return failed;
}
