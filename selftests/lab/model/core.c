// SPDX-License-Identifier: GPL-2.0
/*
 * Counting and interrupts.
 *
 * Generated code keeps two totals, of instructions and of branches, and calls helper_pmu_due()
 * before a block once the first has reached pmu_due[] for the block's context. No event occurs
 * more than once a slot, so the nearest overflow bounds how long the model may look away.
 * Every context but the current one is due at once, which is how a change of ring is seen.
 *
 * A core with more events than those runs slower code while its PMU is in use: see pipeline.c.
 */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "model.h"
#include "exec/exec-all.h"
#include "exec/helper-proto.h"
#include "hw/i386/apic.h"
#include "hw/i386/apic_internal.h"
#include "tcg/helper-tcg.h"

#define KERNEL_CONTEXTS	(BIT(0) | BIT(PMU_CONTEXT_GUEST))
#define USER_CONTEXTS	(KERNEL_CONTEXTS << PMU_CONTEXT_USER)

#define MISC_ENABLE_NO_BTS BIT_ULL(11)

/* The lab's own: a write raises the interrupt of a full Intel PT buffer. */
#define TRACE_INTERRUPT_MSR 0x4c414280

struct pmu_config pmu_config;

static struct pmu_counter *counters_end(struct pmu *pmu)
{
	return pmu->regs.counters + pmu->core->general + pmu->core->fixed;
}

static struct pmu_counter *firmware_counter(struct pmu *pmu)
{
	return pmu_config.firmware ? &pmu->regs.counters[pmu->core->general - 1] : NULL;
}

static bool is_counting(const struct pmu *pmu, const struct pmu_counter *counter)
{
	if (pmu->regs.global_status & STATUS_FROZEN)
		return false;
	return counter->contexts & BIT(pmu->context) && pmu->regs.global_ctrl & counter->global_bit;
}

/* For the threshold, a cycle has one event or none; for slot events, all slots or none. */
static uint64_t increment(const struct pmu *pmu, const struct pmu_counter *counter)
{
	uint64_t cycles = pmu->pending[PMU_CYCLES], events = pmu->pending[counter->event];
	unsigned int at_once = 1;
	bool met;

	if (!counter->threshold)
		return events;
	if (counter->event >= PMU_RETIRING_SLOTS && counter->event <= PMU_DISPATCHED_SLOTS)
		at_once = pmu->core->width;
	met = counter->select & SELECT_EQUAL ? at_once == counter->threshold :
					       at_once >= counter->threshold;
	events = met ? MIN(events / at_once, cycles) : 0;
	return counter->select & SELECT_INV ? cycles - events : events;
}

/* Where later cores have the fixed counters' bits, Skylake has those that turn on load latency. */
static bool is_precise(const struct pmu *pmu, const struct pmu_counter *counter)
{
	uint64_t capable = pmu->core->adaptive ? UINT64_MAX : UINT32_MAX;

	return pmu->regs.pebs_enable & capable & counter->global_bit;
}

static void overflow(struct pmu *pmu, struct pmu_counter *counter)
{
	bool interrupts = counter->select & SELECT_INT;

	counter->value -= BIT_ULL(PMU_WIDTH);
	pmu->stats[MIN(PMU_STAT_CYCLES + counter->event, PMU_STAT_OTHER)] += interrupts;
	if (is_precise(pmu, counter)) {
		pmu->stats[PMU_STAT_PRECISE]++;
		interrupts |= pmu_pebs_record(pmu, counter);
	} else {
		pmu->regs.global_status |= counter->global_bit;
	}
	if (interrupts && !pmu_config.no_interrupt && !counter->interrupt_at)
		counter->interrupt_at = pmu->instructions + pmu_config.late;
}

