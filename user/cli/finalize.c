// SPDX-License-Identifier: GPL-2.0
/* sep -finalize */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/idmap.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/open_profile.h"
#include "collect/result/file.h"
#include "import/input.h"
#include "profile/missing_symbols.h"
#include "profile/symbolize.h"
#include "symbols/search_dirs.h"

#define MAX_LISTED 10

static int open_locked(const char *path, struct error *err)
{
	int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0)
		return error_set(err, status_of_errno(errno), "cannot open %s to add to it: %s. %s",
				 quoted(path), strerror(errno),
				 errno == ENOENT || errno == EISDIR ?
				 "Name a .tb7 file that sep -start wrote." :
				 "Finalize a copy, or give -search-dir to -report.");
	if (!flock(fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK)
		return fd;
	close(fd);
	return error_set(err, STATUS_FAILED,
			 "%s is still being collected or finalized. Wait for that, or end it with 'sep -stop'.",
			 quoted(path));
}

static void list_missing_symbols(const struct profile *profile)
{
	size_t count, listed = 0;
	struct missing_symbols __autofree *missing = missing_symbols_list(profile, &count);
	struct idmap __cleanup(idmap_free) paths = {}, remedies = {};

	for (size_t i = 0; i < count; i++) {
		const char *path = missing[i].module->path;

		if (!idmap_add_text(&paths, path) || ++listed > MAX_LISTED)
			continue;
		if (!idmap_add_text(&remedies, missing[i].remedy))
			log_info("%s is %s too.", quoted(path), missing[i].reason);
		else
			log_info("%s is %s. %s", quoted(path), missing[i].reason,
				 missing[i].remedy);
	}
	if (listed > MAX_LISTED)
		log_info("%zu more modules lack symbols. 'sep -report summary' shows which matter.",
			 listed - MAX_LISTED);
}

static int finalize(int fd, const char *path, const char *const *dirs, struct error *err)
{
	struct profile *profile = profile_load(fd, path, err);
	long improved;

	if (!profile)
		return -1;
	improved = finalize_file(profile, fd, path, dirs, err);
	profile_free(profile);
	profile = improved < 0 ? NULL : profile_load(fd, path, err);
	if (!profile)
		return -1;
	if (improved)
		log_info("added names for %ld module%s to %s.", improved, improved == 1 ? "" : "s",
			 quoted(path));
	else
		log_info("found no more names for %s.", quoted(path));
	if (!profile_is_complete(profile))
		log_info("the file was cut short, and stays marked as incomplete.");
	list_missing_symbols(profile);
	profile_free(profile);
	return 0;
}

static int finalize_named(const char *name, const char *const *dirs, struct error *err)
{
	char __autofree *path = reading_find_path(name);
	int fd, result;

	if (!path)
		return error_set(err, STATUS_FAILED,
				 "there is no .tb7 file here. Name the one to finalize.");
	if (perfdata_is_at(path))
		return error_set(err, STATUS_FAILED,
				 "%s is perf's file, which sep never changes. 'sep -import FILE -search-dir DIR' makes a .tb7 file that has the names.",
				 quoted(path));
	signal(SIGXFSZ, SIG_IGN);
	fd = open_locked(path, err);
	if (fd < 0)
		return -1;
	result = finalize(fd, path, dirs, err);
	close(fd);
	return result;
}

int command_finalize(const struct options *options, struct error *err)
{
	const char *const *dirs = options->lists[OPT_SEARCH_DIR].items;

	if (search_dirs_check(dirs, err))
		return -1;
	array_for_each(name, &options->words)
		if (finalize_named(*name, dirs, err))
			return -1;
	return options->words.count ? 0 : finalize_named(NULL, dirs, err);
}
