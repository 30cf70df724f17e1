// SPDX-License-Identifier: GPL-2.0
#include "sys/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sys/priority.h"

#define MAX_MEMORY	(UINT64_C(8) << 30)
#define MAX_OUTPUT	(512U << 20)
#define READ_SIZE	(64U << 10)
#define TICK_MS		100
#define CALL_TICKS	20
#define NOBODY		65534

union one_fd {
	struct cmsghdr head;
	char room[CMSG_SPACE(sizeof(int))];
};

struct shared {
	_Atomic bool waiting, finished;
};

/* Set in the child alone. */
static bool inside;
static FILE *to_parent;
static struct shared *shared;

bool sandbox_is_inside(void)
{
	return inside;
}

void sandbox_send(const void *data, size_t size)
{
	fwrite(data, 1, size, to_parent);
}

void sandbox_flush(void)
{
	if (fflush(to_parent))
		_exit(1);
}

void sandbox_set_waiting(bool waiting)
{
	shared->waiting = waiting;
}

static void lower_limit(int resource, rlim_t value)
{
	struct rlimit limit;

	if (!getrlimit(resource, &limit))
		value = MIN(value, limit.rlim_cur);
	setrlimit(resource, &(struct rlimit){ value, value });
}

/*
 * What is left: memory, the clock, and descriptors that the child already has or is sent. Not
 * fcntl(), whose F_SETOWN can signal another process.
 */
static void filter_system_calls(void)
{
	static const uint32_t allowed[] = {
		SYS_pread64, SYS_recvmsg, SYS_write, SYS_close, SYS_fstat, SYS_newfstatat,
		SYS_brk, SYS_mmap, SYS_mremap, SYS_munmap, SYS_sysinfo,
		SYS_clock_gettime, SYS_geteuid, SYS_exit_group,
		SYS_madvise, SYS_mprotect, SYS_sigaltstack,	/* for the sanitizers */
	};
	struct sock_filter filter[ARRAY_SIZE(allowed) + 5] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
		/* The numbers mean other calls in a 32-bit system call. */
		BPF_JUMP(BPF_JMP | BPF_JEQ, AUDIT_ARCH_X86_64, 0, ARRAY_SIZE(allowed) + 1),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		[ARRAY_SIZE(allowed) + 3] = BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};

	for (size_t i = 0; i < ARRAY_SIZE(allowed); i++)
		filter[3 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, allowed[i],
							     ARRAY_SIZE(allowed) - i, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
	      &(struct sock_fprog){ ARRAY_SIZE(filter), filter });
}

static void confine(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		close(fd);
	/* A user namespace may have no such user. Its root is not the machine's. */
	if (!geteuid() && !setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY))
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_DUMPABLE, 0);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	filter_system_calls();
}

void sandbox_confine(void)
{
	lower_limit(RLIMIT_NOFILE, 0);
	confine();
}

/* RLIMIT_DATA leaves out mapped files, so debug files of any size can be read. */
static void limit_memory(void)
{
	uint64_t half = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize() / 2, used = 0;
	char status[4096], *field;

	read_text("/proc/self/status", status, sizeof(status));
	field = strstr(status, "VmData:");
	if (field)
		used = strtoull(field + strlen("VmData:"), NULL, 10) << 10;
	lower_limit(RLIMIT_DATA, used + MIN(half, MAX_MEMORY));
}

/* A library that runs out of memory calls exit(), which would flush the parent's streams. */
static void leave(void)
{
	_exit(1);
}

static void close_between(int low, int high)
{
	low = MAX(low, STDERR_FILENO);
	if (low + 1 < high)
		syscall(SYS_close_range, low + 1, high - 1, 0);
}

/* In a new child. It keeps the standard streams and these two descriptors, which may be -1. */
static void enter(int one, int other)
{
	inside = true;
	atexit(leave);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	close_between(-1, MIN(one, other));
	close_between(MIN(one, other), MAX(one, other));
	close_between(MAX(one, other), INT_MAX);
	lower_limit(RLIMIT_CORE, 0);
	limit_memory();
}

static _Noreturn void be_child(const struct sandbox *sandbox, int pipe_fd, struct shared *page)
{
	enter(sandbox->fd, pipe_fd);
	shared = page;
	to_parent = fdopen(pipe_fd, "w");
	if (!to_parent)
		_exit(1);
	sandbox->work(sandbox->context);
	sandbox_flush();
	shared->finished = true;
	_exit(0);
}

