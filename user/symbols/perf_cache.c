// SPDX-License-Identifier: GPL-2.0
#include "symbols/perf_cache.h"

#include "base/util.h"

#define MOST_DIGITS 40	/* that perf keeps of an ID */

char *perf_cache_path(const char *cache, const char *build_id, const char *name)
{
	const char *root = cache ?: getenv("HOME");
	size_t length = strspn(build_id, "0123456789abcdef");

	if (!root || length <= 2 || build_id[length])
		return NULL;
	return xasprintf("%s%s/.build-id/%.2s/%.*s/%s", root, cache ? "" : "/.debug", build_id,
			 MOST_DIGITS - 2, build_id + 2, name);
}
