// SPDX-License-Identifier: GPL-2.0
#include "collect/top/histogram.h"

/* The recorder keeps a descriptor open for each module that is a file. */
#define MAX_BINARIES	1000
#define MAX_LOCATIONS	300000
#define MAX_SYMBOLS	100000
#define MAX_TEXT_BYTES	(16U << 20)

static bool has_notice(const struct profile *profile, const struct tb7_notice *notice)
{
	array_for_each(old, &profile->notices) {
		if (!strcmp(old->text, notice->text))
			return true;
	}
	return false;
}

static const struct tb7_module *module_at(const struct top_histogram *histogram, uint64_t location)
{
	return &histogram->profile->modules.items[histogram->locations.items[location].module];
}

static void take_frame(struct top_histogram *histogram, const struct tb7_frame *frame)
{
	uint32_t script = module_is_script(module_at(histogram, frame->location)) ?
			  (uint32_t)frame->location : histogram->scripts.items[frame->caller];

	*array_push(&histogram->scripts) = script;
}

static void take_module(struct top_histogram *histogram, const struct tb7_module *module)
{
	*array_push(&histogram->looked_up) = 0;
	histogram->nr_binaries += module->kind != TB7_MODULE_SCRIPT;
}

static void take_row(void *context, enum tb7_table_kind kind, const void *row)
{
	struct top_histogram *histogram = context;
	uint32_t next = (uint32_t)histogram->locations.count;
	struct profile *profile = histogram->profile;
	const struct tb7_location *location = row;

	if (kind == TB7_EVENTS || kind == TB7_MODULES || kind == TB7_SYMBOLS ||
	    (kind == TB7_NOTICES && !has_notice(profile, row)))
		profile_add(profile, kind, row);
	if (kind == TB7_EVENTS)
		profile_group(profile);		/* which chooses the main event */
	else if (kind == TB7_MODULES)
		take_module(histogram, row);
	else if (kind == TB7_FRAMES)
		take_frame(histogram, row);
	else if (kind == TB7_LOCATIONS)
		*array_push(&histogram->locations) = (struct top_location){
			location->offset, 0, (uint32_t)location->module, next };
}

static void take_samples(void *context, uint64_t *const columns[TB7_SAMPLE_COLUMNS], size_t count)
{
	const uint64_t *locations = columns[TB7_SAMPLE_COLUMN(location)];
	const uint64_t *events = columns[TB7_SAMPLE_COLUMN(event)];
	const uint64_t *flags = columns[TB7_SAMPLE_COLUMN(flags)];
	const uint64_t *frames = columns[TB7_SAMPLE_COLUMN(frame)];
	struct top_histogram *histogram = context;

	for (size_t i = 0; i < count; i++) {
		uint32_t script = frames && !histogram->native ?
				  histogram->scripts.items[frames[i]] : 0;

		if (events && events[i] != histogram->profile->main_event)
			continue;
		if (flags && flags[i] & TB7_SAMPLE_IDLE)
			histogram->idle++;
		else if (script && module_at(histogram, locations[i])->flags & TB7_MODULE_RUNTIME)
			histogram->locations.items[script].samples++;
		else
			histogram->locations.items[locations[i]].samples++;
	}
}

struct top_histogram *top_histogram_new(struct tb7_sink *sink, bool native)
{
	struct top_histogram *histogram = xcalloc(1, sizeof(*histogram));

	histogram->profile = profile_new();
	*array_push(&histogram->looked_up) = 0;
	*array_push(&histogram->locations) = (struct top_location){};
	*array_push(&histogram->scripts) = 0;
	histogram->native = native;
	*sink = (struct tb7_sink){ take_row, take_samples, histogram };
	return histogram;
}

void top_histogram_free(struct top_histogram *histogram)
{
	if (!histogram)
		return;
	profile_free(histogram->profile);
	free(histogram->looked_up.items);
	free(histogram->locations.items);
	free(histogram->scripts.items);
	free(histogram->ended.hits.items);
	free(histogram);
}

bool top_histogram_is_full(const struct top_histogram *histogram)
{
	struct profile *profile = histogram->profile;

	return histogram->nr_binaries > MAX_BINARIES ||
	       histogram->locations.count + histogram->scripts.count > MAX_LOCATIONS ||
	       profile->symbols.count > MAX_SYMBOLS ||
	       (size_t)obstack_memory_used(&profile->texts) > MAX_TEXT_BYTES;
}

void top_histogram_end_interval(struct top_histogram *histogram)
{
	histogram->ended.hits.count = 0;
	histogram->ended.samples = 0;
	array_for_each(location, &histogram->locations) {
		if (!location->samples)
			continue;
		*array_push(&histogram->ended.hits) = *location;
		histogram->ended.samples += location->samples;
		location->samples = 0;
	}
	histogram->ended.nr_locations = (uint32_t)histogram->locations.count;
	histogram->ended.idle = histogram->idle;
	histogram->idle = 0;
}

void top_histogram_group(struct top_histogram *histogram)
{
	struct profile *profile = histogram->profile;

	profile->locations.count = 1;
	array_for_each(hit, &histogram->ended.hits)
		*array_push(&profile->locations) =
			(struct profile_location){ .offset = hit->offset, .module = hit->module };
	profile_group(profile);
}
