// SPDX-License-Identifier: GPL-2.0
#include "base/distance.h"

#include <libiberty/safe-ctype.h>
#include <string.h>
#include <sys/param.h>

#define MAX_LENGTH 256	/* a longer name is far from all */

static int fold(char character)
{
	return character == '.' || character == '-' ? '_' : TOLOWER(character);
}

size_t edit_distance(const char *a, const char *b, size_t most)
{
	size_t a_length = strlen(a), b_length = strlen(b), rows[3][MAX_LENGTH + 1];

	if (a_length > MAX_LENGTH || b_length > MAX_LENGTH)
		return MAX(MAX(a_length, b_length), most + 1);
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
