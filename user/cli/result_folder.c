// SPDX-License-Identifier: GPL-2.0
#include "cli/result_folder.h"

#include <fnmatch.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "cli/folder_pattern.h"
#include "cli/job_files.h"
#include "collect/result/path.h"
#include "report/kinds.h"
#include "sys/paths.h"

#define DEFAULT_PATTERN	"r@@@{at}"

/* FOLDER/NAME. With @literal each % is doubled, since -out expands %h and the like. */
static const char *path_in(struct translation *line, const char *folder, const char *name,
			   bool literal)
{
	char __autofree *text = xstrdup(folder[0] == '-' ? "./" : "");

	for (; *folder; folder++)
		text_append(&text, "", "%c%s", *folder, *folder == '%' && literal ? "%" : "");
	return translation_keep(line, "%s/%s", text, name);
}

/* Each stays in its place, on its side of -vs. One without a result of its own may hold runs. */
static int add_compared(struct translation *line, const char *pattern)
{
	char __autofree *last = folder_is_numbered(pattern) ? folder_find_last(pattern) : NULL;
	const char *folder = last ?: pattern, *path = path_in(line, folder, RESULT_FILE, false);

	if (path_exists(path) || !path_exists(folder))
		return translation_add(line, path, NULL);
	return translation_add(line, translation_keep(line, "%s%s", *folder == '-' ? "./" : "",
						      folder), NULL);
}

int result_folder_name(struct translation *line, const struct typed *typed, struct error *err)
{
	const struct typed *base = translation_find(line, OPT_VTUNE_BASE);
	const char *folder = typed->value;
	int length = (int)strlen(folder);

	if (!length)
		return error_set(err, STATUS_USAGE, "'' is not a folder. Give -r one, as in -r run1.");
	while (length > 1 && folder[length - 1] == '/')
		length--;
	if (base && base->value[0] && folder[0] != '/')
		folder = translation_keep(line, "%s/%.*s", base->value, length, folder);
	else
		folder = translation_keep(line, "%.*s", length, folder);
	if (line->kind && line->kind->flags & REPORT_PAIR)
		return add_compared(line, folder);
	if (line->folders.count && strcmp(line->folders.items[0], folder) != 0)
		return error_set(err, STATUS_USAGE, "-r is given twice, as %s and %s. %s",
				 quoted(line->folders.items[0]), quoted(folder),
				 !command_reads(line->command) ? "Give it once." :
				 "Two results are compared by -report hotspots, and merged if they are named without -r.");
	word_list_add(&line->folders, folder);
	return 0;
}

/* Whether the command takes all the files of a job. */
static bool takes_job(const struct translation *line)
{
	return command_reads(line->command) || line->command == CMD_FINALIZE;
}

static int add_job(struct translation *line, const struct job_files *files)
{
	if (files->nr_others)
		translation_note(line, "reading the job of %s, and not the %zu older file%s of that name.",
				 quoted(files->paths.items[0]), files->nr_others,
				 plural(files->nr_others));
	array_for_each(path, &files->paths)
		translation_add(line, translation_keep(line, "%s%s", **path == '-' ? "./" : "",
						       *path), NULL);
	return 0;
}

static size_t nr_files_typed(const struct translation *line)
{
	size_t count = 0;

	array_for_each(typed, &line->typed)
		count += typed->id == ARGS_WORD && ends_with(typed->value, RESULT_SUFFIX);
	return count;
}

/* -out NAME.tb7 is a job's name, but a file of just that name is one rank's, or an older result. */
static void note_namesake(struct translation *line, const char *word)
{
	struct job_files __cleanup(job_files_free) files = {};
	char __autofree *stem = result_file_stem(word);

	/* With more words, the shell may have listed the job's files. */
	if (line->nr_plain <= 2 && strcmp(stem, word) != 0 && nr_files_typed(line) == 1 &&
	    path_is_file(word) && job_files_named(&files, stem, false) &&
	    (files.paths.count > 1 || strcmp(files.paths.items[0], word) != 0))
		translation_note(line, "reading only the file %s. For the job of that name, give %s.",
				 quoted(word), quoted(stem));
}

int result_folder_add_word(struct translation *line, const char *word)
{
	struct job_files __cleanup(job_files_free) files = {};
	bool is_function = line->kind && line->kind->flags & REPORT_FUNCTION && !line->nr_plain &&
			   !translation_find(line, OPT_VTUNE_SOURCE);

	line->nr_plain++;
	if (is_function || (line->kind && line->kind->flags & REPORT_PAIR) || !takes_job(line))
		return translation_add(line, word, NULL);
	if (job_files_named(&files, word, false))
		return add_job(line, &files);
	note_namesake(line, word);
	return translation_add(line, word, NULL);
}

