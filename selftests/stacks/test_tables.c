// SPDX-License-Identifier: GPL-2.0
/* Unwind rules against libdw's, and from files that are damaged or hostile. */
#include <dwarf.h>
#include <fcntl.h>

#include "lib/harness.h"

#include <link.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "stacks/built.h"
#include "symbols/image.h"
#include "unwind/code.h"
#include "unwind/derive.h"
#include "unwind/expression.h"
#include "unwind/program.h"

#define STACK_WORDS 64

static bool is_same_cfa(const struct recipe *ours, Dwarf_Frame *frame, unsigned int word)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || !count)
		return false;
	if (ops[0].atom != DW_OP_bregx)
		return ours->kind == RECIPE_IS_EXPRESSION;
	return ours->kind == RECIPE_IN_REGISTER && ours->value == (int64_t)ops[0].number2 &&
	       ours->base == register_of_dwarf(ops[0].number, word);
}

/* libdw has the ABI's defaults too, so "undefined" and "the same" are not told apart. */
static bool is_same_recipe(const struct unwind_rule *rule, Dwarf_Frame *frame, int number,
			   unsigned int word)
{
	unsigned int reg = register_of_dwarf((uint64_t)number, word);
	struct recipe ours = {};
	Dwarf_Op memory[3], *ops;
	size_t count;

	for (unsigned int i = 0; i < rule->count; i++) {
		if (rule->recipes[i].reg == reg)
			ours = rule->recipes[i];
	}
	if (reg == SEP_NR_REGS || (reg == SEP_REG_SP && ours.kind == RECIPE_SAME))
		return true;
	if (dwarf_frame_register(frame, number, memory, &ops, &count))
		return false;
	if (!count)
		return ours.kind == RECIPE_SAME || ours.kind == RECIPE_UNDEFINED;
	if (ops != memory)
		return ours.kind == RECIPE_AT_EXPRESSION || ours.kind == RECIPE_IS_EXPRESSION;
	if (ops[0].atom == DW_OP_regx)
		return ours.kind == RECIPE_IN_REGISTER &&
		       ours.base == register_of_dwarf(ops[0].number, word);
	return ours.kind == (ops[count - 1].atom == DW_OP_stack_value ? RECIPE_IS_OFFSET :
									RECIPE_AT_OFFSET) &&
	       ours.value == (count > 1 && ops[1].atom == DW_OP_plus_uconst ?
			      (int64_t)ops[1].number : 0);
}

static bool agrees(const struct unwind_table *table, Dwarf_CFI *theirs, uint64_t address)
{
	struct cfi_function function;
	const struct cfi *cfi = unwind_table_find(table, address, &function);
	struct unwind_rule rule = {};
	Dwarf_Op memory[3], *ops;
	bool same, is_signal;
	Dwarf_Frame *frame;
	size_t count;
	int link;

	if (dwarf_cfi_addrframe(theirs, address, &frame))
		return !cfi;
	if (cfi)
		cfi_make_rule(cfi, &function, address, &rule);
	link = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	same = !dwarf_frame_register(frame, link, memory, &ops, &count) &&
	       rule.kind == (count ? RULE_TABLE : RULE_OUTERMOST) &&
	       is_signal == !!(rule.flags & RULE_SIGNAL);
	if (same && count) {
		same = is_same_cfa(&rule.cfa, frame, table->word);
		for (int number = 0; number < SEP_NR_REGS; number++)
			same &= is_same_recipe(&rule, frame, number, table->word);
	}
	free(frame);
	return same;
}

struct tally {
	unsigned long covered, different;
};

static void compare_file(const char *path, unsigned int stride, struct tally *tally)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct cfi_function function;
	struct unwind_table *table;
	struct image image;
	Dwarf_CFI *theirs;

	if (!image_open(&image, fd))
		return;
	table = unwind_table_open(image.elf);
	theirs = dwarf_getcfi_elf(image.elf);
	for (size_t i = 0; i < table->segments.count; i++) {
		const GElf_Phdr *segment = &table->segments.items[i];
		uint64_t size = segment->p_flags & PF_X ? segment->p_filesz : 0;

		for (uint64_t at = 0; at < size; at += stride) {
			uint64_t address = segment->p_vaddr + at;

			tally->covered += !!unwind_table_find(table, address, &function);
			if (!agrees(table, theirs, address) && tally->different++ < 10)
				printf("# %s differs at %#lx\n", path, address);
		}
	}
	dwarf_cfi_end(theirs);
	unwind_table_close(table);
	image_close(&image);
	close(fd);
}

