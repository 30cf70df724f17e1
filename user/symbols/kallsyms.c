// SPDX-License-Identifier: GPL-2.0
#include "symbols/kallsyms.h"

#include <ctype.h>
#include <obstack.h>
#include <stdio.h>
#include <time.h>
#include <xxhash.h>

#include "base/numbering.h"
#include "symbols/aliases.h"

#define obstack_chunk_alloc	xmalloc
#define obstack_chunk_free	free

#define PAGE_MASK	UINT64_C(0xfff)
/* So many addresses of zero can only be hidden ones: per-CPU symbols begin with a few. */
#define HIDDEN_AFTER	64
#define MAX_ALIASES	1024
/* A line takes a microsecond or less. */
#define GRANT_NS	(5 * NSEC_PER_MSEC)
#define NS_PER_LINE	2000

struct entry {
	uint64_t address;
	char *name, *owner;
	uint32_t order;
	uint32_t namesake;	/* the last function before it of its name and owner, plus 1 */
	char type;
	bool has_namesakes;
	bool is_init;		/* past the text: the kernel frees such code once it has booted */
};

struct kallsyms {
	ARRAY(struct entry) entries;	/* by address, and then as listed */
	struct obstack texts;
	bool hidden;

	struct numbering names;		/* of functions, with their owners */

	ARRAY(uint32_t) last;		/* by number in @names: the index of an entry, plus 1 */
	ARRAY(struct alias) aliases;	/* of the symbol that was described last */
	char *others;
};

/* "ADDRESS TYPE NAME", then a tab and "[OWNER]" for one outside the kernel proper. */
static bool parse_line(char *line, struct entry *entry)
{
	char *at;

	entry->address = strtoull(line, &at, 16);
	if (at == line || at[0] != ' ' || !at[1] || at[2] != ' ')
		return false;
	entry->type = at[1];
	entry->name = at + 3;
	at = entry->name + strcspn(entry->name, "\t\n");
	entry->owner = at[0] == '\t' && at[1] == '[' ? at + 2 : at;
	*at = '\0';
	entry->owner[strcspn(entry->owner, "]")] = '\0';
	return true;
}

static bool is_function(const struct entry *entry)
{
	return entry->name && (tolower(entry->type) == 't' || tolower(entry->type) == 'w') &&
	       strcmp(entry->name, "_etext") != 0 && strcmp(entry->name, "_einittext") != 0;
}

/* It names no function of its own: padding, the bounds of a section, a module's way in or out. */
static bool is_marker(const struct entry *entry)
{
	const char *name = entry->name;

	if (name[0] != '_')
		return !is_function(entry) || !strcmp(name, "init_module") ||
		       !strcmp(name, "cleanup_module");
	return !is_function(entry) || !strncmp(name, "__pfx_", 6) || !strncmp(name, "__cfi_", 6) ||
	       ends_with(name, "text") || strstr(name, "_text_") ||
	       (isupper(entry->type) && (ends_with(name, "_start") || ends_with(name, "_end")));
}

static uint64_t cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (uint64_t)now.tv_sec * NSEC_PER_SEC + (uint64_t)now.tv_nsec;
}

static bool is_too_slow(uint64_t start, size_t lines)
{
	return !(lines % 256) && cpu_time() - start > GRANT_NS + lines * NS_PER_LINE;
}

static void add_entry(struct kallsyms *list, struct entry entry)
{
	size_t count = list->entries.count;

	if (count && !strcmp(list->entries.items[count - 1].owner, entry.owner))
		entry.owner = list->entries.items[count - 1].owner;
	else
		entry.owner = obstack_copy0(&list->texts, entry.owner, (int)strlen(entry.owner));
	entry.name = obstack_copy0(&list->texts, entry.name, (int)strlen(entry.name));
	entry.order = (uint32_t)count;
	*array_push(&list->entries) = entry;
}