/* With no file named, the newest may be one rank of several. */
static void add_newest(struct translation *line)
{
	size_t nr_functions = line->kind && line->kind->flags & REPORT_FUNCTION &&
			      !translation_find(line, OPT_VTUNE_SOURCE);
	struct job_files __cleanup(job_files_free) files = {};
	char __autofree *newest = NULL;

	if (line->nr_plain != nr_functions || line->program ||
	    (line->kind && line->kind->flags & REPORT_PAIR))
		return;
	newest = result_file_newest();
	if (newest && path_is_newer(PERF_FILE, newest))
		translation_note(line, "reading %s. To read the newer " PERF_FILE ", name it.",
				 quoted(newest));
	if (job_files_newest(&files))
		add_job(line, &files);
}

/* The folder that @pattern stands for now; NULL if there is none. */
static const char *find_folder(struct translation *line, const char *pattern, struct error *err)
{
	char __autofree *found = NULL;

	if (folder_is_numbered(pattern) || strstr(lbasename(pattern), "{at}"))
		found = folder_find_last(pattern);
	else if (!path_exists(pattern) &&
		 !fnmatch("*.@(vtune|amplxe)", pattern, FNM_EXTMATCH))
		found = path_sibling(pattern, ".");
	if (found || !folder_is_numbered(pattern) || path_exists(pattern))
		return found ? translation_keep(line, "%s", found) : pattern;
	error_set(err, STATUS_FAILED, "no folder fits %s. Collect with the same -r first.",
		  quoted(pattern));
	return NULL;
}

static int add_input(struct translation *line, const char *pattern, struct error *err)
{
	const char *folder = find_folder(line, pattern, err), *path;
	struct job_files __cleanup(job_files_free) files = {};

	if (!folder)
		return -1;
	if (folder_is_numbered(pattern) ? job_files_beside(&files, folder) :
					  job_files_named(&files, folder, true))
		return add_job(line, &files);
	path = path_is_file(folder) ? folder : path_in(line, folder, RESULT_FILE, false);
	if (!path_exists(folder) && !fnmatch("r[0-9][0-9][0-9]+([a-z])", folder, FNM_EXTMATCH))
		return error_set(err, STATUS_FAILED,
				 "there is no folder %s: without -r, a collection writes sepNNN.tb7. Leave -r out to read the newest, or collect with -r '%s'.",
				 quoted(folder), DEFAULT_PATTERN);
	return translation_add(line, path, NULL);
}

static int add_output(struct translation *line, const char *pattern, struct error *err)
{
	struct job_rank rank = job_rank_of_self();
	bool by_host = translation_find(line, OPT_VTUNE_MPI) && rank.is_rank &&
		       !folder_is_numbered(pattern);
	const char *name = RESULT_FILE;
	char __autofree *folder = NULL;
	struct utsname host = {};

	line->written_folder = pattern;
	if (by_host) {
		uname(&host);
		pattern = translation_keep(line, "%s.%s", pattern, lbasename(host.nodename));
	}
	if (by_host || (job_has_others(&rank) && line->command != CMD_IMPORT))
		name = translation_keep(line, RANK_PREFIX "%u" RESULT_SUFFIX, rank.rank);
	folder = folder_create(pattern, line->abbreviation ?: "sep", err);
	if (!folder)
		return -1;
	if (by_host && path_exists(path_in(line, folder, name, false)))
		return error_set(err, STATUS_USAGE,
				 "%s holds the ranks of an earlier run. Remove it, or give another -r.",
				 quoted(folder));
	return translation_add(line, "-out", path_in(line, folder, name, true));
}

/* For a command that controls a collection. */
static int add_running(struct translation *line, const char *pattern, struct error *err)
{
	struct job_files __cleanup(job_files_free) files = {};
	const char *folder = find_folder(line, pattern, err), *name = RESULT_FILE;

	if (!folder)
		return -1;
	if (path_exists(folder) && job_files_named(&files, folder, true) &&
	    strcmp(lbasename(files.paths.items[0]), RESULT_FILE) != 0)
		name = RANK_PREFIX "%r" RESULT_SUFFIX;
	return translation_add(line, "-out", path_in(line, folder, name, true));
}

int result_folder_add(struct translation *line, bool creates, struct error *err)
{
	const struct typed *base = translation_find(line, OPT_VTUNE_BASE);
	const char *pattern = line->folders.count ? line->folders.items[0] : NULL;
	enum option command = line->command;
	bool reads = takes_job(line);
	bool writes = command == CMD_START || command == CMD_COUNT || command == CMD_IMPORT;
	bool has_out = translation_find(line, OPT_OUT) || translation_find(line, OPT_PERF_OUTPUT);

	if (!pattern && base && !translation_find(line, OPT_VTUNE_FOLDER) &&
	    (reads ? !line->nr_plain : writes && !has_out))
		pattern = translation_keep(line, "%s/" DEFAULT_PATTERN,
					   base->value[0] ? base->value : ".");
	if (!pattern && reads)
		add_newest(line);
	if (!pattern || !command || command == CMD_STATUS)
		return 0;
	if (reads)
		return add_input(line, pattern, err);
	if (has_out)
		return error_set(err, STATUS_USAGE,
				 "'-r' and '-out' both name the result. Give one of them.");
	if (writes)
		return creates ? add_output(line, pattern, err) :
				 translation_add(line, "-r", pattern);
	return add_running(line, pattern, err);
}
