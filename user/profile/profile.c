// SPDX-License-Identifier: GPL-2.0
#include "profile/profile.h"

#include "base/idmap.h"

const char *profile_keep(struct profile *profile, const char *text)
{
	return text[0] ? obstack_copy0(&profile->texts, text, (int)strlen(text)) : "";
}

const char *profile_adopt(struct profile *profile, char *text)
{
	const char *kept = profile_keep(profile, text);

	free(text);
	return kept;
}

const struct tb7_symbol *profile_symbol_at(const struct profile *profile, uint32_t module,
					   uint64_t offset)
{
	const struct tb7_symbol key = { .module = module, .start = offset };
	const struct tb7_symbol *symbols = profile->symbols.items;
	size_t after = partition_point(i, profile->symbols.count,
				       compare_symbols(&symbols[i], &key) <= 0);

	if (after && symbols[after - 1].module == module &&
	    offset - symbols[after - 1].start < symbols[after - 1].size)
		return &symbols[after - 1];
	return NULL;
}

bool profile_has_hosts(const struct profile *profile)
{
	array_for_each(process, &profile->processes) {
		if (strcmp(profile_host(profile, process), profile->run.host) != 0)
			return true;
	}
	return false;
}

size_t profile_count_hosts(const struct profile *profile)
{
	struct idmap __cleanup(idmap_free) hosts = {};

	for (size_t i = 1; i < profile->processes.count; i++)
		idmap_get_text(&hosts, profile_host(profile, &profile->processes.items[i]));
	return hosts.keys.count ?: 1;
}

double profile_seconds(const struct profile *profile, uint64_t time)
{
	int64_t microseconds = (int64_t)(time / 1000 - profile->run.start_time / 1000);

	return (double)microseconds / 1e6;
}

bool profile_is_complete(const struct profile *profile)
{
	uint64_t offset;

	return profile->has_end && tb7_reader_tail(profile->reader, &offset) == TB7_TAIL_NONE;
}

bool profile_has_notice(const struct profile *profile, const char *code)
{
	array_for_each(notice, &profile->notices)
		if (!strcmp(notice->code, code))
			return true;
	return false;
}
