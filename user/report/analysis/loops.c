// SPDX-License-Identifier: GPL-2.0
/* sep -report loops, or survey: a row for each loop of the source, with its parts beneath it. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "profile/stack.h"
#include "report/analysis/loops_findings.h"
#include "report/analysis/loops_trips.h"
#include "report/kinds.h"
#include "report/table.h"

#define MOST_FINDINGS		100
#define MOST_ON_A_TERMINAL	5

struct row {
	const struct survey_loop *loop;
	const struct survey_part *part;	/* the body, unless the row is of one part */
	uint64_t self, total;
};

TAGGED_ARRAY(rows, struct row);

static const char *const role_names[] = {
	[PART_BODY] = "body",
	[PART_PEEL] = "peel",
	[PART_REMAINDER] = "remainder",
	[PART_VERSION] = "version",
	[PART_SCALAR_VERSION] = "scalar version",
};

/* NAN unless the main event is a clock. */
static double seconds_of(const struct view *view, uint64_t amount)
{
	const struct tb7_event *event = view->profile->events.items + view->profile->main_event;

	if (!view->profile->events.count || (!event_counts_ns(event) && !event_is_timed(event)))
		return NAN;
	if (event_is_timed(event) || event_is_weighted(event))
		return (double)amount / 1e9;
	return (double)amount * (double)event->period / 1e9;
}

static void put_time(struct table *table, const struct row *row)
{
	const struct survey *survey = table->context;
	bool has_room = !table_is_narrow(table) && !isnan(seconds_of(table->view, 0));
	int decimals = table->view->format == VIEW_TEXT ? 3 : 6;

	table_percent(table, "percent", "Self", histogram_percent(row->self, survey->whole));
	table_percent(table, "total_percent", "Total",
		      histogram_percent(row->total, survey->whole));
	table_count(table, "samples", NULL, row->self);
	table_count(table, "total", NULL, row->total);
	table_real(table, "seconds", has_room ? "Self time" : NULL,
		   seconds_of(table->view, row->self), decimals, " s");
	table_real(table, "total_seconds", NULL, seconds_of(table->view, row->total), decimals, " s");
}

static void put_trips(struct table *table, const struct trips *trips)
{
	const struct survey *survey = table->context;
	double mean = trips_mean(trips);
	char text[32] = "";

	if (!isnan(mean))
		snprintf(text, sizeof(text), "%.*f", mean < 100 && mean != round(mean), mean);
	else if (trips->longest_seen)
		snprintf(text, sizeof(text), ">=%" PRIu64, trips->longest_seen);
	table_figure(table, survey->has_trips ? "Trips" : NULL, text);
	table_real(table, "trips", NULL, mean, 1, "");
	table_real(table, "longest_run_seen", NULL,
		   trips->longest_seen ? (double)trips->longest_seen : NAN, 0, "");
}

static void put_shape(struct table *table, const struct survey_part *part)
{
	const struct shape *shape = &part->shape;
	const struct mix *mix = &shape->mix;
	bool is_wide = !table_is_narrow(table);
	char width[32] = "scalar";

	if (shape->vector_bits)
		snprintf(width, sizeof(width), "%u-bit", shape->vector_bits);
	table_text(table, "kind", NULL, shape->vector_bits ? "vector" : "scalar");
	table_number(table, "vector_bits", NULL, shape->vector_bits);
	table_text(table, NULL, "Vector", width);
	table_text(table, "isa", "ISA", isa_name(shape->isa));
	table_text(table, "element", "Type", element_name(shape->element));
	put_trips(table, &part->trips);
	table_count(table, "instructions", is_wide ? "Insns" : NULL, mix->instructions);
	table_count(table, "vector_instructions", NULL, mix->vector);
	table_count(table, "loads", "Ld", mix->loads);
	table_count(table, "stores", "St", mix->stores);
	table_count(table, "arithmetic", is_wide ? "Arith" : NULL, mix->arithmetic);
	table_count(table, "divisions", is_wide ? "Div" : NULL, mix->divisions);
	table_count(table, "gathers", is_wide ? "Gath" : NULL, mix->gathers);
	table_count(table, "scatters", NULL, mix->scatters);
	table_count(table, "calls", is_wide ? "Call" : NULL, mix->calls);
	table_count(table, "branches", NULL, mix->branches);
	table_address(table, "address", NULL, part->address);
}

static void put_part(struct table *table, const void *item)
{
	const struct row *row = item;

	table_text(table, "part", NULL, role_names[row->part->role]);
	put_time(table, row);
	put_shape(table, row->part);
}

static void put_parts(struct table *table, const struct survey_loop *loop)
{
	struct rows __autofree rows = {};
	const struct survey *survey = table->context;
	char __autofree *names = NULL;

	array_for_each(index, &loop->parts) {
		const struct survey_part *part = &survey->parts.items[*index];

		*array_push(&rows) = (struct row){ loop, part, part->self, part->total };
		text_append(&names, ", ", "%s", role_names[part->role]);
	}
	table_text(table, "parts", NULL, names ?: "");
	if (table->object)
		table_json(table, "parts", table_rows_json(table->view, (struct table){
			TABLE_ROWS(rows), .put = put_part, .context = table->context, .whole = true,
		}));
	if (table->view->format != VIEW_TEXT || rows.count < 2 || table->grid.kept)
		return;
	array_for_each(row, &rows) {
		char __autofree *label = concat("  ", role_names[row->part->role], NULL);

		grid_end_row(&table->grid);
		for (size_t i = 0; i < 2 && !table_is_narrow(table); i++)
			table_text(table, NULL, "", "");
		put_part(table, row);
		table_text(table, NULL, "", label);
	}
}

