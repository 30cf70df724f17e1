// SPDX-License-Identifier: GPL-2.0
#include "collect/store.h"

#include <unistd.h>

#include "base/text.h"
#include "collect/paths.h"
#include "collect/say.h"
#include "export/destination.h"
#include "output/report.h"
#include "output/script.h"

int store_prepare(struct store *store, const struct request *request, struct intake *intake,
		  struct error *err)
{
	store->request = request;
	store->intake = intake;
	if (request->delivery.live)
		return 0;
	if (request->perf_script && script_check(request->perf_script, err))
		return -1;
	return outfile_prepare(&store->file, request->out, NULL, getpid(), err);
}

int store_open(struct store *store, uint64_t start_time, struct error *err)
{
	const struct delivery *delivery = &store->request->delivery;
	struct outfile *file = &store->file;

	if (delivery->live) {
		store->file.fd = segment_memory(err);
		if (store->file.fd < 0 || intake_open(store->intake, -1, start_time, err))
			return -1;
		top_open(&store->top, store->intake);
		return 0;
	}
	if (outfile_create(&store->file, err))
		return -1;
	if (spool_open(file, err) ||
	    intake_open(store->intake, delivery->ring_ns ? -1 : file->spool.memory, start_time,
			err) ||
	    (!delivery->ring_ns && spool_tend(file, err))) {
		outfile_discard(file);
		return -1;
	}
	if (delivery->ring_ns)
		checkpoint_open(&store->checkpoint, file, &store->flight, store->intake);
	return 0;
}

uint64_t store_due(const struct store *store)
{
	if (store->request->delivery.live)
		return top_due(&store->top);
	return store->checkpoint.draft ? 0 : UINT64_MAX;
}

static int tend_flight(struct store *store, struct error *err)
{
	int rotated = flight_tend(&store->flight, store->intake, err);

	if (rotated > 0)
		checkpoint_rotate(&store->checkpoint);
	else if (!rotated)
		checkpoint_tend(&store->checkpoint);
	return rotated < 0 ? -1 : 0;
}

static int tend_file(struct store *store, bool is_being_copied, const char **end_cause,
		     struct error *err)
{
	uint64_t limit = store->request->delivery.data_limit;
	struct outfile *file = &store->file;

	if (store->spooled_time != store->intake->segment.end) {
		store->spooled_time = store->intake->segment.end;
		if (spool_tend(file, err))
			return -1;
		if (!is_being_copied)
			spool_trim(file);
	}
	if (limit && spool_size(file) >= limit) {
		say("the file has reached its -data-limit, which ends the collection.");
		*end_cause = "limit";
	} else if (spool_is_full(file)) {
		say_alert("%u MiB are waiting to be written, which ends the collection.",
			  SPOOL_MOST_KEPT >> 20);
		*end_cause = "limit";
	}
	return 0;
}

int store_tend(struct store *store, const char **end_cause, struct error *err)
{
	const struct delivery *delivery = &store->request->delivery;
	bool has_snapshots = snapshots_reap(&store->snapshots, false);
	int result;

	if (!delivery->live)
		return delivery->ring_ns ? tend_flight(store, err) :
					   tend_file(store, has_snapshots, end_cause, err);
	result = top_tend(&store->top, err);
	if (store->top.quit)
		*end_cause = "stop";
	return result;
}

int store_write_script(const struct outfile *file, const char *fields, struct error *err)
{
	char *path = xasprintf("%.*s.perf.data.script", (int)(strlen(file->path) - strlen(".tb7")),
			       file->path);
	struct destination destination;
	bool replaces = path_is_file(path);
	int result = destination_open(&destination, path, err);

	if (!result) {
		result = script_write(file->fd, file->path, fields, fileno(destination.out), err);
		result = destination_close(&destination, result, err);
	}
	if (!result)
		say("wrote %s%s.", quoted(path), replaces ? ", in place of the earlier one" : "");
	free(path);
	return result;
}

