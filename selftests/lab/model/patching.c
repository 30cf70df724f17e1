// SPDX-License-Identifier: GPL-2.0
/*
 * Lets one CPU patch code that another is running, as Linux does for every static key and probe.
 *
 * QEMU 7.2 drops a page's translations before a store to it, and nothing stops another thread from
 * translating the old bytes meanwhile. That translation stays for good, and the kernel dies of an
 * int3 that is no longer there. So both sides look again: the translator once its block is
 * published, which catches a store that came before that, and the writer once it has stored.
 */
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/exec-all.h"
#include "patching.h"

#define ADDRESS_BITS 48

static __thread uint8_t original[TARGET_PAGE_SIZE];

static size_t rest_of_page(const void *code)
{
	return TARGET_PAGE_SIZE - (uintptr_t)code % TARGET_PAGE_SIZE;
}

/* @code is NULL outside RAM, where a block is never published. */
void patching_before_translation(const void *code)
{
	if (code)
		memcpy(original, code, rest_of_page(code));
}

void patching_after_publication(TranslationBlock *block, const void *code)
{
	smp_mb(); /* publish, then read; the writer stores, then takes the page's lock to look */
	if (memcmp(original, code, MIN(block->size, rest_of_page(code))))
		tb_phys_invalidate(block, -1);
}

static void after_store(CPUState *cpu, run_on_cpu_data data)
{
	ram_addr_t address = extract64(data.target_ptr, 0, ADDRESS_BITS);

	tb_invalidate_phys_range(address, address + (data.target_ptr >> ADDRESS_BITS));
}

/*
 * The second look costs a trip out of the generated code. It is spared while only firmware
 * and the decompressor run, which keep their data among their code.
 */
void patching_before_store(CPUState *cpu, ram_addr_t address, unsigned int size)
{
	if (qemu_tcg_mttcg_enabled() && X86_CPU(cpu)->env.lstar)
		async_run_on_cpu(cpu, after_store,
				 RUN_ON_CPU_TARGET_PTR(address | (uint64_t)size << ADDRESS_BITS));
}
