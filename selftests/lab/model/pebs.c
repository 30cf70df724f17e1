// SPDX-License-Identifier: GPL-2.0
/* Precise records in the debug store: Skylake's format 3, or the adaptive format 4. */
#include "qemu/osdep.h"
#include "model.h"
#include "hw/i386/x86.h"

/* Offsets in the debug store's management area */
#define DS_PEBS_INDEX		0x28
#define DS_PEBS_MAXIMUM		0x30
#define DS_PEBS_THRESHOLD	0x38
#define DS_PEBS_RESET		0x40
#define DS_FIXED_RESETS		8

#define GROUP_MEMORY		BIT(0)
#define GROUP_REGISTERS		BIT(1)
#define GROUP_XMM		BIT(2)
#define GROUP_LBR		BIT(3)

struct record {
	uint64_t words[4 + 4 + 18 + 32 + 3 * PMU_LBRS];
	unsigned int count;
};

struct memory_info {
	uint64_t address, source, latency;
};

static void put(struct record *record, uint64_t word)
{
	record->words[record->count++] = word;
}

static bool transfer(struct pmu *pmu, uint64_t address, void *data, size_t size, bool write)
{
	return !cpu_memory_rw_debug(env_cpu(pmu->env), address, data, size, write);
}

/* Zero where nothing is mapped */
static uint64_t ds_field(struct pmu *pmu, unsigned int offset)
{
	uint64_t value = 0;

	transfer(pmu, pmu->regs.ds_area + offset, &value, sizeof(value), false);
	return value;
}

static uint64_t tsc(CPUX86State *env)
{
	CPUState *cpu = env_cpu(env);
	uint32_t could_do_io = cpu->can_do_io;
	uint64_t now;

	cpu->can_do_io = 1;	/* under -icount, the time at which this block ends */
	now = cpu_get_tsc(env) + env->tsc_offset;
	cpu->can_do_io = could_do_io;
	return now;
}

static struct memory_info memory_info(const struct pmu_step *step, enum pmu_event event)
{
	static const uint8_t sources[PMU_LEVELS] = {
		[PMU_L1] = 0x1, [PMU_L2] = 0x3, [PMU_L3] = 0x4, [PMU_MEMORY] = 0xa
	};
	const struct pmu_access *access = event == PMU_SLOW_LOADS ? &step->load : &step->store;

	switch (event) {
	case PMU_SLOW_LOADS:
	case PMU_TIMED_STORES:
		return (struct memory_info){
			access->address, sources[access->level], pmu_latency[access->level]
		};
	case PMU_STORES:
		return (struct memory_info){ access->address, access->level == PMU_L1 };
	case PMU_LOADS ... PMU_L2_MISSES:
		return (struct memory_info){ step->load.address };
	default:
		return (struct memory_info){};
	}
}

static void fill_fixed(struct pmu *pmu, const struct pmu_counter *counter, struct record *record)
{
	static const uint8_t order[] = { R_EAX, R_EBX, R_ECX, R_EDX, R_ESI, R_EDI, R_EBP, R_ESP };
	struct memory_info memory = memory_info(&pmu->step, counter->event);

	put(record, pmu->env->eflags);
	put(record, pmu->step.next);
	for (unsigned int i = 0; i < CPU_NB_REGS; i++)
		put(record, pmu->env->regs[i < ARRAY_SIZE(order) ? order[i] : i]);
	put(record, counter->global_bit);
	put(record, memory.address);
	put(record, memory.source);
	put(record, memory.latency);
	put(record, pmu->step.pc);
	put(record, 0);
	put(record, tsc(pmu->env));
}

static void fill_adaptive(struct pmu *pmu, const struct pmu_counter *counter, struct record *record)
{
	uint64_t groups = counter->select & SELECT_ADAPTIVE ? pmu->regs.pebs_groups : 0;
	struct memory_info memory = memory_info(&pmu->step, counter->event);
	unsigned int branches = groups & GROUP_LBR ? extract64(groups, 24, 5) + 1 : 0;

	put(record, groups);
	put(record, pmu->step.pc);
	put(record, counter->global_bit);
	put(record, tsc(pmu->env));
	if (groups & GROUP_MEMORY) {
		put(record, memory.address);
		put(record, memory.source);
		/* Alder Lake has the cache's latency above the instruction's. */
		put(record, (pmu_is_hybrid(pmu) ? memory.latency << 32 : 0) | memory.latency);
		put(record, 0);
	}
	if (groups & GROUP_REGISTERS) {
		put(record, pmu->env->eflags);
		put(record, pmu->step.next);
		for (unsigned int i = 0; i < CPU_NB_REGS; i++)
			put(record, pmu->env->regs[i]);
	}
	for (unsigned int i = 0; groups & GROUP_XMM && i < 2 * CPU_NB_REGS; i++)
		put(record, pmu->env->xmm_regs[i / 2].ZMM_Q(i % 2));
	for (unsigned int age = 0; age < branches; age++) {
		put(record, pmu_lbr_youngest(pmu, age)->from);
		put(record, pmu_lbr_youngest(pmu, age)->to);
		put(record, pmu_lbr_youngest(pmu, age)->info);
	}
	record->words[0] |= record->count * sizeof(uint64_t) << 48;
}

/* A record that does not fit is lost. True once the buffer is filled to its threshold. */
bool pmu_pebs_record(struct pmu *pmu, struct pmu_counter *counter)
{
	unsigned int bit = ctz64(counter->global_bit);
	unsigned int reset = bit < 32 ? bit : DS_FIXED_RESETS + bit - 32;
	uint64_t index = ds_field(pmu, DS_PEBS_INDEX);
	struct record record = {};
	size_t size;

	if (pmu->core->adaptive)
		fill_adaptive(pmu, counter, &record);
	else
		fill_fixed(pmu, counter, &record);
	size = record.count * sizeof(uint64_t);
	counter->value += ds_field(pmu, DS_PEBS_RESET + 8 * reset) & PMU_VALUE_MASK;

	if (index + size > ds_field(pmu, DS_PEBS_MAXIMUM) ||
	    !transfer(pmu, index, record.words, size, true))
		return false;
	index += size;
	transfer(pmu, pmu->regs.ds_area + DS_PEBS_INDEX, &index, sizeof(index), true);
	if (index < ds_field(pmu, DS_PEBS_THRESHOLD))
		return false;
	pmu->regs.global_status |= STATUS_BUFFER;
	return true;
}
