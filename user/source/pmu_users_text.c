// SPDX-License-Identifier: GPL-2.0
/* The users of the PMU, in words. */
#include "base/text.h"
#include "events/events.h"
#include "source/pmu_users.h"
#include "sys/host.h"
#include "sys/procfs.h"
#include "sys/sepdrv.h"

#define MOST_NAMED	3	/* of each kind, in one message */
#define NOBODY \
	"no process that we can see holds it, so a part of the kernel does. 'lsmod' may show a profiler."

const char *pmu_user_kind_name(enum pmu_user_kind kind)
{
	static const char *const names[] = {
		[PMU_USER_COLLECTION] = "collection",
		[PMU_USER_PERF] = "perf",
		[PMU_USER_COUNTER] = "counter",
		[PMU_USER_KVM] = "kvm",
		[PMU_USER_MODULE] = "module",
		[PMU_USER_MSR] = "msr",
		[PMU_USER_WATCHDOG] = "watchdog",
		[PMU_USER_NO_PMU] = "no-pmu",
	};

	return names[kind];
}

bool pmu_user_has_process(const struct pmu_user *user)
{
	return user->kind == PMU_USER_COLLECTION || user->kind == PMU_USER_PERF ||
	       user->kind == PMU_USER_KVM || user->kind == PMU_USER_MSR;
}

const char *pmu_user_engine(const struct pmu_user *user)
{
	return user->collection.engine ? engine_name(user->collection.engine) : "driverless";
}

bool pmu_user_blocks(const struct pmu_user *user)
{
	if (user->kind != PMU_USER_COLLECTION)
		return user->kind != PMU_USER_WATCHDOG && user->kind != PMU_USER_NO_PMU;
	return user->collection.engine == SEP_ENGINE_DIRECT ||
	       (user->collection.engine != SEP_ENGINE_TIMER &&
		events_label_has_hardware(user->collection.label));
}

/* With its container or unit, which is often the only clue to why it runs. */
static char *name_process(const struct pmu_user *user)
{
	char *phrase = process_phrase(user->pid);
	struct process_info info;

	if (!user->pid && user->kind == PMU_USER_COLLECTION)
		return reconcat(phrase, phrase, " (", quoted(user->collection.comm), ")", NULL);
	if (!user->pid || !process_describe(user->pid, &info))
		return phrase;
	if (*info.container)
		return reconcat(phrase, phrase, " in container ", quoted(info.container), NULL);
	if (*info.unit)
		return reconcat(phrase, phrase, " in unit ", quoted(info.unit), NULL);
	return phrase;
}

char *pmu_user_describe(const struct pmu_user *user)
{
	char __autofree *who = pmu_user_has_process(user) ? name_process(user) : NULL;
	const struct sep_counter_info *counter = &user->counter;

	switch (user->kind) {
	case PMU_USER_COLLECTION:
		return xasprintf("%s is collecting %s on the %s engine.", who,
				 quoted(user->collection.label), pmu_user_engine(user));
	case PMU_USER_PERF:
		return xasprintf("%s has hardware perf events open.", who);
	case PMU_USER_COUNTER:
		return xasprintf("%s counter %u on CPU %u %s enabled behind the kernel's back: register %#x holds %#llx.",
				 counter->flags & SEP_COUNTER_FIXED ? "fixed" : "general",
				 counter->index, counter->cpu,
				 user->certain ? "was" : "may have been", counter->reg,
				 counter->value);
	case PMU_USER_KVM:
		return xasprintf("%s runs a KVM guest, and KVM switches only the kernel's own counters.",
				 who);
	case PMU_USER_MODULE:
		return xasprintf("the profiling module %s is loaded, and may be using the counters.",
				 quoted(user->module));
	case PMU_USER_MSR:
		return xasprintf("%s has an MSR device open, and may be programming the counters.",
				 who);
	case PMU_USER_WATCHDOG:
		return xstrdup("the NMI watchdog uses one counter.");
	case PMU_USER_NO_PMU:
		break;
	}
	return xstrdup(host_is_virtual() ? "the hypervisor offers no working PMU." :
					   "the kernel found no working PMU.");
}

char *pmu_user_remedy(const struct pmu_user *user)
{
	switch (user->kind) {
	case PMU_USER_COLLECTION:
		if (!user->collection.engine)
			return xstrdup("Its owner or root can end it with 'sep -stop'.");
		return xasprintf("Its owner or root can end it with 'sep -stop', or with 'sep -release' if it hangs.");
	case PMU_USER_PERF:
		return xstrdup("End that process, or sample beside it with '-engine shared'.");
	case PMU_USER_COUNTER:
		return xasprintf("Firmware or a tool that writes MSRs did that. Turn off the firmware's power or performance monitoring, or if the tool is gone run 'wrmsr -p %u %#x 0'.",
				 user->counter.cpu, user->counter.reg);
	case PMU_USER_KVM:
		return xstrdup("Use '-engine shared' while guests run.");
	case PMU_USER_MODULE:
		return xasprintf("End its collection, or remove it: rmmod %s.",
				 quoted(user->module));
	case PMU_USER_MSR:
		return xstrdup("End that process if it is a profiler.");
	case PMU_USER_WATCHDOG:
		return xstrdup("Nothing to do: the direct engine pauses it, and resumes it afterwards.");
	case PMU_USER_NO_PMU:
		break;
	}
	return xasprintf("%s; the timer and driverless engines work without.",
			 host_is_virtual() ? "Give the virtual machine a PMU" :
					     "'dmesg | grep Performance' says why");
}

/* Describes the first few of a @kind that block, and gives the remedy for the last of those. */
static void explain_kind(const struct pmu_users *pmu_users, enum pmu_user_kind kind, char **text)
{
	char __autofree *remedy = NULL;
	unsigned int count = 0;

	array_for_each(user, &pmu_users->list) {
		char __autofree *what = NULL;

		if (user->kind != kind || !pmu_user_blocks(user) || count++ >= MOST_NAMED)
			continue;
		what = pmu_user_describe(user);
		text_append(text, " ", "%s", what);
		free(remedy);
		remedy = pmu_user_remedy(user);
	}
	if (count > MOST_NAMED)
		text_append(text, " ", "'sep -status' lists %u more.", count - MOST_NAMED);
	if (remedy)
		text_append(text, " ", "%s", remedy);
}

char *pmu_users_explain(const struct pmu_users *pmu_users)
{
	char *text = NULL;

	for (int kind = 0; kind <= PMU_USER_NO_PMU; kind++)
		explain_kind(pmu_users, kind, &text);
	if (text)
		return text;
	text = xstrdup(NOBODY);
	array_for_each(sentence, &pmu_users->unseen)
		text_append(&text, " ", "%s", *sentence);
	return text;
}

int pmu_users_refuse(const struct pmu_users *pmu_users, struct error *err)
{
	char __autofree *who = pmu_users_explain(pmu_users);

	return error_set(err, STATUS_BUSY, "the PMU is in use: %s", who);
}
