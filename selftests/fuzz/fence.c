// SPDX-License-Identifier: GPL-2.0
/*
 * What keeps an input from reaching the machine. The linker sends sep's calls of
 * NAME to __wrap_NAME, so no path or program that an input names is used.
 */
#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"
#include "fuzz/fuzz.h"
#include "sys/sandbox.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

struct bytes fuzz_sandbox_output;
int fuzz_mapped_fd = -1;

int __wrap_binary_open(const char *path)
{
	return -1;
}

int __wrap_binary_open_mapped(const void *identity, const void *mapping)
{
	return dup(fuzz_mapped_fd);
}

int __wrap_module_reopen(const void *module, const char *const *search_dirs)
{
	return -1;
}

const char *__wrap_kcore_read(void *code, const void *function)
{
	return "it is fenced off";
}

void *__real_kallsyms_load(const char *path, uint64_t until, bool to_describe);

void *__wrap_kallsyms_load(const char *path, uint64_t until, bool to_describe)
{
	return __real_kallsyms_load("/dev/null", until, to_describe);
}

uint64_t __wrap_kallsyms_address_of(const char *path, const char *name)
{
	return UINT64_C(0xffffffff81000000);
}

const uint32_t *__wrap_mount_roots_list(void)
{
	static const uint32_t none;

	return &none;
}

bool __wrap_sandbox_run(struct sandbox *sandbox)
{
	size_t size = fuzz_sandbox_output.left;

	sandbox->output.items = size ? xmemdup(fuzz_sandbox_output.at, size, size) : NULL;
	sandbox->output.count = size;
	return true;
}

/* The child's work is done here, where the fuzzer sees it. Then its reply may be tampered with. */
ssize_t __wrap_sandbox_call(struct sandbox_server *server, int fd)
{
	size_t size = server->serve(server->context, fd);
	struct bytes changes = fuzz_sandbox_output;
	uint8_t *reply = server->reply.iov_base;

	while (changes.left >= 3) {
		size_t back = bytes_number(&changes, 2) % size;

		reply[size - 1 - back] = (uint8_t)bytes_number(&changes, 1);
	}
	/* A byte that is left over changes the size. */
	return (ssize_t)(changes.left == 1 ? (size + *changes.at) % server->reply.iov_len : size);
}

int __wrap_search_dirs_check(const char *const *dirs, struct error *err)
{
	return 0;
}

/* ASan calls this too, before it is ready to check anything. */
__attribute__((no_sanitize("address", "undefined")))
int __wrap_mkdir(const char *path, mode_t mode)
{
	/* A search for a free number has to end. */
	errno = strchr(path, '7') ? EROFS : EEXIST;
	return -1;
}

char *__wrap_cgroup_find(const char *text, struct error *err)
{
	return xstrdup(text);
}

int __wrap_collect_run(const void *request, struct error *err)
{
	return 0;
}

int __wrap_signals_catch(bool of_screen, struct error *err)
{
	static int silent;

	silent = silent ?: eventfd(0, EFD_CLOEXEC);
	return silent;
}

/* NOLINTEND(misc-unused-parameters) */
