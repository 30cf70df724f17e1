// SPDX-License-Identifier: GPL-2.0
#include "jit/sources.h"

#include <sys/param.h>
#include <unistd.h>

struct jit_sources *jit_sources_new(const struct place *place, uint64_t birth, int fd_limit)
{
	struct jit_sources *sources = xcalloc(1, sizeof(*sources));

	sources->references = 1;
	sources->fd_limit = fd_limit;
	sources->place = *place;
	sources->map = (struct perfmap){ .feed = { .fd = -1, .polled = birth }, .birth = birth };
	for (int i = 0; i < JIT_NR_TABLES; i++)
		jit_table_init(&sources->tables[i]);
	return sources;
}

struct jit_sources *jit_sources_get(struct jit_sources *sources)
{
	if (sources)
		sources->references++;
	return sources;
}

static void close_feed(struct jit_feed *feed)
{
	if (feed->fd >= 0)
		close(feed->fd);
	feed->fd = -1;
}

static void close_files(struct jit_sources *sources)
{
	close_feed(&sources->map.feed);
	for (unsigned int i = 0; i < sources->nr_dumps; i++)
		close_feed(&sources->dumps[i].feed);
	sources->closed = true;
}

void jit_sources_put(struct jit_sources *sources)
{
	while (sources && !--sources->references) {
		struct jit_sources *parent = sources->parent;

		close_files(sources);
		place_close(&sources->place);
		for (int i = 0; i < JIT_NR_TABLES; i++)
			jit_table_free(&sources->tables[i]);
		free(sources);
		sources = parent;
	}
}

void jit_sources_add_dump(struct jit_sources *sources, const struct sep_map *marker,
			  struct jit_tsc origin)
{
	struct jit_feed feed = { .polled = sources->map.birth };

	for (unsigned int i = 0; i < sources->nr_dumps; i++) {
		if (sources->dump_inodes[i] == marker->inode)
			return;
	}
	feed.fd = sources->nr_dumps < JIT_MAX_DUMPS ? place_open_marked(marker) : -1;
	if (feed.fd < 0 || feed.fd >= sources->fd_limit) {
		sources->refusals[JIT_DUMPS] = JIT_UNREADABLE;
		close_feed(&feed);
		return;
	}
	sources->dump_inodes[sources->nr_dumps] = marker->inode;
	sources->dumps[sources->nr_dumps++] = (struct jitdump){
		.feed = feed,
		.birth = sources->map.birth,
		.clock_offset = sources->place.clock_offset,
		.origin = origin,
	};
	sources->has_file = true;
	sources->polled = 0;
}

/* It is opened anew each time, in case it has been replaced. The old one serves if it is gone. */
static void poll_map(struct jit_sources *sources)
{
	struct jit_feed *feed = &sources->map.feed;
	uint64_t now = monotonic_ns();
	int fd = place_open_map(&sources->place, &sources->refusals[JIT_MAP]);

	if (fd >= 0) {
		close_feed(feed);
		feed->fd = fd;
	}
	if (feed->fd < 0) {
		feed->polled = now;
		return;
	}
	perfmap_poll(&sources->map, &sources->tables[JIT_MAP], sources->ended);
	sources->has_file |= sources->tables[JIT_MAP].weight != 0;
	if (feed->fd >= sources->fd_limit)
		close_feed(feed);
}

static void poll_files(struct jit_sources *sources)
{
	uint64_t blind = JIT_NEVER;

	sources->polled = monotonic_ns();
	for (int i = 0; i < JIT_NR_TABLES; i++)
		jit_table_rest(&sources->tables[i]);
	if (sources->closed)
		return;
	for (unsigned int i = 0; i < sources->nr_dumps; i++) {
		jitdump_poll(&sources->dumps[i], &sources->tables[JIT_DUMPS]);
		blind = MIN(blind, sources->dumps[i].blind);
	}
	jit_table_set_blind(&sources->tables[JIT_DUMPS], blind);
	poll_map(sources);
	if (sources->ended)
		close_files(sources);
}

void jit_sources_poll(struct jit_sources *sources, uint64_t time)
{
	for (int i = 0; sources && i <= JIT_MAX_ANCESTORS; i++, sources = sources->parent) {
		if (sources->polled <= time)
			poll_files(sources);
	}
}

void jit_sources_end(struct jit_sources *sources, uint64_t time, bool replaced)
{
	for (int i = 0; i < JIT_NR_TABLES; i++) {
		sources->tables[i].end = time;
		sources->tables[i].replaced = replaced;
		sources->tables[i].changes++;
	}
	sources->ended = true;
	sources->polled = 0;
}

uint64_t jit_sources_changes(const struct jit_sources *sources)
{
	uint64_t changes = 0;

	for (int i = 0; sources && i <= JIT_MAX_ANCESTORS; i++, sources = sources->parent)
		changes += sources->tables[JIT_DUMPS].changes + sources->tables[JIT_MAP].changes;
	return changes;
}

/* Sets *@final if what is known of the address, or is missing, rules out an ancestor's code. */
static const struct jit_code *judge_own(struct jit_sources *sources, uint64_t address,
					uint64_t first, uint64_t last,
					struct jit_verdict *verdicts, bool *final)
{
	const struct jit_code *found = NULL;

	*final = false;
	for (int i = 0; i < JIT_NR_TABLES; i++) {
		struct jit_table *table = &sources->tables[i];
		const struct jit_code *code;

		code = jit_table_judge(table, address, first, last, &verdicts[i]);
		found = found ?: code;
		*final |= verdicts[i].code || verdicts[i].since || last >= table->blind;
	}
	return found;
}

/*
 * What a parent announced after the fork was never in the child. If it cannot
 * be told which came first, *@certain is left alone.
 */
static const struct jit_code *inherited(struct jit_sources *sources, uint64_t address,
					bool *certain)
{
	bool final = false;

	for (int i = 0; sources->parent && !final && i < JIT_MAX_ANCESTORS; i++) {
		struct jit_verdict verdicts[JIT_NR_TABLES] = {};
		uint64_t time = sources->fork_time;
		const struct jit_code *code;

		sources = sources->parent;
		code = judge_own(sources, address, time, time, verdicts, &final);
		if (code && code->when.from <= time) {
			*certain = code->when.written <= time;
			return code;
		}
	}
	return NULL;
}

const struct jit_code *jit_sources_judge(struct jit_sources *sources, uint64_t address,
					 uint64_t first, uint64_t last,
					 struct jit_verdict verdicts[JIT_NR_TABLES])
{
	bool certain = false, final;
	const struct jit_code *parents = inherited(sources, address, &certain), *code;

	for (int i = 0; i < JIT_NR_TABLES; i++)
		verdicts[i].occupied |= certain;
	code = judge_own(sources, address, first, last, verdicts, &final);
	if (code && code == verdicts[JIT_MAP].code && code->when.from > first + JIT_FILE_CLOCK_NS)
		sources->tables[JIT_MAP].late = true;
	/* A child that announces its own code can only have inherited the rest. */
	return final ? code : certain || sources->has_file ? parents : NULL;
}

enum jit_trouble jit_sources_trouble(const struct jit_sources *sources, int table)
{
	if (table == JIT_MAP)
		return sources->refusals[table] ?: sources->map.feed.trouble;
	for (unsigned int i = 0; i < sources->nr_dumps; i++) {
		if (sources->dumps[i].feed.trouble)
			return sources->dumps[i].feed.trouble;
	}
	return sources->refusals[table];
}