static void put_optional(struct table *table, const char *key, const char *text)
{
	table_text(table, key, NULL, text ?: "");
	if (!text)
		table_json(table, key, json_null());
}

static void put_reasons(struct table *table, const struct survey_loop *loop)
{
	uint32_t bits = loop->id ? survey_causes(table->context, loop) : 0;
	const struct remark *remark = &loop->remark;
	char __autofree *names = NULL;
	json_t *list = json_array();

	for (enum cause cause = 0; cause < NR_CAUSES; cause++) {
		if (bits & CAUSE_BIT(cause)) {
			text_append(&names, " ", "%s", cause_key(cause));
			json_array_append_new(list, json_string(cause_key(cause)));
		}
	}
	table_text(table, "causes", NULL, names ?: "");
	table_json(table, "causes", list);
	put_optional(table, "compiler", remark->compiler);
	put_optional(table, "remark", remark->text);
	put_optional(table, "remark_record", remark->record);
}

/* The id of the loop around @loop, or 0. */
static uint32_t parent_of(const struct survey *survey, const struct survey_part *part)
{
	for (uint32_t own = part->loop; part->parent != NO_INDEX;) {
		part = &survey->parts.items[part->parent];
		if (part->loop != own)
			return survey->loops.items[part->loop].id;
	}
	return 0;
}

static void put_loop(struct table *table, const void *item)
{
	static const struct survey_loop no_loop = { .file = "", .inlined = "", .call_file = "" };
	static const struct survey_part no_part = { .parent = NO_INDEX };
	struct profile *profile = table->view->profile;
	const struct row *row = item;
	const struct survey_loop *loop = row->loop ?: &no_loop;
	const struct survey_part *body = row->part ?: &no_part;
	uint32_t parent = parent_of(table->context, body);
	char __autofree *within = parent ? xasprintf("%" PRIu32, parent) : xstrdup("");
	char __autofree *where = loop->file[0] ?
		xasprintf("%s:%" PRIu32, lbasename(loop->file), loop->line) :
		xasprintf("0x%" PRIx64, body->address);

	table_number(table, "id", table_is_narrow(table) ? NULL : "Loop", loop->id);
	table_number(table, "parent", NULL, parent);
	table_text(table, NULL, table_is_narrow(table) ? NULL : "In", within);
	table_number(table, "depth", NULL, loop->depth);
	put_time(table, row);
	put_shape(table, body);
	table_text(table, "file", NULL, loop->file);
	table_number(table, "line", NULL, loop->line);
	table_text(table, NULL, "Line", where);
	table_text(table, "module", table_is_narrow(table) ? NULL : "Module",
		   profile_function_module(profile, loop->function));
	table_name(table, "function", "Function", profile_function_name(profile, loop->function),
		   profile_is_script(profile, loop->function));
	table_text(table, "inlined_from", NULL, loop->inlined);
	table_text(table, "call_file", NULL, loop->call_file);
	table_number(table, "call_line", NULL, loop->call_line);
	put_reasons(table, loop);
	put_parts(table, loop);
}

static int compare_totals(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return compare_u64(b->total, a->total) ?: compare_u64(a->loop->depth, b->loop->depth) ?:
	       compare_u64(a->loop->id, b->loop->id);
}

/* Text has the findings above the table, and JSON beside the rows. Returns the table's head. */
static json_t *write_findings(struct view *view, const struct survey *survey)
{
	struct findings findings = { .found = json_array(), .missing = json_array() };
	bool is_text = view->format == VIEW_TEXT;
	json_t *head = table_head(view);

	survey_add_findings(survey, &findings, is_text && view_terminal(view).lines &&
			    !view->limit_chosen ? MOST_ON_A_TERMINAL : MOST_FINDINGS);
	if (is_text && !(view->columns && !strcmp(view->columns[0], "?"))) {
		findings_print(findings.missing, view);
		findings_print(findings.found, view);
		if (survey->ranking.count)
			putc('\n', view->out);
	}
	json_object_update_new(head, survey_shares(survey));
	json_object_set_new(head, "findings", findings.found);
	json_object_set_new(head, "missing", findings.missing);
	return head;
}

int loops_write(struct view *view, struct error *err)
{
	struct survey __cleanup(survey_free) survey = {};
	struct rows __autofree rows = {};

	if (survey_find(&survey, view, err))
		return -1;
	array_for_each(problem, &survey.problems)
		view_warn(view, "no_binary", "%s", *problem);
	array_for_each(index, &survey.ranking) {
		const struct survey_loop *loop = &survey.loops.items[*index];

		*array_push(&rows) =
			(struct row){ loop, survey_body(&survey, loop), loop->self, loop->total };
	}
	if (view->by_total)
		array_sort(rows.items, rows.count, sizeof(*rows.items), compare_totals);
	table_write(&(struct table){
		.view = view, TABLE_ROWS(rows), .put = put_loop, .context = &survey,
		.head = write_findings(view, &survey), .more_lines = 1,
	});
	return 0;
}
