// SPDX-License-Identifier: GPL-2.0
/* The page's samples, threads and call tree, packed into columns. */
#include <sys/param.h>
#include <zlib.h>

#include "base/buffer.h"
#include "export/html.h"

#define MAX_SAMPLES 30000000

enum column { COLUMN_TIME, COLUMN_THREAD, COLUMN_CPU, COLUMN_NODE, COLUMN_WEIGHT, NR_COLUMNS };

struct series {
	byte_buffer columns[NR_COLUMNS];
	uint64_t count, time;
};

struct gathering {
	struct profile *profile;
	struct labelled_tree tree;
	struct idmap threads;
	struct series *series;		/* by event */
};

static json_t *base64_of(const uint8_t *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	char __autofree *text = xmalloc(size / 3 * 4 + 4);
	char *out = text;
	unsigned int bits = 0, nr_bits = 0;

	for (size_t i = 0; i < size; i++) {
		bits = bits << 8 | bytes[i];
		for (nr_bits += 8; nr_bits >= 6; nr_bits -= 6)
			*out++ = digits[bits >> (nr_bits - 6) & 63];
	}
	if (nr_bits)
		*out++ = digits[bits << (6 - nr_bits) & 63];
	return json_stringn_nocheck(text, (size_t)(out - text));
}

/* Varints, deflated, in base 64. Empties @column. */
static json_t *pack_column(byte_buffer *column)
{
	uLongf size = compressBound(column->count);
	uint8_t __autofree *deflated = xmalloc(size);

	if (compress2(deflated, &size, column->items, column->count, Z_BEST_SPEED) != Z_OK)
		xmalloc_failed(size);
	free(column->items);
	*column = (byte_buffer){};
	return base64_of(deflated, size);
}

static void take_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct gathering *gathering = context;
	const struct profile *profile = gathering->profile;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		const struct tb7_event *event = &profile->events.items[sample->event];
		struct series *series = &gathering->series[sample->event];
		uint64_t time = (sample->time * profile->run.tick) / 1000;
		uint64_t start = profile->run.start_time / 1000;
		uint32_t thread = profile->threads.items[sample->thread].first;
		uint64_t step = time > start + series->time ? time - start - series->time : 0;
		byte_buffer *columns = series->columns;

		series->count++;
		series->time += step;
		buffer_put_varint(&columns[COLUMN_TIME], step);
		buffer_put_varint(&columns[COLUMN_THREAD],
				  idmap_get(&gathering->threads, thread, 0));
		buffer_put_varint(&columns[COLUMN_CPU], sample->cpu);
		buffer_put_varint(&columns[COLUMN_NODE],
				  labelled_tree_add(&gathering->tree, sample));
		if (event_is_timed(event) || event_is_weighted(event))
			buffer_put_varint(&columns[COLUMN_WEIGHT], sample_period(event, sample));
	}
}

static json_t *list_events(const struct export *export, struct series *all)
{
	json_t *list = json_array();

	for (size_t i = 0; i < export->events.count; i++) {
		const struct tb7_event *event = export_event(export, i);
		struct series *series = &all[export->events.items[i]];

		json_append(list, "{so,sb,sb,so,so,so,so,so,so}",
			    "name", json_of_escaped(event->name),
			    "timed", event_is_timed(event),
			    "weighted", event_is_weighted(event),
			    "count", json_of_count(series->count),
			    "steps", pack_column(&series->columns[COLUMN_TIME]),
			    "threads", pack_column(&series->columns[COLUMN_THREAD]),
			    "cpus", pack_column(&series->columns[COLUMN_CPU]),
			    "nodes", pack_column(&series->columns[COLUMN_NODE]),
			    "weights", pack_column(&series->columns[COLUMN_WEIGHT]));
	}
	return list;
}

static json_t *list_threads(const struct profile *profile, const struct idmap *threads)
{
	json_t *list = json_array();

	array_for_each(key, &threads->keys) {
		const struct profile_thread *thread = &profile->threads.items[key->first];
		const struct tb7_process *process = &profile->processes.items[thread->process];
		const char *name = or_unknown(thread->last_name ?: "");

		json_append(list, "{so,so,so,so}", "name", json_of_escaped(name),
			    "tid", json_of_count(thread->tid), "pid", json_of_count(process->pid),
			    "host", json_of_escaped(process->host));
	}
	return list;
}

