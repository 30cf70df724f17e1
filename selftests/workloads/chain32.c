// SPDX-License-Identifier: GPL-2.0
/* A 32-bit program with no C library, which spins in leaf() below middle() and _start(). */
#define SYSCALL_EXIT 1

void _start(void);

static __attribute__((noinline)) void leaf(void)
{
	__asm__ volatile("" : : "r" (__builtin_frame_address(0)));
	for (int i = 0; i < 20000000; i++)
		__asm__ volatile("");
}

static __attribute__((noinline)) void middle(void)
{
	leaf();
	__asm__ volatile("" : : "r" (__builtin_frame_address(0)));
}

void _start(void)
{
	middle();
	__asm__ volatile("int $0x80" : : "a" (SYSCALL_EXIT), "b" (0));
}
