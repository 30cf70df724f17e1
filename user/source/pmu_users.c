// SPDX-License-Identifier: GPL-2.0
#include "source/pmu_users.h"

#include <linux/perf_event.h>
#include <unistd.h>

#include "events/x86_platform.h"
#include "sys/control.h"
#include "sys/procfs.h"
#include "sys/sepdrv.h"

/* Drivers that are known to program the counters themselves, by how their names begin. */
static const char *const profiling_modules[] = {
	"sep3", "sep4", "sep5", "sepint", "pax ", "vtsspp", "socperf", "socwatch",
	"AMDPowerProfiler", "oprofile", "msr_safe", "pcm ", "likwid",
};

static struct pmu_user *add(struct pmu_users *pmu_users, enum pmu_user_kind kind, bool certain,
			    pid_t pid)
{
	struct pmu_user *user = array_push(&pmu_users->list);

	*user = (struct pmu_user){ .kind = kind, .certain = certain, .pid = pid };
	return user;
}

const struct pmu_user *pmu_users_first(const struct pmu_users *pmu_users, enum pmu_user_kind kind)
{
	array_for_each(user, &pmu_users->list)
		if (user->kind == kind)
			return user;
	return NULL;
}

static bool is_collection(const struct pmu_users *pmu_users, pid_t pid)
{
	array_for_each(user, &pmu_users->list)
		if (user->kind == PMU_USER_COLLECTION && user->pid == pid)
			return true;
	return false;
}

static void find_collections(struct pmu_users *pmu_users, int device)
{
	struct sep_collection_info __autofree *infos = NULL;
	struct control_peer __autofree *peers = NULL;
	size_t count = 0;

	if (device >= 0)
		infos = sepdrv_list(device, SEP_IOC_COLLECTIONS, sizeof(*infos), &count);
	for (size_t i = 0; i < count; i++)
		add(pmu_users, PMU_USER_COLLECTION, true, (pid_t)infos[i].pid)->collection =
			infos[i];

	/* A collection that the driver has released may still listen, so the driver's list wins. */
	peers = control_list(&count);
	for (size_t i = 0; i < count; i++)
		if (device < 0 || !peers[i].info.engine)
			add(pmu_users, PMU_USER_COLLECTION, true, peers[i].pid)->collection =
				peers[i].info;
}

/* The values of perf_event_attr.type that take a core counter, as a bit for each. */
static uint64_t core_perf_types(void)
{
	uint64_t types = 1 << PERF_TYPE_HARDWARE | 1 << PERF_TYPE_HW_CACHE | 1 << PERF_TYPE_RAW;
	long atom = read_number(PERF_PMUS "cpu_atom/type", -1);

	return atom >= 0 && atom < 64 ? types | UINT64_C(1) << atom : types;
}

static void ask_driver_for_users(struct pmu_users *pmu_users, int device)
{
	uint64_t core_types = core_perf_types();
	struct sep_user_info __autofree *users = NULL;
	size_t count;

	users = sepdrv_list(device, SEP_IOC_USERS, sizeof(*users), &count);
	for (size_t i = 0; i < count; i++) {
		pid_t pid = (pid_t)users[i].pid;

		if (users[i].perf_types & core_types)
			add(pmu_users, PMU_USER_PERF, true, pid);
		if (users[i].flags & SEP_USER_KVM)
			add(pmu_users, PMU_USER_KVM, true, pid);
		if (users[i].flags & SEP_USER_MSR)
			add(pmu_users, PMU_USER_MSR, false, pid);
	}
}

struct open_files {
	bool perf, kvm, msr;
};

static void note_file(int fd, const char *link, void *data)
{
	struct open_files *has = data;

	(void)fd;
	has->perf |= !strcmp(link, "anon_inode:[perf_event]");
	has->kvm |= !strcmp(link, "anon_inode:kvm-vm");
	has->msr |= !strncmp(link, "/dev/cpu/", strlen("/dev/cpu/")) && strstr(link, "/msr");
}

