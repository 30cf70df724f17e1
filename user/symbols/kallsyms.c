// SPDX-License-Identifier: GPL-2.0
#include "symbols/kallsyms.h"

#include <ctype.h>
#include <stdio.h>

#include "base/array.h"

#define PAGE_MASK	UINT64_C(0xfff)
/* So many addresses of zero can only be hidden ones: per-CPU symbols begin with a few. */
#define HIDDEN_AFTER	64

struct entry {
	uint64_t address;
	char type;
	char *name, *owner;
};

/* Of the symbols between one address of the query and the one before it, the outermost two. */
struct gap {
	struct entry first, last;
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

static void keep(struct entry *kept, const struct entry *entry)
{
	size_t name_size = strlen(entry->name) + 1, owner_size = strlen(entry->owner) + 1;

	kept->address = entry->address;
	kept->type = entry->type;
	kept->name = xrealloc(kept->name, name_size + owner_size);
	kept->owner = mempcpy(kept->name, entry->name, name_size);
	memcpy(kept->owner, entry->owner, owner_size);
}

static bool is_function(const struct entry *entry)
{
	return entry->name && (tolower(entry->type) == 't' || tolower(entry->type) == 'w') &&
	       strcmp(entry->name, "_etext") != 0 && strcmp(entry->name, "_einittext") != 0;
}

/* Aliases come best first, except that a section's marker can precede its first function. */
static bool supersedes(const struct entry *entry, const struct entry *kept)
{
	if (!kept->name || entry->address != kept->address)
		return !kept->name || entry->address > kept->address;
	return is_function(entry) && strspn(entry->name, "_") < strspn(kept->name, "_");
}

static void read_gaps(FILE *file, const struct symbol_query *query, struct gap *gaps)
{
	size_t size = 0, zeroes = 0;
	struct entry entry;
	char *line = NULL;

	while (zeroes < HIDDEN_AFTER && getline(&line, &size, file) > 0) {
		size_t rank;

		if (!parse_line(line, &entry))
			continue;
		if (!entry.address) {
			zeroes++;
			continue;
		}
		rank = address_rank(query->addresses, query->count, entry.address);
		if (!gaps[rank].first.name || entry.address < gaps[rank].first.address)
			keep(&gaps[rank].first, &entry);
		if (supersedes(&entry, &gaps[rank].last))
			keep(&gaps[rank].last, &entry);
		/* The kernel proper comes first and in order, and modules lie above it. */
		if (rank == query->count && !entry.owner[0])
			break;
	}
	free(line);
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

static void answer(const struct symbol_query *query, const struct gap *gaps)
{
	const struct entry *entry = &gaps[0].last;
	size_t next = 0;

	for (size_t i = 0; i < query->count; i++) {
		struct symbol symbol;

		if (gaps[i].last.name)
			entry = &gaps[i].last;
		if (!is_function(entry))
			continue;
		while (next <= query->count && (next <= i || !gaps[next].first.name))
			next++;
		symbol = (struct symbol){
			.start = entry->address,
			.size = size_of(entry, next <= query->count ? &gaps[next].first : NULL),
			.name = entry->name,
			.owner = entry->owner,
		};
		if (query->addresses[i] - symbol.start < symbol.size)
			query->found(query->context, query->addresses[i], &symbol);
	}
}

void kallsyms_search(const char *path, const struct symbol_query *query)
{
	FILE *file = fopen(path, "re");
	char buffer[BUFSIZ];
	struct gap *gaps;

	if (!file)
		return;
	/* /proc suggests blocks of 1 KiB, which would take thousands of reads more. */
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	gaps = xcalloc(query->count + 1, sizeof(*gaps));
	read_gaps(file, query, gaps);
	fclose(file);
	answer(query, gaps);
	for (size_t i = 0; i <= query->count; i++) {
		free(gaps[i].first.name);
		free(gaps[i].last.name);
	}
	free(gaps);
}
