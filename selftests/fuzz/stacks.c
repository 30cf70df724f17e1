// SPDX-License-Identifier: GPL-2.0
/* The unwinder, over a mapped ELF file whose last bytes are also the registers and the stack. */
#include <elf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collect/local_host.h"
#include "fuzz/fuzz.h"
#include "record/rule_upload.h"
#include "symbols/elf.h"
#include "sys/x86_sleeper.h"
#include "unwind/x86_tail_calls.h"

#define BASE		0x10000
#define CODE		0x5000000
#define NR_WORDS	64
#define NR_STARTS	24
#define MAX_CHANGES	48
#define PID		INT32_MAX

static void map(struct machine *tasks, uint64_t start, uint64_t length, const char *path)
{
	struct sep_map *record = xcalloc(1, sizeof(*record) + 16);

	*record = (struct sep_map){
		.head = { .type = SEP_RECORD_MAP, .size = sizeof(*record) + 16, .pid = PID,
			  .tid = PID },
		.start = start,
		.length = length,
		.inode = !!path[0],
	};
	memcpy(record->path, path, strlen(path) + 1);
	machine_map(tasks, record, UINT64_MAX);
	free(record);
}

/* Each word is two bytes of the input, so that it points into the file or the stack. */
static struct sep_user_stack *make_copy(struct bytes input)
{
	size_t word = bytes_peek(input, EI_CLASS, 1) == ELFCLASS32 ? 4 : 8;
	struct sep_user_stack *copy = xcalloc(1, sizeof(*copy) + NR_WORDS * word);

	input = bytes_from(input, input.left - sizeof(uint16_t) * (SEP_NR_REGS + NR_WORDS));
	copy->flags = word == 4 ? SEP_STACK_32BIT : 0;
	copy->size = NR_WORDS * word;
	for (size_t i = 0; i < SEP_NR_REGS; i++)
		copy->regs[i] = BASE + bytes_number(&input, 2);
	for (size_t i = 0; i < NR_WORDS; i++)
		memcpy((char *)copy->data + i * word, &(uint64_t){ BASE + bytes_number(&input, 2) },
		       word);
	return copy;
}

static size_t unwind_from_several(struct rule_uploader *uploader, struct process *process,
				  struct bytes input)
{
	struct unwinder *unwinder = uploader->unwinder;
	struct sep_user_stack *copy = make_copy(input);
	size_t callers = 0;

	for (int i = 0; i < NR_STARTS; i++) {
		uint64_t ip = copy->regs[SEP_REG_IP];
		struct user_frame entry = { ip, maps_find(&process->maps, ip), false, 0 };
		bool whole = unwind_copy(unwinder, process, copy, NR_WORDS);

		callers += unwinder->entries.count > 1;
		rules_upload(uploader, process, &(struct finished_stack){
			&(struct sep_miss){ ip, ip + CODE }, unwinder->entries.items,
			unwinder->entries.count, SEP_ARRIVAL_EXACT, whole });
		unwind_copy_and_chain(unwinder, process, copy, copy->regs, SEP_NR_REGS, NR_WORDS);
		unwind_rest(unwinder, process, copy, i % 2, NR_WORDS);
		unwind_ends_chain(unwinder, process, entry);
		if (entry.mapping)
			unwind_rule_at(unwinder, process, entry.mapping, ip, ASK_HEIGHT);
		copy->regs[SEP_REG_IP] += copy->regs[SEP_REG_AX] % 64;
	}
	free(copy);
	return callers;
}

static size_t unwind_file(struct bytes input)
{
	struct sep_record who = { .pid = PID, .tid = PID };
	struct tb7_writer *writer = tb7_writer_new(fileno(stderr));
	struct sep_rule_table *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
					     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct rule_uploader uploader;
	struct unwinder unwinder;
	struct rule_table rules;
	struct resolver resolver;
	struct machine tasks;
	size_t callers;

	fuzz_mapped_fd = fuzz_file(input);
	machine_init(&tasks, writer, &local_host);
	resolver_init(&resolver, &tasks, NULL);
	unwinder_init(&unwinder, &resolver);
	rule_table_init(&rules, shared);
	rule_uploader_init(&uploader, &unwinder, &rules);
	map(&tasks, BASE, 0x8000, "/input");
	callers = unwind_from_several(&uploader, machine_sampled(&tasks, &who)->process, input);
	rule_uploader_free(&uploader);
	rule_table_free(&rules);
	munmap(shared, sizeof(*shared));
	unwinder_free(&unwinder);
	resolver_free(&resolver);
	machine_free(&tasks);
	tb7_writer_free(writer);
	close(fuzz_mapped_fd);
	return callers;
}

static void count_call(void *sum, uint64_t offset)
{
	*(uint64_t *)sum += offset;
}

static void find_tail_calls(struct bytes input)
{
	int __autoclose fd = fuzz_file(input);
	struct unwind_table *table;
	struct image image;
	uint64_t sum = 0;

	if (!image_open(&image, fd))
		return;
	table = unwind_table_open(image.elf);
	for (size_t i = 0; table && i < table->sections[0].index.count && i < NR_STARTS; i++) {
		const struct cfi *cfi = &table->sections[0];

		x86_each_tail_call(table, fd, cfi->base + (uint64_t)cfi->index.items[i].start,
				   count_call, &sum);
	}
	unwind_table_close(table);
	image_close(&image);
}

/* The file "syscall", a zero byte, and the file "stack". */
bool fuzz_sleeper(struct bytes input)
{
	char __autofree *call = fuzz_text(&input, '\0'), *stack = fuzz_text(&input, '\0');
	char __autofree *names = xmalloc(SLEEPER_KERNEL_SIZE);
	uint64_t arguments[6], sp, ip;

	sleeper_parse_stack(stack, names);
	assert(!names[0] || ends_with(names, "\n"));
	return sleeper_parse_syscall(call, arguments, &sp, &ip) && names[0];
}

/* The second time, the file has taken over the child that makes rules. */
bool fuzz_unwind(struct bytes input)
{
	size_t callers;

	fuzz_sandbox_output = (struct bytes){};
	callers = unwind_file(input);
	find_tail_calls(input);
	fuzz_sandbox_output = bytes_from(input, input.left - input.left % MAX_CHANGES);
	unwind_file(input);
	return callers;
}
