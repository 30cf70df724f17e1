// SPDX-License-Identifier: GPL-2.0
/* Finds the files of a merge that hold the same samples: copies, and snapshots of one run. */
#include <sys/param.h>

#include "merge/merge.h"

/* Looks for any sample between two times in one file, and then for that sample in another. */
struct probe {
	const struct profile *profile;
	uint64_t from, to;
	bool picked, found;
	uint64_t time, cpu, tid;
};

static bool have_one_command(const struct profile *a, const struct profile *b)
{
	if (!a->has_run || !b->has_run || a->run.target_pid != b->run.target_pid ||
	    strcmp(a->run.boot_id, b->run.boot_id) != 0 || strcmp(a->run.host, b->run.host) != 0 ||
	    a->arguments.count != b->arguments.count)
		return false;
	for (size_t i = 0; i < a->arguments.count; i++)
		if (strcmp(a->arguments.items[i], b->arguments.items[i]) != 0)
			return false;
	return true;
}

static void pick(void *context, const struct tb7_sample *samples, size_t count)
{
	struct probe *probe = context;

	for (size_t i = 0; i < count && !probe->picked; i++) {
		probe->time = samples[i].time * probe->profile->run.tick;
		probe->cpu = samples[i].cpu;
		probe->tid = probe->profile->threads.items[samples[i].thread].tid;
		/* Avoid the very end: an off-CPU interval cut by a snapshot is in no other file. */
		probe->picked = probe->time > probe->from &&
				probe->time + probe->profile->run.tick < probe->to;
	}
}

static void find(void *context, const struct tb7_sample *samples, size_t count)
{
	struct probe *probe = context;

	for (size_t i = 0; i < count && !probe->found; i++)
		probe->found = samples[i].time * probe->profile->run.tick == probe->time &&
			       samples[i].cpu == probe->cpu &&
			       probe->profile->threads.items[samples[i].thread].tid == probe->tid;
}

/* The ranks of a parallel job share a command and a time, so only a common sample is proof. */
static int share_a_sample(struct profile *a, struct profile *b, struct error *err)
{
	struct probe probe = {
		.profile = a,
		.from = MAX(a->run.start_time, b->run.start_time),
		.to = MIN(a->end.time, b->end.time),
	};

	if (probe.from >= probe.to)
		return 0;
	if (profile_each_sample(a, pick, &probe, err))
		return -1;
	probe.profile = b;
	if (probe.picked && profile_each_sample(b, find, &probe, err))
		return -1;
	return probe.found;
}

/* If two files span the same time, prefer a complete one: it has the symbols and the counts. */
static bool covers(const struct profile *a, const struct profile *b)
{
	if (a->run.start_time == b->run.start_time && a->end.time == b->end.time)
		return profile_is_complete(a) || !profile_is_complete(b);
	return a->run.start_time <= b->run.start_time && a->end.time >= b->end.time;
}

int merge_compare(struct profile *first, struct profile *second, struct error *err)
{
	int shared;

	if (!have_one_command(first, second))
		return MERGE_APART;
	shared = first->run.start_time == second->run.start_time ? 1 :
		 share_a_sample(first, second, err);
	if (shared <= 0)
		return shared ?: MERGE_APART;
	if (covers(first, second))
		return MERGE_FIRST_COVERS;
	return covers(second, first) ? MERGE_SECOND_COVERS : MERGE_OVERLAP;
}
