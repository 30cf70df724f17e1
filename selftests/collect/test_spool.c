// SPDX-License-Identifier: GPL-2.0
/* Whatever befalls a result file, it ends up with the bytes that were appended, or sep says no. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "collect/result/spool.h"
#include "collect/segment.h"
#include "lib/harness.h"

#define NR_STEPS	40
#define MOST_APPENDED	5000
#define SMALL_LIMIT	20000

static char wanted[NR_STEPS * MOST_APPENDED], got[sizeof(wanted) + 1];

static bool holds(int fd, size_t size)
{
	return pread(fd, got, sizeof(got), 0) == (ssize_t)size && !memcmp(got, wanted, size);
}

/* Returns whether that has cost bytes of which there is no other copy. */
static bool harm(const struct result_file *file)
{
	switch (random() % 12) {
	case 0:
		unlink(file->path);
		return false;
	case 1:
		rename(file->path, "moved");
		return false;
	case 2:
		return !(random() % 4) && !truncate(file->path, 0) && file->spool.dropped;
	default:
		return false;
	}
}

TEST(any_harm_to_small_and_large_results)
{
	char folder[] = "/tmp/sep-spool-XXXXXX";
	int nr_large = 0, nr_lost = 0;

	ASSERT_TRUE(mkdtemp(folder) && !chdir(folder));
	unsetenv("SUDO_UID");
	log_set_quiet(true);
	srandom(1);
	for (size_t i = 0; i < sizeof(wanted); i++)
		wanted[i] = (char)random();
	for (int round = 0; round < 100; round++) {
		struct result_file file;
		struct error err;
		bool lost = false;
		size_t size = 0;
		int fd;

		ASSERT_EQ(result_file_prepare(&file, "r", NULL, 0, &err), 0);
		ASSERT_EQ(result_file_create(&file, &err) || spool_open(&file, &err), 0);
		if (round % 2)
			file.spool.most_kept = SMALL_LIMIT;
		for (int step = 0; step < NR_STEPS && !lost; step++) {
			ssize_t more = 1 + random() % MOST_APPENDED;

			ASSERT_EQ(write(file.spool.memory, wanted + size, (size_t)more), more);
			size += (size_t)more;
			lost = harm(&file);
			ASSERT_EQ(spool_poll(&file, &err), lost ? -1 : 0);
			spool_trim(&file);
		}
		ASSERT_EQ(spool_sync(&file, &err), lost ? -1 : 0);
		nr_lost += lost;
		nr_large += !lost && file.spool.dropped;
		if (!lost) {
			struct stat memory = {};

			fstat(file.spool.memory, &memory);
			ASSERT_TRUE(!file.spool.dropped || memory.st_blocks * 512 < SMALL_LIMIT);
			fd = open("r.tb7", O_RDONLY);
			ASSERT_TRUE(holds(fd, size));
			close(fd);
			fd = segment_memory(&err);
			ASSERT_EQ(spool_copy(&file, size / 2, fd, &err), 0);
			ASSERT_TRUE(holds(fd, size / 2));
			close(fd);
		}
		result_file_close(&file);
		unlink("r.tb7");
		unlink("moved");
	}
	EXPECT_GT(nr_large, 5);
	EXPECT_GT(nr_lost, 5);
	EXPECT_EQ(rmdir(folder), 0);
}

TEST_HARNESS_MAIN
