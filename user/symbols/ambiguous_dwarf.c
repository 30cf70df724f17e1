// SPDX-License-Identifier: GPL-2.0
/* Uses DWARF to tell aliases from folded functions, and to qualify ambiguous names. */
#include <dwarf.h>

#include "symbols/ambiguous.h"
#include "symbols/mangling.h"

/* Functions by name, whether or not they have code of their own. */
struct definitions {
	struct idmap names;

	ARRAY(const void *) items;	/* by number in @names: what stands for the function */
};

struct refining {
	struct ambiguity *ambiguity;
	Dwarf *dwarf;

	ARRAY(uint64_t) addresses;
	struct function_dies dies;	/* by start */
	struct definitions in_c;	/* of every unit of C, once that is needed */
	bool has_read_c;
};

#define for_each_die_at(at, refining, address)					\
	for (struct function_die *at = first_die_at(refining, address);		\
	     (at) < (refining)->dies.items + (refining)->dies.count &&		\
	     (at)->start == (address); (at)++)

static struct function_die *first_die_at(const struct refining *refining, uint64_t start)
{
	return refining->dies.items +
	       partition_point(i, refining->dies.count, refining->dies.items[i].start < start);
}

static bool has_c_aliases(const struct named_code *code)
{
	array_for_each(alias, &code->aliases) {
		if (symbol_is_mangled(alias->name))
			return false;
	}
	return code->aliases.count > 1;
}

static void list_addresses(struct refining *refining, const struct named_code *code)
{
	bool wanted = has_c_aliases(code) || refining->ambiguity->drops_locals;

	for (size_t i = 0; i < code->entries.count; i++) {
		const struct symtab_entry *entry = &code->entries.items[i];

		wanted |= code->aliases.items[i].is_ambiguous || symbol_rust_hash(entry->name);
		if (symbol_rust_hash(entry->name))
			continue;
		for_each_of_name(other, refining->ambiguity, entry) {
			if (symtab_entries_clash(entry, other))
				*array_push(&refining->addresses) = other->start;
		}
	}
	if (wanted)
		*array_push(&refining->addresses) = code->start;
}

static int compare_dies(const void *left, const void *right)
{
	const struct function_die *a = left, *b = right;

	return compare_u64(a->start, b->start) ?:
	       compare_u64((uintptr_t)a->function.addr, (uintptr_t)b->function.addr);
}

static void set_origin(struct alias *alias, const char *origin)
{
	free(alias->origin);
	alias->origin = xstrdup(origin);
}

static void qualify_by_instance(struct refining *refining, const struct symtab_entry *entry,
				struct alias *alias)
{
	for_each_die_at(die, refining, entry->start) {
		const char *hash = symbol_rust_hash(definition_symbol(&die->function));
		const char *instance = definition_instance(&die->function);

		if (hash && instance[0] &&
		    !memcmp(hash + 1, symbol_rust_hash(entry->name) + 1, RUST_HASH_DIGITS))
			set_origin(alias, instance);
	}
}

static const char *unit_name(Dwarf_Die *unit)
{
	return definition_text(unit, DW_AT_name) ?: "";
}

/* "" if DWARF does not know it. */
static const char *path_of(struct refining *refining, struct symtab_entry *entry)
{
	for_each_die_at(die, refining, entry->start) {
		const char *name = unit_name(&die->unit);

		if (!entry->path && !strcmp(lbasename(name), lbasename(entry->file)))
			entry->path = definition_path(&die->unit, name);
	}
	return entry->path ?: "";
}

/* The shortest ending of @path, in whole names, that @other does not have. NULL if it has all. */
static const char *own_ending(const char *path, const char *other)
{
	const char *a = path + strlen(path), *b = other + strlen(other);

	while (a > path && b > other && a[-1] == b[-1]) {
		a--;
		b--;
	}
	if (a == path)
		return b == other ? NULL : path;
	for (a--; a > path && a[-1] != '/';)
		a--;
	return a;
}

/* For source files of one name in different folders. */
static void qualify_by_folder(struct refining *refining, const struct symtab_entry *entry,
			      struct alias *alias)
{
	const char *path = "", *ending = NULL;

	for_each_of_name(own, refining->ambiguity, entry) {
		if (own->order == entry->order)
			path = path_of(refining, own);
	}
	for_each_of_name(other, refining->ambiguity, entry) {
		const char *own;

		if (!symtab_entries_clash(entry, other))
			continue;
		own = own_ending(path, path_of(refining, other));
		if (!own || !path[0] || !other->path)
			return;
		if (!ending || own < ending)
			ending = own;
	}
	if (ending)
		set_origin(alias, ending);
}

static bool is_header(const char *name)
{
	return ends_with(name, ".h") || ends_with(name, ".hh") || ends_with(name, ".hpp") ||
	       ends_with(name, ".hxx");
}

/* Each unit has its own copy of a static function from a header, and they are all one function. */
static bool qualify_by_header(struct refining *refining, const struct symtab_entry *entry,
			      struct alias *alias)
{
	for_each_die_at(die, refining, entry->start) {
		char __autofree *origin = definition_origin(&die->function);

		*(strrchr(origin, ':') ?: origin) = '\0';
		if (is_header(origin) &&
		    !strcmp(lbasename(unit_name(&die->unit)), lbasename(entry->file))) {
			set_origin(alias, lbasename(origin));
			alias->is_ambiguous = false;
			alias->is_copy = true;
		}
	}
	return alias->is_copy;
}