static int compare_library(struct dl_phdr_info *info, size_t size __attribute__((unused)),
			   void *tally)
{
	compare_file(info->dlpi_name, 7, tally);
	return 0;
}

TEST(rules_are_those_of_libdw)
{
	struct tally libraries = {}, narrow = {};

	dl_iterate_phdr(compare_library, &libraries);
	compare_file(built("unframed32"), 1, &narrow);
	EXPECT_GT(libraries.covered, 100000);
	EXPECT_GT(narrow.covered, 100);
	EXPECT_EQ(libraries.different + narrow.different, 0);
}

/* Its words and registers point into itself, as often as not. */
static struct sep_user_stack *random_stack(unsigned int *seed)
{
	struct sep_user_stack *copy = xcalloc(1, sizeof(*copy) + STACK_WORDS * sizeof(uint64_t));

	copy->size = STACK_WORDS * sizeof(uint64_t);
	for (unsigned int i = 0; i < STACK_WORDS; i++) {
		copy->data[i] = 0x1000 + rand_r(seed) % (2 * copy->size);
		copy->regs[i % SEP_NR_REGS] = copy->data[i];
	}
	copy->regs[SEP_REG_SP] = 0x1000;
	return copy;
}

/* Asks about offsets all over the file's code. Returns how many had a rule from a table. */
static unsigned int exercise(int fd, unsigned int *seed)
{
	struct sep_user_stack *copy = random_stack(seed);
	struct unwind_table *table = NULL;
	struct unwind_frame frame, caller;
	unsigned int found = 0;
	struct image image;

	if (image_open(&image, fd))
		table = unwind_table_open(image.elf);
	image_close(&image);
	frame_init(&frame, copy);
	for (unsigned int i = 0; table && i < 60; i++) {
		struct unwind_rule rule;

		derive_rule(table, fd, 0x1000 + rand_r(seed) % 0xa00, i % NR_QUESTIONS, &rule);
		/* Half a rule would point outside itself. */
		if (rule.kind == RULE_UNREADABLE && (rule.cfa.kind != RECIPE_SAME || rule.count))
			abort();
		frame_apply(&frame, &rule, &caller);
		found += rule.kind == RULE_TABLE;
	}
	unwind_table_close(table);
	free(copy);
	return found;
}

FIXTURE(file) {
	struct image image;
	struct unwind_table *table;
	const char *bytes;
	size_t size;
	int original, fd;
	unsigned int seed;
};

FIXTURE_SETUP(file)
{
	self->original = open(built("unframed"), O_RDONLY | O_CLOEXEC);
	ASSERT_TRUE(image_open(&self->image, self->original));
	self->bytes = elf_rawfile(self->image.elf, &self->size);
	self->table = unwind_table_open(self->image.elf);
	self->fd = memfd_create("damaged", MFD_CLOEXEC);
	self->seed = 1;
	ASSERT_EQ(write(self->fd, self->bytes, self->size), (ssize_t)self->size);
}

FIXTURE_TEARDOWN(file)
{
	unwind_table_close(self->table);
	image_close(&self->image);
	close(self->original);
	close(self->fd);
}

/* In this file, addresses and offsets are equal. */
TEST_F(file, damage_is_survived)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)self->bytes;
	const struct cfi *cfi = self->table->sections;
	const uint64_t parts[][2] = {
		{ 0, header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) },
		{ header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr) },
		{ cfi->base, cfi->address - cfi->base },
		{ cfi->address, 128 },
		{ cfi->address, cfi->data.d_size },
		{ 0x1000, 0xa00 },
	};
	const unsigned int rounds = 3000;
	unsigned int found = 0;

	for (unsigned int round = 0; round < rounds; round++) {
		ASSERT_GT(pwrite(self->fd, self->bytes, self->size, 0), 0);
		for (int count = 1 + rand_r(&self->seed) % 40; count; count--) {
			size_t part = (round + count % 2 * round / 7) % ARRAY_SIZE(parts);
			uint64_t at = parts[part][0] + rand_r(&self->seed) % parts[part][1];
			uint8_t byte = rand_r(&self->seed) % 4 ? rand_r(&self->seed) : 0xff;

			ASSERT_GT(pwrite(self->fd, &byte, 1, (off_t)at), 0);
		}
		if (round % 10 == 9)
			ASSERT_EQ(ftruncate(self->fd, rand_r(&self->seed) % self->size), 0);
		found += exercise(self->fd, &self->seed);
	}
	EXPECT_GT(found, rounds);
	EXPECT_LT(found, 50 * rounds);
}

