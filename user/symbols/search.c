// SPDX-License-Identifier: GPL-2.0
#include "symbols/search.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

#include "base/array.h"
#include "symbols/catalog.h"
#include "symbols/reopen.h"
#include "symbols/roots.h"
#include "symbols/vdso.h"

#define DEBUG_DIR	"/usr/lib/debug"
#define DELETED		" (deleted)"

enum fit { FIT_NONE, FIT_PARTLY, FIT_WHOLLY };

struct hunt {
	struct search_scope *scope;
	const struct tb7_module *module;
	enum fit (*judge)(const struct hunt *hunt, const struct found_file *file);
	const char *build_id;
	const char *name;	/* the file's last component, if one is known */
	uint32_t crc;		/* from .gnu_debuglink, with @name */

	struct found_file best;
	enum fit fit;
};

static void found_file_close(struct found_file *file)
{
	image_close(&file->image);
	if (file->fd >= 0)
		close(file->fd);
	free(file->path);
	*file = (struct found_file){ .fd = -1 };
}

/* Takes over @fd. */
static void try_fd(struct hunt *hunt, int fd, const char *path)
{
	struct found_file file = { .fd = fd, .stamp = binary_stamp(fd) };
	enum fit fit;

	if (fd < 0)
		return;
	image_open(&file.image, fd);
	fit = hunt->judge(hunt, &file);
	if (fit <= hunt->fit) {
		found_file_close(&file);
		return;
	}
	found_file_close(&hunt->best);
	file.path = xstrdup(path);
	hunt->best = file;
	hunt->fit = fit;
}

__attribute__((format(printf, 2, 3)))
static void try_path(struct hunt *hunt, const char *format, ...)
{
	va_list arguments;
	char *path;

	if (hunt->fit == FIT_WHOLLY)
		return;
	va_start(arguments, format);
	path = xvasprintf(format, arguments);
	va_end(arguments);
	try_fd(hunt, binary_open(path), path);
	free(path);
}

/* The ID may come from a result file, and becomes part of a path or a URL. */
static bool has_build_id(const struct hunt *hunt)
{
	size_t length = strspn(hunt->build_id, "0123456789abcdef");

	return length > 2 && length <= (size_t)2 * BUILD_ID_MAX && !hunt->build_id[length];
}

static void try_build_id(struct hunt *hunt, const char *root, const char *tree)
{
	if (has_build_id(hunt))
		try_path(hunt, "%s%s/.build-id/%.2s/%s.debug", root, tree, hunt->build_id,
			 hunt->build_id + 2);
}

static void try_catalog(struct hunt *hunt)
{
	const struct catalog_entry *entries;
	size_t count;

	if (hunt->fit == FIT_WHOLLY)
		return;
	entries = catalog_list(hunt->scope->dirs, &count);
	for (size_t i = 0; i < count; i++) {
		if (hunt->build_id[0] ? !strcmp(entries[i].build_id, hunt->build_id) :
		    hunt->name && !strcmp(lbasename(entries[i].path), hunt->name))
			try_path(hunt, "%s", entries[i].path);
	}
}

typedef void root_fn(struct hunt *hunt, const char *root, const char *path);

static char *path_of(const struct tb7_module *module)
{
	size_t length = strlen(module->path), suffix = strlen(DELETED);

	if (length > suffix && !strcmp(module->path + length - suffix, DELETED))
		length -= suffix;
	return xstrndup(module->path, length);
}

static bool is_home(const char *root, const struct tb7_module *module)
{
	char *path = concat(root, module->path, NULL);
	int fd = binary_open(path);
	bool home = fd >= 0 && binary_has_stamp(fd, (struct binary_stamp){
		module->inode, module->size, module->mtime });

	if (fd >= 0)
		close(fd);
	free(path);
	return home;
}

/* A build ID can be forged, so a container is heard only about the files that are its own. */
static void try_containers(struct hunt *hunt, root_fn *try_root, const char *path)
{
	char root[32];

	if (hunt->fit == FIT_WHOLLY || hunt->module->kind != TB7_MODULE_FILE ||
	    is_home("", hunt->module))
		return;
	for (const uint32_t *pid = roots_foreign(); *pid && hunt->fit != FIT_WHOLLY; pid++) {
		snprintf(root, sizeof(root), "/proc/%u/root", *pid);
		if (is_home(root, hunt->module))
			try_root(hunt, root, path);
	}
}

/* Nearest first: this machine, the user's folders, running containers, then the network. */
static struct found_file try_everywhere(struct hunt *hunt, root_fn *try_root, const char *path,
					enum download_kind kind)
{
	char *fetched = NULL;

	try_root(hunt, "", path);
	for (const char *const *dir = hunt->scope->dirs; dir && *dir; dir++) {
		try_root(hunt, *dir, path);
		if (kind == DOWNLOAD_DEBUG)
			try_build_id(hunt, *dir, "");
	}
	try_catalog(hunt);
	try_containers(hunt, try_root, path);
	if (hunt->fit != FIT_WHOLLY && has_build_id(hunt))
		fetched = download(&hunt->scope->downloads, kind, hunt->build_id);
	if (fetched)
		try_path(hunt, "%s", fetched);
	free(fetched);
	return hunt->best;
}

static enum fit judge_binary(const struct hunt *hunt, const struct found_file *file)
{
	const struct tb7_module *module = hunt->module;

