// SPDX-License-Identifier: GPL-2.0
#include "symbols/name_shorten.h"

#include <sys/param.h>

#include "base/terminal.h"
#include "base/text.h"
#include "symbols/label.h"

#define DOTS		(sizeof(ELLIPSIS) - 1)
#define LEAST_HEAD	2		/* columns needed before the dots to keep an ending */
#define MAX_ROUNDS	12		/* of showing more of a name */
#define MAX_COMPARED	5000000		/* names; after that a tag is quicker than a search */

struct draft {
	const char *name;
	size_t length;
	bool *pinned;		/* by byte: it tells the name from another */
	bool *hidden;
	bool is_crowded;	/* what is pinned has cut the function's own name short */
};

void name_set_add(struct name_set *set, const char *name)
{
	char *escaped = text_escape(name);

	if (idmap_add_text(&set->known, escaped))
		*array_push(&set->names) = escaped;
	else
		free(escaped);
}

void name_set_free(struct name_set *set)
{
	array_for_each(name, &set->names)
		free(*name);
	array_for_each(answer, &set->answers)
		free(*answer);
	free(set->names.items);
	free(set->answers.items);
	idmap_free(&set->known);
	idmap_free(&set->asked);
	idmap_free(&set->requests);
}

static void fill(struct name_set *set)
{
	if (set->fill)
		set->fill(set, set->context);
	set->fill = NULL;
}

static bool is_tired(const struct name_set *set)
{
	return set->nr_compared > MAX_COMPARED;
}

bool name_set_has(struct name_set *set, const char *name)
{
	fill(set);
	for (size_t i = 0; i < set->names.count && !is_tired(set); i++, set->nr_compared++) {
		if (!strcmp(set->names.items[i], name))
			return true;
	}
	return false;
}

/* Another name that @text is short for, or NULL. */
static const char *find_rival(struct name_set *set, const char *name, const char *text)
{
	array_for_each(other, &set->names) {
		set->nr_compared++;
		if (name_shortens_to(*other, text) && strcmp(*other, name) != 0)
			return *other;
	}
	return NULL;
}

bool name_set_is_clear(struct name_set *set, const char *name, const char *text)
{
	fill(set);
	return !is_tired(set) && !find_rival(set, name, text);
}

static bool is_hidden(const struct draft *draft, size_t at)
{
	return draft->hidden[at] && !draft->pinned[at];
}

/* To be freed. Dots never replace what is as short as they are. */
static char *render(const struct draft *draft, size_t from, size_t to)
{
	char *text = xmalloc(to - from + 1), *out = text;

	for (size_t end; from < to; from = end) {
		for (end = from; end < to && is_hidden(draft, end) == is_hidden(draft, from);)
			end++;
		if (is_hidden(draft, from) && end - from > DOTS)
			out = mempcpy(out, ELLIPSIS, DOTS);
		else
			out = mempcpy(out, draft->name + from, end - from);
	}
	*out = '\0';
	return text;
}

static size_t width_of(const struct draft *draft, size_t from, size_t to)
{
	char __autofree *text = render(draft, from, to);

	return terminal_width(text);
}

static void hide(struct draft *draft, size_t from, size_t to)
{
	memset(draft->hidden + from, true, to - from);
}

/* Whether the part from @from to @to would fit in @room without that from @start to @end. */
static bool fits_without(const struct draft *draft, size_t from, size_t to, size_t start,
			 size_t end, size_t room)
{
	bool __autofree *hidden = xmemdup(draft->hidden, draft->length, draft->length);
	struct draft trial = { draft->name, draft->length, draft->pinned, hidden, false };

	hide(&trial, start, end);
	return width_of(&trial, from, to) <= room;
}

/* As few as make it fit; or all. The bracket of "<a::T as Read>::read" stays. */
static void hide_scopes(struct draft *draft, const struct name_syntax *name, size_t from,
			size_t room)
{
	size_t to = from + name->length, kept = name->own && name->text[0] == '<';
	size_t at = kept + partition_point(i, name->own - kept,
			!fits_without(draft, from, to, from + kept, from + kept + i, room));

	while (at < name->own && !(name->marks[at] & NAME_TAIL))
		at++;
	hide(draft, from + kept, from + at);
}

static void hide_end(struct draft *draft, const struct name_syntax *name, size_t from, size_t room)
{
	const char *ending = name->text + name->ending;
	/* A label matters more than the name, and a clone's suffix less. */
	size_t head = ends_with(ending, "]") ? name->own_end - name->own + DOTS : LEAST_HEAD;
	size_t to = from + name->length;
	size_t end = head + DOTS + terminal_width(ending) <= room ? from + name->ending : to;
	size_t at = partition_point(i, end - from,
				    fits_without(draft, from, to, from + i, end, room));

	at -= !!at;
	draft->is_crowded |= at < name->own_end && memchr(draft->pinned + from, true, name->own);
	while (at && (name->text[at] & 0xc0) == 0x80)
		at--;
	hide(draft, from + at, end);
}

