// SPDX-License-Identifier: GPL-2.0
#include "collect/holders.h"

#include <stdio.h>
#include <unistd.h>
#include <linux/perf_event.h>

#include "collect/control.h"
#include "collect/device.h"
#include "collect/perfevent.h"
#include "collect/process.h"

/* Drivers that are known to program the counters themselves, by how their names begin. */
static const char *const profiling_modules[] = {
	"sep3", "sep4", "sep5", "sepint", "pax ", "vtsspp", "socperf", "socwatch",
	"AMDPowerProfiler", "oprofile", "msr_safe", "pcm ", "likwid",
};

static struct holder *add(struct holders *holders, enum holder_kind kind, bool certain, pid_t pid)
{
	struct holder *holder = array_push(&holders->list);

	*holder = (struct holder){ .kind = kind, .certain = certain, .pid = pid };
	return holder;
}

const struct holder *holders_first(const struct holders *holders, enum holder_kind kind)
{
	for (size_t i = 0; i < holders->list.count; i++)
		if (holders->list.items[i].kind == kind)
			return &holders->list.items[i];
	return NULL;
}

static bool is_collection(const struct holders *holders, pid_t pid)
{
	for (size_t i = 0; i < holders->list.count; i++)
		if (holders->list.items[i].kind == HOLDER_COLLECTION &&
		    holders->list.items[i].pid == pid)
			return true;
	return false;
}

static void find_collections(struct holders *holders, int device)
{
	struct sep_collection_info *infos = NULL;
	struct control_peer *peers;
	size_t count = 0;

	if (device >= 0)
		infos = device_list(device, SEP_IOC_COLLECTIONS, sizeof(*infos), &count);
	for (size_t i = 0; i < count; i++)
		add(holders, HOLDER_COLLECTION, true, (pid_t)infos[i].pid)->collection = infos[i];
	free(infos);

	/* The driver has the last word on its own: one that it has released may still listen. */
	peers = control_list(&count);
	for (size_t i = 0; i < count; i++)
		if (device < 0 || !peers[i].info.engine)
			add(holders, HOLDER_COLLECTION, true, peers[i].pid)->collection =
				peers[i].info;
	free(peers);
}

/* The values of perf_event_attr.type that take a core counter, as a bit for each. */
static uint64_t core_perf_types(void)
{
	uint64_t types = 1 << PERF_TYPE_HARDWARE | 1 << PERF_TYPE_HW_CACHE | 1 << PERF_TYPE_RAW;
	long atom = read_number(PERF_PMUS "cpu_atom/type", -1);

	return atom >= 0 && atom < 64 ? types | UINT64_C(1) << atom : types;
}

static void ask_driver_for_users(struct holders *holders, int device)
{
	uint64_t core_types = core_perf_types();
	struct sep_user_info *users;
	size_t count;

	users = device_list(device, SEP_IOC_USERS, sizeof(*users), &count);
	for (size_t i = 0; i < count; i++) {
		pid_t pid = (pid_t)users[i].pid;

		if (users[i].perf_types & core_types)
			add(holders, HOLDER_PERF, true, pid);
		if (users[i].flags & SEP_USER_KVM)
			add(holders, HOLDER_KVM, true, pid);
		if (users[i].flags & SEP_USER_MSR)
			add(holders, HOLDER_MSR, false, pid);
	}
	free(users);
}

struct scan {
	struct holders *holders;
	bool perf, kvm, msr;
	unsigned int nr_hidden;
};

static void scan_link(const char *link, void *data)
{
	struct scan *scan = data;

	scan->perf |= !strcmp(link, "anon_inode:[perf_event]");
	scan->kvm |= !strcmp(link, "anon_inode:kvm-vm");
	scan->msr |= !strncmp(link, "/dev/cpu/", strlen("/dev/cpu/")) && strstr(link, "/msr");
}

static void scan_process(pid_t pid, void *data)
{
	struct scan *scan = data;

	scan->perf = false;
	scan->kvm = false;
	scan->msr = false;
	scan->nr_hidden += !process_walk_files(pid, scan_link, scan);
	if (scan->kvm)
		add(scan->holders, HOLDER_KVM, true, pid);
	if (scan->msr)
		add(scan->holders, HOLDER_MSR, false, pid);
	if (scan->perf && pid != getpid() && !is_collection(scan->holders, pid)) {
		char *phrase = process_phrase(pid);

		*array_push(&scan->holders->unseen) = xasprintf("%s has perf events open, but only the driver can tell whether any is a hardware event.",
								phrase);
		free(phrase);
	}
}

