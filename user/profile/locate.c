// SPDX-License-Identifier: GPL-2.0
#include "profile/locate.h"

/* Where the module area begins, in a kernel that is built without and with RANDOMIZE_BASE. */
#define MODULES_LOW	UINT64_C(0xffffffffa0000000)
#define MODULES_HIGH	UINT64_C(0xffffffffc0000000)
#define MAX_KERNEL_TEXT	(UINT64_C(256) << 20)

#define KEEP_LOADS_NS	(2 * NSEC_PER_SEC)

#define UNSAMPLED_NAME	"[unsampled]"
/* Exports need an address for it. This one is not null, and lies below vm.mmap_min_addr. */
#define UNSAMPLED_BASE	0x1000

void locator_init(struct locator *locator, struct tb7_writer *writer, struct tasks *tasks)
{
	char build_id[KERNEL_BUILD_ID_SIZE];

	*locator = (struct locator){ .writer = writer, .tasks = tasks };
	intern_init(&locator->locations);
	intern_init(&locator->loaded);
	kernel_build_id(NULL, build_id);
	locator->kernel_module = tb7_add(writer, TB7_MODULES, &(struct tb7_module){
		.kind = TB7_MODULE_KERNEL, .base = KERNEL_BASE, .path = "[kernel]",
		.build_id = build_id });
	locator->guest_module = tb7_add(writer, TB7_MODULES, &(struct tb7_module){
		.kind = TB7_MODULE_GUEST, .path = "[guest]" });
	locator->jit = jit_new(writer, tasks);
	loads_init(&locator->loads, writer);
}

void locator_free(struct locator *locator)
{
	loads_free(&locator->loads);
	jit_free(locator->jit);
	intern_free(&locator->loaded);
	intern_free(&locator->locations);
}

static struct loads *loads_of(struct locator *locator)
{
	locator->loads.ask = locator->kernel_symbol;
	locator->loads.context = locator->context;
	return &locator->loads;
}

/* A BPF program that is older than the run can go before it is named. Its last record tells. */
static void name_the_departed(struct locator *locator, const struct sep_code *code)
{
	if (!locator->unknown_load || strncmp(code->name, "bpf_", strlen("bpf_")) != 0)
		return;
	tb7_add(locator->writer, TB7_SYMBOLS, &(struct tb7_symbol){
		locator->unknown_load, code->start - KERNEL_BASE, code->length, code->name,
		.owner = "bpf" });
	locator->unknown_load = 0;
}

void locator_note(struct locator *locator, const struct sep_record *record)
{
	const struct sep_code *code = (const struct sep_code *)record;

	if (record->type != SEP_RECORD_CODE) {
		jit_note(locator->jit, record);
	} else {
		if (loads_note(loads_of(locator), code))
			name_the_departed(locator, code);
		if (record->flags == SEP_CODE_MODULE)
			loaded_prefetch(&locator->loads);
	}
}

void locator_flush(struct locator *locator, bool last)
{
	struct loads *loads = loads_of(locator);

	jit_flush(locator->jit, last);
	if (last)
		return;
	if (loads->polled > KEEP_LOADS_NS)
		loads_forget(loads, loads->polled - KEEP_LOADS_NS);
	loads_poll(loads);
	if (locator->loaded_start)
		loaded_prefetch(loads);
}

uint32_t locate_anew(struct locator *locator, struct intern_slot *slot, uint32_t module,
		     uint64_t offset)
{
	uint32_t row = tb7_add(locator->writer, TB7_LOCATIONS,
			       &(struct tb7_location){ module, offset });

	return intern_fill(&locator->locations, slot, (struct intern_slot){ offset, module, row });
}

uint32_t locate_unsampled(struct locator *locator)
{
	if (!locator->unsampled_module) {
		const struct tb7_module module = {
			.kind = TB7_MODULE_MEMORY, .base = UNSAMPLED_BASE, .path = UNSAMPLED_NAME };

		locator->unsampled_module = tb7_add(locator->writer, TB7_MODULES, &module);
		tb7_add(locator->writer, TB7_SYMBOLS, &(struct tb7_symbol){
			.module = locator->unsampled_module, .size = 1, .name = UNSAMPLED_NAME });
	}
	return locate_in(locator, locator->unsampled_module, 0);
}

/* The kernel's own text, wherever it is, shows where modules can be. */
static bool is_loaded(struct locator *locator, uint64_t address)
{
	if (address >= MODULES_HIGH || address < KERNEL_BASE)
		return address >= MODULES_HIGH;
	if (!locator->loaded_start) {
		bool low = address < MODULES_LOW - MAX_KERNEL_TEXT ||
			   locator->loads.lowest < MODULES_HIGH;

		locator->loaded_start = low ? MODULES_LOW : MODULES_HIGH;
	}
	return address >= locator->loaded_start;
}

/* Not the kernel's own row, which is named at the end from whatever is loaded then. */
static uint32_t unknown_load(struct locator *locator)
{
	if (!locator->unknown_load)
		locator->unknown_load = tb7_add(locator->writer, TB7_MODULES, &(struct tb7_module){
			.kind = TB7_MODULE_KERNEL_CODE, .base = KERNEL_BASE, .path = "[kernel]" });
	return locator->unknown_load;
}

uint32_t locate_loaded(struct locator *locator, uint64_t address)
{
	struct loads *loads = loads_of(locator);
	struct intern_slot *slot;
	uint32_t module, location, changes;
	bool settled;

	if (!is_loaded(locator, address))
		return locate_in(locator, locator->kernel_module, address - KERNEL_BASE);
	if (locator->time >= loads->polled)
		loads_poll(loads);
	settled = locator->time >= loads->changed;
	changes = loads->changes;
	slot = intern_find(&locator->loaded, address, changes);
	if (slot->row && settled)
		return slot->row;
	module = loaded_module(loads, address, locator->time);
	location = locate_in(locator, module ?: unknown_load(locator), address - KERNEL_BASE);
	if (settled)
		intern_fill(&locator->loaded, slot,
			    (struct intern_slot){ address, changes, location });
	return location;
}

uint32_t locate_unannounced(struct locator *locator, struct process *process,
			    struct mapping *mapping, uint64_t address)
{
	return jit_locate(locator->jit, process, mapping, address, locator->time) ?:
	       locate_in(locator, mapping->module, address - mapping->bias);
}
