// SPDX-License-Identifier: GPL-2.0
/* Reads one function from a vmlinux or a kernel module, which may be compressed. For a sandbox. */
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <sys/param.h>
#include <unistd.h>

#include "symbols/dwarf_lines.h"
#include "symbols/kernel_function.h"
#include "symbols/symtab.h"
#include "sys/sandbox.h"

struct kernel_elf {
	Elf *elf;
	bool is_module;		/* so a symbol's value is an offset in its section */
	struct symtab symtab;
	GElf_Sym symbol;
	int index;		/* of @symbol */
	uint64_t size;
};

static void send_piece(struct kernel_piece piece, const void *body)
{
	sandbox_send(&piece, sizeof(piece));
	sandbox_send(body, piece.size);
}

static void send_text(enum kernel_piece_kind kind, uint64_t offset, const char *text,
		      uint32_t number)
{
	send_piece((struct kernel_piece){ kind, number, offset, strlen(text) + 1 }, text);
}

static bool is_build(Elf *elf, const char *build_id)
{
	char own[BUILD_ID_SIZE];
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &id);

	if (size <= 0)
		return false;
	build_id_format(own, (struct bytes){ id, (size_t)size });
	return !strcmp(own, build_id);
}

static bool is_code(const struct kernel_elf *file, const GElf_Sym *symbol)
{
	GElf_Shdr section;

	return GELF_ST_TYPE(symbol->st_info) != STT_SECTION &&
	       gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &section) &&
	       section.sh_flags & SHF_EXECINSTR;
}

static bool find_symbol(struct kernel_elf *file, const struct kernel_function *function)
{
	struct namesakes namesakes = {};
	const char *name;
	GElf_Sym symbol;

	for (int i = 1; (name = symtab_get(&file->symtab, i, &symbol)); i++) {
		if (!strcmp(name, function->name) && is_code(file, &symbol) &&
		    namesakes_offer(&namesakes, function, symbol.st_value)) {
			file->symbol = symbol;
			file->index = i;
		}
	}
	return namesakes.count == 1;
}

static void send_labels(const struct kernel_elf *file)
{
	const char *name;
	GElf_Sym symbol;

	for (int i = 1; (name = symtab_get(&file->symtab, i, &symbol)); i++) {
		if (name[0] && is_code(file, &symbol) &&
		    (!file->is_module || symbol.st_shndx == file->symbol.st_shndx))
			send_text(PIECE_LABEL, symbol.st_value - file->symbol.st_value, name, 0);
	}
}

/* What is static is referred to by its section. A branch's addend allows for its own 4 bytes. */
static const char *relocation_name(const struct kernel_elf *file, const GElf_Rela *relocation)
{
	uint64_t type = GELF_R_TYPE(relocation->r_info);
	uint64_t value = (uint64_t)relocation->r_addend +
			 (type == R_X86_64_PC32 || type == R_X86_64_PLT32 ? 4 : 0);
	GElf_Sym target, symbol;
	const char *name = symtab_get(&file->symtab, (int)GELF_R_SYM(relocation->r_info), &target);

	if (!name || GELF_ST_TYPE(target.st_info) != STT_SECTION)
		return name;
	/* A store's immediate comes after the operand, so the addend tells nothing sure of data. */
	for (int i = 1; (name = symtab_get(&file->symtab, i, &symbol)); i++) {
		if (name[0] && symbol.st_shndx == target.st_shndx && symbol.st_value == value &&
		    is_code(file, &symbol))
			return name;
	}
	return image_section_name(&(struct image){ .elf = file->elf },
				  elf_getscn(file->elf, target.st_shndx), &(GElf_Shdr){});
}

static void send_relocations(const struct kernel_elf *file)
{
	Elf_Scn *section = NULL;
	GElf_Rela relocation;
	GElf_Shdr header;

	while ((section = elf_nextscn(file->elf, section))) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
		    header.sh_info != file->symbol.st_shndx)
			continue;
		for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &relocation); i++) {
			uint64_t offset = relocation.r_offset - file->symbol.st_value;
			const char *name =
				offset < file->size ? relocation_name(file, &relocation) : NULL;

			if (name)
				send_text(PIECE_RELOCATION, offset, name, 0);
		}
	}
}

