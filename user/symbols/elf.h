/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF program or library, which may be malformed or change while it is read. */
#ifndef SEP_SYMBOLS_ELF_H
#define SEP_SYMBOLS_ELF_H

#include <gelf.h>

#include "symbols/build_id.h"

struct image {
	Elf *elf;
	void *memory;
	struct image_buffers *buffers;	/* of the sections that have been decompressed */
	unsigned int machine;
	char build_id[BUILD_ID_SIZE];	/* "" if it has none, or is in memory */
};

/* False if it is not ELF; @image is then blank. @fd stays the caller's, and must stay open. */
bool image_open(struct image *image, int fd);
/* Takes over @memory, which is from malloc(). */
bool image_open_memory(struct image *image, void *memory, size_t size);
/* Takes over @elf. @image must be blank. */
bool image_adopt(struct image *image, Elf *elf);
void image_close(struct image *image);

/* A section that has no contents in this file is not found, and its name is "". */
const char *image_section_name(const struct image *image, Elf_Scn *section, GElf_Shdr *header);
Elf_Scn *image_section(const struct image *image, const char *name, GElf_Shdr *header);

/* These read a whole section, whatever size it claims, so they are for a sandbox. */
struct bytes image_contents(Elf_Scn *section);
struct bytes image_bytes(const struct image *image, const char *name);
/* The same, decompressed; empty if that fails. The second takes "info" for ".debug_info". */
struct bytes image_unpack(const struct image *image, Elf_Scn *section);
struct bytes image_dwarf(const struct image *image, const char *name);
/* From a virtual address to the end of its section. */
struct bytes image_at(const struct image *image, uint64_t address);

bool image_has(const struct image *image, const char *name);
bool image_has_dwarf(const struct image *image);
/* Its code has been left out. */
bool image_is_debug_file(const struct image *image);

#endif
