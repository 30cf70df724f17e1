// SPDX-License-Identifier: GPL-2.0
#include "itt/link.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PROBE_MS 100

struct itt_shared *link_memory;
static struct itt_keys keys;

static bool send_request(int fd, enum itt_op op)
{
	struct itt_request request = { .version = ITT_VERSION, .op = op };
	int flags = MSG_NOSIGNAL | (op == ITT_WAKE ? MSG_DONTWAIT : 0);

	memcpy(request.key, keys.request, ITT_KEY_SIZE);
	/* A full queue wakes the collector just as well. */
	return TEMP_FAILURE_RETRY(send(fd, &request, sizeof(request), flags)) > 0 ||
	       errno == EAGAIN;
}

/* Nothing tells a datagram socket that its peer has gone, so it keeps probing. */
static bool await_reply(int fd, int *memory)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	char key[ITT_KEY_SIZE];
	struct msghdr message = {
		.msg_iov = &(struct iovec){ key, sizeof(key) }, .msg_iovlen = 1,
		.msg_control = control, .msg_controllen = sizeof(control),
	};
	ssize_t size;

	while (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, PROBE_MS) <= 0)
		if (!send_request(fd, ITT_WAKE))
			return false;
	size = recvmsg(fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	if (size >= 0 && CMSG_FIRSTHDR(&message))
		memcpy(memory, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(*memory));
	return size == sizeof(key) && !memcmp(key, keys.reply, sizeof(key));
}

static bool exchange(int fd, enum itt_op op, int *memory)
{
	struct sockaddr_un address, any = { .sun_family = AF_UNIX };
	socklen_t length = itt_address(&address, &keys);

	if (connect(fd, (struct sockaddr *)&address, length))
		return false;
	if (op == ITT_WAKE)
		return send_request(fd, op);
	return !bind(fd, (struct sockaddr *)&any, sizeof(any.sun_family)) && send_request(fd, op) &&
	       await_reply(fd, memory);
}

static void map_memory(int fd)
{
	void *memory = mmap(NULL, sizeof(*link_memory), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return;
	madvise(memory, sizeof(*link_memory), MADV_DONTDUMP);
	link_memory = memory;
}

bool link_request(enum itt_op op)
{
	int errnum = errno, memory = -1, cancel_state, fd;
	bool done;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	done = fd >= 0 && exchange(fd, op, &memory);
	if (done && op == ITT_ATTACH)
		map_memory(memory);
	if (memory >= 0)
		close(memory);
	if (fd >= 0)
		close(fd);
	pthread_setcancelstate(cancel_state, NULL);
	errno = errnum;
	return done;
}

void link_attach(void)
{
	const char *text = secure_getenv(ITT_VARIABLE);

	if (!text || strlen(text) != sizeof(keys))
		return;
	memcpy(&keys, text, sizeof(keys));
	if (link_request(ITT_ATTACH) && !link_memory)
		link_request(ITT_UNMAPPED);
}
