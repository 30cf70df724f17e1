// SPDX-License-Identifier: GPL-2.0
/*
 * A request is one packet. The collection acknowledges it with one byte, and
 * answers with a status byte and text once it has been carried out.
 */
#include "sys/control.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "sys/procfs.h"

/*
 * Then KEY/DEVICE/INODE/ENGINE/EVENTS, where KEY is the tag and 32 random bits. The 1 is the
 * version of this protocol.
 */
#define NAME_PREFIX	"sep.1/"
#define ACKNOWLEDGE	0xff
#define MOST_TRIES	64
#define POLL_MS		250
#define TIMEOUT_MS	15000

union passed_file {
	struct cmsghdr head;
	char room[CMSG_LEN(sizeof(int))];
};

static socklen_t make_address(struct sockaddr_un *address, const char *name)
{
	size_t length = strnlen(name, sizeof(address->sun_path) - 1);

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(address->sun_path + 1, name, length);
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

static bool read_peer(int fd, struct ucred *peer)
{
	socklen_t size = sizeof(*peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &size);
}

static bool is_ready(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) > 0;
}

int control_listen(const struct control_peer *self)
{
	struct sockaddr_un address;
	uint32_t random = 0;
	char name[256];
	int fd;

	/* Unguessable, so that nobody can take the name first. */
	if (getrandom(&random, sizeof(random), GRND_NONBLOCK) < 0)
		random = (uint32_t)monotonic_ns();
	snprintf(name, sizeof(name), NAME_PREFIX "%x%08x/%lx/%lx/%x/%s", self->tag, random,
		 self->device, self->inode, self->info.engine, self->info.label);
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd >= 0 && (bind(fd, (struct sockaddr *)&address, make_address(&address, name)) ||
			listen(fd, SOMAXCONN)))
		close_fd(&fd);
	return fd;
}

static ssize_t receive(int client, struct iovec packet, int *file)
{
	union passed_file passed = {};
	struct msghdr message = { NULL, 0, &packet, 1, &passed, sizeof(passed.room), 0 };
	ssize_t length = recvmsg(client, &message, MSG_CMSG_CLOEXEC);

	if (length >= 0 && passed.head.cmsg_len == sizeof(passed.room) &&
	    passed.head.cmsg_type == SCM_RIGHTS)
		memcpy(file, CMSG_DATA(&passed.head), sizeof(*file));
	return length;
}

static bool read_request(int client, struct control_request *request)
{
	char packet[1 + CONTROL_MAX_MARK];
	struct ucred peer;
	ssize_t length = 0;
	int file = -1;

	if (!read_peer(client, &peer) || (peer.uid && peer.uid != geteuid())) {
		control_answer(client, STATUS_DENIED, "only a collection's owner or root can control it.");
		return false;
	}
	if (is_ready(client, POLL_MS))
		length = receive(client, (struct iovec){ packet, sizeof(packet) }, &file);
	/* A client that gave up waiting no longer wants it done. */
	if (length > 0 && send(client, &(unsigned char){ ACKNOWLEDGE }, 1, MSG_NOSIGNAL) != 1)
		length = 0;
	if (file >= 0 && (length <= 0 || packet[0] != CONTROL_SNAPSHOT))
		close_fd(&file);
	if (length <= 0) {
		close(client);
		return false;
	}
	*request = (struct control_request){ client, file, (enum control_verb)packet[0], "" };
	memcpy(request->text, packet + 1, (size_t)length - 1);
	return true;
}

/* Most connections are only a client listing the collections. */
bool control_accept(int listener, struct control_request *request)
{
	for (int tries = 0; tries < MOST_TRIES; tries++) {
		int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

		if (client < 0)
			break;
		if (read_request(client, request))
			return true;
	}
	return false;
}

void control_answer(int client, enum status status, const char *text)
{
	char __autofree *packet = xasprintf("%c%s", '0' + status, text);

	send(client, packet, strlen(packet), MSG_NOSIGNAL);
	close(client);
}

static int connect_to(const char *name, struct ucred *peer)
{
	const struct timeval timeout = { .tv_usec = POLL_MS * 1000L };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;

	/* connect() blocks if the listener's queue is full, so it gets a timeout. */
	if (fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) &&
	    !connect(fd, (struct sockaddr *)&address, make_address(&address, name)) &&
	    read_peer(fd, peer))
		return fd;
	close_fd(&fd);
	return -1;
}

