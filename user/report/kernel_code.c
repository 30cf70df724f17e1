// SPDX-License-Identifier: GPL-2.0
#include "report/kernel_code.h"

#include "profile/symbolize.h"
#include "symbols/kernel_function.h"

static struct kernel_function function_of(const struct profile *profile,
					  const struct tb7_symbol *symbol)
{
	const struct tb7_module *module = &profile->modules.items[symbol->module];
	/* The kernel's own row can have functions of its modules. */
	bool is_anothers = module->kind == TB7_MODULE_KERNEL && symbol->owner[0];

	return (struct kernel_function){
		.name = symbol->name,
		.owner = symbol->owner,
		.build_id = is_anothers ? "" : module->build_id,
		.release = profile->run.kernel,
		.address = module->base + symbol->start,
		.size = symbol->size,
		.is_same_boot = profile_is_of_this_boot(profile),
	};
}

static char *explain(const struct kernel_function *function, const char *problem)
{
	if (!function->build_id[0])
		return xasprintf("%s, and it has no file with a build ID. Run the report as root, on the machine that ran it and while it is still loaded.",
				 problem);
	return xasprintf("%s, and no %s%s with its symbols and the build ID %s was found. Install the debug package of Linux %s, give a folder that has the file with -search-dir, or set DEBUGINFOD_URLS.",
			 problem, function->owner[0] ? function->owner : "vmlinux",
			 function->owner[0] ? ".ko" : "", function->build_id, function->release);
}

char *kernel_code_read(const struct view *view, const struct tb7_symbol *symbol,
		       struct function_code *code, char **path)
{
	struct search_scope scope = symbolize_scope(view->search_dirs);
	struct kernel_function function;
	const char *problem;

	if (!symbol || !symbol->name[0])
		return xstrdup("these samples are in no known function. 'sep -report summary' says why.");
	function = function_of(view->profile, symbol);
	if (function.size > FUNCTION_MAX_SIZE)
		return xasprintf("the function is over %u KiB.", FUNCTION_MAX_SIZE >> 10);
	problem = kcore_read(code, &function);
	*path = kernel_file_read(code, &function, &scope);
	code->address = function.address;
	function_code_sort(code);
	return code->bytes.count ? NULL : explain(&function, problem);
}
