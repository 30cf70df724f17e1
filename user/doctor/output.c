// SPDX-License-Identifier: GPL-2.0
/* A diagnosis as text and as JSON. */
#include "doctor/doctor.h"
#include "format/grid.h"
#include "format/json.h"

static const struct {
	const char *name, *label;
	enum grid_style style;
} levels[] = {
	[FINDING_OK] = { "ok", "ok", GRID_PLAIN },
	[FINDING_NOTE] = { "note", "note", GRID_PLAIN },
	[FINDING_WARN] = { "warn", "WARN", GRID_WARM },
	[FINDING_FAIL] = { "fail", "FAIL", GRID_HOT },
};

/* The cells before the first line of @text have been given. */
static void put_lines(struct grid *grid, const char *prefix, const char *text)
{
	char __autofree *lines = concat(prefix, text, NULL);

	for (char *rest = lines; rest;) {
		grid_text(grid, strsep(&rest, "\n"));
		grid_end_row(grid);
		for (int i = 0; rest && i < 2; i++)
			grid_text(grid, "");
	}
}

static void fill(struct grid *grid, void *context)
{
	const struct diagnosis *diagnosis = context;

	grid->wrap = true;
	array_for_each(finding, &diagnosis->findings) {
		grid->style = levels[finding->level].style;
		grid_text(grid, levels[finding->level].label);
		grid->style = GRID_PLAIN;
		grid_text(grid, finding->id);
		put_lines(grid, "", finding->text);
		if (!finding->remedy)
			continue;
		grid_text(grid, "");
		grid_text(grid, "");
		put_lines(grid, "Remedy: ", finding->remedy);
	}
}

void diagnosis_write_text(const struct diagnosis *diagnosis, FILE *out)
{
	unsigned int nr_warnings = 0;

	grid_write(out, terminal_of(out), fill, (void *)diagnosis);
	array_for_each(finding, &diagnosis->findings)
		nr_warnings += finding->level == FINDING_WARN;
	if (diagnosis_status(diagnosis))
		return;
	fputs("\nsep can sample here", out);
	if (nr_warnings)
		fprintf(out, ", with %u warning%s", nr_warnings, nr_warnings > 1 ? "s" : "");
	fputs(".\n", out);
}

static json_t *json_of_trial(const struct trial *trial)
{
	if (!trial->engine)
		return json_null();
	return json_pack("{s:o,s:o,s:o,s:o,s:o,s:o}", "engine", json_of_text(trial->engine),
			 "event", json_of_optional(trial->event ?: ""),
			 "stack_method", json_of_optional(trial->stack_method ?: ""),
			 "samples", json_of_count(trial->samples),
			 "named", json_of_count(trial->named), "lost", json_of_count(trial->lost));
}

void diagnosis_write_json(const struct diagnosis *diagnosis, FILE *out)
{
	enum status status = diagnosis_status(diagnosis);
	json_t *checks = json_array();

	array_for_each(finding, &diagnosis->findings)
		json_append(checks, "{s:s,s:s,s:o,s:o}", "id", finding->id,
			    "level", levels[finding->level].name,
			    "text", json_of_text(finding->text),
			    "remedy", json_of_optional(finding->remedy ?: ""));
	json_print(json_pack("{s:s,s:b,s:i,s:o,s:o}", "version", SEP_VERSION,
			     "can_sample", !status, "status", status, "checks", checks,
			     "trial", json_of_trial(&diagnosis->facts.trial)), 2, out);
	fputc('\n', out);
}
