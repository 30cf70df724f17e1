// SPDX-License-Identifier: GPL-2.0
#include "loops/remarks.h"

#include <libgen.h>

#include "loops/remarks_origin.h"

#define SEARCH_DEPTH	16
#define SIBLING_DEPTH	3	/* below the parent of a build's folder, as for ../obj */
#define MAX_CANDIDATES	256	/* records that are tried for one function */
#define RESERVE_NS	(60 * NSEC_PER_SEC)

struct module_units {
	const struct tb7_module *module;
	struct build_units units;
};

/* The record of a function. */
struct choice {
	size_t file;		/* its index plus 1, or 0 */
	char *folder;		/* in which it was compiled */
};

/* The search for it. Records are given as in struct choice. */
struct hunt {
	const struct origin_case *the_case;
	size_t proven, likely;
	size_t nr_tried, nr_likely;
};

struct remarks {
	const char *const *search_dirs;
	uint64_t reserve_ns;
	struct record_files records;
	struct idmap functions;

	ARRAY(struct choice) choices;	/* by number in @functions */
	ARRAY(struct module_units) modules;
};

/* Without "." and "..". To be freed. */
static char *normal_path(const char *folder, size_t length, const char *name)
{
	char __autofree *whole = name[0] == '/' ? xstrdup(name) :
						  xasprintf("%.*s/%s", (int)length, folder, name);
	char *path = xcalloc(strlen(whole) + 2, 1), *end = path, *rest = whole;

	for (const char *part; (part = strsep(&rest, "/"));) {
		if (!strcmp(part, ".."))
			*(end = strrchr(path, '/') ?: path) = '\0';
		else if (part[0] && strcmp(part, ".") != 0)
			end = stpcpy(stpcpy(end, "/"), part);
	}
	return path;
}

/* Whether a record's @name is the file @path, which is normal. */
static bool is_same_file(const struct record_file *file, const char *name, const char *folder,
			 const char *path)
{
	/* -ffile-prefix-map changes the debug information, and not gcc's record. */
	if (folder[0] != '/')
		return !strcmp(lbasename(name), lbasename(path));
	/* clang names a file from the last folder that it has in common with the build. */
	for (const char *end = strchr(folder, 0); end;
	     end = memrchr(folder, '/', (size_t)(end - folder))) {
		char __autofree *whole = normal_path(folder, (size_t)(end - folder), name);

		if (!strcmp(whole, path))
			return true;
		if (file->format != RECORD_CLANG)
			break;
	}
	return false;
}

static bool has_function(const struct record_file *file, const char *symbol)
{
	array_for_each(entry, &file->entries) {
		if (entry->kind <= ENTRY_VECTORIZED && record_function_is(entry->function, symbol))
			return true;
	}
	return false;
}

/* Build systems put the source's name somewhere in that of its object. */
static bool is_named_after(const struct record_file *file, const struct build_unit *unit)
{
	const char *source = lbasename(unit->name);
	char __autofree *stem = xstrndup(source, strcspn(source, "."));

	return file->is_of_link || strstr(lbasename(file->output), stem);
}

/* Tries those from @first on. True once the hunt is over. */
static bool try_records(struct remarks *remarks, struct hunt *hunt, size_t first, bool named)
{
	const struct origin_case *the_case = hunt->the_case;
	enum record_format format = producer_is_clang(the_case->unit->producer) ? RECORD_CLANG :
										  RECORD_GCC;

	for (size_t i = first; i < remarks->records.files.count; i++) {
		struct record_file *file = &remarks->records.files.items[i];
		enum record_origin origin;

		if (file->format != format || is_named_after(file, the_case->unit) != named)
			continue;
		if (++hunt->nr_tried > MAX_CANDIDATES || !remarks->reserve_ns)
			return true;
		origin = record_origin(file, the_case);
		/* A link leaves a record for each of its partitions. */
		if (origin == ORIGIN_PROVEN &&
		    (!file->is_of_link || has_function(file, the_case->query->symbol))) {
			hunt->proven = i + 1;
			return true;
		}
		if (origin == ORIGIN_LIKELY && has_function(file, the_case->query->symbol)) {
			hunt->nr_likely++;
			hunt->likely = i + 1;
		}
	}
	return false;
}

static void search(struct remarks *remarks, const struct origin_case *the_case, const char *step,
		   unsigned int depth)
{
	char __autofree *binary = xstrdup(the_case->binary);
	const char *const folders[2] = { the_case->unit->folder, dirname(binary) };

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		char __autofree *folder = concat(folders[i], step, NULL);

		if (folders[i][0])
			record_files_search(&remarks->records, folder, depth);
	}
}

