// SPDX-License-Identifier: GPL-2.0
#include "cli/perf_compat.h"

#include <fnmatch.h>
#include <sys/param.h>

#include "base/text.h"
#include "profile/fields.h"

#define MOST_HERTZ	100000
#define GRAPH_STYLES	"@(none|graph|flat|fractal|folded|caller|callee)?(,*)"

static const struct verb {
	const char *name, *command;
	const char *clashes;	/* perf's letters that mean something else here */
} verbs[] = {
	{ "record", "-start", "dikrsRSI" },
	{ "stat", "-count", "dgirS" },
	{ "top", "-top", "cdDgikrsS" },
	{ "report", "-report", "cdDFGIkpS" },
	{ "annotate", "-report annotate", "dDk" },
	{ "diff", "-report diff", "cdCFopS" },
	{ "script", "-export script", "cdFsS" },
	{ "list", "-el", "d" },
	{}
};

/* perf's options that sep does not take, by a pattern, and what to do. */
static const char *const hints[][2] = {
	{ "@(t|tid)", "Attach to its process with -target-pid, and report with -thread TID." },
	{ "@(u|uid)", "Sample everything, and report with -process; or give -cgroup." },
	{ "@(b|j|branch-any|branch-filter)", "sep's is -lbr, as in -lbr no_filter:usr." },
	{ "@(m|mmap-pages)", "sep's is -buffer-size, in bytes." },
	{ "@(z|compression-level)", "Leave it out: a .tb7 file is always compressed." },
	{ "@(x|field-separator)", "sep's is -report counts -format csv, after the run." },
	{ "@(n|show-nr-samples)", "Leave it out: reports always show the samples." },
	{ "percent-limit", "sep's are -limit ROWS and -cumulative-threshold-percent." },
	{ "off-cpu", "sep's is -atype threading." },
	{ "@(overwrite|switch-output)", "sep's is -ring-buffer SECONDS, with -snapshot." },
	{ "max-size", "sep's is -data-limit." },
	{ "@(comm|comms)", "sep's is -process." },
	{ "@(dso|dsos)", "sep's is -module." },
	{ "symbols", "sep's is -filter function=NAME." },
	{ "@(symfs|vmlinux)", "sep's is -search-dir." },
	{ "time", "sep's are -from and -to in a report, and -d in a collection." },
	{ "@(timeout|seconds)", "sep's is -d, as in -d 500ms." },
};

int perf_explain_unknown(const char *word, struct error *err)
{
	const char *bare = word + strspn(word, "-");
	char __autofree *name = xstrndup(bare, strcspn(bare, "="));

	for (size_t i = 0; i < ARRAY_SIZE(hints); i++)
		if (!fnmatch(hints[i][0], name, FNM_EXTMATCH))
			return error_set(err, STATUS_USAGE, "unknown option %s. %s", quoted(word),
					 hints[i][1]);
	return -1;
}

static const struct verb *find_verb(const char *word)
{
	int index = keywords_index(&(struct keywords)KEYWORDS_OF("command", verbs), word);

	return index < 0 ? NULL : &verbs[index];
}

/* The id of the option that @word would be with a dash, if that is a command; or 0. */
static int command_named(const char *word)
{
	for (int id = 1; id < NR_OPTIONS; id++) {
		const char *const *names = option_table[id].names;

		if ((id <= CMD_HELP || id == OPT_VTUNE_COLLECT) &&
		    keyword_is(names[1] ?: names[0], word))
			return id;
	}
	return 0;
}

const char *perf_command_for(struct translation *line, char **words)
{
	const struct verb *verb = words[0] ? find_verb(words[0]) : NULL;
	int id = words[0] ? command_named(words[0]) : 0;
	struct args args = { option_table, NR_OPTIONS, .next = words };
	struct error ignored;

	if (!verb && !id)
		return NULL;
	/* In "sep top -report summary", it is a file's name. */
	for (int next = ARGS_WORD; next != ARGS_END && next != ARGS_REST;) {
		next = args_next(&args, &ignored);
		if (next > 0 && next <= CMD_HELP && option_table[next].most_words)
			return NULL;
	}
	if (verb)
		return verb->command;
	return translation_keep(line, "-%s",
				option_table[id].names[1] ?: option_table[id].names[0]);
}