	if (strcmp(file->image.build_id, module->build_id) != 0)
		return FIT_NONE;
	if (module->build_id[0])
		return image_is_debug_file(&file->image) ? FIT_NONE : FIT_WHOLLY;
	/* A copy keeps its size and time. Whole seconds may be a packager's, and prove nothing. */
	return file->stamp.size == module->size && file->stamp.mtime == module->mtime &&
	       (file->stamp.inode == module->inode || module->mtime % NSEC_PER_SEC) ?
	       FIT_WHOLLY : FIT_NONE;
}

static void try_binary_root(struct hunt *hunt, const char *root, const char *path)
{
	if (path[0] == '/')
		try_path(hunt, "%s%s", root, path);
}

struct found_file search_binary(struct search_scope *scope, const struct tb7_module *module,
				int held_fd)
{
	struct hunt hunt = { scope, module, judge_binary, module->build_id, .best.fd = -1 };
	bool vdso = module->kind == TB7_MODULE_VDSO;
	char *path;

	/* A file that was not seen during the run has left nothing to compare. */
	if (!vdso && (module->kind != TB7_MODULE_FILE || !module->size))
		return hunt.best;
	path = path_of(module);
	hunt.name = lbasename(path);
	if (held_fd >= 0)
		try_fd(&hunt, fcntl(held_fd, F_DUPFD_CLOEXEC, 0), path);
	if (vdso && !hunt.fit)
		try_fd(&hunt, vdso_open(!strcmp(path, VDSO32_PATH)), path);
	try_everywhere(&hunt, try_binary_root, path, DOWNLOAD_BINARY);
	free(path);
	return hunt.best;
}

int module_reopen(const struct tb7_module *module, const char *const *search_dirs)
{
	struct found_file file = search_binary(&(struct search_scope){ .dirs = search_dirs },
					       module, -1);

	image_close(&file.image);
	free(file.path);
	return file.fd;
}

static bool has_crc(const struct image *image, uint32_t crc)
{
	size_t size;
	const void *contents = elf_rawfile(image->elf, &size);

	return contents && crc32_z(0, contents, size) == crc;
}

/* Where there is a build ID it decides: dwz and compression change a file's CRC. */
static enum fit judge_debug(const struct hunt *hunt, const struct found_file *file)
{
	enum fit fit = image_has_dwarf(&file->image) ? FIT_WHOLLY :
		       image_has_symtab(&file->image) ? FIT_PARTLY : FIT_NONE;

	if (fit <= hunt->fit || strcmp(file->image.build_id, hunt->build_id) != 0)
		return FIT_NONE;
	return hunt->build_id[0] || has_crc(&file->image, hunt->crc) ? fit : FIT_NONE;
}

static void try_debug_root(struct hunt *hunt, const char *root, const char *path)
{
	int folder = (int)(lbasename(path) - path);

	try_build_id(hunt, root, DEBUG_DIR);
	if (!hunt->name || path[0] != '/')
		return;
	try_path(hunt, "%s%.*s%s", root, folder, path, hunt->name);
	try_path(hunt, "%s%.*s.debug/%s", root, folder, path, hunt->name);
	try_path(hunt, "%s" DEBUG_DIR "%.*s%s", root, folder, path, hunt->name);
}

struct found_file search_debug(struct search_scope *scope, const struct tb7_module *module,
			       const struct found_file *binary)
{
	struct hunt hunt = { scope, module, judge_debug, module->build_id, .best.fd = -1 };
	struct bytes link = image_bytes(&binary->image, ".gnu_debuglink");
	const char *name = bytes_text(link, 0);
	char *path = path_of(module), tree[128];
	struct utsname host;

	if (name) {
		hunt.name = lbasename(name);
		hunt.crc = (uint32_t)bytes_peek(link, (strlen(name) + 4) & ~(size_t)3, 4);
	}
	if (module->kind == TB7_MODULE_VDSO && !uname(&host)) {
		snprintf(tree, sizeof(tree), "/lib/modules/%s/vdso", host.release);
		try_build_id(&hunt, "", tree);
	}
	/* The binary may have been found somewhere else than it ran from. */
	if (name && binary->path && strcmp(binary->path, path) != 0)
		try_debug_root(&hunt, "", binary->path);
	try_everywhere(&hunt, try_debug_root, path, DOWNLOAD_DEBUG);
	free(path);
	return hunt.best;
}

static enum fit judge_supplement(const struct hunt *hunt, const struct found_file *file)
{
	return strcmp(file->image.build_id, hunt->build_id) != 0 ? FIT_NONE : FIT_WHOLLY;
}

static void try_supplement_root(struct hunt *hunt, const char *root, const char *path)
{
	try_build_id(hunt, root, DEBUG_DIR);
	try_binary_root(hunt, root, path);
}

bool search_supplement(struct search_scope *scope, const struct tb7_module *module,
		       const struct found_file *debug, struct found_file *supplement)
{
	struct bytes link = image_bytes(&debug->image, ".gnu_debugaltlink");
	char build_id[sizeof(debug->image.build_id)], *real;
	struct hunt hunt = { scope, module, judge_supplement, build_id, .best.fd = -1 };
	const char *path = bytes_text(link, 0);

	*supplement = hunt.best;
	if (!path)
		return !image_bytes(&debug->image, ".debug_sup").left;
	link = bytes_from(link, strlen(path) + 1);
	build_id_format(build_id, link.at, link.left);
	if (!has_build_id(&hunt))
		return false;
	if (path[0] != '/') {
		real = lrealpath(debug->path);
		try_path(&hunt, "%.*s%s", (int)(lbasename(real) - real), real, path);
		free(real);
	}
	*supplement = try_everywhere(&hunt, try_supplement_root, path, DOWNLOAD_DEBUG);
	return supplement->fd >= 0;
}
