// SPDX-License-Identifier: GPL-2.0
#include "symbols/definitions.h"

#include <dwarf.h>

#include "symbols/mangling.h"
#include "symbols/query.h"

const char *definition_text(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

const char *definition_symbol(Dwarf_Die *die)
{
	return definition_text(die, DW_AT_linkage_name) ?:
	       definition_text(die, DW_AT_MIPS_linkage_name) ?:
	       definition_text(die, DW_AT_name) ?: "";
}

bool definition_is_external(Dwarf_Die *die)
{
	return dwarf_hasattr_integrate(die, DW_AT_external);
}

const char *definition_instance(Dwarf_Die *die)
{
	const char *name = definition_text(die, DW_AT_name) ?: "";

	return name[0] == '{' ? name : strchrnul(name, '<');
}

/* Units name one header in different ways, and the folders need not exist here. */
static void drop_dots(char *path)
{
	char *root = path + (path[0] == '/'), *out = root;
	size_t depth = 0;

	for (const char *part = root, *end; *part; part = end + !!*end) {
		size_t length = strcspn(part, "/");
		bool up = length == 2 && !memcmp(part, "..", 2);

		end = part + length;
		if (up && depth) {
			depth--;
			out = memrchr(root, '/', (size_t)(out - root)) ?: root;
		} else if (length > 1 || (length && part[0] != '.')) {
			depth += !up;
			if (out > root)
				*out++ = '/';
			out = (char *)memmove(out, part, length) + length;
		}
	}
	*out = '\0';
}

char *definition_path(Dwarf_Die *unit, const char *name)
{
	const char *folder = definition_text(unit, DW_AT_comp_dir) ?: "";
	size_t length = strlen(folder);
	/* libdw has put a relative folder in front already if the file is directly in it. */
	bool whole = name[0] == '/' || !length ||
		     (!strncmp(name, folder, length) && name[length] == '/');
	char *path = whole ? xstrdup(name) : concat(folder, "/", name, NULL);

	drop_dots(path);
	return path;
}

/* dwarf_decl_file() takes file 0, which is the unit's own in DWARF 5, for none. */
char *definition_origin(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	char *path, *origin;
	Dwarf_Word file;
	size_t nr_files;
	Dwarf_Die unit;
	int line = 0;

	if (symbol_is_rust(definition_symbol(die)))
		return xstrdup(symbol_rust_hash(definition_symbol(die)) ? definition_instance(die) :
									  "");
	if (definition_is_external(die) ||
	    dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &file) ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, &nr_files) || file >= nr_files)
		return xstrdup("");
	dwarf_decl_line(die, &line);
	path = definition_path(&unit, dwarf_filesrc(files, file, NULL, NULL) ?: "");
	origin = xasprintf("%s:%d", path, line);
	free(path);
	return origin;
}

static void add_name(struct definitions *definitions, const char *name, const Dwarf_Die *die)
{
	if (name && numbering_get_text(&definitions->names, name) == definitions->items.count)
		*array_push(&definitions->items) = die->addr;
}

/* An instance of an inline function has no name of its own, and does not count again. */
static int add_function(Dwarf_Die *die, void *definitions)
{
	if (dwarf_hasattr(die, DW_AT_abstract_origin))
		return DWARF_CB_OK;
	add_name(definitions, definition_text(die, DW_AT_name), die);
	add_name(definitions, definition_symbol(die), die);
	return DWARF_CB_OK;
}

void definitions_add(struct definitions *definitions, Dwarf_Die *unit)
{
	dwarf_getfuncs(unit, add_function, definitions, 0);
}

const void *definitions_find(struct definitions *definitions, const char *symbol)
{
	char *name = xstrndup(symbol, strcspn(symbol, "."));
	uint32_t number = numbering_get_text(&definitions->names, name);

	free(name);
	if (number == definitions->items.count)
		*array_push(&definitions->items) = NULL;
	return definitions->items.items[number];
}

void definitions_free(struct definitions *definitions)
{
	numbering_free(&definitions->names);
	free(definitions->items.items);
}

struct visiting {
	const uint64_t *addresses;
	size_t count;
	definition_fn *visit;
	void *context;
	Dwarf_Die unit;
};

static int visit_function(Dwarf_Die *die, void *context)
{
	struct visiting *visiting = context;
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;

	while ((at = dwarf_ranges(die, at, &base, &start, &end)) > 0) {
		size_t rank = address_rank(visiting->addresses, visiting->count, start);

		if (rank < visiting->count && visiting->addresses[rank] == start)
			visiting->visit(visiting->context, rank, die, &visiting->unit);
	}
	return DWARF_CB_OK;
}

static bool unit_is_wanted(struct visiting *visiting)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;

	while ((at = dwarf_ranges(&visiting->unit, at, &base, &start, &end)) > 0) {
		size_t rank = address_rank(visiting->addresses, visiting->count, start);

		if (rank < visiting->count && visiting->addresses[rank] < end)
			return true;
	}
	return false;
}

void definitions_at(Dwarf *dwarf, const uint64_t *addresses, size_t count, definition_fn *visit,
		    void *context)
{
	struct visiting visiting = { addresses, count, visit, context, {} };
	Dwarf_CU *unit = NULL;

	while (count && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &visiting.unit, NULL)) {
		if (unit_is_wanted(&visiting))
			dwarf_getfuncs(&visiting.unit, visit_function, &visiting, 0);
	}
}
