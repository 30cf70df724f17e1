// SPDX-License-Identifier: GPL-2.0
/*
 * Random calls in random order on a few open files. Threads race for them, children inherit them,
 * and another process is handed them.
 */
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>

#include "arguments.h"
#include "noise.h"
#include "records.h"

#define FILES		3
#define FIRST_FD	100
#define THREADS		3
#define CHILD_STEPS	20
/* The checked kernel fills new stack variables with this. */
#define UNSET		0xfefefefeU

static const struct command {
	unsigned long number;
	const char *name;
	unsigned int weight;
} commands[] = {
	{ SEP_IOC_INFO, "info", 2 },
	{ SEP_IOC_RESERVE, "reserve", 10 },
	{ SEP_IOC_START, "start", 6 },
	{ SEP_IOC_STOP, "stop", 6 },
	{ SEP_IOC_RELEASE, "release", 1 },
	{ SEP_IOC_SYNC, "sync", 6 },
	{ SEP_IOC_SNAPSHOT, "snapshot", 2 },
	{ SEP_IOC_COLLECTIONS, "collections", 2 },
	{ SEP_IOC_USERS, "users", 2 },
	{ SEP_IOC_REVOKE, "revoke", 1 },
	{ SEP_IOC_SYMBOL, "symbol", 2 },
	{ SEP_IOC_COUNTERS, "counters", 2 },
	{ SEP_IOC_DEADLINE, "deadline", 1 },
};

/* Those of sepdrv(4) */
static const int errors[] = {
	0, ENOTTY, EBADFD, E2BIG, EINVAL, EFAULT, ENOMEM, EALREADY, ESHUTDOWN, ENOSPC, ESRCH, EPERM,
	ENOENT, EBUSY, EOPNOTSUPP, ERANGE, EBADF,
};

static uint32_t spans[FILES];
static unsigned int steps_wanted;
static pid_t first_process;

static const struct command *pick_command(void)
{
	for (;;) {
		const struct command *command = &commands[below(LENGTH(commands))];

		if (below(10) < command->weight)
			return command;
	}
}

static void check_answer(const struct call *call, unsigned long number)
{
	const struct sep_buffer *buffer = &call->argument.buffer;
	const char *answer = (const char *)call->answer;

	require(buffer->used <= buffer->size);
	for (uint32_t at = 0; at < buffer->used;) {
		const struct sep_collection_info *info = (const void *)(answer + at);
		const struct sep_record *record = (const void *)(answer + at);

		if (number == SEP_IOC_SNAPSHOT) {
			require(record->type == SEP_RECORD_NAME || record->type == SEP_RECORD_MAP);
			check_record(record, buffer->used - at, NULL);
		} else if (number == SEP_IOC_COLLECTIONS) {
			check_text(info->comm, sizeof(info->comm));
			check_text(info->label, sizeof(info->label));
		}
		at += buffer->item_size ?: record->size;
	}
	require(!memmem(answer, buffer->used, &(uint32_t){ UNSET }, sizeof(uint32_t)));
}

static void note_success(const struct command *command, const struct call *call, int file)
{
	const union argument *result = &call->argument;

	histogram(command->name, 1);
	if (command->number == SEP_IOC_RESERVE) {
		__atomic_store_n(&spans[file], result->reserve.ring_span, __ATOMIC_RELAXED);
		histogram("newest_id", result->reserve.id - total("newest_id"));
	} else if (command->number == SEP_IOC_SYMBOL) {
		check_text(result->symbol.name, sizeof(result->symbol.name));
		check_text(result->symbol.module, sizeof(result->symbol.module));
	} else if (_IOC_SIZE(command->number) == sizeof(struct sep_buffer)) {
		check_answer(call, command->number);
	}
}

static unsigned long distort(unsigned long number)
{
	if (one_in(2))
		return (number & ~IOCSIZE_MASK) | below(sizeof(union argument)) << IOCSIZE_SHIFT;
	return _IOC(below(4), SEP_IOC_MAGIC + one_in(4), ONE_OF(LENGTH(commands), 16 + below(240)),
		    _IOC_SIZE(number));
}

static void make_call(struct call *call, int file)
{
	const struct command *command = pick_command();
	unsigned long number = one_in(8) ? distort(command->number) : command->number;
	unsigned long address = one_in(24) ? bad_address() : (uintptr_t)&call->argument;
	unsigned char *bytes = call->argument.bytes;
	size_t size = _IOC_SIZE(number), known = 0;
	int error;

	random_call(call, command->number);
	bytes[size] = 0xa5;
	if (size > _IOC_SIZE(command->number) && one_in(2))
		bytes[size - 1] = 1;
	error = ERRNO_OF(ioctl(FIRST_FD + file, number, address));
	while (known < LENGTH(errors) && errors[known] != error)
		known++;
	require_that(known < LENGTH(errors), "ioctl %#lx", number);
	require(bytes[size] == 0xa5);
	require(!memmem(bytes, size, &(uint32_t){ UNSET }, sizeof(uint32_t)));
	if (!error && number == command->number && address == (uintptr_t)bytes)
		note_success(command, call, file);
	histogram("ioctls", 1);
}

