// SPDX-License-Identifier: GPL-2.0
/* The table of exports, and the limits that they share. */
#include "export/export.h"
#include "export/perf_replay.h"

const struct export_format export_formats[] = {
	{ "html", ".html", export_html, REPORT_INLINE | REPORT_SOURCES, false },
	{ "folded", ".folded", export_folded, REPORT_INLINE, true },
	{ "pprof", ".pb.gz", export_pprof, REPORT_INLINE, false },
	{ "perf", ".perf", export_perf, 0, false },
	{ "script", ".perf.data.script", export_script, REPORT_FIELDS, true },
	{}
};

const struct keywords export_names = KEYWORDS_OF("export", export_formats);

int export_check_depths(const struct profile *profile, struct error *err)
{
	size_t count = profile->frames.count + profile->branches.count;
	uint16_t __autofree *depths = xcalloc(count, sizeof(*depths));
	bool fits = true;

	for (size_t i = 1; fits && i < profile->frames.count; i++) {
		depths[i] = depths[profile->frames.items[i].caller] + 1;
		fits = depths[i] < REPLAY_MAX_FRAMES;
	}
	for (size_t i = 1; fits && i < profile->branches.count; i++) {
		depths[i] = depths[profile->branches.items[i].older] + 1;
		fits = depths[i] <= REPLAY_MAX_BRANCHES;
	}
	if (fits)
		return 0;
	return error_set(err, STATUS_FAILED,
			 "the file has a stack of more than %d frames or a sample of more than %d branches, which is past what an export can hold. 'sep -report' still reads it.",
			 REPLAY_MAX_FRAMES, REPLAY_MAX_BRANCHES);
}
