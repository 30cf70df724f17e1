// SPDX-License-Identifier: GPL-2.0
#include "jit/sites.h"

#include <sys/param.h>

#define MAX_KINDS 64

/* Memory that goes by one name, and its module rows. */
struct jit_kind {
	ARRAY(uint32_t) versions;
	char path[];
};

/* One location: an address, for as long as its code stays the same. */
struct jit_site {
	uint64_t address;
	uint64_t first, last;		/* the times of its samples */
	uint64_t since, until;		/* the times that it can take samples of */
	uint64_t changes;		/* of the sources, when it was judged */
	const struct mapped_file *file;	/* only compared */
	uint32_t version, module, location;
	bool retired;
	struct jit_verdict verdicts[JIT_NR_TABLES];
	const struct jit_code *code, *written;
};

struct text {
	uint32_t row;
	const char *text;
};

static hashval_t hash_site(const void *entry)
{
	uint64_t address = *(const uint64_t *)entry;

	return (hashval_t)(address ^ address >> 32);
}

static int equal_sites(const void *a, const void *b)
{
	return *(const uint64_t *)a == *(const uint64_t *)b;
}

static hashval_t hash_text(const void *entry)
{
	return htab_hash_string(((const struct text *)entry)->text);
}

static int equal_texts(const void *a, const void *b)
{
	return !strcmp(((const struct text *)a)->text, ((const struct text *)b)->text);
}

struct jit_sites *jit_sites_new(struct tb7_writer *writer, struct jit_sources *sources,
				uint32_t process)
{
	struct jit_sites *sites = xcalloc(1, sizeof(*sites));

	sites->writer = writer;
	sites->sources = sources;
	sites->process = process;
	sites->current = htab_create(64, hash_site, equal_sites, NULL);
	sites->texts = htab_create(8, hash_text, equal_texts, free);
	intern_init(&sites->mapped);
	return sites;
}

void jit_sites_free(struct jit_sites *sites)
{
	if (!sites)
		return;
	for (size_t i = 0; i < sites->open.count; i++)
		free(sites->open.items[i]);
	for (size_t i = 0; i < sites->kinds.count; i++) {
		free(sites->kinds.items[i]->versions.items);
		free(sites->kinds.items[i]);
	}
	free(sites->open.items);
	free(sites->kinds.items);
	htab_delete(sites->current);
	htab_delete(sites->texts);
	intern_free(&sites->mapped);
	free(sites);
}

static struct jit_kind *kind_of(struct jit_sites *sites, const char *path)
{
	struct jit_kind *kind;

	if (sites->kinds.count >= MAX_KINDS)
		path = "[jit]";
	for (size_t i = 0; i < sites->kinds.count; i++) {
		if (!strcmp(sites->kinds.items[i]->path, path))
			return sites->kinds.items[i];
	}
	kind = xcalloc(1, sizeof(*kind) + strlen(path) + 1);
	memcpy(kind->path, path, strlen(path));
	*array_push(&sites->kinds) = kind;
	return kind;
}

/* An offset in these modules is an address. */
static uint32_t module_of(struct jit_sites *sites, const struct mapping *mapping, const char *path,
			  uint32_t version)
{
	struct jit_kind *kind = kind_of(sites, path);
	uint64_t length = mapping->end - mapping->start, key = mapping->start ^ length << 36;
	struct intern_slot *slot;
	uint32_t module, row;

	while (kind->versions.count <= version)
		*array_push(&kind->versions) = 0;
	module = kind->versions.items[version] ?: tb7_add(sites->writer, TB7_MODULES,
		&(struct tb7_module){ .kind = TB7_MODULE_JIT, .path = kind->path });
	kind->versions.items[version] = module;
	slot = intern_find(&sites->mapped, key, module);
	if (slot->row)
		return module;
	row = tb7_add(sites->writer, TB7_MAPPINGS, &(struct tb7_mapping){
		sites->process, module, mapping->start, length, mapping->start });
	intern_fill(&sites->mapped, slot, (struct intern_slot){ key, module, row });
	return module;
}

