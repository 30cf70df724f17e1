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

static void put_lines(const struct folding *folding, FILE *out)
{
	const struct calltree *tree = &folding->tree;
	char **names = xcalloc(tree->labels.count, sizeof(*names));

	ARRAY(uint32_t) path = {};

	for (size_t i = 0; i < tree->labels.count; i++)
		names[i] = frame_name(tree->labels.items[i].name);
	for (uint32_t leaf = 1; leaf < folding->values.count && !ferror(out); leaf++) {
		if (!folding->values.items[leaf])
			continue;
		for (uint32_t node = leaf; node; node = tree->nodes.items[node].parent)
			*array_push(&path) = tree->nodes.items[node].place;
		while (path.count) {
			fputs(names[tree->places.items[path.items[--path.count]].label], out);
			fputc(path.count ? ';' : ' ', out);
		}
		fprintf(out, "%" PRIu64 "\n", folding->values.items[leaf]);
	}
	for (size_t i = 0; i < tree->labels.count; i++)
		free(names[i]);
	free(names);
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
