/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Identifies an ELF file. The collector does this itself, so it uses no library, allocates
 * nothing, and reads a bounded number of headers and notes.
 */
#ifndef SEP_SYMBOLS_BUILD_ID_H
#define SEP_SYMBOLS_BUILD_ID_H

#include "base/bytes.h"

#define BUILD_ID_MAX	64			/* bytes */
#define BUILD_ID_SIZE	(2 * BUILD_ID_MAX + 1)	/* as a string, in hexadecimal */
#define MAX_SEGMENTS	256

struct elf_id {
	unsigned int machine;
	char build_id[BUILD_ID_SIZE];	/* "" if it has none */
};

/* A segment that is loaded, as far as the file has its bytes. */
struct elf_segment {
	uint64_t offset, address, size;
	bool is_code;
};

struct elf_layout {
	uint64_t loaded_size;	/* where its last segment ends */
	uint64_t size;		/* where the last of all its parts does */
	size_t count;
	struct elf_segment segments[MAX_SEGMENTS];
};

/* Of the ELF file that begins at @base of @fd. If there is none it is false, and they are empty. */
bool elf_layout_read(struct elf_layout *layout, int fd, uint64_t base);

/* Whether a mapping of @segment has the byte at @offset of the file. */
static inline bool elf_segment_maps(const struct elf_segment *segment, uint64_t offset)
{
	uint64_t before = segment->offset % 4096;

	return offset - (segment->offset - before) < before + segment->size;
}

/* False, and @id is all zeroes, unless @fd is a little-endian ELF file. */
bool elf_id_read(struct elf_id *id, int fd);

/* Finds the ID in a list of ELF notes. If there is none, @text is left alone. */
bool build_id_from_notes(char text[BUILD_ID_SIZE], struct bytes notes, size_t alignment);

/* An ID that is too long becomes "". */
void build_id_format(char text[BUILD_ID_SIZE], struct bytes id);

#endif
