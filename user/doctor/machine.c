// SPDX-License-Identifier: GPL-2.0
/* The checks of the processor, its PMU, and who has that. */
#include "base/text.h"
#include "doctor/checks.h"
#include "doctor/x86_hypervisor.h"
#include "sys/host.h"

#define MOST_HOLDERS 4

void check_cpu(const struct facts *facts, struct finding *finding)
{
	const char *no_table = processor_lacks_table();
	char __autofree *name = NULL;
	struct topology topology;
	struct host host;

	host_describe(&host);
	platform_read_topology(&topology);
	name = text_escape(*host.cpu ? host.cpu : "unnamed");
	finding_say(finding, FINDING_OK, "%s (%s), %u online, under Linux %s.", name,
		    processor_get()->cpuid, topology.cpus, host.names.release);
	if (!no_table || !facts->has_pmu)
		return;
	finding_say(finding, FINDING_NOTE, "%s", no_table);
	finding_advise(finding, "Use the generic events or raw codes, or a sep that was built with this CPU's table.");
}

void check_hypervisor(const struct facts *facts, struct finding *finding)
{
	const struct hypervisor *hypervisor = hypervisor_find();

	if (!hypervisor) {
		finding_say(finding, FINDING_OK, "none.");
	} else if (facts->has_pmu && !facts_pmu_has_failed(facts)) {
		finding_say(finding, FINDING_OK, "%s, with a virtual PMU.", hypervisor->name);
	} else {
		finding_say(finding, FINDING_WARN, "%s, which gives this guest no working PMU.",
			    hypervisor->name);
		finding_advise(finding, "%s", hypervisor->remedy);
	}
}

static void describe_counters(struct finding *finding)
{
	const struct processor *processor = processor_get();
	struct core_pmu pmu;

	for (unsigned int i = 0; i < processor->nr_cores; i++) {
		platform_read_pmu(&pmu, &processor->cores[i]);
		finding_say(finding, FINDING_OK, "%s%s%u general and %u fixed counters, %s precise sampling, %s branch records.",
			    pmu.core->name, *pmu.core->name ? ": " : "", pmu.nr_general,
			    pmu.nr_fixed, pmu.max_precise ? "with" : "no",
			    pmu.nr_branches ? "with" : "no");
	}
}

void check_pmu(const struct facts *facts, struct finding *finding)
{
	bool is_guest = host_is_virtual();
	enum finding_level level = is_guest ? FINDING_NOTE : FINDING_WARN;

	if (facts->has_pmu && !facts_pmu_has_failed(facts)) {
		describe_counters(finding);
		if (facts->trial.engine_reason && !facts->trial.has_hardware_event &&
		    !facts->spares_pmu)
			finding_say(finding, FINDING_NOTE, "The trial did without it, because %s",
				    facts->trial.engine_reason);
		return;
	}
	if (facts->has_pmu)
		finding_state(finding, level, facts->trial.engine_reason);
	else
		finding_say(finding, level, "there is none.");
	finding_say(finding, level, "Hotspots, stacks and threading work by the clock; hardware events and their analyses do not.");
	if (!is_guest)
		finding_advise(finding, "'sudo dmesg | grep -A3 Performance' says what the kernel found. A CPU that is newer than the kernel needs a newer kernel; otherwise look at the firmware's settings.");
}

void check_holders(const struct facts *facts, struct finding *finding)
{
	const struct pmu_users *users = &facts->pmu_users;
	unsigned int count = 0;

	array_for_each(user, &users->list) {
		bool blocks = facts->has_pmu && pmu_user_blocks(user);
		char __autofree *remedy = NULL;
		char __autofree *what = NULL;

		if (!blocks && user->kind != PMU_USER_COLLECTION)
			continue;
		if (count++ >= MOST_HOLDERS && (!blocks || finding->remedy))
			continue;
		what = pmu_user_describe(user);
		remedy = pmu_user_remedy(user);
		finding_say(finding, blocks ? FINDING_WARN : FINDING_OK, "%s", what);
		if (blocks)
			finding_advise(finding, "%s", remedy);
	}
	if (count > MOST_HOLDERS)
		finding_say(finding, FINDING_OK, "'sep -status' lists all %u.", count);
	if (count)
		return;
	if (facts->has_pmu && users->unseen.count)
		finding_say(finding, FINDING_NOTE, "none that can be seen. %s",
			    users->unseen.items[0]);
	else
		finding_say(finding, FINDING_OK, "none.");
}
