// SPDX-License-Identifier: GPL-2.0
/* Fault injection: fails each allocation and user copy of each driver operation, one by one. */
#include <stdio.h>
#include <sys/sysinfo.h>

#include "garbage_rules.h"
#include "module.h"
#include "noise.h"

#define OWN_SWITCH "/proc/thread-self/fail-nth"

static struct session session;
static int module;
static unsigned int nth;

static int arm(const char *path)
{
	int fd = open(path, O_RDWR);

	require(fd >= 0 && dprintf(fd, "%u", nth) > 0);
	return fd;
}

/* Returns whether the injected failure was reached. */
static bool disarm(int fd)
{
	char left[16] = "";

	require(pread(fd, left, sizeof(left) - 1, 0) > 0 && write(fd, "0", 1) == 1);
	close(fd);
	return left[0] == '0';
}

/* The driver recovers from some failures, and others only disable a feature. */
static bool try_call(unsigned long command, void *argument, int *error)
{
	int fd = arm(OWN_SWITCH);
	bool failed;

	*error = ERRNO_OF(ioctl(session.fd, command, argument));
	failed = disarm(fd);
	require_that(!*error || (failed && (*error == ENOMEM || *error == EFAULT ||
					    *error == EBUSY || *error == EOPNOTSUPP)),
		     "ioctl %#lx gives errno %d at failure %u", command, *error, nth);
	histogram("refusals", *error != 0);
	return failed;
}

/* The same each time, so that the allocations keep their numbers. */
static void plan(enum sep_engine engine)
{
	session_plan(&session, engine, UNACCOUNTED);
	session.request.nr_events = 1;
	session.events[0].period = 1000000;
	session.request.ring_size = SEP_MIN_RING_SIZE;
	session.request.max_frames = 16;
	session.request.stack_size = 0;
	session_add(&session, SEP_EVENT_SWITCH);
	if (engine != SEP_ENGINE_TIMER) {
		session_add(&session, SEP_EVENT_CLOCK);
		session.events[2].period = 10000000;
	}
}

static void end(void)
{
	session_close(&session);
	require_that(read_number(WATCHDOG) == 1, "failure %u leaves the watchdog off", nth);
	require_pmu_free();
}

static bool try_reserve(unsigned int engine)
{
	bool failed;
	int error;

	plan(engine);
	session.fd = open_device();
	failed = try_call(SEP_IOC_RESERVE, &session.request, &error);
	if (!error) {
		session_map(&session);
		session_sample(&session);
	}
	end();
	return failed;
}

static bool try_rules(void)
{
	struct sep_rule_table *table = NULL;
	bool failed;
	int error;

	plan(SEP_ENGINE_TIMER);
	rules_plan(&session, PAGE);
	session.request.flags |= SEP_RESERVE_SCRIPTS;
	session.fd = open_device();
	failed = try_call(SEP_IOC_RESERVE, &session.request, &error);
	if (!error) {
		session_map(&session);
		if (!(session.request.state_flags & SEP_STATE_NO_RULES))
			table = rules_map(&session);
		session_sample(&session);
	}
	if (table)
		rules_unmap(table);
	end();
	return failed;
}

/* The tables' thousands of pages are all allocated by one line, so most are passed over. */
static void sweep_rules(unsigned int stride)
{
	const unsigned int pages = sizeof(struct sep_rule_table) / PAGE, before = 100;
	const unsigned int all_pages = pages + sizeof(struct sep_script_table) / PAGE;

	for (nth = 1 + below(stride); try_rules(); nth += stride) {
		if (nth > before && nth < pages)
			nth = pages;
		else if (nth > pages + 2 * before && nth < all_pages)
			nth = all_pages;
		histogram("in_rules", 1);
	}
}

static bool try_release(unsigned int engine)
{
	bool failed;
	int error;

	plan(engine);
	session_open(&session);
	session_do(&session, SEP_IOC_START);
	failed = try_call(SEP_IOC_RELEASE, NULL, &error);
	require(!error);
	end();
	return failed;
}

static bool try_query(unsigned int command)
{
	static char answer[32 << 10];
	union {
		struct sep_buffer buffer;
		struct sep_symbol symbol;
	} argument = { .buffer = { .data = (uintptr_t)answer, .size = sizeof(answer) } };
	int error;

	if (command == SEP_IOC_SYMBOL)
		argument.symbol.address = 0xffffffff81100000;
	return try_call(command, &argument, &error);
}

