// SPDX-License-Identifier: GPL-2.0
#include "sys/host.h"

#include <cpuid.h>

#include "base/util.h"

#define CPUID_HYPERVISOR	(1U << 31)	/* leaf 1, ECX */
#define CPUID_BRAND		0x80000002

/* Not from /proc/cpuinfo: opening that can wait for every CPU's frequency. */
static void read_brand(char brand[49])
{
	unsigned int words[13] = {};
	const char *text = (const char *)words;
	size_t length;

	for (size_t i = 0; i < 12; i += 4)
		__get_cpuid(CPUID_BRAND + (unsigned int)i / 4, &words[i], &words[i + 1],
			    &words[i + 2], &words[i + 3]);
	text += strspn(text, " ");
	length = strlen(text);
	while (length && text[length - 1] == ' ')
		length--;
	*(char *)mempcpy(brand, text, length) = '\0';
}

static const char *vector_isa(void)
{
	return __builtin_cpu_supports("avx512f") ? "AVX-512" :
	       __builtin_cpu_supports("avx2") ? "AVX2" :
	       __builtin_cpu_supports("avx") ? "AVX" :
	       __builtin_cpu_supports("sse4.1") ? "SSE4" : "SSE2";
}

void host_describe(struct host *host)
{
	*host = (struct host){ .vector_isa = vector_isa() };
	uname(&host->names);
	read_brand(host->cpu);
	read_text("/proc/sys/kernel/random/boot_id", host->boot_id, sizeof(host->boot_id));
}

bool host_is_virtual(void)
{
	unsigned int eax, ebx, ecx, edx;

	return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & CPUID_HYPERVISOR;
}
