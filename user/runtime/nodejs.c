// SPDX-License-Identifier: GPL-2.0
#include "jit/switches.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"

/* The user's come last, and so have the last word. */
static void prepend(const char *variable, const char *switches)
{
	const char *own = getenv(variable);
	char *value = concat(switches, own && *own ? " " : NULL, own, NULL);

	setenv(variable, value, 1);
	free(value);
}

void jit_switches_set(void)
{
	const char *python = getenv(PYTHON_VARIABLE);

	if (!python || !*python)
		setenv(PYTHON_VARIABLE, PYTHON_SWITCHES, 1);
	prepend(NODE_VARIABLE, NODE_SWITCHES);
	/* A JVM before 17 lacks one of ours, and would refuse to start. */
	prepend(JAVA_VARIABLE, "-XX:+IgnoreUnrecognizedVMOptions " JAVA_SWITCHES);
}

static bool is_idle_line(const char *line)
{
	static const char *const kinds[] = { "v8-version,", "v8-platform,", "new,", "delete,",
					     "heap-capacity,", "heap-available," };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!strncmp(line, kinds[i], strlen(kinds[i])))
			return true;
	}
	return !strchr(line, '\n');
}

/* One that the user asked for, as with --prof, has other lines. */
static bool is_idle_log(const char *name, struct timespec start)
{
	struct statx status;
	char line[256];
	FILE *file;
	bool idle;

	if (statx(AT_FDCWD, name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &status) ||
	    !S_ISREG(status.stx_mode) || !status.stx_size)
		return false;
	if (!(status.stx_mask & STATX_BTIME))
		status.stx_btime = status.stx_mtime;
	if (status.stx_btime.tv_sec < start.tv_sec ||
	    (status.stx_btime.tv_sec == start.tv_sec && status.stx_btime.tv_nsec < start.tv_nsec))
		return false;
	file = fopen(name, "re");
	idle = file && fgets(line, sizeof(line), file) && !fnmatch("v8-version,*", line, 0);
	while (idle && fgets(line, sizeof(line), file))
		idle = is_idle_line(line);
	if (file)
		fclose(file);
	return idle;
}

/* V8 opens a log whenever it writes a map, and NODE_OPTIONS may not say where. */
void jit_switches_tidy(struct timespec start)
{
	DIR *folder = opendir(".");
	const struct dirent *entry;

	if (!folder)
		return;
	while ((entry = readdir(folder))) {
		if (!fnmatch("isolate-0x*-v8.log", entry->d_name, 0) &&
		    is_idle_log(entry->d_name, start))
			unlink(entry->d_name);
	}
	closedir(folder);
}
