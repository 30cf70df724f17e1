// SPDX-License-Identifier: GPL-2.0
#include "export/calltree.h"

#include "export/export.h"
#include "export/replay.h"

/* In tree->expansions: the places of a location's function and of those inlined there. */
struct location_places {
	uint32_t first, count;
};

static uint32_t label_of(struct calltree *tree, struct calltree_label label)
{
	const char *module = tree->profile->objects.items[label.object].name;
	uint32_t name = numbering_get_text(&tree->names, label.name);
	uint32_t number = numbering_get(&tree->label_keys, name,
					tree->detailed ? pair_of(label.kind, label.object) :
							 numbering_get_text(&tree->names, module));

	if (number == tree->labels.count) {
		label.name = profile_keep(tree->profile, label.name);
		*array_push(&tree->labels) = label;
	}
	return number;
}

static uint32_t file_of(struct calltree *tree, const char *path)
{
	uint32_t number = numbering_get_text(&tree->file_keys, path);

	if (number == tree->files.count)
		*array_push(&tree->files) = path;
	return number;
}

static uint32_t place_of(struct calltree *tree, struct calltree_label label,
			 const struct profile_line *line)
{
	struct calltree_place place = { .label = label_of(tree, label) };
	uint32_t number;

	if (line && tree->detailed) {
		place.file = file_of(tree, line->file);
		place.line = line->number;
	}
	number = numbering_get(&tree->place_keys, place.label, pair_of(place.file, place.line));
	if (number == tree->places.count)
		*array_push(&tree->places) = place;
	return number;
}

static uint32_t named_place(struct calltree *tree, enum label_kind kind, const char *name)
{
	return place_of(tree, (struct calltree_label){ .name = name, .kind = kind }, NULL);
}

static uint32_t child_of(struct calltree *tree, uint32_t parent, uint32_t place)
{
	uint32_t number = numbering_get(&tree->node_keys, parent, place);

	if (number == tree->nodes.count)
		*array_push(&tree->nodes) = (struct calltree_node){ parent, place };
	return number;
}

static void expand(struct calltree *tree, uint32_t location)
{
	struct profile *profile = tree->profile;
	uint32_t module = profile->locations.items[location].module;
	bool kernel = module_in_kernel(&profile->modules.items[module]);

	stack_expand(&tree->stack, profile, location, 0);
	tree->by_location[location] = (struct location_places){
		(uint32_t)tree->expansions.count, (uint32_t)tree->stack.entries.count };
	for (size_t i = tree->stack.entries.count; i--;) {
		const struct stack_entry *entry = &tree->stack.entries.items[i];
		char *name = export_function_name(profile, entry->function);
		struct calltree_label label = {
			.name = name,
			.object = profile->functions.items[entry->function].object,
			.kind = kernel ? LABEL_KERNEL : LABEL_USER,
			.unnamed = !profile->functions.items[entry->function].symbol,
		};

		*array_push(&tree->expansions) = place_of(tree, label, entry->line);
		free(name);
	}
}

static uint32_t descend(struct calltree *tree, uint32_t node, uint32_t location)
{
	const struct location_places *places = &tree->by_location[location];

	if (!places->count)
		expand(tree, location);
	for (uint32_t i = 0; i < places->count; i++)
		node = child_of(tree, node, tree->expansions.items[places->first + i]);
	return node;
}

/* Climbs only as far as a frame that was seen below @top before. */
static uint32_t node_of_frame(struct calltree *tree, uint32_t top, uint32_t frame)
{
	const struct profile_frame *frames = tree->profile->frames.items;
	uint32_t known, node = top;

	for (; frame; frame = frames[frame].caller) {
		if (numbering_find(&tree->frame_keys, top, frame, &known)) {
			node = tree->frame_nodes.items[known];
			break;
		}
		*array_push(&tree->pending) = frame;
	}
	while (tree->pending.count) {
		frame = tree->pending.items[--tree->pending.count];
		node = descend(tree, node, frames[frame].location);
		numbering_get(&tree->frame_keys, top, frame);
		*array_push(&tree->frame_nodes) = node;
	}
	return node;
}

static bool is_full(const struct calltree *tree)
{
	return tree->nodes.count > CALLTREE_MAX_NODES ||
	       tree->frame_nodes.count > CALLTREE_MAX_NODES;
}

uint32_t calltree_add(struct calltree *tree, const struct tb7_sample *sample)
{
	const struct profile *profile = tree->profile;
	uint32_t process = profile->threads.items[sample->thread].process;
	const char *name = or_unknown(profile->processes.items[process].name);
	const char *flaw = export_stack_flaw(sample->flags);
	uint32_t node;

	if (is_full(tree))
		return 0;
	if (!tree->by_process[process])
		tree->by_process[process] =
			child_of(tree, 0, named_place(tree, LABEL_PROCESS, name));
	node = tree->by_process[process];
	if (flaw)
		node = child_of(tree, node, named_place(tree, LABEL_FLAW, flaw));
	node = node_of_frame(tree, node, (uint32_t)sample->frame);
	return descend(tree, node, (uint32_t)sample->location);
}

int calltree_check(const struct calltree *tree, struct error *err)
{
	if (!is_full(tree))
		return 0;
	return error_set(err, STATUS_FAILED,
			 "the stacks make a tree of more than %d million calls, which is the limit of this format. Export a part, with -process, -from or -to.",
			 CALLTREE_MAX_NODES / 1000000);
}

void calltree_init(struct calltree *tree, struct profile *profile, bool detailed)
{
	*tree = (struct calltree){
		.profile = profile,
		.detailed = detailed,
		.by_location = xcalloc(profile->locations.count, sizeof(*tree->by_location)),
		.by_process = xcalloc(profile->processes.count, sizeof(*tree->by_process)),
	};
	file_of(tree, "");
	child_of(tree, 0, named_place(tree, LABEL_ROOT, ""));
}

void calltree_free(struct calltree *tree)
{
	free(tree->labels.items);
	free(tree->files.items);
	free(tree->places.items);
	free(tree->nodes.items);
	numbering_free(&tree->names);
	numbering_free(&tree->label_keys);
	numbering_free(&tree->file_keys);
	numbering_free(&tree->place_keys);
	numbering_free(&tree->node_keys);
	numbering_free(&tree->frame_keys);
	free(tree->frame_nodes.items);
	free(tree->pending.items);
	free(tree->by_location);
	free(tree->expansions.items);
	free(tree->by_process);
	free(tree->stack.entries.items);
}
