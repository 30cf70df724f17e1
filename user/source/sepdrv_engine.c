// SPDX-License-Identifier: GPL-2.0
#include "collect/refusal.h"

#include "base/text.h"

int refusal_busy(const struct holders *holders, struct error *err)
{
	char *who = holders_explain(holders);

	error_set(err, STATUS_BUSY, "the PMU is in use: %s", who);
	free(who);
	return -1;
}

static int explain_no_pmu(struct error *err)
{
	const struct holder nobody = { .kind = HOLDER_NO_PMU };
	char *what = holder_describe(&nobody), *remedy = holder_remedy(&nobody);

	error_set(err, STATUS_FAILED, "%s %s", what, remedy);
	free(what);
	free(remedy);
	return -1;
}

int refusal_describe(const struct sep_refusal *refusal, const char *engine,
		     const struct sep_info *info, const struct event_list *events,
		     const struct holders *holders, struct error *err)
{
	const char *event = quoted(events->events[refusal->event % SEP_MAX_EVENTS].name);

	switch (refusal->reason) {
	case SEP_REASON_NO_PMU:
		return explain_no_pmu(err);
	case SEP_REASON_UNKNOWN_PMU:
		return error_set(err, STATUS_FAILED,
				 "the direct engine does not know this CPU (PMU version %u, %u counters). The shared engine leaves it to the kernel.",
				 info->pmu_version, info->nr_general);
	case SEP_REASON_FAULT:
		return error_set(err, STATUS_FAILED,
				 "the PMU only pretends: its register %#x faults on CPU %u. Check the hypervisor's PMU setting.",
				 refusal->reg, refusal->cpu);
	case SEP_REASON_DEAD:
	case SEP_REASON_MUTE:
		return error_set(err, STATUS_FAILED,
				 "the PMU only pretends: its counters %s. Check the hypervisor's PMU setting.",
				 refusal->reason == SEP_REASON_DEAD ? "do not count" : "never interrupt");
	case SEP_REASON_UNGUARDED:
		return error_set(err, STATUS_FAILED,
				 "this kernel would not keep perf off counters that the direct engine holds. The shared engine is safe here.");
	case SEP_REASON_MEDIATED:
		return error_set(err, STATUS_BUSY,
				 "KVM passes the PMU through to its guests (enable_mediated_pmu), so the direct engine is not safe here. Use '-engine shared'.");
	case SEP_REASON_ENABLED:
		if (!holders_first(holders, HOLDER_COUNTER))
			return error_set(err, STATUS_BUSY,
					 "the PMU is in use: a counter on CPU %u was enabled behind the kernel's back: register %#x holds %#llx. 'sep -status' lists the suspects.",
					 refusal->cpu, refusal->reg, refusal->value);
		return refusal_busy(holders, err);
	case SEP_REASON_COLLECTION:
	case SEP_REASON_KERNEL:
		return refusal_busy(holders, err);
	case SEP_REASON_EVENT:
		return error_set(err, STATUS_FAILED,
				 "the %s engine cannot count %s on this CPU.", engine, event);
	case SEP_REASON_COUNTERS:
		return error_set(err, STATUS_FAILED,
				 "none of this CPU's counters can count %s. Choose another event or engine.",
				 event);
	case SEP_REASON_PERIOD:
		return error_set(err, STATUS_FAILED,
				 "the period of %s is above the %llu that this CPU's counters can be set to. Shorten it, or use the shared engine.",
				 event, refusal->value);
	case SEP_REASON_LOCKDOWN:
		return error_set(err, STATUS_DENIED,
				 "the kernel is locked down (lockdown=confidentiality), which forbids the driver to sample. Boot with lockdown=integrity; the driverless engine still works.");
	case SEP_REASON_TOO_MANY:
		return error_set(err, STATUS_BUSY,
				 "the driver already serves %d collections, its limit. 'sep -status' lists them.",
				 SEP_MAX_COLLECTIONS);
	default:
		return error_set(err, STATUS_FAILED,
				 "the driver refused for a reason (%u) that is newer than these tools. Update the tools.",
				 refusal->reason);
	}
}
