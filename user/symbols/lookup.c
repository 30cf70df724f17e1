// SPDX-License-Identifier: GPL-2.0
#include "symbols/lookup.h"

#include "symbols/search_dirs.h"
#include "sys/sandbox.h"

#define GRANT_NS	(2 * NSEC_PER_SEC)
#define MAX_SPLIT_UNITS	16384

/* The child may have died at any byte, or have been misled by the file. */
static bool next_finding(struct bytes *output, struct finding *finding, const char **text)
{
	if (!bytes_copy(output, finding, sizeof(*finding)))
		return false;
	*text = "";
	if (finding->kind == FINDING_TEXT)
		*text = bytes_text(bytes_take(output, finding->size), 0);
	return *text;
}

static size_t committed_size(struct bytes output)
{
	size_t total = output.left, committed = 0;
	struct finding finding;
	const char *text;

	while (next_finding(&output, &finding, &text)) {
		if (finding.kind == FINDING_RESULT)
			committed = total - output.left;
	}
	return committed;
}

static void take_answer(struct lookup *lookup, const struct lookup_request *request,
			const struct finding *finding, const char *const *texts, size_t nr_texts)
{
	struct lookup_answer *answer;

	if (finding->index >= request->count || finding->name >= nr_texts ||
	    finding->file >= nr_texts || finding->origin >= nr_texts ||
	    finding->others >= nr_texts)
		return;
	answer = &lookup->answers[finding->index];
	if (finding->kind == FINDING_SYMBOL) {
		uint64_t offset = request->offsets[finding->index];

		if (finding->start <= offset && offset - finding->start < finding->size)
			answer->symbol = (struct symbol){
				.start = finding->start,
				.size = finding->size,
				.name = texts[finding->name],
				.owner = "",
				.is_ambiguous = finding->is_ambiguous,
				.is_copy = finding->is_copy,
				.nr_others = finding->nr_others,
				.origin = texts[finding->origin],
				.others = texts[finding->others],
			};
		return;
	}
	if (!answer->nr_lines)
		answer->line = lookup->lines.count;
	if (answer->line + answer->nr_lines != lookup->lines.count ||
	    answer->nr_lines == TB7_MAX_INLINED)
		return;
	answer->nr_lines++;
	*array_push(&lookup->lines) = (struct source_line){
		.file = texts[finding->file],
		.function = texts[finding->name],
		.number = (uint32_t)finding->size,
		.origin = texts[finding->origin],
	};
}

static void take_split_path(struct lookup *lookup, const char *path)
{
	if (lookup->split_paths.count < MAX_SPLIT_UNITS)
		*array_push(&lookup->split_paths) = (char *)path;
}

static void take_output(struct lookup *lookup, const struct lookup_request *request,
			struct bytes output)
{
	__autofree ARRAY(const char *) texts = {};
	struct finding finding;
	const char *text;

	output.left = committed_size(output);
	*array_push(&texts) = "";
	while (next_finding(&output, &finding, &text)) {
		if (finding.kind == FINDING_TEXT) {
			*array_push(&texts) = text;
		} else if (finding.kind == FINDING_SPLIT_UNIT) {
			if (finding.name < texts.count)
				take_split_path(lookup, texts.items[finding.name]);
		} else if (finding.kind != FINDING_RESULT) {
			take_answer(lookup, request, &finding, texts.items, texts.count);
		} else if (finding.index <= TB7_SYMBOLS_WITH_LINES) {
			lookup->result = finding.index;
			request->scope->downloads.enabled &= finding.start != 0;
		}
	}
	/* Folded code has the lines of just one of its functions, which may never have run. */
	for (size_t i = 0; i < request->count; i++) {
		if (lookup->answers[i].symbol.nr_others)
			lookup->answers[i].nr_lines = 0;
	}
}

static void run_child(struct lookup *lookup, const struct lookup_request *request)
{
	struct sandbox sandbox = {
		lookup_in_child, (void *)request,     request->held_fd,
		GRANT_NS,	 request->reserve_ns, {},
	};

	/* Fill these caches here: the child's copies end with it. */
	search_dirs_list(request->scope->dirs);
	mount_roots_list();
	request->scope->downloads.enabled &= download_is_wanted();
	sandbox_run(&sandbox);
	*lookup = (struct lookup){
		.result = TB7_SYMBOLS_UNREADABLE,
		.answers = xcalloc(request->count, sizeof(*lookup->answers)),
		.texts = sandbox.output.items,
	};
	take_output(lookup, request,
		    (struct bytes){ (const uint8_t *)sandbox.output.items, sandbox.output.count });
}

/* A child can open no file once it has begun to parse, so split DWARF takes a second one. */
void lookup_run(struct lookup *lookup, const struct lookup_request *request)
{
	struct lookup_request again = *request;
	struct lookup first;

	run_child(lookup, request);
	if (!lookup->split_paths.count)
		return;
	first = *lookup;
	*array_push(&first.split_paths) = NULL;
	again.split_paths = first.split_paths.items;
	run_child(lookup, &again);
	if (lookup->lines.count) {
		lookup_free(&first);
	} else {
		lookup_free(lookup);
		*lookup = first;
	}
}

void lookup_free(struct lookup *lookup)
{
	free(lookup->answers);
	free(lookup->lines.items);
	free(lookup->split_paths.items);
	free(lookup->texts);
}
