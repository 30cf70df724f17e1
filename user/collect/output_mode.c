// SPDX-License-Identifier: GPL-2.0
#include "collect/output_mode.h"

#include <fnmatch.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "collect/result/remote_sink.h"
#include "export/atomic_file.h"
#include "export/perf_script.h"
#include "report/kinds.h"
#include "sys/paths.h"

int output_prepare(struct output *output, const struct request *request, struct pipeline *pipeline,
		   struct error *err)
{
	output->request = request;
	output->pipeline = pipeline;
	if (request->delivery.live)
		return 0;
	if (request->perf_script && script_check(request->perf_script, err))
		return -1;
	if (request->remote)
		return remote_sink_prepare(request->remote, &output->file);
	return result_file_prepare(&output->file, request->out, NULL, getpid(), err);
}

int output_open(struct output *output, uint64_t start_time, struct error *err)
{
	const struct delivery *delivery = &output->request->delivery;
	struct result_file *file = &output->file;

	if (delivery->live) {
		file->fd = segment_memory(err);
		return file->fd < 0 ? -1 :
				      top_open(&output->top, output->pipeline, start_time, err);
	}
	if (result_file_create(&output->file, err))
		return -1;
	if (spool_open(file, err) ||
	    pipeline_open(output->pipeline, delivery->ring_ns ? -1 : file->spool.memory, start_time,
			  err) ||
	    (!delivery->ring_ns && spool_poll(file, err))) {
		result_file_discard(file);
		return -1;
	}
	if (delivery->ring_ns)
		checkpoint_open(&output->checkpoint, file, &output->flight, output->pipeline);
	return 0;
}

uint64_t output_due(const struct output *output)
{
	if (output->request->delivery.live)
		return top_due(&output->top);
	return output->checkpoint.replacement ? 0 : NEVER;
}

static int poll_flight(struct output *output, struct error *err)
{
	int rotated = flight_poll(&output->flight, output->pipeline, err);

	if (rotated > 0)
		checkpoint_rotate(&output->checkpoint);
	else if (!rotated)
		checkpoint_poll(&output->checkpoint);
	return rotated < 0 ? -1 : 0;
}

static int poll_file(struct output *output, bool is_being_copied, const char **end_cause,
		     struct error *err)
{
	uint64_t limit = output->request->delivery.data_limit;
	struct result_file *file = &output->file;

	if (output->spooled_time != output->pipeline->segment.end) {
		output->spooled_time = output->pipeline->segment.end;
		if (spool_poll(file, err))
			return -1;
		if (!is_being_copied)
			spool_trim(file);
	}
	if (limit && spool_size(file) >= limit) {
		log_info("the file has reached its -data-limit, which ends the collection.");
		*end_cause = "limit";
	} else if (spool_is_full(file)) {
		log_alert("%u MiB are waiting to be written, which ends the collection.",
			  SPOOL_MOST_KEPT >> 20);
		*end_cause = "limit";
	}
	return 0;
}

int output_poll(struct output *output, const char **end_cause, struct error *err)
{
	const struct delivery *delivery = &output->request->delivery;
	bool has_snapshots = snapshots_reap(&output->snapshots, false);
	int result;

	if (!delivery->live)
		return delivery->ring_ns ? poll_flight(output, err) :
					   poll_file(output, has_snapshots, end_cause, err);
	result = top_poll(&output->top, err);
	if (output->top.quit)
		*end_cause = "stop";
	return result;
}

int output_write_script(const struct result_file *file, const char *fields, bool native,
			struct error *err)
{
	char __autofree *path = xasprintf("%.*s.perf.data.script",
					  (int)(strlen(file->path) - strlen(".tb7")), file->path);
	struct atomic_file destination;
	bool replaces = path_is_file(path);
	int result = atomic_file_open(&destination, path, err);

	if (!result) {
		result = script_write(file->fd, file->path, fields, native, fileno(destination.out),
				      err);
		result = atomic_file_close(&destination, result, err);
	}
	if (!result)
		log_info("wrote %s%s.", quoted(path), replaces ? ", in place of the earlier one" : "");
	return result;
}

/* Symbolization can take a while, so the last samples go to the disk first. */
static void flush_last_samples(struct output *output)
{
	const struct segment *segment = &output->pipeline->segment;
	struct error ignored;

	recorder_flush(segment->recorder, segment->end, &ignored);
	if (!output->request->delivery.ring_ns) {
		spool_sync(&output->file, &ignored);
		return;
	}
	if (output->checkpoint.current)
		checkpoint_poll(&output->checkpoint);
	checkpoint_close(&output->checkpoint);
}

static int complete_flight(struct output *output, const char *cause, struct error *err)
{
	struct result_file *file = &output->file;

	if (flight_finish(&output->flight, output->pipeline, cause, false, err) ||
	    flight_write(&output->flight, output->pipeline, file->spool.memory, err))
		return -1;
	spool_replace(file);
	return 0;
}

