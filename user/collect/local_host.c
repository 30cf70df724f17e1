// SPDX-License-Identifier: GPL-2.0
#include "collect/local_host.h"

#include <errno.h>
#include <limits.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "events/x86_platform.h"
#include "machine/moved_text.h"
#include "runtime/runtime.h"
#include "symbols/kallsyms.h"
#include "symbols/x86_vdso.h"
#include "sys/cgroupfs.h"
#include "sys/host.h"

#define SPARE_FDS 64	/* left for the rest of the collector */

static bool task_exists(uint32_t tid)
{
	return getpgid((pid_t)tid) >= 0 || errno != ESRCH;
}

static int fd_limit(void)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	return (int)MIN(limit.rlim_cur, INT_MAX) - SPARE_FDS;
}

static void list_module_symbols(void (*visit)(void *, const struct symbol *), void *context)
{
	kernel_list_symbols(KALLSYMS_PATH, visit, context);
}

const struct host_ops local_host = {
	.now = monotonic_ns,
	.task_exists = task_exists,
	.cgroup_path = cgroup_path,
	.rank_of = job_rank_of,
	.open_mapped = binary_open_mapped,
	.open_vdso = vdso_open,
	.fd_limit = fd_limit,
	.list_moved_text = moved_text_list,
	.read_modules = kernel_read_modules,
	.module_identity = kernel_module_identity,
	.module_build_id = kernel_build_id,
	.list_module_symbols = list_module_symbols,
	.runtimes = runtime_table,
};

/* It tries again if it was preempted between the two readings. */
static struct clock_pair read_clocks(void)
{
	struct clock_pair clocks;
	int tries = 10;

	do {
		clocks.time = monotonic_ns();
		clocks.wall_time = clock_ns(CLOCK_REALTIME);
	} while (--tries && monotonic_ns() - clocks.time > NSEC_PER_MSEC / 10);
	return clocks;
}

struct recorder *local_recorder_open(int fd, struct recorder_setup setup, struct error *err)
{
	char build_id[BUILD_ID_SIZE];
	struct host host;

	setup.clocks = read_clocks();
	host_describe(&host);
	kernel_build_id(NULL, build_id);
	setup.run.host = host.names.nodename;
	setup.run.kernel = host.names.release;
	setup.run.machine = host.names.machine;
	setup.run.cpu = host.cpu;
	setup.run.vector_isa = host.vector_isa;
	setup.run.boot_id = host.boot_id;
	platform_describe(&setup.run);
	setup.kernel_build_id = build_id;
	setup.host = &local_host;
	return recorder_open(fd, &setup, err);
}
