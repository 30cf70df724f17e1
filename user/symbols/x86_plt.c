// SPDX-License-Identifier: GPL-2.0
/*
 * Linkers order and size their stubs differently. All jump through a slot of
 * the GOT, though, and that slot's relocation has the name.
 */
#include "symbols/x86_plt.h"

#define SHORT_STUB	UINT64_C(8)
#define JUMP_SIZE	5
#define LONG_STUB	UINT64_C(16)

struct slot {
	uint64_t address;
	uint64_t resolver;	/* of an indirect function that has no symbol */
	const char *name;
};

struct stubs {
	const struct image *image;
	const struct symtab *symtab;
	bool is_32bit;
	uint64_t got;		/* what %ebx holds in 32-bit code */

	ARRAY(struct slot) slots;
};

static int compare_slots(const void *left, const void *right)
{
	const struct slot *a = left, *b = right;

	return compare_u64(a->address, b->address);
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (data->d_type == ELF_T_RELA)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){ plain.r_offset, plain.r_info, 0 };
	return true;
}

static void read_slots(struct stubs *stubs, Elf_Data *data, const struct symtab *dynsym)
{
	GElf_Rela relocation;
	GElf_Sym symbol;

	for (int i = 0; data && read_relocation(data, i, &relocation); i++) {
		struct slot slot = { .address = relocation.r_offset };
		int index = (int)GELF_R_SYM(relocation.r_info);
		uint64_t type = GELF_R_TYPE(relocation.r_info);

		if (type == (stubs->is_32bit ? R_386_IRELATIVE : R_X86_64_IRELATIVE))
			slot.resolver = !stubs->is_32bit ? (uint64_t)relocation.r_addend :
					bytes_peek(image_at(stubs->image, slot.address), 0, 4);
		/* The 32-bit types have the same numbers. */
		else if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) && dynsym)
			slot.name = symtab_get(dynsym, index, &symbol);
		if ((slot.name && slot.name[0]) || slot.resolver)
			*array_push(&stubs->slots) = slot;
	}
}

static void load_slots(struct stubs *stubs)
{
	Elf *elf = stubs->image->elf;
	Elf_Scn *section = NULL;
	struct symtab dynsym;
	bool dynamic = symtab_load(&dynsym, elf, SHT_DYNSYM);
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section))) {
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_ALLOC &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
			read_slots(stubs, elf_getdata(section, NULL), dynamic ? &dynsym : NULL);
	}
	array_sort(stubs->slots.items, stubs->slots.count, sizeof(struct slot), compare_slots);
}

/* The slot that the stub at @start jumps through, or 0 if @code is not the start of one. */
static uint64_t slot_of(const struct stubs *stubs, struct bytes code, uint64_t start)
{
	size_t size = code.left;
	uint64_t operand;
	bool from_got;

	bytes_accept(&code, stubs->is_32bit ? "\xf3\x0f\x1e\xfb" : "\xf3\x0f\x1e\xfa");	/* endbr */
	if (bytes_accept(&code, stubs->is_32bit ? "\xb9" : "\x41\xbb"))	/* mold's mov $index */
		bytes_take(&code, 4);
	bytes_accept(&code, "\xf2");					/* bnd */
	from_got = stubs->is_32bit && bytes_accept(&code, "\xff\xa3");
	if (!from_got && !bytes_accept(&code, "\xff\x25"))
		return 0;
	operand = bytes_signed(&code, 4);
	if (stubs->is_32bit)
		return (uint32_t)(operand + (from_got ? stubs->got : 0));
	return start + size - code.left + operand;
}

static const struct slot *find_slot(const struct stubs *stubs, uint64_t address)
{
	return !stubs->slots.count ? NULL :
	       bsearch(&(struct slot){ .address = address }, stubs->slots.items, stubs->slots.count,
		       sizeof(struct slot), compare_slots);
}

static Elf_Scn *next_plt(const struct image *image, Elf_Scn *section, GElf_Shdr *header)
{
	while ((section = elf_nextscn(image->elf, section))) {
		const char *name = image_section_name(image, section, header);

		if (!strncmp(name, ".plt", strlen(".plt")) || !strcmp(name, ".iplt"))
			break;
	}
	return section;
}

