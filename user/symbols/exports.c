// SPDX-License-Identifier: GPL-2.0
#include "symbols/exports.h"

#include <elf.h>
#include <sys/param.h>
#include <unistd.h>

#define MAX_TAGS	512
#define MAX_CHAIN	256

static bool read_at(int fd, uint64_t offset, void *to, size_t size)
{
	return pread(fd, to, size, (off_t)offset) == (ssize_t)size;
}

bool exports_read(const struct exports *exports, uint64_t address, void *to, size_t size)
{
	for (size_t i = 0; i < exports->layout.count; i++) {
		const struct elf_segment *segment = &exports->layout.segments[i];
		uint64_t at = address - segment->address;

		if (at < segment->size && size <= segment->size - at)
			return read_at(exports->fd, segment->offset + at, to, size);
	}
	return false;
}

bool exports_bias(const struct exports *exports, uint64_t offset, uint64_t address, uint64_t *bias)
{
	for (size_t i = 0; i < exports->layout.count; i++) {
		const struct elf_segment *segment = &exports->layout.segments[i];

		if (segment->is_code && elf_segment_maps(segment, offset)) {
			*bias = address - (segment->address + offset - segment->offset);
			return true;
		}
	}
	return false;
}

static void read_tags(struct exports *exports, const Elf64_Phdr *dynamic)
{
	size_t count = MIN(dynamic->p_filesz / sizeof(Elf64_Dyn), MAX_TAGS);
	Elf64_Dyn tags[MAX_TAGS];

	if (!read_at(exports->fd, dynamic->p_offset, tags, count * sizeof(tags[0])))
		return;
	for (size_t i = 0; i < count && tags[i].d_tag != DT_NULL; i++) {
		if (tags[i].d_tag == DT_SYMTAB)
			exports->symbols = tags[i].d_un.d_ptr;
		else if (tags[i].d_tag == DT_STRTAB)
			exports->names = tags[i].d_un.d_ptr;
		else if (tags[i].d_tag == DT_GNU_HASH)
			exports->gnu_hash = tags[i].d_un.d_ptr;
		else if (tags[i].d_tag == DT_HASH)
			exports->hash = tags[i].d_un.d_ptr;
	}
}

bool exports_open(struct exports *exports, int fd)
{
	Elf64_Phdr segments[MAX_SEGMENTS];
	Elf64_Ehdr header;

	*exports = (struct exports){ .fd = fd };
	if (!elf_layout_read(&exports->layout, fd, 0) || !read_at(fd, 0, &header, sizeof(header)) ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64 ||
	    header.e_phnum > MAX_SEGMENTS ||
	    !read_at(fd, header.e_phoff, segments, header.e_phnum * sizeof(segments[0])))
		return false;
	for (size_t i = 0; i < header.e_phnum; i++) {
		if (segments[i].p_type == PT_DYNAMIC) {
			read_tags(exports, &segments[i]);
			break;
		}
	}
	return true;
}

/* 0 if it cannot be read. */
static uint32_t word_at(const struct exports *exports, uint64_t table, uint64_t index)
{
	uint32_t word = 0;

	return exports_read(exports, table + index * sizeof(word), &word, sizeof(word)) ? word : 0;
}

static struct export symbol_if_named(const struct exports *exports, uint64_t index,
				     const char *name)
{
	size_t size = strlen(name) + 1;
	char found[EXPORT_NAME_MAX + 1];
	Elf64_Sym symbol;

	if (size > sizeof(found) ||
	    !exports_read(exports, exports->symbols + index * sizeof(symbol), &symbol,
			  sizeof(symbol)) ||
	    symbol.st_shndx == SHN_UNDEF ||
	    !exports_read(exports, exports->names + symbol.st_name, found, size) ||
	    memcmp(found, name, size) != 0)
		return (struct export){};
	return (struct export){ symbol.st_value, symbol.st_size };
}

static struct export find_by_gnu_hash(const struct exports *exports, const char *name)
{
	struct {
		uint32_t nr_buckets, first, nr_blooms, shift;
	} head;
	uint64_t buckets, index;
	struct export found = {};
	uint32_t hash = 5381, link = 0;

	if (!exports_read(exports, exports->gnu_hash, &head, sizeof(head)) || !head.nr_buckets)
		return found;
	for (const char *at = name; *at; at++)
		hash = hash * 33 + (uint8_t)*at;
	buckets = exports->gnu_hash + sizeof(head) + head.nr_blooms * sizeof(uint64_t);
	index = word_at(exports, buckets, hash % head.nr_buckets);
	for (int i = 0; index && i < MAX_CHAIN && !(link & 1) && !found.address; i++, index++) {
		link = word_at(exports, buckets, head.nr_buckets + index - head.first);
		if ((link | 1) == (hash | 1))
			found = symbol_if_named(exports, index, name);
	}
	return found;
}

static struct export find_by_hash(const struct exports *exports, const char *name)
{
	uint64_t nr_buckets = word_at(exports, exports->hash, 0), index;
	struct export found = {};
	uint32_t hash = 0;

	if (!nr_buckets)
		return found;
	for (const char *at = name; *at; at++) {
		hash = (hash << 4) + (uint8_t)*at;
		hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
	}
	index = word_at(exports, exports->hash, 2 + hash % nr_buckets);
	for (int i = 0; index && i < MAX_CHAIN && !found.address; i++) {
		found = symbol_if_named(exports, index, name);
		index = word_at(exports, exports->hash, 2 + nr_buckets + index);
	}
	return found;
}

struct export exports_find(const struct exports *exports, const char *name)
{
	if (exports->gnu_hash)
		return find_by_gnu_hash(exports, name);
	return exports->hash ? find_by_hash(exports, name) : (struct export){};
}