static void complete_pending(struct pmu *pmu)
{
	uint64_t instructions = pmu->env->pmu_instructions - pmu->instructions;
	uint64_t *occurred = pmu->pending;

	occurred[PMU_INSTRUCTIONS] = instructions;
	occurred[PMU_BRANCHES] = pmu->env->pmu_branches - pmu->branches;
	occurred[PMU_CYCLES] += instructions;
	occurred[PMU_REF_CYCLES] = occurred[PMU_CYCLES];
	occurred[PMU_SLOTS] = occurred[PMU_CYCLES] * pmu->core->width;
	occurred[PMU_RETIRING_SLOTS] = instructions * pmu->core->width;
	occurred[PMU_ISSUED_SLOTS] += occurred[PMU_RETIRING_SLOTS];
	occurred[PMU_DISPATCHED_SLOTS] = occurred[PMU_RETIRING_SLOTS] + occurred[PMU_WASTED_SLOTS];
	pmu->instructions = pmu->env->pmu_instructions;
	pmu->branches = pmu->env->pmu_branches;
}

static void count(struct pmu *pmu)
{
	struct pmu_counter *slots = pmu_slots_counter(pmu);

	complete_pending(pmu);
	for (struct pmu_counter *c = pmu->regs.counters; c < counters_end(pmu); c++) {
		if (!is_counting(pmu, c))
			continue;
		c->value += increment(pmu, c);
		while (c->value > PMU_VALUE_MASK)
			overflow(pmu, c);
	}
	if (slots && is_counting(pmu, slots))
		for (unsigned int i = 0; i < ARRAY_SIZE(pmu->regs.metrics); i++)
			pmu->regs.metrics[i] += pmu->pending[PMU_RETIRING_SLOTS + i];
	memset(pmu->pending, 0, sizeof(pmu->pending));
	pmu->context = pmu_context(pmu->env->hflags);
}

uint32_t *pmu_lvtpc(struct pmu *pmu)
{
	return &APIC_COMMON(env_archcpu(pmu->env)->apic_state)->lvt[APIC_LVT_PERFORM];
}

static void interrupt(struct pmu *pmu)
{
	bool locked = qemu_mutex_iothread_locked();
	CPUState *cpu = env_cpu(pmu->env);
	uint32_t could_do_io = cpu->can_do_io;

	if (pmu->stats[PMU_STAT_INTERRUPTS] >= pmu_config.interrupts)
		return;
	pmu_lbr_freeze(pmu);
	if (*pmu_lvtpc(pmu) & APIC_LVT_MASKED) {
		pmu->stats[PMU_STAT_DROPPED]++;
		return;
	}
	pmu->stats[PMU_STAT_INTERRUPTS]++;
	if (pmu_config.freeze)
		pmu->regs.global_status |= STATUS_FROZEN;

	if (!locked)
		qemu_mutex_lock_iothread();
	cpu->can_do_io = 1;	/* -icount insists; no clock is read */
	apic_deliver_pmi(env_archcpu(pmu->env)->apic_state);
	cpu->can_do_io = could_do_io;
	if (pmu_config.vendor->masks_lvtpc)
		*pmu_lvtpc(pmu) |= APIC_LVT_MASKED;
	if (!locked)
		qemu_mutex_unlock_iothread();
}

/* Interrupts that arrive together are one. */
static void deliver(struct pmu *pmu, uint64_t until)
{
	bool arrived = false;

	for (struct pmu_counter *c = pmu->regs.counters; c < counters_end(pmu); c++) {
		if (c->interrupt_at && c->interrupt_at <= until) {
			c->interrupt_at = 0;
			arrived = true;
		}
	}
	if (arrived)
		interrupt(pmu);
}

static void set_due(struct pmu *pmu)
{
	uint64_t due = UINT64_MAX;

	for (struct pmu_counter *c = pmu->regs.counters; c < counters_end(pmu); c++) {
		uint64_t left = BIT_ULL(PMU_WIDTH) - c->value;

		if (is_counting(pmu, c))
			due = MIN(due, pmu->instructions + DIV_ROUND_UP(left, pmu->core->width));
		if (c->interrupt_at)
			due = MIN(due, c->interrupt_at);
	}
	for (unsigned int context = 0; context < PMU_CONTEXTS; context++)
		pmu->env->pmu_due[context] = context == pmu->context ? due : 0;
}

