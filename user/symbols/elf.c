// SPDX-License-Identifier: GPL-2.0
#include "symbols/elf.h"

#include "base/array.h"
#include "sys/sandbox.h"
#include "unwind/decompress.h"

#define MAX_UNPACKED (UINT64_C(8) << 30)

TAGGED_ARRAY(image_buffers, void *);

bool image_adopt(struct image *image, Elf *elf)
{
	GElf_Ehdr header;

	image->elf = elf;
	image->buffers = xcalloc(1, sizeof(*image->buffers));
	if (elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header)) {
		image_close(image);
		return false;
	}
	image->machine = header.e_machine;
	return true;
}

bool image_open(struct image *image, int fd)
{
	/* A file that shrinks under a mapping raises SIGBUS, which only a sandbox can afford. */
	Elf_Cmd command = sandbox_is_inside() ? ELF_C_READ_MMAP : ELF_C_READ;
	struct elf_id id;

	*image = (struct image){};
	if (!elf_id_read(&id, fd))
		return false;
	memcpy(image->build_id, id.build_id, sizeof(id.build_id));
	elf_version(EV_CURRENT);
	return image_adopt(image, elf_begin(fd, command, NULL));
}

bool image_open_memory(struct image *image, void *memory, size_t size)
{
	*image = (struct image){ .memory = memory };
	elf_version(EV_CURRENT);
	return image_adopt(image, elf_memory(memory, size));
}

void image_close(struct image *image)
{
	elf_end(image->elf);
	free(image->memory);
	if (image->buffers) {
		array_for_each(buffer, image->buffers)
			free(*buffer);
		free(image->buffers->items);
		free(image->buffers);
	}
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
	return image_contents(image_section(image, name, &(GElf_Shdr){}));
}

struct bytes image_unpack(const struct image *image, Elf_Scn *section)
{
	GElf_Shdr header;
	void *buffer;
	bool sound;

	if (!section)
		return (struct bytes){};
	/* This fails, and does nothing, if the section has been decompressed. */
	if (!strncmp(image_section_name(image, section, &header), ".zdebug", strlen(".zdebug")))
		elf_compress_gnu(section, 0, 0);
	sound = section_decompress(section, MAX_UNPACKED, &buffer);
	if (buffer)
		*array_push(image->buffers) = buffer;
	return sound ? image_contents(section) : (struct bytes){};
}

struct bytes image_dwarf(const struct image *image, const char *name)
{
	char __autofree *plain = concat(".debug_", name, NULL);
	char __autofree *packed = concat(".zdebug_", name, NULL);
	GElf_Shdr header;

	return image_unpack(image, image_section(image, plain, &header) ?:
				   image_section(image, packed, &header));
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

bool image_has(const struct image *image, const char *name)
{
	return image_section(image, name, &(GElf_Shdr){});
}

bool image_has_dwarf(const struct image *image)
{
	return image_has(image, ".debug_info") || image_has(image, ".zdebug_info");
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
