// SPDX-License-Identifier: GPL-2.0
#include "viewer/data.h"

#include <zlib.h>

#include "base/text.h"
#include "export/bytes.h"
#include "export/calltree.h"
#include "export/ordered.h"
#include "output/json.h"
#include "viewer/excerpts.h"

#define MAX_SAMPLES 30000000

enum column { COLUMN_TIME, COLUMN_THREAD, COLUMN_CPU, COLUMN_NODE, COLUMN_WEIGHT, NR_COLUMNS };

struct series {
	byte_list columns[NR_COLUMNS];
	uint64_t count, time;
};

struct gathering {
	struct profile *profile;
	struct calltree tree;
	struct numbering threads;
	struct series *series;		/* by event */
};

json_t *viewer_text(const char *text)
{
	char *escaped = text_escape(text);
	json_t *value = json_of_text(escaped);

	free(escaped);
	return value;
}

static json_t *base64_of(const uint8_t *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	char *text = xmalloc(size / 3 * 4 + 4), *out = text;
	unsigned int bits = 0, nr_bits = 0;
	json_t *value;

	for (size_t i = 0; i < size; i++) {
		bits = bits << 8 | bytes[i];
		for (nr_bits += 8; nr_bits >= 6; nr_bits -= 6)
			*out++ = digits[bits >> (nr_bits - 6) & 63];
	}
	if (nr_bits)
		*out++ = digits[bits << (6 - nr_bits) & 63];
	value = json_stringn_nocheck(text, (size_t)(out - text));
	free(text);
	return value;
}

/* Varints, deflated, in base 64. Empties @column. */
static json_t *pack_column(byte_list *column)
{
	uLongf size = compressBound(column->count);
	uint8_t *deflated = xmalloc(size);
	json_t *value;

	if (compress2(deflated, &size, column->items, column->count, Z_BEST_SPEED) != Z_OK)
		xmalloc_failed(size);
	value = base64_of(deflated, size);
	free(deflated);
	free(column->items);
	*column = (byte_list){};
	return value;
}

static void take_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct gathering *gathering = context;
	const struct profile *profile = gathering->profile;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		struct series *series = &gathering->series[sample->event];
		uint64_t time = (sample->time * profile->run.tick) / 1000;
		uint64_t start = profile->run.start_time / 1000;
		uint32_t thread = profile->threads.items[sample->thread].first;
		uint64_t step = time > start + series->time ? time - start - series->time : 0;
		byte_list *columns = series->columns;

		series->count++;
		series->time += step;
		bytes_put_varint(&columns[COLUMN_TIME], step);
		bytes_put_varint(&columns[COLUMN_THREAD],
				 numbering_get(&gathering->threads, thread, 0));
		bytes_put_varint(&columns[COLUMN_CPU], sample->cpu);
		bytes_put_varint(&columns[COLUMN_NODE], calltree_add(&gathering->tree, sample));
		if (event_is_timed(&profile->events.items[sample->event]))
			bytes_put_varint(&columns[COLUMN_WEIGHT], sample->weight);
	}
}

static json_t *pack_event(const struct tb7_event *event, struct series *series)
{
	return json_pack("{so,sb,so,so,so,so,so,so}",
			 "name", viewer_text(event->name),
			 "timed", event_is_timed(event),
			 "count", json_of_count(series->count),
			 "steps", pack_column(&series->columns[COLUMN_TIME]),
			 "threads", pack_column(&series->columns[COLUMN_THREAD]),
			 "cpus", pack_column(&series->columns[COLUMN_CPU]),
			 "nodes", pack_column(&series->columns[COLUMN_NODE]),
			 "weights", pack_column(&series->columns[COLUMN_WEIGHT]));
}

static json_t *list_events(const struct export *export, struct series *all)
{
	json_t *list = json_array();

	for (size_t i = 0; i < export->events.count; i++)
		json_array_append_new(list, pack_event(export_event(export, i),
						       &all[export->events.items[i]]));
	return list;
}

static json_t *list_threads(const struct profile *profile, const struct numbering *threads)
{
	json_t *list = json_array();

	for (size_t i = 0; i < threads->keys.count; i++) {
		const struct profile_thread *thread =
			&profile->threads.items[threads->keys.items[i].first];
		const struct tb7_process *process = &profile->processes.items[thread->process];
		const char *name = or_unknown(thread->last_name ?: "");

		json_array_append_new(list, json_pack("{so,so,so,so}",
						      "name", viewer_text(name),
						      "tid", json_of_count(thread->tid),
						      "pid", json_of_count(process->pid),
						      "host", viewer_text(process->host)));
	}
	return list;
}

