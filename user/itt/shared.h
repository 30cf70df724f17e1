/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What passes between libsep-itt.so, in a launched program, and the collector.
 *
 * The library sends a struct itt_request to the collector's socket, and gets the descriptor of a
 * struct itt_shared in reply. Every process of the collection maps the same one, and appends its
 * calls to the rings there.
 */
#ifndef SEP_ITT_SHARED_H
#define SEP_ITT_SHARED_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* To be incremented with any change here: sep may be upgraded while a collection runs. */
#define ITT_VERSION		1

#define ITT_VARIABLE		"SEP_ITT"	/* holds a struct itt_keys, as text */
#define ITT_KEY_SIZE		24

#define ITT_RINGS		256U
#define ITT_RING_CALLS		8192U
#define ITT_NAME_SLOTS		(1U << 18)
#define ITT_NAME_BYTES		(1U << 24)
#define ITT_MAX_NAME		1023U

/* A name is the offset of its text in struct itt_shared's @texts, or one of these. */
#define ITT_NAME_NONE		0U
#define ITT_NAME_OTHER		1U	/* there was no room for it */
#define ITT_NAME_FIRST		2U

/* Anyone can list an abstract socket and write to it, so each end shows a key as well. */
struct itt_keys {
	char socket[ITT_KEY_SIZE], request[ITT_KEY_SIZE], reply[ITT_KEY_SIZE];
};

enum itt_op {
	ITT_PAUSE = 1,
	ITT_RESUME,
	ITT_DETACH,
	ITT_THREAD_NAME,
	ITT_NESTED_BEGIN,
	ITT_NESTED_END,
	ITT_OVERLAPPED_BEGIN,
	ITT_OVERLAPPED_END,
	ITT_FRAME_BEGIN,
	ITT_FRAME_END,
	ITT_REGION_BEGIN,
	ITT_REGION_END,
	ITT_FRAME_SUBMIT,	/* its @id is the frame's length */

	/* Only in requests */
	ITT_ATTACH,
	ITT_UNMAPPED,		/* the process had no room for the memory */
	ITT_WAKE,		/* it has no reply */
};

/* The reply is the key alone. */
struct itt_request {
	char key[ITT_KEY_SIZE];
	uint32_t version;
	uint32_t op;
};

struct itt_call {
	uint64_t time;		/* by the clock of the samples */
	uint64_t id;
	uint32_t pid, tid;
	uint32_t name;
	uint32_t domain : 24, op : 8;
};

/*
 * A thread owns a ring for the length of one call: it reads the clock, fills the call and releases
 * @head. So each ring is in order of time. The collector acquires @head, and releases @tail once it
 * has copied the calls.
 */
struct itt_ring {
	uint32_t owner;		/* a tid, or 0 */
	uint32_t head;
	uint32_t padding0[14];	/* each end has a cache line */
	uint32_t tail;
	uint32_t padding1[15];
};

struct itt_shared {
	struct itt_ring rings[ITT_RINGS];
	struct itt_call calls[ITT_RINGS][ITT_RING_CALLS];

	/* The collector writes these, and never reads them. */
	uint64_t pid_namespace;	/* the inode of its own */
	uint32_t synchronous;	/* a pause or a resumption is a request, and not a call in a ring */
	uint32_t closed;

	uint32_t names[ITT_NAME_SLOTS];		/* a hash table, so that processes share texts */
	char texts[ITT_NAME_BYTES];
	uint32_t texts_used;

	uint32_t wake;		/* if it is set, whoever clears it sends ITT_WAKE */
	uint32_t foreign;	/* set by a process of another pid namespace, which has no tasks */
	uint32_t abandoned;	/* processes that could not reach the collector, and gave up */
	uint64_t waited_ns;	/* for room, while every ring was full */
};

static inline socklen_t itt_address(struct sockaddr_un *address, const struct itt_keys *keys)
{
	static const char prefix[] = "\0sep-itt/";

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(mempcpy(address->sun_path, prefix, sizeof(prefix) - 1), keys->socket, ITT_KEY_SIZE);
	return offsetof(struct sockaddr_un, sun_path) + sizeof(prefix) - 1 + ITT_KEY_SIZE;
}

#endif
