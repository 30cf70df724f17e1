// SPDX-License-Identifier: GPL-2.0
#include "cli/open_several.h"

#include <errno.h>
#include <malloc.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "merge/merge.h"
#include "sys/scratch.h"

/* Where a file is in the spool. */
struct spooled {
	off_t offset;
	size_t size;	/* 0 if it is not there */
};

struct parts {
	const struct several *several;
	char **paths;		/* each is set when its file is first opened */
	int fd;			/* of the one that is open */
	/* What came through a pipe, or was converted from perf.data, is read only once. */
	int spool;
	struct spooled *spooled;
};

static int copy_range(int to, int from, off_t offset, size_t size, struct error *err)
{
	while (size) {
		ssize_t done = sendfile(to, from, &offset, size);

		if (done > 0)
			size -= (size_t)done;
		else if (!done || errno != EINTR)
			return scratch_failed(done ? errno : EIO, err);
	}
	return 0;
}

static int spool_if_nameless(struct parts *parts, size_t index, int fd, struct error *err)
{
	struct stat status;

	if (fstat(fd, &status) || status.st_nlink || !S_ISREG(status.st_mode))
		return 0;
	if (parts->spool < 0)
		parts->spool = scratch_open((uint64_t)status.st_size * parts->several->count, err);
	if (parts->spool < 0)
		return -1;
	parts->spooled[index] =
		(struct spooled){ lseek(parts->spool, 0, SEEK_CUR), (size_t)status.st_size };
	return copy_range(parts->spool, fd, 0, (size_t)status.st_size, err);
}

static int open_descriptor(struct parts *parts, size_t index, struct error *err)
{
	const struct several *several = parts->several;
	const struct spooled *spooled = &parts->spooled[index];
	char __autofree *path = NULL;
	int fd;

	if (spooled->size) {
		fd = scratch_open(spooled->size, err);
		if (fd >= 0 && copy_range(fd, parts->spool, spooled->offset, spooled->size, err))
			close_fd(&fd);
		return fd;
	}
	fd = several->open(several->context, several->names[index],
			   parts->paths[index] ? &path : &parts->paths[index], err);
	if (fd >= 0 && spool_if_nameless(parts, index, fd, err))
		close_fd(&fd);
	return fd;
}

static struct profile *open_part(void *context, size_t index, bool with_symbols, struct error *err)
{
	struct parts *parts = context;
	struct profile *profile = NULL;

	parts->fd = open_descriptor(parts, index, err);
	if (parts->fd >= 0)
		profile = profile_load(parts->fd, parts->paths[index], err);
	if (!profile)
		close_fd(&parts->fd);
	else if (with_symbols)
		profile_complete_symbols(profile, parts->several->search_dirs);
	return profile;
}

static void close_part(void *context, struct profile *profile)
{
	profile_free(profile);
	close_fd(&((struct parts *)context)->fd);
}

int several_merge(const struct several *several, char **path, struct error *err)
{
	struct spooled __autofree *spooled = xcalloc(several->count, sizeof(*spooled));
	char __autofree **paths = xcalloc(several->count, sizeof(*paths));
	struct parts parts = { several, paths, .fd = -1, .spool = -1, .spooled = spooled };
	const struct merge_files files = {
		several->count, (const char *const *)paths, open_part, close_part, &parts };
	struct merge *merge = merge_new(&files, err);
	size_t first;
	int fd = -1;

	if (merge && !merge_leave_out_repeats(merge, err)) {
		fd = merge_has_one(merge, &first) ? open_descriptor(&parts, first, err) :
						    merge_write(merge, err);
		*path = xstrdup(paths[first]);
	}
	merge_free(merge);
	close_fd(&parts.spool);
	for (size_t i = 0; i < several->count; i++)
		free(paths[i]);
	malloc_trim(0);
	return fd;
}
