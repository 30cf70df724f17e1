// SPDX-License-Identifier: GPL-2.0
#include "sys/cgroupfs.h"

#include <ftw.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>

#include "base/idmap.h"
#include "base/text.h"
#include "sys/procfs.h"

/* Past this many, further cgroups go unnamed. */
#define MOST_CGROUPS (1U << 20)

/* Every cgroup that was seen, so that one that has been removed since keeps its path. */
static struct idmap ids;
static ARRAY(char *) paths;	/* by number in @ids */

const char *cgroup_mount(void)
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

static void remember(uint64_t id, const char *path)
{
	if (paths.count < MOST_CGROUPS && idmap_get(&ids, id, 0) == paths.count)
		*array_push(&paths) = path ? xstrdup(*path ? path : "/") : NULL;
}

/* A cgroup's id is its folder's inode number. */
uint64_t cgroup_id(const char *path)
{
	char folder[PATH_MAX];
	struct stat status;

	if (!cgroup_mount() || strstr(path, "/../") ||
	    snprintf(folder, sizeof(folder), "%s%s", cgroup_mount(), path) >= PATH_MAX ||
	    stat(folder, &status) || !S_ISDIR(status.st_mode))
		return 0;
	remember(status.st_ino, path);
	return status.st_ino;
}

uint64_t cgroup_of_process(pid_t pid)
{
	char text[2 * PATH_MAX] = "\n", *line;

	process_read(pid, "cgroup", text + 1, sizeof(text) - 1);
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
		remember(status->st_ino, folder + strlen(cgroup_mount()));
	return 0;
}

const char *cgroup_path(uint64_t id)
{
	uint32_t number;

	if (!idmap_find(&ids, id, 0, &number) && id && cgroup_mount() &&
	    paths.count < MOST_CGROUPS) {
		nftw(cgroup_mount(), visit, 4, FTW_PHYS | FTW_MOUNT);
		remember(id, NULL);
	}
	return idmap_find(&ids, id, 0, &number) ? paths.items[number] : NULL;
}

bool cgroup_contains(const char *outer, const char *inner)
{
	size_t length = strlen(outer);

	return length == 1 ||
	       (!strncmp(outer, inner, length) && (!inner[length] || inner[length] == '/'));
}

char *cgroup_find(const char *text, struct error *err)
{
	char __autofree *folder = NULL;
	char __autofree *real = NULL;
	const char *mount = cgroup_mount();

	if (!mount) {
		error_set(err, STATUS_FAILED,
			  "cannot follow the cgroup %s: version 2 of the hierarchy is not mounted. Mount it, or use -target-pid.",
			  quoted(text));
		return NULL;
	}
	folder = cgroup_contains(mount, text) ? xstrdup(text) : concat(mount, "/", text, NULL);
	real = *text ? realpath(folder, NULL) : NULL;
	if (real && cgroup_contains(mount, real) && cgroup_id(real + strlen(mount)))
		return xstrdup(real[strlen(mount)] ? real + strlen(mount) : "/");
	error_set(err, STATUS_USAGE,
		  "there is no cgroup %s. -cgroup takes a folder below %s; 'cat /proc/PID/cgroup' shows a process's.",
		  quoted(text), mount);
	return NULL;
}

bool cgroup_is_populated(const char *path)
{
	char name[PATH_MAX], events[256];

	if (!strcmp(path, "/"))
		return true;
	snprintf(name, sizeof(name), "%s%s/cgroup.events", cgroup_mount(), path);
	return read_text(name, events, sizeof(events)) > 0 && strstr(events, "populated 1");
}
