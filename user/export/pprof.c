// SPDX-License-Identifier: GPL-2.0
/*
 * pprof's gzipped protocol buffer. Its lists may be interleaved, so each string, function,
 * mapping and location is written when it is first needed.
 */
#include <errno.h>
#include <fcntl.h>
#include <zlib.h>

#include "base/buffer.h"
#include "base/idmap.h"
#include "base/text.h"
#include "export/export.h"
#include "profile/functions.h"
#include "profile/stack.h"

enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION,
	PROFILE_FUNCTION, PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD, PROFILE_COMMENT, PROFILE_DEFAULT_TYPE };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_TAG };
enum { TAG_KEY = 1, TAG_TEXT, TAG_NUMBER };
enum { MAPPING_ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_OFFSET, MAPPING_FILE,
	MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES, MAPPING_HAS_LINES,
	MAPPING_HAS_INLINED };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYMBOL, FUNCTION_FILE };

#define WIRE_BYTES	2
#define TRUNCATED	(TB7_SAMPLE_CUT | TB7_SAMPLE_WITHHELD)

struct total {
	uint64_t samples, amount;
};

/* The range of a module that has locations, at its address in the first process that mapped it. */
struct extent {
	uint64_t bias, low, high;
	bool has_lines;
};

#define MAX_STACKS (1U << 20)	/* that are held at once */

struct pprof {
	const struct export *export;
	struct profile *profile;
	gzFile out;
	byte_buffer head, part;

	struct idmap stacks;		/* thread, event and flags; location and frame */

	ARRAY(struct total) totals;
	struct idmap strings, functions, mappings, locations;
	struct extent *extents;		/* by module */
	bool *shares_name;		/* by function: a script's, with another script's */
};

static void put_number(byte_buffer *message, unsigned int field, uint64_t value)
{
	buffer_put_varint(message, field << 3);
	buffer_put_varint(message, value);
}

static void put_head(byte_buffer *message, unsigned int field, size_t size)
{
	buffer_put_varint(message, field << 3 | WIRE_BYTES);
	buffer_put_varint(message, size);
}

/* Moves @part into @message. */
static void put_part(byte_buffer *message, unsigned int field, byte_buffer *part)
{
	put_head(message, field, part->count);
	buffer_put(message, part->items, part->count);
	part->count = 0;
}

static void write_bytes(struct pprof *pprof, unsigned int field, const void *data, size_t size)
{
	put_head(&pprof->head, field, size);
	gzfwrite(pprof->head.items, 1, pprof->head.count, pprof->out);
	gzfwrite(data, 1, size, pprof->out);
	pprof->head.count = 0;
}

/* Frees @message. */
static void write_message(struct pprof *pprof, unsigned int field, byte_buffer *message)
{
	write_bytes(pprof, field, message->items, message->count);
	free(message->items);
}

static uint32_t string_of(struct pprof *pprof, const char *text)
{
	size_t next = pprof->strings.keys.count;
	uint32_t number = idmap_get_text(&pprof->strings, text);

	if (number == next) {
		char __autofree *escaped = text_escape(text);

		write_bytes(pprof, PROFILE_STRING, escaped, strlen(escaped));
	}
	return number;
}

/* Ids count from 1. True if the pair is new. */
static bool take_id(struct idmap *idmap, uint64_t first, uint64_t second, uint32_t *id)
{
	size_t count = idmap->keys.count;

	*id = idmap_get(idmap, first, second) + 1;
	return *id > count;
}

static void put_line(struct pprof *pprof, byte_buffer *location, const char *name,
		     const char *symbol, const struct profile_line *line)
{
	uint32_t name_id = string_of(pprof, name), file = string_of(pprof, line ? line->file : "");
	byte_buffer function = {};
	uint32_t id;

	if (take_id(&pprof->functions, name_id, file, &id)) {
		put_number(&function, FUNCTION_ID, id);
		put_number(&function, FUNCTION_NAME, name_id);
		/* Leave out a symbol that equals the name, or pprof strips its brackets. */
		if (symbol && strcmp(symbol, name) != 0)
			put_number(&function, FUNCTION_SYMBOL, string_of(pprof, symbol));
		put_number(&function, FUNCTION_FILE, file);
		write_message(pprof, PROFILE_FUNCTION, &function);
	}
	put_number(&pprof->part, LINE_FUNCTION, id);
	put_number(&pprof->part, LINE_NUMBER, line ? line->number : 0);
	put_part(location, LOCATION_LINE, &pprof->part);
}

