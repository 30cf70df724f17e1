// SPDX-License-Identifier: GPL-2.0
#include "collect/top/symbol_cache.h"

#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/idmap.h"
#include "symbols/kallsyms.h"

/* Code without a symbol is hot if one page of it has this part of all samples, and this many. */
#define HOT_PART	200
#define HOT_SAMPLES	3
#define PAGE_BITS	12

/* The recorder itself supplies the symbols of other kinds of module. */
bool symbol_cache_lacks(const struct top_histogram *histogram, const struct top_location *location)
{
	const struct profile *profile = histogram->profile;
	uint64_t kind = profile->modules.items[location->module].kind;

	return (kind == TB7_MODULE_FILE || kind == TB7_MODULE_KERNEL || kind == TB7_MODULE_VDSO) &&
	       location->row >= histogram->looked_up.items[location->module] &&
	       !profile_symbol_at(profile, location->module, location->offset);
}

/* By module, to be freed. NULL if none is hot. */
static bool *find_hot_modules(const struct top_histogram *histogram, uint64_t threshold)
{
	uint64_t __autofree *samples = xcalloc(histogram->ended.hits.count, sizeof(*samples));
	struct idmap __cleanup(idmap_free) pages = {};
	bool *hot = NULL;

	array_for_each(hit, &histogram->ended.hits) {
		uint32_t page;

		if (!symbol_cache_lacks(histogram, hit))
			continue;
		page = idmap_get(&pages, hit->module, hit->offset >> PAGE_BITS);
		samples[page] += hit->samples;
		if (samples[page] < threshold)
			continue;
		hot = hot ?: xcalloc(histogram->profile->modules.count, sizeof(*hot));
		hot[hit->module] = true;
	}
	return hot;
}

/* Reading a file costs more than each answer, so its cold locations are looked up as well. */
static void look_up(const struct top_histogram *histogram, const bool *hot,
		    const struct symbolizer *symbolizer, int out)
{
	struct tb7_writer *writer = tb7_writer_new(out);
	struct profile *profile = histogram->profile;

	profile->locations.count = 1;
	array_for_each(location, &histogram->locations) {
		if (hot[location->module] && symbol_cache_lacks(histogram, location))
			*array_push(&profile->locations) = (struct profile_location){
				.offset = location->offset, .module = location->module };
	}
	symbolize_again(profile, writer, symbolizer);
	tb7_write(writer, NULL, 0);
}

int symbol_cache_request(struct symbol_cache *cache, struct top_histogram *histogram,
			 struct segment *segment, bool all, struct error *err)
{
	uint64_t threshold = all ? 1 : MAX(histogram->ended.samples / HOT_PART, HOT_SAMPLES);
	bool __autofree *hot = find_hot_modules(histogram, threshold);
	struct symbolizer symbolizer = segment_symbolizer(segment);
	pid_t child;

	if (!hot)
		return 0;
	/* The kernel takes longer to write its list than all other lookups together. */
	for (size_t i = 0; !cache->kallsyms && i < histogram->profile->modules.count; i++)
		if (hot[i] && histogram->profile->modules.items[i].kind == TB7_MODULE_KERNEL)
			cache->kallsyms = kallsyms_load(KALLSYMS_PATH, 0, symbolizer.kernel_symbol);
	symbolizer.kallsyms = cache->kallsyms;
	symbolizer.no_lines = true;
	cache->answers = segment_memory(err);
	if (cache->answers < 0)
		return -1;
	child = segment_fork(err);
	if (!child) {
		look_up(histogram, hot, &symbolizer, cache->answers);
		_exit(STATUS_OK);
	}
	if (child < 0) {
		close(cache->answers);
		return -1;
	}
	cache->child = child;
	return 0;
}

static const char *take_answers(void *context, const struct tb7_table *table)
{
	const struct tb7_symbol *symbols = table->rows;
	const struct tb7_symbolization *results = table->rows;
	struct top_histogram *histogram = context;

	for (size_t i = 0; i < table->nr_rows; i++) {
		if (table->kind == TB7_SYMBOLS)
			profile_add(histogram->profile, TB7_SYMBOLS, &symbols[i]);
		else if (table->kind == TB7_SYMBOLIZATIONS)
			histogram->looked_up.items[results[i].module] =
				histogram->ended.nr_locations;
	}
	return NULL;
}

/* What a child that was killed has not answered is asked again when it is next hot. */
bool symbol_cache_poll(struct symbol_cache *cache, struct top_histogram *histogram, bool wait)
{
	struct tb7_reader *reader;
	struct error ignored;

	if (!cache->child)
		return true;
	if (!waitpid(cache->child, NULL, wait ? 0 : WNOHANG))
		return false;
	cache->child = 0;
	reader = tb7_reader_open(cache->answers, "symbols", &ignored);
	if (reader) {
		tb7_scan(reader, TB7_CHUNK_METADATA, take_answers, histogram, &ignored);
		tb7_reader_free(reader);
	}
	close(cache->answers);
	top_histogram_group(histogram);
	return true;
}

void symbol_cache_free(struct symbol_cache *cache)
{
	if (cache->child)
		close(cache->answers);
	kallsyms_free(cache->kallsyms);
}
