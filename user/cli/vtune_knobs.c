// SPDX-License-Identifier: GPL-2.0
/* VTune's -knob and -report-knob. */
#include <fnmatch.h>

#include "base/text.h"
#include "cli/translation.h"

#define SHORTEST_INTERVAL_NS	10000
/* A knob this like one that has a meaning is taken to be a slip: see keyword_likeness(). */
#define SLIP			2

struct setting;

struct knob {
	const char *name;
	int (*set)(struct translation *line, const struct setting *setting, struct error *err);
	const char *values;	/* with | between them; NULL for any */
	const char *words;	/* for @set */
};

struct setting {
	const struct knob *knob;
	const char *value;
	int index;		/* of @value in the knob's values */
};

#define BOOLEAN "false|true"
#define DETAILS "hotspots-sampling|stack-sampling|stack-and-callcount|stack-call-and-tripcount"

static int set_mode(struct translation *line, const struct setting *setting,
		    struct error *err __attribute__((unused)))
{
	line->knobs.by_clock = setting->index;
	return 0;
}

/* The first value is without stacks, and any after the second also counts calls. */
static int set_stacks(struct translation *line, const struct setting *setting,
		      struct error *err __attribute__((unused)))
{
	line->knobs.stacks = setting->index ? STACKS_ON : STACKS_OFF;
	if (setting->index > 1)
		translation_note(line, "the knob %s gives stacks, but no counts of calls or loops.",
				 setting->knob->name);
	return 0;
}

static int set_stack_type(struct translation *line, const struct setting *setting,
			  struct error *err __attribute__((unused)))
{
	line->knobs.by_branches = keyword_is("lbr", setting->value);
	return 0;
}

static int set_stack_size(struct translation *line, const struct setting *setting,
			  struct error *err)
{
	if (parse_size(setting->value, &line->knobs.stack_size))
		return 0;
	return error_set(err, STATUS_USAGE,
			 "bad size %s for the knob stack-size. Give bytes, or 0 for whole stacks.",
			 quoted(setting->value));
}

/* As in VTune, it multiplies every period, and those are for 1 ms by default. */
static int set_interval(struct translation *line, const struct setting *setting, struct error *err)
{
	uint64_t ns;

	if (parse_decimal(setting->value, &ns))
		ns /= 1000;
	else if (!parse_seconds(setting->value, &ns))
		ns = 0;
	if (ns < SHORTEST_INTERVAL_NS || ns > NSEC_PER_SEC)
		return error_set(err, STATUS_USAGE,
				 "bad time %s for the knob sampling-interval. Give 0.01 to 1000 milliseconds.",
				 quoted(setting->value));
	return translation_add(line, "-sam",
			       translation_keep(line, "%.9g", (double)ns / NSEC_PER_MSEC));
}

static int set_events(struct translation *line, const struct setting *setting, struct error *err)
{
	if (!strcmp(setting->value, "?"))
		return error_set(err, STATUS_USAGE, "'sep -el' lists the events for event-config.");
	return translation_add(line, "-ec", setting->value);
}

static int set_event_mode(struct translation *line, const struct setting *setting,
			  struct error *err __attribute__((unused)))
{
	if (setting->index)
		translation_add(line, setting->index == 1 ? "-all-user" : "-all-kernel", NULL);
	return 0;
}

static int set_option(struct translation *line, const struct setting *setting,
		      struct error *err __attribute__((unused)))
{
	return setting->index ? translation_add(line, setting->knob->words, NULL) : 0;
}

static int set_tasks(struct translation *line, const struct setting *setting, struct error *err)
{
	if (translation_launches(line) || !setting->index)
		return set_option(line, setting, err);
	return translation_note(line, "the knob %s has no effect: ITT calls are served only for a launched program.",
				setting->knob->name);
}

static int set_bins(struct translation *line, const struct setting *setting,
		    struct error *err __attribute__((unused)))
{
	return translation_add(line, "-bins", setting->value);
}

/* Its values, if it has any, are what sep does anyway. */
static int refuse_others(struct translation *line __attribute__((unused)),
			 const struct setting *setting, struct error *err)
{
	if (setting->knob->words[0] == '=' && keyword_is(setting->knob->words + 1, setting->value))
		return 0;
	return error_set(err, STATUS_USAGE,
			 "the knob %s is %s, and a result that ignored it would pass for something that it is not. %s",
			 setting->knob->name, quoted(setting->value),
			 setting->knob->words[0] == '=' ? "Leave it out." : setting->knob->words);
}

