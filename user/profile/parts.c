// SPDX-License-Identifier: GPL-2.0
#include "profile/parts.h"

#include <sys/param.h>

struct rest {
	const char *at;
	size_t left;
};

void parts_init(struct parts *parts, struct locator *locator)
{
	*parts = (struct parts){ .locator = locator };
	intern_init(&parts->edges);
	intern_init(&parts->branches);
}

void parts_free(struct parts *parts)
{
	intern_free(&parts->edges);
	intern_free(&parts->branches);
}

/* NULL, and for every later part too, if the record is too short. */
static const void *take(struct rest *rest, size_t size)
{
	const void *part = rest->at;

	if (size > rest->left) {
		rest->left = 0;
		return NULL;
	}
	rest->at += size;
	rest->left -= size;
	return part;
}

/* In a process's data, a mapping's "module" is its row of regions. */
static uint32_t region_row(struct parts *parts, struct process *process, uint64_t address)
{
	struct mapping *mapping = space_find(&process->data, address);

	if (!mapping)
		return 0;
	if (!mapping->module)
		mapping->module = tb7_add(parts->locator->writer, TB7_REGIONS, &(struct tb7_region){
			process->row, mapping->start, mapping->end - mapping->start,
			mapping->file->identity.path });
	return mapping->module;
}

static uint32_t locate_end(struct parts *parts, struct process *process, uint64_t address)
{
	return address >> 63 ? locate_kernel(parts->locator, address) :
			       locate_user(parts->locator, process, address);
}

/* A row's key is too wide for one table, so all of it but the older row gets a number first. */
static uint32_t branch_row(struct parts *parts, const struct tb7_branch *branch)
{
	struct intern_slot edge = { branch->from << 32 | branch->to,
				    (uint32_t)(branch->flags << 16 | branch->cycles), 0 };
	struct intern_slot *slot = intern_find(&parts->edges, edge.wide, edge.narrow);
	struct intern_slot link = { branch->older, slot->row, 0 };

	if (!link.narrow) {
		edge.row = ++parts->nr_edges;
		link.narrow = intern_fill(&parts->edges, slot, edge);
	}
	slot = intern_find(&parts->branches, link.wide, link.narrow);
	if (slot->row)
		return slot->row;
	link.row = tb7_add(parts->locator->writer, TB7_BRANCHES, branch);
	return intern_fill(&parts->branches, slot, link);
}

static uint32_t locate_branches(struct parts *parts, struct process *process, struct rest *rest)
{
	const struct sep_branches *list = take(rest, sizeof(*list));
	uint32_t older = 0;

	if (!list || !take(rest, list->count > SEP_MAX_BRANCHES ?
				 SIZE_MAX : list->count * sizeof(list->jumps[0])))
		return 0;
	for (size_t i = list->count; i--;) {
		const struct sep_jump *jump = &list->jumps[i];
		struct tb7_branch branch = {
			.older = older,
			.flags = jump->flags & (SEP_JUMP_MISPREDICTED | SEP_JUMP_PREDICTED),
			.cycles = MIN(jump->cycles, UINT16_MAX),
		};

		branch.from = locate_end(parts, process, jump->from);
		branch.to = locate_end(parts, process, jump->to);
		older = branch_row(parts, &branch);
	}
	return older;
}

const struct sep_user_stack *parts_locate(struct parts *parts, struct process *process,
					  const struct sep_sample *sample, struct tb7_sample *row)
{
	const char *start = (const char *)(sample->frames + sample->nr_kernel + sample->nr_user);
	struct rest rest = { start, (size_t)((const char *)sample + sample->head.size - start) };
	const struct sep_user_stack *copy = NULL;
	const struct sep_access *access = NULL;

	if (sample->head.flags & SEP_SAMPLE_ACCESS)
		access = take(&rest, sizeof(*access));
	if (access) {
		row->address = access->address;
		row->weight = access->latency;
		row->detail = access->source;
		row->link = region_row(parts, process, access->address);
	}
	if (sample->head.flags & SEP_SAMPLE_BRANCHES)
		row->branch = locate_branches(parts, process, &rest);
	if (sample->head.flags & SEP_SAMPLE_STACK)
		copy = take(&rest, sizeof(*copy));
	return copy && take(&rest, copy->size) ? copy : NULL;
}
