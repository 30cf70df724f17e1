// SPDX-License-Identifier: GPL-2.0
/* The sandboxed side of kernel_file.c: it opens every file that may be the one, and then parses. */
#include <libkmod.h>
#include <stdio.h>

#include "base/varargs.h"
#include "symbols/kernel_function.h"
#include "symbols/search_dirs.h"
#include "sys/sandbox.h"

#define DEBUG_DIR	"/usr/lib/debug"
#define MAX_FILES	64

struct candidates {
	size_t count;
	struct {
		int fd;
		char *path;
	} items[MAX_FILES];
};

__attribute__((format(printf, 2, 3)))
static void offer(struct candidates *files, const char *format, ...)
{
	char __autofree *path = format_varargs(format);
	int fd = files->count < MAX_FILES ? binary_open(path) : -1;

	if (fd < 0)
		return;
	files->items[files->count].fd = fd;
	files->items[files->count++].path = xstrdup(path);
}

static void offer_vmlinux(struct candidates *files, const char *root, const char *release)
{
	offer(files, "%s" DEBUG_DIR "/boot/vmlinux-%s", root, release);
	offer(files, "%s" DEBUG_DIR "/lib/modules/%s/vmlinux", root, release);
	offer(files, "%s/lib/modules/%s/build/vmlinux", root, release);
	offer(files, "%s/boot/vmlinux-%s", root, release);
}

/* A debug file has the module's path without the suffix of its compression. */
static void offer_module(struct candidates *files, const char *root,
			 const struct kernel_function *function)
{
	char __autofree *tree = xasprintf("%s/lib/modules/%s", root, function->release);
	struct kmod_ctx *kmod = kmod_new(tree, (const char *const[]){ NULL });
	struct kmod_module *module = NULL;
	const char *path, *below;

	if (!kmod)
		return;
	kmod_set_log_priority(kmod, 0);
	path = kmod_module_new_from_name(kmod, function->owner, &module) ? NULL :
	       kmod_module_get_path(module);
	below = path ? strstr(path, tree + strlen(root)) : NULL;
	if (below) {
		int length = (int)(ends_with(below, ".ko") ? strlen(below) :
				   (size_t)(strrchr(below, '.') - below));

		offer(files, "%s" DEBUG_DIR "%.*s", root, length, below);
		offer(files, "%s" DEBUG_DIR "%.*s.debug", root, length, below);
	}
	if (path)
		offer(files, "%s", path);
	kmod_module_unref(module);
	kmod_unref(kmod);
}

static void offer_root(struct candidates *files, const char *root,
		       const struct kernel_function *function)
{
	offer(files, "%s" DEBUG_DIR "/.build-id/%.2s/%s.debug", root, function->build_id,
	      function->build_id + 2);
	if (function->owner[0])
		offer_module(files, root, function);
	else
		offer_vmlinux(files, root, function->release);
}

static void offer_local(struct candidates *files, const struct kernel_file_request *request)
{
	static const char *const compressions[] = { "xz", "zst", "gz" };
	struct search_dirs_entries entries = search_dirs_list(request->scope->dirs);
	const struct kernel_function *function = request->function;

	offer_root(files, "", function);
	array_for_each(entry, &entries) {
		if (!strcmp(entry->build_id, function->build_id))
			offer(files, "%s", entry->path);
	}
	for (const char *const *dir = request->scope->dirs; dir && *dir; dir++) {
		offer_root(files, *dir, function);
		for (size_t i = 0; function->owner[0] && i < ARRAY_SIZE(compressions); i++)
			offer(files, "%s/%s.ko.%s", *dir, function->owner, compressions[i]);
	}
}

static void offer_download(struct candidates *files, const struct kernel_file_request *request,
			   enum download_kind kind)
{
	char __autofree *path = download(&request->scope->downloads, kind,
					 request->function->build_id);

	if (path)
		offer(files, "%s", path);
}

void kernel_file_in_child(void *context)
{
	struct kernel_file_request *request = context;
	static struct candidates files;

	if (!request->downloads)
		offer_local(&files, request);
	if (request->downloads && request->wants_lines)
		offer_download(&files, request, DOWNLOAD_DEBUG);
	/* A vmlinux is its own debug file, and is too large to fetch twice. */
	if (request->downloads && request->wants_bytes &&
	    (request->function->owner[0] || !files.count))
		offer_download(&files, request, DOWNLOAD_BINARY);
	sandbox_confine();
	for (size_t i = 0; i < files.count && (request->wants_bytes || request->wants_lines); i++)
		kernel_file_parse(request, files.items[i].fd, files.items[i].path);
	sandbox_flush();
}
