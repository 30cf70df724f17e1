// SPDX-License-Identifier: GPL-2.0
/* The reports that rank something by its samples, such as hotspots, lines and threads. */
#include "profile/calltree.h"
#include "profile/ranks.h"
#include "profile/stack.h"
#include "report/kinds.h"
#include "report/table.h"

struct rank {
	uint32_t key, order;
	const uint64_t *samples;	/* as in a histogram's row; NULL if it is only a caller */
	uint64_t total;
	uint64_t total_samples;		/* the same, unless the event is weighted */
};

struct ranking {
	ARRAY(struct rank) ranks;	/* first, for __autofree */
	bool totals;			/* totals can differ from self */
	bool hosts, has_job;
	double shares[TB7_MAX_EVENTS];
};

static void put_host(struct table *table, const struct tb7_process *process)
{
	const struct ranking *ranking = table->context;

	if (ranking->has_job)
		table_rank(table, "rank", "Rank", process->rank);
	table_text(table, ranking->hosts || table->object ? "host" : NULL,
		   ranking->hosts ? "Host" : NULL, profile_host(table->view->profile, process));
}

static void put_object(struct table *table, uint32_t key)
{
	const struct profile_object *object = &table->view->profile->objects.items[key];

	table_text(table, "module", "Module", object->name);
	table_text(table, "path", "Path", object->path[0] == '/' ? object->path : "");
	table_text(table, "build_id", NULL, object->build_id);
}

static void put_process(struct table *table, uint32_t key)
{
	const struct tb7_process *process = &table->view->profile->processes.items[key];

	put_host(table, process);
	table_number(table, "pid", "PID", process->pid);
	table_number(table, "parent_pid", NULL, process->parent_pid);
	table_text(table, "comm", "Process", or_unknown(process->name));
}

static void put_thread(struct table *table, uint32_t key)
{
	const struct profile *profile = table->view->profile;
	const struct profile_thread *thread = &profile->threads.items[key];
	const struct tb7_process *process = &profile->processes.items[thread->process];

	put_host(table, process);
	table_number(table, "pid", "PID", process->pid);
	table_number(table, "tid", "TID", thread->tid);
	table_text(table, "process", "Process", or_unknown(process->name));
	table_text(table, "comm", "Thread", or_unknown(thread->last_name));
}

static void put_line(struct table *table, uint32_t location)
{
	const struct profile_line *line = stack_leaf_line(table->view->profile, location);

	table_source_line(table, line->file, line->number);
	table_function(table, stack_leaf(table->view->profile, location));
}

static void put_group_task(struct table *table, uint32_t fields, const struct group *group)
{
	const struct profile *profile = table->view->profile;
	const struct profile_thread *thread = &profile->threads.items[group->thread];
	const struct tb7_process *process = profile_process_of(profile, group->thread);
	const struct ranking *ranking = table->context;

	if (fields & FIELD_BIT(FIELD_JOB))
		table_text(table, "job", "Job", process->job);
	/* A process's cells have its rank already. */
	if (fields & FIELD_BIT(FIELD_RANK) &&
	    !(ranking->has_job && fields & FIELD_BIT(FIELD_PROCESS)))
		table_rank(table, "rank", "Rank", process->rank);
	if (fields & FIELD_BIT(FIELD_CPU))
		table_cpu(table, group->cpu);
	if (fields & FIELD_BIT(FIELD_CORE))
		table_text(table, "core", "Core", profile_core(profile, group->cpu));
	if (fields & FIELD_BIT(FIELD_THREAD))
		put_thread(table, thread->first);
	else if (fields & FIELD_BIT(FIELD_PROCESS))
		put_process(table, thread->process);
	if (fields & FIELD_BIT(FIELD_CGROUP))
		table_text(table, "cgroup", "Cgroup", thread->cgroup ?: "");
}

static void put_group(struct table *table, uint32_t key)
{
	const struct profile *profile = table->view->profile;
	const struct grouping *grouping = &table->view->histogram->grouping;
	struct group group = key < grouping->groups.count ? grouping->groups.items[key] :
							    (struct group){};
	const struct profile_line *line = stack_leaf_line(profile, group.location);
	uint32_t function = stack_leaf(profile, group.location), fields = grouping->fields;

	put_group_task(table, fields, &group);
	if (fields & FIELD_BIT(FIELD_ADDRESS))
		table_address(table, "offset", "Offset",
			      profile->locations.items[group.location].offset);
	if (fields & FIELD_BIT(FIELD_LINE))
		table_source_line(table, line->file, line->number);
	else if (fields & FIELD_BIT(FIELD_FILE))
		table_text(table, "file", "File", line->file);
	if (fields & FIELD_BIT(FIELD_FUNCTION))
		table_function(table, function);
	else if (fields & FIELD_BIT(FIELD_MODULE))
		table_text(table, "module", "Module", profile_function_module(profile, function));
}

