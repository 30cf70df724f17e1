// SPDX-License-Identifier: GPL-2.0
#include "jit/advice.h"

#include <fnmatch.h>

#include "jit/switches.h"

#define FIRST_PYTHON 312	/* to have perf trampolines */

enum advice {
	NONE,
	OLD_PYTHON,
	NO_STACKS,
	NOT_IN_STACKS,
	NO_PYTHON_MAP,
	NO_EXIT,
	SNAPSHOT,
	NO_JAVA_MAP,
	NO_NODE_MAP,
};

static const char *const texts[] = {
	[OLD_PYTHON] =
	"Python before 3.12 cannot tell a profiler which Python function runs, so only the interpreter's own functions are named. Use 3.12 or later, with '-jit -g'.",
	[NO_STACKS] =
	"Python's functions show only in stacks. Collect with '-jit -g'.",
	[NOT_IN_STACKS] =
	"No Python function was found in a stack. Use -g, and check that Python runs without -E or -I, which make it ignore -jit.",
	[NO_PYTHON_MAP] =
	"Python wrote no perf map, so its functions have no names. Launch it with '-jit -g', or start it with "
	PYTHON_VARIABLE "=" PYTHON_SWITCHES ".",
	[NO_EXIT] =
	"The JVM wrote no perf map, so its methods have no names. It writes one when it exits normally, which must be before the collection ends; or run 'jcmd PID Compiler.perfmap' during the collection.",
	[SNAPSHOT] =
	"A JVM's own perf map lists the code of one moment. Unless it ran with -XX:-MethodFlushing, as under -jit, other methods may have had the same addresses at other times.",
	[NO_JAVA_MAP] =
	"The JVM wrote no perf map, so its methods have no names. Launch it with -jit, or run 'jcmd PID Compiler.perfmap' during the collection.",
	[NO_NODE_MAP] =
	"Node.js wrote no perf map, so its JavaScript functions have no names. Launch it with -jit, or start it with "
	NODE_SWITCHES ".",
};

struct runtime {
	unsigned long python;	/* its version, as 312 */
	bool node, java;
	bool named;
};

static void recognize(const char *path, struct runtime *runtime)
{
	const char *name = lbasename(path), *stem = name + (strncmp(name, "lib", 3) ? 0 : 3);
	char *minor;

	if (!fnmatch("python[23].[0-9]*", stem, 0)) {
		runtime->python = strtoul(stem + strlen("python"), &minor, 10) * 100;
		runtime->python += strtoul(minor + 1, NULL, 10);
	}
	runtime->node |= !strcmp(name, "node") || !strcmp(name, "nodejs") ||
			 !fnmatch("libnode.so*", name, 0);
	runtime->java |= !strcmp(name, "libjvm.so");
}

static struct runtime find_runtime(const struct profile *profile, uint32_t process)
{
	bool *generated = xcalloc(profile->modules.count, sizeof(*generated));
	const char *name = profile->processes.items[process].name;
	struct runtime runtime = { .java = !strcmp(name, "java") };

	recognize(name, &runtime);
	for (size_t i = 0; i < profile->mappings.count; i++) {
		const struct tb7_mapping *mapping = &profile->mappings.items[i];
		const struct tb7_module *module = &profile->modules.items[mapping->module];

		if (mapping->process != process)
			continue;
		generated[mapping->module] = module->kind == TB7_MODULE_JIT;
		recognize(module->path, &runtime);
	}
	for (size_t i = 0; i < profile->symbols.count; i++)
		runtime.named |= generated[profile->symbols.items[i].module];
	free(generated);
	return runtime;
}

static bool had_switches(const struct profile *profile)
{
	for (size_t i = 0; i < profile->arguments.count; i++) {
		const char *word = profile->arguments.items[i];

		if (!strcmp(word, "--"))
			break;
		if (!strcmp(word, "-jit") || !strcmp(word, "--jit"))
			return true;
	}
	return false;
}

static enum advice python_advice(const struct profile *profile, const struct runtime *runtime)
{
	if (runtime->python < FIRST_PYTHON)
		return OLD_PYTHON;
	if (!profile->run.stacks[0] || !strcmp(profile->run.stacks, "none"))
		return NO_STACKS;
	if (runtime->named)
		return NONE;
	if (had_switches(profile))
		return NOT_IN_STACKS;
	return NO_PYTHON_MAP;
}

static enum advice java_advice(const struct profile *profile, const struct runtime *runtime)
{
	if (had_switches(profile))
		return runtime->named ? NONE : NO_EXIT;
	if (runtime->named)
		return SNAPSHOT;
	return NO_JAVA_MAP;
}

static enum advice choose(const struct profile *profile, uint32_t process)
{
	struct runtime runtime = find_runtime(profile, process);

	if (runtime.java)
		return java_advice(profile, &runtime);
	if (runtime.python)
		return python_advice(profile, &runtime);
	if (runtime.node && !runtime.named && !had_switches(profile))
		return NO_NODE_MAP;
	return NONE;
}

const char *jit_advice(const struct profile *profile, uint32_t process)
{
	return texts[choose(profile, process)];
}
