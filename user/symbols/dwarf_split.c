// SPDX-License-Identifier: GPL-2.0
#include "symbols/dwarf_split.h"

#include <dwarf.h>

#include "symbols/dwarf_package.h"

enum part {
	PART_INFO, PART_ABBREV, PART_STR_OFFSETS, PART_STR, PART_ADDR, PART_LINE, PART_LINE_STR,
	NR_PARTS
};

/* An ELF file whose sections are empty, until they are pointed at a unit's parts. */
struct unit_file {
	Elf64_Ehdr header;
	Elf64_Shdr sections[NR_PARTS + 2];
	char names[NR_PARTS + 1][32];
};

struct split_unit {
	struct image image;
	Dwarf *dwarf;
	Dwarf_Die die;
	struct bytes info, addresses, ranges;
	Dwarf_Addr base;
	Dwarf_Half version;
	uint8_t address_size, offset_size;
};

static const char *text_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

/* The bytes of an attribute's value, up to the end of @info. libdw would check an offset. */
static struct bytes raw_value(const Dwarf_Attribute *attribute, struct bytes info)
{
	if (!attribute)
		return (struct bytes){};
	return bytes_from(info, (uintptr_t)attribute->valp - (uintptr_t)info.at);
}

/* 0 if @die lacks the attribute. */
static uint64_t offset_of(Dwarf_Die *die, unsigned int name, struct bytes info)
{
	Dwarf_Attribute attribute;
	struct bytes value = raw_value(dwarf_attr(die, name, &attribute), info);
	uint8_t size = 4;

	dwarf_cu_info(die->cu, NULL, NULL, NULL, NULL, NULL, NULL, &size);
	return bytes_number(&value, size);
}

/* 0 unless it is a skeleton or a split unit. */
static uint64_t unit_id(Dwarf_Die *root)
{
	Dwarf_Attribute attribute;
	uint64_t id = 0;

	if (dwarf_formudata(dwarf_attr(root, DW_AT_GNU_dwo_id, &attribute), &id))
		dwarf_cu_info(root->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

static struct unit_file *new_unit_file(void)
{
	static const char *const names[NR_PARTS] = {
		[PART_INFO] = ".debug_info.dwo",
		[PART_ABBREV] = ".debug_abbrev.dwo",
		[PART_STR_OFFSETS] = ".debug_str_offsets.dwo",
		[PART_STR] = ".debug_str.dwo",
		[PART_ADDR] = ".debug_addr.dwo",
		[PART_LINE] = ".debug_line.dwo",
		[PART_LINE_STR] = ".debug_line_str.dwo",
	};
	struct unit_file *file = xcalloc(1, sizeof(*file));

	file->header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct unit_file, sections),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = ARRAY_SIZE(file->sections),
		.e_shstrndx = NR_PARTS + 1,
	};
	for (size_t i = 1; i <= NR_PARTS; i++) {
		memcpy(file->names[i], names[i - 1], strlen(names[i - 1]));
		file->sections[i].sh_name = (Elf64_Word)(i * sizeof(file->names[0]));
		file->sections[i].sh_type = SHT_PROGBITS;
	}
	file->sections[NR_PARTS + 1].sh_type = SHT_STRTAB;
	file->sections[NR_PARTS + 1].sh_offset = offsetof(struct unit_file, names);
	file->sections[NR_PARTS + 1].sh_size = sizeof(file->names);
	return file;
}

static Dwarf *begin_parts(struct image *image, const struct bytes *parts)
{
	if (!image_open_memory(image, new_unit_file(), sizeof(struct unit_file)))
		return NULL;
	for (size_t i = 0; i < NR_PARTS; i++) {
		Elf_Scn *section = elf_getscn(image->elf, i + 1);
		Elf_Data *views[] = { elf_getdata(section, NULL), elf_rawdata(section, NULL) };

		for (size_t j = 0; j < ARRAY_SIZE(views) && views[j]; j++) {
			views[j]->d_buf = (void *)parts[i].at;
			views[j]->d_size = parts[i].left;
		}
	}
	return dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
}

static void free_unit(struct split_unit *unit)
{
	if (!unit)
		return;
	dwarf_end(unit->dwarf);
	image_close(&unit->image);
	free(unit);
}

/* What a split unit takes from its binary. */
struct skeleton {
	uint64_t id;
	Dwarf_Addr base;
	struct bytes addresses, ranges, lines, line_strings;
};

