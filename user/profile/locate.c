// SPDX-License-Identifier: GPL-2.0
#include "profile/locate.h"

void locator_init(struct locator *locator, struct tb7_writer *writer, struct tasks *tasks)
{
	*locator = (struct locator){ .writer = writer, .tasks = tasks };
	intern_init(&locator->locations);
	locator->kernel_module = tb7_add(writer, TB7_MODULES, &(struct tb7_module){
		.kind = TB7_MODULE_KERNEL, .base = KERNEL_BASE, .path = "[kernel]" });
	locator->guest_module = tb7_add(writer, TB7_MODULES, &(struct tb7_module){
		.kind = TB7_MODULE_GUEST, .path = "[guest]" });
}

void locator_free(struct locator *locator)
{
	intern_free(&locator->locations);
}

/* PLACEHOLDER */
void locator_note(struct locator *locator, const struct sep_record *record)
{
	(void)locator;
	(void)record;
}

void locator_flush(struct locator *locator, bool last)
{
	(void)locator;
	(void)last;
}

uint32_t locate_anew(struct locator *locator, struct intern_slot *slot, uint32_t module,
		     uint64_t offset)
{
	uint32_t row = tb7_add(locator->writer, TB7_LOCATIONS,
			       &(struct tb7_location){ module, offset });

	return intern_fill(&locator->locations, slot, (struct intern_slot){ offset, module, row });
}
