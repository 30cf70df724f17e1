// SPDX-License-Identifier: GPL-2.0
#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>

#include "sys/sandbox.h"

/* Loaded on demand: it brings curl and a TLS library with it, and most runs never need it. */
#define LIBRARY "libdebuginfod.so.1"

/* libdebuginfod's progress callback has no context of ours. Only a sandbox's child sets this. */
static struct {
	const struct downloads *downloads;
	const char *build_id;
} current;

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
	void *(*begin)(void);
	void *library = dlopen(LIBRARY, RTLD_LAZY), *client;
	void (*end)(void *client) = dlsym(library, "debuginfod_end");
	void (*set_progress)(void *client, typeof(on_progress) *progress) =
		dlsym(library, "debuginfod_set_progressfn");
	int (*find)(void *client, const char *build_id, int zero_for_text, char **path) =
		dlsym(library, kind == DOWNLOAD_BINARY ? "debuginfod_find_executable" :
							 "debuginfod_find_debuginfo");
	int fd;

	begin = dlsym(library, "debuginfod_begin");
	client = begin && end && set_progress && find ? begin() : NULL;
	if (!client)
		return -ENOSYS;
	set_progress(client, on_progress);
	fd = find(client, build_id, 0, path);
	end(client);
	return fd;
}

char *download(struct downloads *downloads, enum download_kind kind, const char *build_id)
{
	int __autoclose fd = -1;
	char *path = NULL;

	if (!downloads->enabled || !build_id[0])
		return NULL;
	current.downloads = downloads;
	current.build_id = build_id;
	sandbox_set_waiting(true);
	fd = ask(kind, build_id, &path);
	sandbox_set_waiting(false);
	if (downloads->progress)
		downloads->progress(NULL);
	if (fd < 0) {
		/* Each module would wait for a dead server in turn. */
		downloads->enabled = (fd == -ENOENT || fd == -EFBIG) && download_is_wanted();
		return NULL;
	}
	return path;
}
