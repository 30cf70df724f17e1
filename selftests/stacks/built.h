/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_STACKS_BUILT_H
#define SELFTESTS_STACKS_BUILT_H

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* The path of a workload, until the next call. */
static inline const char *built(const char *name)
{
	static char path[2 * PATH_MAX];
	char self[PATH_MAX] = "";

	if (readlink("/proc/self/exe", self, sizeof(self) - 1) > 0)
		snprintf(path, sizeof(path), "%s/../workloads/%s", dirname(self), name);
	return path;
}

#endif
