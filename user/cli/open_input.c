// SPDX-License-Identifier: GPL-2.0
#include "cli/open_input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "import/input.h"

static int cannot_open(const char *path, int errnum, struct error *err)
{
	return error_set(err, status_of_errno(errnum), "cannot open %s: %s. %s", quoted(path),
			 strerror(errnum),
			 errnum == EACCES ? "A result file is private to whoever collected it." :
			 errnum == EMFILE ? "Raise the hard limit of open files (ulimit -Hn)." :
			 "Name a .tb7 file that sep -start wrote, or a perf.data file.");
}

/* Only the opening of a FIFO waits, for its writer. */
static int open_path(const char *path)
{
	struct stat status;
	bool is_fifo = !stat(path, &status) && S_ISFIFO(status.st_mode);

	if (is_fifo)
		log_progress("sep: reading %s to its end", quoted(path));
	return open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC | (is_fifo ? 0 : O_NONBLOCK));
}

int input_open(const char *path, struct error *err)
{
	bool is_stdin = !strcmp(path, "-");
	struct stat status;
	int fd, copy;

	if (is_stdin && isatty(STDIN_FILENO))
		return error_set(err, STATUS_USAGE,
				 "'-' is standard input, which is a terminal. Name a file, or use a pipe: perf record -o - PROGRAM | sep -report hotspots -");
	fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open_path(path);
	if (fd < 0)
		return cannot_open(path, errno, err);
	if (fstat(fd, &status) || !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
		return fd;
	copy = perfdata_spool(fd, path, err);
	log_clear_progress();
	close(fd);
	return copy;
}

char *input_stem(const char *path)
{
	static const char *const endings[] = { ".tb7", ".data" };
	char *stem = xstrdup(path);
	size_t length = strlen(stem);

	if (!strcmp(path, "-") || !strncmp(path, "/dev/fd/", strlen("/dev/fd/")) ||
	    !strcmp(path, "/dev/stdin")) {
		free(stem);
		return xstrdup("stdin");
	}
	while (length > 1 && stem[length - 1] == '/')
		stem[--length] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		if (length > strlen(endings[i]) && ends_with(stem, endings[i])) {
			stem[length - strlen(endings[i])] = '\0';
			break;
		}
	}
	return stem;
}
