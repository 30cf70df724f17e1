// SPDX-License-Identifier: GPL-2.0
/* Node.js writes a perf map on request, and then also a log that nobody asked for. */
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/runtime.h"

#define SWITCHES "--perf-basic-prof --interpreted-frames-native-stack"

static bool is_unwanted_line(const char *line)
{
	static const char *const kinds[] = { "v8-version,", "v8-platform,", "new,", "delete,",
					     "heap-capacity,", "heap-available," };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!strncmp(line, kinds[i], strlen(kinds[i])))
			return true;
	}
	return !strchr(line, '\n');
}

/* A log that the user asked for, as with --prof, has other lines. */
static bool is_unwanted_log(const char *name, struct timespec start)
{
	struct statx status;
	char line[256];
	FILE *file;
	bool unwanted;

	if (statx(AT_FDCWD, name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &status) ||
	    !S_ISREG(status.stx_mode) || !status.stx_size)
		return false;
	if (!(status.stx_mask & STATX_BTIME))
		status.stx_btime = status.stx_mtime;
	if (status.stx_btime.tv_sec < start.tv_sec ||
	    (status.stx_btime.tv_sec == start.tv_sec && status.stx_btime.tv_nsec < start.tv_nsec))
		return false;
	file = fopen(name, "re");
	unwanted = file && fgets(line, sizeof(line), file) && !fnmatch("v8-version,*", line, 0);
	while (unwanted && fgets(line, sizeof(line), file))
		unwanted = is_unwanted_line(line);
	if (file)
		fclose(file);
	return unwanted;
}

/* V8 opens a log whenever it writes a map, and NODE_OPTIONS may not say where. */
static void remove_logs(struct timespec start)
{
	glob_t logs = {};

	glob("isolate-0x*-v8.log", GLOB_NOSORT, NULL, &logs);
	for (size_t i = 0; i < logs.gl_pathc; i++) {
		if (is_unwanted_log(logs.gl_pathv[i], start))
			unlink(logs.gl_pathv[i]);
	}
	globfree(&logs);
}

static unsigned long recognize(const char *name)
{
	return !strcmp(name, "node") || !strcmp(name, "nodejs") || !fnmatch("libnode.so*", name, 0);
}

static const char *hint(const struct runtime_usage *usage)
{
	if (usage->has_symbols || usage->had_switches)
		return NULL;
	return "Node.js wrote no perf map, so its JavaScript functions have no names. Launch it with -jit, or start it with "
	       SWITCHES ".";
}

const struct runtime_ops nodejs_runtime = {
	.name = "Node.js",
	.variable = "NODE_OPTIONS",
	.switches = SWITCHES,
	.clean_up = remove_logs,
	.recognize = recognize,
	.hint = hint,
};
