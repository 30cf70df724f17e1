// SPDX-License-Identifier: GPL-2.0
/* sep -finalize */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/numbering.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "collect/outfile.h"
#include "collect/say.h"
#include "profile/finalize.h"
#include "profile/lacking.h"
#include "symbols/catalog.h"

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

static bool is_new(struct numbering *seen, const char *text)
{
	size_t known = seen->keys.count;

	return numbering_get_text(seen, text) == known;
}

static void tell_lacking(const struct profile *profile)
{
	size_t count, listed = 0;
	struct lack *lacks = names_lacking(profile, &count);
	struct numbering paths = {}, remedies = {};

	for (size_t i = 0; i < count; i++) {
		const char *path = profile->modules.items[lacks[i].module].path;

		if (!is_new(&paths, path) || ++listed > MAX_LISTED)
			continue;
		if (!is_new(&remedies, lacks[i].remedy))
			say("%s is %s too.", quoted(path), lacks[i].reason);
		else
			say("%s is %s. %s", quoted(path), lacks[i].reason, lacks[i].remedy);
	}
	if (listed > MAX_LISTED)
		say("%zu more modules lack symbols. 'sep -report summary' shows which matter.",
		    listed - MAX_LISTED);
	numbering_free(&paths);
	numbering_free(&remedies);
	free(lacks);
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
		say("added names for %ld module%s to %s.", improved, improved == 1 ? "" : "s",
		    quoted(path));
	else
		say("found no more names for %s.", quoted(path));
	if (!profile_is_complete(profile))
		say("the file was cut short, and stays marked as incomplete.");
	tell_lacking(profile);
	profile_free(profile);
	return 0;
}

int command_finalize(const struct options *options, struct error *err)
{
	const char *const *dirs = options->lists[OPT_SEARCH_DIR].items;
	char *path;
	int fd, result = -1;

	if (catalog_check(dirs, err))
		return -1;
	path = reading_find_path(options->words.count ? options->words.items[0] : NULL);
	if (!path)
		return error_set(err, STATUS_FAILED,
				 "there is no .tb7 file here. Name the one to finalize.");
	say_set_quiet(options->names[OPT_QUIET]);
	signal(SIGXFSZ, SIG_IGN);
	fd = open_locked(path, err);
	if (fd >= 0) {
		result = finalize(fd, path, dirs, err);
		close(fd);
	}
	free(path);
	return result;
}
