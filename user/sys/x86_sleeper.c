// SPDX-License-Identifier: GPL-2.0
#include "sys/x86_sleeper.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sys/procfs.h"

#define NR_ARGUMENTS	6
/* From the start of glibc's struct pthread to its list of robust mutexes, and then some. */
#define ROBUST_LIST_WITHIN 1024

static bool read_file(const struct sleeper *sleeper, const char *name, char *text, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "task/%d/%s", sleeper->tid, name);
	return process_read(sleeper->pid, path, text, size) > 0;
}

/* "NUMBER ARGUMENT... SP IP", "-1 SP IP" outside a system call, or "running". */
bool sleeper_parse_syscall(const char *text, uint64_t arguments[NR_ARGUMENTS], uint64_t *sp,
			   uint64_t *ip)
{
	uint64_t words[NR_ARGUMENTS + 3];
	size_t count = 0;

	for (char *end; count < ARRAY_SIZE(words); text = end, count++) {
		words[count] = strtoull(text, &end, 0);
		if (end == text)
			break;
	}
	if (count != 3 && count != ARRAY_SIZE(words))
		return false;
	for (size_t i = 0; i < NR_ARGUMENTS; i++)
		arguments[i] = count == 3 ? 0 : words[i + 1];
	*sp = words[count - 2];
	*ip = words[count - 1];
	return true;
}

/* A line is "[<0>] NAME+0x1d3/0x2a0 [MODULE]", or just a name. One without a name has a number. */
void sleeper_parse_stack(const char *text, char names[SLEEPER_KERNEL_SIZE])
{
	size_t used = 0;

	for (const char *end; *text; text = end + !!*end) {
		size_t length;

		end = strchrnul(text, '\n');
		if (*text == '[')
			text += strcspn(text, "\n ");
		text += *text == ' ';
		length = strcspn(text, "\n +");
		if (!length || *text == '0' || used + length + 1 >= SLEEPER_KERNEL_SIZE)
			continue;
		memcpy(names + used, text, length);
		used += length;
		names[used++] = '\n';
	}
	names[used] = '\0';
}

/* False unless it is asleep or stopped. */
static bool read_switches(const struct sleeper *sleeper, uint64_t *count)
{
	PROC_LINES(lines, "/proc/%d/task/%d/status", sleeper->pid, sleeper->tid);
	bool is_asleep = false;

	*count = 0;
	while (proc_lines_next(&lines)) {
		const char *value = lines.line + strcspn(lines.line, "\t");

		if (!strncmp(lines.line, "State:\t", strlen("State:\t")))
			is_asleep = strspn(value + 1, "SDITt");
		else if (strstr(lines.line, "voluntary_ctxt_switches:\t"))
			*count += strtoull(value, NULL, 10);
	}
	return is_asleep;
}

static bool runs_32bit_program(const struct sleeper *sleeper)
{
	char head[EI_NIDENT] = "";

	read_file(sleeper, "exe", head, sizeof(head));
	return head[EI_CLASS] == ELFCLASS32;
}

static void read_registers(struct sleeper *sleeper)
{
	static const uint8_t places[2][NR_ARGUMENTS] = {
		{ SEP_REG_DI, SEP_REG_SI, SEP_REG_DX, SEP_REG_R8 + 2, SEP_REG_R8, SEP_REG_R8 + 1 },
		{ SEP_REG_BX, SEP_REG_CX, SEP_REG_DX, SEP_REG_SI, SEP_REG_DI, SEP_REG_BP },
	};
	uint64_t arguments[NR_ARGUMENTS], sp, ip;
	char text[256];

	sleeper->is_withheld = !read_file(sleeper, "syscall", text, sizeof(text));
	if (sleeper->is_withheld || !sleeper_parse_syscall(text, arguments, &sp, &ip) || !sp || !ip)
		return;
	sleeper->is_32bit = (sp | ip) <= UINT32_MAX && runs_32bit_program(sleeper);
	for (size_t i = 0; i < NR_ARGUMENTS; i++)
		sleeper->regs[places[sleeper->is_32bit][i]] = arguments[i];
	sleeper->regs[SEP_REG_SP] = sp;
	sleeper->regs[SEP_REG_IP] = ip;
	/* A result of 0 would mark a thread that clone() has just made. */
	sleeper->regs[SEP_REG_AX] = UINT64_MAX;
}

bool sleeper_read(struct sleeper *sleeper, pid_t pid, pid_t tid)
{
	char text[2 * SLEEPER_KERNEL_SIZE];

	*sleeper = (struct sleeper){ .pid = pid, .tid = tid };
	if (!read_switches(sleeper, &sleeper->nr_switches))
		return false;
	sleeper->cpu = (unsigned int)thread_stat(pid, tid, STAT_CPU);
	read_registers(sleeper);
	/* Only root has the whole stack. */
	if (read_file(sleeper, "stack", text, sizeof(text)) ||
	    read_file(sleeper, "wchan", text, sizeof(text)))
		sleeper_parse_stack(text, sleeper->kernel);
	return sleeper->regs[SEP_REG_IP] || sleeper->kernel[0];
}

bool sleeper_is_unchanged(const struct sleeper *sleeper)
{
	uint64_t count;

	return read_switches(sleeper, &count) && count == sleeper->nr_switches;
}

/*
 * /proc does not show FS. But glibc gives the kernel a list that lies in the thread's descriptor,
 * whose first and third words point to itself.
 */
uint64_t sleeper_thread_pointer(const struct sleeper *sleeper, struct process_memory *memory)
{
	uint64_t list = 0;
	size_t size;

	if (syscall(SYS_get_robust_list, sleeper->tid, &list, &size) || !list)
		return 0;
	for (uint64_t at = list & -8ULL; list - at < ROBUST_LIST_WITHIN; at -= 8) {
		if (memory_word(memory, at) == at && memory_word(memory, at + 16) == at)
			return at;
	}
	return 0;
}
