/* SPDX-License-Identifier: GPL-2.0 */
/* Turns an address into a location, by what was there at that moment. */
#ifndef SEP_PROFILE_LOCATE_H
#define SEP_PROFILE_LOCATE_H

#include "jit/jit.h"
#include "profile/intern.h"
#include "profile/loaded.h"
#include "profile/tasks.h"

struct locator {
	struct tb7_writer *writer;
	struct tasks *tasks;
	struct intern locations;
	uint32_t kernel_module, guest_module;
	uint32_t unsampled_module;	/* 0 until it is needed */
	uint64_t time;		/* of the sample at hand */

	struct jit *jit;

	uint64_t loaded_start;	/* no module or BPF program lies below; 0 until it is needed */
	struct loads loads;
	struct intern loaded;	/* locations, by address and number of changes */
	uint32_t unknown_load;
	/* Optional, and set after locator_init(). */
	bool (*kernel_symbol)(void *context, struct sep_symbol *symbol);
	void *context;
};

void locator_init(struct locator *locator, struct tb7_writer *writer, struct tasks *tasks);
void locator_free(struct locator *locator);

/* Each whole record of a task, a mapping of code, kernel code or a CPU, after the tasks. */
void locator_note(struct locator *locator, const struct sep_record *record);
/* Queues the rows that are due: twice a second, and with @last before names are looked for. */
void locator_flush(struct locator *locator, bool last);

uint32_t locate_anew(struct locator *locator, struct intern_slot *slot, uint32_t module,
		     uint64_t offset);

static inline uint32_t locate_in(struct locator *locator, uint32_t module, uint64_t offset)
{
	struct intern_slot *slot = intern_find(&locator->locations, offset, module);

	return slot->row ?: locate_anew(locator, slot, module, offset);
}

/* The one location of all the periods in which no sample could be taken. */
uint32_t locate_unsampled(struct locator *locator);
uint32_t locate_loaded(struct locator *locator, uint64_t address);
uint32_t locate_unannounced(struct locator *locator, struct process *process,
			    struct mapping *mapping, uint64_t address);

static inline uint32_t locate_kernel(struct locator *locator, uint64_t address)
{
	if (address >= locator->loaded_start)
		return locate_loaded(locator, address);
	return locate_in(locator, locator->kernel_module, address - KERNEL_BASE);
}

/* A mapping of generated code never gets a module, so that no other pays for telling them apart. */
static inline uint32_t locate_user(struct locator *locator, struct process *process,
				   uint64_t address)
{
	struct mapping *mapping = space_find(&process->space, address);

	if (!mapping)
		return locate_in(locator, 0, address);
	if (!mapping->module)
		return locate_unannounced(locator, process, mapping, address);
	return locate_in(locator, mapping->module, address - mapping->bias);
}

#endif