static void put_function(struct pprof *pprof, byte_buffer *location, uint32_t function,
			 const struct profile_line *line)
{
	const struct profile_function *item = &pprof->profile->functions.items[function];
	char __autofree *name = export_function_name(pprof->profile, function);

	if (pprof->shares_name[function])
		name = reconcat(name, name, " (", profile_function_module(pprof->profile, function),
				")", NULL);
	put_line(pprof, location, name, item->is_script ? NULL : item->symbol, line);
}

static uint32_t mapping_of(struct pprof *pprof, const struct profile_location *location)
{
	const struct profile *profile = pprof->profile;
	const struct extent *extent = &pprof->extents[location->module];
	uint32_t object = profile->functions.items[location->function].object, id;
	byte_buffer message = {};

	if (!take_id(&pprof->mappings, location->module, object, &id))
		return id;
	put_number(&message, MAPPING_ID, id);
	if (!profile_is_script(profile, location->function)) {
		put_number(&message, MAPPING_START, extent->bias + extent->low);
		put_number(&message, MAPPING_LIMIT, extent->bias + extent->high);
		put_number(&message, MAPPING_OFFSET, extent->low);
	}
	put_number(&message, MAPPING_FILE, string_of(pprof, profile->objects.items[object].path));
	put_number(&message, MAPPING_BUILD_ID,
		   string_of(pprof, profile->modules.items[location->module].build_id));
	/* Otherwise pprof would symbolize it again, from whatever file is at that path now. */
	put_number(&message, MAPPING_HAS_FUNCTIONS, true);
	put_number(&message, MAPPING_HAS_FILES, extent->has_lines);
	put_number(&message, MAPPING_HAS_LINES, extent->has_lines);
	put_number(&message, MAPPING_HAS_INLINED, extent->has_lines);
	write_message(pprof, PROFILE_MAPPING, &message);
	return id;
}

static uint32_t location_of(struct pprof *pprof, uint32_t row)
{
	struct profile *profile = pprof->profile;
	const struct profile_location *location = &profile->locations.items[row];
	const struct profile_line *lines =
		location->nr_lines ? &profile->lines.items[location->line] : NULL;
	byte_buffer message = {};
	uint32_t id;

	if (!take_id(&pprof->locations, row, 0, &id))
		return id;
	put_number(&message, LOCATION_ID, id);
	put_number(&message, LOCATION_MAPPING, mapping_of(pprof, location));
	if (!profile_is_script(profile, location->function))
		put_number(&message, LOCATION_ADDRESS,
			   pprof->extents[location->module].bias + location->offset);
	for (size_t depth = location->nr_lines; lines && --depth;)
		put_function(pprof, &message, lines[depth].function, &lines[depth]);
	put_function(pprof, &message, location->function, lines);
	write_message(pprof, PROFILE_LOCATION, &message);
	return id;
}

static uint32_t location_of_end(struct pprof *pprof, enum stack_end end)
{
	uint32_t label = stack_end_label(pprof->profile, end);
	const char *name = profile_function_name(pprof->profile, label);
	byte_buffer message = {};
	uint32_t id;

	if (take_id(&pprof->locations, 0, string_of(pprof, name), &id)) {
		put_number(&message, LOCATION_ID, id);
		put_line(pprof, &message, name, NULL, NULL);
		write_message(pprof, PROFILE_LOCATION, &message);
	}
	return id;
}

static void put_tag(struct pprof *pprof, byte_buffer *sample, const char *key, unsigned int field,
		    uint64_t value)
{
	put_number(&pprof->part, TAG_KEY, string_of(pprof, key));
	put_number(&pprof->part, field, value);
	put_part(sample, SAMPLE_TAG, &pprof->part);
}

