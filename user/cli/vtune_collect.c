// SPDX-License-Identifier: GPL-2.0
#include "cli/vtune_collect.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"
#include "cli/vtune_names.h"
#include "metrics/metrics.h"

#define LEAST_STACK_SIZE 1024U

static int begin_collection(struct translation *line, const struct typed *typed,
			    const char *analysis, const char *abbreviation, struct error *err)
{
	if (line->abbreviation)
		return error_set(err, STATUS_USAGE, "'-%s' is given twice. Give it once.",
				 typed->name);
	line->analysis = analysis;
	line->abbreviation = abbreviation;
	translation_add(line, "-start", NULL);
	return analysis ? translation_add(line, "-atype", analysis) : 0;
}

int vtune_collect(struct translation *line, const struct typed *typed, struct error *err)
{
	const struct vtune_analysis *analysis = vtune_analysis_find(typed->value, err);

	if (!analysis)
		return -1;
	if (!strcmp(analysis->name, "tripcounts") && !translation_find(line, OPT_LBR))
		translation_add(line, "-lbr", "no_filter:usr");
	return begin_collection(line, typed, analysis->ours, analysis->abbreviation, err);
}

int vtune_collect_with(struct translation *line, const struct typed *typed, struct error *err)
{
	int by_clock = translation_keyword(typed, err);

	if (by_clock < 0)
		return -1;
	line->knobs.by_clock |= by_clock;
	return begin_collection(line, typed, by_clock ? "hotspots" : NULL,
				by_clock ? "runss" : "runsa", err);
}

int vtune_command(struct translation *line, const struct typed *typed,
		  struct error *err __attribute__((unused)))
{
	const char *name = option_table[vtune_command_of(typed->value)].names[0];

	return translation_add(line, translation_keep(line, "-%s", name), NULL);
}

int vtune_finalization(struct translation *line, const struct typed *typed, struct error *err)
{
	if (translation_keyword(typed, err) < 0)
		return -1;
	if (line->command == CMD_START &&
	    (keyword_is("deferred", typed->value) || keyword_is("none", typed->value)))
		translation_add(line, "-no-auto-finalize", NULL);
	return 0;
}

int vtune_runtime_mode(struct translation *line, const struct typed *typed, struct error *err)
{
	int mode = translation_keyword(typed, err);

	if (mode)
		return MIN(mode, 0);
	translation_note(line, "the file keeps Python's, Java's and JavaScript's frames too. Give -native to each report.");
	return translation_add(line, "-native", NULL);
}

int vtune_pass_thru(struct translation *line, const struct typed *typed, struct error *err)
{
	if (fnmatch("--@(no-altstack|profiling-signal[= ]+([0-9]))", typed->value, FNM_EXTMATCH))
		return error_set(err, STATUS_USAGE,
				 "cannot pass %s through: sep puts nothing into the program. Leave -run-pass-thru out.",
				 quoted(typed->value));
	return translation_note(line, "-run-pass-thru=%s is not needed: %s.", typed->value,
				option_table[typed->id].help);
}

static int refuse_leaving_out(const struct typed *typed, struct error *err)
{
	return error_set(err, STATUS_USAGE,
			 "sep samples every child of its target, so the result would hold what -%s leaves out. Drop it, and report with -process NAME or -filter process!=NAME.",
			 typed->name);
}

int vtune_children(struct translation *line __attribute__((unused)), const struct typed *typed,
		   struct error *err)
{
	return typed->name[0] == 'n' ? refuse_leaving_out(typed, err) : 0;
}

/* Scripts exempt single helpers, such as ldconfig, that VTune cannot inject itself into. */
int vtune_strategy(struct translation *line, const struct typed *typed, struct error *err)
{
	char __autofree *rules = xstrdup(typed->value);

	for (char *rest = rules; rest;) {
		char *modes = strsep(&rest, ",");
		const char *name = strsep(&modes, ":");

		if (!modes || !strcasestr(modes, "notrace"))
			continue;
		if (!name[0])
			return refuse_leaving_out(typed, err);
		translation_note(line, "-strategy has no effect: %s and its children are sampled too. A report leaves it out with -filter process!=NAME.",
				 quoted(name));
	}
	return 0;
}

int vtune_ring_buffer(struct translation *line, const struct typed *typed,
		      struct error *err __attribute__((unused)))
{
	if (line->collects && !strcmp(typed->value, "0"))
		return 0;
	return translation_add(line, "-ring-buffer", typed->value);
}

int vtune_duration(struct translation *line, const struct typed *typed,
		   struct error *err __attribute__((unused)))
{
	return translation_add(line, translation_keep(line, "-%s", typed->name),
			       keyword_is("unlimited", typed->value) ? "0" : typed->value);
}

int vtune_data_limit(struct translation *line, const struct typed *typed,
		     struct error *err __attribute__((unused)))
{
	uint64_t number;

	if (!line->collects || !parse_decimal(typed->value, &number))
		return translation_add(line, "-data-limit", typed->value);
	return number ? translation_add(line, "-data-limit",
					translation_keep(line, "%sM", typed->value)) : 0;
}

/* With -resume-after, the pause is a delay, which the program's own ITT calls may still end. */
int vtune_start_paused(struct translation *line, const struct typed *typed,
		       struct error *err __attribute__((unused)))
{
	if (!translation_find(line, OPT_VTUNE_RESUME))
		return translation_add(line, translation_keep(line, "-%s", typed->name), NULL);
	return translation_launches(line) ? translation_add(line, "-itt", NULL) : 0;
}

/* Whether the line, as rewritten so far, takes stacks by unwind tables. */
static bool unwinds(const struct translation *line)
{
	const struct typed *named = translation_find(line, OPT_ANALYSIS);
	const struct analysis *analysis = analysis_find(line->analysis ?: named ? named->value : "");

	if (line->knobs.stacks)
		return line->knobs.stacks == STACKS_ON && !line->knobs.by_branches;
	return translation_find(line, OPT_DWARF) || (analysis && analysis->stacks == STACKS_DWARF);
}

int vtune_add_analysis(struct translation *line, struct error *err __attribute__((unused)))
{
	const struct knobs *knobs = &line->knobs;
	uint64_t size = MIN(MAX(knobs->stack_size, LEAST_STACK_SIZE), SEP_MAX_STACK_SIZE);

	if (knobs->by_clock)
		translation_add(line, "-no-pmu", NULL);
	if (knobs->stacks == STACKS_OFF)
		translation_add(line, "-stacks", "none");
	else if (knobs->stacks && knobs->by_branches)
		translation_add(line, "-lbr", "call_stack:usr");
	else if (knobs->stacks)
		translation_add(line, "-g", NULL);
	if (!knobs->stack_size)
		return 0;
	if (!unwinds(line))
		return translation_note(line, "the knob stack-size has no effect: no stacks are copied.");
	return translation_add(line, "-stack-size", translation_keep(line, "%" PRIu64, size));
}