/* Where no page table is yet, so that the driver's call has to make some. */
static bool try_map(unsigned int unused __attribute__((unused)))
{
	void *address = (void *)(UINTPTR_MAX >> 18 & -(uintptr_t)PAGE), *ring;
	int fd = arm(OWN_SWITCH);

	ring = mmap(address, session.request.ring_span, PROT_READ, MAP_SHARED, session.fd, 0);
	require(ring == MAP_FAILED ? errno == ENOMEM : !munmap(ring, session.request.ring_span));
	return disarm(fd);
}

static void find_hotplug_thread(char *path, size_t size)
{
	for (int pid = 2; pid < 100; pid++) {
		char name[16] = "";
		int fd;

		snprintf(path, size, "/proc/%d/comm", pid);
		fd = open(path, O_RDONLY);
		if (fd < 0)
			continue;
		require(read(fd, name, sizeof(name) - 1) > 0);
		close(fd);
		snprintf(path, size, "/proc/%d/fail-nth", pid);
		if (!strcmp(name, "cpuhp/1\n"))
			return;
	}
	fail(__FILE__, __LINE__, "CPU 1 has no hotplug thread");
}

/* The CPU comes up all the same, and the collection says if it cannot sample there. */
static bool try_hotplug(unsigned int engine)
{
	struct sep_sync sync = {};
	char path[32];
	bool failed;
	int fd;

	find_hotplug_thread(path, sizeof(path));
	plan(engine);
	session_open(&session);
	session_do(&session, SEP_IOC_START);
	write_file(CPU1_ONLINE, "0");
	fd = arm(path);
	write_file(CPU1_ONLINE, "1");
	failed = disarm(fd);
	require(!ioctl(session.fd, SEP_IOC_SYNC, &sync));
	require(failed || !(sync.state_flags & SEP_STATE_CPU_FAILED));
	histogram("cpus_failed", !!(sync.state_flags & SEP_STATE_CPU_FAILED));
	end();
	return failed;
}

static bool try_load(unsigned int unused __attribute__((unused)))
{
	int fd, error;
	bool failed;

	require(!unload_module());
	fd = arm(OWN_SWITCH);
	error = load_module(module);
	failed = disarm(fd);
	histogram("refusals", error != 0);
	require(!error || (failed && !load_module(module)));
	return failed;
}

static void sweep(const char *name, bool (*try)(unsigned int), unsigned int what,
		  unsigned int stride)
{
	for (nth = 1 + below(stride); try(what); nth += stride)
		histogram(name, 1);
}

/*
 * Without an allocation, only the argument's two copies can fail. So a third failure shows that
 * the budget allowed one, and more cheaply than filling the memory would.
 */
static bool budget_allows(uint32_t size)
{
	struct sep_buffer buffer = { .size = size };
	int fd;

	nth = 3;
	fd = arm(OWN_SWITCH);
	ioctl(session.fd, SEP_IOC_COLLECTIONS, &buffer);
	return disarm(fd);
}

/* Checks that earlier trials have left the memory budget neither charged nor overcredited. */
void trial_budget(unsigned int unused __attribute__((unused)))
{
	struct sysinfo machine;
	uint64_t budget;

	require(!sysinfo(&machine));
	budget = (uint64_t)machine.totalram * machine.mem_unit / PAGE / 4 * PAGE;
	require(budget < SEP_MAX_BUFFER_SIZE);
	session.fd = open_device();
	require(budget_allows(budget));
	require(!budget_allows(budget + 1));
	close(session.fd);
}

void trial_faults(unsigned int stride)
{
	static const unsigned int queries[] = {
		SEP_IOC_SNAPSHOT, SEP_IOC_COLLECTIONS, SEP_IOC_USERS, SEP_IOC_COUNTERS,
		SEP_IOC_SYMBOL,
	};

	module = open_module();
	for (unsigned int engine = SEP_ENGINE_DIRECT; engine <= SEP_ENGINE_SHARED; engine++) {
		sweep("in_reserve", try_reserve, engine, stride);
		sweep("in_release", try_release, engine, engine == SEP_ENGINE_DIRECT ? 1 : stride);
		sweep("in_hotplug", try_hotplug, engine, stride);
	}
	sweep_rules(stride);
	plan(SEP_ENGINE_TIMER);
	session_open(&session);
	for (size_t i = 0; i < LENGTH(queries); i++)
		sweep("in_queries", try_query, queries[i], 1);
	sweep("in_mmap", try_map, 0, 1);
	end();
	trial_budget(0);
	sweep("in_load", try_load, 0, stride);
}