/* A record that is only likely is taken if there is no other. */
static size_t find_record(struct remarks *remarks, const struct origin_case *the_case)
{
	struct hunt hunt = { .the_case = the_case };
	size_t nr_near;

	search(remarks, the_case, "", SEARCH_DEPTH);
	for (const char *const *dir = remarks->search_dirs; dir && *dir; dir++)
		record_files_search(&remarks->records, *dir, SEARCH_DEPTH);
	nr_near = remarks->records.files.count;
	if (!try_records(remarks, &hunt, 0, true)) {
		if (!hunt.nr_likely)
			search(remarks, the_case, "/..", SIBLING_DEPTH);
		if (!try_records(remarks, &hunt, nr_near, true))
			try_records(remarks, &hunt, 0, false);
	}
	return hunt.proven ?: hunt.nr_likely == 1 ? hunt.likely : 0;
}

static const struct build_units *units_of(struct remarks *remarks, const struct tb7_module *module)
{
	struct module_units *added;

	array_for_each(known, &remarks->modules) {
		if (known->module == module)
			return &known->units;
	}
	added = array_push(&remarks->modules);
	*added = (struct module_units){
		module, build_units_read(module, remarks->search_dirs, NULL, &remarks->reserve_ns),
	};
	return &added->units;
}

static struct choice choose(struct remarks *remarks, const struct remark_query *query)
{
	const struct build_units *units = units_of(remarks, query->module);
	const struct build_unit *unit = build_units_find(units, query->offset);
	struct build_units __cleanup(build_units_free) whole = {};
	struct origin_case the_case = { query, unit, units->binary, &remarks->reserve_ns };

	if (unit && unit->split_path[0]) {
		whole = build_units_read(query->module, remarks->search_dirs, unit->split_path,
					 &remarks->reserve_ns);
		unit = build_units_find(&whole, query->offset);
		the_case.unit = unit;
	}
	if (!unit || unit->split_path[0])
		return (struct choice){};
	return (struct choice){ find_record(remarks, &the_case), xstrdup(unit->folder) };
}

static bool is_among(uint32_t line, const uint32_t *lines, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (lines[i] == line)
			return true;
	}
	return false;
}

/* NULL unless the loops on @lines are all on one of them. */
static const struct record_entry *find_entry(const struct record_file *file, const char *folder,
					     const struct remark_query *query,
					     const uint32_t *lines, size_t count)
{
	enum entry_kind wanted = query->is_vector ? ENTRY_VECTORIZED : ENTRY_SCALAR;
	char __autofree *path = normal_path(folder, strlen(folder), query->file);
	const struct record_entry *best = NULL;

	array_for_each(entry, &file->entries) {
		if (entry->kind > ENTRY_VECTORIZED || !is_among(entry->number, lines, count) ||
		    !record_function_is(entry->function, query->symbol) ||
		    !is_same_file(file, entry->file, folder, path))
			continue;
		/* At link time clang cannot tell whether it vectorized the loop before. */
		if (file->is_of_link && strstr(entry->text, "has already been vectorized"))
			continue;
		if (best && best->number != entry->number)
			return NULL;
		if (!best || (best->kind != wanted && entry->kind == wanted))
			best = entry;
	}
	return best;
}

bool remarks_find(struct remarks *remarks, const struct remark_query *query, struct remark *remark)
{
	const struct record_entry *entry;
	const struct record_file *file;
	struct choice choice;
	uint32_t number;

	if (!query->file || !query->line || !query->symbol || !query->symbol[0])
		return false;
	number = idmap_get(&remarks->functions, (uintptr_t)query->module, query->offset);
	if (number == remarks->choices.count) {
		choice = choose(remarks, query);
		*array_push(&remarks->choices) = choice;
	}
	choice = remarks->choices.items[number];
	if (!choice.file)
		return false;
	file = &remarks->records.files.items[choice.file - 1];
	entry = find_entry(file, choice.folder, query, &query->line, 1) ?:
		find_entry(file, choice.folder, query, query->other_lines, query->nr_other_lines);
	if (entry)
		*remark = (struct remark){
			file->format == RECORD_GCC ? "gcc" : "clang", file->path, entry->text,
			entry->kind == ENTRY_VECTORIZED,
		};
	return entry;
}

struct remarks *remarks_open(const char *const *search_dirs)
{
	struct remarks *remarks = xcalloc(1, sizeof(*remarks));

	remarks->search_dirs = search_dirs;
	remarks->reserve_ns = RESERVE_NS;
	return remarks;
}

void remarks_close(struct remarks *remarks)
{
	if (!remarks)
		return;
	array_for_each(choice, &remarks->choices)
		free(choice->folder);
	array_for_each(known, &remarks->modules)
		build_units_free(&known->units);
	free(remarks->choices.items);
	free(remarks->modules.items);
	idmap_free(&remarks->functions);
	record_files_free(&remarks->records);
	free(remarks);
}
