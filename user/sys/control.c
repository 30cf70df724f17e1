// SPDX-License-Identifier: GPL-2.0
/*
 * A request is one packet. The collection acknowledges it with one byte, and
 * answers with a status byte and text once it has been carried out.
 */
#include "collect/control.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/array.h"
#include "collect/process.h"
#include "collect/say.h"
#include "collect/uplink.h"

/*
 * Then KEY/DEVICE/INODE/ENGINE/EVENTS, where KEY is the tag and 32 random bits. The 1 is the
 * version of this protocol.
 */
#define NAME_PREFIX	"sep.1/"
#define ACKNOWLEDGE	0xff
#define MOST_TRIES	64
#define POLL_MS		250
#define PATIENCE_MS	15000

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

int control_listen(int file, uint32_t tag, unsigned int engine, const char *label)
{
	struct sockaddr_un address;
	uint32_t random = 0;
	struct stat status;
	char name[256];
	int fd;

	/* Unguessable, so that nobody can take the name first. */
	if (getrandom(&random, sizeof(random), GRND_NONBLOCK) < 0)
		random = (uint32_t)monotonic_ns();
	if (fstat(file, &status))
		return -1;
	if (uplink)
		status = (struct stat){ .st_ino = uplink->tag };
	snprintf(name, sizeof(name), NAME_PREFIX "%x%08x/%lx/%lx/%x/%s", tag, random,
		 status.st_dev, status.st_ino, engine, label);
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd >= 0 && (bind(fd, (struct sockaddr *)&address, make_address(&address, name)) ||
			listen(fd, SOMAXCONN))) {
		close(fd);
		return -1;
	}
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
	if (file >= 0 && (length <= 0 || packet[0] != CONTROL_SNAPSHOT)) {
		close(file);
		file = -1;
	}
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
	char *packet = xasprintf("%c%s", '0' + status, text);

	send(client, packet, strlen(packet), MSG_NOSIGNAL);
	free(packet);
	close(client);
}

static int connect_to(const char *name, struct ucred *peer)
{
	const struct timeval patience = { .tv_usec = POLL_MS * 1000L };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;

	/* Waits its turn if others have filled the listener's queue. */
	if (fd >= 0 && (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) ||
			connect(fd, (struct sockaddr *)&address, make_address(&address, name)) ||
			!read_peer(fd, peer))) {
		close(fd);
		return -1;
	}
	return fd;
}

static bool parse_name(const char *name, struct control_peer *peer)
{
	const char *at = name + strlen(NAME_PREFIX);
	uint64_t fields[4];

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		char *end;

		fields[i] = strtoull(at, &end, 16);
		if (*end != '/')
			return false;
		at = end + 1;
	}
	*peer = (struct control_peer){ .device = fields[1], .inode = fields[2] };
	peer->tag = (uint32_t)(fields[0] >> 32);
	peer->info.engine = (uint32_t)fields[3];
	snprintf(peer->info.label, sizeof(peer->info.label), "%s", at);
	snprintf(peer->name, sizeof(peer->name), "%s", name);
	return true;
}

struct control_peer *control_list(size_t *count)
{
	FILE *sockets = fopen("/proc/net/unix", "re");

	ARRAY(struct control_peer) peers = {};
	char *line = NULL;
	size_t size = 0;

	while (sockets && getline(&line, &size, sockets) > 0) {
		char *name = strstr(line, " @" NAME_PREFIX);
		struct control_peer peer;
		struct ucred who;
		int fd;

		/* These flags mark a listener: its connections have the same name. */
		line[strcspn(line, "\n")] = '\0';
		if (!name || !strstr(line, " 00010000 ") || !parse_name(name + 2, &peer))
			continue;
		fd = connect_to(peer.name, &who);
		if (fd < 0)
			continue;
		close(fd);
		peer.pid = who.pid;
		peer.uid = who.uid;
		*array_push(&peers) = peer;
	}
	if (sockets)
		fclose(sockets);
	free(line);
	*count = peers.count;
	return peers.items;
}

static int refuse_silent(const struct control_peer *peer, struct error *err)
{
	char *who = process_phrase(peer->pid);

	error_set(err, STATUS_FAILED,
		  "the collection of %s does not answer. Continue it with 'kill -CONT %d', or take the PMU back with 'sep -release'.",
		  who, peer->pid);
	free(who);
	return -1;
}

/* Whoever holds the socket chose this text. */
static void keep_answer(const char *text, struct error *answer)
{
	char *safe = say_escape_lines(text + 1);

	error_set(answer, (enum status)((unsigned int)(text[0] - '0') % (STATUS_PROGRAM + 1)), "%s",
		  safe);
	free(safe);
}

static int await_answer(int fd, const struct control_peer *peer, struct error *answer)
{
	char packet[sizeof(answer->text)];
	bool acknowledged = false;
	struct process_facts facts;

	for (int waited_ms = 0;;) {
		ssize_t length;

		if (!is_ready(fd, POLL_MS)) {
			/* Once it is at work, finishing a file can take any time. */
			waited_ms += acknowledged ? 0 : POLL_MS;
			if (waited_ms >= PATIENCE_MS ||
			    (process_describe(peer->pid, &facts) && facts.stopped))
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
	struct ucred who;
	int fd = connect_to(peer->name, &who), result;
	char *packet;

	if (fd < 0 || who.pid != peer->pid || who.uid != peer->uid) {
		if (fd >= 0)
			close(fd);
		return error_set(answer, STATUS_FAILED, "the collection of pid %d has just ended.",
				 peer->pid);
	}
	packet = xasprintf("%c%s", verb, text);
	transmit(fd, (struct iovec){ packet, strlen(packet) }, file);
	free(packet);
	result = await_answer(fd, peer, answer);
	close(fd);
	return result;
}
