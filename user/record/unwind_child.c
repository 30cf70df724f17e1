// SPDX-License-Identifier: GPL-2.0
#include "record/unwind_child.h"

#include <unistd.h>

#include "runtime/runtime.h"
#include "symbols/elf.h"
#include "symbols/symtab.h"
#include "unwind/x86_derive.h"

#define MAX_TABLE_SIZE (256U << 20)

struct child_module {
	struct unwind_table *table;
	bool opened;
	bool foreign;	/* not ELF, as the code files of some runtimes are not */
};

static void forget_tables(struct unwind_child *child)
{
	array_for_each(module, &child->modules)
		unwind_table_close(module->table);
	child->modules.count = 0;
	child->table_size = 0;
}

void unwind_child_free(struct unwind_child *child)
{
	forget_tables(child);
	free(child->modules.items);
	free(child);
}

static void find_evaluator(struct unwind_table *table, Elf *elf)
{
	struct symtab exports;

	if (!table || !symtab_load(&exports, elf, SHT_DYNSYM))
		return;
	for (uint8_t i = 0; runtime_table[i] && !table->evaluator; i++) {
		if (runtime_table[i]->evaluator)
			table->evaluator = symtab_find(&exports, runtime_table[i]->evaluator);
		table->runtime = table->evaluator ? i + 1 : 0;
	}
}

static struct child_module open_module(int fd, struct binary_stamp stamp)
{
	struct child_module module = { .opened = fd >= 0 };
	char magic[SELFMAG];
	struct image image;

	if (pread(fd, magic, sizeof(magic), 0) != sizeof(magic))
		return module;
	module.foreign = memcmp(magic, ELFMAG, SELFMAG) != 0;
	if (image_open(&image, fd)) {
		module.table = unwind_table_open(image.elf);
		find_evaluator(module.table, image.elf);
		image_close(&image);
	}
	if (!stamp.size || binary_has_stamp(fd, stamp))
		return module;
	unwind_table_close(module.table);
	return (struct child_module){ .opened = true };
}

static struct child_module get_module(struct unwind_child *child, int fd)
{
	uint32_t row = child->request.module;
	struct child_module module;
	size_t size;

	if (row < child->modules.count && child->modules.items[row].opened)
		return child->modules.items[row];
	module = open_module(fd, child->request.stamp);
	size = module.table ? module.table->size : 0;
	if (child->table_size + size > MAX_TABLE_SIZE)
		forget_tables(child);
	child->table_size += size;
	while (child->modules.count <= row)
		*array_push(&child->modules) = (struct child_module){};
	child->modules.items[row] = module;
	return module;
}

size_t unwind_child_serve(void *context, int fd)
{
	struct unwind_child *child = context;
	struct child_module module = get_module(child, fd);
	struct unwind_rule rule = { .kind = module.foreign ? RULE_NONE : RULE_NO_FILE };
	struct rule_block *block = &child->reply.block;
	size_t count = 1;

	if (child->request.question != NR_QUESTIONS) {
		if (module.table)
			x86_derive_rule(module.table, fd, child->request.offset,
					child->request.question, &rule);
		child->reply.rule = rule;
		return sizeof(rule);
	}
	if (module.table) {
		count = x86_derive_block(module.table, fd, child->request.offset,
					 child->request.infers, block);
	} else {
		memset(block->numbers, RULE_BLOCK_CALL | 1, sizeof(block->numbers));
		block->rules[0] = rule;
	}
	return sizeof(block->numbers) + count * sizeof(rule);
}
