// SPDX-License-Identifier: GPL-2.0
#include "symbols/image.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/array.h"
#include "symbols/binary.h"
#include "symbols/symtab.h"

#define DEBUG_DIRECTORY	"/usr/lib/debug/.build-id"
#define MAX_SEGMENTS	256
#define MAX_NOTES_SIZE	(64U << 10)

static bool find_build_id(struct image *image, const GElf_Phdr *segment)
{
	Elf_Data *data = elf_getdata_rawchunk(image->elf, (int64_t)segment->p_offset,
					      segment->p_filesz,
					      segment->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
	size_t at = 0, name, bytes;
	GElf_Nhdr note;

	while (data && (at = gelf_getnote(data, at, &note, &name, &bytes))) {
		const uint8_t *notes = data->d_buf;

		if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof(ELF_NOTE_GNU) ||
		    memcmp(notes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) != 0 ||
		    note.n_descsz > BUILD_ID_MAX)
			continue;
		for (size_t i = 0; i < note.n_descsz; i++)
			sprintf(image->build_id + 2 * i, "%02x", notes[bytes + i]);
		return true;
	}
	return false;
}

static bool adopt(struct image *image, Elf *elf)
{
	GElf_Phdr segment;

	image->elf = elf;
	if (!elf || elf_kind(elf) != ELF_K_ELF) {
		image_close(image);
		return false;
	}
	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_NOTE && segment.p_filesz <= MAX_NOTES_SIZE &&
		    find_build_id(image, &segment))
			break;
	}
	return true;
}

/*
 * With extended numbering a sparse file can claim billions of sections, and
 * libelf allocates for each as it opens the file. No linked program has it.
 */
static bool has_plain_header(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return header.narrow.e_phnum != PN_XNUM &&
		       (header.narrow.e_shnum || !header.narrow.e_shoff);
	return header.wide.e_phnum != PN_XNUM && (header.wide.e_shnum || !header.wide.e_shoff);
}

bool image_open(struct image *image, int fd)
{
	*image = (struct image){};
	elf_version(EV_CURRENT);
	/* Read, not mapped: a file that shrinks under a mapping raises SIGBUS. */
	return has_plain_header(fd) && adopt(image, elf_begin(fd, ELF_C_READ, NULL));
}

bool image_open_vdso(struct image *image)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	size_t size;

	*image = (struct image){};
	if (!header)
		return false;
	size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	image->memory = xmemdup(header, size, size);
	elf_version(EV_CURRENT);
	return adopt(image, elf_memory(image->memory, size));
}

void image_close(struct image *image)
{
	elf_end(image->elf);
	free(image->memory);
	*image = (struct image){};
}

/* Opens the separate debug file if there is one of the same build. Returns its descriptor. */
static int open_debug_file(const struct image *image, struct image *debug)
{
	char path[sizeof(DEBUG_DIRECTORY) + sizeof(image->build_id) + sizeof("//.debug")];
	int fd;

	*debug = (struct image){};
	if (!image->build_id[0])
		return -1;
	snprintf(path, sizeof(path), DEBUG_DIRECTORY "/%.2s/%s.debug", image->build_id,
		 image->build_id + 2);
	fd = binary_open(path);
	if (fd >= 0 && image_open(debug, fd) && strcmp(debug->build_id, image->build_id) != 0)
		image_close(debug);
	return fd;
}

/* Passes on the answers about one segment, with its addresses turned back into offsets. */
struct segment_query {
	const struct symbol_query *query;
	const GElf_Phdr *segment;
};

static void found_in_segment(void *context, uint64_t address, const struct symbol *symbol)
{
	const struct segment_query *outer = context;
	uint64_t shift = outer->segment->p_vaddr - outer->segment->p_offset;
	struct symbol moved = *symbol;

	if (symbol->start < outer->segment->p_vaddr)
		return;
	moved.start -= shift;
	outer->query->found(outer->query->context, address - shift, &moved);
}

/* Answers for the addresses from index @first on that @segment holds. Returns where they end. */
static size_t search_segment(const struct symtab *symtab, const GElf_Phdr *segment,
			     const struct symbol_query *query, size_t first)
{
	size_t low = address_rank(query->addresses, query->count, segment->p_offset);
	size_t high = address_rank(query->addresses, query->count,
				   segment->p_offset + segment->p_filesz);
	struct segment_query outer = { query, segment };
	uint64_t *addresses;

	low = low < first ? first : low;
	if (low >= high || segment->p_vaddr + segment->p_filesz < segment->p_vaddr)
		return first;
	addresses = xmalloc((high - low) * sizeof(*addresses));
	for (size_t i = low; i < high; i++)
		addresses[i - low] = query->addresses[i] - segment->p_offset + segment->p_vaddr;
	symtab_search(symtab,
		      &(struct symbol_query){ addresses, high - low, found_in_segment, &outer });
	free(addresses);
	return high;
}

void image_find_symbols(const struct image *image, const struct symbol_query *query)
{
	struct symtab symtab;
	struct image debug;
	int debug_fd = open_debug_file(image, &debug);

	if ((debug.elf && symtab_load(&symtab, debug.elf, SHT_SYMTAB)) ||
	    symtab_load(&symtab, image->elf, SHT_SYMTAB) ||
	    symtab_load(&symtab, image->elf, SHT_DYNSYM)) {
		GElf_Phdr segment;
		size_t done = 0;

		for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(image->elf, i, &segment); i++) {
			if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
				done = search_segment(&symtab, &segment, query, done);
		}
	}
	image_close(&debug);
	if (debug_fd >= 0)
		close(debug_fd);
}
