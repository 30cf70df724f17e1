/* SPDX-License-Identifier: GPL-2.0 */
/* The compilation units of a module that may have left an optimization record. */
#ifndef SEP_LOOPS_REMARKS_UNITS_H
#define SEP_LOOPS_REMARKS_UNITS_H

#include "loops/remarks_record.h"
#include "tb7/format.h"

struct build_unit {
	const char *name, *folder, *producer;	/* DW_AT_name, DW_AT_comp_dir and DW_AT_producer */
	const char *split_name;			/* of its .dwo file, or "" */
	const char *split_path;			/* if not "", that file has yet to be read */
	struct bytes ranges;			/* pairs of offsets in the module */
};

/* One that is all zeroes is empty. */
struct build_units {
	char *memory;
	const char *binary;	/* where the module was found */

	ARRAY(struct build_unit) units;
};

/* Reads the DWARF in a sandbox. @split_path is NULL, or that of a unit which is to be completed. */
struct build_units build_units_read(const struct tb7_module *module, const char *const *search_dirs,
				    const char *split_path, uint64_t *reserve_ns);
/* The same, from what the sandbox sent. Takes over @memory. */
struct build_units build_units_receive(char *memory, size_t size);
const struct build_unit *build_units_find(const struct build_units *units, uint64_t offset);
void build_units_free(struct build_units *units);

static inline bool producer_is_clang(const char *producer)
{
	return strstr(producer, "clang version") || strstr(producer, "flang");
}

#endif