static json_t *list_cores(const struct profile *profile)
{
	json_t *list = json_array();

	for (size_t cpu = 0; cpu < profile->cpus.count; cpu++)
		json_array_append_new(list, json_of_escaped(profile_core(profile, cpu)));
	return list;
}

static json_t *list_labels(const struct labelled_tree *tree)
{
	static const char *const kinds[] = {
		[LABEL_ROOT] = "root", [LABEL_PROCESS] = "process", [LABEL_TRUNCATED] = "truncated",
		[LABEL_USER] = "user", [LABEL_KERNEL] = "kernel",
	};
	json_t *list = json_array();

	for (size_t i = 0; i < tree->labels.count; i++) {
		const struct tree_label *label = &tree->labels.items[i];
		const char *name = i ? label->name : "all";
		const char *module = label->kind < LABEL_USER ? "" :
				     or_unknown(tree->profile->objects.items[label->object].name);

		json_append(list, "{so,so,ss,sb}",
			    "name", json_of_escaped(name), "module", json_of_escaped(module),
			    "kind", kinds[label->kind], "unnamed", label->unnamed);
	}
	return list;
}

static json_t *pack_sites(const struct labelled_tree *tree)
{
	byte_buffer labels = {}, files = {}, lines = {};

	array_for_each(site, &tree->sites) {
		buffer_put_varint(&labels, site->label);
		buffer_put_varint(&files, site->file);
		buffer_put_varint(&lines, site->line);
	}
	return json_pack("{so,so,so,so}", "count", json_of_count(tree->sites.count),
			 "labels", pack_column(&labels), "files", pack_column(&files),
			 "lines", pack_column(&lines));
}

static json_t *pack_nodes(const struct calltree *tree)
{
	byte_buffer distances = {}, sites = {};

	for (uint32_t i = 0; i < calltree_size(tree); i++) {
		buffer_put_varint(&distances, i - calltree_parent(tree, i));
		buffer_put_varint(&sites, calltree_key(tree, i));
	}
	return json_pack("{so,so,so}", "count", json_of_count(calltree_size(tree)),
			 "distances", pack_column(&distances), "sites", pack_column(&sites));
}

static json_t *assemble(const struct export *export, struct gathering *gathering,
			struct error *err)
{
	const struct labelled_tree *tree = &gathering->tree;
	json_t *files = html_sources(export, tree, err);

	if (!files)
		return NULL;
	return json_pack("{so,so,so,so,so,so,so,so}",
			 "summary", html_summary(export->view),
			 "events", list_events(export, gathering->series),
			 "threads", list_threads(export->profile, &gathering->threads),
			 "cores", list_cores(export->profile),
			 "labels", list_labels(tree),
			 "files", files,
			 "sites", pack_sites(tree),
			 "nodes", pack_nodes(&tree->calls));
}

json_t *html_data(const struct export *export, struct error *err)
{
	struct profile *profile = export->profile;
	struct gathering gathering = { .profile = profile };
	const struct histogram_count *counts = export->view->histogram->events;
	json_t *data = NULL;
	uint64_t count = 0;

	array_for_each(event, &export->events)
		count += MAX(counts[*event].samples, counts[*event].intervals);
	if (count > MAX_SAMPLES) {
		error_set(err, STATUS_FAILED,
			  "a page holds at most %d million samples, and there are more. Export a part, with -from and -to, -process or -event.",
			  MAX_SAMPLES / 1000000);
		return NULL;
	}
	gathering.series = xcalloc(profile->events.count, sizeof(*gathering.series));
	labelled_tree_init(&gathering.tree, profile, true);
	if (!ordered_each_sample(profile, take_samples, &gathering, err) &&
	    !labelled_tree_check(&gathering.tree, err))
		data = assemble(export, &gathering, err);
	for (size_t event = 0; event < profile->events.count; event++)
		for (int column = 0; column < NR_COLUMNS; column++)
			free(gathering.series[event].columns[column].items);
	free(gathering.series);
	idmap_free(&gathering.threads);
	labelled_tree_free(&gathering.tree);
	return data;
}