int perf_respell(struct translation *line, struct word_list *respelled, char **words,
		 const char *command, struct error *err)
{
	const struct verb *verb = find_verb(*words++);
	const char *second = strchrnul(command, ' ');
	bool reports = verb && !strncmp(verb->command, "-report", strlen("-report"));
	struct args args = { option_table, NR_OPTIONS, .next = words };
	struct error ignored;

	word_list_add(respelled, translation_keep(line, "%.*s", (int)(second - command), command));
	if (*second)
		word_list_add(respelled, second + 1);
	while (*words) {
		int letter = verb && words[0][0] == '-' && strlen(*words) == 2 ? words[0][1] : 0;
		int id = args_next(&args, &ignored);

		if (letter && strchr(verb->clashes, letter))
			return error_set(err, STATUS_USAGE,
					 "perf's %s means something else here. 'sep -help perf' lists those that work.",
					 quoted(*words));
		/* What follows is the program's, or has an error that rewriting it will find. */
		if (id < 0 && !(id == ARGS_WORD && reports))
			break;
		/* Reports use the stacks unasked. */
		if (reports && letter == 'g') {
			args.next += *args.next && !fnmatch(GRAPH_STYLES, *args.next, FNM_EXTMATCH);
			words = args.next;
		} else if (reports && letter == 's') {
			word_list_add(respelled, "-sort");
			words++;
		}
		while (words < args.next)
			word_list_add(respelled, *words++);
	}
	while (*words)
		word_list_add(respelled, *words++);
	return 0;
}

/* Appends @option with each of the values, which have commas between them. */
static int add_each(struct translation *line, const char *option, const char *values,
		    const char *ending)
{
	char __autofree *list = xstrdup(values);

	for (char *rest = list; rest;)
		translation_add(line, option,
				translation_keep(line, "%s%s", strsep(&rest, ","), ending));
	return 0;
}

int perf_pid(struct translation *line, const struct typed *typed,
	     struct error *err __attribute__((unused)))
{
	return command_reads(line->command) ? add_each(line, "-process", typed->value, "") :
					      translation_add(line, "-target-pid", typed->value);
}

int perf_frequency(struct translation *line, const struct typed *typed,
		   struct error *err __attribute__((unused)))
{
	long most = MIN(read_number("/proc/sys/kernel/perf_event_max_sample_rate", MOST_HERTZ),
			MOST_HERTZ);

	return translation_add(line, "-freq", keyword_is("max", typed->value) ?
			       translation_keep(line, "%ld", most) : typed->value);
}

int perf_event(struct translation *line, const struct typed *typed,
	       struct error *err __attribute__((unused)))
{
	if (!command_collects(line->command))
		return translation_add(line, typed->id == OPT_EVENTS ? "-ec" : "-event",
				       typed->value);
	if (!line->period)
		return translation_add(line, "-ec", typed->value);
	return add_each(line, "-ec", typed->value, translation_keep(line, ":sa=%s", line->period));
}

int perf_add_period(struct translation *line, struct error *err)
{
	if (!line->period)
		return 0;
	if (line->command != CMD_START && line->command != CMD_TOP)
		return error_set(err, STATUS_USAGE,
				 "-c %s is a sampling period, which goes with -start. Leave it out.",
				 quoted(line->period));
	if (translation_find(line, OPT_PERF_EVENT) || translation_find(line, OPT_EVENTS) ||
	    translation_find(line, OPT_EVENT))
		return 0;
	return translation_add(line, "-ec", translation_keep(line, "cycles:sa=%s", line->period));
}

/* The time that @program sleeps for, if that is all it does; or NULL. */
static const char *time_slept(char **program)
{
	uint64_t ns;

	if (!program[0] || strcmp(lbasename(program[0]), "sleep") != 0 || !program[1] || program[2])
		return NULL;
	return parse_seconds(program[1], &ns) && ns ? program[1] : NULL;
}

