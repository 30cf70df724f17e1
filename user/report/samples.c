// SPDX-License-Identifier: GPL-2.0
/* The report of every sample, in order of time. */
#include <inttypes.h>
#include <sys/stat.h>

#include "profile/stack.h"
#include "report/kinds.h"
#include "report/table.h"
#include "uapi/sepdrv.h"

#define MAX_BRANCHES 256

struct hex {
	char text[sizeof("0x0123456789abcdef")];
};

/* A sample's own frame, or one of its callers. */
struct listed_frame {
	struct hex address;
	const char *function, *module;
	bool is_script;		/* so @address is 0 */
};

struct listing {
	struct view *view;
	struct profile *profile;
	struct table table;
	bool hosts;
	bool narrow;		/* the terminal has no room for every column */

	ARRAY(struct listed_frame) frames;	/* of the current sample, innermost first */
	struct stack stack;
};

static struct hex hex_of(uint64_t number)
{
	struct hex hex;

	snprintf(hex.text, sizeof(hex.text), "0x%" PRIx64, number);
	return hex;
}

static struct listed_frame frame_of(struct profile *profile, const struct tb7_sample *sample,
				    uint32_t location, uint32_t function, bool exact)
{
	uint32_t process = profile->threads.items[sample->thread].process;
	struct listed_frame listed = {
		.function = profile_function_name(profile, function),
		.module = profile_function_module(profile, function),
		.is_script = profile_is_script(profile, function),
	};

	listed.address = hex_of(listed.is_script ? 0 :
				profile_address(profile, process, location) + !exact);
	return listed;
}

static void find_frames(struct listing *listing, const struct tb7_sample *sample)
{
	struct profile_frame frame = {
		(uint32_t)sample->frame, (uint32_t)sample->location, .exact = true,
	};
	struct stack *stack = &listing->stack;

	listing->frames.count = 0;
	for (;; frame = listing->profile->frames.items[frame.caller]) {
		stack->entries.count = 0;
		stack_append(stack, listing->profile, frame.location);
		array_for_each(entry, &stack->entries)
			*array_push(&listing->frames) =
				frame_of(listing->profile, sample, frame.location,
					 entry->function, frame.exact);
		if (!frame.caller || listing->frames.count >= STACK_MAX_DEPTH)
			return;
	}
}

static json_t *json_of_frame(struct listed_frame listed)
{
	return json_pack("{s:o,s:o,s:s}", "function", json_of_text(listed.function),
			 "module", json_of_text(listed.module), "address", listed.address.text);
}

static void put_stack(struct listing *listing, const struct tb7_sample *sample)
{
	__autofree ARRAY(char) callers = {};

	table_flag(&listing->table, "cut", sample->flags & TB7_SAMPLE_CUT);
	table_flag(&listing->table, "withheld", sample->flags & TB7_SAMPLE_WITHHELD);
	if (listing->table.object) {
		bool has = listing->frames.count > 1 ||
			   profile_event_has_stacks(listing->profile, sample->event);
		json_t *stack = json_array();

		for (size_t i = 0; has && i < listing->frames.count; i++)
			json_array_append_new(stack, json_of_frame(listing->frames.items[i]));
		table_json(&listing->table, "stack", stack);
		table_flag(&listing->table, "copied", sample->flags & TB7_SAMPLE_COPIED);
		return;
	}
	for (size_t i = 1; i < listing->frames.count; i++) {
		if (i > 1)
			*array_push(&callers) = ';';
		for (const char *at = listing->frames.items[i].function; *at; at++)
			*array_push(&callers) = (char)(*at == ';' ? ':' : *at);
	}
	*array_push(&callers) = '\0';
	table_text(&listing->table, "callers", NULL, callers.items);
}

/* Adds a line of text below a sample, with only the last columns filled. */
static void put_below(struct listing *listing, const struct listed_frame *listed)
{
	struct grid *grid = &listing->table.grid;

	if (!grid->out)
		return;
	grid_end_row(grid);
	while (grid->column + (listing->narrow ? 2 : 3) < grid->widths.count)
		grid_text(grid, "");
	if (!listing->narrow)
		grid_text(grid, listed->address.text);
	grid_text(grid, listed->module);
	table_name(&listing->table, NULL, "", listed->function, listed->is_script);
}

/* It frees @text. */
static void put_remark(struct listing *listing, const char *label, char *text)
{
	struct grid *grid = &listing->table.grid;

	if (grid->out && grid->terminal.columns && *label) {
		text = reconcat(text, label, " ", text, NULL);
		grid_note(grid, text);
	} else {
		put_below(listing, &(struct listed_frame){ .module = label, .function = text });
	}
	free(text);
}

