// SPDX-License-Identifier: GPL-2.0
#include "collect/store.h"

#include <unistd.h>

#include "base/text.h"
#include "collect/say.h"
#include "collect/setup.h"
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

/* Until a flight recorder ends, its file only says so. */
static int write_stand_in(const struct store *store, uint64_t start_time, struct error *err)
{
	const struct intake *intake = store->intake;
	struct recorder *recorder = setup_recorder(store->file.fd, intake->source, store->request,
						   start_time, err);
	int result;

	if (!recorder)
		return -1;
	recorder_notice(recorder, "ring_buffer",
			"a collection with -ring-buffer writes its samples only when it ends. While it runs, 'sep -snapshot' saves them.");
	result = recorder_flush(recorder, start_time, err);
	recorder_free(recorder);
	return result;
}

int store_open(struct store *store, uint64_t start_time, struct error *err)
{
	const struct delivery *delivery = &store->request->delivery;

	if (delivery->live) {
		store->file.fd = segment_memory(err);
		if (store->file.fd < 0 || intake_open(store->intake, -1, start_time, err))
			return -1;
		top_open(&store->top, store->intake);
		return 0;
	}
	if (outfile_create(&store->file, err))
		return -1;
	if ((delivery->ring_ns && write_stand_in(store, start_time, err)) ||
	    intake_open(store->intake, delivery->ring_ns ? -1 : store->file.fd, start_time, err)) {
		outfile_discard(&store->file);
		return -1;
	}
	return 0;
}

uint64_t store_due(const struct store *store)
{
	return store->request->delivery.live ? top_due(&store->top) : UINT64_MAX;
}

int store_tend(struct store *store, const char **end_cause, struct error *err)
{
	const struct delivery *delivery = &store->request->delivery;
	int result = 0;

	snapshots_reap(&store->snapshots, false);
	if (delivery->live) {
		result = top_tend(&store->top, err);
		if (store->top.quit)
			*end_cause = "stop";
	} else if (delivery->ring_ns) {
		result = flight_tend(&store->flight, store->intake, err);
	} else if (delivery->data_limit &&
		   segment_size(&store->intake->segment) >= delivery->data_limit) {
		say("the file has reached its -data-limit, which ends the collection.");
		*end_cause = "limit";
	}
	return result;
}

int store_write_script(const struct outfile *file, const char *fields, struct error *err)
{
	char *path = xasprintf("%.*s.perf.data.script", (int)(strlen(file->path) - strlen(".tb7")),
			       file->path);
	struct destination destination;
	int result = destination_open(&destination, path, err);

	if (!result) {
		result = script_write(file->fd, file->path, fields, fileno(destination.out), err);
		result = destination_close(&destination, result, err);
	}
	if (!result)
		say("wrote %s.", quoted(path));
	free(path);
	return result;
}

static int finish_file(struct store *store, const char *cause, struct error *err)
{
	struct intake *intake = store->intake;
	const char *fields = store->request->perf_script;
	int result;

	if (store->request->delivery.ring_ns)
		result = flight_finish(&store->flight, intake, cause, false, err) ?:
			 outfile_empty(&store->file, err) ?:
			 flight_write(&store->flight, intake, store->file.fd, err);
	else
		result = intake_finish(intake, &intake->segment, cause, false, err);
	return result || !fields ? result : store_write_script(&store->file, fields, err);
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
	return segment_copy(segment, size, segment_size(segment), store->file.fd, err);
}

bool store_has_helper(const void *data, pid_t pid)
{
	const struct store *store = data;

	for (size_t i = 0; i < SNAPSHOTS_AT_ONCE; i++)
		if (store->snapshots.children[i] == pid)
			return true;
	return store->top.child == pid;
}

void store_close(struct store *store)
{
	segment_close(&store->flight.previous);
	outfile_close(&store->file);
}
