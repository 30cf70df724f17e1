// SPDX-License-Identifier: GPL-2.0
#include "unwind/elf_tables.h"

#include "unwind/decompress.h"

#define MAX_SEGMENTS		256
#define MAX_SECTION_SIZE	(64U << 20)
#define MAX_NAMES_SIZE		(64U << 10)
#define MAX_MEAN_FUNCTION_SIZE	2048
#define STARTUP_FUNCTIONS	8	/* that have tables in any program, the PLT among them */

static const Elf_Data *read_chunk(Elf *elf, uint64_t offset, uint64_t size)
{
	if (!size || size > MAX_SECTION_SIZE)
		return NULL;
	return elf_getdata_rawchunk(elf, (int64_t)offset, size, ELF_T_BYTE);
}

static void keep_data(struct unwind_table *table, struct cfi *cfi, const Elf_Data *data)
{
	if (!data || !data->d_buf || !data->d_size || data->d_size > MAX_SECTION_SIZE ||
	    !table->segments.items) {
		cfi->index.count = 0;
		return;
	}
	/* libdw reads a few bytes past an entry that is cut short. */
	cfi->data.d_buf = xmemdup(data->d_buf, data->d_size, data->d_size + 32);
	cfi->data.d_size = data->d_size;
	if (!cfi->index.count) {
		cfi->base = table->segments.items[0].p_vaddr;
		cfi_scan(cfi);
	}
	table->size += data->d_size + cfi->index.capacity * sizeof(struct cfi_entry);
}

static Elf_Scn *find_section(Elf *elf, const char *wanted, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	/* libelf would inflate a compressed table of names, to any size. */
	if (elf_getshdrstrndx(elf, &names) || !gelf_getshdr(elf_getscn(elf, names), header) ||
	    header->sh_size > MAX_NAMES_SIZE || header->sh_flags & SHF_COMPRESSED)
		return NULL;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, header)) {
		const char *name = elf_strptr(elf, names, header->sh_name);

		if (!name)
			break;
		if (!strcmp(name, wanted) && header->sh_type != SHT_NOBITS &&
		    header->sh_size <= MAX_SECTION_SIZE)
			return section;
	}
	return NULL;
}

/* Without section headers, only the start of .eh_frame is known. */
static const Elf_Data *read_rest_of_segment(const struct unwind_table *table, Elf *elf,
					    uint64_t address)
{
	array_for_each(segment, &table->segments) {
		uint64_t skipped = address - segment->p_vaddr, size = segment->p_filesz - skipped;

		if (skipped < segment->p_filesz)
			return read_chunk(elf, segment->p_offset + skipped,
					  size < MAX_SECTION_SIZE ? size : MAX_SECTION_SIZE);
	}
	return NULL;
}

static void load_eh_frame(struct unwind_table *table, Elf *elf, const GElf_Phdr *index)
{
	const Elf_Data *data = read_chunk(elf, index->p_offset, index->p_filesz);
	struct cfi *cfi = &table->sections[0];
	GElf_Shdr header;

	*cfi = (struct cfi){ .word = table->word, .is_eh_frame = true };
	if (data)
		cfi->address = cfi_read_header(cfi, data, index->p_vaddr);
	if (find_section(elf, ".eh_frame", &header)) {
		cfi->address = header.sh_addr;
		data = read_chunk(elf, header.sh_offset, header.sh_size);
	} else {
		data = cfi->address ? read_rest_of_segment(table, elf, cfi->address) : NULL;
	}
	keep_data(table, cfi, data);
}

static void load_debug_frame(struct unwind_table *table, Elf *elf)
{
	GElf_Shdr header;
	Elf_Scn *section = find_section(elf, ".debug_frame", &header);
	void *buffer = NULL;

	table->sections[1].word = table->word;
	if (section && section_decompress(section, MAX_SECTION_SIZE, &buffer))
		keep_data(table, &table->sections[1], elf_getdata(section, NULL));
	free(buffer);
}

static bool mentions(const Elf_Data *strings, const char *name)
{
	return memmem(strings->d_buf, strings->d_size, name, strlen(name) + 1);
}

/* Whether it is linked statically, or is glibc, glibc's separate libpthread, or musl. */
static bool has_libc(Elf *elf)
{
	const Elf_Data *strings = NULL;
	GElf_Shdr header;

	if (find_section(elf, ".dynstr", &header))
		strings = read_chunk(elf, header.sh_offset, header.sh_size);
	return !strings || strings->d_size <= 1 || mentions(strings, "__libc_freeres") ||
	       mentions(strings, "__pthread_get_minstack") || mentions(strings, "__dls3");
}

/* musl is built without tables, and so is some of what is meant to be small. */
static bool lacks_tables(const struct unwind_table *table)
{
	uint64_t functions = table->sections[0].index.count + table->sections[1].index.count;
	uint64_t size = 0;

	array_for_each(segment, &table->segments)
		size += segment->p_flags & PF_X ? segment->p_filesz : 0;
	return table->has_libc || functions < STARTUP_FUNCTIONS + size / MAX_MEAN_FUNCTION_SIZE;
}

struct unwind_table *unwind_table_open(Elf *elf)
{
	GElf_Phdr segment, index = {};
	struct unwind_table *table;
	GElf_Shdr section;
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    (header.e_machine != EM_X86_64 && header.e_machine != EM_386))
		return NULL;
	table = xcalloc(1, sizeof(*table));
	table->entry = header.e_entry;
	table->word = header.e_machine == EM_386 ? 4 : 8;
	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			*array_push(&table->segments) = segment;
		else if (segment.p_type == PT_GNU_EH_FRAME)
			index = segment;
	}
	table->size = sizeof(*table) + table->segments.capacity * sizeof(segment);
	load_eh_frame(table, elf, &index);
	load_debug_frame(table, elf);
	table->has_libc = has_libc(elf);
	table->is_go = find_section(elf, ".go.buildinfo", &section) ||
		       find_section(elf, ".gopclntab", &section);
	table->lacks_tables = lacks_tables(table);
	return table;
}

void unwind_table_close(struct unwind_table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(table->sections); i++) {
		free(table->sections[i].data.d_buf);
		free(table->sections[i].index.items);
	}
	free(table->segments.items);
	free(table);
}

const GElf_Phdr *unwind_table_segment(const struct unwind_table *table, uint64_t offset)
{
	array_for_each(segment, &table->segments) {
		if (segment->p_flags & PF_X && offset - segment->p_offset < segment->p_filesz)
			return segment;
	}
	return NULL;
}

const struct cfi *unwind_table_find(const struct unwind_table *table, uint64_t address,
				    struct cfi_function *function)
{
	for (size_t i = 0; i < ARRAY_SIZE(table->sections); i++) {
		if (cfi_find(&table->sections[i], address, function))
			return &table->sections[i];
	}
	return NULL;
}