static void put_text_stack(struct listing *listing, const struct tb7_sample *sample)
{
	for (size_t i = 1; i < listing->frames.count; i++)
		put_below(listing, &listing->frames.items[i]);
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

	if (!has && !table->grid.csv)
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
	char __autofree *joined = xstrdup("");

	for (int i = 0; row && i < MAX_BRANCHES; i++, row = profile->branches.items[row].older) {
		const struct profile_branch *branch = &profile->branches.items[row];
		struct listed_frame from = frame_of(profile, sample, branch->from,
						    stack_leaf(profile, branch->from), true);
		struct listed_frame to = frame_of(profile, sample, branch->to,
						  stack_leaf(profile, branch->to), true);
		bool missed = branch->flags & SEP_JUMP_MISPREDICTED;

		if (list)
			json_append(list, "{s:o,s:o,s:b,s:i}",
				    "from", json_of_frame(from), "to", json_of_frame(to),
				    "mispredicted", missed, "cycles", branch->cycles);
		else if (listing->table.grid.csv)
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
}

static void put_task(struct listing *listing, const struct tb7_sample *sample)
{
	const struct profile *profile = listing->profile;
	const struct profile_thread *thread = &profile->threads.items[sample->thread];
	const struct tb7_process *process = &profile->processes.items[thread->process];
	struct table *table = &listing->table;

	if (listing->hosts)
		table_text(table, "host", "Host", profile_host(profile, process));
	table_cpu(table, sample->cpu);
	table_number(table, "pid", listing->narrow ? NULL : "PID", process->pid);
	table_number(table, "tid", "TID", thread->tid);
	table_text(table, "comm", "Thread", or_unknown(thread->name));
}

static void put_sample(struct table *table, const void *row)
{
	struct listing *listing = table->context;
	const struct histogram *histogram = listing->view->histogram;
	struct profile *profile = listing->profile;
	const struct tb7_sample *sample = row;
	const struct listed_frame *listed;

	find_frames(listing, sample);
	listed = listing->frames.items;
	table_real(table, "time", "Time",
		   profile_seconds(profile, sample->time * profile->run.tick), 6, "");
	if (histogram->timed)
		table_amount(table, "duration", "Duration", sample->weight);
	if (histogram->unweighted)
		table_count(table, "period", "Period",
			    sample_period(&profile->events.items[sample->event], sample));
	put_task(listing, sample);
	table_text(table, "event", listing->narrow && histogram->nr_sampled < 2 ? NULL : "Event",
		   table->titles ? "" : profile->events.items[sample->event].name);
	table_text(table, "address", listing->narrow ? NULL : "Address", listed->address.text);
	table_text(table, "module", "Module", listed->module);
	table_name(table, "function", "Function", listed->function, listed->is_script);
	if (listing->view->format == VIEW_TEXT)
		put_text_stack(listing, sample);
	else
		put_stack(listing, sample);
	if (histogram->with_address && (!table->titles || table->grid.csv))
		put_access(listing, sample);
	if (histogram->with_branches)
		put_branches(listing, sample);
}

static void put_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct listing *listing = context;
	const struct tb7_event *events = listing->profile->events.items;

	for (size_t i = 0; i < count; i++) {
		if (event_is_timed(&events[samples[i].event]) == listing->view->histogram->timed)
			table_add(&listing->table, &samples[i]);
	}
}

/* Finds the columns' widths from the metadata, to save a pass over the samples. */
static void measure_text(struct listing *listing)
{
	const struct profile *profile = listing->profile;
	const struct histogram *histogram = listing->view->histogram;
	struct tb7_sample sample = {
		.cpu = profile->cpus.count,
		.time = profile->end.time / (profile->run.tick ?: 1),
		.weight = profile->end.time - profile->run.start_time,
	};

	table_widen(&listing->table, NULL);
	for (size_t i = 0; i < histogram->nr_sampled; i++) {
		sample.event = histogram->sampled[i];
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
		listing->table.grid.widths.items[listing->table.grid.widths.count - 3].size =
			sizeof(struct hex) - 1;
}

int samples_write(struct view *view, struct error *err)
{
	struct listing listing = {
		.view = view,
		.profile = view->profile,
		.table = { .view = view, .row_size = sizeof(struct tb7_sample), .put = put_sample },
		.hosts = profile_has_hosts(view->profile),
	};
	struct stat status;
	int failed;

	if (view->format == VIEW_TEXT && !view->histogram->all.samples)
		return 0;
	listing.table.context = &listing;
	if (view->format == VIEW_TEXT) {
		measure_text(&listing);
		listing.narrow = table_is_narrow(&listing.table) ||
				 !grid_fits(&listing.table.grid);
	}
	if (listing.narrow)
		measure_text(&listing);
	/* Progress would be mixed with the rows, or drawn over a pager. */
	if (fstat(fileno(view->out), &status) || !S_ISREG(status.st_mode))
		view->profile->progress_due = 0;
	table_begin(&listing.table);
	failed = ordered_each_sample(view->profile, put_samples, &listing, err);
	table_end(&listing.table);
	free(listing.frames.items);
	free(listing.stack.entries.items);
	return failed;
}
