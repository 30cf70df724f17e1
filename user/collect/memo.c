// SPDX-License-Identifier: GPL-2.0
#include "collect/memo.h"

#include <xxhash.h>

#include "tb7/writer.h"

#define MOST_ENTRIES	(1U << 15)
/* New code is hot if a page of it has this part of all samples, and this many. */
#define HOT_PART	200
#define HOT_SAMPLES	3
#define PAGE_BITS	12

struct visit {
	uint32_t module;
	uint64_t offset, samples;
};

/* 0 for a module that is named while it runs, or never. */
static uint64_t hash_module(const struct tb7_module *module)
{
	const uint64_t numbers[] = { module->kind, module->inode, module->size, module->mtime };
	uint64_t hash = XXH64(numbers, sizeof(numbers), 0);

	if (module->kind != TB7_MODULE_FILE && module->kind != TB7_MODULE_KERNEL &&
	    module->kind != TB7_MODULE_VDSO)
		return 0;
	hash = XXH64(module->path, strlen(module->path), hash);
	return XXH64(module->build_id, strlen(module->build_id), hash) ?: 1;
}

static int compare_entries(const void *left, const void *right)
{
	const struct memo_entry *a = left, *b = right;

	return compare_u64(a->module, b->module) ?: compare_u64(a->start, b->start);
}

/* Among the first @count entries, by the rule of a file's symbols. */
static const struct memo_entry *find(const struct memo *memo, size_t count, uint64_t module,
				     uint64_t offset)
{
	const struct memo_entry key = { .module = module, .start = offset }, *found = NULL;

	for (size_t low = 0; low < count;) {
		size_t middle = (low + count) / 2;

		if (compare_entries(&memo->entries.items[middle], &key) > 0) {
			count = middle;
		} else {
			found = &memo->entries.items[middle];
			low = middle + 1;
		}
	}
	if (!found || found->module != module || offset - found->start >= found->size)
		return NULL;
	return found;
}

static void count_visits(void *visits, const struct tb7_sample *samples, size_t count)
{
	for (size_t i = 0; i < count; i++)
		((struct visit *)visits)[samples[i].location].samples++;
}

static int compare_visits(const void *left, const void *right)
{
	const struct visit *a = left, *b = right;

	return compare_u64(a->module, b->module) ?: compare_u64(a->offset, b->offset);
}

static bool has_hot_news(const struct memo *memo, uint64_t hash, const struct visit *visit,
			 const struct visit *end, uint64_t hot)
{
	for (uint64_t page = 0, samples = 0; visit < end; visit++) {
		if (find(memo, memo->entries.count, hash, visit->offset))
			continue;
		samples = (visit->offset >> PAGE_BITS == page ? samples : 0) + visit->samples;
		page = visit->offset >> PAGE_BITS;
		if (samples >= hot)
			return true;
	}
	return false;
}

static void write_names(const struct memo *memo, uint64_t hash, const struct visit *visit,
			const struct visit *end, struct tb7_writer *writer)
{
	tb7_add(writer, TB7_NAMINGS, &(struct tb7_naming){ visit->module, TB7_NAMING_SYMBOLS });
	for (const struct memo_entry *entry, *last = NULL; visit < end; visit++, last = entry) {
		entry = find(memo, memo->entries.count, hash, visit->offset);
		if (!entry)
			tb7_add(writer, TB7_SYMBOLS, &(struct tb7_symbol){
				visit->module, visit->offset, 1, .name = MEMO_COLD });
		else if (entry->name && entry != last)
			tb7_add(writer, TB7_SYMBOLS, &(struct tb7_symbol){
				visit->module, entry->start, entry->size, entry->name,
				entry->owner, entry->flags, entry->origin, entry->others,
				.nr_others = entry->nr_others });
	}
}

static void name_modules(const struct memo *memo, const struct profile *profile,
			 struct visit *visits, bool exact, struct tb7_writer *writer)
{
	const struct visit *limit = visits + profile->locations.count, *end;
	uint64_t samples = 0, hot;

	for (size_t i = 1; i < profile->locations.count; i++) {
		visits[i].module = profile->locations.items[i].module;
		visits[i].offset = profile->locations.items[i].offset;
		samples += visits[i].samples;
	}
	hot = samples / HOT_PART > HOT_SAMPLES ? samples / HOT_PART : HOT_SAMPLES;
	array_sort(visits, profile->locations.count, sizeof(*visits), compare_visits);
	for (const struct visit *first = visits; first < limit; first = end) {
		uint64_t hash = hash_module(&profile->modules.items[first->module]);

		for (end = first; end < limit && end->module == first->module;)
			end++;
		if (hash && !has_hot_news(memo, hash, first, end, exact ? 1 : hot))
			write_names(memo, hash, first, end, writer);
	}
}

int memo_apply(const struct memo *memo, int fd, bool exact, struct error *err)
{
	struct profile *profile = profile_load(fd, "the samples in memory", err);
	struct tb7_writer *writer = NULL;
	struct visit *visits;
	int result = -1;

	if (!profile)
		return -1;
	visits = xcalloc(profile->locations.count, sizeof(*visits));
	if (!profile_each_sample(profile, count_visits, visits, err))
		writer = tb7_writer_resume(fd, profile->reader, err);
	if (writer) {
		name_modules(memo, profile, visits, exact, writer);
		tb7_write(writer, NULL, 0);
		result = tb7_writer_check(writer, err);
		tb7_writer_free(writer);
	}
	free(visits);
	profile_free(profile);
	return result;
}

void memo_learn(struct memo *memo, const struct profile *profile)
{
	size_t known;

	if (memo->entries.count > MOST_ENTRIES)
		memo_free(memo);
	known = memo->entries.count;
	for (size_t i = 0; i < profile->symbols.count; i++) {
		const struct tb7_symbol *symbol = &profile->symbols.items[i];
		uint64_t hash = hash_module(&profile->modules.items[symbol->module]);

		if (hash && strcmp(symbol->name, MEMO_COLD) != 0 &&
		    !find(memo, known, hash, symbol->start))
			*array_push(&memo->entries) = (struct memo_entry){
				hash, symbol->start, symbol->size, xstrdup(symbol->name),
				xstrdup(symbol->owner), xstrdup(symbol->origin),
				xstrdup(symbol->others), symbol->flags, symbol->nr_others };
	}
	for (size_t i = 1; i < profile->locations.count; i++) {
		const struct profile_location *location = &profile->locations.items[i];
		uint64_t hash;

		if (profile->functions.items[location->function].symbol)
			continue;
		hash = hash_module(&profile->modules.items[location->module]);
		if (hash && !find(memo, known, hash, location->offset))
			*array_push(&memo->entries) =
				(struct memo_entry){ hash, location->offset, .size = 1 };
	}
	array_sort(memo->entries.items, memo->entries.count, sizeof(struct memo_entry),
		   compare_entries);
}

void memo_free(struct memo *memo)
{
	for (size_t i = 0; i < memo->entries.count; i++) {
		free(memo->entries.items[i].name);
		free(memo->entries.items[i].owner);
		free(memo->entries.items[i].origin);
		free(memo->entries.items[i].others);
	}
	free(memo->entries.items);
	*memo = (struct memo){};
}
