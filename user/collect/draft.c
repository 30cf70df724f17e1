// SPDX-License-Identifier: GPL-2.0
#include "collect/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/util.h"
#include "collect/paths.h"
#include "collect/say.h"
#include "collect/uplink.h"

/* So that the second half of a program's "rm -r out && mkdir out" does not fail. */
#define FOLDER_GRACE_NS (400 * NSEC_PER_MSEC)

static int create(struct outfile *file)
{
	char *path = path_sibling(file->path, ".sep-XXXXXX");
	int errnum;

	file->draft = mkostemp(path, O_APPEND | O_CLOEXEC);
	errnum = file->draft < 0 ? errno : 0;
	if (errnum)
		free(path);
	else
		file->draft_path = path;
	return errnum;
}

static void rename_outfile(struct outfile *file, char *path)
{
	free(file->path);
	file->path = path;
}

static bool grace_is_over(struct outfile *file)
{
	file->folder_missed = file->folder_missed ?: monotonic_ns();
	return monotonic_ns() >= file->folder_missed + FOLDER_GRACE_NS;
}

static int create_with_folder(struct outfile *file)
{
	struct stat here;

	if (file->absolute && (stat(".", &here) || !here.st_nlink))
		rename_outfile(file, xstrdup(file->absolute));
	path_make_folders(file->path);
	return create(file);
}

int draft_open(struct outfile *file, bool urgent)
{
	struct error ignored;
	int errnum = EPERM;

	if (uplink) {
		uplink_tell(UPLINK_EMPTIED, &ignored);
		file->draft = file->fd;
		return ftruncate(file->fd, 0) || lseek(file->fd, 0, SEEK_SET) ? errno : 0;
	}
	draft_drop(file);
	if (!identity_borrow(&file->owner, &ignored)) {
		errnum = create(file);
		if (errnum == ENOENT)
			errnum = urgent || grace_is_over(file) ? create_with_folder(file) : EAGAIN;
		identity_return(&file->owner);
	}
	if (!errnum)
		file->folder_missed = 0;
	return errnum;
}

/* What someone else has put at our path is never overwritten: it moves, or else we do. */
static void clear_path(struct outfile *file)
{
	char *aside, *stem, *other;
	struct stat status;

	if (lstat(file->path, &status) || outfile_is_at_path(file))
		return;
	aside = path_first_free(file->path, ".", 1, "");
	if (!file->finished && !S_ISDIR(status.st_mode) && !outfile_is_being_written(file->path) &&
	    !rename(file->path, aside)) {
		say("another file had taken the place of %s, and is now %s.", quoted(file->path),
		    quoted(aside));
	} else {
		stem = xstrndup(file->path, strlen(file->path) - strlen(OUTFILE_SUFFIX));
		other = path_first_free(stem, "-", 1, OUTFILE_SUFFIX);
		say_alert("%s has been taken, so the result goes to %s.", quoted(file->path),
			  quoted(other));
		rename_outfile(file, other);
		free(stem);
	}
	free(aside);
}

int draft_publish(struct outfile *file)
{
	struct error ignored;
	int errnum = EPERM;

	if (uplink)
		return uplink_tell(UPLINK_WHOLE, &ignored);
	if (!file->finished)
		flock(file->draft, LOCK_EX | LOCK_NB);
	if (!identity_borrow(&file->owner, &ignored)) {
		clear_path(file);
		errnum = rename(file->draft_path, file->path) ? errno : 0;
		identity_return(&file->owner);
	}
	if (errnum) {
		draft_drop(file);
		return errnum == ENOENT ? EAGAIN : errnum;
	}
	flock(file->fd, LOCK_UN);
	if (file->replaced)
		close(file->fd);
	else
		file->first = file->fd;
	file->replaced = true;
	file->fd = file->draft;
	free(file->draft_path);
	file->draft_path = NULL;
	return 0;
}

void draft_drop(struct outfile *file)
{
	struct error ignored;

	if (!file->draft_path)
		return;
	if (!identity_borrow(&file->owner, &ignored)) {
		unlink(file->draft_path);
		identity_return(&file->owner);
	}
	close(file->draft);
	free(file->draft_path);
	file->draft_path = NULL;
}

void draft_free_first(const struct outfile *file)
{
	struct stat status;

	if (file->replaced && !fstat(file->first, &status) && !status.st_nlink && status.st_size)
		TEMP_FAILURE_RETRY(ftruncate(file->first, 0));
}
