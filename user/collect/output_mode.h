/* SPDX-License-Identifier: GPL-2.0 */
/* What becomes of a collection's samples: a file, a flight recorder, or the tables of -top. */
#ifndef SEP_COLLECT_STORE_H
#define SEP_COLLECT_STORE_H

#include "collect/checkpoint.h"
#include "collect/snapshot.h"
#include "collect/top.h"

struct store {
	const struct request *request;
	struct intake *intake;
	struct outfile file;	/* for -top, an empty one that gives its socket a name */
	struct flight flight;
	struct checkpoint checkpoint;
	struct snapshots snapshots;
	struct top top;
	uint64_t spooled_time;	/* of the last flush that spool_tend() has seen */
	bool flushed, completed;	/* the steps of store_finish() that have been taken */
	bool only_client_lacks;	/* the file has reached the link, but not the client's disk */
};

/* Refuses what is bound to fail, and leaves nothing behind. */
int store_prepare(struct store *store, const struct request *request, struct intake *intake,
		  struct error *err);
/* Creates the file, and opens the intake. */
int store_open(struct store *store, uint64_t start_time, struct error *err);

/* When store_tend() is needed at the latest. */
uint64_t store_due(const struct store *store);
/* After each wait. It sets @end_cause if the collection is to end. */
int store_tend(struct store *store, const char **end_cause, struct error *err);

/*
 * After intake_close(). Without a @cause, the file is removed. If it returns SPOOL_UNSAVED,
 * it can be called again.
 */
int store_finish(struct store *store, const char *cause, struct error *err);
/* After SPOOL_UNSAVED and its @err. True if the result is safe in another place. */
bool store_rescue(struct store *store, struct error *err);
/* What the collection's own terminal and whoever stopped it are told. To be freed. */
char *store_words(const struct store *store);
int store_program_status(struct store *store, int wait_status, struct error *err);
/* After the launched program, which may have outlived the collection and removed its file. */
int store_sync(struct store *store, struct error *err);
void store_close(struct store *store);

/* -perf-script: NAME.perf.data.script, beside the finished NAME.tb7. */
int store_write_script(const struct outfile *file, const char *fields, struct error *err);

#endif
