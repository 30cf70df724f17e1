// SPDX-License-Identifier: GPL-2.0
#include "symbols/symtab.h"

#define MAX_SECTION_SIZE	(1U << 30)
#define MAX_NAME		65535U

struct candidate {
	uint64_t start, size;
	const char *name;	/* NULL in an empty slot */
	uint16_t section;
	uint8_t binding, type;
};

struct search {
	ARRAY(struct candidate) sized;	/* the functions that hold some address of the query */
	struct candidate *nearest;	/* for each address, the last symbol since the one before */
};

static Elf_Data *section_data(Elf_Scn *section, unsigned int type)
{
	GElf_Shdr header;
	Elf_Data *data;

	if (!section || !gelf_getshdr(section, &header) || header.sh_type != type ||
	    header.sh_size > MAX_SECTION_SIZE || (header.sh_flags & SHF_COMPRESSED))
		return NULL;
	data = elf_getdata(section, NULL);
	return data && data->d_buf && data->d_size ? data : NULL;
}

bool symtab_load(struct symtab *symtab, Elf *elf, unsigned int type)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	do {
		section = elf ? elf_nextscn(elf, section) : NULL;
		if (!section || !gelf_getshdr(section, &header))
			return false;
	} while (header.sh_type != type);
	*symtab = (struct symtab){
		.elf = elf,
		.symbols = section_data(section, type),
		.names = section_data(elf_getscn(elf, header.sh_link), SHT_STRTAB),
		.whole = type == SHT_SYMTAB,
	};
	return symtab->symbols && symtab->names &&
	       !((const char *)symtab->names->d_buf)[symtab->names->d_size - 1];
}

const char *symtab_get(const struct symtab *symtab, int index, GElf_Sym *symbol)
{
	if (!gelf_getsym(symtab->symbols, index, symbol))
		return NULL;
	return symbol->st_name < symtab->names->d_size ?
	       (const char *)symtab->names->d_buf + symbol->st_name : "";
}

uint64_t symtab_find(const struct symtab *symtab, const char *name)
{
	GElf_Sym symbol;
	const char *own;

	if (!memmem(symtab->names->d_buf, symtab->names->d_size, name, strlen(name)))
		return 0;
	for (int i = 1; (own = symtab_get(symtab, i, &symbol)); i++) {
		if (!strcmp(own, name))
			return symbol.st_value;
	}
	return 0;
}

static bool is_code(const struct candidate *symbol)
{
	return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC ||
	       symbol->type == STT_NOTYPE;
}

/* Lower for the alias that a programmer would know: "write" before "__libc_write". */
static uint64_t alias_penalty(const struct candidate *symbol)
{
	size_t underscores = 0;

	while (underscores < 3 && symbol->name[underscores] == '_')
		underscores++;
	return (uint64_t)(symbol->type == STT_NOTYPE) << 20 |
	       (uint64_t)(symbol->binding == STB_LOCAL) << 19 | underscores << 17 |
	       (uint64_t)(symbol->binding == STB_WEAK) << 16 | strnlen(symbol->name, 1024);
}

/* By start; among aliases the best comes last. */
static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return compare_u64(a->start, b->start) ?: compare_u64(!!a->size, !!b->size) ?:
	       compare_u64(alias_penalty(b), alias_penalty(a)) ?: strncmp(b->name, a->name, 1024);
}

static void gather(const struct symtab *symtab, const struct symbol_query *query,
		   struct search *search)
{
	const char *name;
	GElf_Sym entry;

	for (int i = 1; (name = symtab_get(symtab, i, &entry)); i++) {
		struct candidate symbol = {
			.start = entry.st_value,
			.size = entry.st_size,
			.name = name,
			.section = entry.st_shndx,
			.binding = GELF_ST_BIND(entry.st_info),
			.type = GELF_ST_TYPE(entry.st_info),
		};
		size_t rank;

		if (symbol.section == SHN_UNDEF || symbol.section >= SHN_LORESERVE ||
		    (!is_code(&symbol) && symbol.type != STT_OBJECT))
			continue;
		rank = address_rank(query->addresses, query->count, symbol.start);
		if (rank == query->count || !symbol.name[0])
			continue;
		if (is_code(&symbol) && query->addresses[rank] - symbol.start < symbol.size)
			*array_push(&search->sized) = symbol;
		if (!search->nearest[rank].name ||
		    compare_candidates(&symbol, &search->nearest[rank]) > 0)
			search->nearest[rank] = symbol;
	}
}

/*
 * A symbol without a size, as assembly often has, reaches to the next one or
 * the end of its section. Among exported symbols alone, the next one may lie
 * beyond any number of other functions.
 */
static bool label_reaches(const struct symtab *symtab, const struct candidate *label,
			  uint64_t address)
{
	GElf_Shdr section;

	if (!label || label->size || !is_code(label) || (!symtab->whole && address != label->start))
		return false;
	return gelf_getshdr(elf_getscn(symtab->elf, label->section), &section) &&
	       (section.sh_flags & SHF_EXECINSTR) && label->start >= section.sh_addr &&
	       address - section.sh_addr < section.sh_size;
}

static void answer(const struct symbol_query *query, uint64_t address,
		   const struct candidate *candidate)
{
	char __autofree *name = xstrndup(candidate->name, MAX_NAME);
	struct symbol symbol = {
		.start = candidate->start,
		.size = candidate->size ?: address - candidate->start + 1,
		.name = name,
		.owner = "",
		.guessed = !candidate->size,
	};

	*strchrnul(name + 1, '@') = '\0';	/* the version, as in "memcpy@@GLIBC_2.14" */
	query->found(query->context, address, &symbol);
}

void symtab_search(const struct symtab *symtab, const struct symbol_query *query)
{
	struct search search = { .nearest = xcalloc(query->count, sizeof(*search.nearest)) };
	const struct candidate *nearest = NULL;
	struct candidate *sized;
	size_t next = 0, depth = 0;

	gather(symtab, query, &search);
	sized = search.sized.items;
	array_sort(sized, search.sized.count, sizeof(*sized), compare_candidates);

	/* The front of @sized becomes a stack of the functions begun, innermost on top. */
	for (size_t i = 0; i < query->count; i++) {
		uint64_t address = query->addresses[i];

		while (next < search.sized.count && sized[next].start <= address)
			sized[depth++] = sized[next++];
		while (depth && address - sized[depth - 1].start >= sized[depth - 1].size)
			depth--;
		if (search.nearest[i].name)
			nearest = &search.nearest[i];
		if (depth)
			answer(query, address, &sized[depth - 1]);
		else if (label_reaches(symtab, nearest, address))
			answer(query, address, nearest);
	}
	free(sized);
	free(search.nearest);
}
