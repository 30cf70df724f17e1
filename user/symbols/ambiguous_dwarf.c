// SPDX-License-Identifier: GPL-2.0
/* What DWARF adds to the symbols' account of aliases and namesakes. */
#include <dwarf.h>

#include "symbols/definitions.h"
#include "symbols/mangling.h"
#include "symbols/namesakes.h"

/* A function that DWARF places at the start of some code. */
struct placed {
	uint64_t start;
	Dwarf_Die function, unit;
};

struct refining {
	struct namesakes *namesakes;
	Dwarf *dwarf;

	ARRAY(uint64_t) addresses;
	ARRAY(struct placed) placed;	/* by start */
	struct definitions in_c;	/* of every unit of C, once that is needed */
	bool has_read_c;
};

#define for_each_placed(at, refining, address)					\
	for (struct placed *at = first_placed(refining, address);		\
	     (at) < (refining)->placed.items + (refining)->placed.count &&	\
	     (at)->start == (address); (at)++)

static struct placed *first_placed(const struct refining *refining, uint64_t start)
{
	size_t low = 0, high = refining->placed.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (refining->placed.items[middle].start < start)
			low = middle + 1;
		else
			high = middle;
	}
	return refining->placed.items + low;
}

static bool has_c_aliases(const struct named_code *code)
{
	for (size_t i = 0; i < code->aliases.count; i++) {
		if (symbol_is_mangled(code->aliases.items[i].name))
			return false;
	}
	return code->aliases.count > 1;
}

static void list_addresses(struct refining *refining, const struct named_code *code, uint64_t start)
{
	bool wanted = has_c_aliases(code) || refining->namesakes->drops_locals;

	for (size_t i = 0; i < code->entries.count; i++) {
		const struct namesake *entry = &code->entries.items[i];

		wanted |= code->aliases.items[i].has_namesakes || symbol_rust_hash(entry->name);
		if (symbol_rust_hash(entry->name))
			continue;
		for_each_namesake(other, refining->namesakes, entry) {
			if (namesakes_are_tied(entry, other))
				*array_push(&refining->addresses) = other->start;
		}
	}
	if (wanted)
		*array_push(&refining->addresses) = start;
}

static void take_placed(void *context, size_t index, Dwarf_Die *function, Dwarf_Die *unit)
{
	struct refining *refining = context;

	*array_push(&refining->placed) =
		(struct placed){ refining->addresses.items[index], *function, *unit };
}

static int compare_placed(const void *left, const void *right)
{
	const struct placed *a = left, *b = right;

	return compare_u64(a->start, b->start) ?:
	       compare_u64((uintptr_t)a->function.addr, (uintptr_t)b->function.addr);
}

static void set_origin(struct alias *alias, const char *origin)
{
	free(alias->origin);
	alias->origin = xstrdup(origin);
}

