// SPDX-License-Identifier: GPL-2.0
#include "collect/checkpoint.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "collect/draft.h"
#include "collect/roster.h"
#include "collect/say.h"
#include "profile/merge_splice.h"

/* Of work on a draft between two drains of the rings. */
#define SLICE_NS	(10 * NSEC_PER_MSEC)
#define RETRY_NS	(3 * NSEC_PER_SEC)
#define NEVER		UINT64_MAX

static void drop(struct splice **splice)
{
	splice_free(*splice);
	*splice = NULL;
}

static void drop_draft(struct checkpoint *checkpoint)
{
	drop(&checkpoint->draft);
	draft_drop(checkpoint->file);
}

/* A file that cannot be replaced must not go on growing either. */
static void postpone(struct checkpoint *checkpoint, const struct error *why)
{
	checkpoint_close(checkpoint);
	checkpoint->retry_time = monotonic_ns() + RETRY_NS;
	if (!checkpoint->troubled)
		say_alert("%s The flight recorder goes on, in memory.", why->text);
	checkpoint->troubled = true;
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
	const struct intake *intake = checkpoint->intake;
	struct merge_joint joint = { survivors_are_same, roster_survivors(intake->roster), 0 };
	struct splice_input input = { intake->segment.fd, intake->segment.end, false, &joint };

	return splice_copy(splice, &input, until, err);
}

/* A truncation just before an append changes only the file's beginning. */
static bool is_intact(const struct checkpoint *checkpoint)
{
	char magic[TB7_MAGIC_SIZE];

	return outfile_is_intact(checkpoint->file, checkpoint->size) &&
	       pread(checkpoint->file->fd, magic, sizeof(magic), 0) == sizeof(magic) &&
	       !memcmp(magic, TB7_MAGIC, sizeof(magic));
}

static void note_update(struct checkpoint *checkpoint)
{
	checkpoint->size = file_size(checkpoint->file->fd);
	checkpoint->time = checkpoint->intake->segment.end;
}

static void update_shown(struct checkpoint *checkpoint, bool rotated)
{
	struct error err;

	if (!is_intact(checkpoint)) {
		say("%s has been removed or changed, and is written again.",
		    quoted(checkpoint->file->path));
		drop(&checkpoint->shown);
	} else if ((rotated && copy_previous(checkpoint, checkpoint->shown, NEVER, &err)) ||
		   copy_current(checkpoint, checkpoint->shown, NEVER, &err)) {
		postpone(checkpoint, &err);
	}
	note_update(checkpoint);
}

static void begin_draft(struct checkpoint *checkpoint)
{
	struct outfile *file = checkpoint->file;
	int errnum;

	draft_free_first(file);
	errnum = draft_open(file, false);
	if (errnum) {
		postpone_for(checkpoint, errnum);
		return;
	}
	if (file->draft == file->fd)
		drop(&checkpoint->shown);
	checkpoint->draft = splice_new(file->draft, checkpoint->flight->forgetful);
	checkpoint->draft_is_behind = checkpoint->flight->previous.recorder;
}

static void publish_draft(struct checkpoint *checkpoint)
{
	int errnum = draft_publish(checkpoint->file);

	if (errnum) {
		postpone_for(checkpoint, errnum);
		return;
	}
	splice_free(checkpoint->shown);
	checkpoint->shown = checkpoint->draft;
	checkpoint->draft = NULL;
	checkpoint->outdated = false;
	note_update(checkpoint);
	if (checkpoint->troubled)
		say("%s can be written again.", quoted(checkpoint->file->path));
	checkpoint->troubled = false;
}

static void advance_draft(struct checkpoint *checkpoint)
{
	uint64_t until = monotonic_ns() + SLICE_NS;
	struct error err;
	int result = 0;

	if (checkpoint->draft_is_behind)
		result = copy_previous(checkpoint, checkpoint->draft, until, &err);
	if (!result) {
		checkpoint->draft_is_behind = false;
		result = copy_current(checkpoint, checkpoint->draft, until, &err);
	}
	if (result < 0)
		postpone(checkpoint, &err);
	else if (!result)
		publish_draft(checkpoint);
}

void checkpoint_open(struct checkpoint *checkpoint, struct outfile *file,
		     const struct flight *flight, const struct intake *intake)
{
	struct error err;

	*checkpoint = (struct checkpoint){ .file = file, .flight = flight, .intake = intake };
	checkpoint->shown = splice_new(file->fd, false);
	if (copy_current(checkpoint, checkpoint->shown, NEVER, &err))
		postpone(checkpoint, &err);
	note_update(checkpoint);
}

void checkpoint_tend(struct checkpoint *checkpoint)
{
	if (checkpoint->shown && checkpoint->time != checkpoint->intake->segment.end)
		update_shown(checkpoint, false);
	if (!checkpoint->draft && (!checkpoint->shown || checkpoint->outdated) &&
	    monotonic_ns() >= checkpoint->retry_time)
		begin_draft(checkpoint);
	if (checkpoint->draft)
		advance_draft(checkpoint);
}

void checkpoint_rotate(struct checkpoint *checkpoint)
{
	bool overtaken = checkpoint->draft;

	drop_draft(checkpoint);
	checkpoint->outdated = checkpoint->flight->forgetful;
	if (checkpoint->shown)
		update_shown(checkpoint, true);
	/* If drafts were too slow ever to be finished, the file would grow without bound. */
	for (checkpoint_tend(checkpoint); overtaken && checkpoint->draft;)
		advance_draft(checkpoint);
}

void checkpoint_close(struct checkpoint *checkpoint)
{
	if (checkpoint->draft)
		drop_draft(checkpoint);
	drop(&checkpoint->shown);
}