static void put_labels(struct table *table, uint32_t key)
{
	static void (*const putters[])(struct table *, uint32_t) = {
		[HISTOGRAM_FUNCTION] = table_function,
		[HISTOGRAM_OBJECT] = put_object,
		[HISTOGRAM_PROCESS] = put_process,
		[HISTOGRAM_THREAD] = put_thread,
		[HISTOGRAM_LINE] = put_line,
		[HISTOGRAM_GROUP] = put_group,
	};

	putters[table->view->key](table, key);
}

static uint64_t amount_at(const struct rank *rank, size_t index)
{
	return rank->samples ? rank->samples[index] : 0;
}

/* Puts @amount in a column of text or CSV, or appends it to @list in JSON. */
static void put_member(struct table *table, json_t *list, const char *name, uint64_t amount)
{
	if (list) {
		json_array_append_new(list, json_of_count(amount));
		return;
	}
	table_spread(table);
	table_amount(table, name, name, amount);
}

static json_t *begin_list(struct table *table, const char *key)
{
	json_t *list = table->object ? json_array() : NULL;

	table_json(table, key, list);
	return list;
}

static void put_events(struct table *table, const struct rank *rank)
{
	const struct profile *profile = table->view->profile;
	const struct histogram *histogram = table->view->histogram;
	size_t first = table->view->format == VIEW_TEXT ? 0 : histogram->unweighted;
	json_t *list = begin_list(table, "by_event");

	for (size_t i = list ? 0 : 1; i < histogram->nr_sampled && !table->view->main_event_only;
	     i++) {
		const struct tb7_event *event = &profile->events.items[histogram->sampled[i]];

		/* The top-down tree has over a hundred events in groups. */
		if (!event->group || table->view->format != VIEW_TEXT)
			put_member(table, list, event->name,
				   amount_at(rank, first + histogram->sampled[i]));
	}
	list = histogram->nr_cores ? begin_list(table, "by_core") : NULL;
	for (size_t i = 0; i < histogram->nr_cores; i++)
		put_member(table, list, histogram->cores[i],
			   amount_at(rank, first + profile->events.count + i));
}

static void put_samples(struct table *table, const void *row)
{
	const struct ranking *ranking = table->context;
	const struct view *view = table->view;
	const struct rank *rank = row;
	uint64_t self = amount_at(rank, view->profile->main_event), whole = view->histogram->whole;
	uint64_t samples = amount_at(rank, view->histogram->unweighted + view->profile->main_event);
	bool weighted = profile_is_weighted(view->profile);

	if (view->format == VIEW_TEXT) {
		table_percent(table, NULL, ranking->totals ? "Self" : "Percent",
			      histogram_percent(self, whole));
		table_percent(table, NULL, ranking->totals ? "Total" : NULL,
			      histogram_percent(rank->total, whole));
		table_count(table, NULL, weighted ? "Samples" : NULL, samples);
		table_amount(table, NULL, profile_event_name(view->profile), self);
		put_events(table, rank);
		put_labels(table, rank->key);
		return;
	}
	put_labels(table, rank->key);
	table_amount(table, "samples", NULL, samples);
	table_count(table, weighted ? "period" : NULL, NULL, self);
	table_percent(table, "percent", NULL, histogram_percent(self, whole));
	if (view->key == HISTOGRAM_FUNCTION || view->key == HISTOGRAM_OBJECT) {
		table_amount(table, "total", NULL, rank->total_samples);
		table_count(table, weighted ? "total_period" : NULL, NULL, rank->total);
		table_percent(table, "total_percent", NULL, histogram_percent(rank->total, whole));
	}
	put_events(table, rank);
}

static void put_counts(struct table *table, const void *row)
{
	const struct ranking *ranking = table->context;
	const struct view *view = table->view;
	const struct rank *rank = row;
	json_t *counts, *samples;

	if (view->format != VIEW_TEXT)
		put_labels(table, rank->key);
	counts = begin_list(table, "counts");
	samples = begin_list(table, "by_event");
	for (size_t i = 0; i < view->histogram->nr_sampled; i++) {
		uint32_t index = view->histogram->sampled[i];
		const struct tb7_event *event = &view->profile->events.items[index];

		put_member(table, counts, event->name,
			   counts_estimate(event, amount_at(rank, index),
					   ranking->shares[index]));
		if (samples)
			put_member(table, samples, event->name,
				   amount_at(rank, view->histogram->unweighted + index));
	}
	if (view->format == VIEW_TEXT)
		put_labels(table, rank->key);
}

static uint32_t object_group(const void *context, const struct call_node *node,
			     const struct call_node *parent)
{
	const struct profile *profile = context;

	(void)parent;
	if (profile_is_label(profile, node->function))
		return CALLTREE_NO_KEY;
	return profile->functions.items[node->function].object;
}

/* By key, to be freed; or NULL. */
static uint64_t *find_totals(struct view *view, bool ignores_periods, struct error *err)
{
	struct profile *profile = view->profile;
	struct call_nodes __autofree tree = {};
	int failed;

	profile->ignores_periods = ignores_periods;
	failed = call_nodes_build(&tree, profile, err);
	profile->ignores_periods = false;
	if (failed)
		return NULL;
	return view->key == HISTOGRAM_OBJECT ?
		       call_nodes_totals(&tree, profile->objects.count, object_group, profile) :
		       call_nodes_function_totals(&tree, profile);
}

