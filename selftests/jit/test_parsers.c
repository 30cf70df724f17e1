// SPDX-License-Identifier: GPL-2.0
/* Seeded histories of a JIT, written as perf maps and jitdumps, read in pieces and damaged. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/harness.h"
#include "runtime/jitdump.h"
#include "runtime/perfmap.h"

#define SEEDS	200
#define PIECES	40UL
#define BASE	UINT64_C(0x7f00000007c0)	/* near the end of a page */
#define SPAN	256UL

struct piece {
	uint64_t start, size, time;
	char name[32];		/* "" where code has moved away */
};

struct history {
	unsigned int seed;
	struct piece pieces[2 * PIECES];
	size_t count;
	char *bytes;
	size_t size;
	int fd;
	struct jit_table table;
	struct perfmap map;
	struct jitdump dump;
};

static unsigned int pick(struct history *h, size_t choices)
{
	return (unsigned int)((size_t)rand_r(&h->seed) % choices);
}

static struct piece *new_piece(struct history *h, uint64_t time)
{
	struct piece *piece = &h->pieces[h->count];

	*piece = (struct piece){ BASE + pick(h, SPAN), 1 + pick(h, 48), time, "" };
	snprintf(piece->name, sizeof(piece->name), "f%zu (a; 0x1 \t\033\377)", h->count++);
	return piece;
}

static const struct piece *piece_at(const struct history *h, uint64_t address, uint64_t time)
{
	for (size_t i = h->count; i--;) {
		if (h->pieces[i].time <= time && address - h->pieces[i].start < h->pieces[i].size)
			return &h->pieces[i];
	}
	return NULL;
}

static const char *truth(const struct history *h, uint64_t address, uint64_t time)
{
	const struct piece *piece = piece_at(h, address, time);

	return piece ? piece->name : "";
}

static const char *answer(struct history *h, uint64_t address, uint64_t first, uint64_t last)
{
	const struct jit_code *code =
		jit_table_resolve(&h->table, address, first, last, &(struct jit_match){});

	if (code)
		jit_code_line(code, address);
	return code ? code->name : "";
}

static void write_map(struct history *h, FILE *out)
{
	static const char *const forms[] = { "%" PRIx64 " %" PRIx64 " %s\n",
					     "0x%016" PRIx64 " 0x%" PRIx64 " %s\r\n",
					     " %" PRIX64 "\t %" PRIX64 "  %s\n" };
	static const char *const noise[] = { "", "\n", "# text\n", "7f00000007c0 100\n",
					     "7f00000007c0 0 empty\n", "7f00000007c0 -1 x\n",
					     "100007f00000007c0 100 overflow\n",
					     "7f00000007c0 ffffffffffffffff wraps\n" };

	while (h->count < PIECES) {
		const struct piece *piece = new_piece(h, 0);

		fputs(noise[pick(h, ARRAY_SIZE(noise))], out);
		fprintf(out, forms[pick(h, ARRAY_SIZE(forms))], piece->start, piece->size,
			piece->name);
	}
}

static void put_record(FILE *out, uint64_t kind, uint64_t time, const uint64_t *words, size_t size,
		       const char *text)
{
	size_t length = text ? strlen(text) + 1 : 0;

	fwrite((uint64_t[]){ kind | (16 + size + length) << 32, time }, 16, 1, out);
	fwrite(words, size, 1, out);
	fwrite(text ?: "", length, 1, out);
}

static void write_dump(struct history *h, FILE *out)
{
	static const uint32_t header[12] = { 0x4a695444, 1, sizeof(header) };

	fwrite(header, sizeof(header), 1, out);
	for (uint64_t time = 100; time <= 100 * PIECES; time += 100) {
		struct piece *piece = new_piece(h, time), *gone, *moved;
		uint64_t index = h->count, start = piece->start;

		put_record(out, 4 + pick(h, 9), time, (uint64_t[]){ 0 }, 8, NULL);
		put_record(out, 2, time, (uint64_t[]){ start, 1, start, index }, 32, "file");
		put_record(out, 0, time, (uint64_t[]){ 0, start, start, piece->size, index }, 40,
			   piece->name);
		if (pick(h, 4) || h->count > ARRAY_SIZE(h->pieces) - PIECES)
			continue;
		gone = new_piece(h, time + 50);
		moved = new_piece(h, time + 50);
		*gone = (struct piece){ start, piece->size, gone->time, "" };
		moved->size = piece->size;
		memcpy(moved->name, piece->name, sizeof(piece->name));
		put_record(out, 1, moved->time,
			   (uint64_t[]){ 0, moved->start, start, moved->start, moved->size, index },
			   48, NULL);
	}
}

static void begin(struct history *h, unsigned int seed, void (*fill)(struct history *, FILE *))
{
	FILE *out;

	*h = (struct history){ .seed = seed, .fd = memfd_create("jit", MFD_CLOEXEC) };
	out = open_memstream(&h->bytes, &h->size);
	if (fill)
		fill(h, out);
	fclose(out);
	jit_table_init(&h->table);
	h->map.tail.fd = h->fd;
	h->dump.tail.fd = h->fd;
}

static void end(struct history *h)
{
	jit_table_free(&h->table);
	close(h->fd);
	free(h->bytes);
}

static void grow(struct history *h, const char *bytes, size_t size)
{
	if (write(h->fd, bytes, size) != (ssize_t)size)
		abort();
}

