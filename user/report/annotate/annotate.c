// SPDX-License-Identifier: GPL-2.0
/* The report annotate: one function's source and instructions, each with its samples. */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "profile/functions.h"
#include "profile/generated_code.h"
#include "profile/stack.h"
#include "report/annotate/annotation.h"
#include "report/kinds.h"
#include "report/source_files.h"
#include "report/table.h"

#define TAB_WIDTH	8
#define HOT_LINES	5
#define HOT_PARTS	3
#define LONGEST_PART	64	/* rows */
#define MAX_PARTS	100	/* with -limit */
#define LEAST_PERCENT	5	/* for a hot part, but for the first */
#define SHORT_LISTING	24	/* rows: it is its own hot part */
#define HEADING_ROWS	3	/* a blank line, a sentence and the titles */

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
	struct tb7_placement __autofree *placements = generated_placements(profile);

	array_for_each(row, &histogram->rows)
		amounts[stack_leaf(profile, row->key)] += row->samples[profile->main_event];
	if (find_function(profile, annotation->view->function, amounts, &annotation->function, err))
		return -1;
	annotation->is_script = profile_is_script(profile, annotation->function);
	annotation->amount = amounts[annotation->function];
	array_for_each(row, &histogram->rows) {
		const struct profile_location *location = &profile->locations.items[row->key];
		const struct tb7_placement *placement = &placements[row->key];

		if (stack_leaf(profile, row->key) == annotation->function &&
		    row->samples[profile->main_event])
			*array_push(&annotation->hits) = (struct hit){
				.module = &profile->modules.items[location->module],
				.symbol = profile_symbol_at(profile, location->module,
							    location->offset),
				.line = *stack_leaf_line(profile, row->key),
				.offset = placement->code ? placement->offset : location->offset,
				.amount = row->samples[profile->main_event],
				.code = placement->code,
			};
	}
	return 0;
}

static void warn_no_lines(const struct annotation *annotation)
{
	struct view *view = annotation->view;
	const char *module = profile_function_module(view->profile, annotation->function);
	const char *name = profile_function_name(view->profile, annotation->function);

	name = view_short_name(view, name);
	if (!annotation->hits.count)
		view_warn(view, "empty",
			  "%s has no samples of its own. 'sep -report callees' shows where its time went.",
			  name);
	else if (annotation->is_script)
		view_warn(view, "no_lines",
			  "%s has no source lines: its runtime keeps none for it.", name);
	else if (view->profile->functions.items[annotation->function].nr_others)
		view_warn(view, "no_lines",
			  "these functions were folded into one copy of their code, so it has no source lines of its own. Build with -fno-ipa-icf, and link without --icf.");
	else if (annotation->hits.items[0].module->kind == TB7_MODULE_FILE)
		view_warn(view, "no_lines",
			  "%s has no source lines. Build %s with -g, or give a folder that has its debug file with -search-dir.",
			  name, module);
	else if (module_in_kernel(annotation->hits.items[0].module) &&
		 annotation->hits.items[0].module->build_id[0] && !annotation->nr_codes_missed)
		view_warn(view, "no_lines",
			  "%s has no source lines. Install the kernel's debug package, or give a folder that has the debug file of %s with -search-dir.",
			  name, module);
}

static double percent_of(const struct annotation *annotation, uint64_t amount)
{
	return histogram_percent(amount, annotation->amount);
}

static void append_rows(struct annotated_rows *to, const struct annotated_rows *rows)
{
	array_for_each(row, rows)
		*array_push(to) = *row;
}

static size_t count_instructions(const struct annotation *annotation)
{
	size_t count = 0;

	array_for_each(listing, &annotation->listings)
		count += listing->rows.count;
	return count;
}

static struct hot_parts find_hot_parts(const struct annotation *annotation, size_t room)
{
	size_t limit = MIN(annotation->view->max_rows, MAX_PARTS);
	struct hot_parts parts =
		annotate_hot_parts(annotation, limit ?: HOT_PARTS, MIN(room, LONGEST_PART));

	while (!limit && parts.count > 1 &&
	       percent_of(annotation, parts.items[parts.count - 1].amount) < LEAST_PERCENT)
		parts.count--;
	return parts;
}

/* As text. It consumes @heading. */
static void write_section(struct annotation *annotation, char *heading,
			  const struct annotated_row *rows, size_t count)
{
	struct view *view = annotation->view;

	if (count) {
		putc('\n', view->out);
		grid_paragraph(view->out, "%s:", heading);
		table_write(&(struct table){
			view, rows, count, sizeof(*rows), put_row, annotation, .whole = true });
	}
	free(heading);
}

