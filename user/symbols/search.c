// SPDX-License-Identifier: GPL-2.0
#include "symbols/search.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <zlib.h>

#include "base/idmap.h"
#include "base/log.h"
#include "base/varargs.h"
#include "symbols/archive.h"
#include "symbols/perf_cache.h"
#include "symbols/reopen.h"
#include "symbols/search_dirs.h"
#include "symbols/x86_vdso.h"

#define DEBUG_DIR	"/usr/lib/debug"
#define DELETED		" (deleted)"

enum fit { FIT_NONE, FIT_PARTLY, FIT_WHOLLY };

struct search {
	struct search_scope *scope;
	const struct tb7_module *module;
	enum fit (*match)(const struct search *search, const struct found_file *file);
	const char *build_id;
	const char *name;	/* the file's last component, if one is known */
	uint32_t crc;		/* from .gnu_debuglink, with @name */
	bool is_held;		/* the file at hand is the one that ran, or a copy of it */

	struct split_search *split;

	struct found_file best;
	enum fit fit;
};

static void found_file_close(struct found_file *file)
{
	image_close(&file->image);
	close_fd(&file->fd);
	free(file->path);
	*file = (struct found_file){ .fd = -1 };
}

/* Takes over @fd. */
static void try_fd(struct search *search, int fd, const char *path)
{
	struct found_file file = { .fd = fd, .stamp = binary_stamp(fd) };
	enum fit fit;

	if (fd < 0)
		return;
	image_open(&file.image, fd);
	fit = search->match(search, &file);
	if (fit == FIT_NONE)
		log_debug("%s (build ID '%s') is of no use for %s ('%s')", path,
			  file.image.build_id, search->module->path, search->build_id);
	if (fit <= search->fit) {
		found_file_close(&file);
		return;
	}
	found_file_close(&search->best);
	file.path = xstrdup(path);
	search->best = file;
	search->fit = fit;
}

__attribute__((format(printf, 2, 3)))
static void try_path(struct search *search, const char *format, ...)
{
	char __autofree *path = format_varargs(format);

	if (search->fit != FIT_WHOLLY)
		try_fd(search, binary_open(path), path);
}

/* The ID may come from a result file, and becomes part of a path or a URL. */
static bool has_build_id(const struct search *search)
{
	size_t length = strspn(search->build_id, "0123456789abcdef");

	return length > 2 && length <= (size_t)2 * BUILD_ID_MAX && !search->build_id[length];
}

static void try_build_id(struct search *search, const char *root, const char *tree)
{
	if (has_build_id(search))
		try_path(search, "%s%s/.build-id/%.2s/%s.debug", root, tree, search->build_id,
			 search->build_id + 2);
}

static void try_perf_cache(struct search *search)
{
	static const char *const names[] = { "elf", "vdso", "debug" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		char __autofree *path = perf_cache_path(NULL, search->build_id, names[i]);

		if (path)
			try_path(search, "%s", path);
	}
}

static void try_search_dirs(struct search *search)
{
	struct search_dirs_entries entries = search_dirs_list(search->scope->dirs);

	array_for_each(entry, &entries) {
		if (search->build_id[0] ? !strcmp(entry->build_id, search->build_id) :
		    search->name && !strcmp(lbasename(entry->path), search->name))
			try_path(search, "%s", entry->path);
	}
}

typedef void root_fn(struct search *search, const char *root, const char *path);

static char *path_of(const struct tb7_module *module)
{
	size_t length = strlen(module->path), suffix = strlen(DELETED);

	if (length > suffix && !strcmp(module->path + length - suffix, DELETED))
		length -= suffix;
	return xstrndup(module->path, length);
}

static bool is_own_root(const char *root, const struct tb7_module *module)
{
	char __autofree *path = concat(root, module->path, NULL);
	int fd = binary_open(path);
	bool home = fd >= 0 && binary_has_stamp(fd, (struct binary_stamp){
		module->inode, module->size, module->mtime });

	close_fd(&fd);
	return home;
}

/* A build ID can be forged, so a container is searched only for modules that are its own. */
static void try_containers(struct search *search, root_fn *try_root, const char *path)
{
	char root[32];

	if (search->fit == FIT_WHOLLY || search->module->kind != TB7_MODULE_FILE ||
	    is_own_root("", search->module))
		return;
	for (const uint32_t *pid = mount_roots_list(); *pid && search->fit != FIT_WHOLLY; pid++) {
		snprintf(root, sizeof(root), "/proc/%u/root", *pid);
		if (is_own_root(root, search->module))
			try_root(search, root, path);
	}
}

