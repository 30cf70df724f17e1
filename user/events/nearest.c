// SPDX-License-Identifier: GPL-2.0
/* What a misspelt event's name may have meant. */
#include <libiberty/safe-ctype.h>
#include <strings.h>
#include <sys/param.h>

#include "base/util.h"
#include "events/names.h"

#define MAX_LENGTH	sizeof(((struct event *)NULL)->name)
#define MAX_NAMES	3

struct nearest {
	const char *typed;
	const char *names[MAX_NAMES];
	size_t distances[MAX_NAMES];
	size_t count;
};

static int fold(char character)
{
	return character == '.' || character == '-' ? '_' : TOLOWER(character);
}

/* Edits from @a to @b, of which swapping two neighbours is one; or any number past @most. */
static size_t edit_distance(const char *a, const char *b, size_t most)
{
	size_t rows[3][MAX_LENGTH] = {}, a_length = strlen(a), b_length = strlen(b);

	for (size_t i = 0; i <= a_length; i++) {
		size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *earlier = rows[(i + 1) % 3];
		size_t least = i;

		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				row[j] = i + j;
				continue;
			}
			row[j] = MIN(MIN(above[j], row[j - 1]) + 1,
				     above[j - 1] + (fold(a[i - 1]) != fold(b[j - 1])));
			if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
			    fold(a[i - 2]) == fold(b[j - 1]))
				row[j] = MIN(row[j], earlier[j - 2] + 1);
			least = MIN(least, row[j]);
		}
		if (i && least > most)
			return least;
	}
	return rows[a_length % 3][b_length];
}

static void consider(struct nearest *nearest, const char *name)
{
	size_t length = strlen(nearest->typed), own = strlen(name), furthest = length / 3 + 1;
	bool within = length >= 4 && strcasestr(name, nearest->typed);
	size_t distance, at;

	if (own >= MAX_LENGTH || (!within && MAX(own, length) - MIN(own, length) > furthest))
		return;
	distance = edit_distance(nearest->typed, name, within ? SIZE_MAX : furthest);
	if (distance > furthest && !within)
		return;
	for (at = 0; at < nearest->count; at++)
		if (!strcasecmp(nearest->names[at], name))
			return;
	for (; at && nearest->distances[at - 1] > distance; at--) {
		if (at == MAX_NAMES)
			continue;
		nearest->names[at] = nearest->names[at - 1];
		nearest->distances[at] = nearest->distances[at - 1];
	}
	if (at == MAX_NAMES)
		return;
	nearest->names[at] = name;
	nearest->distances[at] = distance;
	nearest->count = MIN(nearest->count + 1, MAX_NAMES);
}

char *event_nearest_names(const char *name)
{
	const struct processor *processor = processor_get();
	struct nearest nearest = { .typed = name };
	char *text = NULL;

	if (strlen(name) >= MAX_LENGTH)
		return NULL;
	consider(&nearest, EVENTS_CLOCK);
	for (const struct generic_event *generic = generic_events; generic->names[0]; generic++)
		for (size_t i = 0; i < ARRAY_SIZE(generic->names) && generic->names[i]; i++)
			consider(&nearest, generic->names[i]);
	for (unsigned int core = 0; core < processor->nr_cores; core++) {
		const struct event_table *table = processor->cores[core].table;

		for (size_t i = 0; table && i < table->count; i++)
			consider(&nearest, event_text(table_event(table, i)->name));
	}
	for (size_t i = 0; i < nearest.count; i++)
		text = reconcat(text, text ? text : "",
				!i		      ? "" :
				i + 1 < nearest.count ? ", " :
							" or ",
				nearest.names[i], NULL);
	return text;
}
