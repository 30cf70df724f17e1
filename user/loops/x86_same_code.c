// SPDX-License-Identifier: GPL-2.0
#include "loops/x86_same_code.h"

#include <Zydis/Zydis.h>

#include "base/array.h"

/* The bytes that the linker may change, from a relocation's offset. It rewrites opcodes too. */
struct patch {
	int first, end;
};

static struct patch patch_of(uint64_t type)
{
	switch (type) {
	case R_X86_64_PC32:
	case R_X86_64_PLT32:
	case R_X86_64_32:
	case R_X86_64_32S:
		return (struct patch){ 0, 4 };
	case R_X86_64_TLSGD:
	case R_X86_64_TLSLD:
		return (struct patch){ -4, 12 };
	case R_X86_64_GOTPCREL:
	case R_X86_64_GOTPCRELX:
	case R_X86_64_REX_GOTPCRELX:
	case R_X86_64_GOTTPOFF:
	case R_X86_64_GOTPC32_TLSDESC:
		return (struct patch){ -3, 4 };
	default:
		return (struct patch){ 0, 8 };
	}
}

/* Copies from @code to @unlinked whatever a relocation of @function covers. */
static void apply_relocations(const struct image *object, const GElf_Sym *function,
			      uint8_t *unlinked, struct bytes code)
{
	GElf_Shdr header;
	GElf_Rela relocation;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
		    header.sh_info != function->st_shndx)
			continue;
		data = elf_getdata(section, NULL);
		for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
			struct patch patch = patch_of(GELF_R_TYPE(relocation.r_info));
			uint64_t offset = relocation.r_offset - function->st_value;

			for (int step = patch.first; step < patch.end; step++) {
				uint64_t at = offset + (uint64_t)step;

				if (at < code.left)
					unlinked[at] = code.at[at];
			}
		}
	}
}

static bool becomes(const struct image *object, const GElf_Sym *function, struct bytes code)
{
	Elf_Scn *section = elf_getscn(object->elf, function->st_shndx);
	struct bytes own = section ? bytes_from(image_contents(section), function->st_value) :
				     (struct bytes){};
	uint8_t __autofree *unlinked = NULL;

	if (!code.left || function->st_size != code.left || own.left < code.left)
		return false;
	unlinked = xmemdup(own.at, code.left, code.left);
	apply_relocations(object, function, unlinked, code);
	return !memcmp(unlinked, code.at, code.left);
}

bool x86_object_has_code(const struct image *object, const char *symbol, struct bytes code)
{
	GElf_Shdr header;
	Elf_Scn *symbols = image_section(object, ".symtab", &header);
	Elf_Data *data = symbols ? elf_getdata(symbols, NULL) : NULL;
	GElf_Sym function;

	for (int i = 0; data && gelf_getsym(data, i, &function); i++) {
		const char *name = elf_strptr(object->elf, header.sh_link, function.st_name);

		if (name && !strcmp(name, symbol) && becomes(object, &function, code))
			return true;
	}
	return false;
}

size_t x86_count_instructions(struct bytes code)
{
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;
	size_t count = 0;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (; code.left; bytes_take(&code, instruction.length)) {
		if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code.at, code.left,
							      &instruction)))
			return 0;
		count += instruction.mnemonic != ZYDIS_MNEMONIC_NOP;
	}
	return count;
}
