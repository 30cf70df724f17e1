// SPDX-License-Identifier: GPL-2.0
/*
 * deal RESULT FILES SAMPLES
 *
 * Deals the samples of a long result of one process to the files rank.N.tb7, as if each were a rank
 * of a job. A file has only the rows that its samples need, and a pid, addresses and a start of its
 * own. Eight share a host, and so a place for the kernel. The samples are shuffled, and shuffled
 * again when they run out.
 */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/idmap.h"
#include "profile/profile.h"
#include "tb7/writer.h"

#define RANKS_PER_HOST	8
#define PERIOD		NSEC_PER_MSEC
#define KERNEL_STEP	(UINT64_C(2) << 20)

struct card {
	uint64_t weight, detail;
	uint32_t location, frame;
	uint8_t event, flags;
	bool of_worker;
};

struct deck {
	struct profile *profile;

	ARRAY(struct card) cards;
	size_t left;
};

struct hand {
	const struct profile *profile;
	struct tb7_writer *writer;
	uint64_t rank, kernel_shift;
	/* Each numbers the deck's rows as the file has them, less 1. */
	struct idmap modules, symbols, locations, frames, texts;
};

static void take_cards(void *context, const struct tb7_sample *samples, size_t count)
{
	struct deck *deck = context;

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++)
		*array_push(&deck->cards) = (struct card){
			sample->weight, sample->detail, (uint32_t)sample->location,
			(uint32_t)sample->frame, (uint8_t)sample->event, (uint8_t)sample->flags,
			deck->profile->threads.items[sample->thread].first > 1 };
}

static struct card draw(struct deck *deck)
{
	struct card *last, *chosen, card;

	deck->left = deck->left ?: deck->cards.count;
	chosen = &deck->cards.items[(size_t)lrand48() % deck->left];
	last = &deck->cards.items[--deck->left];
	card = *chosen;
	*chosen = *last;
	*last = card;
	return card;
}

static bool is_new(struct idmap *rows, uint64_t key, uint32_t *row)
{
	size_t known = rows->keys.count;

	*row = 1 + idmap_get(rows, key, 0);
	return *row > known;
}

static uint32_t module_row(struct hand *hand, uint32_t old)
{
	struct tb7_module module = hand->profile->modules.items[old];
	uint32_t row = 0;

	if (!old || !is_new(&hand->modules, old, &row))
		return row;
	module.inode += module.inode ? hand->rank / RANKS_PER_HOST : 0;
	tb7_add(hand->writer, TB7_MODULES, &module);
	array_for_each(mapping, &hand->profile->mappings)
		if (mapping->module == old)
			tb7_add(hand->writer, TB7_MAPPINGS, &(struct tb7_mapping){
				1, row, mapping->start + hand->rank * 4096, mapping->length,
				mapping->offset });
	array_for_each(result, &hand->profile->symbolizations)
		if (result->module == old)
			tb7_add(hand->writer, TB7_SYMBOLIZATIONS,
				&(struct tb7_symbolization){ row, result->result });
	return row;
}

static uint32_t text_row(struct hand *hand, const char *text)
{
	uint32_t row = 0;

	if (text[0] && is_new(&hand->texts, (uintptr_t)text, &row))
		tb7_add(hand->writer, TB7_TEXTS, &(struct tb7_text){ text });
	return row;
}

/* Adds the symbol, and returns the offset in this file. A script's are numbered as they come. */
static uint64_t place(struct hand *hand, const struct profile_location *location, uint32_t module)
{
	const struct tb7_module *kind = &hand->profile->modules.items[location->module];
	const struct tb7_symbol *old =
		profile_symbol_at(hand->profile, location->module, location->offset);
	uint64_t shift = module_in_kernel(kind) ? hand->kernel_shift : 0;
	struct tb7_symbol symbol;
	uint32_t number;
	bool is_first;

	if (!old)
		return location->offset + shift;
	is_first = is_new(&hand->symbols, (uintptr_t)old, &number);
	if (kind->kind == TB7_MODULE_SCRIPT)
		shift = number * old->size - old->start;
	symbol = *old;
	symbol.module = module;
	symbol.start += shift;
	if (is_first)
		tb7_add(hand->writer, TB7_SYMBOLS, &symbol);
	return location->offset + shift;
}

static uint32_t location_row(struct hand *hand, uint32_t old)
{
	const struct profile_location *location = &hand->profile->locations.items[old];
	uint32_t row = 0, module;

	if (!old || !is_new(&hand->locations, old, &row))
		return row;
	module = module_row(hand, location->module);
	tb7_add(hand->writer, TB7_LOCATIONS,
		&(struct tb7_location){ module, place(hand, location, module) });
	for (uint32_t depth = 0; depth < location->nr_lines; depth++) {
		const struct profile_line *line =
			&hand->profile->lines.items[location->line + depth];

		tb7_add(hand->writer, TB7_LINES, &(struct tb7_line){
			row, depth, text_row(hand, line->file), line->number,
			text_row(hand, line->symbol), text_row(hand, line->origin) });
	}
	return row;
}

