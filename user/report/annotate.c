// SPDX-License-Identifier: GPL-2.0
/* The report annotate: one function's source and instructions, each with its samples. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "profile/functions.h"
#include "profile/stack.h"
#include "profile/symbolize.h"
#include "report/kinds.h"
#include "report/source_files.h"
#include "report/table.h"
#include "report/x86_disassembly.h"
#include "symbols/label.h"

#define TAB_WIDTH	8
#define MAX_WARNINGS	5	/* about missing sources, and again about missing binaries */
#define CONTEXT_LINES	3
#define WIDEST_GAP	12	/* of lines that are shown between two sampled ones */
#define LARGEST_CODE	(256U << 10)	/* a larger function has only its sampled instructions */

/* A sampled location. */
struct hit {
	const struct tb7_module *module;
	const struct tb7_symbol *symbol;	/* or NULL */
	const struct profile_line *line;
	uint64_t offset, amount;
};

/* A row of the report: a line of source, or an instruction. */
struct annotated_row {
	bool instruction;
	const char *file, *text;
	uint32_t line;
	uint64_t address, amount;
	uint64_t offset, target;	/* in the file; see struct instruction */
};

struct annotation {
	struct view *view;
	uint32_t function;
	uint64_t amount;
	bool has_lines, is_script;

	ARRAY(struct hit) hits;
	ARRAY(struct annotated_row) rows;
	size_t nr_sources_missed, nr_builds_missed;
};

static void annotation_add(struct annotation *annotation, struct annotated_row row)
{
	row.text = profile_keep(annotation->view->profile, row.text ?: "");
	*array_push(&annotation->rows) = row;
}

static int compare_lines(const void *left, const void *right)
{
	const struct hit *a = left, *b = right;

	return strcmp(a->line->file, b->line->file) ?:
	       compare_u64(a->line->number, b->line->number);
}

static void open_source(struct annotation *annotation, struct source_text *source,
			const struct hit *hit)
{
	struct view *view = annotation->view;
	const char *file = hit->line->file;
	uint64_t built = annotation->is_script ? view->profile->run.wall_time : hit->module->mtime;

	if (source_text_open(source, view, file)) {
		if (built && source->mtime > built &&
		    annotation->nr_sources_missed++ < MAX_WARNINGS)
			view_warn(view, "source_newer",
				  "%s is newer than the %s, so its lines may have moved.", file,
				  annotation->is_script ? "collection" : "binary that ran");
	} else if (annotation->is_script && (file[0] == '<' || !strncmp(file, "node:", 5))) {
		view_warn(view, "no_source",
			  "%s is not a file: its code is built into the runtime, or came from a string.",
			  file);
	} else if (file[0] && annotation->nr_sources_missed++ < MAX_WARNINGS) {
		view_warn(view, "no_source",
			  "%s %s. Give a folder that has it with -source-dir.", file,
			  source_is_contained(view->profile, file) ?
			  "is a path in a container" : "is not there, or is not a source file");
	}
}

static void add_context(struct annotation *annotation, const struct source_text *source,
			const char *file, uint64_t first, uint64_t end)
{
	for (uint64_t line = first; line < MIN(end, source->lines.count + 1); line++)
		annotation_add(annotation, (struct annotated_row){
			.file = file, .line = (uint32_t)line,
			.text = source_text_line(source, line),
		});
}

/* Adds the source lines for the hits of one file. Returns the first hit of the next. */
static const struct hit *add_file(struct annotation *annotation, const struct hit *hit,
				  const struct hit *end)
{
	const char *file = hit->line->file;
	struct source_text source;
	uint64_t next = 0;

	open_source(annotation, &source, hit);
	while (hit < end && !strcmp(hit->line->file, file)) {
		struct annotated_row row = { .file = file, .line = hit->line->number };
		const struct hit *first = hit;

		for (; hit < end && !compare_lines(first, hit); hit++)
			row.amount += hit->amount;
		if (!next || row.line - next > WIDEST_GAP) {
			add_context(annotation, &source, file, next,
				    next ? next + CONTEXT_LINES : 0);
			next = MAX(row.line, CONTEXT_LINES + 1) - CONTEXT_LINES;
		}
		add_context(annotation, &source, file, next, row.line);
		row.text = source_text_line(&source, row.line);
		annotation_add(annotation, row);
		next = row.line ? (uint64_t)row.line + 1 : 0;
	}
	add_context(annotation, &source, file, next, next ? next + CONTEXT_LINES : 0);
	source_text_close(&source);
	return hit;
}

/* Equal for rows of one build: a file has a module row for each address it was mapped at. */
static int compare_builds(const struct tb7_module *a, const struct tb7_module *b)
{
	if (a->build_id[0] || b->build_id[0])
		return strcmp(a->build_id, b->build_id);
	return compare_u64(a->inode, b->inode) ?: compare_u64(a->mtime, b->mtime) ?:
	       compare_u64(a->base, b->base);
}

