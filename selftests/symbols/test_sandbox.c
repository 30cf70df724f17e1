// SPDX-License-Identifier: GPL-2.0
/* What a parser can do to itself in a worker, and what it cannot do to anyone else. */
#include <fcntl.h>

#include "lib/harness.h"

#include <sys/mman.h>

#include "symbols/worker.h"

static uint64_t reserve_ns;

static bool run(void (*work)(void *context), void *context, uint64_t grant_ms, const char *wanted)
{
	struct worker worker = { work, context, -1, grant_ms * NSEC_PER_MSEC, &reserve_ns, {} };
	bool finished = worker_run(&worker);

	if (wanted && (worker.output.count != strlen(wanted) ||
		       memcmp(worker.output.items, wanted, strlen(wanted)) != 0))
		abort();
	free(worker.output.items);
	return finished;
}

static void tell(bool fact)
{
	worker_send(fact ? "y" : "n", 1);
	worker_flush();
}

static void crash(void *context)
{
	tell(!context);
	raise(SIGKILL);
}

static void hang(void *context)
{
	while (!context)
		pause();
}

static void chatter(void *context)
{
	while (!context)
		tell(true);
}

static void wait_long(void *context)
{
	worker_set_waiting(!context);
	usleep(2500000);
}

static void overreach(void *inherited)
{
	size_t size = (size_t)9 << 30;

	tell(fcntl(*(int *)inherited, F_GETFD) >= 0);
	tell(mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) !=
	     MAP_FAILED);
	worker_confine();
	tell(open("/dev/null", O_RDONLY) >= 0);
	tell(!geteuid() || !setuid(0));
}

TEST(a_crash_leaves_what_was_sent)
{
	EXPECT_FALSE(run(crash, NULL, 20000, "y"));
}

TEST(a_hang_uses_up_the_reserve_and_is_ended)
{
	reserve_ns = 100 * NSEC_PER_MSEC;
	EXPECT_FALSE(run(hang, NULL, 100, NULL));
	EXPECT_EQ(0U, reserve_ns);
	EXPECT_FALSE(run(chatter, NULL, 100, NULL));
	EXPECT_EQ(-1, waitpid(-1, NULL, WNOHANG));
}

TEST(a_download_is_not_timed)
{
	EXPECT_TRUE(run(wait_long, NULL, 2000, NULL));
}

TEST(it_has_no_descriptors_no_root_and_little_memory)
{
	int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);

	EXPECT_TRUE(run(overreach, &fd, 20000, "nnnn"));
	close(fd);
}

TEST_HARNESS_MAIN