static void read_entries(struct kallsyms *list, FILE *file, uint64_t until, bool to_describe)
{
	uint64_t start = cpu_time();
	size_t size = 0, zeroes = 0;
	struct entry entry = {};
	bool past_text = false;
	char *line = NULL;

	while ((to_describe || zeroes < HIDDEN_AFTER) && getline(&line, &size, file) > 0) {
		if (!parse_line(line, &entry))
			continue;
		zeroes += !entry.address;
		past_text |= !strcmp(entry.name, "_etext");
		entry.is_init = past_text && !entry.owner[0];
		add_entry(list, entry);
		/* The kernel proper comes first and in order, and modules lie above it. */
		if (entry.is_init && (entry.address > until || !entry.address))
			break;
		if (to_describe && is_too_slow(start, list->entries.count)) {
			list->entries.count = 0;
			break;
		}
	}
	list->hidden = zeroes == list->entries.count;
	free(line);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return compare_u64(a->address, b->address) ?: compare_u64(a->order, b->order);
}

static uint32_t *last_of(struct kallsyms *list, const char *name, const char *owner)
{
	uint32_t number = numbering_get(&list->names, XXH3_64bits(name, strlen(name)),
					XXH3_64bits(owner, strlen(owner)));

	if (number == list->last.count)
		*array_push(&list->last) = 0;
	return &list->last.items[number];
}

static void link_namesakes(struct kallsyms *list)
{
	for (uint32_t i = 0; i < list->entries.count; i++) {
		struct entry *entry = &list->entries.items[i];
		uint32_t *last;

		if (entry->is_init || is_marker(entry))
			continue;
		last = last_of(list, entry->name, entry->owner);
		entry->namesake = *last;
		entry->has_namesakes = *last;
		if (*last)
			list->entries.items[*last - 1].has_namesakes = true;
		*last = i + 1;
	}
}

struct kallsyms *kallsyms_load(const char *path, uint64_t until, bool to_describe)
{
	struct kallsyms *list = xcalloc(1, sizeof(*list));
	FILE *file = fopen(path, "re");
	char buffer[BUFSIZ];

	obstack_init(&list->texts);
	if (!file)
		return list;
	/* /proc suggests blocks of 1 KiB, which would take thousands of reads more. */
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	read_entries(list, file, until, to_describe);
	fclose(file);
	array_sort(list->entries.items, list->entries.count, sizeof(struct entry), compare_entries);
	link_namesakes(list);
	return list;
}

static void forget_aliases(struct kallsyms *list)
{
	while (list->aliases.count)
		free(list->aliases.items[--list->aliases.count].origin);
	free(list->others);
	list->others = NULL;
}

void kallsyms_free(struct kallsyms *list)
{
	if (!list)
		return;
	forget_aliases(list);
	free(list->aliases.items);
	free(list->last.items);
	free(list->entries.items);
	numbering_free(&list->names);
	obstack_free(&list->texts, NULL);
	free(list);
}

/*
 * The list has no files, and addresses change at each boot. A neighbour is in the same file as a
 * rule, and unlike a serial number it is not passed on to another function in the next build.
 */
static char *origin_of(const struct kallsyms *list, const struct entry *entry)
{
	for (const struct entry *at = entry; entry->has_namesakes && at-- > list->entries.items;) {
		if (!is_marker(at) && !at->has_namesakes && !strcmp(at->owner, entry->owner))
			return concat("after ", at->name, NULL);
	}
	return xstrdup("");
}

static void add_alias(struct kallsyms *list, const struct entry *entry)
{
	*array_push(&list->aliases) = (struct alias){
		.name = entry->name,
		.origin = origin_of(list, entry),
		.has_namesakes = entry->has_namesakes,
		.binding = entry->type == 't' ? ALIAS_LOCAL :
			   entry->type == 'T' ? ALIAS_GLOBAL : ALIAS_WEAK,
	};
}

