// SPDX-License-Identifier: GPL-2.0
#include "symbols/namesakes.h"

#include <xxhash.h>

#include "symbols/mangling.h"
#include "tb7/format.h"

#define VERSION_HIDDEN	0x8000
#define COLD		".cold"

typedef void entry_fn(struct namesakes *namesakes, struct namesake *entry, const GElf_Sym *symbol);

static bool mentions(struct bytes text, const char *word)
{
	return text.left && memmem(text.at, text.left, word, strlen(word));
}

/* GNU ld folds nothing and leaves no mark. Distributions strip the others' marks too. */
static void identify_tools(struct namesakes *namesakes, const struct function_sources *sources)
{
	static const char *const folders[] = { "LLD", "mold", "Wild", "rustc" };
	const struct image *images[] = { sources->binary, sources->debug };
	bool compiled = false, folds = false;
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(images); i++) {
		struct bytes comment = image_bytes(images[i], ".comment");

		namesakes->drops_locals |= !!image_section(images[i], ".note.gnu.gold-version",
							   &header);
		compiled |= mentions(comment, "GCC");
		for (size_t k = 0; k < ARRAY_SIZE(folders); k++)
			folds |= mentions(comment, folders[k]);
	}
	namesakes->folding = folds || namesakes->drops_locals ? FOLDING_ANY :
			     compiled ? FOLDING_STATICS : FOLDING_UNKNOWN;
}

static bool is_old_version(Elf_Data *versions, int index, const char *name)
{
	const char *at = strchr(name + 1, '@');
	GElf_Versym version;

	return at ? at[1] != '@' :
		    gelf_getversym(versions, index, &version) && version & VERSION_HIDDEN;
}

