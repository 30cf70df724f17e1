// SPDX-License-Identifier: GPL-2.0
/* The cores: their shapes, and the encodings of the events that the model can count. */
#include "qemu/osdep.h"
#include "model.h"

#define LOW_FOUR	0x0f
#define SELECT_EDGE	BIT_ULL(18)

static const struct pmu_encoding architectural[] = {
	{ 0x003c, PMU_CYCLES },
	{ 0x013c, PMU_REF_CYCLES },
	{ 0x00c0, PMU_INSTRUCTIONS },
	{ 0x00c4, PMU_BRANCHES },
	{ 0, PMU_NEVER }
};

static const struct pmu_encoding skylake[] = {
	{ 0x01c0, PMU_INSTRUCTIONS, BIT(1) },
	{ 0x0a8001c0, PMU_CYCLES, LOW_FOUR & ~BIT(1) },
	{ 0x04c4, PMU_BRANCHES },
	{ 0x01c4, PMU_CONDITIONAL },
	{ 0x02c4, PMU_CALLS },
	{ 0x08c4, PMU_RETURNS },
	{ 0x10c4, PMU_NOT_TAKEN },
	{ 0x20c4, PMU_TAKEN },
	{ 0x00c5, PMU_MISPREDICTS },
	{ 0x04c5, PMU_MISPREDICTS },
	{ 0x81d0, PMU_LOADS },
	{ 0x82d0, PMU_STORES },
	{ 0x01d1, PMU_L1_HITS },
	{ 0x02d1, PMU_L2_HITS },
	{ 0x04d1, PMU_L3_HITS },
	{ 0x08d1, PMU_L1_MISSES },
	{ 0x10d1, PMU_L2_MISSES },
	{ 0x20d1, PMU_L3_MISSES },
	{ 0x01cd, PMU_SLOW_LOADS },
	{ 0x0151, PMU_L1_FILLS },
	{ 0x4f2e, PMU_L3_REQUESTS },
	{ 0x412e, PMU_L3_FILLS },
	{ 0x01b7, PMU_OFFCORE_0 },
	{ 0x01bb, PMU_OFFCORE_1 },
	{ 0x010e, PMU_ISSUED_SLOTS },
	{ 0x02c2, PMU_RETIRING_SLOTS },
	{ 0x019c, PMU_FRONTEND_SLOTS },
	{ 0x010d, PMU_RECOVERY_CYCLES },
	{ 0x0100010d | SELECT_EDGE, PMU_MISPREDICTS },	/* each recovery, once */
	{ 0x040004a3, PMU_L1_STALLS },	/* the back end stalls for nothing but such loads */
	{ 0x140014a3, PMU_L1_STALLS },
	{ 0x0c000ca3, PMU_L1_STALLS },
	{ 0x050005a3, PMU_L2_STALLS },
	{ 0x060006a3, PMU_L3_STALLS },
	{ 0x0860, PMU_L2_STALLS },	/* one read is outstanding at a time */
	{ 0, PMU_NEVER }
};

/* What Sunny Cove (Ice Lake) and Golden Cove (Alder Lake) encode alike */
static const struct pmu_encoding cove[] = {
	{ 0x11c4, PMU_CONDITIONAL },
	{ 0x01c4, PMU_CONDITIONAL_TAKEN },
	{ 0x02c4, PMU_CALLS },
	{ 0x08c4, PMU_RETURNS },
	{ 0x10c4, PMU_NOT_TAKEN },
	{ 0x20c4, PMU_TAKEN },
	{ 0x00c5, PMU_MISPREDICTS },
	{ 0x81d0, PMU_LOADS, LOW_FOUR },
	{ 0x82d0, PMU_STORES, LOW_FOUR },
	{ 0x01d1, PMU_L1_HITS, LOW_FOUR },
	{ 0x02d1, PMU_L2_HITS, LOW_FOUR },
	{ 0x04d1, PMU_L3_HITS, LOW_FOUR },
	{ 0x08d1, PMU_L1_MISSES, LOW_FOUR },
	{ 0x10d1, PMU_L2_MISSES, LOW_FOUR },
	{ 0x20d1, PMU_L3_MISSES, LOW_FOUR },
	{ 0x0151, PMU_L1_FILLS, LOW_FOUR },
	{ 0x4f2e, PMU_L3_REQUESTS },
	{ 0x412e, PMU_L3_FILLS },
	{ 0x01a4, PMU_SLOTS },
	{ 0x02a4, PMU_BACKEND_SLOTS },
	{ 0x02c2, PMU_RETIRING_SLOTS },
	{ 0x019c, PMU_FRONTEND_SLOTS },
	{ 0x040004a3, PMU_L1_STALLS },
	{ 0x0c000ca3, PMU_L1_STALLS, LOW_FOUR },
	{ 0x050005a3, PMU_L2_STALLS, LOW_FOUR },
	{ 0x060006a3, PMU_L3_STALLS, LOW_FOUR },
	{ 0, PMU_NEVER }
};

