// SPDX-License-Identifier: GPL-2.0
#include "cli/values.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/util.h"

#define DIGITS "0123456789"

bool parse_seconds(const char *text, uint64_t *ns)
{
	size_t whole = strspn(text, DIGITS);
	const char *fraction = text + whole + (text[whole] == '.');
	size_t places = strspn(fraction, DIGITS);
	uint64_t seconds = whole ? strtoull(text, NULL, 10) : 0, unit = NSEC_PER_SEC;

	if (fraction[places] || !(whole + places) || seconds > SECONDS_MAX)
		return false;
	*ns = seconds * NSEC_PER_SEC;
	for (size_t i = 0; i < places; i++) {
		unit /= 10;
		*ns += unit * (uint64_t)(fraction[i] - '0');
	}
	if (!*ns && strspn(fraction, "0") < places)
		*ns = 1;
	return true;
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const char units[] = "KMG";
	size_t digits = strspn(text, DIGITS);
	const char *rest = text + digits;
	const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
	unsigned int shift = unit ? 10 * (unsigned int)(unit - units + 1) : 0;

	if (!digits || digits > 10)
		return false;
	rest += !!unit;
	*bytes = strtoull(text, NULL, 10) << shift;
	return !*rest || !strcasecmp(rest, "B") || (unit && !strcasecmp(rest, "iB"));
}
