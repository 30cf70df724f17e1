// SPDX-License-Identifier: GPL-2.0
#include "collect/itt/server.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "sys/credentials.h"
#include "sys/paths.h"

#define LIBRARY "/lib/sep/libsep-itt.so"

/* The static part of ittnotify says nothing if it cannot load the library. */
static int check_library(const char *path, const struct request *request, struct error *err)
{
	struct credentials __cleanup(credentials_free) creds = {};
	int __autoclose fd = -1;
	int errnum;

	if (!request->run_as)
		credentials_of_invoker(&creds);
	else if (credentials_of_user(&creds, request->run_as, err))
		return -1;
	if (credentials_borrow(&creds, err))
		return -1;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	errnum = errno;
	credentials_return(&creds);
	if (fd >= 0)
		return 0;
	return error_set(err, status_of_errno(errnum),
			 "cannot serve ITT calls, since the program could not load %s: %s. %s",
			 quoted(path), strerror(errnum),
			 errnum == EACCES ? "Install sep where the program's user can read it." :
					    "'make install' puts it there.");
}

static int listen_for_programs(struct itt_server *server, struct error *err)
{
	char *keys = (char *)&server->keys;
	struct sockaddr_un address;

	if (getrandom(keys, sizeof(server->keys), 0) == sizeof(server->keys)) {
		for (size_t i = 0; i < sizeof(server->keys); i++)
			keys[i] = "0123456789abcdef"[keys[i] & 15];
		server->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	}
	if (server->socket >= 0 &&
	    !bind(server->socket, (struct sockaddr *)&address,
		  itt_address(&address, &server->keys)))
		return 0;
	close_fd(&server->socket);
	return error_set(err, STATUS_FAILED,
			 "cannot serve ITT calls without a socket: %s. Check 'ulimit -n'.",
			 strerror(errno));
}

int itt_server_open(struct itt_server *server, const struct request *request, struct error *err)
{
	char __autofree *prefix = NULL, *library = NULL;

	*server = (struct itt_server){ .socket = -1, .memory = -1,
				       .synchronous = request->counting };
	if (!request->program || !(request->itt || request->start_paused))
		return 0;
	prefix = path_install_prefix();
	library = concat(prefix, LIBRARY, NULL);
	if (check_library(library, request, err) || listen_for_programs(server, err)) {
		if (request->itt)
			return -1;
		/* 'sep -resume' needs none of it. */
		log_info("%s", err->text);
		return 0;
	}
	server->variables[0] = concat("INTEL_LIBITTNOTIFY64=", library, NULL);
	server->variables[1] = xasprintf(ITT_VARIABLE "=%.*s", (int)sizeof(server->keys),
					 (const char *)&server->keys);
	log_debug("the program gets %s", server->variables[0]);
	return 0;
}

/* The seals keep a program from truncating it, which would be a SIGBUS here. */
static int make_memory(struct itt_server *server, struct error *err)
{
	struct itt_shared *shared = MAP_FAILED;
	struct stat status = {};

	server->memory = memfd_create("sep-itt", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (server->memory >= 0 && !ftruncate(server->memory, sizeof(*shared)) &&
	    !fcntl(server->memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED,
			      server->memory, 0);
	if (shared == MAP_FAILED) {
		close_fd(&server->memory);
		return error_set(err, STATUS_FAILED,
				 "the program's ITT calls are ignored, for want of %zu MiB of shared memory: %s. Check 'ulimit -f' and 'ulimit -v'.",
				 sizeof(*shared) >> 20, strerror(errno));
	}
	/* Our children parse untrusted files. */
	madvise(shared, sizeof(*shared), MADV_DONTFORK);
	stat("/proc/self/ns/pid", &status);
	shared->pid_namespace = status.st_ino;
	shared->synchronous = server->synchronous;
	shared->texts_used = ITT_NAME_FIRST;
	server->shared = shared;
	return 0;
}

/* In constant time. */
static bool has_key(const struct itt_server *server, const struct itt_request *request)
{
	unsigned char difference = 0;

	for (size_t i = 0; i < ITT_KEY_SIZE; i++)
		difference |= (unsigned char)(request->key[i] ^ server->keys.request[i]);
	return !difference;
}

int itt_server_take(struct itt_server *server, struct error *err)
{
	struct itt_request request;

	server->client_size = sizeof(server->client);
	if (recvfrom(server->socket, &request, sizeof(request), 0,
		     (struct sockaddr *)&server->client, &server->client_size) != sizeof(request) ||
	    !has_key(server, &request))
		return 0;
	if (request.version != ITT_VERSION)
		return error_set(err, STATUS_FAILED,
				 "a program's ITT calls are ignored, since libsep-itt.so is of another version of sep. Install both together.");
	if (request.op == ITT_UNMAPPED)
		return error_set(err, STATUS_FAILED,
				 "a process's ITT calls are ignored, since it could not map %zu MiB of shared memory. Check its 'ulimit -v' and 'ulimit -n'.",
				 sizeof(*server->shared) >> 20);
	if (request.op == ITT_ATTACH && !server->shared && make_memory(server, err))
		return -1;
	return request.op <= ITT_WAKE && server->shared ? (int)request.op : 0;
}

void itt_server_reply(struct itt_server *server, int op)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
	struct msghdr message = {
		.msg_name = &server->client, .msg_namelen = server->client_size,
		.msg_iov = &(struct iovec){ server->keys.reply, ITT_KEY_SIZE }, .msg_iovlen = 1,
	};

	if (op == ITT_WAKE)
		return;
	if (op == ITT_ATTACH) {
		struct cmsghdr *header = (struct cmsghdr *)control;

		*header = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
		memcpy(CMSG_DATA(header), &server->memory, sizeof(int));
		message.msg_control = control;
		message.msg_controllen = sizeof(control);
	}
	sendmsg(server->socket, &message, MSG_NOSIGNAL);
}

void itt_server_stop(struct itt_server *server)
{
	if (server->shared)
		__atomic_store_n(&server->shared->closed, 1, __ATOMIC_RELAXED);
	/* A child of ours may have the socket too. */
	if (server->socket >= 0)
		shutdown(server->socket, SHUT_RD);
	close_fd(&server->socket);
	close_fd(&server->memory);
}

void itt_server_close(struct itt_server *server)
{
	itt_server_stop(server);
	if (server->shared)
		munmap(server->shared, sizeof(*server->shared));
	free(server->variables[0]);
	free(server->variables[1]);
}
