// SPDX-License-Identifier: GPL-2.0
/* What a parser can do to itself in a sandbox, and what it cannot do to anyone else. */
#include <fcntl.h>

#include "lib/harness.h"

#include <sys/mman.h>
#include <sys/socket.h>

#include "sys/sandbox.h"

static uint64_t reserve_ns;

static bool run(void (*work)(void *context), void *context, uint64_t grant_ms, const char *wanted)
{
	struct sandbox sandbox = { work, context, -1, grant_ms * NSEC_PER_MSEC, &reserve_ns, {} };
	bool finished = sandbox_run(&sandbox);

	if (wanted && (sandbox.output.count != strlen(wanted) ||
		       memcmp(sandbox.output.items, wanted, strlen(wanted)) != 0))
		abort();
	free(sandbox.output.items);
	return finished;
}

static void tell(bool answer)
{
	sandbox_send(answer ? "y" : "n", 1);
	sandbox_flush();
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
	sandbox_set_waiting(!context);
	usleep(2500000);
}

static void overreach(void *inherited)
{
	size_t size = (size_t)9 << 30;

	tell(fcntl(*(int *)inherited, F_GETFD) >= 0);
	tell(mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) !=
	     MAP_FAILED);
	sandbox_confine();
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

struct exchange {
	char request;
	struct {
		int count;	/* of the requests that this child has had */
		char first;	/* byte of the file that it was sent */
		bool has_rights;
	} reply;
};

static size_t serve(void *context, int fd)
{
	struct exchange *exchange = context;

	if (exchange->request == 'x')
		_exit(1);
	exchange->reply.count++;
	if (pread(fd, &exchange->reply.first, 1, 0) != 1)
		exchange->reply.first = '-';
	exchange->reply.has_rights = !geteuid() || open("/dev/null", O_RDONLY) >= 0 ||
				     socket(AF_UNIX, SOCK_STREAM, 0) >= 0 || fork() >= 0 ||
				     !fcntl(fd, F_SETOWN, 0);
	return sizeof(exchange->reply);
}

FIXTURE(server) {
	struct exchange exchange;
	struct sandbox_server server;
};

FIXTURE_SETUP(server)
{
	struct exchange *exchange = &self->exchange;

	self->server = (struct sandbox_server){ serve, exchange, { &exchange->request, 1 },
		.reply = { &exchange->reply, sizeof(exchange->reply) } };
}

FIXTURE_TEARDOWN(server)
{
	sandbox_stop(&self->server);
}

/* How many requests the child that answers has had, or 0. A new child counts from 1. */
static int call(FIXTURE_DATA(server) *self, char request, int fd)
{
	self->exchange = (struct exchange){ .request = request };
	return sandbox_call(&self->server, fd) > 0 ? self->exchange.reply.count : 0;
}

TEST_F(server, reads_what_it_is_sent_and_nothing_else)
{
	int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);

	EXPECT_EQ(1, call(self, 'a', fd));
	EXPECT_EQ('\177', self->exchange.reply.first);
	EXPECT_FALSE(self->exchange.reply.has_rights);
	EXPECT_EQ(2, call(self, 'a', -1));
	EXPECT_EQ('-', self->exchange.reply.first);
	close(fd);
}

TEST_F(server, is_replaced_after_a_crash)
{
	EXPECT_EQ(1, call(self, 'a', -1));
	EXPECT_EQ(0, call(self, 'x', -1));
	EXPECT_EQ(1, call(self, 'a', -1));
}

TEST_F(server, that_was_killed_while_idle_fails_no_request)
{
	EXPECT_EQ(1, call(self, 'a', -1));
	kill(self->server.pid, SIGKILL);
	waitpid(self->server.pid, NULL, 0);
	EXPECT_EQ(1, call(self, 'a', -1));
}

TEST_F(server, is_not_shared_with_a_forked_copy)
{
	int status = -1;
	pid_t copy;

	EXPECT_EQ(1, call(self, 'a', -1));
	copy = fork();
	if (!copy) {
		int count = call(self, 'a', -1);

		sandbox_stop(&self->server);
		_exit(count != 1);
	}
	waitpid(copy, &status, 0);
	EXPECT_EQ(0, status);
	EXPECT_EQ(2, call(self, 'a', -1));
}

TEST_HARNESS_MAIN
