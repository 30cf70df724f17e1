// SPDX-License-Identifier: GPL-2.0
/* A function of the running kernel, with all that has been patched into it. */
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "symbols/kallsyms.h"
#include "symbols/kernel_function.h"
#include "symbols/kmodules.h"
#include "sys/procfs.h"

#define KCORE_PATH "/proc/kcore"

static bool is_running(const struct kernel_function *function)
{
	char running[BUILD_ID_SIZE];

	if (!function->build_id[0])
		return function->is_same_boot;
	kernel_build_id(function->owner[0] ? function->owner : NULL, running);
	return !strcmp(running, function->build_id);
}

/* Lists all symbols in @labels, by address. Returns that of @function, or 0. */
static uint64_t list_symbols(struct code_marks *labels, const struct kernel_function *function)
{
	PROC_LINES(lines, KALLSYMS_PATH);
	struct namesakes namesakes = {};
	struct kallsyms_line line;
	uint64_t address = 0;

	while (proc_lines_next(&lines)) {
		if (!kallsyms_parse(lines.line, &line) || !line.address)
			continue;
		code_marks_add(labels, line.address, line.name, 0);
		/* BPF programs and trampolines have owners that a result file lacks. */
		if (line.is_text && !strcmp(line.name, function->name) &&
		    (function->build_id[0] ? !strcmp(line.owner, function->owner) :
					     line.address == function->address) &&
		    namesakes_offer(&namesakes, function, line.address))
			address = line.address;
	}
	return namesakes.count == 1 ? address : 0;
}

static bool read_memory(int fd, uint64_t address, void *to, size_t size)
{
	GElf_Phdr segment;
	bool done = false;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	for (int i = 0; !done && gelf_getphdr(elf, i, &segment); i++) {
		uint64_t offset = address - segment.p_vaddr;

		done = segment.p_type == PT_LOAD && offset < segment.p_filesz &&
		       pread(fd, to, size, (off_t)(segment.p_offset + offset)) == (ssize_t)size;
	}
	elf_end(elf);
	return done;
}

/* A result file chooses the name and the size, so only a listed function's own bytes are read. */
static const char *read_function(int fd, struct function_code *code,
				 const struct kernel_function *function)
{
	uint64_t address = list_symbols(&code->labels, function), size = function->size;

	if (!code->labels.count)
		return KALLSYMS_PATH " hides its addresses (kernel.kptr_restrict)";
	if (!address)
		return "the running kernel no longer has it";
	array_for_each(label, &code->labels) {
		label->offset -= address;
		size = MIN(size, label->offset ?: size);
	}
	if (!read_memory(fd, address, array_reserve(&code->bytes, size), size))
		return KCORE_PATH " does not have it";
	code->bytes.count = size;
	return NULL;
}

const char *kcore_read(struct function_code *code, const struct kernel_function *function)
{
	int __autoclose fd = -1;
	const char *problem;

	if (!is_running(function))
		return function->build_id[0] ? "that build is not running here" :
					       "it is from another boot";
	fd = open(KCORE_PATH, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return errno == ENOENT ? "this kernel has no " KCORE_PATH :
		       geteuid() ? "only root may read " KCORE_PATH :
				   "lockdown or a container forbids " KCORE_PATH;
	problem = read_function(fd, code, function);
	if (problem)
		function_code_free(code);
	return problem;
}