static json_t *list_cores(const struct profile *profile)
{
	json_t *list = json_array();

	for (size_t cpu = 0; cpu < profile->cpus.count; cpu++)
		json_array_append_new(list, viewer_text(profile->cpus.items[cpu].core ?: ""));
	return list;
}

static json_t *list_labels(const struct calltree *tree)
{
	static const char *const kinds[] = {
		[LABEL_ROOT] = "root", [LABEL_PROCESS] = "process", [LABEL_FLAW] = "flaw",
		[LABEL_USER] = "user", [LABEL_KERNEL] = "kernel",
	};
	json_t *list = json_array();

	for (size_t i = 0; i < tree->labels.count; i++) {
		const struct calltree_label *label = &tree->labels.items[i];
		const char *module = label->kind < LABEL_USER ? "" :
				     or_unknown(tree->profile->objects.items[label->object].name);

		json_array_append_new(list, json_pack("{so,so,ss,sb}",
						      "name", viewer_text(i ? label->name : "all"),
						      "module", viewer_text(module),
						      "kind", kinds[label->kind],
						      "unnamed", label->unnamed));
	}
	return list;
}

static json_t *pack_places(const struct calltree *tree)
{
	byte_list labels = {}, files = {}, lines = {};

	for (size_t i = 0; i < tree->places.count; i++) {
		bytes_put_varint(&labels, tree->places.items[i].label);
		bytes_put_varint(&files, tree->places.items[i].file);
		bytes_put_varint(&lines, tree->places.items[i].line);
	}
	return json_pack("{so,so,so,so}", "count", json_of_count(tree->places.count),
			 "labels", pack_column(&labels), "files", pack_column(&files),
			 "lines", pack_column(&lines));
}

static json_t *pack_nodes(const struct calltree *tree)
{
	byte_list distances = {}, places = {};

	for (size_t i = 0; i < tree->nodes.count; i++) {
		bytes_put_varint(&distances, i - tree->nodes.items[i].parent);
		bytes_put_varint(&places, tree->nodes.items[i].place);
	}
	return json_pack("{so,so,so}", "count", json_of_count(tree->nodes.count),
			 "distances", pack_column(&distances), "places", pack_column(&places));
}

static json_t *assemble(const struct export *export, struct gathering *gathering,
			struct error *err)
{
	const struct calltree *tree = &gathering->tree;
	json_t *files = excerpts_of(export, tree, err);

	if (!files)
		return NULL;
	return json_pack("{so,so,so,so,so,so,so,so}",
			 "summary", viewer_summary(export),
			 "events", list_events(export, gathering->series),
			 "threads", list_threads(export->profile, &gathering->threads),
			 "cores", list_cores(export->profile),
			 "labels", list_labels(tree),
			 "files", files,
			 "places", pack_places(tree),
			 "nodes", pack_nodes(tree));
}

json_t *viewer_data(const struct export *export, struct error *err)
{
	struct profile *profile = export->profile;
	struct gathering gathering = { .profile = profile };
	const struct tally_count *counts = export->view->tally->events;
	json_t *data = NULL;
	uint64_t count = 0;

	for (size_t i = 0; i < export->events.count; i++) {
		const struct tally_count *event = &counts[export->events.items[i]];

		count += event->samples > event->stretches ? event->samples : event->stretches;
	}
	if (count > MAX_SAMPLES) {
		error_set(err, STATUS_FAILED,
			  "a page holds at most %d million samples, and there are more. Export a part, with -from and -to, -process or -event.",
			  MAX_SAMPLES / 1000000);
		return NULL;
	}
	gathering.series = xcalloc(profile->events.count, sizeof(*gathering.series));
	calltree_init(&gathering.tree, profile, true);
	if (!ordered_each_sample(profile, take_samples, &gathering, err) &&
	    !calltree_check(&gathering.tree, err))
		data = assemble(export, &gathering, err);
	for (size_t event = 0; event < profile->events.count; event++)
		for (int column = 0; column < NR_COLUMNS; column++)
			free(gathering.series[event].columns[column].items);
	free(gathering.series);
	numbering_free(&gathering.threads);
	calltree_free(&gathering.tree);
	return data;
}
