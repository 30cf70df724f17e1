// SPDX-License-Identifier: GPL-2.0
/* The report annotate: one function's source and instructions, each with its samples. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "output/disassembly.h"
#include "output/source.h"
#include "output/table.h"
#include "profile/lookup.h"
#include "profile/stack.h"

#define CONTEXT_LINES	3
#define WIDEST_GAP	12		/* of lines that are shown between two sampled ones */
#define LARGEST_CODE	(256U << 10)	/* a larger function has only its sampled instructions */
#define MAX_MISSING	5		/* warnings of each kind */
#define TAB_WIDTH	8

/* A sampled location. */
struct spot {
	const struct tb7_module *module;
	const struct tb7_symbol *symbol;	/* or NULL */
	const struct profile_line *line;
	uint64_t offset, amount;
};

struct note {
	bool instruction;
	const char *file, *text;
	uint32_t line;
	uint64_t address, amount;
};

struct annotation {
	struct view *view;
	uint32_t function;
	uint64_t amount;

	ARRAY(struct spot) spots;
	ARRAY(struct note) notes;
	size_t nr_sources_missed, nr_builds_missed;
};

static void add_note(struct annotation *annotation, struct note note)
{
	note.text = profile_keep(annotation->view->profile, note.text ?: "");
	*array_push(&annotation->notes) = note;
}

static int compare_lines(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	return strcmp(a->line->file, b->line->file) ?: compare_u64(a->line->number, b->line->number);
}

static void open_source(struct annotation *annotation, struct source_text *source,
			const struct spot *spot)
{
	struct view *view = annotation->view;
	const char *file = spot->line->file;

	if (source_text_open(source, file, view->source_dirs)) {
		if (spot->module->mtime && source->mtime > spot->module->mtime &&
		    annotation->nr_sources_missed++ < MAX_MISSING)
			view_warn(view, "source_newer",
				  "%s is newer than the binary that ran, so its lines may have moved.",
				  file);
	} else if (file[0] && annotation->nr_sources_missed++ < MAX_MISSING) {
		view_warn(view, "no_source",
			  "%s is not there, or is not a source file. Give a folder that has it with -source-dir.",
			  file);
	}
}

static void add_context(struct annotation *annotation, const struct source_text *source,
			const char *file, uint64_t first, uint64_t end)
{
	for (uint64_t line = first; line < MIN(end, source->lines.count + 1); line++)
		add_note(annotation, (struct note){
			.file = file, .line = (uint32_t)line, .text = source_text_line(source, line),
		});
}

/* Takes the spots of one file, and returns the first of the next. */
static const struct spot *add_source(struct annotation *annotation, const struct spot *spot,
				     const struct spot *end)
{
	const char *file = spot->line->file;
	struct source_text source;
	uint64_t next = 0;

	open_source(annotation, &source, spot);
	while (spot < end && !strcmp(spot->line->file, file)) {
		struct note note = { .file = file, .line = spot->line->number };
		const struct spot *first = spot;

		for (; spot < end && !compare_lines(first, spot); spot++)
			note.amount += spot->amount;
		if (!next || note.line - next > WIDEST_GAP) {
			add_context(annotation, &source, file, next, next ? next + CONTEXT_LINES : 0);
			next = MAX(note.line, CONTEXT_LINES + 1) - CONTEXT_LINES;
		}
		add_context(annotation, &source, file, next, note.line);
		note.text = source_text_line(&source, note.line);
		add_note(annotation, note);
		next = note.line ? (uint64_t)note.line + 1 : 0;
	}
	add_context(annotation, &source, file, next, next ? next + CONTEXT_LINES : 0);
	source_text_close(&source);
	return spot;
}

/* One file has a module row for each address that it was mapped at. */
static int compare_builds(const struct tb7_module *a, const struct tb7_module *b)
{
	if (a->build_id[0] || b->build_id[0])
		return strcmp(a->build_id, b->build_id);
	return compare_u64(a->inode, b->inode) ?: compare_u64(a->mtime, b->mtime) ?:
	       compare_u64(a->base, b->base);
}

static int compare_offsets(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	return compare_builds(a->module, b->module) ?: compare_u64(a->offset, b->offset);
}

/* Returns its size. @spot says where it is; @code is NULL if the binary is not to be had. */
static size_t add_instruction(struct annotation *annotation, struct disassembly *code,
			      const struct spot *spot, uint64_t room)
{
	struct profile *profile = annotation->view->profile;
	struct instruction instruction = { .address = spot->module->base + spot->offset };
	char *text = NULL;
	uint32_t callee;

	if (code)
		instruction = disassembly_decode(code, spot->offset, room);
	if (instruction.target &&
	    profile_function_starting(profile, (uint32_t)(spot->module - profile->modules.items),
				      instruction.target, &callee))
		text = xasprintf("%s <%s>", instruction.text, profile_function_name(profile, callee));
	add_note(annotation, (struct note){
		.instruction = true, .file = spot->line->file, .line = spot->line->number,
		.text = text ?: instruction.text, .address = instruction.address,
		.amount = spot->amount,
	});
	free(text);
	return instruction.size;
}

/* A sample is at the start of an instruction, so none may reach past @end. */
static void add_unsampled(struct annotation *annotation, struct disassembly *code,
			  const struct tb7_module *module, uint64_t start, uint64_t end)
{
	struct spot spot = {
		.module = module,
		.line = stack_leaf_line(annotation->view->profile, 0),
		.offset = start,
	};

	while (spot.offset < end)
		spot.offset += add_instruction(annotation, code, &spot, end - spot.offset);
}