static void scan_proc_for_users(struct pmu_users *pmu_users)
{
	struct pids __autofree processes = proc_list("/proc");
	unsigned int nr_hidden = 0;

	array_for_each(pid, &processes) {
		char __autofree *phrase = NULL;
		struct open_files has = {};

		nr_hidden += !process_walk_files(*pid, note_file, &has);
		if (has.kvm)
			add(pmu_users, PMU_USER_KVM, true, *pid);
		if (has.msr)
			add(pmu_users, PMU_USER_MSR, false, *pid);
		if (!has.perf || *pid == getpid() || is_collection(pmu_users, *pid))
			continue;
		phrase = process_phrase(*pid);
		*array_push(&pmu_users->unseen) = xasprintf("%s has perf events open, but only the driver can tell whether any is a hardware event.",
							    phrase);
	}
	if (nr_hidden)
		*array_push(&pmu_users->unseen) = xasprintf("You may not see what %u processes have open. Root and members of the driver's group can.",
							    nr_hidden);
	*array_push(&pmu_users->unseen) =
		xstrdup("Without the driver, the counters' registers cannot be read.");
}

/*
 * perf and the driver enable a counter's interrupt, except for perf's precise events. So a counter
 * without it is foreign, and one with it is suspect unless a known user accounts for it.
 */
static void add_foreign_counters(struct pmu_users *pmu_users,
				 const struct sep_counter_info *counters, size_t count)
{
	bool perf = pmu_users_first(pmu_users, PMU_USER_PERF) ||
		    pmu_users_first(pmu_users, PMU_USER_KVM);
	bool watchdog = pmu_users_first(pmu_users, PMU_USER_WATCHDOG), explained = perf;
	uint32_t watchdog_seen_on = UINT32_MAX;

	array_for_each(user, &pmu_users->list)
		explained |= user->kind == PMU_USER_COLLECTION && pmu_user_blocks(user);

	for (size_t i = 0; i < count; i++) {
		bool interrupts = counters[i].flags & SEP_COUNTER_INTERRUPTS;

		if (interrupts && explained)
			continue;
		if (interrupts && watchdog && platform_counts_cycles(&counters[i]) &&
		    watchdog_seen_on != counters[i].cpu) {
			watchdog_seen_on = counters[i].cpu;
			continue;
		}
		add(pmu_users, PMU_USER_COUNTER, !interrupts && !perf, 0)->counter = counters[i];
	}
}

static void find_modules(struct pmu_users *pmu_users)
{
	PROC_LINES(modules, "/proc/modules");

	while (proc_lines_next(&modules)) {
		const char *line = modules.line;

		for (size_t i = 0; i < ARRAY_SIZE(profiling_modules); i++)
			if (!strncmp(line, profiling_modules[i], strlen(profiling_modules[i])))
				sscanf(line, "%63s",
				       add(pmu_users, PMU_USER_MODULE, false, 0)->module);
	}
}

static int compare_users(const void *left, const void *right)
{
	const struct pmu_user *a = left, *b = right;

	return compare_u64(a->kind, b->kind) ?: compare_u64(a->collection.id, b->collection.id) ?:
	       compare_u64((uint64_t)a->pid, (uint64_t)b->pid) ?:
	       compare_u64(a->counter.cpu, b->counter.cpu);
}

void pmu_users_find(struct pmu_users *pmu_users, int device)
{
	struct sep_counter_info __autofree *counters = NULL;
	size_t nr_counters = 0;

	*pmu_users = (struct pmu_users){};
	/* First, so that a perf that starts meanwhile is not taken for a foreign counter. */
	if (device >= 0)
		counters = sepdrv_list(device, SEP_IOC_COUNTERS, sizeof(*counters), &nr_counters);
	find_collections(pmu_users, device);
	if (device >= 0)
		ask_driver_for_users(pmu_users, device);
	else
		scan_proc_for_users(pmu_users);
	find_modules(pmu_users);
	if (read_number("/proc/sys/kernel/nmi_watchdog", 0) == 1)
		add(pmu_users, PMU_USER_WATCHDOG, true, 0);
	if (!access(PERF_PMUS, F_OK) && access(PERF_PMUS "cpu", F_OK) &&
	    access(PERF_PMUS "cpu_core", F_OK))
		add(pmu_users, PMU_USER_NO_PMU, true, 0);
	add_foreign_counters(pmu_users, counters, nr_counters);
	array_sort(pmu_users->list.items, pmu_users->list.count, sizeof(struct pmu_user),
		   compare_users);
}

void pmu_users_free(struct pmu_users *pmu_users)
{
	array_for_each(sentence, &pmu_users->unseen)
		free(*sentence);
	free(pmu_users->unseen.items);
	free(pmu_users->list.items);
}
