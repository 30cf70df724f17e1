// SPDX-License-Identifier: GPL-2.0
/*
 * What keeps an input from reaching the machine. The linker sends sep's calls of
 * NAME to __wrap_NAME, so no path, process or program that an input names is used.
 */
#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"
#include "fuzz/fuzz.h"
#include "symbols/worker.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

struct bytes fuzz_worker_output;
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

void *__real_kallsyms_load(const char *path, uint64_t until, bool to_describe);

void *__wrap_kallsyms_load(const char *path, uint64_t until, bool to_describe)
{
	return __real_kallsyms_load("/dev/null", until, to_describe);
}

const uint32_t *__wrap_roots_foreign(void)
{
	static const uint32_t none;

	return &none;
}

bool __wrap_worker_run(struct worker *worker)
{
	size_t size = fuzz_worker_output.left;

	worker->output.items = size ? xmemdup(fuzz_worker_output.at, size, size) : NULL;
	worker->output.count = size;
	return true;
}

int __wrap_catalog_check(const char *const *dirs, struct error *err)
{
	return 0;
}

/* ASan calls this too, before it is ready to check anything. */
__attribute__((no_sanitize("address", "undefined")))
int __wrap_mkdir(const char *path, mode_t mode)
{
	errno = EEXIST;
	return -1;
}

char *__wrap_cgroup_find(const char *text, struct error *err)
{
	return xstrdup(text);
}

pid_t __wrap_target_find_pid(const char *text, struct error *err)
{
	return 0;
}

pid_t __wrap_target_find_name(const char *name, struct error *err)
{
	return 0;
}

int __wrap_collection_run(const void *request, struct error *err)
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
