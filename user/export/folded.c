// SPDX-License-Identifier: GPL-2.0
/* A line for each stack of one event: "process;outermost;innermost COUNT". */
#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "export/export.h"
#include "export/labelled_tree.h"

struct folding {
	struct labelled_tree tree;
	uint32_t event;
};

static void take_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct folding *folding = context;
	struct labelled_tree *tree = &folding->tree;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		if (sample->event == folding->event && !(sample->flags & TB7_SAMPLE_IDLE))
			calltree_count(&tree->calls, labelled_tree_add(tree, sample), sample);
	}
}

/* Readers take a trailing number for a count, trim spaces, and take a leading # for a comment. */
static bool misleads(const char *name, const char *at)
{
	if (*at == ' ')
		return at == name || !at[1 + strspn(at + 1, "0123456789.")];
	return *at == ';' || (*at == '#' && at == name);
}

static char *frame_name(const char *text)
{
	char __autofree *escaped = text_escape(text);
	char *name = xmalloc(4 * strlen(escaped) + 1), *out = name;

	for (const char *at = escaped; *at; at++) {
		if (misleads(escaped, at))
			out += sprintf(out, "\\x%02x", *at);
		else
			*out++ = *at;
	}
	*out = '\0';
	return name;
}

static uint32_t label_at(const struct labelled_tree *tree, uint32_t node)
{
	return tree->sites.items[calltree_key(&tree->calls, node)].label;
}

/*
 * The format has no modules, so two functions of one name with the same caller would look like one.
 * Returns a flag for each node that needs its module to tell it apart. To be freed.
 */
static bool *find_clashes(const struct labelled_tree *tree)
{
	uint32_t __autofree *uses = xcalloc(tree->names.keys.count, sizeof(*uses));
	bool *clashes = xcalloc(calltree_size(&tree->calls), sizeof(*clashes));
	const struct idmap_key *labels = tree->label_ids.keys.items;
	struct idmap __cleanup(idmap_free) calls = {};

	__autofree ARRAY(uint32_t) firsts = {};	/* by number in @calls: a node */

	for (size_t i = 0; i < tree->labels.count; i++)
		uses[labels[i].first]++;
	for (uint32_t i = 1; i < calltree_size(&tree->calls); i++) {
		uint64_t name = labels[label_at(tree, i)].first;
		uint32_t call;

		if (uses[name] < 2)
			continue;
		call = idmap_get(&calls, calltree_parent(&tree->calls, i), name);
		if (call >= firsts.count)
			*array_push(&firsts) = i;
		clashes[i] = firsts.items[call] != i;
		clashes[firsts.items[call]] |= clashes[i];
	}
	return clashes;
}

static void put_module(const struct labelled_tree *tree, uint32_t label, FILE *out)
{
	uint32_t object = tree->labels.items[label].object;
	char __autofree *module = frame_name(tree->profile->objects.items[object].name);

	fprintf(out, " (%s)", module);
}

static void put_lines(const struct labelled_tree *tree, FILE *out)
{
	char __autofree **names = xcalloc(tree->labels.count, sizeof(*names));
	bool __autofree *clashes = find_clashes(tree);

	__autofree ARRAY(uint32_t) path = {};

	for (size_t i = 0; i < tree->labels.count; i++)
		names[i] = frame_name(tree->labels.items[i].name);
	for (uint32_t leaf = 1; leaf < tree->calls.self.count && !ferror(out); leaf++) {
		if (!tree->calls.self.items[leaf])
			continue;
		for (uint32_t node = leaf; node; node = calltree_parent(&tree->calls, node))
			*array_push(&path) = node;
		while (path.count) {
			uint32_t node = path.items[--path.count];
			uint32_t label = label_at(tree, node);

			fputs(names[label], out);
			if (clashes[node])
				put_module(tree, label, out);
			fputc(path.count ? ';' : ' ', out);
		}
		fprintf(out, "%" PRIu64 "\n", tree->calls.self.items[leaf]);
	}
	for (size_t i = 0; i < tree->labels.count; i++)
		free(names[i]);
}

int export_folded(const struct export *export, struct error *err)
{
	const struct tb7_event *event = export_event(export, 0);
	struct folding folding = { .event = export->events.items[0] };
	int result;

	if (export->events.count > 1)
		log_info("folded stacks are of one event, here %s. -event picks another.",
			 quoted(event->name));
	if (event_omits_stacks(event))
		warn_without_stacks(export->view);
	labelled_tree_init(&folding.tree, export->profile, false);
	result = profile_each_sample(export->profile, take_samples, &folding, err) ?:
		 labelled_tree_check(&folding.tree, err);
	if (!result)
		put_lines(&folding.tree, export->out);
	labelled_tree_free(&folding.tree);
	return result;
}