/* Takes the spots of one build, and returns the first of the next. */
static const struct spot *add_code(struct annotation *annotation, const struct spot *spot,
				   const struct spot *end)
{
	const struct tb7_module *module = spot->module;
	struct disassembly opened;
	const char *lack = disassembly_open(&opened, module, annotation->view->search_dirs);
	struct disassembly *code = lack ? NULL : &opened;
	uint64_t next = 0, stop = 0;

	if (lack && annotation->nr_builds_missed++ < MAX_MISSING)
		view_warn(annotation->view, "no_binary", "cannot show the instructions of %s: %s",
			  module->path, lack);
	while (spot < end && !compare_builds(spot->module, module)) {
		struct spot sum = *spot;

		while (++spot < end && !compare_offsets(&sum, spot))
			sum.amount += spot->amount;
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
	disassembly_close(&opened);
	return spot;
}

static char *expand_tabs(const char *text)
{
	char *copy = xmalloc(TAB_WIDTH * strlen(text) + 1), *out = copy;

	for (; *text; text++) {
		do
			*out++ = (char)(*text == '\t' ? ' ' : *text);
		while (*text == '\t' && (out - copy) % TAB_WIDTH);
	}
	*out = '\0';
	return copy;
}

static void put_note(struct table *table, const void *row)
{
	const struct annotation *annotation = table->context;
	const struct note *note = row;
	const struct note *first = table->rows;
	bool text = table->view->format == VIEW_TEXT;
	char address[32] = "", *plain = expand_tabs(note->text ?: "");

	table_text(table, "kind", NULL, note->instruction ? "instruction" : "source");
	table_percent(table, "percent", "Percent",
		      note->amount || !text ? tally_percent(note->amount, annotation->amount) : NAN);
	if (note->amount || !text || table->titles)
		table_amount(table, "samples", profile_event_name(table->view->profile),
			     note->amount);
	else
		table_real(table, NULL, "", NAN, 0, "");
	table_source_line(table, note->file ?: "", note->line);
	if (note->instruction)
		snprintf(address, sizeof(address), "0x%" PRIx64, note->address);
	table_text(table, "address", text && first->instruction ? "Address" : NULL, address);
	table_text(table, "text", text && first->instruction ? "Instruction" : "Source",
		   table->object ? note->text : plain);
	free(plain);
}

static int find_spots(struct annotation *annotation, struct error *err)
{
	struct profile *profile = annotation->view->profile;
	const struct tally *tally = annotation->view->tally;
	uint64_t *amounts = xcalloc(profile->functions.count, sizeof(*amounts));
	int failed;

	for (size_t i = 0; i < tally->rows.count; i++)
		amounts[stack_leaf(profile, tally->rows.items[i].key)] +=
			tally->rows.items[i].samples[profile->main_event];
	failed = lookup_function(profile, annotation->view->function, amounts,
				 &annotation->function, err);
	annotation->amount = amounts[annotation->function];
	free(amounts);
	for (size_t i = 0; i < tally->rows.count && !failed; i++) {
		const struct tally_row *row = &tally->rows.items[i];
		const struct profile_location *location = &profile->locations.items[row->key];

		if (location->function == annotation->function && row->samples[profile->main_event])
			*array_push(&annotation->spots) = (struct spot){
				.module = &profile->modules.items[location->module],
				.symbol = profile_symbol_at(profile, location->module,
							    location->offset),
				.line = stack_leaf_line(profile, row->key),
				.offset = location->offset,
				.amount = row->samples[profile->main_event],
			};
	}
	return failed;
}

static void add_notes(struct annotation *annotation, int (*compare)(const void *, const void *),
		      const struct spot *(*add)(struct annotation *, const struct spot *,
						const struct spot *))
{
	const struct spot *spot = annotation->spots.items, *end = spot + annotation->spots.count;

	array_sort(annotation->spots.items, annotation->spots.count, sizeof(*spot), compare);
	while (spot < end)
		spot = add(annotation, spot, end);
}

static void write_notes(struct annotation *annotation)
{
	struct view *view = annotation->view;

	if (view->format == VIEW_TEXT && annotation->notes.count)
		putc('\n', view->out);
	table_write(&(struct table){
		.view = view, TABLE_ROWS(annotation->notes), .put = put_note, .whole = true,
		.context = annotation,
		.head = table_function_head(view, annotation->function, annotation->amount),
	});
	annotation->notes.count = 0;
}

static bool has_lines(const struct annotation *annotation)
{
	for (size_t i = 0; i < annotation->spots.count; i++) {
		if (annotation->spots.items[i].line->file[0])
			return true;
	}
	return false;
}

int annotate_write(struct view *view, struct error *err)
{
	struct annotation annotation = { .view = view };
	const char *name, *module;

	if (find_spots(&annotation, err))
		return -1;
	name = profile_function_name(view->profile, annotation.function);
	module = profile_function_module(view->profile, annotation.function);
	if (view->format == VIEW_TEXT)
		sheet_paragraph(view->out, "%s in %s has %.2f%% of %s.", name, module,
				tally_percent(annotation.amount, view->tally->whole),
				profile_event_name(view->profile));
	if (!annotation.amount)
		view_warn(view, "empty",
			  "%s has no samples of its own. 'sep -report callees' shows where its time went.",
			  name);
	else if (has_lines(&annotation))
		add_notes(&annotation, compare_lines, add_source);
	else
		view_warn(view, "no_lines",
			  "%s has no source lines. Build it with -g, or give a folder that has its debug file with -search-dir.",
			  module);
	if (view->format == VIEW_TEXT)
		write_notes(&annotation);
	if (annotation.amount)
		add_notes(&annotation, compare_offsets, add_code);
	write_notes(&annotation);
	free(annotation.spots.items);
	free(annotation.notes.items);
	return 0;
}
