// SPDX-License-Identifier: GPL-2.0
/* The description of a merged file: its run, moments, notices and end. */
#include "profile/merge.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#include "profile/merging.h"

#define MOST_LISTED 4

/* At @time, @step more inputs are sampling. */
struct turn {
	uint64_t time;
	int step;
};

void merge_notice(struct merge *merge, const char *code, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	tb7_add(merge->writer, TB7_NOTICES, &(struct tb7_notice){ code, text });
	free(text);
}

/* The clock of the input that began first becomes everyone's. */
static void align_times(struct merge *merge)
{
	const struct profile *first = merge->inputs[0].profile;

	for_each_input(input, merge)
		if (!merge->joint && input->profile->run.wall_time < first->run.wall_time)
			first = input->profile;
	merge->run = first->run;
	merge->end = first->end;
	for_each_input(input, merge) {
		const struct profile *profile = input->profile;

		if (!merge->joint)
			input->shift = first->run.start_time - profile->run.start_time +
				       profile->run.wall_time - first->run.wall_time;
		if (profile->end.time + input->shift >= merge->end.time) {
			merge->end = profile->end;
			merge->end.time += input->shift;
		}
	}
	if (merge->from > merge->run.start_time) {
		merge->run.wall_time += merge->from - merge->run.start_time;
		merge->run.start_time = merge->from;
	}
	merge->run.tick = MERGE_TICK_NS;
}

static const char *run_text(const struct merge_input *input, size_t member)
{
	return *(const char *const *)((const char *)&input->profile->run + member);
}

/* The first few different values of a text of the inputs' runs. */
static const char *list_texts(struct merge *merge, size_t member)
{
	const char *seen[MOST_LISTED], *kept;
	char *list = xstrdup("");
	size_t count = 0;

	for_each_input(input, merge) {
		const char *text = run_text(input, member);
		size_t i = 0;

		while (i < count && strcmp(seen[i], text) != 0)
			i++;
		if (i < count || !text[0])
			continue;
		list = reconcat(list, list, count ? ", " : "", count < MOST_LISTED ? text : "...",
				NULL);
		if (count == MOST_LISTED)
			break;
		seen[count++] = text;
	}
	kept = profile_keep(merge->inputs[0].profile, list);
	free(list);
	return kept;
}

#define LIST_TEXTS(merge, member) \
	((merge)->run.member = list_texts(merge, offsetof(struct tb7_run, member)))

static void write_run(struct merge *merge)
{
	const struct profile *first = merge->inputs[0].profile;
	struct tb7_run *run = &merge->run;

	LIST_TEXTS(merge, version);
	LIST_TEXTS(merge, host);
	LIST_TEXTS(merge, kernel);
	LIST_TEXTS(merge, machine);
	LIST_TEXTS(merge, cpu);
	LIST_TEXTS(merge, engine);
	LIST_TEXTS(merge, engine_reason);
	LIST_TEXTS(merge, target_cgroup);
	for_each_input(input, merge) {
		const struct tb7_run *own = &input->profile->run;

		if (strcmp(own->boot_id, run->boot_id) != 0)
			run->boot_id = "";
		if (strcmp(own->analysis, run->analysis) != 0)
			run->analysis = "";
		if (!strcmp(run->stacks, "none"))
			run->stacks = own->stacks;
		if (!own->target_pid)
			run->target_pid = 0;
	}
	tb7_add(merge->writer, TB7_RUN, run);
	for (size_t i = 0; i < first->arguments.count; i++)
		tb7_add(merge->writer, TB7_ARGUMENTS,
			&(struct tb7_argument){ first->arguments.items[i] });
}

static int compare_notices(const void *left, const void *right)
{
	const struct tb7_notice *a = left, *b = right;

	return strcmp(a->code, b->code) ?: strcmp(a->text, b->text);
}

static void write_notices(struct merge *merge)
{
	ARRAY(struct tb7_notice) all = {};

	for_each_input(input, merge) {
		const struct profile *profile = input->profile;
		size_t number = (size_t)(input - merge->inputs) + 1;

		for (size_t i = 0; i < profile->notices.count; i++)
			*array_push(&all) = profile->notices.items[i];
		if (!profile_is_complete(profile))
			merge_notice(merge, "incomplete",
				     "file %zu of %zu, from %s, is incomplete. It adds only its first %.1f s.",
				     number, merge->count, profile->run.host,
				     profile_seconds(profile, profile->end.time));
		if (strcmp(merge->run.stacks, "none") != 0 && !strcmp(profile->run.stacks, "none"))
			merge_notice(merge, "merged_stacks",
				     "file %zu of %zu, from %s, has no stacks, so its samples have no callers.",
				     number, merge->count, profile->run.host);
	}
	array_sort(all.items, all.count, sizeof(*all.items), compare_notices);
	for (size_t i = 0; i < all.count; i++)
		if (!i || compare_notices(&all.items[i - 1], &all.items[i]))
			tb7_add(merge->writer, TB7_NOTICES, &all.items[i]);
	free(all.items);
}

static int compare_turns(const void *a, const void *b)
{
	return compare_u64(((const struct turn *)a)->time, ((const struct turn *)b)->time);
}

