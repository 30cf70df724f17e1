// SPDX-License-Identifier: GPL-2.0
#include "symbols/kallsyms.h"

#include <ctype.h>
#include <obstack.h>
#include <xxhash.h>

#include "base/idmap.h"
#include "symbols/aliases.h"
#include "sys/procfs.h"

#define obstack_chunk_alloc	xmalloc
#define obstack_chunk_free	free

#define PAGE_MASK	UINT64_C(0xfff)
/* So many addresses of zero can only be hidden ones: per-CPU symbols begin with a few. */
#define HIDDEN_AFTER	64
#define MAX_ALIASES	1024
/* A line takes a microsecond or less, but in an emulator the list takes seconds. */
#define GRANT_NS	(5 * NSEC_PER_MSEC)
#define NS_PER_LINE	2000

struct entry {
	uint64_t address;
	char *name, *owner;
	uint32_t order;
	uint32_t same_name;	/* the last function before it of its name and owner, plus 1 */
	char type;
	bool is_text, is_ambiguous;
	bool is_init;		/* past the text: the kernel frees such code once it has booted */
};

struct kallsyms {
	ARRAY(struct entry) entries;	/* by address, and then as listed */
	struct obstack texts;
	bool hidden;

	struct idmap names;		/* of functions, with their owners */

	ARRAY(uint32_t) last;		/* by number in @names: the index of an entry, plus 1 */
	ARRAY(struct alias) aliases;	/* of the symbol that was described last */
	char *others;
};

bool kallsyms_parse(char *text, struct kallsyms_line *line)
{
	char *at;

	line->address = strtoull(text, &at, 16);
	if (at == text || at[0] != ' ' || !at[1] || at[2] != ' ')
		return false;
	line->type = at[1];
	line->is_text = tolower(at[1]) == 't' || tolower(at[1]) == 'w';
	line->name = at + 3;
	at = strchrnul(line->name, '\t');
	line->owner = at[0] && at[1] == '[' ? at + 2 : at;
	*at = '\0';
	*strchrnul(line->owner, ']') = '\0';
	return true;
}

static bool is_function(const struct entry *entry)
{
	return entry->is_text && strcmp(entry->name, "_etext") != 0 &&
	       strcmp(entry->name, "_einittext") != 0;
}

/* Not a function's own name: padding, a section's bounds, or a module's entry or exit alias. */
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

static bool is_too_slow(uint64_t start, size_t lines)
{
	return !(lines % 256) && cpu_time_ns() - start > GRANT_NS + lines * NS_PER_LINE;
}

static void add_entry(struct kallsyms *list, struct kallsyms_line line, bool is_init)
{
	size_t count = list->entries.count;
	struct entry entry = { line.address, .order = (uint32_t)count, .type = line.type,
			       .is_text = line.is_text, .is_init = is_init };

	if (count && !strcmp(list->entries.items[count - 1].owner, line.owner))
		entry.owner = list->entries.items[count - 1].owner;
	else
		entry.owner = obstack_copy0(&list->texts, line.owner, (int)strlen(line.owner));
	entry.name = obstack_copy0(&list->texts, line.name, (int)strlen(line.name));
	*array_push(&list->entries) = entry;
}

static void read_entries(struct kallsyms *list, const char *path, uint64_t until, bool to_describe)
{
	char buffer[BUFSIZ];	/* outlives @lines */

	PROC_LINES(lines, "%s", path);
	uint64_t start = cpu_time_ns();
	struct kallsyms_line line;
	bool past_text = false;
	size_t zeroes = 0;

	/* /proc suggests blocks of 1 KiB, which would take thousands of reads more. */
	if (lines.file)
		setvbuf(lines.file, buffer, _IOFBF, sizeof(buffer));
	while ((to_describe || zeroes < HIDDEN_AFTER) && proc_lines_next(&lines)) {
		if (!kallsyms_parse(lines.line, &line))
			continue;
		zeroes += !line.address;
		past_text |= !strcmp(line.name, "_etext");
		add_entry(list, line, past_text && !line.owner[0]);
		/* The kernel proper comes first and in order, and modules lie above it. */
		if (past_text && !line.owner[0] && (line.address > until || !line.address))
			break;
		if (to_describe && is_too_slow(start, list->entries.count)) {
			list->entries.count = 0;
			break;
		}
	}
	list->hidden = zeroes == list->entries.count;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return compare_u64(a->address, b->address) ?: compare_u64(a->order, b->order);
}

