// SPDX-License-Identifier: GPL-2.0
#include "export/labelled_tree.h"

#include "export/export.h"

#define MAX_NODES 32000000

static uint32_t label_of(struct labelled_tree *tree, struct tree_label label)
{
	const char *module = tree->profile->objects.items[label.object].name;
	uint32_t name = idmap_get_text(&tree->names, label.name);
	uint32_t number = idmap_get(&tree->label_ids, name,
				    tree->detailed ? pair_of(label.kind, label.object) :
						     idmap_get_text(&tree->names, module));

	if (number == tree->labels.count) {
		label.name = profile_keep(tree->profile, label.name);
		*array_push(&tree->labels) = label;
	}
	return number;
}

static uint32_t site_of(struct labelled_tree *tree, struct tree_label label,
			const struct profile_line *line)
{
	struct tree_site site = { .label = label_of(tree, label) };
	uint32_t number;

	if (line && tree->detailed) {
		site.file = idmap_get_text(&tree->file_ids, line->file);
		site.line = line->number;
		if (site.file == tree->files.count)
			*array_push(&tree->files) = line->file;
	}
	number = idmap_get(&tree->site_ids, site.label, pair_of(site.file, site.line));
	if (number == tree->sites.count)
		*array_push(&tree->sites) = site;
	return number;
}

static uint32_t named_site(struct labelled_tree *tree, enum label_kind kind, const char *name)
{
	return site_of(tree, (struct tree_label){ .name = name, .kind = kind }, NULL);
}

static uint32_t function_site(struct labelled_tree *tree, const struct stack_entry *entry)
{
	struct profile *profile = tree->profile;
	const struct profile_function *function = &profile->functions.items[entry->function];
	char __autofree *name = export_function_name(profile, entry->function);
	struct tree_label label = {
		.name = name,
		.object = function->object,
		.kind = location_in_kernel(profile, entry->location) ? LABEL_KERNEL : LABEL_USER,
		.unnamed = !function->symbol,
	};

	return site_of(tree, label, entry->line);
}

static uint32_t key_of(void *context, const struct stack_entry *entry)
{
	struct labelled_tree *tree = context;
	struct profile *profile = tree->profile;
	uint32_t *site = entry->inlined ? &tree->inlined_sites[entry->line - profile->lines.items] :
					  &tree->location_sites[entry->location];

	if (profile_is_label(profile, entry->function))
		return named_site(tree, LABEL_TRUNCATED,
				  profile_function_name(profile, entry->function));
	if (!*site)
		*site = function_site(tree, entry);
	return *site;
}

uint32_t labelled_tree_add(struct labelled_tree *tree, const struct tb7_sample *sample)
{
	uint32_t process = tree->profile->threads.items[sample->thread].process;
	const char *name = or_unknown(tree->profile->processes.items[process].name);
	uint32_t *top = &tree->process_nodes[process];

	if (calltree_is_full(&tree->calls))
		return 0;
	if (!*top)
		*top = calltree_child(&tree->calls, 0, named_site(tree, LABEL_PROCESS, name));
	return calltree_add(&tree->calls, *top, sample);
}

int labelled_tree_check(const struct labelled_tree *tree, struct error *err)
{
	if (!calltree_is_full(&tree->calls))
		return 0;
	return error_set(err, STATUS_FAILED,
			 "the stacks make a tree of more than %d million calls, which is the limit of this format. Export a part, with -process, -from or -to.",
			 MAX_NODES / 1000000);
}

void labelled_tree_init(struct labelled_tree *tree, struct profile *profile, bool detailed)
{
	*tree = (struct labelled_tree){
		.calls = { profile, MAX_NODES, key_of, .context = tree },
		.profile = profile,
		.detailed = detailed,
		.location_sites = xcalloc(profile->locations.count, sizeof(uint32_t)),
		.inlined_sites = xcalloc(profile->lines.count, sizeof(uint32_t)),
		.process_nodes = xcalloc(profile->processes.count, sizeof(uint32_t)),
	};
	idmap_get_text(&tree->file_ids, "");
	*array_push(&tree->files) = "";
	calltree_init(&tree->calls, named_site(tree, LABEL_ROOT, ""));
}

void labelled_tree_free(struct labelled_tree *tree)
{
	calltree_free(&tree->calls);
	free(tree->labels.items);
	free(tree->files.items);
	free(tree->sites.items);
	idmap_free(&tree->names);
	idmap_free(&tree->label_ids);
	idmap_free(&tree->file_ids);
	idmap_free(&tree->site_ids);
	free(tree->location_sites);
	free(tree->inlined_sites);
	free(tree->process_nodes);
}
