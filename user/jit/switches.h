/* SPDX-License-Identifier: GPL-2.0 */
/* What -jit does: the switches that make runtimes write perf maps. */
#ifndef SEP_JIT_SWITCHES_H
#define SEP_JIT_SWITCHES_H

#include <time.h>

#define PYTHON_VARIABLE	"PYTHONPERFSUPPORT"
#define PYTHON_SWITCHES	"1"
#define NODE_VARIABLE	"NODE_OPTIONS"
#define NODE_SWITCHES	"--perf-basic-prof --interpreted-frames-native-stack"
#define JAVA_VARIABLE	"JAVA_TOOL_OPTIONS"
/* Its map is written once, at exit, so no address may be used twice. */
#define JAVA_SWITCHES	"-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit " \
			"-XX:+PreserveFramePointer -XX:-MethodFlushing"

/* Adds them to this process's environment. */
void jit_switches_set(void);

/* Removes the logs that they have made Node.js leave in this folder since @start. */
void jit_switches_tidy(struct timespec start);

#endif