static struct skeleton read_skeleton(const struct image *image, Dwarf_Die *root)
{
	struct bytes info = image_dwarf(image, "info");
	struct skeleton skeleton = {
		.id = unit_id(root),
		.addresses = bytes_from(image_dwarf(image, "addr"),
					offset_of(root, DW_AT_addr_base, info) ?:
					offset_of(root, DW_AT_GNU_addr_base, info)),
		.ranges = bytes_from(image_dwarf(image, "ranges"),
				     offset_of(root, DW_AT_GNU_ranges_base, info)),
		.lines = bytes_from(image_dwarf(image, "line"),
				    offset_of(root, DW_AT_stmt_list, info)),
		.line_strings = image_dwarf(image, "line_str"),
	};

	if (dwarf_lowpc(root, &skeleton.base))
		skeleton.base = 0;
	return skeleton;
}

static struct split_unit *open_unit(const struct skeleton *skeleton,
				    const struct split_sections *sections)
{
	const struct bytes parts[NR_PARTS] = {
		[PART_INFO] = sections->info,
		[PART_ABBREV] = sections->abbrev,
		[PART_STR_OFFSETS] = sections->str_offsets,
		[PART_STR] = sections->str,
		[PART_ADDR] = skeleton->addresses,
		[PART_LINE] = skeleton->lines,
		[PART_LINE_STR] = skeleton->line_strings,
	};
	struct split_unit *unit = xcalloc(1, sizeof(*unit));
	Dwarf_CU *at = NULL;

	unit->dwarf = begin_parts(&unit->image, parts);
	while (!dwarf_get_units(unit->dwarf, at, &at, &unit->version, NULL, &unit->die, NULL)) {
		if (dwarf_tag(&unit->die) != DW_TAG_compile_unit ||
		    unit_id(&unit->die) != skeleton->id)
			continue;
		dwarf_cu_info(at, NULL, NULL, NULL, NULL, NULL, &unit->address_size,
			      &unit->offset_size);
		unit->info = sections->info;
		unit->addresses = skeleton->addresses;
		unit->ranges = unit->version >= 5 ? sections->rnglists : skeleton->ranges;
		unit->base = skeleton->base;
		return unit;
	}
	free_unit(unit);
	return NULL;
}

static struct split_unit *find_in_file(const struct skeleton *skeleton, const struct image *image)
{
	struct bytes index = image_dwarf(image, "cu_index");
	struct split_sections sections = {
		.abbrev = image_dwarf(image, "abbrev.dwo"),
		.str_offsets = image_dwarf(image, "str_offsets.dwo"),
		.rnglists = image_dwarf(image, "rnglists.dwo"),
		.str = image_dwarf(image, "str.dwo"),
	};
	struct split_unit *unit = NULL;
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	if (index.left) {
		sections.info = image_dwarf(image, "info.dwo");
		return package_find_unit(index, skeleton->id, &sections) ?
		       open_unit(skeleton, &sections) : NULL;
	}
	/* GCC can give each type a section of this name. */
	while (!unit && (section = elf_nextscn(image->elf, section))) {
		if (!ends_with(image_section_name(image, section, &header), "debug_info.dwo"))
			continue;
		sections.info = image_unpack(image, section);
		unit = open_unit(skeleton, &sections);
	}
	return unit;
}

static struct split_unit *find_unit(struct split_dwarf *split, const struct image *image,
				    Dwarf_Die *root, const char *name)
{
	struct skeleton skeleton = read_skeleton(image, root);
	const char *folder = text_of(root, DW_AT_comp_dir) ?: ".";

	array_for_each(file, &split->files) {
		struct split_unit *unit = NULL;

		if (ends_with(file->name, ".dwp") || !strcmp(file->name, lbasename(name)))
			unit = find_in_file(&skeleton, &file->image);
		if (unit)
			return unit;
	}
	*array_push(&split->missing) = name[0] == '/' ? xstrdup(name) :
							concat(folder, "/", name, NULL);
	return NULL;
}

