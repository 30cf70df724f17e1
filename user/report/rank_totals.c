// SPDX-License-Identifier: GPL-2.0
#include "report/rank_totals.h"

#include "profile/filter.h"
#include "profile/mpi_samples.h"
#include "profile/stack.h"

#define NO_RANK UINT32_MAX

enum spread_kind { OWN_FUNCTION, MPI_FUNCTION, MPI_CALL };

/* A rank's amounts by function are kept only until its last sample. */
struct open_rank {
	uint64_t remaining;
	struct idmap keys;	/* a function and an enum spread_kind */

	ARRAY(uint64_t) amounts;
};

struct summing {
	const struct profile *profile;
	struct rank_totals *totals;
	uint32_t *index_of;		/* by process: its rank's, or NO_RANK */
	struct open_rank *open;
	struct idmap keys;		/* of @spreads */
	struct spreads spreads;
};

static bool is_same_job(const struct tb7_process *a, const struct tb7_process *b)
{
	return a->rank && b->rank && a->job_size == b->job_size && !strcmp(a->job, b->job);
}

struct job_search {
	const struct profile *profile;
	const struct tb7_process *last;
	uint64_t time;
};

static void find_last(void *context, const struct tb7_sample *samples, size_t count)
{
	struct job_search *search = context;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		const struct tb7_process *process =
			profile_process_of(search->profile, sample->thread);

		if (process->rank && sample->time >= search->time &&
		    sample_is_main(search->profile, sample)) {
			search->last = process;
			search->time = sample->time;
		}
	}
}

/* Sets *@member to a process of the job, or to NULL if no rank has samples. */
static int choose_job(struct rank_totals *totals, struct view *view,
		      const struct tb7_process **member, struct error *err)
{
	const struct tb7_process *processes = view->profile->processes.items, *other = NULL;
	struct job_search search = { .profile = view->profile };

	*member = NULL;
	array_for_each(row, &view->histogram->rows) {
		const struct tb7_process *process = &processes[row->key];

		if (!process->rank || !row->samples[view->profile->main_event])
			continue;
		*member = *member ?: process;
		if (!is_same_job(*member, process))
			other = process;
	}
	if (!other)
		return 0;
	if (profile_each_sample(view->profile, find_last, &search, err))
		return -1;
	totals->other_job = is_same_job(search.last, other) ? (*member)->job : other->job;
	*member = search.last;
	return 0;
}

static int compare_processes(const void *left, const void *right)
{
	const struct tb7_process *a = *(const struct tb7_process *const *)left;
	const struct tb7_process *b = *(const struct tb7_process *const *)right;

	return compare_u64(a->rank, b->rank) ?: (a > b) - (a < b);
}

/* By process, to be freed. */
static bool *chosen_processes(const struct profile *profile)
{
	const bool *threads = profile->filter ? profile->filter->threads : NULL;
	bool *chosen = xcalloc(profile->processes.count, sizeof(*chosen));

	if (!threads)
		memset(chosen, true, profile->processes.count);
	for (size_t i = 0; threads && i < profile->threads.count; i++)
		chosen[profile->threads.items[i].process] |= threads[i];
	return chosen;
}

static void list_ranks(struct summing *summing, const struct tb7_process *member)
{
	const struct profile *profile = summing->profile;
	struct rank_totals *totals = summing->totals;
	bool __autofree *chosen = chosen_processes(profile);
	uint64_t next = 0;

	__autofree ARRAY(const struct tb7_process *) members = {};

	memset(summing->index_of, 0xff, profile->processes.count * sizeof(*summing->index_of));
	array_for_each(process, &profile->processes)
		if (is_same_job(process, member))
			*array_push(&members) = process;
	array_sort(members.items, members.count, sizeof(const struct tb7_process *),
		   compare_processes);
	array_for_each(item, &members) {
		size_t row = (size_t)(*item - profile->processes.items);
		size_t count = totals->ranks.count;
		uint64_t rank = (*item)->rank;

		if (rank > next + 1)
			ranges_append(&totals->missing, next, rank - 2);
		next = rank;
		if (!chosen[row])
			continue;
		if (!count || totals->ranks.items[count - 1].rank != rank)
			*array_push(&totals->ranks) = (struct rank_total){
				.rank = (uint32_t)rank, .host = profile_host(profile, *item)
			};
		summing->index_of[row] = (uint32_t)totals->ranks.count - 1;
	}
	if (member->job_size > next)
		ranges_append(&totals->missing, next, member->job_size - 1);
}

static void spread_add(struct spread *spread, uint32_t rank, uint64_t amount)
{
	if (!spread->nr_ranks || amount < spread->least ||
	    (amount == spread->least && rank < spread->least_rank)) {
		spread->least = amount;
		spread->least_rank = rank;
	}
	if (!spread->nr_ranks || amount > spread->most ||
	    (amount == spread->most && rank < spread->most_rank)) {
		spread->most = amount;
		spread->most_rank = rank;
	}
	spread->sum += amount;
	spread->nr_ranks++;
}

