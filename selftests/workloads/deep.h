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

#define CALL_LEAF(leaf, argument) ((leaf)(argument))

LEVEL(deep_29, CALL_LEAF) LEVEL(deep_28, deep_29) LEVEL(deep_27, deep_28)
LEVEL(deep_26, deep_27) LEVEL(deep_25, deep_26) LEVEL(deep_24, deep_25)
LEVEL(deep_23, deep_24) LEVEL(deep_22, deep_23) LEVEL(deep_21, deep_22)
LEVEL(deep_20, deep_21) LEVEL(deep_19, deep_20) LEVEL(deep_18, deep_19)
LEVEL(deep_17, deep_18) LEVEL(deep_16, deep_17) LEVEL(deep_15, deep_16)
LEVEL(deep_14, deep_15) LEVEL(deep_13, deep_14) LEVEL(deep_12, deep_13)
LEVEL(deep_11, deep_12) LEVEL(deep_10, deep_11) LEVEL(deep_9, deep_10)
LEVEL(deep_8, deep_9) LEVEL(deep_7, deep_8) LEVEL(deep_6, deep_7)
LEVEL(deep_5, deep_6) LEVEL(deep_4, deep_5) LEVEL(deep_3, deep_4)
LEVEL(deep_2, deep_3) LEVEL(deep_1, deep_2) LEVEL(call_deep, deep_1)

#endif
