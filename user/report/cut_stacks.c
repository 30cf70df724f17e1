// SPDX-License-Identifier: GPL-2.0
/* Why most of a file's cut stacks are cut, and what would make them whole on its engine. */
#include "report/cut_stacks.h"

#include "base/text.h"
#include "runtime/runtime.h"

/* The percentages of cut stacks that are worth a warning. */
#define NOTABLE		5
#define NOTABLE_WITH_FP	50

#define LARGER_THAN_COPY "Most are larger than the copy that was taken."

static const char *const explanations[TB7_NR_CUT_CAUSES] = {
	[TB7_CUT_SMALL_COPY] = LARGER_THAN_COPY,
	[TB7_CUT_LARGE_COPY] = LARGER_THAN_COPY,
	[TB7_CUT_NOT_COPIED] =
		"Most go on where a copy does not reach: on another stack, or past a page that was never touched.",
	[TB7_CUT_LIMIT] = "Most have more frames than sep keeps, or are larger than any copy.",
	[TB7_CUT_NO_RULE] =
		"Most end in code that has neither unwind tables nor a frame pointer. Build it with -fasynchronous-unwind-tables, or add CFI directives to its assembly.",
	[TB7_CUT_NO_FILE] =
		"Most end in a file that sep could not read. Leave it readable and unchanged during the collection, or build it with -fno-omit-frame-pointer.",
	[TB7_CUT_GENERATED] = "Most end in generated code that keeps no frame pointer.",
};

static enum tb7_cut_cause commonest_cause(const struct histogram *histogram)
{
	enum tb7_cut_cause best = TB7_CUT_UNKNOWN;

	for (int cause = 0; cause < TB7_NR_CUT_CAUSES; cause++) {
		if (histogram->cut_by_cause[cause] > histogram->cut_by_cause[best])
			best = cause;
	}
	return best;
}

static bool has_notice(const struct profile *profile, const char *code)
{
	array_for_each(notice, &profile->notices) {
		if (!strcmp(notice->code, code))
			return true;
	}
	return false;
}

/* What makes the stacks whole that a copy does not hold, or NULL. */
static const char *remedy_for_copy(const struct profile *profile, enum tb7_cut_cause cause)
{
	const struct tb7_run *run = &profile->run;
	bool driverless = !strcmp(run->engine, "driverless");

	if (cause == TB7_CUT_SMALL_COPY && has_notice(profile, "short_stacks"))
		return "Raise 'ulimit -l'.";
	if (cause == TB7_CUT_SMALL_COPY || (cause == TB7_CUT_LARGE_COPY && !driverless))
		return "Collect with a larger -stack-size.";
	if (strcmp(run->stack_method, "copy") != 0)
		return "Stacks are copied only until sep has loaded their code's rules, so a longer collection has fewer such.";
	if (!run->copy_reason[0])
		return driverless ? "Collect with -g instead of -stacks copy, as root or through the driver." :
				    "Collect with -g instead of -stacks copy.";
	return driverless ? "Collect through the driver, which needs no copy." : NULL;
}

static const char *remedy_for_generated_code(const struct profile *profile)
{
	for (const struct runtime_ops *const *ops = runtime_table; *ops; ops++) {
		array_for_each(module, &profile->modules) {
			if ((*ops)->frame_pointer_hint && (*ops)->recognize(lbasename(module->path)))
				return (*ops)->frame_pointer_hint;
		}
	}
	return NULL;
}

static void warn_unwound(struct view *view, double percent)
{
	enum tb7_cut_cause cause = commonest_cause(view->histogram);
	const char *why = explanations[cause], *remedy = NULL, *reason = "";

	if (cause == TB7_CUT_SMALL_COPY || cause == TB7_CUT_LARGE_COPY ||
	    cause == TB7_CUT_NOT_COPIED) {
		remedy = remedy_for_copy(view->profile, cause);
		reason = view->profile->run.copy_reason;
	} else if (cause == TB7_CUT_GENERATED) {
		remedy = remedy_for_generated_code(view->profile);
	}
	view_warn(view, "cut_stacks",
		  "%.0f%% of the stacks are cut short, so outer callers have too little time.%s%s%s%s%s%s%s",
		  percent, why ? " " : "", why ?: "", remedy ? " " : "", remedy ?: "",
		  *reason ? " They were copied because " : "", reason, *reason ? "." : "");
}

void warn_cut_stacks(struct view *view)
{
	double percent = histogram_percent(view->histogram->cut, view->histogram->stacks);
	const char *stacks = view->profile->run.stacks;

	if (!strcmp(stacks, "fp") && percent > NOTABLE_WITH_FP)
		view_warn(view, "cut_stacks",
			  "%.0f%% of the stacks are cut short, most likely in code without frame pointers, so outer callers have too little time. Collect with -g (-stacks dwarf).",
			  percent);
	else if (!strcmp(stacks, "dwarf") && percent > NOTABLE)
		warn_unwound(view, percent);
}
