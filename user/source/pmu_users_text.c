// SPDX-License-Identifier: GPL-2.0
/* The holders of the PMU, in words. */
#include <cpuid.h>
#include <stdio.h>

#include "base/text.h"
#include "collect/device.h"
#include "collect/holders.h"
#include "collect/process.h"

#define MOST_NAMED	3	/* of each kind, in one message */
#define HYPERVISOR_BIT	(1U << 31)
#define NOBODY \
	"no process that we can see holds it, so a part of the kernel does. 'lsmod' may show a profiler."

const char *holder_kind_name(enum holder_kind kind)
{
	static const char *const names[] = {
		[HOLDER_COLLECTION] = "collection",
		[HOLDER_PERF] = "perf",
		[HOLDER_COUNTER] = "counter",
		[HOLDER_KVM] = "kvm",
		[HOLDER_MODULE] = "module",
		[HOLDER_MSR] = "msr",
		[HOLDER_WATCHDOG] = "watchdog",
		[HOLDER_NO_PMU] = "no-pmu",
	};

	return names[kind];
}

bool holder_has_process(const struct holder *holder)
{
	return holder->kind == HOLDER_COLLECTION || holder->kind == HOLDER_PERF ||
	       holder->kind == HOLDER_KVM || holder->kind == HOLDER_MSR;
}

const char *holder_engine(const struct holder *holder)
{
	return holder->collection.engine ? engine_name(holder->collection.engine) : "driverless";
}

bool holder_blocks(const struct holder *holder)
{
	if (holder->kind != HOLDER_COLLECTION)
		return holder->kind != HOLDER_WATCHDOG && holder->kind != HOLDER_NO_PMU;
	return holder->collection.engine == SEP_ENGINE_DIRECT ||
	       (holder->collection.engine != SEP_ENGINE_TIMER &&
		strcmp(holder->collection.label, "cpu-clock") != 0);
}

static bool is_virtual_machine(void)
{
	unsigned int eax, ebx, ecx = 0, edx;

	return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & HYPERVISOR_BIT;
}

/* Also where it lives, which is often the only clue to why it runs. */
static char *name_process(const struct holder *holder)
{
	char *phrase = process_phrase(holder->pid);
	struct process_facts facts;

	if (!holder->pid && holder->kind == HOLDER_COLLECTION)
		return reconcat(phrase, phrase, " (", quoted(holder->collection.comm), ")", NULL);
	if (!holder->pid || !process_describe(holder->pid, &facts))
		return phrase;
	if (*facts.container)
		return reconcat(phrase, phrase, " in container ", quoted(facts.container), NULL);
	if (*facts.unit)
		return reconcat(phrase, phrase, " in unit ", quoted(facts.unit), NULL);
	return phrase;
}

static char *describe(const struct holder *holder, const char *who)
{
	const struct sep_counter_info *counter = &holder->counter;

	switch (holder->kind) {
	case HOLDER_COLLECTION:
		return xasprintf("%s is collecting %s on the %s engine.", who,
				 quoted(holder->collection.label), holder_engine(holder));
	case HOLDER_PERF:
		return xasprintf("%s has hardware perf events open.", who);
	case HOLDER_COUNTER:
		return xasprintf("%s counter %u on CPU %u %s enabled behind the kernel's back: register %#x holds %#llx.",
				 counter->flags & SEP_COUNTER_FIXED ? "fixed" : "general",
				 counter->index, counter->cpu,
				 holder->certain ? "was" : "may have been", counter->reg,
				 counter->value);
	case HOLDER_KVM:
		return xasprintf("%s runs a KVM guest, and KVM switches only the kernel's own counters.",
				 who);
	case HOLDER_MODULE:
		return xasprintf("the profiling module %s is loaded, and may be using the counters.",
				 quoted(holder->module));
	case HOLDER_MSR:
		return xasprintf("%s has an MSR device open, and may be programming the counters.",
				 who);
	case HOLDER_WATCHDOG:
		return xstrdup("the NMI watchdog uses one counter.");
	case HOLDER_NO_PMU:
		break;
	}
	return xstrdup(is_virtual_machine() ? "the hypervisor offers no working PMU." :
					      "the kernel found no working PMU.");
}

char *holder_describe(const struct holder *holder)
{
	char *who = holder_has_process(holder) ? name_process(holder) : NULL;
	char *text = describe(holder, who);

	free(who);
	return text;
}

char *holder_remedy(const struct holder *holder)
{
	switch (holder->kind) {
	case HOLDER_COLLECTION:
		if (!holder->collection.engine)
			return xstrdup("Its owner or root can end it with 'sep -stop'.");
		return xasprintf("Its owner or root can end it with 'sep -stop', or with 'sep -release' if it hangs.");
	case HOLDER_PERF:
		return xstrdup("End that process, or sample beside it with '-engine shared'.");
	case HOLDER_COUNTER:
		return xasprintf("Firmware or a tool that writes MSRs did that. Turn off the firmware's power or performance monitoring, or if the tool is gone run 'wrmsr -p %u %#x 0'.",
				 holder->counter.cpu, holder->counter.reg);
	case HOLDER_KVM:
		return xstrdup("Use '-engine shared' while guests run.");
	case HOLDER_MODULE:
		return xasprintf("End its collection, or remove it: rmmod %s.",
				 quoted(holder->module));
	case HOLDER_MSR:
		return xstrdup("End that process if it is a profiler.");
	case HOLDER_WATCHDOG:
		return xstrdup("Nothing to do: the direct engine pauses it, and resumes it afterwards.");
	case HOLDER_NO_PMU:
		break;
	}
	return xasprintf("%s; the timer and driverless engines work without.",
			 is_virtual_machine() ? "Give the virtual machine a PMU" :
						"'dmesg | grep Performance' says why");
}

static void append(char **text, char *more)
{
	*text = reconcat(*text, *text, **text ? " " : "", more, NULL);
	free(more);
}

char *holders_explain(const struct holders *holders)
{
	const struct holder *list = holders->list.items, *last = NULL;
	char *text = xstrdup("");
	unsigned int named = 0;

	for (size_t i = 0; i <= holders->list.count; i++) {
		bool done = i == holders->list.count;

		if (!done && !holder_blocks(&list[i]))
			continue;
		if (last && (done || list[i].kind != last->kind)) {
			if (named > MOST_NAMED)
				append(&text, xasprintf("'sep -status' lists %u more.",
							named - MOST_NAMED));
			append(&text, holder_remedy(last));
			named = 0;
		}
		if (!done && named++ < MOST_NAMED) {
			last = &list[i];
			append(&text, holder_describe(last));
		}
	}
	if (!last)
		append(&text, xstrdup(NOBODY));
	for (size_t i = 0; !last && i < holders->unseen.count; i++)
		append(&text, xstrdup(holders->unseen.items[i]));
	return text;
}
