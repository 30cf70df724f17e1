// SPDX-License-Identifier: GPL-2.0
#include "runtime/hotspot/vmstructs.h"

#include <stdio.h>

#define MAX_ENTRIES	8192	/* in a table; the largest has under 1,000 */
#define MAX_NAME	128

bool vm_tables_exported(const struct exports *exports)
{
	return exports_find(exports, "gHotSpotVMStructs").address;
}

static uint64_t exported(const struct script_target *target, const char *name)
{
	char symbol[MAX_NAME];
	uint64_t address;

	snprintf(symbol, sizeof(symbol), "gHotSpotVM%s", name);
	address = exports_find(target->exports, symbol).address;
	return address ? memory_word(target->memory, target->bias + address) : 0;
}

void vm_tables_find(struct vm_tables *tables, const struct script_target *target)
{
	tables->types = (struct vm_table){
		.start = exported(target, "Types"),
		.stride = exported(target, "TypeEntryArrayStride"),
		.type = exported(target, "TypeEntryTypeNameOffset"),
		.size = exported(target, "TypeEntrySizeOffset"),
	};
	tables->fields = (struct vm_table){
		.start = exported(target, "Structs"),
		.stride = exported(target, "StructEntryArrayStride"),
		.type = exported(target, "StructEntryTypeNameOffset"),
		.field = exported(target, "StructEntryFieldNameOffset"),
		.field_type = exported(target, "StructEntryTypeStringOffset"),
		.is_static = exported(target, "StructEntryIsStaticOffset"),
		.offset = exported(target, "StructEntryOffsetOffset"),
		.address = exported(target, "StructEntryAddressOffset"),
	};
}

static struct vm_field *entry_of(struct vmstructs *structs, const char *name)
{
	uint32_t number = idmap_get_text(&structs->names, name);

	if (number == structs->entries.count)
		*array_push(&structs->entries) = (struct vm_field){};
	return &structs->entries.items[number];
}

struct vm_field vmstructs_find(struct vmstructs *structs, const char *name)
{
	return *entry_of(structs, name);
}

/* False if the pointer at @address is null. A name that is too long is "". */
static bool read_name(struct process_memory *memory, uint64_t address, char *name)
{
	uint64_t text = memory_word(memory, address);

	name[0] = '\0';
	if (text)
		memory_text(memory, text, name, MAX_NAME);
	return text;
}

static bool read_type(struct vmstructs *structs, const struct vm_table *table,
		      struct process_memory *memory, uint64_t entry)
{
	char name[MAX_NAME];

	if (!read_name(memory, entry + table->type, name))
		return false;
	*entry_of(structs, name) = (struct vm_field){ memory_word(memory, entry + table->size), 8 };
	return true;
}

static bool read_field(struct vmstructs *structs, const struct vm_table *table,
		       struct process_memory *memory, uint64_t entry)
{
	char type[MAX_NAME], field[MAX_NAME], name[2 * MAX_NAME + 2];
	bool is_static = memory_number(memory, entry + table->is_static, sizeof(int32_t));
	uint64_t size;

	if (!read_name(memory, entry + table->type, type))
		return false;
	read_name(memory, entry + table->field, field);
	snprintf(name, sizeof(name), "%s::%s", type, field);
	/* Most types of pointers are not listed. */
	read_name(memory, entry + table->field_type, type);
	size = vmstructs_find(structs, type).place;
	*entry_of(structs, name) = (struct vm_field){
		memory_word(memory, entry + (is_static ? table->address : table->offset)),
		size && size < 8 ? (uint8_t)size : 8,
	};
	return true;
}

void vmstructs_read(struct vmstructs *structs, const struct vm_tables *tables,
		    struct process_memory *memory)
{
	const struct vm_table *types = &tables->types, *fields = &tables->fields;

	if (!types->stride || !fields->stride)
		return;
	for (uint64_t i = 0; i < MAX_ENTRIES; i++) {
		if (!read_type(structs, types, memory, types->start + i * types->stride))
			break;
	}
	for (uint64_t i = 0; i < MAX_ENTRIES; i++) {
		if (!read_field(structs, fields, memory, fields->start + i * fields->stride))
			break;
	}
}

void vmstructs_free(struct vmstructs *structs)
{
	idmap_free(&structs->names);
	free(structs->entries.items);
	*structs = (struct vmstructs){};
}