/* Naming can take a while, so the last samples go to the disk first. */
static void flush_last_samples(struct store *store)
{
	const struct segment *segment = &store->intake->segment;
	struct error ignored;

	recorder_flush(segment->recorder, segment->end, &ignored);
	if (!store->request->delivery.ring_ns) {
		spool_sync(&store->file, &ignored);
		return;
	}
	if (store->checkpoint.shown)
		checkpoint_tend(&store->checkpoint);
	checkpoint_close(&store->checkpoint);
}

static int complete_flight(struct store *store, const char *cause, struct error *err)
{
	struct outfile *file = &store->file;

	if (flight_finish(&store->flight, store->intake, cause, false, err) ||
	    flight_write(&store->flight, store->intake, file->spool.memory, err))
		return -1;
	spool_replace(file);
	return 0;
}

/* Naming reads the whole file, which memory has only if it is small. */
static int complete_file(struct store *store, const char *cause, struct error *err)
{
	const struct segment *segment = &store->intake->segment;
	struct outfile *file = &store->file;
	struct error ignored;
	int result;

	if (!file->spool.dropped) {
		result = intake_finish(store->intake, segment, cause, false, err);
		if (result)
			spool_sync(file, &ignored);
		return result;
	}
	result = spool_sync(file, err) ?: segment_redirect(segment, file->fd, err) ?:
		 intake_finish(store->intake, segment, cause, false, err);
	if (result)
		return result;
	spool_adopt(file);
	return segment_redirect(segment, file->spool.memory, err);
}

static int finish_file(struct store *store, const char *cause, struct error *err)
{
	const char *fields = store->request->perf_script;
	int result;

	if (!store->flushed)
		flush_last_samples(store);
	store->flushed = true;
	if (!store->completed) {
		result = store->request->delivery.ring_ns ? complete_flight(store, cause, err) :
							    complete_file(store, cause, err);
		if (result)
			return result;
		store->completed = true;
	}
	result = spool_sync(&store->file, err);
	if (result)
		return result;
	store->only_client_lacks = outfile_finish(&store->file, err);
	if (store->only_client_lacks)
		return SPOOL_UNSAVED;
	return fields ? store_write_script(&store->file, fields, err) : 0;
}

int store_finish(struct store *store, const char *cause, struct error *err)
{
	int result = 0;

	if (store->request->delivery.live) {
		result = cause ? top_finish(&store->top, err) : 0;
		top_free(&store->top);
	} else if (cause) {
		result = finish_file(store, cause, err);
	} else {
		outfile_discard(&store->file);
	}
	snapshots_reap(&store->snapshots, true);
	return result;
}

/* A client that has all of the result rescues it on its own machine. */
bool store_rescue(struct store *store, struct error *err)
{
	return store->only_client_lacks || spool_rescue(&store->file, err);
}

char *store_words(const struct store *store)
{
	const struct outfile *file = &store->file;
	struct error err;
	char *text = NULL;
	size_t size;
	FILE *out;

	if (store->request->delivery.live)
		return xstrdup("");
	if (file->discarded)
		return xasprintf("sep: cancelled the collection, and removed %s.\n",
				 quoted(file->path));
	out = open_memstream(&text, &size);
	if (!out)
		xmalloc_failed(0);
	if (report_closing(file->fd, file->path, out, &err))
		fprintf(out, "sep: %s\n", err.text);
	fclose(out);
	return text;
}

/* The status is a chunk that refers to nothing, so a flight recorder's file can take a copy. */
int store_program_status(struct store *store, int wait_status, struct error *err)
{
	const struct segment *segment = &store->intake->segment;
	uint64_t size = segment_size(segment);

	if (recorder_program_status(segment->recorder, wait_status, err))
		return -1;
	if (!store->request->delivery.ring_ns)
		return 0;
	return segment_copy(segment, size, segment_size(segment), store->file.spool.memory, err);
}

int store_sync(struct store *store, struct error *err)
{
	int result = store->file.spool.open ? spool_sync(&store->file, err) : 0;

	if (result == SPOOL_UNSAVED)
		spool_rescue(&store->file, err);
	return result ? -1 : 0;
}

void store_close(struct store *store)
{
	checkpoint_close(&store->checkpoint);
	segment_close(&store->flight.previous);
	outfile_close(&store->file);
}
