// SPDX-License-Identifier: GPL-2.0
/* The excerpts of source files that the page shows. */
#include <errno.h>

#include "base/log.h"
#include "base/text.h"
#include "export/html.h"
#include "report/source_files.h"
#include "sys/credentials.h"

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
	char __autofree *start = xstrndup(line, MAX_LINE_BYTES);
	char __autofree *text = source_expand_tabs(start, TAB_WIDTH);

	text[strnlen(text, MAX_LINE_BYTES)] = '\0';
	return json_of_escaped(text);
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
			  const struct tree_site *sites, size_t count)
{
	uint64_t collected = excerpts->export->profile->run.wall_time;
	json_t *text = json_object();
	struct source_text source = {};
	const char *note;

	if (!path[0]) {
		note = "";
	} else if (!source_text_open(&source, excerpts->export->view, path)) {
		note = "The file was not found. Export with -source-dir DIR to see it.";
	} else if (!may_show(excerpts, source.real_path)) {
		note = "The text was left out. Export with -source-dir DIR to allow it.";
		excerpts->nr_kept_out++;
	} else {
		for (size_t i = 0; i < count; i++)
			add_around(text, &source, sites[i].line);
		note = collected && source.mtime > collected ?
		       "The file is newer than the collection, so its lines may have moved." : "";
		excerpts->nr_shown++;
	}
	source_text_close(&source);
	return json_pack("{so,so,ss}", "path", json_of_escaped(path), "text", text, "note", note);
}

static int compare_files(const void *left, const void *right)
{
	const struct tree_site *a = left, *b = right;

	return compare_u64(a->file, b->file);
}

static json_t *list_files(struct excerpts *excerpts, const struct labelled_tree *tree)
{
	size_t count = tree->sites.count, size = count * sizeof(*tree->sites.items);
	struct tree_site __autofree *sites = xmemdup(tree->sites.items, size, size);
	json_t *list = json_array();

	array_sort(sites, count, sizeof(*sites), compare_files);
	for (size_t file = 0, end = 0; file < tree->files.count; file++) {
		size_t first = end;

		while (end < count && sites[end].file == file)
			end++;
		json_array_append_new(list, excerpt_of(excerpts, tree->files.items[file],
						       sites + first, end - first));
	}
	return list;
}

json_t *html_sources(const struct export *export, const struct labelled_tree *tree,
		     struct error *err)
{
	struct excerpts excerpts = { .export = export };
	struct credentials invoker;
	json_t *list = NULL;

	credentials_of_invoker(&invoker);
	if (!credentials_borrow(&invoker, err)) {
		if (!find_roots(&excerpts, err))
			list = list_files(&excerpts, tree);
		credentials_return(&invoker);
	}
	if (excerpts.nr_shown)
		log_info("the page holds lines of %zu source file%s.",
			 excerpts.nr_shown, plural(excerpts.nr_shown));
	if (excerpts.nr_kept_out)
		log_info("left out the text of %zu source file%s outside this folder. -source-dir DIR lets it in.",
			 excerpts.nr_kept_out, plural(excerpts.nr_kept_out));
	credentials_free(&invoker);
	array_for_each(root, &excerpts.roots)
		free(*root);
	free(excerpts.roots.items);
	return list;
}
