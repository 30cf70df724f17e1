// SPDX-License-Identifier: GPL-2.0
#include "export/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/util.h"
#include "import/header.h"
#include "tb7/format.h"

/* The latest of a list: one file may be written while another is open. */
static const struct atomic_file *unfinished;

static void remove_unfinished(void)
{
	for (const struct atomic_file *file = __atomic_load_n(&unfinished, __ATOMIC_ACQUIRE); file;
	     file = file->outer)
		unlink(file->partial);
}

static void die_cleanly(int number)
{
	remove_unfinished();
	signal(number, SIG_DFL);
	raise(number);
}

static void guard(struct atomic_file *destination)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ };
	struct sigaction old;

	destination->outer = unfinished;
	__atomic_store_n(&unfinished, destination, __ATOMIC_RELEASE);
	atexit(remove_unfinished);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (!sigaction(signals[i], NULL, &old) && old.sa_handler == SIG_DFL)
			signal(signals[i], signals[i] == SIGXFSZ ? SIG_IGN : die_cleanly);
}

static int refuse(const char *path, int errnum, struct error *err)
{
	bool misnamed = errnum == ENOENT || errnum == ENOTDIR || errnum == EISDIR;

	return error_set(err, misnamed ? STATUS_USAGE : status_of_errno(errnum),
			 "cannot write %s: %s. Choose another place with -out.", quoted(path),
			 errnum == ENOENT ? "its folder does not exist" : strerror(errnum));
}

static bool is_recording(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char magic[TB7_MAGIC_SIZE] = {};
	bool found;

	if (fd < 0)
		return false;
	found = (read(fd, magic, sizeof(magic)) > 0 && !memcmp(magic, TB7_MAGIC, sizeof(magic))) ||
		perfdata_is_original(fd);
	close(fd);
	return found;
}

static int create(struct atomic_file *destination, struct error *err)
{
	const char *path = destination->path;
	struct stat status;
	bool exists = !stat(path, &status);
	char *target;
	int fd;

	if (exists && !S_ISREG(status.st_mode)) {
		fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
		return fd < 0 ? refuse(path, errno, err) : fd;
	}
	if (!exists && errno != ENOENT)
		return refuse(path, errno, err);
	if (!*path)
		return error_set(err, STATUS_USAGE, "-out is empty. Give a path, or - for stdout.");
	if (exists && is_recording(path))
		return error_set(err, STATUS_USAGE,
				 "%s is a collection's file, and would be lost. Choose another name with -out.",
				 quoted(path));
	target = realpath(path, NULL) ?: xstrdup(path);
	destination->target = target;
	destination->partial = xasprintf("%.*s.sep-XXXXXX", (int)(lbasename(target) - target),
					 target);
	fd = mkostemp(destination->partial, O_CLOEXEC);
	if (fd < 0)
		return refuse(path, errno, err);
	guard(destination);
	return fd;
}

static void release(struct atomic_file *destination)
{
	if (unfinished == destination)
		__atomic_store_n(&unfinished, destination->outer, __ATOMIC_RELEASE);
	free(destination->partial);
	free(destination->target);
	credentials_free(&destination->owner);
}

int atomic_file_open(struct atomic_file *destination, const char *path, struct error *err)
{
	int fd = -1;

	*destination = (struct atomic_file){ .out = stdout, .path = path };
	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
		return 0;
	credentials_of_invoker(&destination->owner);
	if (!credentials_borrow(&destination->owner, err)) {
		fd = create(destination, err);
		credentials_return(&destination->owner);
	}
	if (fd < 0) {
		release(destination);
		return -1;
	}
	destination->out = fdopen(fd, "w");
	if (!destination->out)
		xmalloc_failed(BUFSIZ);
	return 0;
}

int atomic_file_close(struct atomic_file *destination, int result, struct error *err)
{
	FILE *out = destination->out;
	struct error ignored;

	if (!result && (fflush(out) || ferror(out)))
		result = refuse(destination->path, errno, err);
	if (out != stdout && fclose(out) && !result)
		result = refuse(destination->path, errno, err);
	if (destination->partial) {
		if (credentials_borrow(&destination->owner, result ? &ignored : err))
			result = -1;
		if (!result && rename(destination->partial, destination->target))
			result = refuse(destination->path, errno, err);
		if (result)
			unlink(destination->partial);
		credentials_return(&destination->owner);
	}
	release(destination);
	return result;
}
