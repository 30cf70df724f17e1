// SPDX-License-Identifier: GPL-2.0
#include "source/bpf/walker.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "sys/cgroupfs.h"

#define RELEASE(major, minor, patch) ((major) * 1000000U + (minor) * 1000U + (patch))

/* From object.S. It is empty if there was no clang. */
extern const char walker_object[];
extern const size_t walker_object_size;

/* Debian's 6.1 calls itself 6.1.0, and has its true release in the version. */
static unsigned int kernel_release(void)
{
	unsigned int parts[3] = {};
	struct utsname names;
	char *at;

	if (uname(&names))
		return 0;
	at = strstr(names.version, " Debian ");
	at = at ? at + strlen(" Debian ") : names.release;
	for (size_t i = 0; i < ARRAY_SIZE(parts) && (!i || *at++ == '.'); i++)
		parts[i] = (unsigned int)strtoul(at, &at, 10);
	return RELEASE(parts[0], parts[1], parts[2]);
}

/*
 * Until "mm: Fix copy_from_user_nofault()", a program that read user memory took a lock that the
 * interrupted code could hold, and that hung the machine.
 */
static bool can_deadlock(unsigned int release)
{
	return release < RELEASE(6, 1, 37) ||
	       (release >= RELEASE(6, 2, 0) && release < RELEASE(6, 3, 10));
}

/*
 * The errno of loading a program that does nothing, or 0. Where that fails, libbpf would raise the
 * limit on locked memory, and a launched program would inherit it.
 */
static int try_empty_program(void)
{
	static const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	int __autoclose fd = -1;
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_PERF_EVENT;
	attr.insns = (uintptr_t)code;
	attr.insn_cnt = ARRAY_SIZE(code);
	attr.license = (uintptr_t)"GPL";
	fd = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
	return fd < 0 ? errno : 0;
}

#define OBSTACLE(cause, remedy) ({						\
	static const struct bpf_obstacle obstacle_ = { cause, remedy };		\
										\
	&obstacle_;								\
})

const struct bpf_obstacle *bpf_walker_find_obstacle(void)
{
	unsigned int release = kernel_release();
	char lockdown[128];
	int errnum;

	if (!walker_object_size)
		return OBSTACLE("sep was built without clang", "Install clang, and build it again.");
	if (release < RELEASE(6, 1, 0))
		return OBSTACLE("the BPF walker needs Linux 6.1", "Boot a newer kernel.");
	if (can_deadlock(release))
		return OBSTACLE("this kernel can hang when BPF reads user memory",
				"Update it: Linux 6.1.37 and 6.3.10 have the fix.");
	errnum = try_empty_program();
	if (errnum == EPERM || errnum == EACCES)
		return OBSTACLE("BPF is not permitted: it needs root, or CAP_BPF and CAP_PERFMON",
				NULL);
	if (errnum == ENOSYS || errnum == EINVAL)
		return OBSTACLE("this kernel has no BPF for perf events",
				"Boot one with CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS.");
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		return OBSTACLE("there is no /sys/kernel/btf/vmlinux",
				"Mount /sys, or boot a kernel with CONFIG_DEBUG_INFO_BTF.");
	read_text("/sys/kernel/security/lockdown", lockdown, sizeof(lockdown));
	if (strstr(lockdown, "[confidentiality]"))
		return OBSTACLE("the kernel is locked down", "Boot with lockdown=integrity.");
	return NULL;
}

static struct bpf_map *find_map(const struct bpf_walker *walker, const char *name)
{
	return bpf_object__find_map_by_name(walker->object, name);
}

static struct bpf_program *find_program(const struct bpf_walker *walker, const char *name)
{
	return bpf_object__find_program_by_name(walker->object, name);
}

static int set_cgroup(const struct bpf_walker *walker, const char *cgroup)
{
	char __autofree *path = concat(cgroup_mount(), cgroup, NULL);
	int __autoclose folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return folder < 0 ? -1 : bpf_map_update_elem(bpf_map__fd(find_map(walker, "sep_cgroup")),
						     &(uint32_t){ 0 }, &folder, BPF_ANY);
}