static int compare_offsets(const void *left, const void *right)
{
	const struct hit *a = left, *b = right;

	return compare_builds(a->module, b->module) ?: compare_u64(a->offset, b->offset);
}

/* Adds the instruction at @hit, and returns its size. @code is NULL without the binary. */
static size_t add_instruction(struct annotation *annotation, struct disassembly *code,
			      const struct hit *hit, uint64_t room)
{
	struct instruction instruction = { .address = hit->module->base + hit->offset };

	if (code)
		instruction = disassembly_decode(code, hit->offset, room);
	annotation_add(annotation, (struct annotated_row){
		.instruction = true, .file = hit->line->file, .line = hit->line->number,
		.text = instruction.text, .address = instruction.address, .amount = hit->amount,
		.offset = hit->offset, .target = instruction.target,
	});
	return instruction.size;
}

static void name_target(struct profile *profile, struct annotated_row *row,
			const struct symbol *symbol)
{
	char __autofree *name = NULL;

	if (!row->target || !symbol->name || !symbol->name[0] || symbol->start != row->target)
		return;
	name = label_of_symbol(symbol);
	row->text = profile_adopt(profile, xasprintf("%s <%s>", row->text, name));
}

/* Adds source lines to unsampled instructions, and names to call targets, from the binary. */
static void complete_rows(struct annotation *annotation, size_t first,
			  const struct tb7_module *module)
{
	struct profile *profile = annotation->view->profile;
	struct annotated_row *rows = annotation->rows.items + first;
	size_t nr_rows = annotation->rows.count - first, count;
	uint64_t __autofree *offsets = xcalloc(2 * nr_rows, sizeof(*offsets));
	struct lookup lookup;

	for (size_t i = 0; i < nr_rows; i++) {
		offsets[2 * i] = rows[i].offset;
		offsets[2 * i + 1] = rows[i].target;
	}
	count = addresses_sort(offsets, 2 * nr_rows);
	symbolize_addresses(&lookup, profile, (uint32_t)(module - profile->modules.items), offsets,
			    count, annotation->view->search_dirs);
	for (struct annotated_row *row = rows; row < rows + nr_rows; row++) {
		const struct lookup_answer *own =
			&lookup.answers[address_rank(offsets, count, row->offset)];

		if (own->nr_lines && !row->amount) {
			size_t line = own->line + (profile->inlined ? own->nr_lines - 1 : 0);

			row->file = profile_keep(profile, lookup.lines.items[line].file);
			row->line = lookup.lines.items[line].number;
		}
		name_target(profile, row,
			    &lookup.answers[address_rank(offsets, count, row->target)].symbol);
	}
	lookup_free(&lookup);
}

/* A sample marks the start of an instruction, so none decoded here may reach past @end. */
static void add_unsampled(struct annotation *annotation, struct disassembly *code,
			  const struct tb7_module *module, uint64_t start, uint64_t end)
{
	struct hit hit = {
		.module = module,
		.line = stack_leaf_line(annotation->view->profile, 0),
		.offset = start,
	};

	while (hit.offset < end)
		hit.offset += add_instruction(annotation, code, &hit, end - hit.offset);
}

/* Adds the instructions for the hits of one build. Returns the first hit of the next. */
static const struct hit *add_build(struct annotation *annotation, const struct hit *hit,
				   const struct hit *end)
{
	const struct tb7_module *module = hit->module;
	struct disassembly opened;
	const char *problem = disassembly_open(&opened, module, annotation->view->search_dirs);
	struct disassembly *code = problem ? NULL : &opened;
	size_t first = annotation->rows.count;
	uint64_t next = 0, stop = 0;

	if (problem && annotation->nr_builds_missed++ < MAX_WARNINGS)
		view_warn(annotation->view, "no_binary", "cannot show the instructions of %s: %s",
			  module->path, problem);
	while (hit < end && !compare_builds(hit->module, module)) {
		struct hit sum = *hit;

		while (++hit < end && !compare_offsets(&sum, hit))
			sum.amount += hit->amount;
		if (sum.offset >= stop) {
			bool whole = code && sum.symbol && sum.symbol->size <= LARGEST_CODE;

			add_unsampled(annotation, code, module, next, stop);
			next = whole ? sum.symbol->start : sum.offset;
			stop = whole ? next + sum.symbol->size : 0;
		}
		add_unsampled(annotation, code, sum.module, next, sum.offset);
		next = sum.offset + add_instruction(annotation, code, &sum, UINT64_MAX);
	}
	add_unsampled(annotation, code, module, next, stop);
	if (code)
		complete_rows(annotation, first, module);
	disassembly_close(&opened);
	return hit;
}