static uint32_t frame_row(struct hand *hand, uint32_t old)
{
	const struct profile_frame *frames = hand->profile->frames.items;
	uint32_t row = 0;

	__autofree ARRAY(uint32_t) missing = {};

	for (; old && !idmap_has(&hand->frames, old, 0); old = frames[old].caller)
		*array_push(&missing) = old;
	if (old)
		row = 1 + idmap_get(&hand->frames, old, 0);
	while (missing.count) {
		const struct profile_frame *frame = &frames[missing.items[--missing.count]];

		idmap_get(&hand->frames, (uint64_t)(frame - frames), 0);
		row = tb7_add(hand->writer, TB7_FRAMES, &(struct tb7_frame){
			row, location_row(hand, frame->location),
			(frame->exact ? TB7_FRAME_EXACT : 0) |
			(frame->interpreted ? TB7_FRAME_INTERPRETED : 0) });
	}
	return row;
}

static uint64_t write_head(struct hand *hand)
{
	const struct profile *profile = hand->profile;
	char __autofree *host = xasprintf("node%04lu", hand->rank / RANKS_PER_HOST);
	char __autofree *text = xasprintf("process %lu has a notice of its own.", hand->rank);
	struct tb7_process process = profile->processes.items[1];
	struct tb7_run run = profile->run;

	run.host = host;
	run.boot_id = host;
	run.target_pid = 1000 + 2 * hand->rank;
	run.start_time += (uint64_t)lrand48();
	run.wall_time += (uint64_t)lrand48() % (100 * NSEC_PER_MSEC);
	process.pid = run.target_pid;
	process.rank = hand->rank + 1;
	run.rank = process.rank;
	tb7_add(hand->writer, TB7_RUN, &run);
	array_for_each(word, &profile->arguments)
		tb7_add(hand->writer, TB7_ARGUMENTS, word);
	tb7_add(hand->writer, TB7_CPUS, &(struct tb7_cpu){ .cpu = hand->rank % RANKS_PER_HOST });
	array_for_each(event, &profile->events)
		tb7_add(hand->writer, TB7_EVENTS, event);
	tb7_add(hand->writer, TB7_PROCESSES, &process);
	for (uint64_t i = 0; i < 2; i++)
		tb7_add(hand->writer, TB7_THREADS,
			&(struct tb7_thread){ 1, process.pid + i, .name = process.name });
	tb7_add(hand->writer, TB7_NOTICES, &(struct tb7_notice){ "own", text });
	return run.start_time;
}

static int deal(struct deck *deck, uint64_t rank, size_t count, struct error *err)
{
	char __autofree *path = xasprintf("rank.%lu.tb7", rank);
	int __autoclose fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	struct tb7_sample __autofree *samples = xcalloc(count, sizeof(*samples));
	struct hand hand = { deck->profile, tb7_writer_new(fd), rank,
			     .kernel_shift = rank / RANKS_PER_HOST % 256 * KERNEL_STEP };
	struct idmap *maps[] = { &hand.modules, &hand.symbols, &hand.locations, &hand.frames,
				 &hand.texts };
	uint64_t time = write_head(&hand);
	int result;

	for (size_t i = 0; i < count; i++) {
		struct card card = draw(deck);

		/* An interval takes its own time. */
		time += card.weight ?: PERIOD - PERIOD / 16 + (uint64_t)lrand48() % (PERIOD / 8);
		samples[i] = (struct tb7_sample){
			.cpu = rank % RANKS_PER_HOST, .thread = 1 + card.of_worker,
			.event = card.event, .weight = card.weight, .detail = card.detail,
			.flags = card.flags, .time = time / deck->profile->run.tick,
			.location = location_row(&hand, card.location),
			.frame = frame_row(&hand, card.frame),
		};
	}
	tb7_write(hand.writer, samples, count);
	tb7_add(hand.writer, TB7_END,
		&(struct tb7_end){ time + PERIOD, TB7_END_ESTIMATED, .cause = "target" });
	tb7_write(hand.writer, NULL, 0);
	result = tb7_writer_check(hand.writer, err);
	tb7_writer_free(hand.writer);
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		idmap_free(maps[i]);
	return result;
}

int main(int argc, char **argv)
{
	struct deck deck = {};
	uint64_t files, samples;
	struct error err;
	int failed;

	if (argc != 4 || !parse_u64(argv[2], &files) || !parse_u64(argv[3], &samples) ||
	    samples > TB7_MAX_ROWS) {
		fputs("usage: deal RESULT FILES SAMPLES\n", stderr);
		return 2;
	}
	deck.profile = profile_open(open(argv[1], O_RDONLY | O_CLOEXEC), argv[1], &err);
	failed = !deck.profile || profile_each_sample(deck.profile, take_cards, &deck, &err);
	for (uint64_t rank = 0; rank < files && deck.cards.count && !failed; rank++)
		failed = deal(&deck, rank, samples, &err);
	if (failed)
		fprintf(stderr, "deal: %s\n", err.text);
	return failed;
}