static void close_rank(struct summing *summing, size_t index)
{
	uint32_t rank = summing->totals->ranks.items[index].rank;
	struct open_rank *open = &summing->open[index];

	for (size_t i = 0; i < open->amounts.count; i++) {
		struct idmap_key key = open->keys.keys.items[i];
		uint32_t number = idmap_get(&summing->keys, key.first, key.second);

		if (number == summing->spreads.count)
			*array_push(&summing->spreads) = (struct spread){
				.function = (uint32_t)key.first,
				.in_mpi = key.second != OWN_FUNCTION,
			};
		spread_add(&summing->spreads.items[number], rank, open->amounts.items[i]);
	}
	idmap_free(&open->keys);
	free(open->amounts.items);
	*open = (struct open_rank){};
}

static void add_amount(struct open_rank *open, uint32_t function, enum spread_kind kind,
		       uint64_t amount)
{
	uint32_t number = idmap_get(&open->keys, function, kind);

	if (number == open->amounts.count)
		*array_push(&open->amounts) = 0;
	open->amounts.items[number] += amount;
}

static void add_sample(void *context, const struct mpi_sample *sample)
{
	struct summing *summing = context;
	const struct profile *profile = summing->profile;
	uint32_t index = summing->index_of[profile->threads.items[sample->thread].process];
	struct rank_total *total;
	struct open_rank *open;

	if (index == NO_RANK || !sample->amount)
		return;
	total = &summing->totals->ranks.items[index];
	open = &summing->open[index];
	*(sample->in_mpi ? &total->mpi : &total->own) += sample->amount;
	total->inferred += sample->inferred ? sample->amount : 0;
	total->samples++;
	add_amount(open, stack_leaf(profile, sample->location),
		   sample->in_mpi ? MPI_FUNCTION : OWN_FUNCTION, sample->amount);
	if (sample->call)
		add_amount(open, sample->call, MPI_CALL, sample->amount);
	open->remaining -= sample->amount;
	if (!open->remaining)
		close_rank(summing, index);
}

static int compare_spreads(const void *left, const void *right)
{
	const struct spread *a = left, *b = right;

	return compare_u64(b->most, a->most) ?: compare_u64(b->sum, a->sum) ?:
	       compare_u64(a->function, b->function) ?: a->in_mpi - b->in_mpi;
}

static void finish(struct summing *summing)
{
	struct rank_totals *totals = summing->totals;

	for (size_t i = 0; i < totals->ranks.count; i++) {
		const struct rank_total *total = &totals->ranks.items[i];

		close_rank(summing, i);
		spread_add(&totals->own, total->rank, total->own);
		spread_add(&totals->mpi, total->rank, total->mpi);
	}
	for (size_t i = 0; i < summing->spreads.count; i++) {
		bool is_call = summing->keys.keys.items[i].second == MPI_CALL;
		struct spread spread = summing->spreads.items[i];

		if (spread.nr_ranks < totals->ranks.count) {
			spread.least = 0;
			spread.least_rank = 0;
		}
		*array_push(is_call ? &totals->calls : &totals->functions) = spread;
	}
	array_sort(totals->functions.items, totals->functions.count, sizeof(struct spread),
		   compare_spreads);
	array_sort(totals->calls.items, totals->calls.count, sizeof(struct spread),
		   compare_spreads);
}

int rank_totals_find(struct rank_totals *totals, struct view *view, struct error *err)
{
	struct summing summing = { view->profile, .totals = totals };
	const struct tb7_process *member;
	int failed;

	if (choose_job(totals, view, &member, err))
		return -1;
	if (!member)
		return 0;
	totals->job = member->job;
	totals->job_size = member->job_size;
	summing.index_of = xcalloc(view->profile->processes.count, sizeof(*summing.index_of));
	list_ranks(&summing, member);
	summing.open = xcalloc(totals->ranks.count, sizeof(*summing.open));
	array_for_each(row, &view->histogram->rows)
		if (summing.index_of[row->key] != NO_RANK)
			summing.open[summing.index_of[row->key]].remaining +=
				row->samples[view->profile->main_event];
	failed = mpi_each_sample(view->profile, add_sample, &summing, err);
	finish(&summing);
	free(summing.index_of);
	free(summing.open);
	free(summing.spreads.items);
	idmap_free(&summing.keys);
	return failed;
}

void rank_totals_free(struct rank_totals *totals)
{
	free(totals->missing.items);
	free(totals->ranks.items);
	free(totals->functions.items);
	free(totals->calls.items);
}