TEST_F(file, needs_no_section_headers)
{
	Elf64_Ehdr header = *(const Elf64_Ehdr *)self->bytes;
	unsigned int same_seed = self->seed, found = exercise(self->fd, &same_seed);

	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	ASSERT_GT(pwrite(self->fd, &header, sizeof(header), 0), 0);
	EXPECT_GT(found, 20);
	EXPECT_EQ(exercise(self->fd, &self->seed), found);
}

TEST_F(file, may_shrink_after_it_is_read)
{
	struct unwind_rule rule;

	ASSERT_EQ(ftruncate(self->fd, 0), 0);
	derive_rule(self->table, self->fd, self->table->entry + 4, ASK_RETURN, &rule);
	EXPECT_EQ(rule.kind, RULE_OUTERMOST);
}

TEST_F(file, huge_register_numbers_take_no_memory)
{
	const uint8_t program[] = { DW_CFA_offset_extended, 0xff, 0xff, 0xff, 0x1f, 2,
				    DW_CFA_remember_state, DW_CFA_remember_state };
	struct cfi_function function;
	struct unwind_rule rule = {};
	struct rusage usage;

	ASSERT_TRUE(cfi_find(self->table->sections, 0x1020, &function));
	function.program = (struct cursor){ program, program + sizeof(program), false };
	cfi_make_rule(self->table->sections, &function, function.start, &rule);
	EXPECT_EQ(rule.kind, RULE_TABLE);
	getrusage(RUSAGE_SELF, &usage);
	EXPECT_LT(usage.ru_maxrss, 200 << 10);
}

TEST(expressions)
{
	/* OpenSSL's: the word at %rsp + 8 + 8 * %r9, plus 8. */
	const uint8_t indexed[] = { DW_OP_breg7, 8, DW_OP_breg9, 0, DW_OP_lit8, DW_OP_mul,
				    DW_OP_plus, DW_OP_deref, DW_OP_plus_uconst, 8 };
	const uint8_t aligned[] = { DW_OP_const1s, 0xe0, DW_OP_and, DW_OP_const2u, 1, 1,
				    DW_OP_minus };
	const uint8_t endless[] = { DW_OP_lit0, DW_OP_skip, 0xfd, 0xff };
	unsigned int seed = 1, valid = 0;
	struct sep_user_stack *copy = random_stack(&seed);
	uint64_t value, cfa = 0x1234;
	struct unwind_frame frame;

	frame_init(&frame, copy);
	frame.regs[9] = 3;
	EXPECT_TRUE(expression_value(&frame, indexed, sizeof(indexed), NULL, &value));
	EXPECT_EQ(value, copy->data[4] + 8);
	frame.regs[9] = STACK_WORDS - 1;
	EXPECT_FALSE(expression_value(&frame, indexed, sizeof(indexed), NULL, &value));
	EXPECT_TRUE(expression_value(&frame, aligned, sizeof(aligned), &cfa, &value));
	EXPECT_EQ(value, 0x1220 - 0x101);
	EXPECT_FALSE(expression_value(&frame, endless, sizeof(endless), NULL, &value));

	for (unsigned int round = 0; round < 200000; round++) {
		uint8_t code[24];

		for (size_t i = 0; i < sizeof(code); i++)
			code[i] = rand_r(&seed) % (DW_OP_nop + 1);
		valid += expression_value(&frame, code, round % sizeof(code), &cfa, &value);
	}
	EXPECT_GT(valid, 1000);
	EXPECT_LT(valid, 100000);
	free(copy);
}

TEST(code_at_the_last_addresses)
{
	static const uint8_t bytes[16] = { [11] = 0xe8, 0x40 };
	const GElf_Phdr segment = { .p_vaddr = -sizeof(bytes), .p_filesz = sizeof(bytes) };
	struct code code = { .fd = memfd_create("code", 0), .segment = &segment, .word = 8 };

	ASSERT_EQ(write(code.fd, bytes, sizeof(bytes)), (ssize_t)sizeof(bytes));
	EXPECT_EQ(code_before(&code, 0), 0);
	EXPECT_EQ(code_callee(&code, 0), 0x40);
	close(code.fd);
}

TEST_HARNESS_MAIN
