// SPDX-License-Identifier: GPL-2.0
/* CPython 3.12 and later can call each function through a trampoline, named in a perf map. */
#include <fnmatch.h>

#include "runtime/runtime.h"
#include "unwind/x86_frame.h"

#define VARIABLE		"PYTHONPERFSUPPORT"
#define FIRST_WITH_TRAMPOLINES	312

#define TOO_OLD \
	"Python before 3.12 cannot tell a profiler which Python function runs, so only the interpreter's own functions are named. Use 3.12 or later, with '-jit -g'."
#define NO_STACKS \
	"Python's functions show only in stacks. Collect with '-jit -g'."
#define NOT_IN_STACKS \
	"No Python function was found in a stack. Use -g, and check that Python runs without -E or -I, which make it ignore -jit."
#define NO_MAP \
	"Python wrote no perf map, so its functions have no names. Launch it with '-jit -g', or start it with "

static char *launch_value(const char *own)
{
	return xstrdup(*own ? own : "1");
}

/* 312 for "python3.12" or "libpython3.12.so". */
static unsigned long recognize(const char *name)
{
	unsigned long major;
	char *dot;

	name += strncmp(name, "lib", 3) ? 0 : 3;
	if (fnmatch("python[23].[0-9]*", name, 0))
		return 0;
	major = strtoul(name + strlen("python"), &dot, 10);
	return 100 * major + strtoul(dot + 1, NULL, 10);
}

static const char *hint(const struct runtime_usage *usage)
{
	if (usage->version < FIRST_WITH_TRAMPOLINES)
		return TOO_OLD;
	if (!usage->has_stacks)
		return NO_STACKS;
	if (usage->has_symbols)
		return NULL;
	if (usage->had_switches)
		return NOT_IN_STACKS;
	return NO_MAP VARIABLE "=1.";
}

const struct runtime_ops cpython_runtime = {
	.name = "Python 3.12+",
	.variable = VARIABLE,
	.switches = "1",
	.launch_value = launch_value,
	.evaluator = "_PyEval_EvalFrameDefault",
	.step = x86_step_from_trampoline,
	.recognize = recognize,
	.hint = hint,
	.precedence = 1,
};
