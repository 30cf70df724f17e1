// SPDX-License-Identifier: GPL-2.0
#include "collect/flight/checkpoint.h"

#include <errno.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "merge/splice.h"

/* The most work on a replacement between two drains of the rings. */
#define SLICE_NS	(10 * NSEC_PER_MSEC)
#define RETRY_NS	(3 * NSEC_PER_SEC)

static void drop(struct splice **splice)
{
	splice_free(*splice);
	*splice = NULL;
}

static void drop_replacement(struct checkpoint *checkpoint)
{
	drop(&checkpoint->replacement);
	result_file_drop_replacement(checkpoint->file);
}

/* A file that cannot be replaced must not go on growing either. */
static void postpone(struct checkpoint *checkpoint, const struct error *why)
{
	checkpoint_close(checkpoint);
	checkpoint->retry_time = monotonic_ns() + RETRY_NS;
	if (!checkpoint->has_warned)
		log_alert("%s The flight recorder goes on, in memory.", why->text);
	checkpoint->has_warned = true;
}

static void postpone_for(struct checkpoint *checkpoint, int errnum)
{
	struct error why;

	error_set(&why, STATUS_FAILED, "cannot write %s: %s.", quoted(checkpoint->file->path),
		  strerror(errnum));
	if (errnum == EAGAIN)
		checkpoint_close(checkpoint);
	else
		postpone(checkpoint, &why);
}

static int copy_previous(const struct checkpoint *checkpoint, struct splice *splice,
			 uint64_t until, struct error *err)
{
	const struct segment *segment = &checkpoint->flight->previous;
	struct splice_input input = { segment->fd, segment->end, true, NULL };
	int result = splice_copy(splice, &input, until, err);

	if (!result)
		splice_next(splice);
	return result;
}

static int copy_current(const struct checkpoint *checkpoint, struct splice *splice, uint64_t until,
			struct error *err)
{
	const struct pipeline *pipeline = checkpoint->pipeline;
	struct merge_boundary boundary = pipeline_joint(pipeline, 0);
	struct splice_input input = { pipeline->segment.fd, pipeline->segment.end, false,
				      &boundary };

	return splice_copy(splice, &input, until, err);
}

/* If it was truncated just before an append, its size is right but its beginning is a hole. */
static bool is_intact(const struct checkpoint *checkpoint)
{
	char magic[TB7_MAGIC_SIZE];

	return result_file_is_intact(checkpoint->file, checkpoint->size) &&
	       pread(checkpoint->file->fd, magic, sizeof(magic), 0) == sizeof(magic) &&
	       !memcmp(magic, TB7_MAGIC, sizeof(magic));
}

static void note_update(struct checkpoint *checkpoint)
{
	checkpoint->size = file_size(checkpoint->file->fd);
	checkpoint->time = checkpoint->pipeline->segment.end;
}

static void update_current(struct checkpoint *checkpoint, bool rotated)
{
	struct error err;

	if (!is_intact(checkpoint)) {
		log_info("%s has been removed or changed, and is written again.",
			 quoted(checkpoint->file->path));
		drop(&checkpoint->current);
	} else if ((rotated && copy_previous(checkpoint, checkpoint->current, NEVER, &err)) ||
		   copy_current(checkpoint, checkpoint->current, NEVER, &err)) {
		postpone(checkpoint, &err);
	}
	note_update(checkpoint);
}

static void begin_replacement(struct checkpoint *checkpoint)
{
	struct result_file *file = checkpoint->file;
	int errnum;

	result_file_trim_original(file);
	errnum = result_file_open_replacement(file, false);
	if (errnum) {
		postpone_for(checkpoint, errnum);
		return;
	}
	if (file->replacement == file->fd)
		drop(&checkpoint->current);
	checkpoint->replacement = splice_new(file->replacement, checkpoint->flight->has_dropped);
	checkpoint->copying_previous = checkpoint->flight->previous.recorder;
}

static void commit_replacement(struct checkpoint *checkpoint)
{
	int errnum = result_file_commit_replacement(checkpoint->file);

	if (errnum) {
		postpone_for(checkpoint, errnum);
		return;
	}
	splice_free(checkpoint->current);
	checkpoint->current = checkpoint->replacement;
	checkpoint->replacement = NULL;
	checkpoint->outdated = false;
	note_update(checkpoint);
	if (checkpoint->has_warned)
		log_info("%s can be written again.", quoted(checkpoint->file->path));
	checkpoint->has_warned = false;
}

static void advance_replacement(struct checkpoint *checkpoint)
{
	uint64_t until = monotonic_ns() + SLICE_NS;
	struct error err;
	int result = 0;

	if (checkpoint->copying_previous)
		result = copy_previous(checkpoint, checkpoint->replacement, until, &err);
	if (!result) {
		checkpoint->copying_previous = false;
		result = copy_current(checkpoint, checkpoint->replacement, until, &err);
	}
	if (result < 0)
		postpone(checkpoint, &err);
	else if (!result)
		commit_replacement(checkpoint);
}

void checkpoint_open(struct checkpoint *checkpoint, struct result_file *file,
		     const struct flight *flight, const struct pipeline *pipeline)
{
	struct error err;

	*checkpoint = (struct checkpoint){ .file = file, .flight = flight, .pipeline = pipeline };
	checkpoint->current = splice_new(file->fd, false);
	if (copy_current(checkpoint, checkpoint->current, NEVER, &err))
		postpone(checkpoint, &err);
	note_update(checkpoint);
}

void checkpoint_poll(struct checkpoint *checkpoint)
{
	if (checkpoint->current && checkpoint->time != checkpoint->pipeline->segment.end)
		update_current(checkpoint, false);
	if (!checkpoint->replacement && (!checkpoint->current || checkpoint->outdated) &&
	    monotonic_ns() >= checkpoint->retry_time)
		begin_replacement(checkpoint);
	if (checkpoint->replacement)
		advance_replacement(checkpoint);
}

void checkpoint_rotate(struct checkpoint *checkpoint)
{
	bool overtaken = checkpoint->replacement;

	drop_replacement(checkpoint);
	checkpoint->outdated = checkpoint->flight->has_dropped;
	if (checkpoint->current)
		update_current(checkpoint, true);
	/* If no replacement were ever finished in time, the file would grow without bound. */
	for (checkpoint_poll(checkpoint); overtaken && checkpoint->replacement;)
		advance_replacement(checkpoint);
}

void checkpoint_close(struct checkpoint *checkpoint)
{
	if (checkpoint->replacement)
		drop_replacement(checkpoint);
	drop(&checkpoint->current);
}