void pmu_count(struct pmu *pmu)
{
	count(pmu);
	set_due(pmu);
}

void pmu_update(struct pmu *pmu)
{
	count(pmu);
	deliver(pmu, pmu->instructions);
	set_due(pmu);
}

void pmu_update_before_block(struct pmu *pmu, uintptr_t retaddr)
{
	uint64_t before = pmu->stats[PMU_STAT_INTERRUPTS];

	pmu_update(pmu);
	/* Take it before this block, not after. */
	if (pmu->stats[PMU_STAT_INTERRUPTS] != before)
		cpu_loop_exit_restore(env_cpu(pmu->env), retaddr);
}

void helper_pmu_due(CPUX86State *env)
{
	pmu_update_before_block(env->pmu, GETPC());
}

/* Instructions stop in a halt, but an interrupt that is on its way still arrives. */
void pmu_halt(CPUX86State *env)
{
	count(env->pmu);
	deliver(env->pmu, UINT64_MAX);
	set_due(env->pmu);
}

static void interrupt_now(struct pmu *pmu)
{
	count(pmu);
	interrupt(pmu);
	set_due(pmu);
}

/* Linux unmasks last on Intel's big cores, whose unacknowledged causes can interrupt again. */
void pmu_lvt_written(CPUX86State *env, unsigned int index, uint32_t old)
{
	struct pmu *pmu = env->pmu;
	uint64_t causes = STATUS_TRACE | STATUS_BUFFER;

	if (!pmu_config.reassert || index != APIC_LVT_PERFORM ||
	    !(old & ~*pmu_lvtpc(pmu) & APIC_LVT_MASKED))
		return;
	for (struct pmu_counter *c = pmu->regs.counters; c < counters_end(pmu); c++)
		if (c->select & SELECT_INT && !c->interrupt_at)
			causes |= c->global_bit;
	if (pmu->regs.global_status & causes)
		interrupt_now(pmu);
}

static void program(struct pmu *pmu, struct pmu_counter *counter, uint64_t select)
{
	counter->select = select;
	counter->contexts = (select & SELECT_OS ? KERNEL_CONTEXTS : 0) |
			    (select & SELECT_USR ? USER_CONTEXTS : 0);
	counter->threshold = extract64(select, 24, 8);
	pmu_config.vendor->decode(pmu, counter);
	if (!(select & SELECT_EN) || counter->event == PMU_NEVER || pmu_config.dead)
		counter->contexts = 0;
}

void pmu_set_select(struct pmu *pmu, struct pmu_counter *counter, uint64_t select)
{
	pmu->stats[PMU_STAT_FIRMWARE_WRITES] += counter == firmware_counter(pmu);
	program(pmu, counter, select);
}

void pmu_set_value(struct pmu *pmu, struct pmu_counter *counter, uint64_t value)
{
	pmu->stats[PMU_STAT_FIRMWARE_WRITES] += counter == firmware_counter(pmu);
	counter->value = value & PMU_VALUE_MASK;
}

