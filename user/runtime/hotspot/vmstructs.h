/* SPDX-License-Identifier: GPL-2.0 */
/* The tables in which libjvm describes its own structures, for debuggers. */
#ifndef SEP_RUNTIME_HOTSPOT_VMSTRUCTS_H
#define SEP_RUNTIME_HOTSPOT_VMSTRUCTS_H

#include "base/idmap.h"
#include "runtime/script.h"

struct vm_field {
	uint64_t place;		/* its offset, or the address of a static one */
	uint8_t size;		/* from 1 to 8; 0 if there is no such field */
};

/* One that is all zeroes is empty. */
struct vmstructs {
	struct idmap names;		/* "Type" and "Type::field" */

	ARRAY(struct vm_field) entries;	/* by number in @names; a type's size is its @place */
};

/* Where one of the two tables is, and where its entries have their members. */
struct vm_table {
	uint64_t start, stride;
	uint64_t type, field, field_type, is_static, offset, address, size;
};

struct vm_tables {
	struct vm_table types, fields;
};

bool vm_tables_exported(const struct exports *exports);
void vm_tables_find(struct vm_tables *tables, const struct script_target *target);

/* Until libjvm's constructors have run, the tables can seem empty or short. */
void vmstructs_read(struct vmstructs *structs, const struct vm_tables *tables,
		    struct process_memory *memory);
void vmstructs_free(struct vmstructs *structs);
struct vm_field vmstructs_find(struct vmstructs *structs, const char *name);

static inline uint64_t vm_field_read(struct process_memory *memory, uint64_t object,
				     struct vm_field field)
{
	return memory_number(memory, object + field.place, field.size);
}

#endif
