// SPDX-License-Identifier: GPL-2.0
/* The report annotate: one function's source and instructions, each with its samples. */
#include <inttypes.h>
#include <math.h>

#include "output/annotation.h"
#include "output/table.h"
#include "profile/lookup.h"
#include "profile/stack.h"

#define TAB_WIDTH 8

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
	double percent = tally_percent(note->amount, annotation->amount);
	char address[32] = "", *plain = expand_tabs(note->text ?: "");

	table_text(table, "kind", NULL, note->instruction ? "instruction" : "source");
	table_percent(table, "percent", "Percent", note->amount || !text ? percent : NAN);
	if (note->amount || !text || table->titles)
		table_amount(table, "samples", profile_event_name(table->view->profile),
			     note->amount);
	else
		table_real(table, NULL, "", NAN, 0, "");
	if (annotation->has_lines || !text)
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

		if (stack_leaf(profile, row->key) == annotation->function &&
		    row->samples[profile->main_event])
			*array_push(&annotation->spots) = (struct spot){
				.module = &profile->modules.items[location->module],
				.symbol = profile_symbol_at(profile, location->module,
							    location->offset),
				.line = stack_leaf_line(profile, row->key),
				.offset = location->offset,
				.amount = row->samples[profile->main_event],
			};
	}
	for (size_t i = 0; i < annotation->spots.count; i++)
		annotation->has_lines |= !!annotation->spots.items[i].line->file[0];
	return failed;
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
	if (!annotation.spots.count)
		view_warn(view, "empty",
			  "%s has no samples of its own. 'sep -report callees' shows where its time went.",
			  name);
	else if (annotation.has_lines)
		annotation_add_source(&annotation);
	else if (view->profile->functions.items[annotation.function].nr_others)
		view_warn(view, "no_lines",
			  "these functions were folded into one copy of their code, so it has no source lines of its own. Build with -fno-ipa-icf, and link without --icf.");
	else if (annotation.spots.items[0].module->kind == TB7_MODULE_FILE)
		view_warn(view, "no_lines",
			  "%s has no source lines. Build %s with -g, or give a folder that has its debug file with -search-dir.",
			  name, module);
	if (view->format == VIEW_TEXT)
		write_notes(&annotation);
	if (annotation.spots.count)
		annotation_add_code(&annotation);
	write_notes(&annotation);
	free(annotation.spots.items);
	free(annotation.notes.items);
	return 0;
}
