/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF program or library, which may be malformed or change while it is read. */
#ifndef SEP_SYMBOLS_IMAGE_H
#define SEP_SYMBOLS_IMAGE_H

#include <gelf.h>
#include <stdbool.h>

#include "symbols/bytes.h"

#define BUILD_ID_MAX	64
#define MAX_SEGMENTS	256

struct image {
	Elf *elf;
	void *memory;
	unsigned int machine;
	char build_id[2 * BUILD_ID_MAX + 1];	/* in hexadecimal; "" if it has none */
};

/* False if it is not ELF; @image is then blank. @fd stays the caller's, and must stay open. */
bool image_open(struct image *image, int fd);
/* Takes over @memory, which is from malloc(). */
bool image_open_memory(struct image *image, void *memory, size_t size);
void image_close(struct image *image);

/* @text has the size of an image's build_id. An ID that is too long becomes "". */
void build_id_format(char *text, const uint8_t *id, size_t size);

/* A section that has no contents in this file is not found, and its name is "". */
const char *image_section_name(const struct image *image, Elf_Scn *section, GElf_Shdr *header);
Elf_Scn *image_section(const struct image *image, const char *name, GElf_Shdr *header);

/* These read a whole section, whatever size it claims, so they are for a worker. */
struct bytes image_contents(Elf_Scn *section);
struct bytes image_bytes(const struct image *image, const char *name);
/* From a virtual address to the end of its section. */
struct bytes image_at(const struct image *image, uint64_t address);

bool image_has_symtab(const struct image *image);
bool image_has_dwarf(const struct image *image);
/* Its code has been left out. */
bool image_is_debug_file(const struct image *image);

#endif