/* False for a debug file without code. */
static bool send_bytes(const struct kernel_elf *file, const char *path)
{
	Elf_Scn *section = elf_getscn(file->elf, file->symbol.st_shndx);
	GElf_Shdr header;
	struct bytes code;

	if (!gelf_getshdr(section, &header))
		return false;
	code = bytes_from(image_contents(section),
			  file->symbol.st_value - (file->is_module ? 0 : header.sh_addr));
	if (!code.left)
		return false;
	send_piece((struct kernel_piece){ PIECE_BYTES, .size = MIN(code.left, file->size) },
		   code.at);
	send_text(PIECE_PATH, 0, path, 0);
	send_labels(file);
	if (file->is_module)
		send_relocations(file);
	/* In case reading the lines crashes or takes too long. */
	sandbox_flush();
	return true;
}

static void take_line(void *context, size_t index, const struct source_line *lines, size_t count)
{
	struct code_mark *marks = context;

	if (count && !marks[index].text)
		marks[index] = (struct code_mark){ index, xstrdup(lines->file), lines->number };
}

/* Of the function at @address of @elf. False if it has none. */
static bool send_lines(Elf *elf, uint64_t address, size_t size)
{
	uint64_t __autofree *addresses = xcalloc(size, sizeof(*addresses));
	struct code_mark __autofree *marks = xcalloc(size, sizeof(*marks));
	struct code_mark last = { .text = "" };
	struct split_dwarf split = {};
	struct debug_info info;
	struct image image = {};
	bool found = false;

	for (size_t i = 0; i < size; i++)
		addresses[i] = address + i;
	/* This takes a second reference to @elf, which image_close() drops. */
	if (address > UINT64_MAX - size ||
	    !image_adopt(&image, elf_begin(-1, ELF_C_READ_MMAP, elf)))
		return false;
	if (debug_info_open(&info, &image, &(struct image){}, &split))
		lines_search(&info, &(struct line_query){ addresses, size, take_line, marks });
	for (size_t i = 0; i < size; i++) {
		const char *file = marks[i].text ?: "";

		if (marks[i].number == last.number && !strcmp(file, last.text ?: ""))
			continue;
		send_text(PIECE_LINE, i, file, marks[i].number);
		last = marks[i];
		found = true;
	}
	for (size_t i = 0; i < size; i++)
		free(marks[i].text);
	split_dwarf_free(&split);
	dwarf_end(info.dwarf);
	image_close(&image);
	return found;
}

static int find_no_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			const char *path, const char *link, GElf_Word crc, char **found)
{
	(void)module, (void)data, (void)name, (void)base, (void)path, (void)link, (void)crc;
	*found = NULL;
	return -1;
}

/* A module's DWARF needs relocating. libdwfl gives its sections addresses, and does that. */
static bool send_module_lines(const struct kernel_elf *file, int *fd)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = find_no_file,
		.section_address = dwfl_offline_section_address,
	};
	Dwfl *session = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl_report_offline(session, "", "", *fd);
	GElf_Addr address, bias;
	bool found = false;
	GElf_Sym symbol;
	Dwarf *dwarf;

	if (module)
		*fd = -1;
	dwfl_report_end(session, NULL, NULL);
	dwarf = dwfl_module_getdwarf(module, &bias);
	if (dwarf && dwfl_module_getsym_info(module, file->index, &symbol, &address, NULL, NULL,
					     NULL))
		found = send_lines(dwarf_getelf(dwarf), address - bias, file->size);
	dwfl_end(session);
	return found;
}

void kernel_file_parse(struct kernel_file_request *request, int fd, const char *path)
{
	struct kernel_elf file = { .size = request->function->size };
	GElf_Ehdr header;

	elf_version(EV_CURRENT);
	file.elf = dwelf_elf_begin(fd);
	if (gelf_getehdr(file.elf, &header) && header.e_machine == EM_X86_64 &&
	    is_build(file.elf, request->function->build_id) &&
	    symtab_load(&file.symtab, file.elf, SHT_SYMTAB) &&
	    find_symbol(&file, request->function)) {
		file.is_module = header.e_type == ET_REL;
		if (request->wants_bytes)
			request->wants_bytes = !send_bytes(&file, path);
		if (request->wants_lines && file.is_module)
			request->wants_lines = !send_module_lines(&file, &fd);
		else if (request->wants_lines)
			request->wants_lines =
				!send_lines(file.elf, file.symbol.st_value, file.size);
	}
	elf_end(file.elf);
	close_fd(&fd);
}
