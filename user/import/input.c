// SPDX-License-Identifier: GPL-2.0
#include "import/input.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "import/perf_format.h"
#include "tb7/format.h"

#define MAX_FILES	(TB7_MAX_CPU + 1)
#define SPOOL_BLOCK	(256U << 10)
#define READ_FLAGS	(O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

/* The last two are refused later, with their cause: a big-endian file, and one from before 2012. */
static bool has_magic(int fd)
{
	static const char *const magics[] = { PERFDATA_MAGIC, "2ELIFREP", "PERFFILE" };
	char head[PERFDATA_MAGIC_SIZE] = {};

	if (pread(fd, head, sizeof(head), 0) < 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(magics); i++) {
		if (!memcmp(head, magics[i], sizeof(head)))
			return true;
	}
	return false;
}

bool perfdata_recognize(int fd)
{
	int __autoclose inner = openat(fd, "data", READ_FLAGS);

	return has_magic(inner >= 0 ? inner : fd);
}

bool perfdata_is_at(const char *path)
{
	int __autoclose fd = -1;
	struct stat status;

	if (stat(path, &status) || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
		return false;
	fd = open(path, READ_FLAGS);
	return fd >= 0 && perfdata_recognize(fd);
}

static bool is_wanted(int fd)
{
	char head[TB7_MAGIC_SIZE];

	return pread(fd, head, sizeof(head), 0) != sizeof(head) ||
	       !memcmp(head, TB7_MAGIC, sizeof(head)) || has_magic(fd);
}

static int cannot_spool(const char *path, const char *folder, struct error *err)
{
	return error_set(err, status_of_errno(errno),
			 "cannot keep a copy of %s in %s: %s. Set TMPDIR to a folder with room for it.",
			 quoted(path), quoted(folder), strerror(errno));
}

static int cannot_read(const char *path, struct error *err)
{
	return error_set(err, status_of_errno(errno), "cannot read %s: %s.", quoted(path),
			 strerror(errno));
}

static int copy_all(int from, int to, const char *path, const char *folder, struct error *err)
{
	char __autofree *block = xmalloc(SPOOL_BLOCK);
	ssize_t size, done;

	while (is_wanted(to) && (size = read(from, block, SPOOL_BLOCK))) {
		if (size < 0)
			return cannot_read(path, err);
		for (const char *at = block; at < block + size; at += done) {
			done = write(to, at, (size_t)(block + size - at));
			if (done < 0)
				return cannot_spool(path, folder, err);
		}
	}
	return 0;
}

static void do_nothing(int number __attribute__((unused)))
{
}

int perfdata_spool(int fd, const char *path, struct error *err)
{
	const struct sigaction once = { .sa_handler = do_nothing,
					.sa_flags = SA_RESETHAND | SA_RESTART };
	const char *folder = getenv("TMPDIR");
	char __autofree *name = NULL;
	struct sigaction old;
	int copy;

	folder = folder && *folder ? folder : P_tmpdir;
	name = concat(folder, "/sep-XXXXXX", NULL);
	copy = mkostemp(name, O_CLOEXEC);
	if (copy < 0)
		return cannot_spool(path, folder, err);
	unlink(name);
	/* Ctrl-C is how a 'perf record' before the pipe is ended, and it then writes the rest. */
	sigaction(SIGINT, &once, &old);
	if (copy_all(fd, copy, path, folder, err))
		close_fd(&copy);
	sigaction(SIGINT, &old, NULL);
	return copy;
}

static void on_truncation(int number __attribute__((unused)))
{
	static const char text[] =
		"sep: a file was cut short while sep read it. Try again once it is written.\n";

	(void)!write(STDERR_FILENO, text, sizeof(text) - 1);
	_exit(STATUS_FAILED);
}

static uint64_t ns_of(struct statx_timestamp time)
{
	return (uint64_t)time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

static int map_file(struct perfdata_input *input, int fd, struct error *err)
{
	struct statx status;
	void *start;

	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_SIZE | STATX_MTIME | STATX_BTIME, &status))
		return cannot_read(input->path, err);
	input->mtime = MAX(input->mtime, ns_of(status.stx_mtime));
	if (status.stx_mask & STATX_BTIME)
		input->btime = MIN(input->btime, ns_of(status.stx_btime));
	if (!status.stx_size)
		return 0;
	start = mmap(NULL, status.stx_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (start == MAP_FAILED)
		return error_set(err, STATUS_FAILED,
				 "cannot map %s: %s. Raise 'ulimit -v', or copy it to a local disk.",
				 quoted(input->path), strerror(errno));
	/* The children that parse binaries have no business with copies of stacks. */
	madvise(start, status.stx_size, MADV_DONTFORK);
	*array_push(&input->files) = (struct bytes){ start, status.stx_size };
	return 0;
}

int perfdata_map(struct perfdata_input *input, int fd, const char *path, struct error *err)
{
	int __autoclose head = openat(fd, "data", READ_FLAGS);

	*input = (struct perfdata_input){ .path = path, .is_folder = head >= 0, .btime = NEVER };
	signal(SIGBUS, on_truncation);
	if (map_file(input, input->is_folder ? head : fd, err))
		return -1;
	for (unsigned int i = 0; input->is_folder && i < MAX_FILES; i++) {
		char __autofree *name = xasprintf("data.%u", i);
		int __autoclose part = openat(fd, name, READ_FLAGS);

		if (part < 0 && errno == ENOENT)
			break;
		if (map_file(input, part, err))
			return -1;
	}
	return 0;
}

void perfdata_unmap(struct perfdata_input *input)
{
	array_for_each(file, &input->files)
		munmap((void *)file->at, file->left);
	free(input->files.items);
	signal(SIGBUS, SIG_DFL);
}