static void scan_proc_for_users(struct holders *holders)
{
	struct scan scan = { .holders = holders };

	process_walk(scan_process, &scan);
	if (scan.nr_hidden)
		*array_push(&holders->unseen) = xasprintf("You may not see what %u processes have open. Root and members of the driver's group can.",
							  scan.nr_hidden);
	*array_push(&holders->unseen) =
		xstrdup("Without the driver, the counters' registers cannot be read.");
}

static bool counts_cycles(const struct sep_counter_info *counter)
{
	if (counter->flags & SEP_COUNTER_FIXED)
		return counter->index == 1;
	return (counter->value & 0xffff) == 0x3c || (counter->value & 0xffff) == 0x76;
}

/*
 * perf and we always set a counter to interrupt, bar perf's precise events. So one
 * that does not is certainly a stranger's, and one that does is if nobody explains it.
 */
static void judge_counters(struct holders *holders, const struct sep_counter_info *counters,
			   size_t count)
{
	bool perf = holders_first(holders, HOLDER_PERF) || holders_first(holders, HOLDER_KVM);
	bool watchdog = holders_first(holders, HOLDER_WATCHDOG), explained = perf;
	uint32_t watchdog_seen_on = UINT32_MAX;

	for (size_t i = 0; i < holders->list.count; i++)
		explained |= holders->list.items[i].kind == HOLDER_COLLECTION &&
			     holder_blocks(&holders->list.items[i]);

	for (size_t i = 0; i < count; i++) {
		bool interrupts = counters[i].flags & SEP_COUNTER_INTERRUPTS;

		if (interrupts && explained)
			continue;
		if (interrupts && watchdog && counts_cycles(&counters[i]) &&
		    watchdog_seen_on != counters[i].cpu) {
			watchdog_seen_on = counters[i].cpu;
			continue;
		}
		add(holders, HOLDER_COUNTER, !interrupts && !perf, 0)->counter = counters[i];
	}
}

static void find_modules(struct holders *holders)
{
	FILE *modules = fopen("/proc/modules", "re");
	char *line = NULL;
	size_t size = 0;

	if (!modules)
		return;
	while (getline(&line, &size, modules) > 0) {
		for (size_t i = 0; i < ARRAY_SIZE(profiling_modules); i++) {
			struct holder *holder;

			if (strncmp(line, profiling_modules[i], strlen(profiling_modules[i])) != 0)
				continue;
			holder = add(holders, HOLDER_MODULE, false, 0);
			snprintf(holder->module, sizeof(holder->module), "%.*s",
				 (int)strcspn(line, " "), line);
		}
	}
	free(line);
	fclose(modules);
}

static int compare_holders(const void *left, const void *right)
{
	const struct holder *a = left, *b = right;

	return compare_u64(a->kind, b->kind) ?: compare_u64(a->collection.id, b->collection.id) ?:
	       compare_u64((uint64_t)a->pid, (uint64_t)b->pid) ?:
	       compare_u64(a->counter.cpu, b->counter.cpu);
}

void holders_find(struct holders *holders, int device)
{
	struct sep_counter_info *counters = NULL;
	size_t nr_counters = 0;

	*holders = (struct holders){};
	/* First, so that a perf that starts meanwhile is not taken for a stranger. */
	if (device >= 0)
		counters = device_list(device, SEP_IOC_COUNTERS, sizeof(*counters), &nr_counters);
	find_collections(holders, device);
	if (device >= 0)
		ask_driver_for_users(holders, device);
	else
		scan_proc_for_users(holders);
	find_modules(holders);
	if (read_number("/proc/sys/kernel/nmi_watchdog", 0) == 1)
		add(holders, HOLDER_WATCHDOG, true, 0);
	if (!access(PERF_PMUS, F_OK) && access(PERF_PMUS "cpu", F_OK) &&
	    access(PERF_PMUS "cpu_core", F_OK))
		add(holders, HOLDER_NO_PMU, true, 0);
	judge_counters(holders, counters, nr_counters);
	free(counters);
	array_sort(holders->list.items, holders->list.count, sizeof(struct holder),
		   compare_holders);
}

void holders_free(struct holders *holders)
{
	for (size_t i = 0; i < holders->unseen.count; i++)
		free(holders->unseen.items[i]);
	free(holders->unseen.items);
	free(holders->list.items);
}
