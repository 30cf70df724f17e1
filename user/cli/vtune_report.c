// SPDX-License-Identifier: GPL-2.0
#include "cli/vtune_report.h"

#include <fnmatch.h>

#include "base/text.h"
#include "cli/result_folder.h"
#include "collect/result/path.h"
#include "report/kinds.h"
#include "sys/paths.h"

#define FUNCTION_IS "function="
#define TASK_FIELDS "@(task|task-type|frame-domain)"

static const char *const other_names[][2] = {
	{ "bottom-up", "hotspots" }, { "wait-time", "waits" }, { "top-tasks", "tasks" },
	{ "memory-access", "memory" }, { "uarch-exploration", "uarch" }, {}
};

/* NULL if @word names no report. */
static const char *report_named(const char *word)
{
	int index = keywords_index(&(struct keywords)KEYWORDS_OF("report", other_names), word);

	return index >= 0 ? other_names[index][1] :
	       keywords_index(&report_names, word) >= 0 ? word : NULL;
}

static bool is_result(const char *word)
{
	char __autofree *path = result_file_path(word);

	return strpbrk(word, "./") || !strcmp(word, "-") || path_exists(word) || path_exists(path);
}

/* The report's name is the value of -report, or else the first plain word, or else left out. */
static const char *take_name(struct translation *line)
{
	struct typed *report = (struct typed *)translation_find(line, CMD_REPORT);
	const char *name = report->value;

	if (name && (report_named(name) || !is_result(name)))
		return report_named(name) ?: name;
	/* It stays as the value, which vtune_report() makes a file. */
	if (name)
		return "hotspots";
	array_for_each(typed, &line->typed) {
		if (typed->id != ARGS_WORD)
			continue;
		name = report_named(typed->value);
		if (name)
			*typed = (struct typed){ .id = OPT_VTUNE_DEFAULT, .name = "report" };
		break;
	}
	return name ?: "hotspots";
}

static bool has_value(const struct translation *line, int id, const char *value)
{
	const struct typed *typed = translation_find(line, id);

	return typed && keyword_is(value, typed->value);
}

static bool groups_by_task(const struct translation *line)
{
	const struct typed *typed = translation_find(line, OPT_GROUP_BY);

	return typed && !fnmatch(TASK_FIELDS, typed->value, FNM_EXTMATCH | FNM_CASEFOLD);
}

static size_t count_results(const struct translation *line)
{
	const char *first = NULL;

	array_for_each(typed, &line->typed) {
		if (typed->id == OPT_VTUNE_FOLDER && first && strcmp(first, typed->value) != 0)
			return 2;
		if (typed->id == OPT_VTUNE_FOLDER)
			first = typed->value;
	}
	return !!first;
}

int vtune_choose_report(struct translation *line, struct error *err)
{
	const struct typed *source = translation_find(line, OPT_VTUNE_SOURCE);
	const char *name = take_name(line);
	bool events = keyword_is("hw-events", name), ranks = events || keyword_is("hotspots", name);

	if (source && (!ranks || strncasecmp(source->value, FUNCTION_IS, strlen(FUNCTION_IS)) != 0))
		return error_set(err, STATUS_USAGE,
				 "-source-object %s has no report here. Give function=NAME, with -report hotspots.",
				 quoted(source->value));
	if (source)
		name = "annotate";
	else if (count_results(line) > 1 && ((ranks && !events) || keyword_is("summary", name)))
		name = "diff";
	else if (ranks && groups_by_task(line))
		name = "tasks";
	else if (events && has_value(line, OPT_VTUNE_SHOW, "samples"))
		name = "hotspots";
	line->kind = report_find_kind(name, err);
	return line->kind ? 0 : -1;
}

int vtune_report(struct translation *line, const struct typed *typed, struct error *err)
{
	const struct typed *source = translation_find(line, OPT_VTUNE_SOURCE);
	const struct typed *last = translation_find(line, CMD_REPORT);

	if (!line->kind)
		return translation_add(line, "-report", NULL);
	if (typed != last && !keyword_is(typed->value ?: "", last->value ?: ""))
		return error_set(err, STATUS_USAGE, "-report is given twice, as %s and %s. Give it once.",
				 quoted(typed->value ?: ""), quoted(last->value ?: ""));
	if (typed != last)
		return 0;
	translation_add(line, "-report", line->kind->name);
	if (source)
		translation_add(line, source->value + strlen(FUNCTION_IS), NULL);
	if (typed->value && !report_named(typed->value))
		result_folder_add_word(line, typed->value);
	return 0;
}

