// SPDX-License-Identifier: GPL-2.0
#include "collect/flight/snapshot.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CAUSE "snapshot"

/* Moves the recorder to a copy of its file's first @size bytes, which the parent does not share. */
static int divert_to_memory(const struct segment *segment, uint64_t size, struct error *err)
{
	int fd = segment_memory(err), errnum;

	if (fd < 0)
		return -1;
	errnum = file_copy(segment->fd, &(uint64_t){ 0 }, size, fd);
	return errnum ? segment_refuse_write(errnum, err) : segment_redirect(segment, fd, err);
}

/* The parent appends to the current segment, which had @size bytes at the fork. */
static int save(struct pipeline *pipeline, struct flight *flight, const struct result_file *file,
		uint64_t size, int out, struct error *err)
{
	const struct segment *previous = &flight->previous;

	if (!pipeline->request->delivery.ring_ns)
		return spool_copy(file, size, out, err) ?:
		       segment_redirect(&pipeline->segment, out, err) ?:
		       pipeline_finish(pipeline, &pipeline->segment, CAUSE, true, err);
	if (previous->recorder && divert_to_memory(previous, file_size(previous->fd), err))
		return -1;
	return divert_to_memory(&pipeline->segment, size, err) ?:
	       flight_finish(flight, pipeline, CAUSE, true, err) ?:
	       flight_write(flight, pipeline, out, err);
}

static int check_file(int fd, struct error *err)
{
	struct stat status;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_size)
		return error_set(err, STATUS_FAILED,
				 "the collection was given no empty file for the snapshot. It may have run out of descriptors: raise its 'ulimit -n'.");
	return 0;
}

static void answer(const struct control_request *request, int result, const struct error *err)
{
	control_answer(request->client, result ? err->status : STATUS_OK, result ? err->text : "");
}

static int begin(pid_t *child, struct pipeline *pipeline, struct flight *flight,
		 const struct result_file *file, const struct control_request *request,
		 struct error *err)
{
	uint64_t size;

	if (pipeline->request->delivery.live)
		return error_set(err, STATUS_FAILED,
				 "sep -top keeps nothing to save. Use 'sep -start -ring-buffer SECONDS'.");
	if (check_file(request->file, err) || pipeline_flush(pipeline, err))
		return -1;
	size = file_size(pipeline->segment.fd);
	*child = segment_fork(err);
	if (*child)
		return *child < 0 ? -1 : 0;
	answer(request, save(pipeline, flight, file, size, request->file, err), err);
	_exit(STATUS_OK);
}

void snapshot_take(struct snapshots *snapshots, struct pipeline *pipeline, struct flight *flight,
		   const struct result_file *file, struct control_request *request)
{
	struct error err;
	size_t slot = 0;

	snapshots_reap(snapshots, false);
	while (slot < SNAPSHOTS_AT_ONCE && snapshots->children[slot] > 0)
		slot++;
	if (slot == SNAPSHOTS_AT_ONCE)
		control_answer(request->client, STATUS_FAILED,
			       "too many snapshots are being saved at once. Try again when one is done.");
	else if (begin(&snapshots->children[slot], pipeline, flight, file, request, &err))
		control_answer(request->client, err.status, err.text);
	else
		close(request->client);
	close_fd(&request->file);
}

void snapshot_take_result(const struct result_file *file, struct control_request *request)
{
	struct error err;

	answer(request, check_file(request->file, &err) ?:
			spool_copy(file, spool_size(file), request->file, &err), &err);
	close_fd(&request->file);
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
