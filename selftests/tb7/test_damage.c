// SPDX-License-Identifier: GPL-2.0
/* Files that were cut, damaged, or could not be written. */
#include <fcntl.h>

#include "lib/harness.h"

#include <sys/resource.h>
#include <xxhash.h>
#include <zstd.h>

#include "tb7/recording.h"

#define NR_FLUSHES	4
#define PER_FLUSH	25
#define MAX_SIZE	16384

static const char *const kinds[] = {
	"summary", "hotspots", "modules", "processes", "threads", "samples"
};

static const char *const formats[] = { "text", "csv", "json" };

FIXTURE(file) {
	uint8_t bytes[MAX_SIZE];
	size_t size;
	size_t flushed[NR_FLUSHES];	/* the size after each flush */
	int copy;
};

static void add_work(struct recording *r, uint64_t *seed)
{
	for (int i = 0; i < PER_FLUSH; i++) {
		uint64_t frames[] = { KERNEL_TEXT + random_below(seed, 0x200000), 0x1100, 0x1200 };

		add_sample(r, SAMPLE(7, KERNEL_TEXT + random_below(seed, 0x1000),
				     .cpu = i % NR_SAMPLED, .event = i % NR_EVENTS, .nr_kernel = 1,
				     .nr_user = 2, .frames = frames));
	}
}

FIXTURE_SETUP(file)
{
	struct recording r;
	uint64_t seed = 1;

	begin(&r);
	add_task(&r, TASK(NAME, 7, 7, .comm = "seven"));
	add_map(&r, 7, MAP(0x1000, 0x1000), "/none/seven");
	for (int i = 0; i < NR_FLUSHES; i++) {
		add_work(&r, &seed);
		recorder_totals(r.recorder, 1,
				&(struct recorder_totals){ { 0, 1, 2, 3, 4, 5, 6, 0 },
							   .counts = { 7 } });
		recorder_marker(r.recorder, i % 3, r.now, "here");
		recorder_notice(r.recorder, "code", "text");
		add_task(&r, TASK(NAME, 7, 7, .comm = { (char)('a' + i) }));
		flush(&r);
		self->flushed[i] = file_size(r.fd);
	}
	ASSERT_EQ(0, recorder_program_status(r.recorder, 0, &r.err));
	finish(&r);
	self->size = (size_t)pread(r.fd, self->bytes, MAX_SIZE, 0);
	ASSERT_LT(self->size, MAX_SIZE);
	discard(&r);
	self->copy = memfd_create("copy", MFD_CLOEXEC);
}

FIXTURE_TEARDOWN(file)
{
	EXPECT_EQ(0, close(self->copy));
}

static void fill(int fd, const void *bytes, size_t size)
{
	if (ftruncate(fd, 0) || pwrite(fd, bytes, size, 0) != (ssize_t)size)
		abort();
}

static long long samples_before(const size_t *flushed, size_t offset)
{
	long long samples = 0;

	for (int i = 0; i < NR_FLUSHES; i++)
		samples += flushed[i] <= offset ? PER_FLUSH : 0;
	return samples;
}

/* What the file holds, without symbolization, which would read /proc/kallsyms each time. */
static void count_rows(void *context, const struct tb7_sample *rows __attribute__((unused)),
		       size_t count)
{
	*(long long *)context += (long long)count;
}

static long long samples_in(int fd, bool *complete)
{
	struct error err;
	struct profile *profile = profile_load(fd, "copy", &err);
	long long samples = 0;

	if (!profile)
		return -1;
	must(!profile_each_sample(profile, count_rows, &samples, &err), &err);
	*complete = profile_is_complete(profile);
	profile_free(profile);
	return samples;
}

TEST_F(file, cut_at_every_offset)
{
	for (size_t size = 1; size <= self->size; size++) {
		bool complete = false;

		fill(self->copy, self->bytes, size);
		ASSERT_EQ(samples_before(self->flushed, size), samples_in(self->copy, &complete));
		ASSERT_EQ(size == self->size, complete);
	}
}

TEST_F(file, every_report_takes_a_cut_file)
{
	const size_t sizes[] = { 3, TB7_HEAD_SIZE, 40, self->flushed[0] - 1, self->flushed[1] };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct error err;
		json_t *summary;

		fill(self->copy, self->bytes, sizes[i]);
		for (size_t n = 0; n < ARRAY_SIZE(kinds) * ARRAY_SIZE(formats); n++) {
			char *output = report_text(self->copy, kinds[n / 3], formats[n % 3], &err);

			EXPECT_NE(NULL, output);
			free(output);
		}
		summary = report(self->copy, "summary");
		EXPECT_FALSE(is_true(summary, "complete"));
		EXPECT_STRNE("", notice(summary, "incomplete"));
		json_decref(summary);
	}
}

