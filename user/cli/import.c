// SPDX-License-Identifier: GPL-2.0
/* sep -import */
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/open_input.h"
#include "collect/result/path.h"
#include "export/atomic_file.h"
#include "format/grid.h"
#include "import/import.h"
#include "report/context.h"
#include "symbols/search_dirs.h"

static int check_destination(const char *path, struct error *err)
{
	struct stat status;

	if (!strcmp(path, "-") && isatty(STDOUT_FILENO))
		return error_set(err, STATUS_USAGE,
				 "a .tb7 file is not for a terminal. Send it to a pipe, or name a file with -out.");
	if (strcmp(path, "-") != 0 && !lstat(path, &status))
		return error_set(err, STATUS_USAGE,
				 "%s exists, and would be lost. Remove it, or choose another name with -out.",
				 quoted(path));
	return 0;
}

static int convert(const char *path, const char *const *search_dirs, struct error *err)
{
	const struct perfdata_request request = { .search_dirs = search_dirs };
	int __autoclose from = input_open(path, err);

	if (from < 0)
		return -1;
	if (perfdata_recognize(from))
		return perfdata_convert(from, path, request, err);
	return error_set(err, STATUS_FAILED,
			 "%s is %s. -import takes what 'perf record' wrote; a .tb7 file needs none.",
			 quoted(path), file_size(from) ? "not a perf.data file" : "empty");
}

static void copy_to(FILE *out, int fd)
{
	char block[BUFSIZ];
	ssize_t size;

	for (off_t at = 0; (size = pread(fd, block, sizeof(block), at)) > 0; at += size)
		fwrite(block, 1, (size_t)size, out);
}

static int describe(int fd, const char *path, struct error *err)
{
	struct view view = { .profile = profile_open(fd, path, err), .path = path };
	int failed;

	if (!view.profile)
		return -1;
	failed = view_open(&view, HISTOGRAM_FUNCTION, err);
	if (!failed)
		warnings_print(&view, 0, false, stderr);
	if (!failed && strcmp(path, "-") != 0)
		log_info("wrote %s, with %s sample%s", quoted(path),
			 with_commas(view.histogram->all.samples),
			 plural(view.histogram->all.samples));
	view_close(&view);
	profile_free(view.profile);
	return failed;
}

int command_import(const struct options *options, struct error *err)
{
	const char *input = options->words.count ? options->words.items[0] : "perf.data";
	const char *const *dirs = options->lists[OPT_SEARCH_DIR].items;
	char __autofree *stem = input_stem(input), *path = NULL;
	const char *name = options->values[OPT_OUT] ?: stem;
	struct atomic_file destination;
	int __autoclose fd = -1;

	if (!*name)
		return error_set(err, STATUS_USAGE, "-out is empty. Give a name, or - for stdout.");
	path = strcmp(name, "-") ? result_file_path(name) : xstrdup(name);
	/* The place is tried first: what comes through a pipe cannot be had again. */
	if (search_dirs_check(dirs, err) || check_destination(path, err) ||
	    atomic_file_open(&destination, path, err))
		return -1;
	atomic_file_close(&destination, -1, err);
	fd = convert(input, dirs, err);
	if (fd < 0 || atomic_file_open(&destination, path, err))
		return -1;
	copy_to(destination.out, fd);
	if (atomic_file_close(&destination, check_destination(path, err), err))
		return -1;
	return log_is_quiet() ? 0 : describe(fd, path, err);
}