static void shorten_one(struct draft *draft, size_t from, size_t to, size_t room)
{
	char __autofree *text = xstrndup(draft->name + from, to - from);
	struct name_syntax __cleanup(name_free) name;

	name_parse(&name, text);
	if (terminal_width(text) <= room)
		return;
	for (size_t at = 0; at < name.length; at++) {
		if (name.marks[at] & NAME_ARGUMENTS)
			hide(draft, from + at + 1, from + name.skips[at] - 1);
	}
	if (width_of(draft, from, to) > room)
		hide_scopes(draft, &name, from, room);
	if (width_of(draft, from, to) > room)
		hide_end(draft, &name, from, room);
}

/* Functions folded into one body share the room. One name alone would seem to be what ran. */
static char *compose(struct draft *draft, size_t room)
{
	const char *separator = strstr(draft->name, LABEL_SEPARATOR);
	size_t width = strlen(LABEL_SEPARATOR), left = room - width;

	memset(draft->hidden, false, draft->length);
	draft->is_crowded = false;
	if (separator && room >= width + 2 * (DOTS + LEAST_HEAD)) {
		size_t end = (size_t)(separator - draft->name);
		size_t share = left - MIN(terminal_width(separator + width), left / 2);

		shorten_one(draft, 0, end, share);
		shorten_one(draft, end + width, draft->length,
			    left - MIN(width_of(draft, 0, end), share));
	} else {
		shorten_one(draft, 0, draft->length, room);
	}
	return render(draft, 0, draft->length);
}

/* Pins the word at @at, or the sign there and the next word. A lambda's number brings its name. */
static void pin_word(struct draft *draft, size_t at)
{
	const char *name = draft->name, *brace;
	size_t start = at, end = at + 1;

	while (start && name_is_word_byte(name[start]) && name_is_word_byte(name[start - 1]))
		start--;
	while (name_is_word_byte(name[end]))
		end++;
	brace = start && name[start - 1] == '#' ? memrchr(name, '{', start) : NULL;
	if (brace && name[end] == '}') {
		memset(draft->pinned + (brace - name), true, 1 + strcspn(brace + 1, "(#"));
		start--;
		end++;
	}
	memset(draft->pinned + start, true, end - start);
}

/* Shows where the name first differs from @rival; if it does already, a word on each side. */
static void pin_difference(struct draft *draft, const char *rival)
{
	size_t first = 0, at;

	while (first + 1 < draft->length && draft->name[first] == rival[first])
		first++;
	for (at = first; at < draft->length && draft->pinned[at];)
		at++;
	if (at < draft->length)
		pin_word(draft, at);
	if (at == first)
		return;
	for (at = first; at && draft->pinned[at];)
		at--;
	pin_word(draft, at);
}

/* NULL if what differs does not fit. */
static char *show_differences(struct name_set *set, struct draft *draft, size_t room)
{
	for (int round = 0; round < MAX_ROUNDS && !is_tired(set); round++) {
		char *text = compose(draft, room);
		bool fits = terminal_width(text) <= room && !draft->is_crowded;
		const char *rival = fits ? find_rival(set, draft->name, text) : NULL;

		if (fits && !rival)
			return text;
		free(text);
		if (!fits)
			break;
		pin_difference(draft, rival);
	}
	return NULL;
}

static char *add_tag(struct name_set *set, struct draft *draft, size_t room)
{
	size_t digits = is_tired(set) ? NAME_TAG_MOST : NAME_TAG_LEAST;

	memset(draft->pinned, false, draft->length);
	for (; room > strlen(NAME_TAG) + digits + DOTS; digits += 2) {
		char __autofree *head = compose(draft, room - strlen(NAME_TAG) - digits);
		char *text = xasprintf("%s" NAME_TAG "%0*x", head, (int)digits,
				       name_tag(draft->name, digits));

		if (digits == NAME_TAG_MOST || !find_rival(set, draft->name, text))
			return text;
		free(text);
	}
	return compose(draft, room);
}

char *name_shorten(struct name_set *set, const char *name, size_t room)
{
	struct draft draft = { .name = name, .length = strlen(name) };
	uint32_t number;

	if (terminal_width(name) <= room)
		return xstrdup(name);
	fill(set);
	number = idmap_get(&set->requests, idmap_get_text(&set->asked, name), room);
	if (number == set->answers.count) {
		draft.pinned = xcalloc(draft.length, sizeof(bool));
		draft.hidden = xcalloc(draft.length, sizeof(bool));
		*array_push(&set->answers) = show_differences(set, &draft, room) ?:
					     add_tag(set, &draft, room);
		free(draft.pinned);
		free(draft.hidden);
	}
	return xstrdup(set->answers.items[number]);
}
