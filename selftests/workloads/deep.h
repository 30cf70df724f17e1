/* SPDX-License-Identifier: GPL-2.0 */
/*
 * call_deep() runs a leaf below 30 different functions of 640 bytes of stack each. From main(),
 * with the C library's two functions and _start, that makes 35 frames and 19 KB.
 */
#ifndef SEP_SELFTESTS_WORKLOADS_DEEP_H
#define SEP_SELFTESTS_WORKLOADS_DEEP_H

#define LEVEL(name, callee)							\
	static __attribute__((noinline)) void name(void (*leaf)(long), long argument)	\
	{									\
		char locals[624];						\
										\
		callee(leaf, argument);						\
		__asm__ volatile("" : : "r" (locals));				\
	}

#define FIVE_LEVELS(name, callee)						\
	LEVEL(name##_4, callee) LEVEL(name##_3, name##_4) LEVEL(name##_2, name##_3)	\
	LEVEL(name##_1, name##_2) LEVEL(name, name##_1)

#define CALL_LEAF(leaf, argument) (leaf)(argument)

FIVE_LEVELS(deep_e, CALL_LEAF)
FIVE_LEVELS(deep_d, deep_e)
FIVE_LEVELS(deep_c, deep_d)
FIVE_LEVELS(deep_b, deep_c)
FIVE_LEVELS(deep_a, deep_b)
FIVE_LEVELS(call_deep, deep_a)

#endif