struct dwarf_unit split_dwarf_unit(struct split_dwarf *split, const struct image *image,
				   Dwarf_Die *root)
{
	const char *name = text_of(root, DW_AT_dwo_name) ?: text_of(root, DW_AT_GNU_dwo_name);
	const struct split_unit *unit;
	uint32_t number;

	if (!name)
		return (struct dwarf_unit){ *root, NULL };
	number = idmap_get(&split->ids, unit_id(root), dwarf_dieoffset(root));
	if (number == split->units.count)
		*array_push(&split->units) = find_unit(split, image, root, name);
	unit = split->units.items[number];
	return (struct dwarf_unit){ unit ? unit->die : *root, unit };
}

bool split_dwarf_add(struct split_dwarf *split, const struct image *image, const char *path)
{
	if (!image_has(image, ".debug_info.dwo") && !image_has(image, ".zdebug_info.dwo"))
		return false;
	*array_push(&split->files) = (struct split_file){ *image, xstrdup(lbasename(path)) };
	return true;
}

void split_dwarf_free(struct split_dwarf *split)
{
	array_for_each(unit, &split->units)
		free_unit(*unit);
	array_for_each(file, &split->files) {
		image_close(&file->image);
		free(file->name);
	}
	array_for_each(path, &split->missing)
		free(*path);
	free(split->units.items);
	free(split->files.items);
	free(split->missing.items);
	idmap_free(&split->ids);
}

static struct bytes find_list(const struct split_unit *unit, const Dwarf_Attribute *attribute)
{
	struct bytes value = raw_value(attribute, unit->info);
	/* The table of offsets follows a header, which has a length and 8 more bytes. */
	struct bytes table = bytes_from(unit->ranges, unit->offset_size == 8 ? 20 : 12);

	if (attribute->form != DW_FORM_rnglistx)
		return bytes_from(unit->ranges, bytes_number(&value, unit->offset_size));
	return bytes_from(table, bytes_peek(table, bytes_leb(&value, false) * unit->offset_size,
					    unit->offset_size));
}

static Dwarf_Addr take_address(struct die_ranges *ranges, bool by_index)
{
	const struct split_unit *unit = ranges->unit->split;

	if (!by_index)
		return bytes_number(&ranges->list, unit->address_size);
	return bytes_peek(unit->addresses, bytes_leb(&ranges->list, false) * unit->address_size,
			  unit->address_size);
}

static bool next_in_dwarf4(struct die_ranges *ranges)
{
	uint64_t largest = ranges->unit->split->address_size == 8 ? UINT64_MAX : UINT32_MAX;

	for (;;) {
		Dwarf_Addr start = take_address(ranges, false), end = take_address(ranges, false);

		if (!ranges->list.at || (!start && !end))
			return false;
		if (start != largest) {
			ranges->start = ranges->base + start;
			ranges->end = ranges->base + end;
			return true;
		}
		ranges->base = end;
	}
}

static bool next_in_dwarf5(struct die_ranges *ranges)
{
	uint64_t kind;

	while ((kind = bytes_number(&ranges->list, 1)) == DW_RLE_base_addressx ||
	       kind == DW_RLE_base_address)
		ranges->base = take_address(ranges, kind == DW_RLE_base_addressx);
	switch (kind) {
	case DW_RLE_offset_pair:
		ranges->start = ranges->base + bytes_leb(&ranges->list, false);
		ranges->end = ranges->base + bytes_leb(&ranges->list, false);
		break;
	case DW_RLE_startx_endx:
	case DW_RLE_start_end:
		ranges->start = take_address(ranges, kind == DW_RLE_startx_endx);
		ranges->end = take_address(ranges, kind == DW_RLE_startx_endx);
		break;
	case DW_RLE_startx_length:
	case DW_RLE_start_length:
		ranges->start = take_address(ranges, kind == DW_RLE_startx_length);
		ranges->end = ranges->start + bytes_leb(&ranges->list, false);
		break;
	default:
		return false;
	}
	return ranges->list.at;
}

bool die_ranges_next(struct die_ranges *ranges)
{
	const struct split_unit *unit = ranges->unit->split;
	Dwarf_Attribute attribute;

	if (!unit || !dwarf_attr(ranges->die, DW_AT_ranges, &attribute)) {
		ranges->position = dwarf_ranges(ranges->die, ranges->position, &ranges->base,
						&ranges->start, &ranges->end);
		return ranges->position > 0;
	}
	if (!ranges->position++) {
		ranges->list = find_list(unit, &attribute);
		ranges->base = unit->base;
	}
	return unit->version >= 5 ? next_in_dwarf5(ranges) : next_in_dwarf4(ranges);
}
