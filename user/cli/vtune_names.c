// SPDX-License-Identifier: GPL-2.0
#include "cli/vtune_names.h"

#include <fnmatch.h>
#include <strings.h>

#include "base/text.h"

static const struct vtune_analysis vtune_analyses[] = {
	{ "hotspots", "hs", "hotspots" },
	{ "advanced-hotspots", "ah", "advanced-hotspots" },
	{ "memory-access", "macc", "memory-access" },
	{ "uarch-exploration", "ue", "uarch-exploration" },
	{ "general-exploration", "ge", "uarch-exploration" },
	{ "threading", "tr", "threading" },
	{ "concurrency", "cc", "threading" },
	{ "locksandwaits", "lw", "threading" },
	{ "hpc-performance", "hpc", "hpc-performance" },
	{ "performance-snapshot", "ps", "performance-snapshot" },
	{ "survey", "sv", "survey" },
	{ "tripcounts", "trc", "survey" },
	{}
};

/* Those that measure something else, by a pattern, with what that is. */
static const char *const unlike_ours[][2] = {
	{ "@(gpu|xpu|npu|fpga|graphics|cpugpu)-*", "a GPU or another device" },
	{ "memory-consumption", "allocations" },
	{ "@(io|disk-io|bandwidth|system-overview|platform-profiler)",
	  "the platform outside the cores" },
	{ "@(roofline|map|dependencies|suitability|projection|offload)",
	  "an instrumented program" },
};

static const struct {
	const char *name;
	enum option command;
} commands[] = {
	{ "stop", CMD_STOP }, { "pause", CMD_PAUSE }, { "resume", CMD_RESUME },
	{ "status", CMD_STATUS }, { "mark", CMD_MARK }, { "cancel", CMD_CANCEL },
	{ "detach", CMD_STOP }, {}
};

const struct keywords vtune_analysis_names = KEYWORDS_OF("analysis", vtune_analyses);
const struct keywords vtune_command_names = KEYWORDS_OF("command", commands);

/* Old analyses begin with a CPU's name, as in snb-general-exploration. */
static const char *without_cpu(const char *analysis)
{
	static const char *const cpus[] = { "core2", "atom", "nehalem", "nhm", "wsm", "snb", "ivb",
					    "hsw", "bdw", "skl", "slm", "knc", "knl" };
	size_t length = strcspn(analysis, "_-");

	for (size_t i = 0; analysis[length] && i < ARRAY_SIZE(cpus); i++) {
		if (strlen(cpus[i]) == length && !strncasecmp(analysis, cpus[i], length))
			return analysis + length + 1;
	}
	return analysis;
}

const struct vtune_analysis *vtune_analysis_find(const char *name, struct error *err)
{
	const char *plain = keyword_is("hotspot", name) ? "hotspots" : without_cpu(name);
	int index = keywords_find(&vtune_analysis_names, plain, err);

	if (index >= 0)
		return &vtune_analyses[index];
	for (size_t i = 0; i < ARRAY_SIZE(unlike_ours); i++)
		if (!fnmatch(unlike_ours[i][0], plain, FNM_EXTMATCH | FNM_CASEFOLD))
			error_set(err, STATUS_USAGE,
				  "unknown analysis %s: it measures %s, and sep samples CPUs. 'sep -atypelist' lists its own.",
				  quoted(name), unlike_ours[i][1]);
	return NULL;
}

const char *vtune_analysis_ours(const char *name)
{
	int index = keywords_index(&vtune_analysis_names, name);

	return index < 0 ? name : vtune_analyses[index].ours;
}

enum option vtune_command_of(const char *verb)
{
	int index = keywords_index(&vtune_command_names, verb);

	return index < 0 ? CMD_NONE : commands[index].command;
}
