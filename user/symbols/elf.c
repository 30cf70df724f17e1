// SPDX-License-Identifier: GPL-2.0
#include "symbols/image.h"

#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "symbols/worker.h"

#define MAX_NOTES_SIZE	(64U << 10)

void build_id_format(char *text, const uint8_t *id, size_t size)
{
	text[0] = '\0';
	for (size_t i = 0; i < size && size <= BUILD_ID_MAX; i++)
		sprintf(text + 2 * i, "%02x", id[i]);
}

static bool find_build_id(struct image *image, uint64_t offset, uint64_t size, uint64_t align)
{
	Elf_Data *data = size > MAX_NOTES_SIZE ? NULL :
			 elf_getdata_rawchunk(image->elf, (int64_t)offset, size,
					      align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
	size_t at = 0, name, bytes;
	GElf_Nhdr note;

	while (data && (at = gelf_getnote(data, at, &note, &name, &bytes))) {
		const uint8_t *notes = data->d_buf;

		if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof(ELF_NOTE_GNU) ||
		    memcmp(notes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) != 0 ||
		    note.n_descsz > BUILD_ID_MAX)
			continue;
		build_id_format(image->build_id, notes + bytes, note.n_descsz);
		return true;
	}
	return false;
}

/* A debug file may have no segments, or ones that point at nothing. */
static void read_build_id(struct image *image)
{
	Elf_Scn *section = NULL;
	GElf_Phdr segment;
	GElf_Shdr header;

	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(image->elf, i, &segment); i++) {
		if (segment.p_type == PT_NOTE &&
		    find_build_id(image, segment.p_offset, segment.p_filesz, segment.p_align))
			return;
	}
	for (int i = 0; i < MAX_SEGMENTS && (section = elf_nextscn(image->elf, section)); i++) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE &&
		    find_build_id(image, header.sh_offset, header.sh_size, header.sh_addralign))
			return;
	}
}

static bool adopt(struct image *image, Elf *elf)
{
	GElf_Ehdr header;

	image->elf = elf;
	if (!elf || elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header)) {
		image_close(image);
		return false;
	}
	image->machine = header.e_machine;
	read_build_id(image);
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
	/* A file that shrinks under a mapping raises SIGBUS, which only a worker can afford. */
	return has_plain_header(fd) &&
	       adopt(image, elf_begin(fd, worker_is_inside() ? ELF_C_READ_MMAP : ELF_C_READ, NULL));
}

bool image_open_memory(struct image *image, void *memory, size_t size)
{
	*image = (struct image){ .memory = memory };
	elf_version(EV_CURRENT);
	return adopt(image, elf_memory(memory, size));
}

void image_close(struct image *image)
{
	elf_end(image->elf);
	free(image->memory);
	*image = (struct image){};
}

const char *image_section_name(const struct image *image, Elf_Scn *section, GElf_Shdr *header)
{
	size_t names;

	if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS ||
	    elf_getshdrstrndx(image->elf, &names))
		return "";
	return elf_strptr(image->elf, names, header->sh_name) ?: "";
}

Elf_Scn *image_section(const struct image *image, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while (image->elf && (section = elf_nextscn(image->elf, section))) {
		if (!strcmp(image_section_name(image, section, header), name))
			break;
	}
	return section;
}

struct bytes image_contents(Elf_Scn *section)
{
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	return data && data->d_buf ? (struct bytes){ data->d_buf, data->d_size } : (struct bytes){};
}

struct bytes image_bytes(const struct image *image, const char *name)
{
	GElf_Shdr header;

	return image_contents(image_section(image, name, &header));
}

struct bytes image_at(const struct image *image, uint64_t address)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while (image->elf && (section = elf_nextscn(image->elf, section))) {
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_ALLOC &&
		    header.sh_type != SHT_NOBITS && address - header.sh_addr < header.sh_size)
			return bytes_from(image_contents(section), address - header.sh_addr);
	}
	return (struct bytes){};
}

bool image_has_symtab(const struct image *image)
{
	GElf_Shdr header;

	return image_section(image, ".symtab", &header);
}

bool image_has_dwarf(const struct image *image)
{
	GElf_Shdr header;

	return image_section(image, ".debug_info", &header) ||
	       image_section(image, ".zdebug_info", &header);
}

bool image_is_debug_file(const struct image *image)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(image->elf, section))) {
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    header.sh_size)
			return header.sh_type == SHT_NOBITS;
	}
	return false;
}