static void feed_in_pieces(struct history *h, bool dump)
{
	for (size_t at = 0, size; at < h->size; at += size) {
		size = 1 + pick(h, h->size - at < 300 ? h->size - at : 300);
		grow(h, h->bytes + at, size);
		if (dump)
			jitdump_poll(&h->dump, &h->table);
		else
			perfmap_poll(&h->map, &h->table, false);
	}
	if (dump)
		jit_table_set_incomplete(&h->table, h->dump.incomplete_from);
}

TEST(a_map_gives_the_last_entry_however_it_arrives)
{
	struct history h;

	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		begin(&h, seed, write_map);
		feed_in_pieces(&h, false);
		for (uint64_t at = BASE - 1, now = monotonic_ns(); at < BASE + 2 * SPAN; at++)
			ASSERT_STREQ(truth(&h, at, now), answer(&h, at, now, now))
				TH_LOG("seed %u", seed);
		end(&h);
	}
}

TEST(a_dump_gives_each_moment_its_code)
{
	struct history h;

	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		begin(&h, seed, write_dump);
		feed_in_pieces(&h, true);
		ASSERT_EQ(JIT_OK, h.dump.tail.error);
		for (int i = 0; i < 500; i++) {
			uint64_t at = BASE + pick(&h, SPAN), first = pick(&h, 100 * PIECES + 200);
			uint64_t last = first + (i % 2 ? pick(&h, 500) : 0);
			bool same = piece_at(&h, at, first) == piece_at(&h, at, last);

			ASSERT_STREQ(same ? truth(&h, at, first) : "", answer(&h, at, first, last))
				TH_LOG("seed %u", seed);
		}
		end(&h);
	}
}

TEST(a_dump_cut_within_a_record_is_right_or_unknown)
{
	struct history h;

	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		begin(&h, seed, write_dump);
		h.size = 1 + pick(&h, h.size);
		feed_in_pieces(&h, true);
		for (int i = 0; i < 500 && h.dump.tail.offset < h.size; i++) {
			uint64_t at = BASE + pick(&h, SPAN), time = pick(&h, 100 * PIECES);
			const char *name = answer(&h, at, time, time);

			ASSERT_STREQ(name[0] ? truth(&h, at, time) : "", name);
		}
		end(&h);
	}
}

TEST(damage_is_survived)
{
	size_t nr_malformed = 0;
	struct history h;

	for (unsigned int seed = 0; seed < 5 * SEEDS; seed++) {
		begin(&h, seed, seed % 4 ? write_dump : write_map);
		for (unsigned int i = pick(&h, 40); i--;)
			h.bytes[pick(&h, h.size)] = (char)(i % 3 ? pick(&h, 256) : -(i % 2));
		feed_in_pieces(&h, seed % 4);
		for (uint64_t at = BASE; at < BASE + SPAN; at += 3)
			ASSERT_LE(strlen(answer(&h, at, 2000, 2000)), h.size);
		ASSERT_LE(h.dump.tail.offset + h.map.tail.offset, h.size);
		nr_malformed += h.dump.tail.error == JIT_MALFORMED;
		end(&h);
	}
	EXPECT_GT(nr_malformed, 10);
}

static void announce(struct history *h, const char *text)
{
	grow(h, text, strlen(text));
	perfmap_poll(&h->map, &h->table, false);
}

static const char *now_at(struct history *h, uint64_t address)
{
	return answer(h, address, monotonic_ns(), monotonic_ns());
}

TEST(a_long_line_is_cut_and_its_rest_is_no_entry)
{
	struct history h;

	begin(&h, 0, NULL);
	announce(&h, "10 10 ");
	for (int i = 0; i < 20000; i++)
		grow(&h, "20 10 a ", 8);
	announce(&h, "\n30 10 next\n");
	EXPECT_EQ(JIT_MAX_NAME, strlen(now_at(&h, 0x10)));
	EXPECT_STREQ("", now_at(&h, 0x20));
	EXPECT_STREQ("next", now_at(&h, 0x30));
	end(&h);
}

TEST(a_rewritten_map_is_read_again)
{
	struct history h;

	begin(&h, 0, NULL);
	announce(&h, "10 10 old\n");
	lseek(h.fd, 0, SEEK_SET);
	announce(&h, "10 10 new\n20 10 more\n");
	EXPECT_STREQ("new", now_at(&h, 0x10));
	end(&h);
}

TEST(a_stale_map_is_passed_over_and_what_is_appended_is_not)
{
	struct history h;

	begin(&h, 0, NULL);
	grow(&h, "10 10 stale\n", 12);
	futimens(h.fd, (struct timespec[]){ { .tv_sec = 1 }, { .tv_sec = 1 } });
	h.map.start_time = 1;
	announce(&h, "");
	announce(&h, "20 10 fresh\n");
	EXPECT_STREQ("", now_at(&h, 0x10));
	EXPECT_STREQ("fresh", now_at(&h, 0x20));
	end(&h);
}

TEST(huge_pieces_fill_the_table_and_blind_it)
{
	struct history h;

	begin(&h, 0, NULL);
	announce(&h, "10 10 first\n");
	h.table.memory_used = JIT_MAX_MEMORY - 1000;
	announce(&h, "100000 100000 large\n10 10 second\n");
	EXPECT_EQ(JIT_TOO_LARGE, h.map.tail.error);
	EXPECT_STREQ("", now_at(&h, 0x10));
	end(&h);
}

TEST_HARNESS_MAIN
