// SPDX-License-Identifier: GPL-2.0
/*
 * The model as the host sees it: "-device lab-pmu,SWITCH=VALUE..." gives every CPU the PMU of its
 * vendor, and the device's "state" property is every CPU's statistics and registers, in JSON.
 */
#include "qemu/osdep.h"
#include "model.h"
#include "hw/qdev-properties.h"

struct pmu_device {
	DeviceState parent;
	struct pmu_config config;
};

static const char *const stat_names[PMU_STATS] = {
	[PMU_STAT_ACCESSES]		= "accesses",
	[PMU_STAT_INTERRUPTS]		= "interrupts",
	[PMU_STAT_DROPPED]		= "dropped",
	[PMU_STAT_FIRMWARE_WRITES]	= "firmware_writes",
	[PMU_STAT_CYCLES]		= "cycles",
	[PMU_STAT_INSTRUCTIONS]		= "instructions",
	[PMU_STAT_BRANCHES]		= "branches",
	[PMU_STAT_REF_CYCLES]		= "ref-cycles",
	[PMU_STAT_OTHER]		= "other",
	[PMU_STAT_PRECISE]		= "precise",
};

static void describe_registers(struct pmu *pmu, GString *json)
{
	const struct pmu_registers *regs = &pmu->regs;

	g_string_append_printf(json, "\"lvtpc\":%u", *pmu_lvtpc(pmu));
	for (unsigned int i = 0; i < pmu->core->general; i++)
		g_string_append_printf(json, ",\"select%u\":%" PRIu64 ",\"counter%u\":%" PRIu64,
				       i, regs->counters[i].select, i, regs->counters[i].value);
	for (unsigned int i = 0; i < pmu->core->fixed; i++)
		g_string_append_printf(json, ",\"fixed%u\":%" PRIu64,
				       i, regs->counters[pmu->core->general + i].value);
	if (pmu->core->fixed)
		g_string_append_printf(json, ",\"fixed_ctrl\":%" PRIu64, regs->fixed_ctrl);
	if (pmu->core->fixed || pmu_config.v2)
		g_string_append_printf(json, ",\"global_ctrl\":%" PRIu64 ",\"global_status\":%"
				       PRIu64, regs->global_ctrl, regs->global_status);
	if (pmu_has_debug_store())
		g_string_append_printf(json, ",\"offcore0\":%" PRIu64 ",\"offcore1\":%" PRIu64
				       ",\"pebs_enable\":%" PRIu64 ",\"lbr\":%d", regs->offcore[0],
				       regs->offcore[1], regs->pebs_enable, pmu_lbr_enabled(pmu));
}

static void describe_cpu(CPUState *cpu, run_on_cpu_data data)
{
	struct pmu *pmu = X86_CPU(cpu)->env.pmu;
	GString *json = data.host_ptr;

	pmu_update(pmu);
	g_string_append(json, "{\"stats\":{");
	for (unsigned int i = 0; i < PMU_STATS; i++)
		g_string_append_printf(json, "%s\"%s\":%" PRIu64,
				       i ? "," : "", stat_names[i], pmu->stats[i]);
	g_string_append(json, "},\"registers\":{");
	describe_registers(pmu, json);
	g_string_append(json, "}}");
}

static char *get_state(Object *object, Error **error)
{
	GString *json = g_string_new("[");

	for (CPUState *cpu = first_cpu; cpu; cpu = CPU_NEXT(cpu)) {
		if (cpu != first_cpu)
			g_string_append_c(json, ',');
		run_on_cpu(cpu, describe_cpu, RUN_ON_CPU_HOST_PTR(json));
	}
	g_string_append_c(json, ']');
	return g_string_free(json, false);
}

/* The CPUs exist by now, and are reset once more before they run. */
static void realize(DeviceState *device, Error **error)
{
	CPUX86State *env = &X86_CPU(first_cpu)->env;

	pmu_config = container_of(device, struct pmu_device, parent)->config;
	if (!X86_CPU(first_cpu)->enable_pmu)
		return;
	pmu_config.v2 |= pmu_config.zen4;
	pmu_config.vendor = IS_AMD_CPU(env) ? &pmu_amd : &pmu_intel;
}

static Property switches[] = {
	DEFINE_PROP_BOOL("skylake", struct pmu_device, config.skylake, false),
	DEFINE_PROP_BOOL("icelake", struct pmu_device, config.icelake, false),
	DEFINE_PROP_BOOL("alderlake", struct pmu_device, config.alderlake, false),
	DEFINE_PROP_BOOL("zen4", struct pmu_device, config.zen4, false),
	DEFINE_PROP_BOOL("no-full-width", struct pmu_device, config.no_full_width, false),
	DEFINE_PROP_BOOL("v6", struct pmu_device, config.v6, false),
	DEFINE_PROP_BOOL("legacy", struct pmu_device, config.legacy, false),
	DEFINE_PROP_BOOL("v2", struct pmu_device, config.v2, false),
	DEFINE_PROP_BOOL("firmware", struct pmu_device, config.firmware, false),
	DEFINE_PROP_BOOL("dead", struct pmu_device, config.dead, false),
	DEFINE_PROP_BOOL("no-interrupt", struct pmu_device, config.no_interrupt, false),
	DEFINE_PROP_BOOL("faulting", struct pmu_device, config.faulting, false),
	DEFINE_PROP_BOOL("freeze", struct pmu_device, config.freeze, false),
	DEFINE_PROP_BOOL("reassert", struct pmu_device, config.reassert, false),
	DEFINE_PROP_UINT32("late", struct pmu_device, config.late, 0),
	DEFINE_PROP_UINT64("interrupts", struct pmu_device, config.interrupts, UINT64_MAX),
	DEFINE_PROP_END_OF_LIST(),
};

static void init_class(ObjectClass *class, void *data)
{
	DeviceClass *device = DEVICE_CLASS(class);

	device->desc = "A core PMU for every CPU";
	device->realize = realize;
	device->hotpluggable = false;
	device_class_set_props(device, switches);
	object_class_property_add_str(class, "state", get_state, NULL);
}

static const TypeInfo types[] = {
	{
		.name		= "lab-pmu",
		.parent		= TYPE_DEVICE,
		.instance_size	= sizeof(struct pmu_device),
		.class_init	= init_class,
	},
};

DEFINE_TYPES(types)