static void name_instance(struct refining *refining, const struct namesake *entry,
			  struct alias *alias)
{
	for_each_placed(placed, refining, entry->start) {
		const char *hash = symbol_rust_hash(definition_symbol(&placed->function));
		const char *instance = definition_instance(&placed->function);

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
static const char *path_of(struct refining *refining, struct namesake *entry)
{
	for_each_placed(placed, refining, entry->start) {
		const char *name = unit_name(&placed->unit);

		if (!entry->path && !strcmp(lbasename(name), lbasename(entry->file)))
			entry->path = definition_path(&placed->unit, name);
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

/* Files of one name, in different folders. */
static void name_folder(struct refining *refining, const struct namesake *entry,
			struct alias *alias)
{
	const char *path = "", *ending = NULL;

	for_each_namesake(own, refining->namesakes, entry) {
		if (own->order == entry->order)
			path = path_of(refining, own);
	}
	for_each_namesake(other, refining->namesakes, entry) {
		const char *own;

		if (!namesakes_are_tied(entry, other))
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
static bool name_header(struct refining *refining, const struct namesake *entry,
			struct alias *alias)
{
	for_each_placed(placed, refining, entry->start) {
		char *origin = definition_origin(&placed->function);

		*(strrchr(origin, ':') ?: origin) = '\0';
		if (is_header(origin) &&
		    !strcmp(lbasename(unit_name(&placed->unit)), lbasename(entry->file))) {
			set_origin(alias, lbasename(origin));
			alias->has_namesakes = false;
			alias->is_copy = true;
		}
		free(origin);
	}
	return alias->is_copy;
}

static bool is_c(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

static size_t mark_defined(struct named_code *code, struct definitions *definitions)
{
	size_t count = 0;

	for (size_t i = 0; i < code->aliases.count; i++) {
		struct alias *alias = &code->aliases.items[i];

		alias->definition = definitions_find(definitions, alias->name);
		count += !!alias->definition;
	}
	return count;
}

/*
 * A compiler folds within one unit, and still defines each function there, but no alias. What a
 * linker or link-time optimization folds can be from any unit, even one without DWARF, so there a
 * name without a definition proves nothing.
 */
static void find_definitions(struct refining *refining, struct named_code *code, uint64_t start)
{
	struct definitions own = {};
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	for_each_placed(placed, refining, start) {
		if (refining->namesakes->folding == FOLDING_ANY ||
		    !strcmp(unit_name(&placed->unit), "<artificial>"))
			break;
		if (dwarf_srclang(&placed->unit) == DW_LANG_Mips_Assembler) {
			code->proven = true;
			return;
		}
		definitions_add(&own, &placed->unit);
		code->proven = mark_defined(code, &own);
		definitions_free(&own);
		return;
	}
	if (refining->namesakes->folding != FOLDING_ANY)
		return;
	while (!refining->has_read_c &&
	       !dwarf_get_units(refining->dwarf, unit, &unit, NULL, NULL, &die, NULL)) {
		if (is_c(&die))
			definitions_add(&refining->in_c, &die);
	}
	refining->has_read_c = true;
	mark_defined(code, &refining->in_c);
}

/* The alias that is @placed's own, or else one of its name from another file, or NULL. */
static struct alias *alias_of(struct named_code *code, struct placed *placed, bool *own)
{
	const char *name = definition_text(&placed->function, DW_AT_name) ?: "";
	char *mangled = xasprintf("%zu%s", strlen(name), name);
	struct alias *found = NULL;

	*own = false;
	for (size_t i = 0; i < code->entries.count && !*own; i++) {
		struct alias *alias = &code->aliases.items[i];

		if (symbol_is_mangled(alias->name) ? !strstr(alias->name, mangled) :
		    strcspn(alias->name, ".") != strlen(name) || !strstr(alias->name, name))
			continue;
		found = alias;
		*own = !strcmp(lbasename(code->entries.items[i].file),
			       lbasename(unit_name(&placed->unit)));
	}
	free(mangled);
	return found;
}

/* gold keeps no symbol for a static function that it folds, but points its DWARF at the code. */
static void add_dropped(struct refining *refining, struct named_code *code, uint64_t start)
{
	size_t statics = 0, locals = 0;

	for (size_t i = 0; i < code->entries.count; i++)
		locals += code->entries.items[i].local && code->entries.items[i].file[0];
	for_each_placed(placed, refining, start)
		statics += !definition_is_external(&placed->function);
	for_each_placed(placed, refining, start) {
		const char *name = definition_symbol(&placed->function);
		struct alias *namesake;
		bool own;

		if (statics <= locals || definition_is_external(&placed->function) || !name[0])
			continue;
		namesake = alias_of(code, placed, &own);
		if (own)
			continue;
		if (namesake)
			namesake->has_namesakes = true;
		*array_push(&code->aliases) = (struct alias){
			.name = xstrdup(name),
			.origin = xstrdup(lbasename(unit_name(&placed->unit))),
			.has_namesakes = namesake,
			.definition = placed->function.addr,
		};
		/* Whatever the names suggest, this is another function than the first. */
		if (!code->aliases.items[0].definition)
			code->aliases.items[0].definition = code;
	}
}

static void refine_code(struct refining *refining, struct named_code *code, uint64_t start)
{
	for (size_t i = 0; i < code->entries.count; i++) {
		const struct namesake *entry = &code->entries.items[i];

		if (symbol_rust_hash(entry->name))
			name_instance(refining, entry, &code->aliases.items[i]);
		else if (code->aliases.items[i].has_namesakes &&
			 !name_header(refining, entry, &code->aliases.items[i]))
			name_folder(refining, entry, &code->aliases.items[i]);
	}
	if (has_c_aliases(code))
		find_definitions(refining, code, start);
	if (refining->namesakes->drops_locals && code->aliases.count &&
	    !symbol_is_rust(code->familiar))
		add_dropped(refining, code, start);
}

void namesakes_refine(struct namesakes *namesakes, Dwarf *dwarf)
{
	struct refining refining = { .namesakes = namesakes, .dwarf = dwarf };

	for (size_t i = 0; i < namesakes->codes.count; i++)
		list_addresses(&refining, &namesakes->codes.items[i], namesakes->starts.items[i]);
	definitions_at(dwarf, refining.addresses.items,
		       addresses_sort(refining.addresses.items, refining.addresses.count),
		       take_placed, &refining);
	array_sort(refining.placed.items, refining.placed.count, sizeof(struct placed),
		   compare_placed);
	for (size_t i = 0; i < namesakes->codes.count; i++)
		refine_code(&refining, &namesakes->codes.items[i], namesakes->starts.items[i]);
	free(refining.addresses.items);
	free(refining.placed.items);
	definitions_free(&refining.in_c);
}