static int load(struct bpf_walker *walker, const struct bpf_walker_setup *setup)
{
	const struct walk_settings settings = {
		.mode = setup->mode,
		.has_leaves = setup->has_leaves,
		.max_script_frames = setup->max_script_frames,
		.stack_size = setup->stack_size,
		.has_target = setup->has_target,
		.has_cgroup = !!setup->cgroup,
		.can_cast = kernel_release() >= RELEASE(6, 2, 0),
	};
	unsigned int nr_outputs = setup->nr_cpus * NR_WALK_OUTPUTS;
	bool has_rules = setup->mode == SEP_MODE_RULES;

	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "sep");

	walker->object = bpf_object__open_mem(walker_object, walker_object_size, &options);
	if (!walker->object ||
	    bpf_map__set_initial_value(find_map(walker, ".rodata"), &settings, sizeof(settings)) ||
	    bpf_map__set_max_entries(find_map(walker, "sep_walks"), setup->nr_cpus) ||
	    bpf_map__set_max_entries(find_map(walker, "sep_caches"), setup->nr_cpus) ||
	    bpf_map__set_max_entries(find_map(walker, "sep_peeks"), setup->nr_cpus) ||
	    bpf_map__set_autocreate(find_map(walker, "sep_rules"), has_rules) ||
	    bpf_map__set_autocreate(find_map(walker, "sep_caches"), has_rules) ||
	    bpf_map__set_max_entries(find_map(walker, "sep_outputs"), nr_outputs) ||
	    bpf_map__set_autocreate(find_map(walker, "sep_cgroup"), settings.has_cgroup) ||
	    bpf_program__set_autoload(find_program(walker, "sep_trace"), setup->has_tracepoints) ||
	    bpf_object__load(walker->object))
		return -1;
	walker->program = bpf_program__fd(find_program(walker, "sep_walk"));
	walker->tracing_program = bpf_program__fd(find_program(walker, "sep_trace"));
	walker->outputs = bpf_map__fd(find_map(walker, "sep_outputs"));
	return setup->cgroup ? set_cgroup(walker, setup->cgroup) : 0;
}

static int ignore_wakeup(void *context, void *data, size_t size)
{
	(void)context;
	(void)data;
	(void)size;
	return 0;
}

static void *map_table(const struct bpf_walker *walker, const char *name, size_t size)
{
	void *table = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
			   bpf_map__fd(find_map(walker, name)), 0);

	if (table == MAP_FAILED)
		return NULL;
	/* The children that parse untrusted files must not be able to write to it. */
	if (!madvise(table, size, MADV_DONTFORK))
		return table;
	munmap(table, size);
	return NULL;
}

static int map_shared(struct bpf_walker *walker, const struct bpf_walker_setup *setup)
{
	int wakeups = bpf_map__fd(find_map(walker, "sep_wakeups"));

	if (setup->mode == SEP_MODE_RULES) {
		walker->rules = map_table(walker, "sep_rules", sizeof(*walker->rules));
		if (!walker->rules)
			return -1;
	}
	walker->scripts = map_table(walker, "sep_scripts", sizeof(*walker->scripts));
	if (!walker->scripts)
		return -1;
	walker->scripts->table.version = SEP_SCRIPT_VERSION;
	walker->wakeups = ring_buffer__new(wakeups, ignore_wakeup, NULL, NULL);
	if (!walker->wakeups)
		return -1;
	return epoll_ctl(setup->epoll, EPOLL_CTL_ADD, wakeups,
			 &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
}

struct bpf_walker *bpf_walker_open(const struct bpf_walker_setup *setup, char **reason)
{
	const struct bpf_obstacle *obstacle;
	struct bpf_walker *walker;

	if (!getenv("SEP_BPF_LOG"))
		libbpf_set_print(NULL);
	obstacle = bpf_walker_find_obstacle();
	if (obstacle) {
		*reason = xstrdup(obstacle->cause);
		return NULL;
	}
	walker = xcalloc(1, sizeof(*walker));
	if (!load(walker, setup) && !map_shared(walker, setup))
		return walker;
	*reason = xasprintf("the BPF walker could not be loaded: %s", strerror(errno));
	bpf_walker_close(walker);
	return NULL;
}

void bpf_walker_close(struct bpf_walker *walker)
{
	if (!walker)
		return;
	for (unsigned int event = 0; event < EVENTS_MAX; event++)
		if (walker->traced[event])
			close(walker->anchors[event]);
	ring_buffer__free(walker->wakeups);
	if (walker->rules)
		munmap(walker->rules, sizeof(*walker->rules));
	if (walker->scripts)
		munmap(walker->scripts, sizeof(*walker->scripts));
	bpf_object__close(walker->object);
	free(walker);
}

int bpf_walker_attach(const struct bpf_walker *walker, int fd)
{
	return ioctl(fd, PERF_EVENT_IOC_SET_BPF, walker->program);
}

void bpf_walker_trace(struct bpf_walker *walker, unsigned int event, int fd)
{
	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, walker->tracing_program)) {
		close_fd(&fd);
		return;
	}
	walker->anchors[event] = fd;
	walker->traced[event] = true;
}

void bpf_walker_set_tracing(struct bpf_walker *walker, bool tracing)
{
	__atomic_store_n(&walker->scripts->is_tracing, tracing, __ATOMIC_RELEASE);
}

int bpf_walker_set_output(const struct bpf_walker *walker, unsigned int cpu,
			  enum walk_output output, int fd)
{
	uint32_t key = cpu * NR_WALK_OUTPUTS + output;

	return bpf_map_update_elem(walker->outputs, &key, &fd, BPF_ANY) ? -1 : 0;
}

bool bpf_walker_has_failed(struct bpf_walker *walker)
{
	uint64_t before = walker->nr_failures;

	walker->nr_failures = sep_rules_load(walker->scripts->nr_failures);
	return walker->nr_failures != before;
}

void bpf_walker_clear_wakeups(struct bpf_walker *walker)
{
	ring_buffer__consume(walker->wakeups);
}