static bool parse_name(const char *name, struct control_peer *peer)
{
	uint64_t key;
	int label = 0;

	*peer = (struct control_peer){};
	if (sscanf(name, NAME_PREFIX "%lx/%lx/%lx/%x/%n", &key, &peer->device, &peer->inode,
		   &peer->info.engine, &label) != 4 || !label)
		return false;
	peer->tag = (uint32_t)(key >> 32);
	snprintf(peer->info.label, sizeof(peer->info.label), "%s", name + label);
	snprintf(peer->name, sizeof(peer->name), "%s", name);
	return true;
}

struct control_peer *control_list(size_t *count)
{
	PROC_LINES(sockets, "/proc/net/unix");
	ARRAY(struct control_peer) peers = {};

	while (proc_lines_next(&sockets)) {
		char *name = strstr(sockets.line, " @" NAME_PREFIX);
		struct control_peer peer;
		struct ucred who;
		int fd;

		/* These flags mark a listener: its connections have the same name. */
		if (!name || !strstr(sockets.line, " 00010000 ") || !parse_name(name + 2, &peer))
			continue;
		fd = connect_to(peer.name, &who);
		if (fd < 0)
			continue;
		close(fd);
		peer.pid = who.pid;
		peer.uid = who.uid;
		*array_push(&peers) = peer;
	}
	*count = peers.count;
	return peers.items;
}

static int refuse_silent(const struct control_peer *peer, struct error *err)
{
	char __autofree *who = process_phrase(peer->pid);

	return error_set(err, STATUS_FAILED,
			 "the collection of %s does not answer. Continue it with 'kill -CONT %d', or take the PMU back with 'sep -release'.",
			 who, peer->pid);
}

/* Any process can listen under such a name, so the text is not trusted. */
static void keep_answer(const char *text, struct error *answer)
{
	char __autofree *safe = text_escape_lines(text + 1);

	error_set(answer, (enum status)((unsigned int)(text[0] - '0') % (STATUS_PROGRAM + 1)), "%s",
		  safe);
}

static int await_answer(int fd, const struct control_peer *peer, struct error *answer)
{
	char packet[sizeof(answer->text)];
	bool acknowledged = false;
	struct process_info info;

	for (int waited_ms = 0;;) {
		ssize_t length;

		if (!is_ready(fd, POLL_MS)) {
			/* Once it is at work, finishing a file can take any time. */
			waited_ms += acknowledged ? 0 : POLL_MS;
			if (waited_ms >= TIMEOUT_MS ||
			    (process_describe(peer->pid, &info) && info.stopped))
				return refuse_silent(peer, answer);
			continue;
		}
		length = recv(fd, packet, sizeof(packet) - 1, 0);
		if (length <= 0)
			return error_set(answer, STATUS_FAILED,
					 "the collection of pid %d ended before it answered. 'sep -report summary' says whether its file is complete.",
					 peer->pid);
		acknowledged = true;
		if ((unsigned char)packet[0] != ACKNOWLEDGE) {
			packet[length] = '\0';
			keep_answer(packet, answer);
			return answer->status ? -1 : 0;
		}
	}
}

static void transmit(int fd, struct iovec packet, int file)
{
	union passed_file passed = { .head = { sizeof(passed.room), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { NULL, 0, &packet, 1, &passed, 0, 0 };

	memcpy(CMSG_DATA(&passed.head), &file, sizeof(file));
	message.msg_controllen = file < 0 ? 0 : sizeof(passed.room);
	sendmsg(fd, &message, MSG_NOSIGNAL);
}

int control_send(const struct control_peer *peer, enum control_verb verb, const char *text,
		 int file, struct error *answer)
{
	int __autoclose fd = -1;
	char __autofree *packet = xasprintf("%c%s", verb, text);
	struct ucred who;

	fd = connect_to(peer->name, &who);
	if (fd < 0 || who.pid != peer->pid || who.uid != peer->uid)
		return error_set(answer, STATUS_FAILED, "the collection of pid %d has just ended.",
				 peer->pid);
	transmit(fd, (struct iovec){ packet, strlen(packet) }, file);
	return await_answer(fd, peer, answer);
}
