// SPDX-License-Identifier: GPL-2.0
#include "viewer/excerpts.h"

#include <errno.h>

#include "base/text.h"
#include "collect/identity.h"
#include "output/source.h"
#include "viewer/data.h"

#define CONTEXT_LINES	3
#define MAX_LINE_BYTES	500
#define TAB_WIDTH	4

struct excerpts {
	const struct export *export;

	ARRAY(char *) roots;
	size_t nr_shown, nr_kept_out;
};

static int find_roots(struct excerpts *excerpts, struct error *err)
{
	char *root = realpath(".", NULL);

	if (root && strcmp(root, "/") != 0)
		*array_push(&excerpts->roots) = root;
	else
		free(root);
	for (const char *const *dir = excerpts->export->view->source_dirs; dir && *dir; dir++) {
		root = realpath(*dir, NULL);
		if (!root)
			return error_set(err, STATUS_USAGE,
					 "cannot use -source-dir %s: %s. Name a folder of source code.",
					 quoted(*dir), strerror(errno));
		*array_push(&excerpts->roots) = root;
	}
	return 0;
}

static bool may_show(const struct excerpts *excerpts, const char *real_path)
{
	for (size_t i = 0; real_path && i < excerpts->roots.count; i++) {
		const char *root = excerpts->roots.items[i];
		size_t length = root[1] ? strlen(root) : 0;

		if (!strncmp(real_path, root, length) && real_path[length] == '/' &&
		    !strstr(real_path + length, "/."))
			return true;
	}
	return false;
}

static json_t *json_of_line(const char *line)
{
	char text[MAX_LINE_BYTES + TAB_WIDTH + 1];
	size_t length = 0;

	for (; *line && length < MAX_LINE_BYTES; line++) {
		do
			text[length++] = (char)(*line == '\t' ? ' ' : *line);
		while (*line == '\t' && length % TAB_WIDTH);
	}
	text[length] = '\0';
	return viewer_text(text);
}

static void add_around(json_t *text, const struct source_text *source, size_t line)
{
	size_t number = line > CONTEXT_LINES ? line - CONTEXT_LINES : 1;

	for (; line && number <= line + CONTEXT_LINES && number <= source->lines.count; number++) {
		char key[24];

		snprintf(key, sizeof(key), "%zu", number);
		if (!json_object_get(text, key))
			json_object_set_new(text, key,
					    json_of_line(source_text_line(source, number)));
	}
}

static json_t *excerpt_of(struct excerpts *excerpts, const char *path,
			  const struct calltree_place *places, size_t count)
{
	uint64_t collected = excerpts->export->profile->run.wall_time;
	json_t *text = json_object();
	struct source_text source = {};
	const char *note;

	if (!path[0]) {
		note = "";
	} else if (!source_text_open(&source, path, excerpts->export->view->source_dirs)) {
		note = "The file was not found. Export with -source-dir DIR to see it.";
	} else if (!may_show(excerpts, source.real_path)) {
		note = "The text was left out. Export with -source-dir DIR to allow it.";
		excerpts->nr_kept_out++;
	} else {
		for (size_t i = 0; i < count; i++)
			add_around(text, &source, places[i].line);
		note = collected && source.mtime > collected ?
		       "The file is newer than the collection, so its lines may have moved." : "";
		excerpts->nr_shown++;
	}
	source_text_close(&source);
	return json_pack("{so,so,ss}", "path", viewer_text(path), "text", text, "note", note);
}

static int compare_files(const void *left, const void *right)
{
	const struct calltree_place *a = left, *b = right;

	return compare_u64(a->file, b->file);
}

static json_t *list_files(struct excerpts *excerpts, const struct calltree *tree)
{
	size_t count = tree->places.count, size = count * sizeof(*tree->places.items);
	struct calltree_place *places = xmemdup(tree->places.items, size, size);
	json_t *list = json_array();

	array_sort(places, count, sizeof(*places), compare_files);
	for (size_t file = 0, end = 0; file < tree->files.count; file++) {
		size_t first = end;

		while (end < count && places[end].file == file)
			end++;
		json_array_append_new(list, excerpt_of(excerpts, tree->files.items[file],
						       places + first, end - first));
	}
	free(places);
	return list;
}

static void tell_counts(const struct excerpts *excerpts)
{
	if (excerpts->nr_shown)
		fprintf(stderr, "sep: the page holds lines of %zu source file%s.\n",
			excerpts->nr_shown, plural(excerpts->nr_shown));
	if (excerpts->nr_kept_out)
		fprintf(stderr, "sep: left out the text of %zu source file%s outside this folder. -source-dir DIR lets it in.\n",
			excerpts->nr_kept_out, plural(excerpts->nr_kept_out));
}

json_t *excerpts_of(const struct export *export, const struct calltree *tree, struct error *err)
{
	struct excerpts excerpts = { .export = export };
	struct identity invoker;
	json_t *list = NULL;

	identity_of_invoker(&invoker);
	if (!identity_borrow(&invoker, err)) {
		if (!find_roots(&excerpts, err))
			list = list_files(&excerpts, tree);
		identity_return(&invoker);
	}
	if (!export->quiet)
		tell_counts(&excerpts);
	identity_free(&invoker);
	while (excerpts.roots.count)
		free(excerpts.roots.items[--excerpts.roots.count]);
	free(excerpts.roots.items);
	return list;
}
