// SPDX-License-Identifier: GPL-2.0
/* Opens one of the driver's engines for select.c, and explains a refusal. */
#include "base/text.h"
#include "source/engine.h"

static const struct pmu_user no_pmu = { .kind = PMU_USER_NO_PMU };

static int explain_no_pmu(struct error *err)
{
	char __autofree *what = pmu_user_describe(&no_pmu);
	char __autofree *remedy = pmu_user_remedy(&no_pmu);

	return error_set(err, STATUS_FAILED, "%s %s", what, remedy);
}

/* Also sets the scope of the failure, and the event that is to blame. */
static int explain_refusal(struct selection *sel, const char *engine,
			   const struct event_list *events, struct error *err)
{
	const struct sep_refusal *refusal = &sel->refusal;
	unsigned int index = refusal->event % SEP_MAX_EVENTS;
	const char *event = quoted(events->events[index].name);

	switch (refusal->reason) {
	case SEP_REASON_NO_PMU:
		sel->scope = FAILED_PMU;
		return explain_no_pmu(err);
	case SEP_REASON_UNKNOWN_PMU:
		return error_set(err, STATUS_FAILED,
				 "the direct engine does not know this CPU (PMU version %u, %u counters). The shared engine leaves it to the kernel.",
				 sel->info.pmu_version, sel->info.nr_general);
	case SEP_REASON_FAULT:
		sel->scope = FAILED_PMU;
		return error_set(err, STATUS_FAILED,
				 "the PMU only pretends: its register %#x faults on CPU %u. Check the hypervisor's PMU setting.",
				 refusal->reg, refusal->cpu);
	case SEP_REASON_DEAD:
	case SEP_REASON_MUTE:
		sel->scope = FAILED_PMU;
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
		if (!pmu_users_first(&sel->pmu_users, PMU_USER_COUNTER))
			return error_set(err, STATUS_BUSY,
					 "the PMU is in use: a counter on CPU %u was enabled behind the kernel's back: register %#x holds %#llx. 'sep -status' lists the suspects.",
					 refusal->cpu, refusal->reg, refusal->value);
		return pmu_users_refuse(&sel->pmu_users, err);
	case SEP_REASON_COLLECTION:
	case SEP_REASON_KERNEL:
		return pmu_users_refuse(&sel->pmu_users, err);
	case SEP_REASON_EVENT:
		sel->blamed[index] = true;
		return error_set(err, STATUS_FAILED,
				 "the %s engine cannot count %s on this CPU.", engine, event);
	case SEP_REASON_COUNTERS:
		sel->blamed[index] = true;
		return error_set(err, STATUS_FAILED,
				 "none of this CPU's counters can count %s. Choose another event or engine.",
				 event);
	case SEP_REASON_PERIOD:
		sel->blamed[index] = true;
		return error_set(err, STATUS_FAILED,
				 "the period of %s is above the %llu that this CPU's counters can be set to. Shorten it, or use the shared engine.",
				 event, refusal->value);
	case SEP_REASON_LOCKDOWN:
		sel->scope = FAILED_DRIVER;
		return error_set(err, STATUS_DENIED,
				 "the kernel is locked down (lockdown=confidentiality), which forbids the driver to sample. Boot with lockdown=integrity; the driverless engine still works.");
	case SEP_REASON_TOO_MANY:
		sel->scope = FAILED_DRIVER;
		return error_set(err, STATUS_BUSY,
				 "the driver already serves %d collections, its limit. 'sep -status' lists them.",
				 SEP_MAX_COLLECTIONS);
	default:
		return error_set(err, STATUS_FAILED,
				 "the driver refused for a reason (%u) that is newer than these tools. Update the tools.",
				 refusal->reason);
	}
}

/* Asking the driver for the direct engine pauses the watchdog, so a known answer comes first. */
static bool direct_is_taken(struct selection *sel, bool named)
{
	const struct pmu_users *users = &sel->pmu_users;

	pmu_users_refresh(&sel->pmu_users, sel->device);
	return pmu_users_first(users, PMU_USER_PERF) ||
	       (!named && pmu_users_first(users, PMU_USER_KVM) &&
		!pmu_users_first(users, PMU_USER_NO_PMU));
}

int sepdrv_engine_probe(const struct engine *engine, struct selection *sel, struct error *err)
{
	if (sel->device >= 0)
		return 0;
	return error_set(err, sel->no_driver.status, "the %s engine needs the driver, but %s",
			 engine->name, sel->no_driver.text);
}

struct source *sepdrv_engine_open(const struct engine *engine, struct selection *sel,
				  const struct event_list *events, struct error *err)
{
	bool direct = engine->driver_engine == SEP_ENGINE_DIRECT;
	bool named = sel->request->engine != ENGINE_AUTO;
	/* After the direct engine, "auto" still offers every event to the shared one. */
	bool may_leave_out = events == &sel->hardware && (named || !direct);
	struct source *source;

	if (direct && direct_is_taken(sel, named)) {
		pmu_users_refuse(&sel->pmu_users, err);
		return NULL;
	}
	do
		source = sepdrv_source_open(engine->driver_engine, sel, events, err);
	while (sel->refusal.reason == SEP_REASON_EVENT && may_leave_out &&
	       selection_leave_out(sel, sel->refusal.event));
	if (sel->refusal.reason) {
		pmu_users_refresh(&sel->pmu_users, sel->device);
		explain_refusal(sel, engine->name, events, err);
	} else if (!source) {
		sel->scope = FAILED_COLLECTION;
	}
	return source;
}
