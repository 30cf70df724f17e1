// SPDX-License-Identifier: GPL-2.0
/* The first reading of a merge's files, which finds what must be known before any is copied. */
#include <sys/param.h>

#include "base/log.h"
#include "base/text.h"
#include "merge/content.h"
#include "merge/internal.h"
#include "profile/counts.h"
#include "profile/stack.h"

struct survey {
	const struct profile *profile;
	struct merge_input *input;
};

static const char *pooled(struct merge *merge, const char *text)
{
	uint32_t number = idmap_get_text(&merge->pooled, text);

	if (number == merge->pooled_texts.count)
		*array_push(&merge->pooled_texts) = profile_keep(merge->pool, text);
	return merge->pooled_texts.items[number];
}

static void keep_row(struct merge *merge, enum tb7_table_kind kind, void *copy, const void *row)
{
	const struct tb7_schema *schema = &tb7_schemas[kind];
	union tb7_cell *cells = memcpy(copy, row, schema->nr_columns * sizeof(*cells));

	for (unsigned int i = 0; i < schema->nr_columns; i++)
		if (schema->encodings[i] == TB7_TEXT)
			cells[i].text = pooled(merge, cells[i].text);
}

static uint32_t number_command(struct merge *merge, const struct profile *profile)
{
	struct idmap_key key;

	__autofree ARRAY(uint64_t) words = {};

	*array_push(&words) = profile->run.target_pid;
	*array_push(&words) = content_of_text(profile->run.boot_id);
	*array_push(&words) = content_of_text(profile->run.host);
	array_for_each(word, &profile->arguments)
		*array_push(&words) = content_of_text(*word);
	key = content_of(words.items, words.count * sizeof(*words.items));
	return idmap_get(&merge->commands, key.first, key.second);
}

static void extend_span(struct span *span, uint64_t time)
{
	span->first = MIN(span->first ?: time, time);
	span->last = MAX(span->last, time);
}

static void survey_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	const struct survey *survey = context;
	const struct profile *profile = survey->profile;
	struct merge_input *input = survey->input;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		const struct profile_thread *thread = &profile->threads.items[sample->thread];
		uint64_t time = sample->time * profile->run.tick;

		input->events[sample->event].samples += !(sample->flags & TB7_SAMPLE_IDLE);
		if (time > profile->run.start_time &&
		    (!input->first.time || time < input->first.time))
			input->first = sample_key_of(profile, sample);
		if (!input->process_spans)
			continue;
		extend_span(&input->process_spans[thread->process], time);
		extend_span(&input->thread_spans[thread->first], time);
	}
}

static int survey_file(struct merge *merge, struct merge_input *input, struct profile *profile,
		       struct error *err)
{
	if (!profile->has_run)
		return error_set(err, STATUS_FAILED,
				 "%s ends before it describes its collection. Leave it out.",
				 merge_input_name(merge, input));
	keep_row(merge, TB7_RUN, &input->run, &profile->run);
	tb7_reader_tail(profile->reader, &input->size);
	input->end_time = profile->end.time;
	input->command = number_command(merge, profile);
	input->is_complete = profile_is_complete(profile);
	input->is_estimated = counts_estimated(profile);
	input->nr_cpus = profile->cpus.count;
	input->nr_events = profile->events.count;
	input->events = xcalloc(input->nr_events, sizeof(*input->events));
	for (size_t i = 0; i < input->nr_events; i++) {
		keep_row(merge, TB7_EVENTS, &input->events[i].row, &profile->events.items[i]);
		input->events[i].has_stacks = profile_event_has_stacks(profile, i);
		input->is_multiplexed |= counts_running_share(profile, i, NULL) < 1;
	}
	if (merge->boundary) {
		input->process_spans = xcalloc(profile->processes.count, sizeof(struct span));
		input->thread_spans = xcalloc(profile->threads.count, sizeof(struct span));
	}
	return recorded_each_sample(profile, survey_samples, &(struct survey){ profile, input },
				    err);
}

struct merge *merge_read_inputs(const struct merge_files *files,
				const struct merge_boundary *boundary, struct error *err)
{
	struct merge *merge = xcalloc(1, sizeof(*merge));
	int failed = 0;

	*merge = (struct merge){
		files, xcalloc(files->count, sizeof(*merge->inputs)), files->count, boundary,
		.from = boundary ? boundary->from : 0,
		.pool = profile_new(),
		.progress_due = files->names ? monotonic_ns() + 500 * NSEC_PER_MSEC : NEVER,
	};
	for (size_t i = 0; i < files->count && !failed; i++) {
		struct merge_input *input = &merge->inputs[i];
		struct profile *profile;

		input->index = i;
		merge_show_progress(merge, "checking", i);
		profile = input_open_profile(merge, input, false, err);
		failed = !profile || survey_file(merge, input, profile, err);
		input_close_profile(merge, profile);
	}
	if (files->names)
		log_clear_progress();
	if (!failed)
		return merge;
	merge_free(merge);
	return NULL;
}

struct merge *merge_new(const struct merge_files *files, struct error *err)
{
	return merge_read_inputs(files, NULL, err);
}

void merge_input_free(struct merge_input *input)
{
	free(input->events);
	free(input->process_spans);
	free(input->thread_spans);
}

void merge_free(struct merge *merge)
{
	if (!merge)
		return;
	for_each_input(input, merge)
		merge_input_free(input);
	free(merge->inputs);
	profile_free(merge->pool);
	idmap_free(&merge->pooled);
	idmap_free(&merge->commands);
	idmap_free(&merge->tasks);
	free(merge->pooled_texts.items);
	free(merge->events.items);
	free(merge);
}

static struct profile *lend(void *profiles, size_t index, bool with_symbols __attribute__((unused)),
			    struct error *err __attribute__((unused)))
{
	return ((struct profile **)profiles)[index];
}

static void take_back(void *profiles __attribute__((unused)),
		      struct profile *profile __attribute__((unused)))
{
}

struct merge_files merge_files_of(struct profile *const *profiles, size_t count)
{
	return (struct merge_files){ count, NULL, lend, take_back, (void *)profiles };
}

const char *merge_input_name(const struct merge *merge, const struct merge_input *input)
{
	const struct merge_files *files = merge->files;
	char *name = xasprintf("file %zu of %zu", input->index + 1, files->count);

	if (files->names)
		text_append(&name, " ", "(%s)", quoted(files->names[input->index]));
	return profile_adopt(merge->pool, name);
}

/* It may have grown, if its collector is still running. */
int merge_input_check(const struct merge *merge, const struct merge_input *input,
		      const struct profile *profile, struct error *err)
{
	bool is_same = profile->has_run && profile->run.start_time == input->run.start_time &&
		       profile->events.count == input->nr_events &&
		       profile->cpus.count <= input->nr_cpus;

	for (size_t i = 0; is_same && i < input->nr_events; i++)
		is_same = profile->events.items[i].kind == input->events[i].row.kind &&
			  !strcmp(profile->events.items[i].name, input->events[i].row.name);
	if (is_same)
		return 0;
	return error_set(err, STATUS_FAILED, "%s changed while it was read. Try again.",
			 merge_input_name(merge, input));
}

void merge_show_progress(struct merge *merge, const char *doing, size_t done)
{
	if (monotonic_ns() < merge->progress_due)
		return;
	log_progress("sep: %s file %zu of %zu", doing, done + 1, merge->count);
	merge->progress_due = monotonic_ns() + 100 * NSEC_PER_MSEC;
}
