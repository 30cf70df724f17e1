// SPDX-License-Identifier: GPL-2.0
#include "symbols/ambiguous.h"

#include <xxhash.h>

#include "symbols/mangling.h"
#include "tb7/format.h"

#define VERSION_HIDDEN	0x8000
#define COLD		".cold"

typedef void entry_fn(struct ambiguity *ambiguity, struct symtab_entry *entry,
		      const GElf_Sym *symbol);

static bool mentions(struct bytes text, const char *word)
{
	return text.left && memmem(text.at, text.left, word, strlen(word));
}

/* GNU ld folds nothing and is not named in .comment. Distributions strip that section anyway. */
static void identify_tools(struct ambiguity *ambiguity, const struct function_sources *sources)
{
	static const char *const folding_tools[] = { "LLD", "mold", "Wild", "rustc" };
	const struct image *images[] = { sources->binary, sources->debug };
	bool compiled = false, folds = false;

	for (size_t i = 0; i < ARRAY_SIZE(images); i++) {
		struct bytes comment = image_bytes(images[i], ".comment");

		ambiguity->drops_locals |= image_has(images[i], ".note.gnu.gold-version");
		compiled |= mentions(comment, "GCC");
		for (size_t k = 0; k < ARRAY_SIZE(folding_tools); k++)
			folds |= mentions(comment, folding_tools[k]);
	}
	ambiguity->folding = folds || ambiguity->drops_locals ? FOLDING_ANY :
			     compiled ? FOLDING_STATICS : FOLDING_UNKNOWN;
}

static bool is_old_version(Elf_Data *versions, int index, const char *name)
{
	const char *at = strchr(name + 1, '@');
	GElf_Versym version;

	return at ? at[1] != '@' :
		    gelf_getversym(versions, index, &version) && version & VERSION_HIDDEN;
}

static void each_function(struct ambiguity *ambiguity, const struct function_sources *sources,
			  entry_fn *visit)
{
	uint32_t order = 0;
	GElf_Shdr header;
	GElf_Sym symbol;

	for (const struct symtab *table = sources->tables;
	     table < sources->tables + sources->nr_tables; table++) {
		Elf_Data *versions = NULL;
		const char *file = "", *name;
		uint32_t unit = 0;

		if (!table->whole && table->elf == sources->binary->elf)
			versions = elf_getdata(image_section(sources->binary, ".gnu.version",
							     &header), NULL);
		for (int i = 1; (name = symtab_get(table, i, &symbol)); i++, order++) {
			bool local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
			unsigned int type = GELF_ST_TYPE(symbol.st_info);

			if (type == STT_FILE) {
				file = name;
				unit = order;
			} else if ((type == STT_FUNC || type == STT_GNU_IFUNC) && name[0] &&
				   symbol.st_shndx != SHN_UNDEF && symbol.st_size) {
				visit(ambiguity, &(struct symtab_entry){
					.order = order, .unit = unit, .start = symbol.st_value,
					.name = name, .file = local ? file : "", .local = local,
					.old_version = is_old_version(versions, i, name),
				}, &symbol);
			}
		}
		/* It has the exported functions too. */
		if (table->whole)
			break;
	}
}

static size_t length_without_version(const char *name)
{
	return 1 + strcspn(name + 1, "@");
}

/* A static C++ function has an L after the _Z, which a global one of its name has not. */
static XXH128_hash_t hash_stem(const char *name)
{
	const char *end = symbol_rust_hash(name) ?: name + length_without_version(name);
	size_t skip = !strncmp(name, "_ZL", 3) ? 3 : !strncmp(name, "_Z", 2) ? 2 : 0;

	return XXH3_128bits_withSeed(name + skip, (size_t)(end - name) - skip, !!skip);
}

static struct named_code *code_at(const struct ambiguity *ambiguity, uint64_t start)
{
	uint32_t number;

	return idmap_find(&ambiguity->starts, start, 0, &number) ? &ambiguity->codes.items[number] :
								   NULL;
}

static void add_code(struct ambiguity *ambiguity, uint64_t start, uint64_t size, const char *name)
{
	if (idmap_get(&ambiguity->starts, start, 0) == ambiguity->codes.count)
		*array_push(&ambiguity->codes) =
			(struct named_code){ start, size, .preferred = xstrdup(name) };
}