static int add_totals(struct ranking *ranking, struct view *view, struct error *err)
{
	struct profile *profile = view->profile;
	size_t count = view->key == HISTOGRAM_OBJECT ? profile->objects.count :
						       profile->functions.count;
	uint64_t __autofree *totals = find_totals(view, false, err), *unweighted = NULL;
	const uint64_t *samples = totals;

	if (totals && profile_is_weighted(profile) && view->format != VIEW_TEXT) {
		unweighted = find_totals(view, true, err);
		samples = unweighted;
	}
	if (!samples)
		return -1;
	array_for_each(rank, &ranking->ranks) {
		rank->total = totals[rank->key];
		rank->total_samples = samples[rank->key];
		totals[rank->key] = 0;
	}
	for (uint32_t key = 0; key < count; key++) {
		if (totals[key])
			*array_push(&ranking->ranks) =
				(struct rank){ key, UINT32_MAX, NULL, totals[key], samples[key] };
	}
	ranking->totals = true;
	return 0;
}

static int compare_ranks(const void *left, const void *right, void *context)
{
	const struct rank *a = left, *b = right;
	const struct view *view = context;

	return (view->by_total ? compare_u64(b->total, a->total) : 0) ?:
	       compare_u64(a->order, b->order) ?: compare_u64(b->total, a->total) ?:
	       compare_u64(a->key, b->key);
}

static json_t *list_events(struct ranking *ranking, const struct view *view)
{
	const struct histogram *histogram = view->histogram;
	json_t *head = table_head(view), *events = json_array(), *cores = json_array();

	for (uint32_t i = 0; i < histogram->rows.count; i++) {
		const struct histogram_row *row = &histogram->rows.items[i];

		*array_push(&ranking->ranks) = (struct rank){
			row->key, i, row->samples, row->samples[view->profile->main_event],
			row->samples[histogram->unweighted + view->profile->main_event],
		};
	}
	ranking->hosts = profile_has_hosts(view->profile);
	ranking->has_job = profile_has_ranks(view->profile);
	for (size_t i = 0; i < histogram->nr_sampled; i++) {
		const char *name = view->profile->events.items[histogram->sampled[i]].name;

		json_array_append_new(events, json_of_text(name));
	}
	for (size_t i = 0; i < histogram->nr_cores; i++)
		json_array_append_new(cores, json_of_text(histogram->cores[i]));
	if (profile_is_weighted(view->profile))
		json_object_set_new(head, "unit", json_string("samples"));
	json_object_set_new(head, "events", events);
	json_object_set_new(head, "cores", cores);
	return head;
}

static void keep_top_share(struct ranking *ranking, const struct view *view)
{
	double left = view->cumulative * (double)view->histogram->whole;
	size_t count = 0;

	if (!view->cumulative)
		return;
	while (count < ranking->ranks.count && left > 0)
		left -= 100 * (double)amount_at(&ranking->ranks.items[count++],
						view->profile->main_event);
	ranking->ranks.count = count;
}

int hotspots_write(struct view *view, struct error *err)
{
	struct ranking __autofree ranking = {};
	json_auto_t *head = list_events(&ranking, view);
	bool nested = view->histogram->with_callers || view->profile->inlined;
	bool has_totals = view->key == HISTOGRAM_FUNCTION || view->key == HISTOGRAM_OBJECT;

	if (nested && has_totals && add_totals(&ranking, view, err))
		return -1;
	if (view->by_total || (has_totals && !view->histogram->stacks))
		warn_without_stacks(view);
	if (view->key == HISTOGRAM_LINE || view->profile->inlined ||
	    view->histogram->grouping.fields & FIELD_BIT(FIELD_FILE))
		warn_without_lines(view);
	if (ranking.ranks.count)
		qsort_r(ranking.ranks.items, ranking.ranks.count, sizeof(struct rank),
			compare_ranks, view);
	keep_top_share(&ranking, view);
	table_write(&(struct table){
		.view = view, TABLE_ROWS(ranking.ranks), .put = put_samples, .context = &ranking,
		.head = json_incref(head),
	});
	return 0;
}

int estimates_write(struct view *view, struct error *err __attribute__((unused)))
{
	struct ranking __autofree ranking = {};
	json_t *head = list_events(&ranking, view), *shares = json_array();

	for (size_t i = 0; i < view->histogram->nr_sampled; i++) {
		uint32_t event = view->histogram->sampled[i];

		ranking.shares[event] = counts_running_share(view->profile, event, NULL);
		json_array_append_new(shares, json_of_share(ranking.shares[event]));
	}
	json_object_set_new(head, "running_percent", shares);
	keep_top_share(&ranking, view);
	table_write(&(struct table){
		.view = view, TABLE_ROWS(ranking.ranks), .put = put_counts, .context = &ranking,
		.head = head,
	});
	return 0;
}
