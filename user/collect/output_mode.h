/* SPDX-License-Identifier: GPL-2.0 */
/* What becomes of a collection's samples: a file, a flight recorder, or the tables of -top. */
#ifndef SEP_COLLECT_OUTPUT_MODE_H
#define SEP_COLLECT_OUTPUT_MODE_H

#include "collect/flight/checkpoint.h"
#include "collect/flight/snapshot.h"
#include "collect/top/top.h"

struct output {
	const struct request *request;
	struct pipeline *pipeline;
	struct result_file file;	/* for -top, an empty one that gives its socket a name */
	struct flight flight;
	struct checkpoint checkpoint;
	struct snapshots snapshots;
	struct top top;
	uint64_t spooled_time;	/* of the last flush that spool_poll() has seen */
	bool flushed, completed;	/* the steps of output_finish() that have been taken */
	bool only_client_lacks;	/* all was sent, but the client could not save it */
};

/* Refuses what is bound to fail, and leaves nothing behind. */
int output_prepare(struct output *output, const struct request *request, struct pipeline *pipeline,
		   struct error *err);
/* Creates the file, and opens the pipeline. */
int output_open(struct output *output, uint64_t start_time, struct error *err);

/* When output_poll() is needed at the latest. */
uint64_t output_due(const struct output *output);
/* After each wait. It sets @end_cause if the collection is to end. */
int output_poll(struct output *output, const char **end_cause, struct error *err);

/*
 * After pipeline_close(). Without a @cause, the file is removed. If it returns SPOOL_UNSAVED,
 * it can be called again.
 */
int output_finish(struct output *output, const char *cause, struct error *err);
/* What the collection's own terminal and whoever stopped it are told. To be freed. */
char *output_closing_text(const struct output *output);
int output_program_status(struct output *output, int wait_status, struct error *err);
/* After the launched program, which may have outlived the collection and removed its file. */
int output_sync(struct output *output, struct error *err);
void output_close(struct output *output);

/* -perf-script: NAME.perf.data.script, beside the finished NAME.tb7. */
int output_write_script(const struct result_file *file, const char *fields, bool native,
			struct error *err);

#endif
