// SPDX-License-Identifier: GPL-2.0
#include "collect/snapshot.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CAUSE "snapshot"

static int divert_to_memory(const struct segment *segment, uint64_t size, struct error *err)
{
	int fd = segment_memory(err);

	return fd < 0 ? -1 : segment_divert(segment, size, fd, err);
}

/* The parent appends to the current segment, which had @size bytes at the fork. */
static int save(struct intake *intake, struct flight *flight, const struct outfile *file,
		uint64_t size, int out, struct error *err)
{
	const struct segment *previous = &flight->previous;

	if (!intake->request->delivery.ring_ns)
		return spool_copy(file, size, out, err) ?:
		       segment_redirect(&intake->segment, out, err) ?:
		       intake_finish(intake, &intake->segment, CAUSE, true, err);
	if (previous->recorder && divert_to_memory(previous, segment_size(previous), err))
		return -1;
	return divert_to_memory(&intake->segment, size, err) ?:
	       flight_finish(flight, intake, CAUSE, true, err) ?:
	       flight_write(flight, intake, out, err);
}

static int check_file(int fd, struct error *err)
{
	struct stat status;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_size)
		return error_set(err, STATUS_FAILED,
				 "the collection was given no empty file for the snapshot. It may have run out of descriptors: raise its 'ulimit -n'.");
	return 0;
}

static int begin(pid_t *child, struct intake *intake, struct flight *flight,
		 const struct outfile *file, const struct control_request *request,
		 struct error *err)
{
	uint64_t size;

	if (intake->request->delivery.live)
		return error_set(err, STATUS_FAILED,
				 "sep -top keeps nothing to save. Use 'sep -start -ring-buffer SECONDS'.");
	if (check_file(request->file, err) || intake_flush(intake, err))
		return -1;
	size = segment_size(&intake->segment);
	*child = segment_fork(err);
	if (*child)
		return *child < 0 ? -1 : 0;
	if (save(intake, flight, file, size, request->file, err))
		control_answer(request->client, err->status, err->text);
	else
		control_answer(request->client, STATUS_OK, "");
	_exit(STATUS_OK);
}

void snapshot_take(struct snapshots *snapshots, struct intake *intake, struct flight *flight,
		   const struct outfile *file, const struct control_request *request)
{
	struct error err;
	size_t slot = 0;

	snapshots_reap(snapshots, false);
	while (slot < SNAPSHOTS_AT_ONCE && snapshots->children[slot] > 0)
		slot++;
	if (slot == SNAPSHOTS_AT_ONCE)
		control_answer(request->client, STATUS_FAILED,
			       "too many snapshots are being saved at once. Try again when one is done.");
	else if (begin(&snapshots->children[slot], intake, flight, file, request, &err))
		control_answer(request->client, err.status, err.text);
	else
		close(request->client);
	if (request->file >= 0)
		close(request->file);
}

void snapshot_take_result(const struct outfile *file, const struct control_request *request)
{
	struct error err;

	if (check_file(request->file, &err) ||
	    spool_copy(file, spool_size(file), request->file, &err))
		control_answer(request->client, err.status, err.text);
	else
		control_answer(request->client, STATUS_OK, "");
	if (request->file >= 0)
		close(request->file);
}

bool snapshots_reap(struct snapshots *snapshots, bool wait)
{
	bool at_work = false;

	for (size_t i = 0; i < SNAPSHOTS_AT_ONCE; i++) {
		if (snapshots->children[i] > 0 &&
		    waitpid(snapshots->children[i], NULL, wait ? 0 : WNOHANG))
			snapshots->children[i] = 0;
		at_work |= snapshots->children[i] > 0;
	}
	return at_work;
}
