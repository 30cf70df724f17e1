// SPDX-License-Identifier: GPL-2.0
#include "base/patterns.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#define MAX_PATTERN 96

bool patterns_match(const char *patterns, const char *name)
{
	while (*patterns) {
		size_t length = strcspn(patterns, " ");
		char pattern[MAX_PATTERN] = "";

		if (*patterns == *name || strchr("*?[", *patterns)) {
			memcpy(pattern, patterns, MIN(length, sizeof(pattern) - 1));
			if (!fnmatch(pattern, name, 0))
				return true;
		}
		patterns += length + (patterns[length] == ' ');
	}
	return false;
}

bool pattern_list_matches(const char *const *patterns, const char *name)
{
	while (*patterns && fnmatch(*patterns, name, 0))
		patterns++;
	return *patterns;
}
