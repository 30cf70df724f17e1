// SPDX-License-Identifier: GPL-2.0
#include "import/perf_maps.h"

#include "runtime/perfmap.h"

static int open_in(const char *folder, uint32_t pid)
{
	char __autofree *path = xasprintf("%s/perf-%u.map", folder, pid);

	return binary_open(path);
}

static int open_map(const struct perfdata_binaries *binaries, uint32_t pid)
{
	for (const char *const *dir = binaries->search_dirs; dir && *dir; dir++) {
		int fd = open_in(*dir, pid);

		if (fd >= 0)
			return fd;
	}
	return binaries->is_foreign ? -1 : open_in("/tmp", pid);
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

bool perfdata_has_perf_map(const struct perfdata_binaries *binaries,
			   const struct perfdata_mmap *map)
{
	const char *path = map->file.path;
	int __autoclose fd = -1;

	/* perf inject gives such memory the path of the map itself. */
	if (dsos_is_anonymous(path) || starts_with(path, "[anon") || !strcmp(path, "[heap]") ||
	    (starts_with(path, "/memfd:") && !map->build_id.left) ||
	    (starts_with(path, "/tmp/perf-") && ends_with(path, ".map")))
		fd = open_map(binaries, map->pid);
	return fd >= 0;
}

static int compare_locations(const void *left, const void *right)
{
	const struct tb7_location *a = left, *b = right;

	return compare_u64(a->module, b->module) ?: compare_u64(a->offset, b->offset);
}

/* A map has no times, so an address that it gives two names gets neither. */
static void name_module(struct symbol_rows *rows, int fd, const struct tb7_location *first,
			const struct tb7_location *end)
{
	struct perfmap map = { .tail.fd = fd };
	struct jit_table table;

	jit_table_init(&table);
	perfmap_poll(&map, &table, true);
	rows->row.module = first->module;
	for (const struct tb7_location *at = first; at < end; at++) {
		const struct jit_code *code =
			jit_table_resolve(&table, at->offset, 0, 0, &(struct jit_match){});

		if (code)
			symbol_rows_symbol(rows, at->offset, &(struct symbol){
				code->start, code->size, code->name, .owner = "" });
	}
	symbol_rows_end(rows, TB7_SYMBOLS_FOUND);
	jit_table_free(&table);
}

void perfdata_perf_maps_symbolize(const struct perfdata_binaries *binaries, const struct dsos *dsos,
				  struct symbol_rows *rows)
{
	__autofree ARRAY(struct tb7_location) wanted = {};
	const struct profile *profile = rows->profile;

	array_for_each(location, &profile->locations) {
		if (!strcmp(profile->modules.items[location->module].path, JIT_PATH))
			*array_push(&wanted) =
				(struct tb7_location){ location->module, location->offset };
	}
	array_sort(wanted.items, wanted.count, sizeof(*wanted.items), compare_locations);
	for (size_t first = 0, end = 0; first < wanted.count; first = end) {
		uint64_t module = wanted.items[first].module;
		const struct dso *dso =
			module < dsos->by_module.count ? dsos->by_module.items[module] : NULL;
		int __autoclose fd = dso ? open_map(binaries, (uint32_t)dso->identity.inode) : -1;

		while (end < wanted.count && wanted.items[end].module == module)
			end++;
		if (fd >= 0)
			name_module(rows, fd, wanted.items + first, wanted.items + end);
	}
}
