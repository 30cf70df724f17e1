// SPDX-License-Identifier: GPL-2.0
#include "report/annotate/x86_disassembly.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/util.h"
#include "symbols/reopen.h"

static void set_style(ZydisFormatter *formatter)
{
	static const struct {
		ZydisFormatterProperty property;
		ZyanUPointer value;
	} style[] = {
		{ ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED },
	};

	ZydisFormatterInit(formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	for (size_t i = 0; i < ARRAY_SIZE(style); i++)
		ZydisFormatterSetProperty(formatter, style[i].property, style[i].value);
}

const char *disassembly_open(struct disassembly *code, const struct tb7_module *module,
			     const char *const *search_dirs)
{
	*code = (struct disassembly){ .fd = -1 };
	if (module->kind != TB7_MODULE_FILE && module->kind != TB7_MODULE_VDSO)
		return "its code was in no file.";
	code->fd = module_reopen(module, search_dirs);
	if (code->fd < 0)
		return "the build that ran is gone. Give a folder with a copy to -search-dir.";
	if (!image_open(&code->image, code->fd) ||
	    (code->image.machine != EM_X86_64 && code->image.machine != EM_386))
		return "it is not an x86 ELF file.";
	if (code->image.machine == EM_386)
		ZydisDecoderInit(&code->decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
				 ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&code->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	set_style(&code->formatter);
	return NULL;
}

void disassembly_open_code(struct disassembly *code, const struct function_code *function)
{
	*code = (struct disassembly){ .fd = -1, .function = function };
	ZydisDecoderInit(&code->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	set_style(&code->formatter);
}

void disassembly_close(struct disassembly *code)
{
	image_close(&code->image);
	if (code->fd >= 0)
		close(code->fd);
}

static uint64_t address_of(const struct disassembly *code, uint64_t offset)
{
	GElf_Phdr segment;

	if (code->function)
		return code->function->address + offset;
	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(code->image.elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
			return offset - segment.p_offset + segment.p_vaddr;
	}
	return offset;
}

static ssize_t read_code(const struct disassembly *code, uint64_t offset, uint8_t *to, size_t size)
{
	const struct function_code *function = code->function;

	if (!function)
		return pread(code->fd, to, size, (off_t)offset);
	if (offset >= function->bytes.count)
		return 0;
	size = MIN(size, function->bytes.count - offset);
	memcpy(to, function->bytes.items + offset, size);
	return (ssize_t)size;
}

struct instruction disassembly_decode(struct disassembly *code, uint64_t offset, uint64_t room)
{
	struct instruction result = { address_of(code, offset), 1, 0, "(bad)" };
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	ssize_t size = read_code(code, offset, bytes, MIN(room, sizeof(bytes)));
	ZydisDecodedInstruction decoded;

	if (size <= 0)
		result.text[0] = '\0';
	if (size <= 0 || !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&code->decoder, bytes, (size_t)size,
							      &decoded, operands)))
		return result;
	result.size = decoded.length;
	ZydisFormatterFormatInstruction(&code->formatter, &decoded, operands,
					decoded.operand_count_visible, result.text,
					sizeof(result.text), result.address, NULL);
	if (decoded.raw.imm[0].is_relative)
		result.target = offset + decoded.length + decoded.raw.imm[0].value.u;
	return result;
}