void pmu_reset(CPUX86State *env)
{
	static const struct pmu_core absent;
	struct pmu *pmu = env->pmu ?: g_new0(struct pmu, 1);

	QEMU_BUILD_BUG_ON(ARRAY_SIZE(env->pmu_due) != PMU_CONTEXTS);
	env->pmu = pmu;
	pmu->env = env;
	pmu->core = pmu_config.vendor ? pmu_config.vendor->core(env_cpu(env)->cpu_index) : &absent;
	if (pmu_has_debug_store())
		env->msr_ia32_misc_enable |= MISC_ENABLE_NO_BTS;
	pmu->regs = (struct pmu_registers){ .global_ctrl = BIT_ULL(pmu->core->general) - 1 };
	for (unsigned int i = 0; i < pmu->core->general; i++)
		pmu->regs.counters[i].global_bit = BIT_ULL(i);
	for (unsigned int i = 0; i < pmu->core->fixed; i++)
		pmu->regs.counters[pmu->core->general + i].global_bit = BIT_ULL(32 + i);
	count(pmu);
	if (pmu_config.firmware)
		program(pmu, firmware_counter(pmu),
			pmu_config.vendor->cycles_select | SELECT_USR | SELECT_OS | SELECT_EN);
	set_due(pmu);
}

void pmu_cpuid(CPUX86State *env, uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx)
{
	struct pmu_cpuid id = { *eax, *ebx, *ecx, *edx };

	if (!pmu_config.vendor)
		return;
	pmu_config.vendor->cpuid(env->pmu, env->regs[R_EAX], &id);
	*eax = id.eax;
	*ebx = id.ebx;
	*ecx = id.ecx;
	*edx = id.edx;
}

/* Either vendor's: the other's registers are missing, and so they fault. */
static bool is_pmu_msr(uint32_t msr)
{
	return pmu_intel_claims(msr) || pmu_amd_claims(msr);
}

static bool begin_access(struct pmu *pmu)
{
	pmu->stats[PMU_STAT_ACCESSES]++;
	pmu_update(pmu);
	return pmu_config.vendor;
}

static void set_result(CPUX86State *env, uint64_t value)
{
	env->regs[R_EAX] = (uint32_t)value;
	env->regs[R_EDX] = value >> 32;
}

bool pmu_rdmsr(CPUX86State *env, uintptr_t retaddr)
{
	uint32_t msr = env->regs[R_ECX];
	uint64_t value;

	if (msr - PMU_STAT_MSR < PMU_STATS)
		value = env->pmu->stats[msr - PMU_STAT_MSR];
	else if (!is_pmu_msr(msr))
		return false;
	else if (!begin_access(env->pmu) || !pmu_config.vendor->read(env->pmu, msr, &value))
		raise_exception_ra(env, EXCP0D_GPF, retaddr);
	set_result(env, value);
	return true;
}

/* A block ends at wrmsr, so the next one is looked up with the new flag. */
static void choose_code(struct pmu *pmu)
{
	bool in_use = pmu_lbr_enabled(pmu);

	for (struct pmu_counter *c = pmu->regs.counters; c < counters_end(pmu); c++)
		in_use |= c->contexts;
	pmu->env->hflags &= ~HF_PMU_MASK;
	if (pmu->core->events && in_use)
		pmu->env->hflags |= HF_PMU_MASK;
}

bool pmu_wrmsr(CPUX86State *env, uint64_t value, uintptr_t retaddr)
{
	uint32_t msr = env->regs[R_ECX];

	if (msr == TRACE_INTERRUPT_MSR && pmu_config.vendor == &pmu_intel) {
		env->pmu->regs.global_status |= STATUS_TRACE;
		interrupt_now(env->pmu);
		return true;
	}
	if (!is_pmu_msr(msr))
		return false;
	if (!begin_access(env->pmu) || pmu_config.faulting ||
	    !pmu_config.vendor->write(env->pmu, msr, value))
		raise_exception_ra(env, EXCP0D_GPF, retaddr);
	set_due(env->pmu);
	choose_code(env->pmu);
	return true;
}

void pmu_rdpmc(CPUX86State *env, uintptr_t retaddr)
{
	uint64_t value;

	if (!begin_access(env->pmu) || pmu_config.faulting ||
	    !pmu_config.vendor->rdpmc(env->pmu, env->regs[R_ECX], &value))
		raise_exception_ra(env, EXCP0D_GPF, retaddr);
	set_result(env, value);
}