static void judge(struct jit_sites *sites, struct jit_site *site)
{
	site->code = jit_sources_judge(sites->sources, site->address, site->first, site->last,
				       site->verdicts);
	site->changes = sites->changes;
	site->since = 0;
	site->until = JIT_NEVER;
	for (int i = 0; i < JIT_NR_TABLES; i++) {
		site->since = MAX(site->since, site->verdicts[i].since);
		site->until = MIN(site->until, site->verdicts[i].until ?: JIT_NEVER);
	}
}

static void poll_sources(struct jit_sites *sites, uint64_t time)
{
	jit_sources_poll(sites->sources, time);
	sites->changes = jit_sources_changes(sites->sources);
}

uint32_t jit_sites_locate(struct jit_sites *sites, const struct mapping *mapping, const char *path,
			  uint64_t address, uint64_t time)
{
	struct jit_site *old = htab_find(sites->current, &address), *site;

	if (time >= sites->sources->polled)
		poll_sources(sites, time);
	if (old && old->changes != sites->changes)
		judge(sites, old);
	if (old && time >= old->since && time < old->until && old->file == mapping->file) {
		old->first = MIN(old->first, time);
		old->last = MAX(old->last, time);
		return old->location;
	}
	if (sites->open.count >= JIT_MAX_SITES)
		return 0;

	site = xmalloc(sizeof(*site));
	*site = (struct jit_site){ address, time, time, .file = mapping->file };
	if (old) {
		site->version = old->version + 1;
		old->retired = true;
	}
	site->module = module_of(sites, mapping, path, site->version);
	site->location = tb7_add(sites->writer, TB7_LOCATIONS,
				 &(struct tb7_location){ site->module, address });
	judge(sites, site);
	*htab_find_slot(sites->current, site, INSERT) = site;
	*array_push(&sites->open) = site;
	return site->location;
}

static uint32_t text_row(struct jit_sites *sites, const char *text)
{
	struct text key = { .text = text };
	struct text **slot = (struct text **)htab_find_slot(sites->texts, &key, INSERT);

	if (!*slot) {
		key.row = tb7_add(sites->writer, TB7_TEXTS, &(struct tb7_text){ text });
		*slot = xmemdup(&key, sizeof(key), sizeof(key));
	}
	return (*slot)->row;
}

/* A row for each address, since its neighbours in this version can be of other times. */
static void write_name(struct jit_sites *sites, struct jit_site *site)
{
	const struct jit_code *code = site->code;
	const struct jit_line *line = code ? jit_code_line(code, site->address) : NULL;

	tb7_add(sites->writer, TB7_SYMBOLS, &(struct tb7_symbol){
		site->module, site->address, code != NULL, .name = code ? code->name : NULL });
	if (line || (site->written && site->written->nr_lines))
		tb7_add(sites->writer, TB7_LINES, &(struct tb7_line){
			.location = site->location,
			.file = line ? text_row(sites, line->file) : 0,
			.line = line ? line->number : 0,
		});
	site->written = code;
}

/* A name from a batch that is newer than @time can yet turn out to be the next process's. */
static bool is_settled(const struct jit_sites *sites, const struct jit_site *site, uint64_t time)
{
	const struct jit_sources *sources = sites->sources;

	return site->retired && (site->verdicts[JIT_DUMPS].until || !sources->nr_dumps) &&
	       (site->verdicts[JIT_MAP].until || (sources->nr_dumps && !sources->map.size)) &&
	       (!site->code || site->code->when.sure + 2 * NSEC_PER_SEC < time);
}

void jit_sites_name(struct jit_sites *sites, uint64_t time)
{
	size_t kept;

	poll_sources(sites, time);
	kept = sites->named == sites->changes ? sites->nr_named : 0;
	for (size_t i = kept; i < sites->open.count; i++) {
		struct jit_site *site = sites->open.items[i];

		if (site->changes != sites->changes)
			judge(sites, site);
		if (site->code != site->written)
			write_name(sites, site);
		if (is_settled(sites, site, time))
			free(site);
		else
			sites->open.items[kept++] = site;
	}
	sites->open.count = kept;
	sites->nr_named = kept;
	sites->named = sites->changes;
}