/* Nearest first: this machine, the user's folders, perf's cache, containers, the network. */
static struct found_file try_everywhere(struct search *search, root_fn *try_root, const char *path,
					enum download_kind kind)
{
	char __autofree *fetched = NULL;

	try_root(search, "", path);
	for (const char *const *dir = search->scope->dirs; dir && *dir; dir++) {
		try_root(search, *dir, path);
		if (kind == DOWNLOAD_DEBUG)
			try_build_id(search, *dir, "");
	}
	if (search->fit != FIT_WHOLLY)
		try_search_dirs(search);
	try_perf_cache(search);
	try_containers(search, try_root, path);
	if (search->fit != FIT_WHOLLY && has_build_id(search))
		fetched = download(&search->scope->downloads, kind, search->build_id);
	if (fetched)
		try_path(search, "%s", fetched);
	log_debug("the %s of %s: %s", kind == DOWNLOAD_DEBUG ? "debug file" : "binary",
		  search->module->path, search->best.path ?: "not found");
	return search->best;
}

static enum fit match_binary(const struct search *search, const struct found_file *file)
{
	const struct tb7_module *module = search->module;

	if (strcmp(file->image.build_id, module->build_id) != 0)
		return FIT_NONE;
	if (module->build_id[0])
		return image_is_debug_file(&file->image) ? FIT_NONE : FIT_WHOLLY;
	/* A copy keeps its size and time. Whole seconds may be a packager's, and prove nothing. */
	return file->stamp.size == module->size && file->stamp.mtime == module->mtime &&
	       (search->is_held || file->stamp.inode == module->inode ||
		module->mtime % NSEC_PER_SEC) ? FIT_WHOLLY : FIT_NONE;
}

static void try_binary_root(struct search *search, const char *root, const char *path)
{
	if (path[0] == '/')
		try_path(search, "%s%s", root, path);
}

static void try_module_root(struct search *search, const char *root, const char *path)
{
	char __autofree *rooted = concat(root, path, NULL);

	try_binary_root(search, root, path);
	if (search->fit != FIT_WHOLLY && path[0] == '/')
		try_fd(search, archive_open_member(rooted, search->module->size), rooted);
}

