// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the files of a merge that hold the same samples: copies, and snapshots of one run.
 *
 * The ranks of a parallel job share a command and a time, so only a common start or a common sample
 * is proof. If two files have any sample in common, they have the first of the later file. So one
 * reading of a file finds all the later ones that it overlaps.
 */
#include "base/log.h"
#include "base/text.h"
#include "merge/content.h"
#include "merge/internal.h"

struct candidate {
	struct merge_input *input;
	struct candidate *next;			/* with the same first sample */
	const struct merge_input *covered_by, *overlaps;
};

struct search {
	struct merge *merge;
	struct candidate *candidates;		/* by command and start */
	struct idmap firsts;

	ARRAY(struct candidate *) by_first;

	const struct profile *profile;		/* of the candidate that is being read */
	struct candidate *current;
};

/* Of files with one start, the longest comes first; then a complete one, which has the symbols. */
static int compare_candidates(const void *left, const void *right)
{
	const struct merge_input *a = ((const struct candidate *)left)->input;
	const struct merge_input *b = ((const struct candidate *)right)->input;

	return compare_u64(a->command, b->command) ?:
	       compare_u64(a->run.start_time, b->run.start_time) ?:
	       compare_u64(b->end_time, a->end_time) ?: b->is_complete - a->is_complete ?:
	       compare_u64(a->index, b->index);
}

static struct idmap_key key_of(uint32_t command, struct sample_key sample)
{
	const uint64_t words[] = { command, sample.time, sample.cpu_and_tid };

	return content_of(words, sizeof(words));
}

static void list_candidates(struct search *search)
{
	struct merge *merge = search->merge;

	search->candidates = xcalloc(merge->count, sizeof(*search->candidates));
	for (size_t i = 0; i < merge->count; i++)
		search->candidates[i].input = &merge->inputs[i];
	array_sort(search->candidates, merge->count, sizeof(*search->candidates),
		   compare_candidates);
	for (size_t i = 0; i < merge->count; i++) {
		struct candidate *candidate = &search->candidates[i];
		const struct merge_input *input = candidate->input;
		uint32_t number;

		if (!input->first.time)
			continue;
		if (content_add(&search->firsts, key_of(input->command, input->first), &number))
			*array_push(&search->by_first) = NULL;
		candidate->next = search->by_first.items[number];
		search->by_first.items[number] = candidate;
	}
}

static void find_firsts(void *context, const struct tb7_sample *samples, size_t count)
{
	struct search *search = context;
	const struct merge_input *input = search->current->input;

	for (size_t i = 0; i < count; i++) {
		struct sample_key sample = sample_key_of(search->profile, &samples[i]);
		struct idmap_key key = key_of(input->command, sample);
		uint32_t number;

		/* Avoid the very end: an off-CPU interval cut by a snapshot is in no other file. */
		if (sample.time + input->run.tick >= input->end_time ||
		    !idmap_find(&search->firsts, key.first, key.second, &number))
			continue;
		for (struct candidate *later = search->by_first.items[number];
		     later && later > search->current; later = later->next) {
			if (later->input->end_time <= input->end_time)
				later->covered_by = later->covered_by ?: input;
			else
				later->overlaps = input;
		}
	}
}

static int read_candidate(struct search *search, struct candidate *candidate, struct error *err)
{
	struct profile *profile = input_open_profile(search->merge, candidate->input, false, err);
	int failed;

	search->current = candidate;
	search->profile = profile;
	failed = !profile || recorded_each_sample(profile, find_firsts, search, err);
	input_close_profile(search->merge, profile);
	return -failed;
}

/* Sets what each candidate is covered by, or overlaps. */
static int search_run(struct search *search, struct error *err)
{
	struct candidate *at, *next, *end;

	list_candidates(search);
	end = search->candidates + search->merge->count;
	for (at = search->candidates; at < end; at = next) {
		const struct merge_input *input = at->input;

		for (next = at + 1; next < end && next->input->command == input->command &&
		     next->input->run.start_time == input->run.start_time; next++)
			next->covered_by = at->covered_by ?: input;
		if (at->covered_by)
			continue;
		if (at->overlaps)
			break;
		if (next < end && next->input->command == input->command &&
		    next->input->run.start_time < input->end_time &&
		    read_candidate(search, at, err))
			return -1;
	}
	return 0;
}

static void search_free(struct search *search)
{
	free(search->candidates);
	idmap_free(&search->firsts);
	free(search->by_first.items);
}

static const char *name_of(const struct merge *merge, const struct merge_input *input)
{
	return merge->files->names[input->index];
}

int merge_leave_out_repeats(struct merge *merge, struct error *err)
{
	struct search __cleanup(search_free) search = { .merge = merge };
	bool __autofree *is_repeat = xcalloc(merge->count, sizeof(*is_repeat));
	size_t repeats = 0, kept = 0;

	if (search_run(&search, err))
		return -1;
	for (size_t i = 0; i < merge->count; i++) {
		const struct candidate *at = &search.candidates[i];

		if (!at->covered_by && at->overlaps)
			return error_set(err, STATUS_FAILED,
					 "%s and %s are overlapping stretches of one collection, and the samples in both would count twice. Report them apart.",
					 quoted(name_of(merge, at->overlaps)),
					 quoted(name_of(merge, at->input)));
		is_repeat[at->input - merge->inputs] = at->covered_by;
		if (at->covered_by && repeats++ < MERGE_MOST_SAID)
			log_info("%s is left out: %s has all its samples, which count once.",
				 quoted(name_of(merge, at->input)),
				 quoted(name_of(merge, at->covered_by)));
	}
	if (repeats > MERGE_MOST_SAID)
		log_info("%zu of the %zu files are left out for that reason.", repeats,
			 merge->count);
	for (size_t i = 0; i < merge->count; i++) {
		if (is_repeat[i])
			merge_input_free(&merge->inputs[i]);
		else
			merge->inputs[kept++] = merge->inputs[i];
	}
	merge->count = kept;
	return 0;
}

bool merge_has_one(const struct merge *merge, size_t *index)
{
	*index = merge->inputs[0].index;
	return merge->count == 1;
}

int merge_share_samples(struct profile *first, struct profile *second, struct error *err)
{
	const struct merge_files files = merge_files_of((struct profile *[]){ first, second }, 2);
	struct search __cleanup(search_free) search = {};
	int shared;

	/* Most pairs are told apart without their samples. */
	if (!first->has_run || !second->has_run ||
	    first->run.target_pid != second->run.target_pid ||
	    strcmp(first->run.host, second->run.host) != 0 ||
	    first->run.start_time > second->end.time || second->run.start_time > first->end.time)
		return 0;
	search.merge = merge_new(&files, err);
	if (!search.merge)
		return -1;
	shared = search_run(&search, err) ?:
		 search.candidates[1].covered_by || search.candidates[1].overlaps;
	merge_free(search.merge);
	return shared;
}