/* False if the child is past a limit. Time for which we were both stopped does not count. */
static bool read_output(struct sandbox *sandbox, int fd, const struct shared *page)
{
	uint64_t left = sandbox->grant_ns + *sandbox->reserve_ns, then = monotonic_ns();
	struct pollfd watched = { .fd = fd, .events = POLLIN };
	ssize_t got = 1;

	while (got && left && sandbox->output.count < MAX_OUTPUT) {
		uint64_t now;

		if (poll(&watched, 1, TICK_MS) > 0) {
			got = read(fd, array_reserve(&sandbox->output, READ_SIZE), READ_SIZE);
			sandbox->output.count += (size_t)MAX(got, 0);
		}
		now = monotonic_ns();
		if (!page->waiting)
			left -= MIN(left, MIN(now - then, NSEC_PER_SEC));
		then = now;
	}
	*sandbox->reserve_ns = MIN(*sandbox->reserve_ns, left);
	return !got;
}

/* One that is stuck in a dead file system is left behind. */
static void kill_child(pid_t pid)
{
	/* If it has been reaped elsewhere, or is not ours, the pid is not ours to signal. */
	if (waitpid(pid, NULL, WNOHANG))
		return;
	kill(pid, SIGKILL);
	for (int ms = 0; ms < 1000 && !waitpid(pid, NULL, WNOHANG); ms++)
		usleep(1000);
}

static bool supervise(struct sandbox *sandbox, struct shared *page)
{
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return false;
	pid = fork();
	if (!pid)
		be_child(sandbox, ends[1], page);
	close(ends[1]);
	if (pid > 0 && read_output(sandbox, ends[0], page))
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	else if (pid > 0)
		kill_child(pid);
	close(ends[0]);
	return page->finished;
}

bool sandbox_run(struct sandbox *sandbox)
{
	struct shared *page = mmap(NULL, sizeof(*page), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	bool finished;

	if (page == MAP_FAILED)
		return false;
	finished = supervise(sandbox, page);
	munmap(page, sizeof(*page));
	return finished;
}

static _Noreturn void be_server(struct sandbox_server *server, int socket)
{
	enter(socket, -1);
	prctl(PR_SET_NAME, SANDBOX_SERVER_NAME);
	/* It runs only while its parent waits, with rings to drain. */
	priority_raise();
	confine();
	for (;;) {
		union one_fd control;
		struct msghdr message = { .msg_iov = &server->request,
					  .msg_iovlen = 1,
					  .msg_control = &control,
					  .msg_controllen = sizeof(control) };
		int fd = -1;
		size_t size;

		if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, 0)) <= 0)
			_exit(0);
		if (message.msg_controllen)
			memcpy(&fd, CMSG_DATA(&control.head), sizeof(fd));
		size = server->serve(server->context, fd);
		close(fd);
		if (write(socket, server->reply.iov_base, size) < 0)
			_exit(1);
	}
}

static bool start_server(struct sandbox_server *server)
{
	const struct timeval tick = { .tv_usec = TICK_MS * 1000L };
	int ends[2];

	sandbox_stop(server);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return false;
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &tick, sizeof(tick));
	server->pid = fork();
	if (!server->pid)
		be_server(server, ends[1]);
	close(ends[1]);
	if (server->pid < 0) {
		close(ends[0]);
		server->pid = 0;
		return false;
	}
	server->socket = ends[0];
	server->parent = getpid();
	return true;
}

static bool send_request(struct sandbox_server *server, int fd)
{
	union one_fd control = { .head = { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &server->request, .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = fd < 0 ? 0 : sizeof(control) };

	memcpy(CMSG_DATA(&control.head), &fd, sizeof(fd));
	return server->parent == getpid() &&
	       sendmsg(server->socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

ssize_t sandbox_call(struct sandbox_server *server, int fd)
{
	if (!send_request(server, fd) && !(start_server(server) && send_request(server, fd)))
		return -1;
	/* Time is counted in ticks, so that a while for which we were both stopped is only one. */
	for (int tick = 0; tick < CALL_TICKS; tick++) {
		ssize_t size = read(server->socket, server->reply.iov_base, server->reply.iov_len);

		if (size > 0)
			return size;
		if (!size || (errno != EAGAIN && errno != EINTR))
			break;
	}
	sandbox_stop(server);
	return 0;
}

uint64_t sandbox_cpu_time_ns(const struct sandbox_server *server)
{
	clockid_t clock;

	if (!server->pid || clock_getcpuclockid(server->pid, &clock))
		return server->past_cpu_ns;
	return server->past_cpu_ns + clock_ns(clock);
}

void sandbox_stop(struct sandbox_server *server)
{
	if (!server->pid)
		return;
	server->past_cpu_ns = sandbox_cpu_time_ns(server);
	close(server->socket);
	kill_child(server->pid);
	server->pid = 0;
	server->parent = 0;
}