void perf_settle_target(struct translation *line)
{
	static const enum option targets[] = {
		OPT_PERF_PID, OPT_TARGET_PID, OPT_TARGET_PROCESS, OPT_PERF_CGROUP, OPT_CGROUP,
	};
	bool has_target = false;

	if (!line->program || !command_collects(line->command))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(targets); i++)
		has_target |= !!translation_find(line, targets[i]);
	if (has_target && time_slept(line->program)) {
		translation_add(line, "-d", time_slept(line->program));
		line->program = NULL;
	} else if (translation_find(line, OPT_PERF_CPUS) || translation_find(line, OPT_CPU)) {
		translation_add(line, "-a", NULL);
	}
}

int perf_input(struct translation *line, const struct typed *typed,
	       struct error *err __attribute__((unused)))
{
	/* It goes last, after any FUNCTION. */
	word_list_add(&line->inputs, typed->value[0] == '-' && typed->value[1] ?
		      translation_keep(line, "./%s", typed->value) : typed->value);
	return 0;
}

int perf_cpus(struct translation *line, const struct typed *typed,
	      struct error *err __attribute__((unused)))
{
	return translation_add(line, command_collects(line->command) ? "-cpu-mask" : "-cpu",
			       typed->value);
}

int perf_all_stacks(struct translation *line, const struct typed *typed __attribute__((unused)),
		    struct error *err __attribute__((unused)))
{
	return translation_add(line, "-a", translation_find(line, OPT_PERF_STACKS) ? NULL : "-g");
}

/* As in perf, --call-graph says what -g means. */
int perf_stacks(struct translation *line, const struct typed *typed __attribute__((unused)),
		struct error *err __attribute__((unused)))
{
	return translation_find(line, OPT_PERF_STACKS) ? 0 : translation_add(line, "-g", NULL);
}

int perf_call_graph(struct translation *line, const struct typed *typed, struct error *err)
{
	const char *size = strchr(typed->value, ',');
	const char *method = translation_keep(line, "%.*s", (int)strcspn(typed->value, ","),
					      typed->value);

	if (keywords_find(option_table[typed->id].keywords, method, err) < 0)
		return -1;
	if (size && keyword_is("dwarf", method))
		translation_add(line, "-stack-size", size + 1);
	else if (size)
		translation_note(line, "the size in --call-graph %s has no effect: only dwarf copies stacks.",
				 quoted(typed->value));
	return keyword_is("lbr", method) ? translation_add(line, "-lbr", "call_stack:usr") :
					   translation_add(line, "-stacks", method);
}

static int add_milliseconds(struct translation *line, const char *option, const char *value)
{
	uint64_t number;

	return translation_add(line, option, parse_decimal(value, &number) ?
			       translation_keep(line, "%sms", value) : value);
}

int perf_delay(struct translation *line, const struct typed *typed,
	       struct error *err __attribute__((unused)))
{
	return !strcmp(typed->value, "-1") ? translation_add(line, "-start-paused", NULL) :
					     add_milliseconds(line, "-sd", typed->value);
}

int perf_interval(struct translation *line, const struct typed *typed,
		  struct error *err __attribute__((unused)))
{
	return add_milliseconds(line, "-interval", typed->value);
}

int perf_children(struct translation *line, const struct typed *typed,
		  struct error *err __attribute__((unused)))
{
	return typed->name[0] == 'n' ? 0 : translation_add(line, "-sort", "total");
}

/* perf's --sort names fields, as in comm,dso, and groups by them. */
int perf_sort(struct translation *line, const struct typed *typed,
	      struct error *err __attribute__((unused)))
{
	char __autofree *first = xstrndup(typed->value, strcspn(typed->value, ","));
	struct error ignored;

	return translation_add(line, field_find(first, &ignored) < 0 ? "-sort" : "-group-by",
			       typed->value);
}