/* Whatever else can be done to a mapping. Most of it is refused, and none may do harm. */
static void abuse_mapping(int file)
{
	size_t span = __atomic_load_n(&spans[file], __ATOMIC_RELAXED) ?: PAGE;
	size_t size = one_in(8) ? ONE_OF(PAGE, span + PAGE) : span;
	off_t offset = one_in(8) ? (off_t)(any() >> 24) * PAGE : (off_t)below(4) * (off_t)span;
	int kind = one_in(8) ? MAP_PRIVATE : MAP_SHARED | (one_in(4) ? MAP_POPULATE : 0);
	char *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, kind, FIRST_FD + file, offset);

	if (ring == MAP_FAILED) {
		require(errno == EBADFD || errno == EINVAL || errno == ENXIO);
		return;
	}
	ring[below(sizeof(struct sep_ring_control))] = (char)any();
	ring[size - 1] = 1;
	require(mremap(ring, size, 2 * size, MREMAP_MAYMOVE) == MAP_FAILED);
	madvise(ring, size, ONE_OF(MADV_DONTNEED, MADV_WILLNEED, MADV_REMOVE, MADV_DOFORK));
	mprotect(ring + PAGE, PAGE, (int)below(8));
	require(!munmap(ring, size));
	histogram("mappings", 1);
}

static void reopen(int file)
{
	int fd = open_device();

	require(fd >= 0 && dup2(fd, FIRST_FD + file) >= 0);
	close(fd);
}

static void step(struct call *call)
{
	int file = (int)below(FILES);
	struct pollfd wait = { .fd = FIRST_FD + file, .events = POLLIN };

	if (one_in(16))
		reopen(file);
	else if (one_in(10))
		abuse_mapping(file);
	else if (one_in(16))
		require(poll(&wait, 1, (int)below(3)) >= 0);
	else
		make_call(call, file);
}

/* The checked kernel has no sockets. To a driver, this is the same as SCM_RIGHTS. */
static void take_files(void)
{
	int owner = (int)syscall(SYS_pidfd_open, first_process, 0);

	for (int fd = FIRST_FD; fd < FIRST_FD + FILES; fd++) {
		int taken;

		close(fd);
		taken = (int)syscall(SYS_pidfd_getfd, owner, fd, 0);
		require(taken >= 0 && dup2(taken, fd) >= 0);
		close(taken);
	}
}

static void run_child(struct call *call)
{
	pid_t child = fork_seeded();
	bool passed;

	if (child) {
		await_success(child);
		return;
	}
	passed = one_in(2);
	if (passed)
		take_files();
	if (one_in(3)) {
		require(!unshare(CLONE_NEWPID));
		child = fork_seeded();
	}
	if (child) {
		await_success(child);
		_exit(0);
	}
	if (one_in(2))
		drop_privilege();
	for (int left = CHILD_STEPS; left--;)
		step(call);
	histogram(passed ? "passed" : "inherited", 1);
	_exit(0);
}

static bool is_enough(void)
{
	for (size_t i = 0; i < LENGTH(commands); i++)
		if (!total(commands[i].name))
			return false;
	return total("ioctls") >= steps_wanted && total("mappings") && total("passed") &&
	       total("inherited");
}

static void *race(void *first_seed)
{
	struct call call;

	seed(*(uint64_t *)first_seed);
	while (!is_enough()) {
		for (int left = CHILD_STEPS; left--;)
			step(&call);
		if (one_in(3))
			run_child(&call);
	}
	return NULL;
}

void trial_calls(unsigned int count)
{
	pthread_t threads[THREADS];
	uint64_t seeds[THREADS];

	steps_wanted = count;
	first_process = getpid();
	noise_begin();
	for (int file = 0; file < FILES; file++)
		reopen(file);
	for (int i = 0; i < THREADS; i++) {
		seeds[i] = any();
		require(!pthread_create(&threads[i], NULL, race, &seeds[i]));
	}
	for (uint64_t cued = 0; !is_enough(); usleep(100000)) {
		if (total("ioctls") >= cued) {
			noise_round();
			cued += 100;
		}
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	noise_end();
}
