// SPDX-License-Identifier: GPL-2.0
/*
 * A guest's process 1: runs the host's commands, one at a time, and reaps orphans.
 * agent.py is the other end and describes the frames.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum kind { DONE, STDOUT, STDERR, INPUT, RUN, KILL, LOG };

struct header {
	uint32_t kind;
	uint32_t size;
};

/* Poll slots. A command's streams are at their descriptor numbers, which are their kinds too. */
enum { PORT, CHILDREN = STDERR + 1, SLOTS };

static struct pollfd slots[SLOTS];
static char buffer[1 << 16];
static int input = -1;
static pid_t command;
static int kmsg;

static int must(int result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static void write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;)
		done += must(write(fd, data + done, size - done), "write");
}

static void receive(void *data, size_t size)
{
	for (size_t done = 0; done < size;)
		done += must(read(slots[PORT].fd, data + done, size - done), "read");
}

static void reply(enum kind kind, const void *data, size_t size)
{
	struct header header = { kind, size };

	write_all(slots[PORT].fd, &header, sizeof(header));
	write_all(slots[PORT].fd, data, size);
}

static void done(uint8_t status)
{
	reply(DONE, &status, sizeof(status));
}

static void execute(char *words, size_t size, int out, int error)
{
	char **argv = calloc(size + 1, sizeof(*argv));
	sigset_t none;

	for (size_t at = 0, n = 0; at < size; at += strlen(words + at) + 1)
		argv[n++] = words + at;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	dup2(input >= 0 ? input : open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(out, STDOUT_FILENO);
	dup2(error, STDERR_FILENO);
	execvp(words, argv);
	err(errno == ENOENT ? 127 : 126, "%s", argv[0]);
}

static int open_stream(enum kind stream)
{
	int ends[2];

	must(pipe2(ends, O_CLOEXEC), "pipe");
	fchmod(ends[1], 0666);	/* any user may reopen /dev/stdout */
	slots[stream].fd = ends[0];
	return ends[1];
}

static void start(char *words, size_t size)
{
	int out = open_stream(STDOUT), error = open_stream(STDERR);

	command = must(fork(), "fork");
	if (!command)
		execute(words, size, out, error);
	close(out);
	close(error);
	close(input);
	input = -1;
}

static int forward(enum kind stream)
{
	int size = must(read(slots[stream].fd, buffer, sizeof(buffer)), "read");

	if (size) {
		reply(stream, buffer, size);
	} else {
		close(slots[stream].fd);
		slots[stream].fd = -1;
	}
	return size;
}

/* Sends what the command wrote. What its background processes write from now on is discarded. */
static void finish_stream(enum kind stream)
{
	struct pollfd *slot = &slots[stream];
	int left;

	if (slot->fd < 0)
		return;
	must(ioctl(slot->fd, FIONREAD, &left), "FIONREAD");
	while (left > 0)
		left -= forward(stream);
	poll(slot, 1, 0);
	if (!(slot->revents & POLLHUP) && !must(fork(), "fork")) {
		while (read(slot->fd, buffer, sizeof(buffer)) > 0)
			;
		_exit(0);
	}
	close(slot->fd);
	slot->fd = -1;
}

static void reap(void)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	must(read(slots[CHILDREN].fd, &info, sizeof(info)), "signalfd");
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid != command)
			continue;
		command = 0;
		finish_stream(STDOUT);
		finish_stream(STDERR);
		done(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
	}
}

/* Its status is 1 if records were overwritten before they could be read. */
static void send_log(void)
{
	const size_t longest_record = 8192;
	uint8_t status = 0;
	size_t used = 0;

	for (;;) {
		ssize_t size = read(kmsg, buffer + used, sizeof(buffer) - used);

		if (size < 0 && errno != EPIPE)
			break;
		if (size < 0)
			status = 1;
		else
			used += size;
		if (sizeof(buffer) - used < longest_record) {
			reply(STDOUT, buffer, used);
			used = 0;
		}
	}
	reply(STDOUT, buffer, used);
	done(status);
}

static void serve(void)
{
	struct header header;
	char *data;

	receive(&header, sizeof(header));
	data = malloc(header.size + 1);
	if (!data)
		err(1, "malloc");
	receive(data, header.size);

	switch (header.kind) {
	case INPUT:
		input = must(memfd_create("input", MFD_CLOEXEC), "memfd_create");
		write_all(input, data, header.size);
		lseek(input, 0, SEEK_SET);
		break;
	case RUN:
		start(data, header.size);
		break;
	case KILL:
		if (command)
			kill(-command, SIGKILL);
		break;
	case LOG:
		send_log();
		break;
	default:
		errx(1, "unknown frame %u", header.kind);
	}
	free(data);
}

int main(int argc, char **argv)
{
	sigset_t children;

	if (argc != 2)
		errx(2, "usage: agent PORT");
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_BLOCK, &children, NULL);
	for (int i = 0; i < SLOTS; i++)
		slots[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	slots[PORT].fd = must(open(argv[1], O_RDWR | O_CLOEXEC), argv[1]);
	slots[CHILDREN].fd = must(signalfd(-1, &children, SFD_CLOEXEC), "signalfd");
	kmsg = must(open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC), "/dev/kmsg");
	done(0);

	for (;;) {
		if (poll(slots, SLOTS, -1) < 0)
			continue;
		if (slots[STDOUT].revents)
			forward(STDOUT);
		if (slots[STDERR].revents)
			forward(STDERR);
		if (slots[CHILDREN].revents)
			reap();
		if (slots[PORT].revents & POLLIN)
			serve();
		else if (slots[PORT].revents)
			usleep(10000);	/* the port hangs up for a moment after a suspend */
	}
}
