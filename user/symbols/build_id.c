// SPDX-License-Identifier: GPL-2.0
#include "symbols/build_id.h"

#include <elf.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#define MAX_NOTES_SIZE (64U << 10)

/* A member of the Elf32_ or Elf64_ structure at the start of @bytes, going by file->is_32bit. */
#define MEMBER_OF(bytes, type, member) \
	bytes_peek(bytes, offsetof(type, member), sizeof(((type *)NULL)->member))
#define MEMBER(file, bytes, type, member) ((file)->is_32bit ? \
	MEMBER_OF(bytes, Elf32_##type, member) : MEMBER_OF(bytes, Elf64_##type, member))
#define SIZE_OF(file, type) ((file)->is_32bit ? sizeof(Elf32_##type) : sizeof(Elf64_##type))

struct elf_file {
	int fd;
	uint64_t base;
	bool is_32bit;
	uint8_t buffer[MAX_NOTES_SIZE];
};

void build_id_format(char text[BUILD_ID_SIZE], struct bytes id)
{
	text[0] = '\0';
	for (size_t i = 0; i < id.left && id.left <= BUILD_ID_MAX; i++)
		sprintf(text + 2 * i, "%02x", id.at[i]);
}

bool build_id_from_notes(char text[BUILD_ID_SIZE], struct bytes notes, size_t alignment)
{
	Elf32_Nhdr note;

	alignment = alignment == 8 ? 8 : 4;
	while (bytes_copy(&notes, &note, sizeof(note))) {
		size_t padded = roundup(sizeof(note) + note.n_namesz, alignment) - sizeof(note);
		struct bytes name = bytes_take(&notes, padded);
		struct bytes id = bytes_take(&notes, note.n_descsz);

		if (id.at && id.left <= BUILD_ID_MAX && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(name.at, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU))) {
			build_id_format(text, id);
			return true;
		}
		bytes_take(&notes, -id.left % alignment);
	}
	return false;
}

/* Empty unless the file has them all. They last until the next call. */
static struct bytes read_at(struct elf_file *file, uint64_t offset, uint64_t size)
{
	if (size > sizeof(file->buffer) ||
	    pread(file->fd, file->buffer, size, (off_t)(file->base + offset)) != (ssize_t)size)
		return (struct bytes){};
	return (struct bytes){ file->buffer, size };
}

/* A debug file may have no segments, or ones that point at nothing, so sections are tried too. */
static void find_build_id(struct elf_file *file, struct bytes header, char *text)
{
	uint64_t segments = MEMBER(file, header, Ehdr, e_phoff);
	uint64_t sections = MEMBER(file, header, Ehdr, e_shoff);
	uint64_t nr_segments = MEMBER(file, header, Ehdr, e_phnum);
	uint64_t nr_sections = MEMBER(file, header, Ehdr, e_shnum);

	for (size_t i = 0; i < nr_segments && i < MAX_SEGMENTS; i++) {
		struct bytes at = read_at(file, segments + i * SIZE_OF(file, Phdr),
					  SIZE_OF(file, Phdr));
		uint64_t alignment = MEMBER(file, at, Phdr, p_align);

		if (MEMBER(file, at, Phdr, p_type) == PT_NOTE &&
		    build_id_from_notes(text, read_at(file, MEMBER(file, at, Phdr, p_offset),
						      MEMBER(file, at, Phdr, p_filesz)), alignment))
			return;
	}
	for (size_t i = 1; i < nr_sections && i <= MAX_SEGMENTS; i++) {
		struct bytes at = read_at(file, sections + i * SIZE_OF(file, Shdr),
					  SIZE_OF(file, Shdr));
		uint64_t alignment = MEMBER(file, at, Shdr, sh_addralign);

		if (MEMBER(file, at, Shdr, sh_type) == SHT_NOTE &&
		    build_id_from_notes(text, read_at(file, MEMBER(file, at, Shdr, sh_offset),
						      MEMBER(file, at, Shdr, sh_size)), alignment))
			return;
	}
}