struct found_file search_binary(struct search_scope *scope, const struct tb7_module *module,
				int held_fd)
{
	struct search search = { scope, module, match_binary, module->build_id, .best.fd = -1 };
	bool vdso = module->kind == TB7_MODULE_VDSO;
	char __autofree *path = NULL;

	/* A file that was not seen during the run has left nothing to compare, unless perf did. */
	if (!vdso && (module->kind != TB7_MODULE_FILE || !(module->size || module->build_id[0])))
		return search.best;
	path = path_of(module);
	search.name = lbasename(path);
	search.is_held = true;
	if (held_fd >= 0)
		try_fd(&search, fcntl(held_fd, F_DUPFD_CLOEXEC, 0), path);
	search.is_held = false;
	if (vdso && !search.fit)
		try_fd(&search, vdso_open(!strcmp(path, VDSO32_PATH)), path);
	return try_everywhere(&search, try_module_root, path, DOWNLOAD_BINARY);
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
static enum fit match_debug(const struct search *search, const struct found_file *file)
{
	enum fit fit = image_has_dwarf(&file->image) ? FIT_WHOLLY :
		       image_has(&file->image, ".symtab") ? FIT_PARTLY : FIT_NONE;

	if (fit <= search->fit || strcmp(file->image.build_id, search->build_id) != 0)
		return FIT_NONE;
	return search->build_id[0] || has_crc(&file->image, search->crc) ? fit : FIT_NONE;
}

static void try_debug_root(struct search *search, const char *root, const char *path)
{
	int folder = (int)(lbasename(path) - path);

	try_build_id(search, root, DEBUG_DIR);
	if (!search->name || path[0] != '/')
		return;
	try_path(search, "%s%.*s%s", root, folder, path, search->name);
	try_path(search, "%s%.*s.debug/%s", root, folder, path, search->name);
	try_path(search, "%s" DEBUG_DIR "%.*s%s", root, folder, path, search->name);
}

struct found_file search_debug(struct search_scope *scope, const struct tb7_module *module,
			       const struct found_file *binary)
{
	struct search search = { scope, module, match_debug, module->build_id, .best.fd = -1 };
	struct bytes link = image_bytes(&binary->image, ".gnu_debuglink");
	const char *name = bytes_text(link, 0);
	char __autofree *path = path_of(module);
	char tree[128];
	struct utsname host;

	if (name) {
		search.name = lbasename(name);
		search.crc = (uint32_t)bytes_peek(link, (strlen(name) + 4) & ~(size_t)3, 4);
	}
	if (module->kind == TB7_MODULE_VDSO && !uname(&host)) {
		snprintf(tree, sizeof(tree), "/lib/modules/%s/vdso", host.release);
		try_build_id(&search, "", tree);
	}
	/* The binary may have been found somewhere else than it ran from. */
	if (name && binary->path && strcmp(binary->path, path) != 0)
		try_debug_root(&search, "", binary->path);
	return try_everywhere(&search, try_debug_root, path, DOWNLOAD_DEBUG);
}

static enum fit match_supplement(const struct search *search, const struct found_file *file)
{
	return strcmp(file->image.build_id, search->build_id) != 0 ? FIT_NONE : FIT_WHOLLY;
}

static void try_supplement_root(struct search *search, const char *root, const char *path)
{
	try_build_id(search, root, DEBUG_DIR);
	try_binary_root(search, root, path);
}

bool search_supplement(struct search_scope *scope, const struct tb7_module *module,
		       const struct found_file *debug, struct found_file *supplement)
{
	struct bytes link = image_bytes(&debug->image, ".gnu_debugaltlink");
	char build_id[BUILD_ID_SIZE];
	struct search search = { scope, module, match_supplement, build_id, .best.fd = -1 };
	const char *path = bytes_text(link, 0);

	*supplement = search.best;
	if (!path)
		return !image_bytes(&debug->image, ".debug_sup").left;
	build_id_format(build_id, bytes_from(link, strlen(path) + 1));
	if (!has_build_id(&search))
		return false;
	if (path[0] != '/') {
		char __autofree *real = lrealpath(debug->path);

		try_path(&search, "%.*s%s", (int)(lbasename(real) - real), real, path);
	}
	*supplement = try_everywhere(&search, try_supplement_root, path, DOWNLOAD_DEBUG);
	return supplement->fd >= 0;
}

struct split_search {
	char *const *paths;
	split_file_fn *visit;
	void *context;
	struct idmap files;
};

__attribute__((format(printf, 2, 3)))
static void offer_split(struct split_search *split, const char *format, ...)
{
	char __autofree *path = format_varargs(format);
	int __autoclose fd = binary_open(path);
	struct binary_stamp stamp = binary_stamp(fd);
	size_t known = split->files.keys.count;
	struct image image;

	if (fd < 0 || idmap_get(&split->files, stamp.inode, stamp.mtime) != known ||
	    !image_open(&image, fd))
		return;
	/* There can be more files than descriptors. A mapped one needs none. */
	if (elf_cntl(image.elf, ELF_C_FDREAD) || !split->visit(split->context, &image, path))
		image_close(&image);
}

/* A relative path is from a build that hid its folder, which may be the binary's. */
static void try_split_root(struct search *search, const char *root, const char *path)
{
	int folder = (int)(lbasename(path) - path);

	offer_split(search->split, "%s%s.dwp", root, path);
	offer_split(search->split, "%s" DEBUG_DIR "%s.dwp", root, path);
	for (char *const *unit = search->split->paths; *unit; unit++) {
		int before = **unit == '/' ? 0 : folder;

		offer_split(search->split, "%s%.*s%s", root, before, path, *unit);
		offer_split(search->split, "%s%.*s%s", root, folder, path, lbasename(*unit));
	}
}

static void offer_search_dirs(struct search *search, const char *path)
{
	struct search_dirs_entries entries = search_dirs_list(search->scope->dirs);
	char __autofree *package = concat(lbasename(path), ".dwp", NULL);
	struct idmap __cleanup(idmap_free) names = {};
	size_t wanted;

	idmap_get_text(&names, package);
	for (char *const *unit = search->split->paths; *unit; unit++)
		idmap_get_text(&names, lbasename(*unit));
	wanted = names.keys.count;
	array_for_each(entry, &entries) {
		if (idmap_get_text(&names, lbasename(entry->path)) < wanted)
			offer_split(search->split, "%s", entry->path);
	}
}

void search_split(struct search_scope *scope, const struct tb7_module *module,
		  const struct found_file *debug, char *const *paths, split_file_fn *visit,
		  void *context)
{
	struct split_search split = { paths, visit, .context = context };
	struct search search = { scope, module, .split = &split };
	char __autofree *path = path_of(module);

	try_split_root(&search, "", path);
	if (strcmp(debug->path, path) != 0)
		try_split_root(&search, "", debug->path);
	offer_search_dirs(&search, path);
	try_containers(&search, try_split_root, path);
	idmap_free(&split.files);
}
