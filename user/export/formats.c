// SPDX-License-Identifier: GPL-2.0
#include "export/export.h"

#include "export/replay.h"

char *export_function_name(struct profile *profile, uint32_t function)
{
	const struct profile_function *item = &profile->functions.items[function];
	const char *module = or_unknown(profile->objects.items[item->object].name);

	if (item->symbol)
		return xstrdup(profile_function_name(profile, function));
	return xasprintf(module[0] == '[' ? "%s" : "[%s]", module);
}

int export_check_depths(const struct profile *profile, struct error *err)
{
	size_t count = profile->frames.count + profile->branches.count;
	uint16_t *depths = xcalloc(count, sizeof(*depths));
	bool fits = true;

	for (size_t i = 1; fits && i < profile->frames.count; i++) {
		depths[i] = depths[profile->frames.items[i].caller] + 1;
		fits = depths[i] < REPLAY_MAX_PLACES;
	}
	for (size_t i = 1; fits && i < profile->branches.count; i++) {
		depths[i] = depths[profile->branches.items[i].older] + 1;
		fits = depths[i] <= REPLAY_MAX_BRANCHES;
	}
	free(depths);
	if (fits)
		return 0;
	return error_set(err, STATUS_FAILED,
			 "the file has a stack of more than %d frames or a sample of more than %d branches, which is past what an export can hold. 'sep -report' still reads it.",
			 REPLAY_MAX_PLACES, REPLAY_MAX_BRANCHES);
}
