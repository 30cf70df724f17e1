// SPDX-License-Identifier: GPL-2.0
/* A vmlinux or a module, and what the child that reads it sends. */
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
	struct kernel_file_request request = { &function, .wants_bytes = true, .wants_lines = true };

	sent.count = 0;
	kernel_file_parse(&request, fuzz_file(input), "input");
	/* A file that takes a sandbox over decides what it sends. */
	take_output(&function, input);
	return take_output(&function, (struct bytes){ sent.items, sent.count });
}