static const struct knob collection_knobs[] = {
	{ "sampling-mode", .set = set_mode, .values = "hw|sw" },
	{ "sampling-and-waits", .set = set_mode, .values = "hw|sw" },
	{ "sampling-interval", .set = set_interval },
	{ "enable-stack-collection", .set = set_stacks, .values = BOOLEAN },
	{ "cpu-samples-mode", .set = set_stacks, .values = "nostack|stack" },
	{ "collection-detail", .set = set_stacks, .values = DETAILS },
	{ "stack-type", .set = set_stack_type, .values = "software|software_lbr|lbr" },
	{ "stack-size", .set = set_stack_size },
	{ "event-config", .set = set_events },
	{ "event-mode", .set = set_event_mode, .values = "all|user|os" },
	{ "enable-user-tasks", .set = set_tasks, .values = BOOLEAN, .words = "-itt" },
	{ "enable-driverless-collection", .set = set_option, .values = BOOLEAN,
	  .words = "-engine=driverless" },
	{}
};

static const struct knob report_knobs[] = {
	{ "show-issues", .set = set_option, .values = "true|false", .words = "-no-findings" },
	{ "bin-count", .set = set_bins },
	{ "column-by", .set = refuse_others, .words = "=CPUTime" },
	{ "group-by", .set = refuse_others, .words = "Report each -thread or -process by itself." },
	{ "start", .set = refuse_others, .words = "Give -from." },
	{ "end", .set = refuse_others, .words = "Give -to." },
	{}
};

/* Why a knob has no effect, by a pattern for its name. */
static const char *const reasons[][2] = {
	{ "*bandwidth*", "sep has no uncore events, so it measures no bandwidth" },
	{ "*openmp*", "OpenMP's regions show only as their functions" },
	{ "*mem-object*", "loads are told apart by cache line and mapping, and not by object" },
	{ "*@(call-count|trip-count|loops)*", "sep counts no calls or loops" },
	{ "*gpu*", "sep samples only CPUs" },
	{ "*@(waits|signals|context-switches)*", "waits are taken by the analysis threading" },
	{ "*@(frontend|speculation|-bound|retiring)*", "the first top-down level is taken whole" },
	{ "*", "sep has nothing like it" },
};

static int find_value(const struct knob *knob, const char *value, struct error *err)
{
	static const char *const synonyms[][2] = {
		{ "1", "true" }, { "on", "true" }, { "yes", "true" },
		{ "0", "false" }, { "off", "false" }, { "no", "false" }, {}
	};
	int synonym = keywords_index(&(struct keywords)KEYWORDS_OF("", synonyms), value);
	char __autofree *values = xstrdup(knob->values);
	char __autofree *what = concat("value for ", knob->name, ":", NULL);
	struct word_list __autofree list = {};

	for (char *rest = values; rest;)
		word_list_add(&list, strsep(&rest, "|"));
	if (synonym >= 0 && strstr(knob->values, "true"))
		value = synonyms[synonym][1];
	return keywords_find(&(struct keywords){ what, list.items, sizeof(*list.items) }, value,
			     err);
}

static int pass_over(struct translation *line, const struct knob *knobs, const char *name,
		     struct error *err)
{
	size_t i = 0;

	for (; knobs->name; knobs++)
		if (keyword_likeness(knobs->name, name) >= SLIP)
			return error_set(err, STATUS_USAGE,
					 "unknown knob %s. Did you mean %s? To ignore that would falsify the result.",
					 quoted(name), knobs->name);
	while (i + 1 < ARRAY_SIZE(reasons) &&
	       fnmatch(reasons[i][0], name, FNM_EXTMATCH | FNM_CASEFOLD))
		i++;
	return translation_note(line, "the knob %s has no effect: %s.", quoted(name),
				reasons[i][1]);
}

static int turn(struct translation *line, const struct knob *knobs, const struct typed *typed,
		struct error *err)
{
	char __autofree *name = xstrndup(typed->value, strcspn(typed->value, "="));
	int index = keywords_index(&(struct keywords){ "knob", knobs, sizeof(*knobs) }, name);
	struct setting setting = { .value = typed->value + strlen(name) };

	if (!name[0] || !*setting.value++)
		return error_set(err, STATUS_USAGE,
				 "-%s %s is not a setting. Give NAME=VALUE, without spaces.",
				 typed->name, quoted(typed->value));
	if (index < 0)
		return pass_over(line, knobs, name, err);
	setting.knob = &knobs[index];
	if (setting.knob->values)
		setting.index = find_value(setting.knob, setting.value, err);
	return setting.index < 0 ? -1 : setting.knob->set(line, &setting, err);
}

int vtune_knob(struct translation *line, const struct typed *typed, struct error *err)
{
	return turn(line, collection_knobs, typed, err);
}

int vtune_report_knob(struct translation *line, const struct typed *typed, struct error *err)
{
	return turn(line, report_knobs, typed, err);
}
