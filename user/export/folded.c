// SPDX-License-Identifier: GPL-2.0
/* A line for each stack of one event: "process;outermost;innermost COUNT". */
#include <inttypes.h>

#include "base/text.h"
#include "export/calltree.h"
#include "export/export.h"

struct folding {
	struct calltree tree;
	uint32_t event;

	ARRAY(uint64_t) values;		/* by node */
};

static void take_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct folding *folding = context;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++) {
		uint32_t node;

		if (sample->event != folding->event || sample->flags & TB7_SAMPLE_IDLE)
			continue;
		node = calltree_add(&folding->tree, sample);
		while (folding->values.count <= node)
			*array_push(&folding->values) = 0;
		folding->values.items[node] += sample_amount(folding->tree.profile, sample);
	}
}

/* Readers take a number that ends a name for a count, and trim a line or take it for a comment. */
static bool misleads(const char *name, const char *at)
{
	if (*at == ' ')
		return at == name || !at[1 + strspn(at + 1, "0123456789.")];
	return *at == ';' || (*at == '#' && at == name);
}

static char *frame_name(const char *text)
{
	char *escaped = text_escape(text);
	char *name = xmalloc(4 * strlen(escaped) + 1), *out = name;

	for (const char *at = escaped; *at; at++) {
		if (misleads(escaped, at))
			out += sprintf(out, "\\x%02x", *at);
		else
			*out++ = *at;
	}
	*out = '\0';
	free(escaped);
	return name;
}

/*
 * The format has no modules. Marks each node that would be taken for another, because one caller
 * has called functions of one name in two modules. The result is to be freed.
 */
static bool *find_clashes(const struct calltree *tree)
{
	uint32_t *uses = xcalloc(tree->names.keys.count, sizeof(*uses));
	bool *clashes = xcalloc(tree->nodes.count, sizeof(*clashes));
	const struct numbering_key *labels = tree->label_keys.keys.items;
	struct numbering calls = {};

	ARRAY(uint32_t) firsts = {};	/* by number in @calls: a node */

	for (size_t i = 0; i < tree->labels.count; i++)
		uses[labels[i].first]++;
	for (uint32_t i = 1; i < tree->nodes.count; i++) {
		const struct calltree_node *node = &tree->nodes.items[i];
		uint64_t name = labels[tree->places.items[node->place].label].first;
		uint32_t call;

		if (uses[name] < 2)
			continue;
		call = numbering_get(&calls, node->parent, name);
		if (call >= firsts.count)
			*array_push(&firsts) = i;
		clashes[i] = firsts.items[call] != i;
		clashes[firsts.items[call]] |= clashes[i];
	}
	numbering_free(&calls);
	free(firsts.items);
	free(uses);
	return clashes;
}

static void put_module(const struct calltree *tree, uint32_t label, FILE *out)
{
	uint32_t object = tree->labels.items[label].object;
	char *module = frame_name(tree->profile->objects.items[object].name);

	fprintf(out, " (%s)", module);
	free(module);
}

static void put_lines(const struct folding *folding, FILE *out)
{
	const struct calltree *tree = &folding->tree;
	char **names = xcalloc(tree->labels.count, sizeof(*names));
	bool *clashes = find_clashes(tree);

	ARRAY(uint32_t) path = {};

	for (size_t i = 0; i < tree->labels.count; i++)
		names[i] = frame_name(tree->labels.items[i].name);
	for (uint32_t leaf = 1; leaf < folding->values.count && !ferror(out); leaf++) {
		if (!folding->values.items[leaf])
			continue;
		for (uint32_t node = leaf; node; node = tree->nodes.items[node].parent)
			*array_push(&path) = node;
		while (path.count) {
			uint32_t node = path.items[--path.count];
			uint32_t label = tree->places.items[tree->nodes.items[node].place].label;

			fputs(names[label], out);
			if (clashes[node])
				put_module(tree, label, out);
			fputc(path.count ? ';' : ' ', out);
		}
		fprintf(out, "%" PRIu64 "\n", folding->values.items[leaf]);
	}
	for (size_t i = 0; i < tree->labels.count; i++)
		free(names[i]);
	free(names);
	free(clashes);
	free(path.items);
}

int export_folded(const struct export *export, struct error *err)
{
	const struct tb7_event *event = export_event(export, 0);
	struct folding folding = { .event = export->events.items[0] };
	int result;

	if (export->events.count > 1 && !export->quiet)
		fprintf(stderr, "sep: folded stacks are of one event, here %s. -event picks another.\n",
			quoted(event->name));
	calltree_init(&folding.tree, export->profile, false);
	result = profile_each_sample(export->profile, take_samples, &folding, err) ?:
		 calltree_check(&folding.tree, err);
	if (!result)
		put_lines(&folding, export->out);
	calltree_free(&folding.tree);
	free(folding.values.items);
	return result;
}