/* The entries from @first to @end are at one address, and @familiar is among them. */
static void describe(struct kallsyms *list, const struct entry *familiar, const struct entry *first,
		     const struct entry *end, struct symbol *symbol)
{
	forget_aliases(list);
	if (!is_marker(familiar))
		add_alias(list, familiar);
	for (const struct entry *at = first; at < end && at < first + MAX_ALIASES; at++) {
		if (at != familiar && !is_marker(at))
			add_alias(list, at);
	}
	if (list->aliases.count)
		list->others = aliases_describe(list->aliases.items, list->aliases.count,
						FOLDING_STATICS, false, symbol);
}

/* The entries at the greatest address that is not above @address. */
static const struct entry *find_run(const struct kallsyms *list, uint64_t address,
				    const struct entry **end)
{
	size_t low = 0, high = list->entries.count;
	const struct entry *first;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (list->entries.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || !list->entries.items[low - 1].address)
		return NULL;
	*end = list->entries.items + low;
	for (first = *end - 1; first > list->entries.items && first[-1].address == first->address;)
		first--;
	return first;
}

/* The list has no sizes. An owner's last function is trusted to the end of its page. */
static uint64_t size_of(const struct entry *entry, const struct entry *next)
{
	uint64_t in_page = PAGE_MASK + 1 - (entry->address & PAGE_MASK);
	uint64_t to_next = next ? next->address - entry->address : in_page;

	if (next && !strcmp(entry->owner, next->owner))
		return to_next;
	return to_next < in_page ? to_next : in_page;
}

/* Aliases come best first, except that a section's marker can precede its first function. */
static const struct entry *most_familiar(const struct entry *first, const struct entry *end)
{
	const struct entry *best = first;

	for (const struct entry *at = first + 1; at < end; at++) {
		if (is_function(at) && strspn(at->name, "_") < strspn(best->name, "_"))
			best = at;
	}
	return best;
}

void kallsyms_search(struct kallsyms *list, const struct symbol_query *query)
{
	struct symbol symbol = {};

	for (size_t i = 0; i < query->count; i++) {
		const struct entry *end, *entry, *first = find_run(list, query->addresses[i], &end);

		if (!first)
			continue;
		if (first->address != symbol.start) {
			const struct entry *next =
				end < list->entries.items + list->entries.count ? end : NULL;

			entry = most_familiar(first, end);
			symbol = (struct symbol){
				.start = entry->address,
				.size = is_function(entry) ? size_of(entry, next) : 0,
				.name = entry->name,
				.owner = entry->owner,
			};
			describe(list, entry, first, end, &symbol);
		}
		if (query->addresses[i] - symbol.start < symbol.size)
			query->found(query->context, query->addresses[i], &symbol);
	}
}

/*
 * The kernel proper is listed in order even where addresses are hidden, and the kernel calls an
 * address by the first of its names. So a function's names reach from that one to @next.
 */
static void describe_blind(struct kallsyms *list, struct symbol *symbol, const char *next)
{
	const struct entry *limit = list->entries.items + list->entries.count;
	const struct entry *first = NULL, *entry;
	size_t count = MAX_ALIASES;
	bool tied = false;

	for (uint32_t at = *last_of(list, symbol->name, symbol->owner); at; at = entry->namesake) {
		entry = &list->entries.items[at - 1];
		symbol->has_namesakes = entry->has_namesakes;
		if (!next || symbol->owner[0])
			return;
		for (size_t n = 1; n <= count && entry + n < limit; n++) {
			if (strcmp(entry[n].name, next) != 0)
				continue;
			tied = n == count;
			first = entry;
			count = n;
		}
	}
	if (first && !tied)
		describe(list, first, first, first + count, symbol);
}

void kallsyms_describe(struct kallsyms *list, struct symbol *symbol, const char *next)
{
	const struct entry *end, *first = find_run(list, symbol->start, &end);

	if (list->hidden && list->entries.count)
		describe_blind(list, symbol, next);
	for (const struct entry *at = first; first && at < end; at++) {
		if (at->address == symbol->start && !strcmp(at->name, symbol->name) &&
		    !strcmp(at->owner, symbol->owner)) {
			describe(list, at, first, end, symbol);
			return;
		}
	}
}