/* Empty if it is not ELF. */
static struct bytes read_header(struct elf_file *file, int fd, uint64_t base)
{
	struct bytes header;
	uint64_t class;

	file->fd = fd;
	file->base = base;
	header = read_at(file, 0, sizeof(Elf64_Ehdr));
	class = bytes_peek(header, EI_CLASS, 1);
	if (!header.at || memcmp(header.at, ELFMAG, SELFMAG) != 0 ||
	    header.at[EI_DATA] != ELFDATA2LSB || (class != ELFCLASS32 && class != ELFCLASS64))
		return (struct bytes){};
	file->is_32bit = class == ELFCLASS32;
	/*
	 * With extended numbering a sparse file can claim billions of sections, and libelf would
	 * allocate for each. No linked program has it.
	 */
	if (MEMBER(file, header, Ehdr, e_phnum) == PN_XNUM ||
	    (!MEMBER(file, header, Ehdr, e_shnum) && MEMBER(file, header, Ehdr, e_shoff)))
		return (struct bytes){};
	return header;
}

bool elf_id_read(struct elf_id *id, int fd)
{
	struct elf_file file;
	struct bytes header = read_header(&file, fd, 0);

	*id = (struct elf_id){};
	if (!header.at)
		return false;
	id->machine = (unsigned int)MEMBER(&file, header, Ehdr, e_machine);
	find_build_id(&file, header, id->build_id);
	return true;
}

static void read_segments(struct elf_layout *layout, struct elf_file *file, uint64_t offset,
			  uint64_t count)
{
	struct bytes table = read_at(file, offset, MIN(count, MAX_SEGMENTS) * SIZE_OF(file, Phdr));

	while (table.left) {
		struct bytes at = bytes_take(&table, SIZE_OF(file, Phdr));
		struct elf_segment segment = {
			MEMBER(file, at, Phdr, p_offset), MEMBER(file, at, Phdr, p_vaddr),
			MEMBER(file, at, Phdr, p_filesz), MEMBER(file, at, Phdr, p_flags) & PF_X,
		};

		if (MEMBER(file, at, Phdr, p_type) != PT_LOAD)
			continue;
		layout->segments[layout->count++] = segment;
		layout->loaded_size = MAX(layout->loaded_size, segment.offset + segment.size);
	}
}

static uint64_t end_of_sections(struct elf_file *file, uint64_t offset, uint64_t count)
{
	struct bytes table = read_at(file, offset, MIN(count, MAX_SEGMENTS) * SIZE_OF(file, Shdr));
	uint64_t end = offset + count * SIZE_OF(file, Shdr);

	while (table.left) {
		struct bytes at = bytes_take(&table, SIZE_OF(file, Shdr));
		uint64_t last = MEMBER(file, at, Shdr, sh_offset) + MEMBER(file, at, Shdr, sh_size);

		if (MEMBER(file, at, Shdr, sh_type) != SHT_NOBITS)
			end = MAX(end, last);
	}
	return end;
}

bool elf_layout_read(struct elf_layout *layout, int fd, uint64_t base)
{
	struct elf_file file;
	struct bytes header = read_header(&file, fd, base);
	uint64_t sections, nr_sections;

	layout->loaded_size = 0;
	layout->size = 0;
	layout->count = 0;
	if (!header.at)
		return false;
	sections = MEMBER(&file, header, Ehdr, e_shoff);
	nr_sections = MEMBER(&file, header, Ehdr, e_shnum);
	read_segments(layout, &file, MEMBER(&file, header, Ehdr, e_phoff),
		      MEMBER(&file, header, Ehdr, e_phnum));
	layout->size = end_of_sections(&file, sections, nr_sections);
	layout->size = MAX(layout->size, layout->loaded_size);
	return true;
}