/* The merged file is paused whenever no input is sampling, as between two runs. */
static void write_pauses(struct merge *merge)
{
	ARRAY(struct turn) turns = {};
	bool paused = false;
	int sampling = 0;

	for_each_input(input, merge) {
		const struct profile *profile = input->profile;
		int on = 1;

		*array_push(&turns) = (struct turn){ profile->run.start_time + input->shift, 1 };
		for (size_t i = 0; i < profile->moments.count; i++) {
			const struct tb7_moment *moment = &profile->moments.items[i];

			if (moment->kind != (on ? TB7_MOMENT_PAUSE : TB7_MOMENT_RESUME))
				continue;
			on = !on;
			*array_push(&turns) =
				(struct turn){ moment->time + input->shift, on ? 1 : -1 };
		}
		*array_push(&turns) = (struct turn){ profile->end.time + input->shift, -on };
	}
	array_sort(turns.items, turns.count, sizeof(*turns.items), compare_turns);
	for (size_t i = 0; i + 1 < turns.count; i++) {
		uint64_t time = MAX(turns.items[i].time, merge->from);

		sampling += turns.items[i].step;
		if (turns.items[i + 1].time <= time || paused == !sampling)
			continue;
		paused = !sampling;
		tb7_add(merge->writer, TB7_MOMENTS, &(struct tb7_moment){
			.kind = paused ? TB7_MOMENT_PAUSE : TB7_MOMENT_RESUME, .time = time });
	}
	free(turns.items);
}

static int compare_moments(const void *a, const void *b)
{
	return compare_u64(((const struct tb7_moment *)a)->time,
			   ((const struct tb7_moment *)b)->time);
}

static void write_moments(struct merge *merge)
{
	bool *down = xcalloc(TB7_MAX_CPU + 1, sizeof(*down));	/* at merge->from */

	ARRAY(struct tb7_moment) all = {};

	for_each_input(input, merge) {
		for (size_t i = 0; i < input->profile->moments.count; i++) {
			struct tb7_moment moment = input->profile->moments.items[i];

			moment.time += input->shift;
			if (moment.kind == TB7_MOMENT_PAUSE || moment.kind == TB7_MOMENT_RESUME)
				continue;
			if (moment.time >= merge->from)
				*array_push(&all) = moment;
			else if (moment.kind != TB7_MOMENT_MARK)
				down[moment.cpu] = moment.kind == TB7_MOMENT_CPU_DOWN;
		}
	}
	for (unsigned int cpu = 0; cpu <= TB7_MAX_CPU; cpu++)
		if (down[cpu])
			tb7_add(merge->writer, TB7_MOMENTS,
				&(struct tb7_moment){ TB7_MOMENT_CPU_DOWN, merge->from, cpu, "" });
	array_sort(all.items, all.count, sizeof(*all.items), compare_moments);
	for (size_t i = 0; i < all.count; i++)
		tb7_add(merge->writer, TB7_MOMENTS, &all.items[i]);
	free(all.items);
	free(down);
}

/* A job has failed if any of its programs has. */
static void write_end(struct merge *merge)
{
	struct tb7_program program = {};
	bool launched = false;

	for_each_input(input, merge) {
		launched |= input->profile->has_program;
		if (!program.wait_status)
			program.wait_status = (uint32_t)input->profile->program_status;
	}
	tb7_add(merge->writer, TB7_END, &merge->end);
	if (launched)
		tb7_add(merge->writer, TB7_PROGRAM, &program);
	tb7_write(merge->writer, NULL, 0);
}

static int write_all(struct merge *merge, struct error *err)
{
	align_times(merge);
	/* profile_open() has found what names there are. Segments are joined without them. */
	merge->end.flags &= merge->joint ? TB7_END_UNNAMED : 0;
	write_run(merge);
	if (merge_events(merge, err) || merge_totals(merge, err))
		return -1;
	write_notices(merge);
	write_pauses(merge);
	write_moments(merge);
	merge_facts(merge);
	if (merge_samples(merge, err))
		return -1;
	write_end(merge);
	return tb7_writer_check(merge->writer, err);
}

static int run_merge(struct merge *merge, struct profile *const *profiles, int out,
		     struct error *err)
{
	int result;

	for (size_t i = 0; i < merge->count; i++)
		if (!profiles[i]->has_run)
			return error_set(err, STATUS_FAILED,
					 "file %zu of %zu ends before it describes its collection. Leave it out.",
					 i + 1, merge->count);
	merge->inputs = xcalloc(merge->count, sizeof(*merge->inputs));
	for (size_t i = 0; i < merge->count; i++)
		merge->inputs[i].profile = profiles[i];
	merge->writer = tb7_writer_new(out);
	result = write_all(merge, err);
	tb7_writer_free(merge->writer);
	for_each_input(input, merge) {
		free(input->processes);
		free(input->threads);
		free(input->process_spans);
		free(input->thread_spans);
	}
	free(merge->inputs);
	free(merge->events.items);
	return result;
}

int merge_profiles(struct profile *const *profiles, size_t count, int out, struct error *err)
{
	return run_merge(&(struct merge){ .count = count }, profiles, out, err);
}

int merge_segments(struct profile *const *profiles, size_t count, const struct merge_joint *joint,
		   int out, struct error *err)
{
	return run_merge(&(struct merge){ .count = count, .joint = joint, .from = joint->from },
			 profiles, out, err);
}