/* As it is unless it has modules. */
static bool is_sorted(const struct kallsyms *list)
{
	for (size_t i = 1; i < list->entries.count; i++) {
		if (list->entries.items[i - 1].address > list->entries.items[i].address)
			return false;
	}
	return true;
}

static uint32_t *last_of(struct kallsyms *list, const char *name, const char *owner)
{
	uint32_t number = idmap_get(&list->names, XXH3_64bits(name, strlen(name)),
				    XXH3_64bits(owner, strlen(owner)));

	if (number == list->last.count)
		*array_push(&list->last) = 0;
	return &list->last.items[number];
}

static void link_same_names(struct kallsyms *list)
{
	for (uint32_t i = 0; i < list->entries.count; i++) {
		struct entry *entry = &list->entries.items[i];
		uint32_t *last;

		if (entry->is_init || is_marker(entry))
			continue;
		last = last_of(list, entry->name, entry->owner);
		entry->same_name = *last;
		entry->is_ambiguous = *last;
		if (*last)
			list->entries.items[*last - 1].is_ambiguous = true;
		*last = i + 1;
	}
}

struct kallsyms *kallsyms_load(const char *path, uint64_t until, bool to_describe)
{
	struct kallsyms *list = xcalloc(1, sizeof(*list));

	obstack_init(&list->texts);
	read_entries(list, path, until, to_describe);
	if (!is_sorted(list))
		array_sort(list->entries.items, list->entries.count, sizeof(struct entry),
			   compare_entries);
	link_same_names(list);
	return list;
}

uint64_t kallsyms_address_of(const char *path, const char *name)
{
	PROC_LINES(lines, "%s", path);
	struct kallsyms_line line;

	while (proc_lines_next(&lines)) {
		if (kallsyms_parse(lines.line, &line) && !line.owner[0] && !strcmp(line.name, name))
			return line.address;
	}
	return 0;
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
	idmap_free(&list->names);
	obstack_free(&list->texts, NULL);
	free(list);
}

/*
 * Qualifies an ambiguous name by the function before it. The list has no source files, addresses
 * change at each boot, and a serial number could mean another function in the next build.
 */
static char *origin_of(const struct kallsyms *list, const struct entry *entry)
{
	for (const struct entry *at = entry; entry->is_ambiguous && at-- > list->entries.items;) {
		if (!is_marker(at) && !at->is_ambiguous && !strcmp(at->owner, entry->owner))
			return concat("after ", at->name, NULL);
	}
	return xstrdup("");
}

static void add_alias(struct kallsyms *list, const struct entry *entry)
{
	*array_push(&list->aliases) = (struct alias){
		.name = entry->name,
		.origin = origin_of(list, entry),
		.is_ambiguous = entry->is_ambiguous,
		.binding = entry->type == 't' ? ALIAS_LOCAL :
			   entry->type == 'T' ? ALIAS_GLOBAL : ALIAS_WEAK,
	};
}

/* The entries from @first to @end are at one address, and @preferred is among them. */
static void describe(struct kallsyms *list, const struct entry *preferred,
		     const struct entry *first, const struct entry *end, struct symbol *symbol)
{
	forget_aliases(list);
	if (!is_marker(preferred))
		add_alias(list, preferred);
	for (const struct entry *at = first; at < end && at < first + MAX_ALIASES; at++) {
		if (at != preferred && !is_marker(at))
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
	size_t after = partition_point(i, list->entries.count,
				       list->entries.items[i].address <= address);
	const struct entry *first;

	if (!after || !list->entries.items[after - 1].address)
		return NULL;
	*end = list->entries.items + after;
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
static const struct entry *preferred_entry(const struct entry *first, const struct entry *end)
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

			entry = preferred_entry(first, end);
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
 * The kernel proper is listed in order even where addresses are hidden, and the kernel knows an
 * address by the first of its names. So a function's aliases are the lines from that one to @next.
 */
static void describe_by_order(struct kallsyms *list, struct symbol *symbol, const char *next)
{
	const struct entry *limit = list->entries.items + list->entries.count;
	const struct entry *first = NULL, *entry;
	size_t count = MAX_ALIASES;
	bool tied = false;

	for (uint32_t at = *last_of(list, symbol->name, symbol->owner); at; at = entry->same_name) {
		entry = &list->entries.items[at - 1];
		symbol->is_ambiguous = entry->is_ambiguous;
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
		describe_by_order(list, symbol, next);
	for (const struct entry *at = first; first && at < end; at++) {
		if (at->address == symbol->start && !strcmp(at->name, symbol->name) &&
		    !strcmp(at->owner, symbol->owner)) {
			describe(list, at, first, end, symbol);
			return;
		}
	}
}
