// SPDX-License-Identifier: GPL-2.0
/* A vmlinux or a module, and what the child that reads it sends. */
#include <sys/resource.h>

#include "fuzz/fuzz.h"
#include "symbols/kernel_function.h"

static ARRAY(uint8_t) sent;

void __wrap_sandbox_send(const void *data, size_t size)
{
	memcpy(array_reserve(&sent, size), data, size);
	sent.count += size;
}

void __wrap_sandbox_flush(void)
{
}

static bool take_output(const struct kernel_function *function, struct bytes output)
{
	struct function_code __cleanup(function_code_free) code = {};
	char __autofree *path = NULL;

	fuzz_sandbox_output = output;
	path = kernel_file_read(&code, function, &(struct search_scope){});
	fuzz_sandbox_output = (struct bytes){};
	function_code_sort(&code);
	assert(code.bytes.count <= function->size);
	return path && code_marks_find(&code.lines, 1);
}

bool fuzz_vmlinux(struct bytes input)
{
	const struct kernel_function function = { "outer", "", "5e905e90", "", .size = 64 };
	struct kernel_file_request request = { &function, NULL, true, true, false };
	int fd = fuzz_file(input);
	struct rlimit usual;

	/* libdw opens the files that DWARF names. As in a sandbox, it cannot. */
	if (getrlimit(RLIMIT_NOFILE, &usual) ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, usual.rlim_max }))
		abort();
	sent.count = 0;
	kernel_file_parse(&request, fd, "input");
	setrlimit(RLIMIT_NOFILE, &usual);
	/* A file that takes a sandbox over decides what it sends. */
	take_output(&function, input);
	return take_output(&function, (struct bytes){ sent.items, sent.count });
}