/* Symbolization reads the whole file, which is in memory only if it is small. */
static int complete_file(struct output *output, const char *cause, struct error *err)
{
	struct segment *segment = &output->pipeline->segment;
	struct result_file *file = &output->file;
	struct error ignored;
	int result;

	if (!file->spool.dropped) {
		result = pipeline_finish(output->pipeline, segment, cause, false, err);
		if (result)
			spool_sync(file, &ignored);
		return result;
	}
	result = spool_sync(file, err) ?: segment_redirect(segment, file->fd, err) ?:
		 pipeline_finish(output->pipeline, segment, cause, false, err);
	if (result)
		return result;
	spool_adopt(file);
	return segment_redirect(segment, file->spool.memory, err);
}

static int finish_file(struct output *output, const char *cause, struct error *err)
{
	const char *fields = output->request->perf_script;
	int result;

	if (!output->flushed)
		flush_last_samples(output);
	output->flushed = true;
	if (!output->completed) {
		result = output->request->delivery.ring_ns ? complete_flight(output, cause, err) :
							     complete_file(output, cause, err);
		if (result)
			return result;
		output->completed = true;
	}
	result = spool_sync(&output->file, err);
	if (result)
		return result;
	output->only_client_lacks = result_file_finish(&output->file, err);
	if (output->only_client_lacks)
		return SPOOL_UNSAVED;
	if (!fields)
		return 0;
	return output_write_script(&output->file, fields, output->request->delivery.native, err);
}

int output_finish(struct output *output, const char *cause, struct error *err)
{
	int result = 0;

	if (output->request->delivery.live) {
		result = cause ? top_finish(&output->top, err) : 0;
		segment_close(&output->pipeline->segment);
		top_free(&output->top);
	} else if (cause) {
		result = finish_file(output, cause, err);
	} else {
		result_file_discard(&output->file);
	}
	snapshots_reap(&output->snapshots, true);
	return result;
}

/* What tells a report to read the whole job, after a space. To be freed. */
static char *job_words(const struct request *request, const char *path)
{
	char __autofree *typed = NULL, *word = NULL;

	/* A report finds the newest job by itself, here or in a folder of -r here. */
	if (!request->out || !strchr(path, '/') ||
	    !fnmatch("*/" RANK_PREFIX "*", path, FNM_PATHNAME))
		return xstrdup("");
	if (request->folder)
		return concat(" -r ", quoted(request->folder), NULL);
	/* A name that was kept as typed may be this rank's alone. */
	typed = result_file_path(request->out);
	word = strcmp(typed, path) ? result_file_stem(request->out) : path_sibling(path, "");
	return concat(" ", quoted(word), NULL);
}

static void print_job(const struct output *output, FILE *out)
{
	struct job_rank rank = job_rank_of_self();
	char __autofree *words = NULL;

	if (!job_has_others(&rank) || output->request->remote)
		return;
	words = job_words(output->request, output->file.path);
	fprintf(out, "\nThat is rank %u alone. For the whole job: sep -report %s%s\n", rank.rank,
		output->request->counting ? "counts" : "ranks", words);
}

char *output_closing_text(const struct output *output)
{
	const struct result_file *file = &output->file;
	struct error err;
	char *text = NULL;
	size_t size;
	FILE *out;

	if (output->request->delivery.live)
		return xstrdup("");
	if (file->discarded)
		return xasprintf("sep: cancelled the collection, and removed %s.\n",
				 quoted(file->path));
	out = open_memstream(&text, &size);
	if (!out)
		xmalloc_failed(0);
	if (output->request->delivery.no_summary ?
	    report_closing_briefly(file->fd, file->path, out, &err) :
	    report_closing(file->fd, file->path, output->request->delivery.native, out, &err))
		fprintf(out, "sep: %s\n", err.text);
	print_job(output, out);
	fclose(out);
	return text;
}

/* The status is a chunk that refers to nothing, so a flight recorder's file can take a copy. */
int output_program_status(struct output *output, int wait_status, struct error *err)
{
	const struct segment *segment = &output->pipeline->segment;
	uint64_t size = file_size(segment->fd);
	int errnum;

	if (output->request->delivery.live)
		return 0;
	if (recorder_program_status(segment->recorder, wait_status, err))
		return -1;
	if (!output->request->delivery.ring_ns)
		return 0;
	errnum = file_copy(segment->fd, &size, file_size(segment->fd), output->file.spool.memory);
	return errnum ? segment_refuse_write(errnum, err) : 0;
}

int output_sync(struct output *output, struct error *err)
{
	int result = output->file.spool.open ? spool_sync(&output->file, err) : 0;

	if (result == SPOOL_UNSAVED)
		spool_rescue(&output->file, err);
	return result ? -1 : 0;
}

void output_close(struct output *output)
{
	checkpoint_close(&output->checkpoint);
	segment_close(&output->flight.previous);
	result_file_close(&output->file);
}
