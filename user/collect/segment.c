// SPDX-License-Identifier: GPL-2.0
#include "collect/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/say.h"

int segment_memory(struct error *err)
{
	int fd = memfd_create("sep", MFD_CLOEXEC);

	if (fd < 0)
		error_set(err, STATUS_FAILED, "cannot keep samples in memory: %s. Raise 'ulimit -n'.",
			  strerror(errno));
	return fd;
}

uint64_t file_size(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? 0 : (uint64_t)status.st_size;
}

int file_copy(int fd, uint64_t *offset, uint64_t size, int out)
{
	char buffer[1 << 16];

	while (*offset < size) {
		ssize_t done = pread(fd, buffer, MIN(size - *offset, sizeof(buffer)),
				     (off_t)*offset);

		if (done > 0)
			done = write(out, buffer, (size_t)done);
		if (done <= 0)
			return done ? errno : ENODATA;
		*offset += (uint64_t)done;
	}
	return 0;
}

uint64_t segment_size(const struct segment *segment)
{
	return file_size(segment->fd);
}

int segment_refuse_write(int errnum, struct error *err)
{
	return error_set(err, STATUS_FAILED,
			 "cannot write the result file: %s. Make room, or name another place.",
			 strerror(errnum));
}

int segment_copy(const struct segment *segment, uint64_t offset, uint64_t size, int out,
		 struct error *err)
{
	int errnum = file_copy(segment->fd, &offset, size, out);

	return errnum ? segment_refuse_write(errnum, err) : 0;
}

pid_t segment_fork(struct error *err)
{
	pid_t parent = getpid(), child = fork();

	if (child < 0)
		return error_set(err, STATUS_FAILED,
				 "cannot start a process to look up names: %s. Check 'ulimit -u'.",
				 strerror(errno));
	if (child)
		return child;
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(STATUS_FAILED);
	say_set_quiet(true);
	return 0;
}

int segment_divert(const struct segment *segment, uint64_t size, int out, struct error *err)
{
	return segment_copy(segment, 0, size, out, err) ?: segment_redirect(segment, out, err);
}

int segment_redirect(const struct segment *segment, int out, struct error *err)
{
	return dup3(out, segment->fd, O_CLOEXEC) < 0 ? segment_refuse_write(errno, err) : 0;
}

void segment_close(struct segment *segment)
{
	if (segment->recorder) {
		recorder_free(segment->recorder);
		close(segment->fd);
	}
	segment->recorder = NULL;
}
