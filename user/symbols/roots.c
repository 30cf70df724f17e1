// SPDX-License-Identifier: GPL-2.0
#include "symbols/roots.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/util.h"

#define MAX_ROOTS	1024
/* So that at most a twentieth of the time goes into listing them. */
#define REST_FACTOR	20

struct root {
	uint64_t mount, inode;
};

static bool root_of(const char *process, struct root *root)
{
	struct statx status = {};
	char path[32];

	snprintf(path, sizeof(path), "/proc/%.16s/root", process);
	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &status))
		return false;
	*root = (struct root){
		.mount = status.stx_mask & STATX_MNT_ID ? status.stx_mnt_id : status.stx_dev_minor,
		.inode = status.stx_ino,
	};
	return true;
}

static void list_roots(DIR *processes, uint32_t *pids)
{
	struct root roots[MAX_ROOTS + 1] = {}, root;
	const struct dirent *entry;
	size_t count = 1;
	uint64_t pid;

	root_of("self", &roots[0]);
	while (count <= MAX_ROOTS && (entry = readdir(processes))) {
		size_t i = 0;

		if (!parse_u64(entry->d_name, &pid) || !root_of(entry->d_name, &root))
			continue;
		while (i < count && (roots[i].mount != root.mount || roots[i].inode != root.inode))
			i++;
		if (i < count)
			continue;
		roots[count++] = root;
		*pids++ = (uint32_t)pid;
	}
	*pids = 0;
}

const uint32_t *roots_foreign(void)
{
	static uint32_t pids[MAX_ROOTS + 1];
	static uint64_t stale_time;
	uint64_t start = monotonic_ns();
	DIR *processes = start >= stale_time ? opendir("/proc") : NULL;

	if (processes) {
		list_roots(processes, pids);
		closedir(processes);
		stale_time = start + REST_FACTOR * (monotonic_ns() - start);
	}
	return pids;
}