static const struct pmu_encoding sunny_cove[] = {
	{ 0x01cd, PMU_SLOW_LOADS },
	{ 0x01b7, PMU_OFFCORE_0, LOW_FOUR },
	{ 0x01bb, PMU_OFFCORE_1, LOW_FOUR },
	{ 0x010e, PMU_ISSUED_SLOTS },
	{ 0x010d, PMU_RECOVERY_CYCLES },
	{ 0x0100010d | SELECT_EDGE, PMU_MISPREDICTS },	/* each recovery, once */
	{ 0x140014a3, PMU_L1_STALLS },
	{ 0x0860, PMU_L2_STALLS, LOW_FOUR },
	{ 0, PMU_NEVER }
};

static const struct pmu_encoding golden_cove[] = {
	{ 0x00c4 | BIT_ULL(40), PMU_FORWARD_TAKEN },	/* Lion Cove's, for the switch v6 */
	{ 0x01cd, PMU_SLOW_LOADS, 0xfe },
	{ 0x02cd, PMU_TIMED_STORES, BIT(0) },
	{ 0x012a, PMU_OFFCORE_0, LOW_FOUR },
	{ 0x012b, PMU_OFFCORE_1, LOW_FOUR },
	{ 0x04a4, PMU_WASTED_SLOTS, BIT(0) },
	{ 0x08a4, PMU_WASTED_SLOTS, BIT(0) },
	{ 0x10a4, PMU_BACKEND_SLOTS },
	{ 0x01ae, PMU_ISSUED_SLOTS },
	{ 0x01ad, PMU_RECOVERY_CYCLES },
	{ 0x010001ad | SELECT_EDGE, PMU_MISPREDICTS },
	{ 0x050021a6, PMU_L1_STALLS },
	{ 0x03000347, PMU_L1_STALLS, LOW_FOUR },
	{ 0x05000547, PMU_L2_STALLS, LOW_FOUR },
	{ 0x09000947, PMU_L3_STALLS, LOW_FOUR },
	{ 0x0820, PMU_L2_STALLS, LOW_FOUR },
	{ 0, PMU_NEVER }
};

static const struct pmu_encoding gracemont[] = {
	{ 0x7ec4, PMU_CONDITIONAL },
	{ 0xfec4, PMU_CONDITIONAL_TAKEN },
	{ 0xf9c4, PMU_CALLS },
	{ 0xf7c4, PMU_RETURNS },
	{ 0xc0c4, PMU_TAKEN },
	{ 0x00c5, PMU_MISPREDICTS },
	{ 0x81d0, PMU_LOADS },
	{ 0x82d0, PMU_STORES },
	{ 0x02d1, PMU_L2_HITS },
	{ 0x04d1, PMU_L3_HITS },
	{ 0x08d1, PMU_L1_MISSES },
	{ 0x80d1, PMU_L3_MISSES },
	{ 0x05d0, PMU_SLOW_LOADS, BIT(0) | BIT(1) },
	{ 0x06d0, PMU_TIMED_STORES },
	{ 0x4f2e, PMU_L3_REQUESTS },
	{ 0x412e, PMU_L3_FILLS },
	{ 0x01b7, PMU_OFFCORE_0 },
	{ 0x02b7, PMU_OFFCORE_1 },
	{ 0x000e, PMU_ISSUED_SLOTS },
	{ 0x00c2, PMU_RETIRING_SLOTS },
	{ 0x0071, PMU_FRONTEND_SLOTS },
	{ 0x7271, PMU_FRONTEND_SLOTS },	/* for latency, */
	{ 0x4071, PMU_FRONTEND_SLOTS },	/* after a branch */
	{ 0x0073, PMU_WASTED_SLOTS },
	{ 0x0473, PMU_WASTED_SLOTS },
	{ 0x0074, PMU_BACKEND_SLOTS },
	{ 0x4074, PMU_BACKEND_SLOTS },	/* the reorder buffer is full */
	{ 0, PMU_NEVER }
};

