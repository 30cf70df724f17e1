// SPDX-License-Identifier: GPL-2.0
#include "symbols/dwarf_functions.h"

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

char *definition_join_path(Dwarf_Die *unit, const char *name)
{
	const char *folder = definition_text(unit, DW_AT_comp_dir) ?: "";
	size_t length = strlen(folder);
	/* libdw has put a relative folder in front already if the file is directly in it. */
	bool whole = name[0] == '/' || !length ||
		     (!strncmp(name, folder, length) && name[length] == '/');

	return whole ? xstrdup(name) : concat(folder, "/", name, NULL);
}

/* Units name one header in different ways, and the folders need not exist here. */
char *definition_path(Dwarf_Die *unit, const char *name)
{
	char *path = definition_join_path(unit, name);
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
	return path;
}

/* dwarf_decl_file() takes file 0, which is the unit's own in DWARF 5, for none. */
char *definition_origin(Dwarf_Die *die)
{
	char __autofree *path = NULL;
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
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
	return xasprintf("%s:%d", path, line);
}

struct visiting {
	const uint64_t *addresses;
	size_t count;
	struct function_dies found;
	struct dwarf_unit unit;
};

static int visit_function(Dwarf_Die *die, void *context)
{
	struct visiting *visiting = context;
	struct die_ranges range = { .unit = &visiting->unit, .die = die };

	while (die_ranges_next(&range)) {
		size_t rank = address_rank(visiting->addresses, visiting->count, range.start);

		if (rank < visiting->count && visiting->addresses[rank] == range.start)
			*array_push(&visiting->found) =
				(struct function_die){ range.start, *die, visiting->unit.die };
	}
	return DWARF_CB_OK;
}

static bool unit_is_wanted(const struct visiting *visiting, Dwarf_Die *root)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;

	while ((at = dwarf_ranges(root, at, &base, &start, &end)) > 0) {
		size_t rank = address_rank(visiting->addresses, visiting->count, start);

		if (rank < visiting->count && visiting->addresses[rank] < end)
			return true;
	}
	return false;
}

struct function_dies definitions_at(const struct debug_info *info, const uint64_t *addresses,
				    size_t count)
{
	struct visiting visiting = { .addresses = addresses, .count = count };
	Dwarf_CU *unit = NULL;
	Dwarf_Die root;

	while (count && !dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &root, NULL)) {
		if (!unit_is_wanted(&visiting, &root))
			continue;
		visiting.unit = split_dwarf_unit(info->split, info->image, &root);
		dwarf_getfuncs(&visiting.unit.die, visit_function, &visiting, 0);
	}
	return visiting.found;
}
