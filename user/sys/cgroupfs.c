// SPDX-License-Identifier: GPL-2.0
#include "profile/cgroups.h"

#include <ftw.h>
#include <limits.h>
#include <mntent.h>
#include <search.h>
#include <stdio.h>

#include "base/array.h"

/* Past this many, further cgroups go unnamed. */
#define MOST_CGROUPS (1U << 20)

struct cgroup {
	uint64_t id;
	char *path;
};

static void *known;
static unsigned int nr_known;

const char *cgroups_mount(void)
{
	static char *mount;
	static bool looked;
	const struct mntent *entry;
	FILE *mounts = looked ? NULL : setmntent("/proc/self/mounts", "re");

	looked = true;
	if (!mounts)
		return mount;
	while (!mount && (entry = getmntent(mounts)))
		if (!strcmp(entry->mnt_type, "cgroup2"))
			mount = xstrdup(entry->mnt_dir);
	endmntent(mounts);
	return mount;
}

static int compare_ids(const void *a, const void *b)
{
	return compare_u64(((const struct cgroup *)a)->id, ((const struct cgroup *)b)->id);
}

static void remember(uint64_t id, const char *path)
{
	struct cgroup key = { .id = id }, **entry;

	if (nr_known == MOST_CGROUPS)
		return;
	entry = tsearch(&key, &known, compare_ids);
	if (!entry || *entry != &key)
		return;
	key.path = path ? xstrdup(*path ? path : "/") : NULL;
	*entry = xmemdup(&key, sizeof(key), sizeof(key));
	nr_known++;
}

/* A cgroup's id is its folder's inode number. */
uint64_t cgroup_id(const char *path)
{
	char folder[PATH_MAX];
	struct stat status;

	if (!cgroups_mount() || strstr(path, "/../") ||
	    snprintf(folder, sizeof(folder), "%s%s", cgroups_mount(), path) >= PATH_MAX ||
	    stat(folder, &status) || !S_ISDIR(status.st_mode))
		return 0;
	remember(status.st_ino, path);
	return status.st_ino;
}

uint64_t cgroup_of_process(pid_t pid)
{
	char name[64], text[2 * PATH_MAX] = "\n", *line;

	snprintf(name, sizeof(name), "/proc/%d/cgroup", pid);
	read_text(name, text + 1, sizeof(text) - 1);
	line = strstr(text, "\n0::/");
	if (!line)
		return 0;
	line += strlen("\n0::");
	line[strcspn(line, "\n")] = '\0';
	return cgroup_id(line);
}

static int visit(const char *folder, const struct stat *status, int type, struct FTW *where)
{
	(void)where;
	if (type == FTW_D || type == FTW_DNR)
		remember(status->st_ino, folder + strlen(cgroups_mount()));
	return 0;
}

const char *cgroup_path(uint64_t id)
{
	const struct cgroup key = { .id = id };
	struct cgroup *const *entry = tfind(&key, &known, compare_ids);

	if (!entry && id && cgroups_mount() && nr_known < MOST_CGROUPS) {
		nftw(cgroups_mount(), visit, 4, FTW_PHYS | FTW_MOUNT);
		remember(id, NULL);
		entry = tfind(&key, &known, compare_ids);
	}
	return entry ? (*entry)->path : NULL;
}

bool cgroup_contains(const char *outer, const char *inner)
{
	size_t length = strlen(outer);

	return length == 1 ||
	       (!strncmp(outer, inner, length) && (!inner[length] || inner[length] == '/'));
}