/* Sorts the hits, and has @add_group take one source file's or one binary's at a time. */
static void add_groups(struct annotation *annotation, comparison_fn_t compare,
		       const struct hit *(*add_group)(struct annotation *annotation,
						      const struct hit *hit, const struct hit *end))
{
	struct hit *hits = annotation->hits.items;

	array_sort(hits, annotation->hits.count, sizeof(*hits), compare);
	for (const struct hit *hit = hits; hit < hits + annotation->hits.count;)
		hit = add_group(annotation, hit, hits + annotation->hits.count);
}

static void put_row(struct table *table, const void *item)
{
	const struct annotation *annotation = table->context;
	const struct annotated_row *row = item;
	const struct annotated_row *first = table->rows;
	bool text = table->view->format == VIEW_TEXT;
	double percent = histogram_percent(row->amount, annotation->amount);
	char __autofree *plain = source_expand_tabs(row->text ?: "", TAB_WIDTH);
	char address[32] = "";

	table_text(table, "kind", NULL, row->instruction ? "instruction" : "source");
	table_percent(table, "percent", "Percent", row->amount || !text ? percent : NAN);
	if (row->amount || !text || table->titles)
		table_amount(table, "samples", profile_event_name(table->view->profile),
			     row->amount);
	else
		table_real(table, NULL, "", NAN, 0, "");
	if (annotation->has_lines || !text)
		table_source_line(table, row->file ?: "", row->line);
	if (row->instruction)
		snprintf(address, sizeof(address), "0x%" PRIx64, row->address);
	table_text(table, "address", text && first->instruction ? "Address" : NULL, address);
	table_text(table, "text", text && first->instruction ? "Instruction" : "Source",
		   table->object ? row->text : plain);
}

static int find_hits(struct annotation *annotation, struct error *err)
{
	struct profile *profile = annotation->view->profile;
	const struct histogram *histogram = annotation->view->histogram;
	uint64_t __autofree *amounts = xcalloc(profile->functions.count, sizeof(*amounts));

	array_for_each(row, &histogram->rows)
		amounts[stack_leaf(profile, row->key)] += row->samples[profile->main_event];
	if (find_function(profile, annotation->view->function, amounts, &annotation->function, err))
		return -1;
	annotation->is_script = profile_is_script(profile, annotation->function);
	annotation->amount = amounts[annotation->function];
	array_for_each(row, &histogram->rows) {
		const struct profile_location *location = &profile->locations.items[row->key];

		if (stack_leaf(profile, row->key) == annotation->function &&
		    row->samples[profile->main_event])
			*array_push(&annotation->hits) = (struct hit){
				.module = &profile->modules.items[location->module],
				.symbol = profile_symbol_at(profile, location->module,
							    location->offset),
				.line = stack_leaf_line(profile, row->key),
				.offset = location->offset,
				.amount = row->samples[profile->main_event],
			};
	}
	array_for_each(hit, &annotation->hits)
		annotation->has_lines |= !!hit->line->file[0];
	return 0;
}

static void write_rows(struct annotation *annotation)
{
	struct view *view = annotation->view;

	if (view->format == VIEW_TEXT && annotation->rows.count)
		putc('\n', view->out);
	table_write(&(struct table){
		.view = view, TABLE_ROWS(annotation->rows), .put = put_row, .whole = true,
		.context = annotation,
		.head = table_function_head(view, annotation->function, annotation->amount),
	});
	annotation->rows.count = 0;
}

int annotate_write(struct view *view, struct error *err)
{
	struct annotation annotation = { .view = view };
	const char *name, *module;

	if (find_hits(&annotation, err))
		return -1;
	name = profile_function_name(view->profile, annotation.function);
	module = profile_function_module(view->profile, annotation.function);
	if (view->format == VIEW_TEXT)
		grid_paragraph(view->out, "%s in %s has %.2f%% of %s.", name, module,
			       histogram_percent(annotation.amount, view->histogram->whole),
			       profile_event_name(view->profile));
	if (!annotation.hits.count)
		view_warn(view, "empty",
			  "%s has no samples of its own. 'sep -report callees' shows where its time went.",
			  name);
	else if (annotation.has_lines)
		add_groups(&annotation, compare_lines, add_file);
	else if (annotation.is_script)
		view_warn(view, "no_lines",
			  "%s has no source lines: its runtime keeps none for it.", name);
	else if (view->profile->functions.items[annotation.function].nr_others)
		view_warn(view, "no_lines",
			  "these functions were folded into one copy of their code, so it has no source lines of its own. Build with -fno-ipa-icf, and link without --icf.");
	else if (annotation.hits.items[0].module->kind == TB7_MODULE_FILE)
		view_warn(view, "no_lines",
			  "%s has no source lines. Build %s with -g, or give a folder that has its debug file with -search-dir.",
			  name, module);
	if (view->format == VIEW_TEXT && !annotation.is_script)
		write_rows(&annotation);
	if (annotation.hits.count && !annotation.is_script)
		add_groups(&annotation, compare_offsets, add_build);
	write_rows(&annotation);
	free(annotation.hits.items);
	free(annotation.rows.items);
	return 0;
}
