// SPDX-License-Identifier: GPL-2.0
#include "unwind/cfi.h"

#include <dwarf.h>

#define MAX_CIE_SIZE		256
#define ENCODING_FORMAT		0x0f
#define ENCODING_RELATION	0xf0

static uint64_t read_format(struct bytes *cursor, uint8_t encoding, unsigned int word)
{
	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_absptr:
		return bytes_number(cursor, word);
	case DW_EH_PE_uleb128:
	case DW_EH_PE_sleb128:
		return bytes_leb(cursor, encoding & DW_EH_PE_signed);
	case DW_EH_PE_udata2 ... DW_EH_PE_udata8:
		return bytes_number(cursor, 1U << ((encoding & 7) - 1));
	case DW_EH_PE_sdata2 ... DW_EH_PE_sdata8:
		return bytes_signed(cursor, 1U << ((encoding & 7) - 1));
	default:
		bytes_fail(cursor);
		return 0;
	}
}

uint64_t cfi_read_address(const struct cfi *cfi, struct bytes *cursor, uint8_t encoding)
{
	uint64_t here = cfi->address + ((uintptr_t)cursor->at - (uintptr_t)cfi->data.d_buf);
	uint64_t value = read_format(cursor, encoding, cfi->word);

	if ((encoding & ENCODING_RELATION) == DW_EH_PE_pcrel)
		value += here;
	else if (encoding & ENCODING_RELATION)
		bytes_fail(cursor);
	return cfi->word == 4 ? (uint32_t)value : value;
}

uint64_t cfi_read_header(struct cfi *cfi, const Elf_Data *header, uint64_t address)
{
	const struct cfi view = { .data = *header, .address = address, .word = cfi->word };
	struct bytes cursor = { header->d_buf, header->d_size }, entries;
	uint64_t frames, count;
	uint8_t head[4];	/* the version, and the encodings of @frames, @count and @entries */

	if (!bytes_copy(&cursor, head, sizeof(head)) || head[0] != 1)
		return 0;
	frames = cfi_read_address(&view, &cursor, head[1]);
	if (!cursor.at)
		return 0;
	count = (uint32_t)read_format(&cursor, head[2], cfi->word);
	entries = bytes_take(&cursor, count * sizeof(struct cfi_entry));
	if (head[3] == (DW_EH_PE_datarel | DW_EH_PE_sdata4) && entries.left) {
		cfi->index.items = xmemdup(entries.at, entries.left, entries.left);
		cfi->index.count = cfi->index.capacity = count;
		cfi->base = address;
	}
	return frames;
}

static int read_entry(const struct cfi *cfi, uint64_t offset, Dwarf_Off *next,
		      Dwarf_CFI_Entry *entry)
{
	const unsigned char ident[EI_NIDENT] = {
		[EI_CLASS] = cfi->word == 4 ? ELFCLASS32 : ELFCLASS64,
		[EI_DATA] = ELFDATA2LSB,
	};
	Elf_Data data = cfi->data;

	if (offset >= data.d_size || data.d_size - offset < 2 * sizeof(uint32_t))
		return 1;
	return dwarf_next_cfi(ident, &data, cfi->is_eh_frame, offset, next, entry);
}

static bool read_augmentation(const struct cfi *cfi, struct cfi_function *function)
{
	const Dwarf_CIE *cie = &function->cie;
	struct bytes data = bytes_between(cie->augmentation_data ?: cie->initial_instructions,
					  cie->initial_instructions);

	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'R')
			function->encoding = bytes_number(&data, 1);
		else if (*letter == 'P')
			read_format(&data, bytes_number(&data, 1), cfi->word);
		else if (*letter == 'L')
			bytes_take(&data, 1);
		else if (*letter == 'S')
			function->is_signal = true;
		else if (*letter != 'z')
			return false;
	}
	return data.at;
}

/* Each of a file's FDEs may name the same CIE, so its size is limited before it is parsed. */
static bool read_cie(const struct cfi *cfi, uint64_t offset, Dwarf_CIE *cie)
{
	const uint8_t *bytes = cfi->data.d_buf;
	struct cfi window = *cfi;
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (offset >= cfi->data.d_size)
		return false;
	if (cfi->data.d_size - offset > MAX_CIE_SIZE)
		window.data.d_size = offset + MAX_CIE_SIZE;
	if (read_entry(&window, offset, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return false;
	*cie = entry.cie;
	return cie->initial_instructions <= cie->initial_instructions_end &&
	       cie->initial_instructions_end <= bytes + cfi->data.d_size;
}

static bool read_function(const struct cfi *cfi, const Dwarf_CFI_Entry *entry,
			  struct cfi_function *function)
{
	struct bytes *cursor = &function->program;

	if (dwarf_cfi_cie_p(entry))
		return false;
	*function = (struct cfi_function){};
	*cursor = bytes_between(entry->fde.start, entry->fde.end);
	if (!read_cie(cfi, entry->fde.CIE_pointer, &function->cie) ||
	    !read_augmentation(cfi, function))
		return false;
	function->start = cfi_read_address(cfi, cursor, function->encoding);
	function->size = read_format(cursor, function->encoding, cfi->word);
	if (function->cie.augmentation[0] == 'z')
		bytes_take(cursor, bytes_leb(cursor, false));
	return cursor->at;
}

static int compare_entries(const void *left, const void *right)
{
	int32_t a = ((const struct cfi_entry *)left)->start;
	int32_t b = ((const struct cfi_entry *)right)->start;

	return (a > b) - (a < b);
}

void cfi_scan(struct cfi *cfi)
{
	for (Dwarf_Off offset = 0, next = 0;; offset = next) {
		struct cfi_function function;
		Dwarf_CFI_Entry entry;
		int result = read_entry(cfi, offset, &next, &entry);
		int64_t start;

		if (result > 0 || next <= offset)
			break;
		/* A linker leaves the FDE of a function that it dropped at address 0. */
		if (result || !read_function(cfi, &entry, &function) || !function.start ||
		    !function.size)
			continue;
		start = (int64_t)(function.start - cfi->base);
		if (start == (int32_t)start)
			*array_push(&cfi->index) = (struct cfi_entry){
				(int32_t)start, (int32_t)(cfi->address + offset - cfi->base) };
	}
	array_sort(cfi->index.items, cfi->index.count, sizeof(struct cfi_entry), compare_entries);
}

static size_t count_up_to(const struct cfi *cfi, uint64_t address)
{
	return partition_point(i, cfi->index.count,
			       cfi->index.items[i].start <= (int64_t)(address - cfi->base));
}

uint64_t cfi_distance_to_next(const struct cfi *cfi, uint64_t address)
{
	size_t next = count_up_to(cfi, address);

	if (next == cfi->index.count)
		return UINT64_MAX;
	return cfi->base + (uint64_t)(int64_t)cfi->index.items[next].start - address;
}

bool cfi_find(const struct cfi *cfi, uint64_t address, struct cfi_function *function)
{
	size_t after = count_up_to(cfi, address);
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;
	uint32_t offset;

	if (!after)
		return false;
	offset = (uint32_t)(cfi->base - cfi->address) + (uint32_t)cfi->index.items[after - 1].fde;
	return !read_entry(cfi, offset, &next, &entry) && read_function(cfi, &entry, function) &&
	       address - function->start < function->size;
}
