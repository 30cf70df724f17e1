// SPDX-License-Identifier: GPL-2.0
/* Runs a merge, and writes the merged file's run. */
#include "merge/merge.h"

#include "base/log.h"
#include "merge/internal.h"
#include "sys/scratch.h"

#define MOST_LISTED 4

/* Shifts all inputs to the clock of the one that began first. */
static void align_times(struct merge *merge)
{
	const struct tb7_run *first = &merge->inputs[0].run;

	for_each_input(input, merge)
		if (!merge->boundary && input->run.wall_time < first->wall_time)
			first = &input->run;
	merge->run = *first;
	for_each_input(input, merge)
		if (!merge->boundary)
			input->shift = first->start_time - input->run.start_time +
				       input->run.wall_time - first->wall_time;
	if (merge->from > merge->run.start_time) {
		merge->run.wall_time += merge->from - merge->run.start_time;
		merge->run.start_time = merge->from;
	}
	merge->run.tick = MERGE_TICK_NS;
}

static const char *run_text(const struct merge_input *input, size_t member)
{
	return *(const char *const *)((const char *)&input->run + member);
}

/* Joins the first few distinct values that the inputs have for one text of struct tb7_run. */
static const char *list_texts(struct merge *merge, size_t member)
{
	const char *seen[MOST_LISTED];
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
	return profile_adopt(merge->pool, list);
}

#define LIST_TEXTS(merge, member) \
	((merge)->run.member = list_texts(merge, offsetof(struct tb7_run, member)))

static void write_run(struct merge *merge)
{
	struct tb7_run *run = &merge->run;

	LIST_TEXTS(merge, version);
	LIST_TEXTS(merge, host);
	LIST_TEXTS(merge, kernel);
	LIST_TEXTS(merge, machine);
	LIST_TEXTS(merge, cpu);
	LIST_TEXTS(merge, vector_isa);
	LIST_TEXTS(merge, engine);
	LIST_TEXTS(merge, engine_reason);
	LIST_TEXTS(merge, target_cgroup);
	LIST_TEXTS(merge, stack_method);
	LIST_TEXTS(merge, copy_reason);
	for_each_input(input, merge) {
		const struct tb7_run *own = &input->run;

		if (strcmp(own->boot_id, run->boot_id) != 0)
			run->boot_id = "";
		if (strcmp(own->analysis, run->analysis) != 0)
			run->analysis = "";
		/* One CPU's formulas must not be applied to another's counts. */
		if (strcmp(own->event_table, run->event_table) != 0 ||
		    (own->nr_cpus > own->nr_cores) != (run->nr_cpus > run->nr_cores))
			run->event_table = "";
		if (strcmp(own->metrics, run->metrics) != 0)
			run->metrics = "";
		if (!strcmp(run->stacks, "none"))
			run->stacks = own->stacks;
		if (!own->target_pid)
			run->target_pid = 0;
	}
	tb7_add(merge->writer, TB7_RUN, run);
}

static void source_close(const struct merge *merge, struct merge_source *source)
{
	input_close_profile(merge, source->profile);
	free(source->numbers.processes.items);
	free(source->numbers.threads.items);
	for (size_t kind = 0; kind < TB7_NR_TABLES; kind++)
		free(source->numbers.shared[kind]);
	free(source->offsets);
	*source = (struct merge_source){};
}

static int copy_file(struct merge *merge, struct merge_source *source,
		     const struct merge_source *earlier, struct error *err)
{
	source->profile = input_open_profile(merge, source->input, true, err);
	if (!source->profile || merge_input_check(merge, source->input, source->profile, err))
		return -1;
	if (source->input == merge->inputs)
		array_for_each(word, &source->profile->arguments)
			tb7_add(merge->writer, TB7_ARGUMENTS, &(struct tb7_argument){ *word });
	merge_notices_add(merge, source);
	merge_history_add(merge, source);
	merge_tasks(merge, source, earlier);
	merge_modules(merge, source);
	merge_code(merge, source);
	return merge_samples(merge, source, err) ?: merge_totals_add(merge, source, err);
}

static int copy_files(struct merge *merge, struct error *err)
{
	struct merge_source earlier = {};
	int failed = 0;

	for (size_t i = 0; i < merge->count && !failed && !tb7_writer_errno(merge->writer); i++) {
		struct merge_source source = { .input = &merge->inputs[i] };

		merge_show_progress(merge, "merging", i);
		failed = copy_file(merge, &source, earlier.profile ? &earlier : NULL, err);
		source_close(merge, &earlier);
		earlier = source;
		/* Only a segment goes on from the one before. */
		if (!merge->boundary)
			source_close(merge, &earlier);
	}
	source_close(merge, &earlier);
	return failed;
}

static int write_all(struct merge *merge, struct error *err)
{
	int failed;

	align_times(merge);
	write_run(merge);
	failed = merge_events(merge, err);
	merge_totals_begin(merge);
	failed = failed ?: copy_files(merge, err);
	merge_modules_finish(merge);
	merge_code_finish(merge);
	merge_samples_finish(merge);
	merge_totals_finish(merge);
	merge_notices_finish(merge);
	merge_history_finish(merge);
	if (!failed)
		tb7_write(merge->writer, NULL, 0);
	return failed;
}

int merge_write(struct merge *merge, struct error *err)
{
	uint64_t size = 0;
	int fd, failed;

	for_each_input(input, merge)
		size += input->size;
	fd = scratch_open(size, err);
	if (fd < 0)
		return -1;
	merge->writer = tb7_writer_new(fd);
	failed = write_all(merge, err);
	log_clear_progress();
	if (!failed && tb7_writer_errno(merge->writer))
		failed = scratch_failed(tb7_writer_errno(merge->writer), err);
	tb7_writer_free(merge->writer);
	if (failed)
		close_fd(&fd);
	return fd;
}

int merge_segments(struct profile *const *profiles, size_t count,
		   const struct merge_boundary *boundary, int out, struct error *err)
{
	const struct merge_files files = merge_files_of(profiles, count);
	struct merge *merge = merge_read_inputs(&files, boundary, err);
	int failed;

	if (!merge)
		return -1;
	merge->writer = tb7_writer_new(out);
	failed = write_all(merge, err) ?: tb7_writer_check(merge->writer, err);
	tb7_writer_free(merge->writer);
	merge_free(merge);
	return failed;
}
