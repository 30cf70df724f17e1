// SPDX-License-Identifier: GPL-2.0
/* The JVM writes its perf map only once, at exit, so it must not use an address twice. */
#include "runtime/runtime.h"

#define LIBRARY		"libjvm.so"
#define SWITCHES	"-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit " \
			"-XX:+PreserveFramePointer -XX:-MethodFlushing"

#define NO_EXIT \
	"The JVM wrote no perf map, so its methods have no names. It writes one when it exits normally, which must be before the collection ends; or run 'jcmd PID Compiler.perfmap' during the collection."
#define STALE_MAP \
	"A JVM's own perf map lists the code of one moment. Unless it ran with -XX:-MethodFlushing, as under -jit, other methods may have had the same addresses at other times."
#define NO_MAP \
	"The JVM wrote no perf map, so its methods have no names. Launch it with -jit, or run 'jcmd PID Compiler.perfmap' during the collection."

/* A JVM before 17 lacks one of the switches, and would refuse to start. */
static char *launch_value(const char *own)
{
	return concat("-XX:+IgnoreUnrecognizedVMOptions " SWITCHES, *own ? " " : NULL, own, NULL);
}

static unsigned long recognize(const char *name)
{
	return !strcmp(name, "java") || !strcmp(name, LIBRARY);
}

static const char *hint(const struct runtime_usage *usage)
{
	if (usage->had_switches && usage->has_symbols)
		return NULL;
	if (usage->had_switches)
		return NO_EXIT;
	if (usage->has_symbols)
		return STALE_MAP;
	return NO_MAP;
}

const struct runtime_ops hotspot_runtime = {
	.name = "Java 17+",
	.variable = "JAVA_TOOL_OPTIONS",
	.switches = SWITCHES,
	.launch_value = launch_value,
	.jit_library = LIBRARY,
	.recognize = recognize,
	.hint = hint,
	.frame_pointer_hint = "Run the JVM with -XX:+PreserveFramePointer, or launch it with -jit.",
	.precedence = 2,
};
