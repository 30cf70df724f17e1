/* SPDX-License-Identifier: GPL-2.0 */
/* Turns an address into a location: a module and an offset, by what was mapped then. */
#ifndef SEP_RECORD_RESOLVE_H
#define SEP_RECORD_RESOLVE_H

#include "base/rowcache.h"
#include "machine/kernel_code.h"
#include "machine/threads.h"
#include "runtime/runtime.h"

struct resolver {
	struct tb7_writer *writer;
	struct machine *machine;
	struct rowcache locations;
	uint32_t kernel_module, guest_module;
	uint32_t unsampled_module;	/* 0 until it is needed */
	uint64_t time;		/* of the sample at hand */

	struct runtimes *runtimes;

	uint64_t loaded_start;	/* no module or BPF program lies below; 0 until it is needed */
	struct kernel_code kcode;
	struct rowcache loaded;	/* locations, by address and number of changes */
};

void resolver_init(struct resolver *resolver, struct machine *machine, const char *kernel_build_id);
void resolver_free(struct resolver *resolver);

/* Polls for new code, queues the symbols that are due, and goes on copying binaries. */
void resolver_flush(struct resolver *resolver);

uint32_t resolve_add_location(struct resolver *resolver, struct rowcache_slot *slot,
			      uint32_t module, uint64_t offset);

static inline uint32_t resolve_in(struct resolver *resolver, uint32_t module, uint64_t offset)
{
	struct rowcache_slot *slot = rowcache_find(&resolver->locations, offset, module);

	return slot->row ?: resolve_add_location(resolver, slot, module, offset);
}

/* The one location of all the periods in which no sample could be taken. */
uint32_t resolve_unsampled(struct resolver *resolver);
uint32_t resolve_kernel_code(struct resolver *resolver, uint64_t address);
uint32_t resolve_new_mapping(struct resolver *resolver, struct process *process,
			     struct mapping *mapping, uint64_t address);

/* Comes before @mapping is taken for generated code, and may make it a mapping of a file. */
static inline void resolve_moved_text(struct resolver *resolver, struct process *process,
				      const struct mapping *mapping)
{
	maps_check_text(&process->maps, &resolver->machine->dsos, mapping, process->pid);
}

static inline uint32_t resolve_kernel(struct resolver *resolver, uint64_t address)
{
	if (address >= resolver->loaded_start)
		return resolve_kernel_code(resolver, address);
	return resolve_in(resolver, resolver->kernel_module, address - KERNEL_BASE);
}

/* A mapping of generated code never gets a module, which keeps it off the fast path. */
static inline uint32_t resolve_user(struct resolver *resolver, struct process *process,
				    uint64_t address)
{
	struct mapping *mapping = maps_find(&process->maps, address);

	if (!mapping)
		return resolve_in(resolver, 0, address);
	if (!mapping->module)
		return resolve_new_mapping(resolver, process, mapping, address);
	return resolve_in(resolver, mapping->module, address - mapping->bias);
}

#endif
