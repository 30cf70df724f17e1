// SPDX-License-Identifier: GPL-2.0
#include "symbols/download.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "symbols/worker.h"

/* Loaded on demand: it brings curl and a TLS library with it, and most runs never need it. */
#define LIBRARY "libdebuginfod.so.1"

static void *(*client_begin)(void);
static void (*client_end)(void *client);
static void (*set_progress)(void *client, int (*progress)(void *client, long done, long total));
static int (*find[2])(void *client, const char *build_id, int zero_for_text, char **path);

static struct {
	const struct downloads *downloads;
	const char *build_id;
} current;

static bool load_library(void)
{
	void *handle = dlopen(LIBRARY, RTLD_LAZY);

	if (!handle)
		return false;
	client_begin = dlsym(handle, "debuginfod_begin");
	client_end = dlsym(handle, "debuginfod_end");
	set_progress = dlsym(handle, "debuginfod_set_progressfn");
	find[DOWNLOAD_BINARY] = dlsym(handle, "debuginfod_find_executable");
	find[DOWNLOAD_DEBUG] = dlsym(handle, "debuginfod_find_debuginfo");
	return client_begin && client_end && set_progress && find[DOWNLOAD_BINARY] &&
	       find[DOWNLOAD_DEBUG];
}

bool download_is_wanted(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS") ?: "";
	sigset_t pending;

	sigpending(&pending);
	return urls[strspn(urls, " ")] && !sigismember(&pending, SIGINT) &&
	       !sigismember(&pending, SIGTERM);
}

static int on_progress(void *client, long done, long total)
{
	(void)client;
	(void)done;
	(void)total;
	if (current.downloads->progress)
		current.downloads->progress(current.build_id);
	return !download_is_wanted();
}

static int ask(enum download_kind kind, const char *build_id, char **path)
{
	void *client = load_library() ? client_begin() : NULL;
	int fd;

	if (!client)
		return -ENOSYS;
	set_progress(client, on_progress);
	fd = find[kind](client, build_id, 0, path);
	client_end(client);
	return fd;
}

char *download(struct downloads *downloads, enum download_kind kind, const char *build_id)
{
	char *path = NULL;
	int fd;

	if (!downloads->enabled || !build_id[0])
		return NULL;
	current.downloads = downloads;
	current.build_id = build_id;
	worker_set_waiting(true);
	fd = ask(kind, build_id, &path);
	worker_set_waiting(false);
	if (downloads->progress)
		downloads->progress(NULL);
	if (fd < 0) {
		/* Each module would wait for a dead server in turn. */
		downloads->enabled = (fd == -ENOENT || fd == -EFBIG) && download_is_wanted();
		return NULL;
	}
	close(fd);
	return path;
}
