// SPDX-License-Identifier: GPL-2.0
#include "symbols/lookup.h"

#include "symbols/catalog.h"
#include "symbols/roots.h"
#include "symbols/worker.h"

#define GRANT_NS (2 * NSEC_PER_SEC)

struct texts {
	ARRAY(const char *) list;
};

/* The worker may have died at any byte, or have been misled by the file. */
static bool next_finding(struct bytes *output, struct finding *finding, const char **text)
{
	if (output->left < sizeof(*finding))
		return false;
	memcpy(finding, bytes_take(output, sizeof(*finding)).at, sizeof(*finding));
	*text = "";
	if (finding->kind == FINDING_TEXT)
		*text = bytes_text(bytes_take(output, finding->size), 0);
	return *text;
}

static size_t vouched_size(struct bytes output)
{
	size_t total = output.left, vouched = 0;
	struct finding finding;
	const char *text;

	while (next_finding(&output, &finding, &text)) {
		if (finding.kind == FINDING_RESULT)
			vouched = total - output.left;
	}
	return vouched;
}

static void take_answer(struct lookup *lookup, const struct lookup_request *request,
			const struct finding *finding, const struct texts *texts)
{
	struct lookup_answer *answer;

	if (finding->index >= request->count || finding->name >= texts->list.count ||
	    finding->file >= texts->list.count || finding->origin >= texts->list.count ||
	    finding->others >= texts->list.count)
		return;
	answer = &lookup->answers[finding->index];
	if (finding->kind == FINDING_SYMBOL) {
		uint64_t offset = request->offsets[finding->index];

		if (finding->start <= offset && offset - finding->start < finding->size)
			answer->symbol = (struct symbol){
				.start = finding->start,
				.size = finding->size,
				.name = texts->list.items[finding->name],
				.owner = "",
				.has_namesakes = finding->has_namesakes,
				.is_copy = finding->is_copy,
				.nr_others = finding->nr_others,
				.origin = texts->list.items[finding->origin],
				.others = texts->list.items[finding->others],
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
		.file = texts->list.items[finding->file],
		.function = texts->list.items[finding->name],
		.number = (uint32_t)finding->size,
		.origin = texts->list.items[finding->origin],
	};
}

static void take_output(struct lookup *lookup, const struct lookup_request *request,
			struct bytes output)
{
	struct finding finding;
	struct texts texts = {};
	const char *text;

	output.left = vouched_size(output);
	*array_push(&texts.list) = "";
	while (next_finding(&output, &finding, &text)) {
		if (finding.kind == FINDING_TEXT) {
			*array_push(&texts.list) = text;
		} else if (finding.kind != FINDING_RESULT) {
			take_answer(lookup, request, &finding, &texts);
		} else if (finding.index <= TB7_NAMING_LINES) {
			lookup->result = finding.index;
			request->scope->downloads.enabled &= finding.start != 0;
		}
	}
	/* Folded code has the lines of just one of its functions, which may never have run. */
	for (size_t i = 0; i < request->count; i++) {
		if (lookup->answers[i].symbol.nr_others)
			lookup->answers[i].nr_lines = 0;
	}
	free(texts.list.items);
}

void lookup_run(struct lookup *lookup, const struct lookup_request *request)
{
	struct worker worker = {
		inspect, (void *)request, request->held_fd, GRANT_NS, request->reserve_ns, {},
	};
	size_t count;

	/* What a worker lists would be lost with it. */
	catalog_list(request->scope->dirs, &count);
	roots_foreign();
	request->scope->downloads.enabled &= download_is_wanted();
	worker_run(&worker);
	*lookup = (struct lookup){
		.result = TB7_NAMING_UNREADABLE,
		.answers = xcalloc(request->count, sizeof(*lookup->answers)),
		.texts = worker.output.items,
	};
	take_output(lookup, request,
		    (struct bytes){ (const uint8_t *)worker.output.items, worker.output.count });
}

void lookup_free(struct lookup *lookup)
{
	free(lookup->answers);
	free(lookup->lines.items);
	free(lookup->texts);
}