TEST_F(file, a_flipped_bit_ends_the_file)
{
	for (size_t at = 0; at < self->size; at++) {
		bool complete = false;

		self->bytes[at] ^= 1 << at % 8;
		fill(self->copy, self->bytes, self->size);
		self->bytes[at] ^= 1 << at % 8;
		ASSERT_EQ(at < TB7_HEAD_SIZE ? -1 : samples_before(self->flushed, at),
			  samples_in(self->copy, &complete));
		ASSERT_FALSE(complete);
	}
}

/* Copies the chunk at @in to @out with a few bytes of its payload changed. Returns its end. */
static uint8_t *mutate_chunk(uint8_t *out, const uint8_t *in, uint64_t *seed)
{
	uint8_t payload[MAX_SIZE];
	uint64_t checksum;
	uint32_t head[2];
	size_t size;

	memcpy(head, in, sizeof(head));
	size = ZSTD_decompress(payload, sizeof(payload), in + sizeof(head), head[1]);
	for (uint64_t n = 1 + random_below(seed, 3); n; n--) {
		uint8_t *byte = &payload[random_below(seed, size)];

		*byte = (uint8_t)(random_below(seed, 2) ? random_below(seed, 256) :
							  *byte + random_below(seed, 5) - 2);
	}
	head[1] = (uint32_t)ZSTD_compress(out + sizeof(head), MAX_SIZE, payload, size, 1);
	memcpy(out, head, sizeof(head));
	checksum = XXH64(out, sizeof(head) + head[1], 0);
	return mempcpy(out + sizeof(head) + head[1], &checksum, sizeof(checksum));
}

TEST_F(file, bad_payloads_under_good_checksums)
{
	size_t starts[32] = { TB7_HEAD_SIZE }, nr_chunks = 0, nr_refused = 0, nr_trials = 3000;
	uint8_t bytes[3 * MAX_SIZE];
	uint64_t seed = 2;

	for (; starts[nr_chunks] < self->size; nr_chunks++) {
		uint32_t body;

		memcpy(&body, self->bytes + starts[nr_chunks] + 4, sizeof(body));
		starts[nr_chunks + 1] = starts[nr_chunks] + TB7_CHUNK_HEAD_SIZE + body +
					TB7_CHECKSUM_SIZE;
	}
	for (size_t n = 0; n < nr_trials; n++) {
		const size_t *start = &starts[random_below(&seed, nr_chunks)];
		uint8_t *end = mempcpy(bytes, self->bytes, start[0]);
		struct error err;
		char *output;

		end = mutate_chunk(end, self->bytes + start[0], &seed);
		end = mempcpy(end, self->bytes + start[1], self->size - start[1]);
		fill(self->copy, bytes, (size_t)(end - bytes));
		output = report_text(self->copy, kinds[n / 3 % ARRAY_SIZE(kinds)], formats[n % 3],
				     &err);
		if (!output) {
			ASSERT_NE(NULL, strstr(err.text, "is damaged at byte"));
			nr_refused++;
		} else if (!strcmp(formats[n % 3], "json")) {
			json_t *json = json_loads(output, 0, NULL);

			ASSERT_NE(NULL, json);
			json_decref(json);
		}
		free(output);
	}
	EXPECT_GT(nr_refused, nr_trials / 10);
	EXPECT_LT(nr_refused, nr_trials * 9 / 10);
}

TEST(a_full_disk_is_reported_at_once)
{
	struct recorder_setup setup = usual_setup();
	int fd = open("/dev/full", O_RDWR | O_CLOEXEC);
	struct error err;

	ASSERT_EQ(NULL, recorder_open(fd, &setup, &err));
	EXPECT_NE(NULL, strstr(err.text, strerror(ENOSPC)));
}

TEST(a_short_write_leaves_the_whole_chunks)
{
	struct rlimit usual, limit;
	struct recording r;
	uint64_t seed = 3;
	bool complete = true;
	int failed;

	begin(&r);
	add_work(&r, &seed);
	flush(&r);
	add_work(&r, &seed);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	limit = (struct rlimit){ file_size(r.fd) + 10, usual.rlim_max };
	setrlimit(RLIMIT_FSIZE, &limit);
	failed = recorder_flush(r.recorder, r.now, &r.err);
	setrlimit(RLIMIT_FSIZE, &usual);
	EXPECT_EQ(-1, failed);
	EXPECT_NE(NULL, strstr(r.err.text, strerror(EFBIG)));

	/* Though there is room again, nothing may follow the torn chunk. */
	add_work(&r, &seed);
	EXPECT_EQ(-1, recorder_finish(r.recorder, &(struct recorder_end){}, &r.err));
	EXPECT_EQ(limit.rlim_cur, file_size(r.fd));
	EXPECT_EQ(PER_FLUSH, samples_in(r.fd, &complete));
	EXPECT_FALSE(complete);
	discard(&r);
}

TEST_HARNESS_MAIN
