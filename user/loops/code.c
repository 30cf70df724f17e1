// SPDX-License-Identifier: GPL-2.0
#include "loops/code.h"

#include <sys/param.h>
#include <unistd.h>

#include "symbols/elf.h"

/* No range may wrap around, or reach CODE_NOWHERE. */
static void add_segment(struct code *code, uint64_t address, uint64_t offset, uint64_t size)
{
	if (size < CODE_NOWHERE - address && size < CODE_NOWHERE - offset)
		*array_push(&code->segments) = (struct code_segment){ address, offset, size };
}

bool code_open_file(struct code *code, int fd)
{
	struct image __cleanup(image_close) image = {};
	GElf_Phdr segment;

	*code = (struct code){ .fd = fd };
	if (!image_open(&image, fd) || (image.machine != EM_X86_64 && image.machine != EM_386))
		return false;
	code->word = image.machine == EM_386 ? 4 : 8;
	code->decoder = decoder_new(code->word == 4);
	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(image.elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			add_segment(code, segment.p_vaddr, segment.p_offset, segment.p_filesz);
	}
	return true;
}

void code_open_memory(struct code *code, struct bytes bytes, uint64_t address)
{
	*code = (struct code){ -1, bytes.at, decoder_new(false), 8, {} };
	add_segment(code, address, 0, bytes.left);
}

void code_close(struct code *code)
{
	close_fd(&code->fd);
	free(code->decoder);
	free(code->segments.items);
}

static const struct code_segment *segment_at(const struct code *code, uint64_t address)
{
	array_for_each(segment, &code->segments) {
		if (address - segment->address < segment->size)
			return segment;
	}
	return NULL;
}

size_t code_read(const struct code *code, uint64_t address, void *to, size_t size)
{
	const struct code_segment *segment = segment_at(code, address);
	ssize_t done;

	if (!segment)
		return 0;
	address -= segment->address;
	size = MIN(size, segment->size - address);
	if (code->memory) {
		memcpy(to, code->memory + address, size);
		return size;
	}
	done = pread(code->fd, to, size, (off_t)(segment->offset + address));
	return done < 0 ? 0 : (size_t)done;
}

uint64_t code_address(const struct code *code, uint64_t offset)
{
	array_for_each(segment, &code->segments) {
		if (offset - segment->offset < segment->size)
			return offset - segment->offset + segment->address;
	}
	return CODE_NOWHERE;
}

uint64_t code_offset(const struct code *code, uint64_t address)
{
	const struct code_segment *segment = segment_at(code, address);

	return segment ? address - segment->address + segment->offset : CODE_NOWHERE;
}

struct code_range code_around(const struct code *code, uint64_t address, uint64_t reach)
{
	const struct code_segment *segment = segment_at(code, address);
	uint64_t before, after;

	if (!segment)
		return (struct code_range){};
	before = MIN(reach, address - segment->address);
	after = MIN(reach, segment->address + segment->size - address);
	return (struct code_range){ address - before, before + after };
}
