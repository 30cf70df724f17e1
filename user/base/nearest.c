// SPDX-License-Identifier: GPL-2.0
#include "base/nearest.h"

#include <stdbool.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/distance.h"
#include "base/text.h"

#define LONGEST 127

void nearest_consider(struct nearest *nearest, const char *name)
{
	size_t length = strlen(nearest->typed), own = strlen(name), furthest = length / 3 + 1;
	bool within = length >= 4 && strcasestr(name, nearest->typed);
	size_t distance, at;

	if (MAX(own, length) > LONGEST ||
	    (!within && MAX(own, length) - MIN(own, length) > furthest))
		return;
	distance = edit_distance(nearest->typed, name, within ? SIZE_MAX : furthest);
	if (distance > furthest && !within)
		return;
	for (at = 0; at < nearest->count; at++)
		if (!strcasecmp(nearest->best[at].name, name))
			return;
	for (; at && nearest->best[at - 1].distance > distance; at--)
		nearest->best[at] = nearest->best[at - 1];
	nearest->best[at] = (struct suggestion){ name, distance };
	nearest->count = MIN(nearest->count + 1, NEAREST_MOST);
}

char *nearest_join(const struct nearest *nearest)
{
	char *text = NULL;

	for (size_t i = 0; i < nearest->count; i++)
		text_append(&text, i + 1 < nearest->count ? ", " : " or ", "%s",
			    nearest->best[i].name);
	return text;
}
