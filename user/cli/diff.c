// SPDX-License-Identifier: GPL-2.0
#include "cli/diff.h"

#include <glob.h>
#include <math.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/job_files.h"
#include "collect/result/path.h"
#include "import/input.h"
#include "merge/merge.h"
#include "sys/paths.h"

#define MAX_RUNS 256

TAGGED_ARRAY(run_names, char *);

static int read_percent(const char *text, double *percent, struct error *err)
{
	char *end;

	*percent = strtod(text, &end);
	end += strspn(end, " ");
	if (end != text && isfinite(*percent) && *percent >= 0 && !end[*end == '%'])
		return 0;
	return error_set(err, STATUS_USAGE,
			 "-fail-above %s is not a percentage. Give one such as 5 or 2.5.",
			 quoted(text));
}

static void add_matches(struct run_names *names, const char *folder, const char *pattern)
{
	char __autofree *escaped = xmalloc(2 * strlen(folder) + strlen(pattern) + 1);
	char *at = escaped;
	glob_t found;

	for (; *folder; *at++ = *folder++)
		if (*folder != '/')
			*at++ = '\\';
	stpcpy(at, pattern + (at[-1] == '/'));
	if (glob(escaped, 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		*array_push(names) = xstrdup(found.gl_pathv[i]);
	globfree(&found);
}

/* A parallel job is one run. The last of several runs in a folder does not stand for that. */
static bool find_job(struct job_files *job, const char *word)
{
	return job_files_named(job, word, false) &&
	       (!job->nr_others || !path_exists(word) ||
		!strncmp(lbasename(job->paths.items[0]), RANK_PREFIX, strlen(RANK_PREFIX)));
}

/* A folder that is no result stands for the results in it, or else for perf's files. */
static void add_runs(struct run_names *names, const char *word)
{
	char __autofree *path = reading_find_path(word);
	struct job_files __cleanup(job_files_free) job = {};
	size_t count = names->count;
	struct stat status;

	if (!stat(path, &status) && S_ISDIR(status.st_mode) && !perfdata_is_at(path) &&
	    !find_job(&job, word)) {
		add_matches(names, path, "/*.tb7");
		add_matches(names, path, "/*/" RESULT_FILE);
		if (names->count == count)
			add_matches(names, path, "/*.data");
	}
	if (names->count == count)
		*array_push(names) = xstrdup(word);
}

static int list_runs(const struct options *options, struct run_names *names, size_t *nr_before,
		     struct error *err)
{
	size_t count = options->words.count;
	size_t first_after = options->names[OPT_VERSUS] ? options->words_before_versus : 1;

	if (!first_after || first_after >= count || (!options->names[OPT_VERSUS] && count != 2))
		return error_set(err, STATUS_USAGE,
				 "diff compares two files: sep -report diff BEFORE AFTER. For several runs of each: BEFORE... -vs AFTER...");
	for (size_t i = 0; i < count; i++) {
		if (i == first_after)
			*nr_before = names->count;
		add_runs(names, options->words.items[i]);
	}
	if (names->count > MAX_RUNS)
		return error_set(err, STATUS_USAGE, "diff takes at most %d runs, and was given %zu.",
				 MAX_RUNS, names->count);
	return 0;
}

/* A run that is there twice would make its side look steadier than it is. */
static int check_new(const struct comparison *comparison, size_t last, struct error *err)
{
	const struct view *runs = comparison->runs;

	for (size_t i = last < comparison->nr_before ? 0 : comparison->nr_before; i < last; i++) {
		int shared = merge_share_samples(runs[i].profile, runs[last].profile, err);

		if (shared < 0)
			return -1;
		if (shared)
			return error_set(err, STATUS_USAGE,
					 "%s and %s are of one collection. Name each run once.",
					 quoted(runs[i].path), quoted(runs[last].path));
	}
	return 0;
}

/* A function may have been added or removed, so it is enough that one run has it. */
static int check_functions(const struct comparison *comparison, const struct options *options,
			   struct error *err)
{
	const struct stack_request request = reading_stack_request(options);
	struct profile *profiles[MAX_RUNS];

	for (size_t i = 0; i < comparison->nr_runs; i++)
		profiles[i] = comparison->runs[i].profile;
	return stack_request_check(&request, profiles, comparison->nr_runs, err);
}

static int open_run(struct reading *reading, const struct options *options, const char *name,
		    struct error *err)
{
	struct job_files __cleanup(job_files_free) job = {};

	if (!find_job(&job, name))
		return reading_open(reading, options, &name, 1, err);
	return reading_open(reading, options, (const char *const *)job.paths.items, job.paths.count,
			    err);
}

static int open_named(struct diff_runs *runs, const struct options *options,
		      const struct run_names *names, struct error *err)
{
	struct comparison *comparison = &runs->comparison;

	raise_file_limit();
	comparison->runs = xcalloc(names->count, sizeof(*comparison->runs));
	runs->readings = xcalloc(names->count, sizeof(*runs->readings));
	for (size_t i = 0; i < names->count; i++) {
		struct view *run = &comparison->runs[comparison->nr_runs++];

		if (open_run(&runs->readings[i], options, names->items[i], err))
			return -1;
		run->profile = runs->readings[i].profile;
		run->path = runs->readings[i].path;
		if (check_new(comparison, i, err))
			return -1;
	}
	return check_functions(comparison, options, err);
}

int diff_runs_open(struct diff_runs *runs, const struct options *options, struct view *view,
		   struct error *err)
{
	struct comparison *comparison = &runs->comparison;
	const char *most = options->values[OPT_FAIL_ABOVE];
	struct run_names __autofree names = {};
	int failed;

	*runs = (struct diff_runs){
		.comparison = { .gates = most, .sort_chosen = options->names[OPT_SORT] },
	};
	failed = (most && read_percent(most, &comparison->most_growth, err)) ||
		 list_runs(options, &names, &comparison->nr_before, err) ||
		 open_named(runs, options, &names, err);
	array_for_each(name, &names)
		free(*name);
	if (failed)
		return -1;
	view->profile = comparison->runs[0].profile;
	view->function = options->values[OPT_FUNCTION];
	view->comparison = comparison;
	return 0;
}

void diff_runs_close(struct diff_runs *runs)
{
	for (size_t i = 0; i < runs->comparison.nr_runs; i++)
		reading_close(&runs->readings[i]);
	free(runs->readings);
	free(runs->comparison.runs);
}
