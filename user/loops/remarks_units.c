// SPDX-License-Identifier: GPL-2.0
#include "loops/remarks_units.h"

#include <dwarf.h>

#include "base/buffer.h"
#include "symbols/dwarf_lines.h"
#include "symbols/search.h"
#include "sys/sandbox.h"

#define RANGE_SIZE (2 * sizeof(uint64_t))

struct units_job {
	const struct tb7_module *module;
	struct search_scope scope;
	const char *split_path;
	struct elf_layout layout;
	struct split_dwarf split;
};

/* gcc lists its options. clang does not, so any of its units may have a record. */
static bool may_have_record(const char *producer)
{
	return producer_is_clang(producer) || strstr(producer, " -fsave-optimization-record");
}

static void send_ranges(const struct units_job *job, Dwarf_Die *die)
{
	struct die_ranges range = { .unit = &(struct dwarf_unit){ *die, NULL }, .die = die };
	byte_buffer offsets = {};

	while (die_ranges_next(&range)) {
		for (size_t i = 0; i < job->layout.count; i++) {
			const struct elf_segment *segment = &job->layout.segments[i];

			/* What the linker dropped is at 0. */
			if (!range.start || !segment->is_code ||
			    range.start - segment->address >= segment->size)
				continue;
			buffer_put_u64(&offsets, range.start - segment->address + segment->offset);
			buffer_put_u64(&offsets, range.end - segment->address + segment->offset);
		}
	}
	sandbox_send(&(uint64_t){ offsets.count }, sizeof(uint64_t));
	if (offsets.count)
		sandbox_send(offsets.items, offsets.count);
	free(offsets.items);
}

static void send_unit(struct units_job *job, const struct image *image, Dwarf_Die *die)
{
	size_t nr_missing = job->split.missing.count;
	struct dwarf_unit whole = split_dwarf_unit(&job->split, image, die);
	const char *producer = definition_text(&whole.die, DW_AT_producer) ?: "";
	bool is_missing = job->split.missing.count > nr_missing;

	if (!is_missing && !may_have_record(producer))
		return;
	remarks_send_text(definition_text(&whole.die, DW_AT_name));
	remarks_send_text(definition_text(die, DW_AT_comp_dir));
	remarks_send_text(producer);
	remarks_send_text(definition_text(die, DW_AT_dwo_name) ?:
			  definition_text(die, DW_AT_GNU_dwo_name));
	remarks_send_text(is_missing ? job->split.missing.items[nr_missing] : NULL);
	send_ranges(job, die);
}

static bool add_split_file(void *split, const struct image *image, const char *path)
{
	return split_dwarf_add(split, image, path);
}

/* It frees nothing, since the child ends with it. */
static void read_in_child(void *context)
{
	static struct found_file binary, dwarf, supplement = { .fd = -1 };
	struct units_job *job = context;
	struct debug_info info;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	binary = search_binary(&job->scope, job->module, -1);
	if (!binary.image.elf)
		return;
	dwarf = image_has_dwarf(&binary.image) ? binary :
						 search_debug(&job->scope, job->module, &binary);
	if (!image_has_dwarf(&dwarf.image) ||
	    !search_supplement(&job->scope, job->module, &dwarf, &supplement))
		return;
	if (job->split_path)
		search_split(&job->scope, job->module, &dwarf,
			     (char *[]){ (char *)job->split_path, NULL }, add_split_file,
			     &job->split);
	sandbox_confine();
	if (!elf_layout_read(&job->layout, binary.fd, 0) ||
	    !debug_info_open(&info, &dwarf.image, &supplement.image, &job->split))
		return;
	remarks_send_text(binary.path);
	while (!dwarf_get_units(info.dwarf, unit, &unit, NULL, NULL, &die, NULL))
		send_unit(job, &dwarf.image, &die);
}

struct build_units build_units_receive(char *memory, size_t size)
{
	struct bytes sent = { (uint8_t *)memory, size };
	struct build_units units = { .memory = memory, .binary = remarks_take_text(&sent) };

	while (sent.left) {
		struct build_unit unit;

		unit.name = remarks_take_text(&sent);
		unit.folder = remarks_take_text(&sent);
		unit.producer = remarks_take_text(&sent);
		unit.split_name = remarks_take_text(&sent);
		unit.split_path = remarks_take_text(&sent);
		unit.ranges = bytes_take(&sent, bytes_number(&sent, sizeof(uint64_t)));
		if (sent.at)
			*array_push(&units.units) = unit;
	}
	return units;
}

struct build_units build_units_read(const struct tb7_module *module, const char *const *search_dirs,
				    const char *split_path, uint64_t *reserve_ns)
{
	struct units_job job = { module, { .dirs = search_dirs }, .split_path = split_path };
	struct sandbox sandbox = { read_in_child, &job, -1, NSEC_PER_SEC, reserve_ns, {} };

	sandbox_run(&sandbox);
	return build_units_receive(sandbox.output.items, sandbox.output.count);
}

const struct build_unit *build_units_find(const struct build_units *units, uint64_t offset)
{
	array_for_each(unit, &units->units) {
		for (struct bytes ranges = unit->ranges; ranges.left >= RANGE_SIZE;) {
			uint64_t start = bytes_number(&ranges, 8), end = bytes_number(&ranges, 8);

			if (start <= offset && offset < end)
				return unit;
		}
	}
	return NULL;
}

void build_units_free(struct build_units *units)
{
	free(units->memory);
	free(units->units.items);
	*units = (struct build_units){};
}