static const struct pmu_encoding zen4[] = {
	{ 0x00c3, PMU_MISPREDICTS },
	{ 0x00c4, PMU_TAKEN },
	{ 0x00c8, PMU_RETURNS },
	{ 0x00d1, PMU_CONDITIONAL },
	{ 0x0129, PMU_LOADS },
	{ 0x0229, PMU_STORES },
	{ 0x8060, PMU_L1_FILLS },
	{ 0xff43, PMU_L1_FILLS },	/* a demand fill is for a load or a store */
	{ 0x0843, PMU_L3_FILLS },
	{ 0x07aa, PMU_DISPATCHED_SLOTS },
	{ 0x00c1, PMU_RETIRING_SLOTS },
	{ 0x1000001a0, PMU_FRONTEND_SLOTS },
	{ 0x100001ea0, PMU_BACKEND_SLOTS },
	{ 0x02d6, PMU_L1_STALLS },
	{ 0xa2d6, PMU_L1_STALLS },
	{ 0, PMU_NEVER }
};

const struct pmu_core pmu_plain_core = {
	.general = 4, .fixed = 3, .width = 1,
};

const struct pmu_core pmu_skylake = {
	.general = 4, .fixed = 3, .width = 4, .events = skylake,
};

const struct pmu_core pmu_sunny_cove = {
	.general = 8, .fixed = 4, .width = 5, .events = sunny_cove, .adaptive = true,
	.common_events = cove,
};

const struct pmu_core pmu_golden_cove = {
	.general = 8, .fixed = 4, .width = 6, .events = golden_cove, .adaptive = true,
	.common_events = cove, .hybrid_type = 0x40,
};

const struct pmu_core pmu_gracemont = {
	.general = 6, .fixed = 3, .width = 5, .events = gracemont, .adaptive = true,
	.hybrid_type = 0x20,
};

const struct pmu_core pmu_zen4 = {
	.general = 6, .width = 6, .events = zen4,
};

enum pmu_event pmu_look_up(const struct pmu_encoding *table, uint64_t code, uint64_t counter_bit)
{
	for (; table && table->event != PMU_NEVER; table++)
		if (table->code == code && (!table->counters || table->counters & counter_bit))
			return table->event;
	return PMU_NEVER;
}

static enum pmu_event look_up_in_core(const struct pmu_core *core, uint64_t code,
				      uint64_t counter_bit)
{
	enum pmu_event event = pmu_look_up(core->events, code, counter_bit);

	return event != PMU_NEVER ? event : pmu_look_up(core->common_events, code, counter_bit);
}

void pmu_intel_decode(struct pmu *pmu, struct pmu_counter *counter)
{
	uint64_t code = counter->select & (0xffff | SELECT_UMASK2);
	uint64_t whole = code | (counter->select & (SELECT_EDGE | SELECT_INV | SELECT_THRESHOLD));

	counter->event = look_up_in_core(pmu->core, whole, counter->global_bit);
	if (counter->event != PMU_NEVER) {
		counter->threshold = 0;	/* if there is one, it is part of the event's name */
		return;
	}
	counter->event = look_up_in_core(pmu->core, code, counter->global_bit);
	if (counter->event == PMU_NEVER)
		counter->event = pmu_look_up(architectural, code, counter->global_bit);
}
