// SPDX-License-Identifier: GPL-2.0
/* A program to optimise from a profile: often() is called 15 times for each call of seldom(). */

static __attribute__((noinline)) void often(unsigned int value)
{
	asm volatile("" : : "r"(value));
}

static __attribute__((noinline)) void seldom(unsigned int value)
{
	asm volatile("" : : "r"(~value));
}

int main(void)
{
	for (unsigned int i = 0; i < 6000000; i++) {
		if (i % 16)
			often(i);
		else
			seldom(i);
	}
	return 0;
}