static bool is_report(const struct translation *line, const char *name)
{
	return line->kind && !strcmp(line->kind->name, name);
}

/* Drops a grouping that a report has anyway. */
int vtune_group_by(struct translation *line, const struct typed *typed,
		   struct error *err __attribute__((unused)))
{
	static const char *const inherent[][2] = {
		{ "callstacks", "@(callstack|function?(-callstack))" },
		{ "tasks", TASK_FIELDS },
		{ "annotate", "@(address|source-line|basic-block,address)" },
		{ "top-down", "?(source-)function?(-stack)" },
		{ "diff", "function?(,module)" },
		{ "summary", "function" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(inherent); i++)
		if (is_report(line, inherent[i][0]) &&
		    !fnmatch(inherent[i][1], typed->value, FNM_EXTMATCH | FNM_CASEFOLD))
			return 0;
	return translation_add(line, "-group-by", typed->value);
}

int vtune_filter(struct translation *line, const struct typed *typed,
		 struct error *err __attribute__((unused)))
{
	if (!strncasecmp(typed->value, "task=", strlen("task=")))
		return translation_add(line, "-task", typed->value + strlen("task="));
	/* Old releases chose a column so, and FlameGraph's recipe still has it. */
	if (keyword_is("function stack", typed->value))
		return translation_note(line, "-filter 'Function Stack' has no effect. For a flame graph, give -export folded.");
	return translation_add(line, "-filter", typed->value);
}

int vtune_time_filter(struct translation *line, const struct typed *typed, struct error *err)
{
	const char *colon = strchr(typed->value, ':');

	if (!colon)
		return error_set(err, STATUS_USAGE,
				 "-time-filter %s is not a span of time. Give seconds, as in 2.3:5.4.",
				 quoted(typed->value));
	if (colon > typed->value)
		translation_add(line, "-from", translation_keep(line, "%.*s",
								(int)(colon - typed->value),
								typed->value));
	return colon[1] ? translation_add(line, "-to", colon + 1) : 0;
}

static bool takes_flag(const struct translation *line, unsigned int flag)
{
	return line->kind && line->kind->flags & flag;
}

int vtune_inline_mode(struct translation *line, const struct typed *typed, struct error *err)
{
	int on = translation_keyword(typed, err);

	if (on <= 0)
		return on;
	if (takes_flag(line, REPORT_INLINE) || line->command == CMD_EXPORT)
		return translation_add(line, "-inline", NULL);
	return translation_note(line, "-inline-mode has no effect here: give it to a report of functions.");
}

int vtune_show_as(struct translation *line, const struct typed *typed, struct error *err)
{
	if (translation_keyword(typed, err) < 0)
		return -1;
	if (is_report(line, "hw-events") && keyword_is("percent", typed->value))
		return error_set(err, STATUS_USAGE,
				 "hw-events has counts, and not percentages. For those, give -report hotspots -event NAME.");
	if (is_report(line, "hw-events") || keyword_is("samples", typed->value))
		return 0;
	return translation_note(line, "-show-as has no effect: this report has both samples and percentages.");
}

/* Old releases put the kinds of file first, as in all:r=DIR. */
static const char *without_kinds(const char *value)
{
	if (path_exists(value) ||
	    fnmatch("@(all|bin|sym|src)?(:+([rpn]))=*", value, FNM_EXTMATCH | FNM_CASEFOLD))
		return value;
	return strchr(value, '=') + 1;
}

static bool shows_sources(const struct translation *line)
{
	const struct typed *export = translation_find(line, CMD_EXPORT);

	return takes_flag(line, REPORT_SOURCES) || (export && keyword_is("html", export->value));
}

int vtune_source_dir(struct translation *line, const struct typed *typed,
		     struct error *err __attribute__((unused)))
{
	if (shows_sources(line))
		return translation_add(line, "-source-dir", without_kinds(typed->value));
	return translation_note(line, "a folder of sources has no effect here: give it to -report annotate or -export html.");
}

int vtune_search_dir(struct translation *line, const struct typed *typed, struct error *err)
{
	const char *folder = without_kinds(typed->value);

	if (folder != typed->value && !strncasecmp(typed->value, "src", 3))
		return vtune_source_dir(line, typed, err);
	if (folder != typed->value && !strncasecmp(typed->value, "all", 3) && shows_sources(line))
		translation_add(line, "-source-dir", folder);
	return translation_add(line, "-search-dir", folder);
}
