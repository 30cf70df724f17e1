// SPDX-License-Identifier: GPL-2.0
#include "record/resolve.h"

/* Where the module area begins, in a kernel that is built without and with RANDOMIZE_BASE. */
#define MODULES_LOW	UINT64_C(0xffffffffa0000000)
#define MODULES_HIGH	UINT64_C(0xffffffffc0000000)
#define MAX_KERNEL_TEXT	(UINT64_C(256) << 20)

/* Exports need an address for it. This one is not null, and lies below vm.mmap_min_addr. */
#define UNSAMPLED_BASE	0x1000

void resolver_init(struct resolver *resolver, struct machine *machine, const char *kernel_build_id)
{
	struct tb7_writer *writer = machine->dsos.writer;
	const struct host_ops *host = machine->dsos.host;

	*resolver = (struct resolver){ .writer = writer, .machine = machine };
	rowcache_init(&resolver->locations);
	rowcache_init(&resolver->loaded);
	resolver->kernel_module = tb7_add(writer, TB7_MODULES, &(struct tb7_module){
		.kind = TB7_MODULE_KERNEL, .base = KERNEL_BASE, .path = "[kernel]",
		.build_id = kernel_build_id });
	resolver->guest_module = tb7_add(writer, TB7_MODULES, &(struct tb7_module){
		.kind = TB7_MODULE_GUEST, .path = "[guest]" });
	resolver->runtimes = runtimes_open(host ? host->runtimes : NULL, writer, machine);
	kernel_code_init(&resolver->kcode, writer, host);
	resolver->kcode.recording = machine->dsos.recording;
}

void resolver_free(struct resolver *resolver)
{
	kernel_code_free(&resolver->kcode);
	runtimes_free(resolver->runtimes);
	rowcache_free(&resolver->loaded);
	rowcache_free(&resolver->locations);
}

void resolver_flush(struct resolver *resolver)
{
	runtimes_flush(resolver->runtimes, false);
	dsos_flush(&resolver->machine->dsos);
	kernel_code_forget(&resolver->kcode);
	kernel_code_poll(&resolver->kcode);
	if (resolver->loaded_start)
		kernel_code_prefetch(&resolver->kcode);
}

uint32_t resolve_add_location(struct resolver *resolver, struct rowcache_slot *slot,
			      uint32_t module, uint64_t offset)
{
	uint32_t row = tb7_add(resolver->writer, TB7_LOCATIONS,
			       &(struct tb7_location){ module, offset });

	return rowcache_fill(&resolver->locations, slot,
			     (struct rowcache_slot){ offset, module, row });
}

uint32_t resolve_unsampled(struct resolver *resolver)
{
	if (!resolver->unsampled_module) {
		const struct tb7_module module = {
			.kind = TB7_MODULE_MEMORY, .base = UNSAMPLED_BASE, .path = TB7_UNSAMPLED };

		resolver->unsampled_module = tb7_add(resolver->writer, TB7_MODULES, &module);
		tb7_add(resolver->writer, TB7_SYMBOLS, &(struct tb7_symbol){
			.module = resolver->unsampled_module, .size = 1, .name = TB7_UNSAMPLED });
	}
	return resolve_in(resolver, resolver->unsampled_module, 0);
}

/* Where the module area begins is inferred from the first address in the kernel's own text. */
static bool is_in_module_area(struct resolver *resolver, uint64_t address)
{
	if (address >= MODULES_HIGH || address < KERNEL_BASE)
		return address >= MODULES_HIGH;
	if (!resolver->loaded_start) {
		bool low = address < MODULES_LOW - MAX_KERNEL_TEXT ||
			   resolver->kcode.lowest < MODULES_HIGH;

		resolver->loaded_start = low ? MODULES_LOW : MODULES_HIGH;
	}
	return address >= resolver->loaded_start;
}

uint32_t resolve_kernel_code(struct resolver *resolver, uint64_t address)
{
	struct kernel_code *kcode = &resolver->kcode;
	struct rowcache_slot *slot;
	uint32_t module, location, changes;
	bool settled;

	if (!is_in_module_area(resolver, address))
		return resolve_in(resolver, resolver->kernel_module, address - KERNEL_BASE);
	if (resolver->time >= kcode->polled)
		kernel_code_poll(kcode);
	settled = resolver->time >= kcode->changed;
	changes = kcode->changes;
	slot = rowcache_find(&resolver->loaded, address, changes);
	if (slot->row && settled)
		return slot->row;
	module = kernel_code_symbolize(kcode, address, resolver->time);
	location = resolve_in(resolver, module, address - KERNEL_BASE);
	if (settled)
		rowcache_fill(&resolver->loaded, slot,
			      (struct rowcache_slot){ address, changes, location });
	return location;
}

uint32_t resolve_new_mapping(struct resolver *resolver, struct process *process,
			     struct mapping *mapping, uint64_t address)
{
	resolve_moved_text(resolver, process, mapping);
	return runtimes_locate(resolver->runtimes, process, mapping, address, resolver->time) ?:
	       resolve_in(resolver, mapping->module, address - mapping->bias);
}