/* Has %ebx point to the section @name, and counts the stubs that then make sense. */
static size_t try_got(struct stubs *stubs, const char *name)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t count = 0;

	if (!image_section(stubs->image, name, &header))
		return 0;
	stubs->got = header.sh_addr;
	while ((section = next_plt(stubs->image, section, &header))) {
		for (struct bytes code = image_contents(section); code.left;
		     bytes_take(&code, SHORT_STUB))
			count += find_slot(stubs, slot_of(stubs, code, 0)) != NULL;
	}
	return count;
}

/* %ebx points to .got with mold, and to .got.plt with the other linkers. */
static void choose_got(struct stubs *stubs)
{
	size_t count = try_got(stubs, ".got");

	if (try_got(stubs, ".got.plt") < count)
		try_got(stubs, ".got");
}

/* The name of the indirect function, and not of its resolver, which has the same address. */
static const char *indirect_name(const struct symtab *symtab, uint64_t resolver)
{
	const char *best = NULL, *name;
	GElf_Sym symbol;

	for (int i = 1; symtab && (name = symtab_get(symtab, i, &symbol)); i++) {
		if (symbol.st_value != resolver || GELF_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC)
			continue;
		if (!best || (best[0] == '_' && name[0] != '_') ||
		    (name[0] != '_' && GELF_ST_BIND(symbol.st_info) == STB_GLOBAL))
			best = name;
	}
	return best;
}

static void symbolize_stub(const struct stubs *stubs, struct bytes code, uint64_t base,
			   const struct symbol_query *query, uint64_t address)
{
	char __autofree *name = NULL;
	uint64_t at = (address - base) & ~(SHORT_STUB - 1);
	uint64_t through = slot_of(stubs, bytes_from(code, at), base + at);
	struct symbol symbol = { .size = SHORT_STUB, .owner = "" };
	const struct slot *slot;
	const char *target;

	if (!through && at % LONG_STUB) {
		at -= SHORT_STUB;
		symbol.size = LONG_STUB;
		through = slot_of(stubs, bytes_from(code, at), base + at);
	}
	slot = find_slot(stubs, through);
	target = slot ? slot->name ?: indirect_name(stubs->symtab, slot->resolver) : NULL;
	if (!target)
		return;
	name = xasprintf("%.*s@plt", (int)strcspn(target, "@"), target);
	symbol.start = base + at;
	symbol.name = name;
	query->found(query->context, address, &symbol);
}

void plt_search(const struct image *image, const struct symtab *symtab,
		const struct symbol_query *query)
{
	struct stubs stubs = { image, symtab, .is_32bit = image->machine == EM_386 };
	Elf_Scn *section = NULL;
	bool loaded = false;
	GElf_Shdr header;

	if (image->machine != EM_X86_64 && image->machine != EM_386)
		return;
	while ((section = next_plt(image, section, &header))) {
		size_t first = address_rank(query->addresses, query->count, header.sh_addr);
		size_t end = address_rank(query->addresses, query->count,
					  header.sh_addr + header.sh_size);

		if (first < end && !loaded) {
			load_slots(&stubs);
			if (stubs.is_32bit)
				choose_got(&stubs);
			loaded = true;
		}
		for (size_t i = first; i < end; i++)
			symbolize_stub(&stubs, image_contents(section), header.sh_addr, query,
				       query->addresses[i]);
	}
	free(stubs.slots.items);
}

uint64_t x86_jump_stub_of(const struct image *binary, const struct symtab *symtab, uint64_t body)
{
	uint64_t entry = 0;
	GElf_Sym symbol;

	for (int i = 1; gelf_getsym(symtab->symbols, i, &symbol); i++) {
		struct bytes code = image_at(binary, symbol.st_value);
		uint64_t size = JUMP_SIZE + (bytes_accept(&code, "\xf3\x0f\x1e\xfa") ? 4 : 0);

		if (symbol.st_size != size || !bytes_accept(&code, "\xe9") ||
		    symbol.st_value + size + bytes_signed(&code, 4) != body)
			continue;
		if (entry && entry != symbol.st_value)
			return body;
		entry = symbol.st_value;
	}
	return entry ?: body;
}