static bool is_c(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

/* What @name stands for. If it is new, that is @definition from now on. */
static const void *define(struct definitions *definitions, const char *name, const void *definition)
{
	uint32_t number = idmap_get_text(&definitions->names, name);

	if (number == definitions->items.count)
		*array_push(&definitions->items) = definition;
	return definitions->items.items[number];
}

/* An instance of an inline function has no name of its own, and does not count again. */
static int add_function(Dwarf_Die *die, void *definitions)
{
	const char *name = definition_text(die, DW_AT_name);

	if (dwarf_hasattr(die, DW_AT_abstract_origin))
		return DWARF_CB_OK;
	if (name)
		define(definitions, name, die->addr);
	define(definitions, definition_symbol(die), die->addr);
	return DWARF_CB_OK;
}

static void definitions_free(struct definitions *definitions)
{
	idmap_free(&definitions->names);
	free(definitions->items.items);
}

static size_t mark_defined(struct named_code *code, struct definitions *definitions)
{
	size_t count = 0;

	array_for_each(alias, &code->aliases) {
		/* It may be the symbol of a clone, such as "parse.constprop.0". */
		char __autofree *name = xstrndup(alias->name, strcspn(alias->name, "."));

		alias->definition = define(definitions, name, NULL);
		count += !!alias->definition;
	}
	return count;
}

/*
 * A compiler folds within one unit, and still defines each function there, but no alias. What a
 * linker or link-time optimization folds can be from any unit, even one without DWARF, so there a
 * name without a definition proves nothing.
 */
static void find_definitions(struct refining *refining, struct named_code *code)
{
	struct definitions __cleanup(definitions_free) own = {};
	Dwarf_CU *unit = NULL;
	Dwarf_Die root;

	for_each_die_at(die, refining, code->start) {
		if (refining->ambiguity->folding == FOLDING_ANY ||
		    !strcmp(unit_name(&die->unit), "<artificial>"))
			break;
		if (dwarf_srclang(&die->unit) == DW_LANG_Mips_Assembler) {
			code->proven = true;
			return;
		}
		dwarf_getfuncs(&die->unit, add_function, &own, 0);
		code->proven = mark_defined(code, &own);
		return;
	}
	if (refining->ambiguity->folding != FOLDING_ANY)
		return;
	while (!refining->has_read_c &&
	       !dwarf_get_units(refining->dwarf, unit, &unit, NULL, NULL, &root, NULL)) {
		if (is_c(&root))
			dwarf_getfuncs(&root, add_function, &refining->in_c, 0);
	}
	refining->has_read_c = true;
	mark_defined(code, &refining->in_c);
}

/* The alias that is @die's own, or else one of its name from another file, or NULL. */
static struct alias *alias_of(struct named_code *code, struct function_die *die, bool *own)
{
	const char *name = definition_text(&die->function, DW_AT_name) ?: "";
	char __autofree *mangled = xasprintf("%zu%s", strlen(name), name);
	struct alias *found = NULL;

	*own = false;
	for (size_t i = 0; i < code->entries.count && !*own; i++) {
		struct alias *alias = &code->aliases.items[i];

		if (symbol_is_mangled(alias->name) ? !strstr(alias->name, mangled) :
		    strcspn(alias->name, ".") != strlen(name) || !strstr(alias->name, name))
			continue;
		found = alias;
		*own = !strcmp(lbasename(code->entries.items[i].file),
			       lbasename(unit_name(&die->unit)));
	}
	return found;
}

/* gold keeps no symbol for a static function that it folds, but points its DWARF at the code. */
static void add_dropped(struct refining *refining, struct named_code *code)
{
	size_t statics = 0, locals = 0;

	array_for_each(entry, &code->entries)
		locals += entry->local && entry->file[0];
	for_each_die_at(die, refining, code->start)
		statics += !definition_is_external(&die->function);
	for_each_die_at(die, refining, code->start) {
		const char *name = definition_symbol(&die->function);
		struct alias *same_name;
		bool own;

		if (statics <= locals || definition_is_external(&die->function) || !name[0])
			continue;
		same_name = alias_of(code, die, &own);
		if (own)
			continue;
		if (same_name)
			same_name->is_ambiguous = true;
		*array_push(&code->aliases) = (struct alias){
			.name = xstrdup(name),
			.origin = xstrdup(lbasename(unit_name(&die->unit))),
			.is_ambiguous = same_name,
			.definition = die->function.addr,
		};
		/* Whatever the names suggest, this is another function than the first. */
		if (!code->aliases.items[0].definition)
			code->aliases.items[0].definition = code;
	}
}

static void refine_code(struct refining *refining, struct named_code *code)
{
	for (size_t i = 0; i < code->entries.count; i++) {
		const struct symtab_entry *entry = &code->entries.items[i];

		if (symbol_rust_hash(entry->name))
			qualify_by_instance(refining, entry, &code->aliases.items[i]);
		else if (code->aliases.items[i].is_ambiguous &&
			 !qualify_by_header(refining, entry, &code->aliases.items[i]))
			qualify_by_folder(refining, entry, &code->aliases.items[i]);
	}
	if (has_c_aliases(code))
		find_definitions(refining, code);
	if (refining->ambiguity->drops_locals && code->aliases.count &&
	    !symbol_is_rust(code->preferred))
		add_dropped(refining, code);
}

void ambiguity_refine(struct ambiguity *ambiguity, const struct debug_info *info)
{
	struct refining refining = { .ambiguity = ambiguity, .dwarf = info->dwarf };
	size_t count;

	array_for_each(code, &ambiguity->codes)
		list_addresses(&refining, code);
	count = addresses_sort(refining.addresses.items, refining.addresses.count);
	refining.dies = definitions_at(info, refining.addresses.items, count);
	array_sort(refining.dies.items, refining.dies.count, sizeof(struct function_die),
		   compare_dies);
	array_for_each(code, &ambiguity->codes)
		refine_code(&refining, code);
	free(refining.addresses.items);
	free(refining.dies.items);
	definitions_free(&refining.in_c);
}
