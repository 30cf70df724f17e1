// SPDX-License-Identifier: GPL-2.0
/* Why most of a file's cut stacks are cut, and what would make them whole on its engine. */
#include "report/cut_stacks.h"

#include "base/text.h"

/* The percentages of cut stacks that are worth a warning. */
#define NOTABLE		5
#define NOTABLE_WITH_FP	50

#define LARGER_THAN_COPY	"Most are larger than the copy that was taken."
#define USE_G			"Collect with -g instead of -stacks copy"
#define RING_FILLING \
	"Copies shrink while the ring is filling up: raise -buffer-size, and -stack-size if you lowered it."
#define STILL_LOADING \
	"Stacks are copied only until sep has loaded their code's rules, so a longer collection has fewer such."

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

	if (profile_is_imported(profile))
		return cause == TB7_CUT_SMALL_COPY ? "Record with --call-graph dwarf,65528." :
						     "'sep -start -g' needs no copy.";
	if (cause == TB7_CUT_SMALL_COPY && has_notice(profile, "short_stacks"))
		return "Raise 'ulimit -l'.";
	if (cause == TB7_CUT_SMALL_COPY && strcmp(run->stack_method, "copy") != 0)
		return RING_FILLING;
	if (cause == TB7_CUT_SMALL_COPY || (cause == TB7_CUT_LARGE_COPY && !driverless))
		return "Collect with a larger -stack-size.";
	if (strcmp(run->stack_method, "copy") != 0)
		return STILL_LOADING;
	if (!run->copy_reason[0])
		return driverless ? USE_G ", as root or through the driver." : USE_G ".";
	return driverless ? "Collect through the driver, which needs no copy." : NULL;
}

static char *explain(const struct profile *profile, enum tb7_cut_cause cause)
{
	const char *why = explanations[cause], *remedy = NULL, *reason = "";

	if (cause == TB7_CUT_SMALL_COPY || cause == TB7_CUT_LARGE_COPY ||
	    cause == TB7_CUT_NOT_COPIED) {
		remedy = remedy_for_copy(profile, cause);
		reason = profile->run.copy_reason;
	}
	return concat(why ? " " : "", why ?: "", remedy ? " " : "", remedy ?: "",
		      *reason ? " They were copied because " : NULL, reason, ".", NULL);
}

char *cut_stacks_warning(const struct profile *profile, const struct histogram *histogram)
{
	double percent = histogram_percent(histogram->cut, histogram->stacks);
	char __autofree *explanation = NULL;

	if (!strcmp(profile->run.stacks, "fp") && percent > NOTABLE_WITH_FP)
		return xasprintf("%.0f%% of the stacks are cut short, most likely in code without frame pointers, so outer callers have too little time. %s",
				 percent,
				 profile_is_imported(profile) ? "Record with --call-graph dwarf." :
								"Collect with -g (-stacks dwarf).");
	if (strcmp(profile->run.stacks, "dwarf") != 0 || percent <= NOTABLE)
		return NULL;
	explanation = explain(profile, commonest_cause(histogram));
	return xasprintf("%.0f%% of the stacks are cut short, so outer callers have too little time.%s",
			 percent, explanation);
}
