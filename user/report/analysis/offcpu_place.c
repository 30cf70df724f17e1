// SPDX-License-Identifier: GPL-2.0
/* Chooses the frame of a wait's stack that a report names as its place. */
#include "base/patterns.h"
#include "report/analysis/offcpu_totals.h"

#define RUNTIMES \
	"libc.so* libc-* libpthread* ld-* libstdc++* libc++* [[]vdso* libgomp* libomp* libiomp* " \
	"libmpi* libopen-pal* libucp.* libucs.* libuct.* mca_*"

static bool in_runtime(const struct profile *profile, const struct stack_entry *entry)
{
	return !profile_is_script(profile, entry->function) &&
	       patterns_match(RUNTIMES, profile_function_module(profile, entry->function));
}

static bool is_unnamed_runtime(const struct profile *profile, const struct stack_entry *entry)
{
	const char *symbol = profile->functions.items[entry->function].symbol;

	return (!symbol || !*symbol || strstr(symbol, "+0x")) && in_runtime(profile, entry);
}

static bool is_called(const struct profile *profile, const struct stack_entry *entry,
		      const char *patterns)
{
	return patterns_match(patterns, profile->functions.items[entry->function].symbol ?: "");
}

static bool in_module(const struct profile *profile, const struct stack_entry *entry,
		      const char *patterns)
{
	uint32_t object = profile->functions.items[entry->function].object;

	return patterns_match(patterns, profile->objects.items[object].path);
}

static bool in_python(const struct profile *profile, const struct stack_entry *entry)
{
	return patterns_match("python3* libpython3*",
			      profile_function_module(profile, entry->function)) &&
	       !profile_is_script(profile, entry->function) && !is_called(profile, entry, "py::*");
}

static bool in_script_library(const struct profile *profile, const struct stack_entry *entry)
{
	return in_module(profile, entry, "*/lib/python3*/threading.py */lib/python3*/queue.py") ||
	       in_module(profile, entry, "*/lib/python3*/selectors.py */lib/python3*/socket.py") ||
	       in_module(profile, entry, "*/lib/python3*/ssl.py */lib/python3*/subprocess.py") ||
	       in_module(profile, entry, "*/lib/python3*/concurrent/futures/* node:*") ||
	       (in_module(profile, entry, "[[]*]") &&
		!in_module(profile, entry, "[[]default?package]")) ||
	       is_called(profile, entry, "java.* jdk.* sun.*");
}

/* The standard libraries that are part of a program: those of C++, Go, Python and Rust. */
static bool in_library(struct profile *profile, const struct stack_entry *entry)
{
	return is_called(profile, entry, "_ZNSt* _ZNKSt* _ZSt* runtime.* runtime/* syscall.*") ||
	       is_called(profile, entry, "internal/* os.* py::*/threading.py py::*/queue.py") ||
	       patterns_match("std::* <std::* core::* <core::* alloc::* <alloc::*",
			      profile_function_name(profile, entry->function));
}

static bool has_python_names(const struct profile *profile, const struct stack *stack)
{
	array_for_each(entry, &stack->entries)
		if (is_called(profile, entry, "py::*"))
			return true;
	return false;
}

/* The innermost script function outside the standard library, or else within it; or NULL. */
static const struct stack_entry *own_script(const struct profile *profile,
					    const struct stack *stack)
{
	const struct stack_entry *library = NULL;

	array_for_each(entry, &stack->entries) {
		uint32_t module = profile->locations.items[entry->location].module;

		if (!module_is_script(&profile->modules.items[module]))
			continue;
		if (!in_script_library(profile, entry))
			return entry;
		library = library ?: entry;
	}
	return library;
}

/* What the frame that knows the reason has called is only its way of waiting. */
static const struct stack_entry *first_telling(const struct profile *profile,
					       const struct stack *stack,
					       const struct wait_verdict *verdict)
{
	array_for_each(entry, &stack->entries) {
		if (verdict->is_known && entry->function == verdict->decider &&
		    !location_in_kernel(profile, entry->location))
			return entry;
	}
	return stack->entries.items;
}

const struct stack_entry *stack_own_entry(struct profile *profile, const struct stack *stack,
					  const struct wait_verdict *verdict)
{
	const struct stack_entry *first = first_telling(profile, stack, verdict);
	const struct stack_entry *end = stack->entries.items + stack->entries.count;
	const struct stack_entry *library = NULL, *user = NULL, *kernel = NULL;
	const struct stack_entry *script = own_script(profile, stack);
	bool python = has_python_names(profile, stack);

	if (script)
		return script;
	for (const struct stack_entry *entry = first; entry < end; entry++) {
		const char *symbol = profile->functions.items[entry->function].symbol;

		if (location_in_kernel(profile, entry->location)) {
			if (!kernel && symbol &&
			    !patterns_match("*schedule* *trace* perf_* sep_*", symbol))
				kernel = entry;
		} else if (!in_runtime(profile, entry)) {
			if (!in_library(profile, entry) && !(python && in_python(profile, entry)))
				return entry;
			library = library ?: entry;
		} else if (!user || (is_unnamed_runtime(profile, user) && !verdict->is_known)) {
			user = entry;
		}
	}
	return library ?: user ?: kernel ?: first;
}