/* The first part is written even if it does not fit in @room rows. */
static void write_hot(struct annotation *annotation, bool with_parts, size_t room)
{
	struct hot_parts __autofree parts = {};
	struct annotated_rows __autofree lines = {};
	size_t used;

	append_rows(&lines, &annotation->source);
	annotate_keep_hottest(&lines, annotation->view->max_rows ?: HOT_LINES);
	write_section(annotation, xstrdup("Hottest lines"), lines.items, lines.count);
	used = lines.count ? HEADING_ROWS + lines.count : 0;
	if (with_parts)
		parts = find_hot_parts(annotation, room - MIN(room, used + HEADING_ROWS));
	array_for_each(part, &parts) {
		used += HEADING_ROWS + part->count;
		if (part != parts.items && used > room)
			break;
		write_section(annotation,
			      xasprintf("Hot part %zu, with %.2f%% of the function",
					(size_t)(part - parts.items) + 1,
					percent_of(annotation, part->amount)),
			      part->rows, part->count);
	}
}

static void write_listings(struct annotation *annotation)
{
	size_t count = annotation->listings.count;

	for (size_t i = 0; i < count; i++) {
		const struct listing *listing = &annotation->listings.items[i];
		char __autofree *copy = count == 1 ? xstrdup("") :
					xasprintf(" of copy %zu of %zu, with %.2f%%", i + 1, count,
						  percent_of(annotation, listing->amount));

		write_section(annotation, concat("Instructions", copy, NULL), listing->rows.items,
			      listing->rows.count);
	}
}

static void write_introduction(struct annotation *annotation)
{
	struct view *view = annotation->view;
	uint64_t unlisted = annotation->amount;
	const char *origin = NULL;

	grid_paragraph(view->out, "%s in %s has %.2f%% of %s.",
		       view_function_name(view, annotation->function),
		       profile_function_module(view->profile, annotation->function),
		       histogram_percent(annotation->amount, view->histogram->whole),
		       profile_event_name(view->profile));
	array_for_each(listing, &annotation->listings) {
		if (listing->origin && (!origin || strcmp(origin, listing->origin) != 0))
			grid_paragraph(view->out, "Its instructions are %s.", listing->origin);
		origin = listing->origin ?: origin;
		unlisted -= listing->amount;
	}
	if (unlisted && annotation->listings.count)
		grid_paragraph(view->out,
			       "%.2f%% of it has lines alone: that was interpreted, in the runtime's own code, or in code that was not kept.",
			       percent_of(annotation, unlisted));
}

/* On a terminal, a whole listing would scroll the hot parts away. */
static void write_text(struct annotation *annotation)
{
	struct view *view = annotation->view;
	size_t instructions = count_instructions(annotation);
	size_t all = annotation->source.count + instructions;
	size_t room = view->max_rows ? SIZE_MAX : table_limit(view, SIZE_MAX);
	bool is_whole = !view->max_rows && all + HOT_LINES + 2UL * HEADING_ROWS <= room;

	write_introduction(annotation);
	write_hot(annotation, !is_whole || instructions > SHORT_LISTING, room);
	if (is_whole) {
		write_section(annotation, xstrdup("Source"), annotation->source.items,
			      annotation->source.count);
		write_listings(annotation);
	} else if (!view->max_rows) {
		fprintf(view->out, "\n-limit 0 shows all %s rows.\n", with_commas(all));
	}
}

static json_t *json_of_parts(const struct annotation *annotation)
{
	struct hot_parts __autofree parts = find_hot_parts(annotation, SIZE_MAX);
	json_t *list = json_array();

	array_for_each(part, &parts)
		json_append(list, "{s:o,s:o,s:o}",
			    "first", json_sprintf("0x%" PRIx64, part->rows[0].address),
			    "last", json_sprintf("0x%" PRIx64, part->rows[part->count - 1].address),
			    "samples", json_of_count(part->amount));
	return list;
}

static void write_data(struct annotation *annotation)
{
	struct view *view = annotation->view;
	json_t *head = table_function_head(view, annotation->function, annotation->amount);
	struct annotated_rows __autofree instructions = {};

	json_object_set_new(head, "hot_parts", json_of_parts(annotation));
	array_for_each(listing, &annotation->listings)
		append_rows(&instructions, &listing->rows);
	if (view->max_rows) {
		annotate_keep_hottest(&annotation->source, view->max_rows);
		annotate_keep_hottest(&instructions, view->max_rows);
	}
	append_rows(&annotation->source, &instructions);
	table_write(&(struct table){
		.view = view, TABLE_ROWS(annotation->source), .put = put_row, .whole = true,
		.context = annotation, .head = head,
	});
}

int annotate_write(struct view *view, struct error *err)
{
	struct annotation annotation = { .view = view };

	if (find_hits(&annotation, err))
		return -1;
	annotate_instructions(&annotation);
	array_for_each(hit, &annotation.hits)
		annotation.has_lines |= !!hit->line.file[0];
	if (annotation.has_lines)
		annotate_source(&annotation);
	else
		warn_no_lines(&annotation);
	if (view->format == VIEW_TEXT)
		write_text(&annotation);
	else
		write_data(&annotation);
	array_for_each(listing, &annotation.listings)
		free(listing->rows.items);
	free(annotation.listings.items);
	free(annotation.source.items);
	free(annotation.hits.items);
	return 0;
}
