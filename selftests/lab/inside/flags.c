// SPDX-License-Identifier: GPL-2.0
/* Prints the flags after a cmpxchg16b that finds its operand equal, straight after a comparison. */
#include <stdio.h>

int main(void)
{
	static unsigned __int128 operand;
	unsigned long flags, low = 0, high = 0;

	__asm__ volatile("pushf; popf; cmp $0x10000400, %%rax; lock cmpxchg16b %1; pushf; pop %0"
			 : "=r" (flags), "+m" (operand), "+a" (low), "+d" (high)
			 : "b" (0UL), "c" (0UL) : "cc", "memory");
	printf("%#lx\n", flags);
	return 0;
}