static void take_alias(struct ambiguity *ambiguity, struct symtab_entry *entry,
		       const GElf_Sym *symbol)
{
	struct named_code *code = code_at(ambiguity, entry->start);
	size_t length = length_without_version(entry->name), last;
	XXH128_hash_t stem;
	struct alias alias;

	if (!code || code->size != symbol->st_size)
		return;
	stem = hash_stem(entry->name);
	entry->stem = idmap_get(&ambiguity->stems, stem.low64, stem.high64);
	alias = (struct alias){
		.name = xstrndup(entry->name, length < TB7_MAX_TEXT ? length : TB7_MAX_TEXT),
		.binding = entry->local ? ALIAS_LOCAL : ALIAS_GLOBAL,
	};
	/* An indirect function's symbol is one more name for its resolver. */
	if (GELF_ST_BIND(symbol->st_info) == STB_WEAK || entry->old_version ||
	    GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		alias.binding = ALIAS_WEAK;
	last = code->aliases.count;
	*array_push(&code->aliases) = alias;
	*array_push(&code->entries) = *entry;
	if (strcmp(alias.name, code->preferred) != 0 ||
	    (entry->old_version && !strcmp(code->aliases.items[0].name, code->preferred)))
		return;
	code->aliases.items[last] = code->aliases.items[0];
	code->entries.items[last] = code->entries.items[0];
	code->aliases.items[0] = alias;
	code->entries.items[0] = *entry;
}

static void take_same_name(struct ambiguity *ambiguity, struct symtab_entry *entry,
			   const GElf_Sym *symbol __attribute__((unused)))
{
	XXH128_hash_t stem = hash_stem(entry->name);

	if (idmap_find(&ambiguity->stems, stem.low64, stem.high64, &entry->stem))
		*array_push(&ambiguity->all) = *entry;
}

static int compare_entries(const void *left, const void *right)
{
	const struct symtab_entry *a = left, *b = right;

	return compare_u64(a->stem, b->stem) ?: compare_u64(a->order, b->order);
}

struct symtab_entry *ambiguity_first(const struct ambiguity *ambiguity,
				     const struct symtab_entry *entry)
{
	return ambiguity->all.items +
	       partition_point(i, ambiguity->all.count, ambiguity->all.items[i].stem < entry->stem);
}

static bool are_different(const struct symtab_entry *a, const struct symtab_entry *b)
{
	const char *first = symbol_rust_hash(a->name), *second = symbol_rust_hash(b->name);

	if (symbol_is_rust(a->name))
		return first && second && memcmp(first + 1, second + 1, RUST_HASH_DIGITS) != 0;
	return a->start != b->start || (a->local && b->local && a->unit != b->unit);
}

bool symtab_entries_clash(const struct symtab_entry *a, const struct symtab_entry *b)
{
	return (a->local || a->old_version) && a->old_version == b->old_version &&
	       !strcmp(a->file, b->file) && !symbol_is_rust(a->name) && are_different(a, b);
}

static void find_origin(const struct ambiguity *ambiguity, const struct symtab_entry *entry,
			struct alias *alias)
{
	const char *file = entry->old_version ? "old version" : entry->file;
	const char *hash = symbol_rust_hash(entry->name);
	unsigned int tied = 0, earlier = 0;

	for_each_of_name(other, ambiguity, entry) {
		bool is_tied = symtab_entries_clash(entry, other);

		alias->is_ambiguous |= are_different(entry, other);
		tied += is_tied;
		earlier += is_tied && other->order < entry->order;
		if (hash && alias->is_ambiguous)
			break;
	}
	if (symbol_is_rust(entry->name))
		alias->origin = xstrndup(hash ?: "", RUST_HASH_SHOWN);
	else if (tied)
		alias->origin = xasprintf("%s%s#%u", file, file[0] ? " " : "", earlier + 1);
	else
		alias->origin = xstrdup(file);
}

/* GCC moves a function's unlikely code away, under the name of the function and this ending. */
static XXH128_hash_t hash_owner(const char *cold)
{
	char __autofree *name = xstrndup(cold, strlen(cold) - strlen(COLD));

	return hash_stem(name);
}

static bool is_cold(const char *name)
{
	return ends_with(name, COLD) && strlen(name) > strlen(COLD);
}

static void take_owner(struct ambiguity *ambiguity, struct symtab_entry *entry,
		       const GElf_Sym *symbol)
{
	XXH128_hash_t stem = hash_stem(entry->name);

	if (idmap_has(&ambiguity->split, stem.low64, stem.high64))
		add_code(ambiguity, entry->start, symbol->st_size, entry->name);
}

void ambiguity_find(struct ambiguity *ambiguity, const struct function_sources *sources,
		    const struct symbol *symbols, size_t count)
{
	identify_tools(ambiguity, sources);
	for (const struct symbol *symbol = symbols; symbol < symbols + count; symbol++) {
		if (symbol->name && symbol->name[0])
			add_code(ambiguity, symbol->start, symbol->size, symbol->name);
		if (symbol->name && is_cold(symbol->name)) {
			XXH128_hash_t stem = hash_owner(symbol->name);

			idmap_get(&ambiguity->split, stem.low64, stem.high64);
		}
	}
	if (ambiguity->split.keys.count)
		each_function(ambiguity, sources, take_owner);
	each_function(ambiguity, sources, take_alias);
	each_function(ambiguity, sources, take_same_name);
	array_sort(ambiguity->all.items, ambiguity->all.count, sizeof(struct symtab_entry),
		   compare_entries);
	array_for_each(code, &ambiguity->codes) {
		for (size_t k = 0; k < code->aliases.count; k++)
			find_origin(ambiguity, &code->entries.items[k], &code->aliases.items[k]);
	}
}

/* The function that the cold part @code is of, or NULL. */
static const struct named_code *owner_of(const struct ambiguity *ambiguity,
					 const struct named_code *code)
{
	XXH128_hash_t stem = hash_owner(code->preferred);
	const struct named_code *global = NULL;
	struct symtab_entry key = {};

	if (!idmap_find(&ambiguity->stems, stem.low64, stem.high64, &key.stem))
		return NULL;
	for_each_of_name(owner, ambiguity, &key) {
		if (owner->local && owner->unit == code->entries.items[0].unit)
			return code_at(ambiguity, owner->start);
		if (!owner->file[0])
			global = code_at(ambiguity, owner->start);
	}
	return global;
}

/*
 * Folded functions share a cold part, named after only one of them.
 * False if @owner is not folded.
 */
static bool describe_cold(const struct ambiguity *ambiguity, struct named_code *code,
			  const struct named_code *owner, struct symbol *symbol)
{
	size_t count = owner->aliases.count, size = count * sizeof(struct alias);
	struct alias __autofree *aliases = xmemdup(owner->aliases.items, size, size);
	struct symbol whole = *symbol;

	for (size_t i = 0; i < count; i++)
		aliases[i].name = concat(aliases[i].name, COLD, NULL);
	code->others = aliases_describe(aliases, count, ambiguity->folding, owner->proven, &whole);
	if (code->others) {
		free(code->name);
		code->name = xstrdup(whole.name);
		*symbol = whole;
		symbol->name = code->name;
	}
	for (size_t i = 0; i < count; i++)
		free(aliases[i].name);
	return code->others;
}

void ambiguity_describe(struct ambiguity *ambiguity, struct symbol *symbol)
{
	struct named_code *code = code_at(ambiguity, symbol->start);
	const struct named_code *owner = NULL;

	/* A stub, or a function of Go's own table, is not named as in the symbol table. */
	if (!code || !code->aliases.count || strcmp(code->aliases.items[0].name, symbol->name) != 0)
		return;
	free(code->others);
	if (code->aliases.count == 1 && is_cold(code->preferred))
		owner = owner_of(ambiguity, code);
	if (!owner || owner->aliases.count < 2 || !describe_cold(ambiguity, code, owner, symbol))
		code->others = aliases_describe(code->aliases.items, code->aliases.count,
						ambiguity->folding, code->proven, symbol);
}

void ambiguity_free(struct ambiguity *ambiguity)
{
	array_for_each(code, &ambiguity->codes) {
		array_for_each(alias, &code->aliases) {
			free(alias->name);
			free(alias->origin);
		}
		free(code->aliases.items);
		free(code->entries.items);
		free(code->preferred);
		free(code->name);
		free(code->others);
	}
	array_for_each(entry, &ambiguity->all)
		free(entry->path);
	free(ambiguity->codes.items);
	free(ambiguity->all.items);
	idmap_free(&ambiguity->starts);
	idmap_free(&ambiguity->split);
	idmap_free(&ambiguity->stems);
}