static void write_sample(struct pprof *pprof, struct idmap_key key, struct total total)
{
	const struct profile *profile = pprof->profile;
	const struct profile_thread *thread = &profile->threads.items[key.first >> 32];
	const struct tb7_process *process = &profile->processes.items[thread->process];
	enum stack_end end = stack_end_of(key.first & TRUNCATED);
	byte_buffer __autofree list = {};
	byte_buffer message = {};

	buffer_put_varint(&list, location_of(pprof, (uint32_t)(key.second >> 32)));
	for (uint32_t at = (uint32_t)key.second; at; at = profile->frames.items[at].caller)
		buffer_put_varint(&list, location_of(pprof, profile->frames.items[at].location));
	if (end != STACK_WHOLE)
		buffer_put_varint(&list, location_of_end(pprof, end));
	put_part(&message, SAMPLE_LOCATIONS, &list);
	array_for_each(event, &pprof->export->events) {
		bool own = *event == (uint32_t)key.first >> 8;

		buffer_put_varint(&list, own ? total.samples : 0);
		buffer_put_varint(&list, own ? total.amount : 0);
	}
	put_part(&message, SAMPLE_VALUES, &list);
	put_tag(pprof, &message, "process", TAG_TEXT, string_of(pprof, or_unknown(process->name)));
	put_tag(pprof, &message, "thread", TAG_TEXT, string_of(pprof, or_unknown(thread->name)));
	put_tag(pprof, &message, "pid", TAG_NUMBER, process->pid);
	put_tag(pprof, &message, "tid", TAG_NUMBER, thread->tid);
	write_message(pprof, PROFILE_SAMPLE, &message);
}

static void write_type(struct pprof *pprof, unsigned int field, const char *name, bool time)
{
	byte_buffer message = {};

	put_number(&message, TYPE_NAME, string_of(pprof, name));
	put_number(&message, TYPE_UNIT, string_of(pprof, time ? "nanoseconds" : "count"));
	write_message(pprof, field, &message);
}

static void write_metadata(struct pprof *pprof)
{
	const struct export *export = pprof->export;
	const struct view *view = export->view;
	byte_buffer __autofree metadata = {};

	for (size_t i = 0; i < export->events.count; i++) {
		const struct tb7_event *event = export_event(export, i);
		bool time = event->kind == SEP_EVENT_CLOCK || event_is_timed(event);
		char __autofree *samples = i ? xasprintf("%s_samples", event->name) : xstrdup("samples");

		write_type(pprof, PROFILE_SAMPLE_TYPE, samples, false);
		write_type(pprof, PROFILE_SAMPLE_TYPE, event->name, time);
		if (i)
			continue;
		write_type(pprof, PROFILE_PERIOD_TYPE, event->name, time);
		put_number(&metadata, PROFILE_PERIOD, event->period);
		put_number(&metadata, PROFILE_DEFAULT_TYPE, string_of(pprof, event->name));
	}
	put_number(&metadata, PROFILE_TIME, pprof->profile->run.wall_time);
	if (view->gaps.duration > view->gaps.paused)
		put_number(&metadata, PROFILE_DURATION,
			   gap_nanoseconds(view->gaps.duration - view->gaps.paused));
	array_for_each(warning, &view->warnings)
		put_number(&metadata, PROFILE_COMMENT, string_of(pprof, warning->text));
	gzfwrite(metadata.items, 1, metadata.count, pprof->out);
}

static struct extent *find_extents(const struct profile *profile)
{
	struct extent *extents = xcalloc(profile->modules.count, sizeof(*extents));

	for (size_t i = 0; i < profile->modules.count; i++)
		extents[i] = (struct extent){ profile->modules.items[i].base, .low = UINT64_MAX };
	for (size_t i = profile->mappings.count; i--;) {
		const struct tb7_mapping *row = &profile->mappings.items[i];

		extents[row->module] = (struct extent){ row->start - row->offset, row->offset,
							row->offset + row->length, false };
	}
	array_for_each(location, &profile->locations) {
		struct extent *extent = &extents[location->module];

		if (location->offset < extent->low)
			extent->low = location->offset;
		if (location->offset >= extent->high)
			extent->high = location->offset + 1;
		extent->has_lines |= location->nr_lines > 0;
	}
	return extents;
}

