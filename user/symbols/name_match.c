// SPDX-License-Identifier: GPL-2.0
#include "symbols/name_match.h"

#include <ctype.h>
#include <sys/param.h>
#include <xxhash.h>

/* The places, from @low to @high, up to which a name can be read as the word so far. */
struct places {
	const struct name_syntax *name;
	bool *reached;
	size_t low, high;
};

static void reach(struct places *places, size_t at)
{
	places->reached[at] = true;
	places->low = MIN(places->low, at);
	places->high = MAX(places->high, at);
}

static void skip_optional(struct places *places)
{
	for (size_t at = places->low; at <= places->high; at++) {
		if (!places->reached[at])
			continue;
		if (places->name->skips[at])
			reach(places, places->name->skips[at]);
		if (places->name->text[at] == ' ')
			reach(places, at + 1);
	}
}

/* With @marks, only the places that have one of them. */
static void reach_rest(struct places *places, unsigned int marks)
{
	for (size_t at = places->low; at <= places->name->length; at++) {
		if (!marks || places->name->marks[at] & marks)
			reach(places, at);
	}
}

/* Java's source has a dot before an inner class, and its binary name a dollar. */
static bool is_same(char typed, char byte, enum name_latitude latitude)
{
	if (typed == byte || (typed == '.' && byte == '$'))
		return true;
	if (latitude >= MATCH_WILDCARDS && typed == '?')
		return byte;
	return latitude >= MATCH_ANY_CASE &&
	       tolower((unsigned char)typed) == tolower((unsigned char)byte);
}

static void advance(struct places *places, char typed, enum name_latitude latitude)
{
	size_t low = places->low, at = places->high + 1;

	places->low = SIZE_MAX;
	places->high = 0;
	while (at-- > low) {
		if (places->reached[at] && is_same(typed, places->name->text[at], latitude))
			reach(places, at + 1);
		places->reached[at] = false;
	}
}

static size_t dots_at(const char *text)
{
	size_t dots = strspn(text, ".");

	return dots >= strlen(ELLIPSIS) ? dots : 0;
}

bool name_match(const struct name_syntax *name, const char *word, enum name_latitude latitude)
{
	bool __autofree *reached = xcalloc(name->length + 1, sizeof(*reached));
	struct places places = { name, reached, 0, 0 };

	reach(&places, 0);
	reach(&places, name->start);
	if (latitude >= MATCH_TAIL)
		reach_rest(&places, NAME_TAIL);
	for (; *word && places.low <= places.high; word += dots_at(word) ?: 1) {
		skip_optional(&places);
		if (dots_at(word) || (*word == '*' && latitude == MATCH_ANYWHERE))
			reach_rest(&places, 0);
		else if (*word == '*' && latitude == MATCH_WILDCARDS)
			reach_rest(&places, NAME_OUTER);
		else if (*word != ' ')
			advance(&places, *word, latitude);
	}
	skip_optional(&places);
	return reached[name->length];
}

static bool fits_dots(const char *name, const char *name_end, const char *text, const char *end)
{
	for (bool is_first = true;; is_first = false) {
		const char *dots = memmem(text, (size_t)(end - text), ELLIPSIS, strlen(ELLIPSIS));
		size_t size = (size_t)((dots ?: end) - text), left = (size_t)(name_end - name);

		if (size > left)
			return false;
		if (!dots)
			return (!is_first || size == left) && !memcmp(name_end - size, text, size);
		name = memmem(name, is_first ? size : left, text, size);
		if (!name)
			return false;
		name += size;
		text = dots + dots_at(dots);
	}
}

/* The colon of a final ":12" before @end, or NULL. */
static const char *find_line(const char *text, const char *end)
{
	const char *digits = end;

	while (digits > text && isdigit((unsigned char)digits[-1]))
		digits--;
	return digits < end && digits > text && digits[-1] == ':' ? digits - 1 : NULL;
}

uint32_t name_tag(const char *name, size_t digits)
{
	return XXH32(name, strlen(name), 0) >> 4 * (NAME_TAG_MOST - digits);
}

bool name_shortens_to(const char *name, const char *text)
{
	const char *end = text + strlen(text), *name_end = name + strlen(name);
	const char *tag = strrchr(text, '#'), *line, *label;
	size_t digits = tag ? strspn(tag + 1, "0123456789abcdef") : 0;

	if (digits >= NAME_TAG_LEAST && digits <= NAME_TAG_MOST && !tag[1 + digits] &&
	    tag > text && tag[-1] == ' ') {
		if (strtoul(tag + 1, NULL, 16) != name_tag(name, digits))
			return false;
		end = tag - 1;
	}
	if (fits_dots(name, name_end, text, end))
		return true;
	line = find_line(text, end);
	label = line ? strrchr(name, '(') : NULL;
	return label && label > name && label[-1] == ' ' && name_end - label > end - line + 1 &&
	       !memcmp(name_end - 1 - (end - line), line, (size_t)(end - line)) &&
	       fits_dots(name, label - 1, text, line);
}