static void each_function(struct namesakes *namesakes, const struct function_sources *sources,
			  entry_fn *visit)
{
	uint32_t order = 0;
	GElf_Shdr header;
	GElf_Sym symbol;

	for (const struct symtab *table = sources->tables;
	     table < sources->tables + sources->nr_tables; table++) {
		Elf_Data *versions = NULL;
		const char *file = "";
		uint32_t unit = 0;

		if (!table->whole && table->elf == sources->binary->elf)
			versions = elf_getdata(image_section(sources->binary, ".gnu.version",
							     &header), NULL);
		for (int i = 1; gelf_getsym(table->symbols, i, &symbol); i++, order++) {
			bool local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
			unsigned int type = GELF_ST_TYPE(symbol.st_info);
			const char *name = table->names->d_buf;

			if (symbol.st_name >= table->names->d_size)
				continue;
			name += symbol.st_name;
			if (type == STT_FILE) {
				file = name;
				unit = order;
			} else if ((type == STT_FUNC || type == STT_GNU_IFUNC) && name[0] &&
				   symbol.st_shndx != SHN_UNDEF && symbol.st_size) {
				visit(namesakes, &(struct namesake){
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

static struct named_code *code_at(const struct namesakes *namesakes, uint64_t start)
{
	size_t rank = address_rank(namesakes->starts.items, namesakes->starts.count, start);

	if (rank == namesakes->starts.count || namesakes->starts.items[rank] != start)
		return NULL;
	return &namesakes->codes.items[rank];
}

static void take_alias(struct namesakes *namesakes, struct namesake *entry, const GElf_Sym *symbol)
{
	struct named_code *code = code_at(namesakes, entry->start);
	size_t length = length_without_version(entry->name), last;
	XXH128_hash_t stem;
	struct alias alias;

	if (!code || code->size != symbol->st_size)
		return;
	stem = hash_stem(entry->name);
	entry->stem = numbering_get(&namesakes->stems, stem.low64, stem.high64);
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
	if (strcmp(alias.name, code->familiar) != 0 ||
	    (entry->old_version && !strcmp(code->aliases.items[0].name, code->familiar)))
		return;
	code->aliases.items[last] = code->aliases.items[0];
	code->entries.items[last] = code->entries.items[0];
	code->aliases.items[0] = alias;
	code->entries.items[0] = *entry;
}

static void take_namesake(struct namesakes *namesakes, struct namesake *entry,
			  const GElf_Sym *symbol __attribute__((unused)))
{
	XXH128_hash_t stem = hash_stem(entry->name);

	if (numbering_find(&namesakes->stems, stem.low64, stem.high64, &entry->stem))
		*array_push(&namesakes->all) = *entry;
}

static int compare_entries(const void *left, const void *right)
{
	const struct namesake *a = left, *b = right;

	return compare_u64(a->stem, b->stem) ?: compare_u64(a->order, b->order);
}

struct namesake *namesakes_first(const struct namesakes *namesakes, const struct namesake *entry)
{
	size_t low = 0, high = namesakes->all.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (namesakes->all.items[middle].stem < entry->stem)
			low = middle + 1;
		else
			high = middle;
	}
	return namesakes->all.items + low;
}

static bool are_different(const struct namesake *a, const struct namesake *b)
{
	const char *first = symbol_rust_hash(a->name), *second = symbol_rust_hash(b->name);

	if (symbol_is_rust(a->name))
		return first && second && memcmp(first + 1, second + 1, RUST_HASH_DIGITS) != 0;
	return a->start != b->start || (a->local && b->local && a->unit != b->unit);
}

bool namesakes_are_tied(const struct namesake *a, const struct namesake *b)
{
	return (a->local || a->old_version) && a->old_version == b->old_version &&
	       !strcmp(a->file, b->file) && !symbol_is_rust(a->name) && are_different(a, b);
}

static void find_origin(const struct namesakes *namesakes, const struct namesake *entry,
			struct alias *alias)
{
	const char *file = entry->old_version ? "old version" : entry->file;
	const char *hash = symbol_rust_hash(entry->name);
	unsigned int tied = 0, earlier = 0;

	for_each_namesake(other, namesakes, entry) {
		bool is_tied = namesakes_are_tied(entry, other);

		alias->has_namesakes |= are_different(entry, other);
		tied += is_tied;
		earlier += is_tied && other->order < entry->order;
		if (hash && alias->has_namesakes)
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
	char *name = xstrndup(cold, strlen(cold) - strlen(COLD));
	XXH128_hash_t stem = hash_stem(name);

	free(name);
	return stem;
}

static bool is_cold(const char *name)
{
	return ends_with(name, COLD) && strlen(name) > strlen(COLD);
}

static void take_owner(struct namesakes *namesakes, struct namesake *entry, const GElf_Sym *symbol)
{
	XXH128_hash_t stem = hash_stem(entry->name);
	uint32_t ignored;

	if (numbering_find(&namesakes->split, stem.low64, stem.high64, &ignored))
		*array_push(&namesakes->wanted) =
			(struct symbol){ entry->start, symbol->st_size, .name = entry->name };
}

static void list_codes(struct namesakes *namesakes)
{
	const struct symbol *symbols = namesakes->wanted.items;

	for (size_t i = 0; i < namesakes->wanted.count; i++)
		*array_push(&namesakes->starts) = symbols[i].start;
	namesakes->starts.count = addresses_sort(namesakes->starts.items, namesakes->starts.count);
	while (namesakes->codes.count < namesakes->starts.count)
		*array_push(&namesakes->codes) = (struct named_code){};
	for (size_t i = 0; i < namesakes->wanted.count; i++) {
		struct named_code *code = code_at(namesakes, symbols[i].start);

		if (code && !code->familiar) {
			code->size = symbols[i].size;
			code->familiar = xstrdup(symbols[i].name);
		}
	}
}

void namesakes_find(struct namesakes *namesakes, const struct function_sources *sources,
		    const struct symbol *symbols, size_t count)
{
	identify_tools(namesakes, sources);
	for (const struct symbol *symbol = symbols; symbol < symbols + count; symbol++) {
		if (symbol->name && symbol->name[0])
			*array_push(&namesakes->wanted) = *symbol;
		if (symbol->name && is_cold(symbol->name)) {
			XXH128_hash_t stem = hash_owner(symbol->name);

			numbering_get(&namesakes->split, stem.low64, stem.high64);
		}
	}
	if (namesakes->split.keys.count)
		each_function(namesakes, sources, take_owner);
	list_codes(namesakes);
	each_function(namesakes, sources, take_alias);
	each_function(namesakes, sources, take_namesake);
	array_sort(namesakes->all.items, namesakes->all.count, sizeof(struct namesake),
		   compare_entries);
	for (size_t i = 0; i < namesakes->codes.count; i++) {
		const struct named_code *code = &namesakes->codes.items[i];

		for (size_t k = 0; k < code->aliases.count; k++)
			find_origin(namesakes, &code->entries.items[k], &code->aliases.items[k]);
	}
}

/* The function that the cold part @code is of, or NULL. */
static const struct named_code *owner_of(const struct namesakes *namesakes,
					 const struct named_code *code)
{
	XXH128_hash_t stem = hash_owner(code->familiar);
	const struct named_code *global = NULL;
	struct namesake key = {};

	if (!numbering_find(&namesakes->stems, stem.low64, stem.high64, &key.stem))
		return NULL;
	for_each_namesake(owner, namesakes, &key) {
		if (owner->local && owner->unit == code->entries.items[0].unit)
			return code_at(namesakes, owner->start);
		if (!owner->file[0])
			global = code_at(namesakes, owner->start);
	}
	return global;
}

/* Of folded functions' cold parts, one has a symbol. False if @owner is not folded. */
static bool describe_cold(const struct namesakes *namesakes, struct named_code *code,
			  const struct named_code *owner, struct symbol *symbol)
{
	size_t count = owner->aliases.count, size = count * sizeof(struct alias);
	struct alias *aliases = xmemdup(owner->aliases.items, size, size);
	struct symbol whole = *symbol;

	for (size_t i = 0; i < count; i++)
		aliases[i].name = concat(aliases[i].name, COLD, NULL);
	code->others = aliases_describe(aliases, count, namesakes->folding, owner->proven, &whole);
	if (code->others) {
		free(code->name);
		code->name = xstrdup(whole.name);
		*symbol = whole;
		symbol->name = code->name;
	}
	for (size_t i = 0; i < count; i++)
		free(aliases[i].name);
	free(aliases);
	return code->others;
}

void namesakes_describe(struct namesakes *namesakes, struct symbol *symbol)
{
	struct named_code *code = code_at(namesakes, symbol->start);
	const struct named_code *owner = NULL;

	/* A stub, or a function of Go's own table, is not named as in the symbol table. */
	if (!code || !code->aliases.count || strcmp(code->aliases.items[0].name, symbol->name) != 0)
		return;
	free(code->others);
	if (code->aliases.count == 1 && is_cold(code->familiar))
		owner = owner_of(namesakes, code);
	if (!owner || owner->aliases.count < 2 || !describe_cold(namesakes, code, owner, symbol))
		code->others = aliases_describe(code->aliases.items, code->aliases.count,
						namesakes->folding, code->proven, symbol);
}

void namesakes_free(struct namesakes *namesakes)
{
	for (size_t i = 0; i < namesakes->codes.count; i++) {
		struct named_code *code = &namesakes->codes.items[i];

		for (size_t k = 0; k < code->aliases.count; k++) {
			free(code->aliases.items[k].name);
			free(code->aliases.items[k].origin);
		}
		free(code->aliases.items);
		free(code->entries.items);
		free(code->familiar);
		free(code->name);
		free(code->others);
	}
	for (size_t i = 0; i < namesakes->all.count; i++)
		free(namesakes->all.items[i].path);
	free(namesakes->starts.items);
	free(namesakes->codes.items);
	free(namesakes->all.items);
	free(namesakes->wanted.items);
	numbering_free(&namesakes->split);
	numbering_free(&namesakes->stems);
}