/* pprof adds up all functions of one name, and every script has a "<module>". To be freed. */
static bool *find_shared_names(struct profile *profile)
{
	uint32_t __autofree *firsts = xcalloc(profile->functions.count, sizeof(*firsts));
	bool *shares = xcalloc(profile->functions.count, sizeof(*shares));
	struct idmap __cleanup(idmap_free) names = {};

	for (uint32_t i = 0; i < profile->functions.count; i++) {
		uint32_t *first;

		if (!profile_is_script(profile, i) || !profile->functions.items[i].symbol)
			continue;
		first = &firsts[idmap_get_text(&names, profile_function_name(profile, i))];
		if (*first) {
			shares[*first - 1] = true;
			shares[i] = true;
		}
		*first = i + 1;
	}
	return shares;
}

/* pprof takes the first mapping to be the main program, so write that first. */
static void write_main_mapping(struct pprof *pprof)
{
	const struct profile *profile = pprof->profile;

	for (size_t i = 0; i < pprof->totals.count; i++) {
		const struct profile_location *location =
			&profile->locations.items[pprof->stacks.keys.items[i].second >> 32];
		const struct tb7_module *module = &profile->modules.items[location->module];

		if (module->kind == TB7_MODULE_FILE && !strstr(lbasename(module->path), ".so")) {
			mapping_of(pprof, location);
			return;
		}
	}
}

/* A stack may come again later, since pprof adds up equal samples. */
static void write_samples(struct pprof *pprof)
{
	write_main_mapping(pprof);
	for (size_t i = 0; i < pprof->totals.count; i++)
		write_sample(pprof, pprof->stacks.keys.items[i], pprof->totals.items[i]);
	pprof->totals.count = 0;
	idmap_free(&pprof->stacks);
	pprof->stacks = (struct idmap){};
}

static void take_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct pprof *pprof = context;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		const struct tb7_event *event = &pprof->profile->events.items[sample->event];
		uint64_t kind = sample->event << 8 | (sample->flags & TRUNCATED);
		uint32_t number;

		if (sample->flags & TB7_SAMPLE_IDLE)
			continue;
		if (pprof->totals.count == MAX_STACKS)
			write_samples(pprof);
		number = idmap_get(&pprof->stacks, pair_of(sample->thread, kind),
				   pair_of(sample->location, sample->frame));
		if (number == pprof->totals.count)
			*array_push(&pprof->totals) = (struct total){};
		pprof->totals.items[number].samples++;
		pprof->totals.items[number].amount += sample_period(event, sample);
	}
}

static int write_profile(struct pprof *pprof, struct error *err)
{
	pprof->out = gzdopen(fcntl(fileno(pprof->export->out), F_DUPFD_CLOEXEC, 0), "w");
	if (pprof->out) {
		int failed;

		string_of(pprof, "");
		write_metadata(pprof);
		failed = profile_each_sample(pprof->profile, take_samples, pprof, err);
		if (!failed)
			write_samples(pprof);
		if (gzclose(pprof->out) == Z_OK || failed)
			return failed;
	}
	return error_set(err, STATUS_FAILED,
			 "cannot write the profile: %s. Choose another place with -out.",
			 strerror(errno));
}

int export_pprof(const struct export *export, struct error *err)
{
	struct pprof pprof = {
		.export = export,
		.profile = export->profile,
		.extents = find_extents(export->profile),
	};
	int result;

	functions_group(pprof.profile, true);
	pprof.shares_name = find_shared_names(pprof.profile);
	result = write_profile(&pprof, err);
	free(pprof.head.items);
	free(pprof.part.items);
	free(pprof.totals.items);
	free(pprof.extents);
	free(pprof.shares_name);
	idmap_free(&pprof.stacks);
	idmap_free(&pprof.strings);
	idmap_free(&pprof.functions);
	idmap_free(&pprof.mappings);
	idmap_free(&pprof.locations);
	return result;
}
