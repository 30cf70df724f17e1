// SPDX-License-Identifier: GPL-2.0
/* Unwind rules against libdw's, and from files that are damaged or hostile. */
#include <dwarf.h>
#include <fcntl.h>

#include "lib/harness.h"

#include <link.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "stacks/built.h"
#include "symbols/elf.h"
#include "symbols/symtab.h"
#include "unwind/x86_derive.h"
#include "unwind/x86_decode.h"
#include "unwind/x86_frame.h"

#define STACK_WORDS 64

static bool is_same_cfa(const struct register_rule *ours, Dwarf_Frame *frame, unsigned int word)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || !count)
		return false;
	if (ops[0].atom != DW_OP_bregx)
		return ours->kind == REGISTER_IS_EXPRESSION;
	return ours->kind == REGISTER_IN_REGISTER && ours->value == (int64_t)ops[0].number2 &&
	       ours->base == x86_register_of_dwarf(ops[0].number, word);
}

/* libdw has the ABI's defaults too, so "undefined" and "the same" are not told apart. */
static bool is_same_register(const struct unwind_rule *rule, Dwarf_Frame *frame, int number,
			     unsigned int word)
{
	unsigned int reg = x86_register_of_dwarf((uint64_t)number, word);
	struct register_rule ours = {};
	Dwarf_Op memory[3], *ops;
	size_t count;

	for (unsigned int i = 0; i < rule->count; i++) {
		if (rule->registers[i].reg == reg)
			ours = rule->registers[i];
	}
	if (reg == SEP_NR_REGS || (reg == SEP_REG_SP && ours.kind == REGISTER_SAME))
		return true;
	if (dwarf_frame_register(frame, number, memory, &ops, &count))
		return false;
	if (!count)
		return ours.kind == REGISTER_SAME || ours.kind == REGISTER_UNDEFINED;
	if (ops != memory)
		return ours.kind == REGISTER_AT_EXPRESSION || ours.kind == REGISTER_IS_EXPRESSION;
	if (ops[0].atom == DW_OP_regx)
		return ours.kind == REGISTER_IN_REGISTER &&
		       ours.base == x86_register_of_dwarf(ops[0].number, word);
	return ours.kind == (ops[count - 1].atom == DW_OP_stack_value ? REGISTER_IS_OFFSET :
									REGISTER_AT_OFFSET) &&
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
			same &= is_same_register(&rule, frame, number, table->word);
	}
	free(frame);
	return same;
}

struct counts {
	unsigned long covered, different;
};

static void compare_file(const char *path, unsigned int stride, struct counts *counts)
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

			counts->covered += !!unwind_table_find(table, address, &function);
			if (!agrees(table, theirs, address) && counts->different++ < 10)
				printf("# %s differs at %#lx\n", path, address);
		}
	}
	dwarf_cfi_end(theirs);
	unwind_table_close(table);
	image_close(&image);
	close(fd);
}

static int compare_library(struct dl_phdr_info *info, size_t size __attribute__((unused)),
			   void *counts)
{
	compare_file(info->dlpi_name, 7, counts);
	return 0;
}

TEST(rules_are_those_of_libdw)
{
	struct counts libraries = {}, of_32_bits = {};

	dl_iterate_phdr(compare_library, &libraries);
	compare_file(built("unframed32"), 1, &of_32_bits);
	EXPECT_GT(libraries.covered, 100000);
	EXPECT_GT(of_32_bits.covered, 100);
	EXPECT_EQ(libraries.different + of_32_bits.different, 0);
}

static bool ends_chain(const struct unwind_rule *rule)
{
	return rule->kind == RULE_OUTERMOST || rule->flags & RULE_ENTRY;
}

/* The walk reads neither RULE_INDIRECT, nor more of an ASK_FIRST rule than where chains end. */
static bool is_same_answer(const struct unwind_rule *in_block, struct unwind_rule alone,
			   enum rule_question question)
{
	alone.flags &= ~RULE_INDIRECT;
	return question == ASK_FIRST ? ends_chain(in_block) == ends_chain(&alone) :
				       !memcmp(in_block, &alone, sizeof(alone));
}

static void compare_block(const struct unwind_table *table, int fd, uint64_t start,
			  struct counts counts[NR_QUESTIONS])
{
	static struct rule_block block;
	struct unwind_rule alone;

	x86_derive_block(table, fd, start, false, &block);
	for (uint64_t offset = start; offset < start + RULE_BLOCK_SIZE; offset++) {
		for (int question = 0; question < NR_QUESTIONS; question++) {
			unsigned int number = rule_block_number(block.numbers, offset, question);

			if (!number)
				continue;
			x86_derive_rule(table, fd, offset, question, &alone);
			counts[question].covered++;
			if (!is_same_answer(&block.rules[number - 1], alone, question) &&
			    counts[question].different++ < 10)
				printf("# question %d differs at %#lx\n", question, offset);
		}
	}
}

FIXTURE(blocks) {};
FIXTURE_SETUP(blocks) {}
FIXTURE_TEARDOWN(blocks) {}

FIXTURE_VARIANT(blocks) {
	const char *program;
	unsigned long least_bytes;
};

FIXTURE_VARIANT_ADD(blocks, with_libc_and_exceptions) { "thrower-static", 400000 };
FIXTURE_VARIANT_ADD(blocks, of_an_unaligned_segment) { "unframed-lld", 1000 };
FIXTURE_VARIANT_ADD(blocks, with_a_plt_and_a_switch) { "unframed", 1000 };
FIXTURE_VARIANT_ADD(blocks, of_32_bits) { "unframed32", 100 };

TEST_F_TIMEOUT(blocks, answer_as_single_addresses_do, 300)
{
	int fd = open(built(variant->program), O_RDONLY | O_CLOEXEC);
	struct counts counts[NR_QUESTIONS] = {};
	struct unwind_table *table;
	struct image image;

	ASSERT_TRUE(image_open(&image, fd));
	table = unwind_table_open(image.elf);
	for (off_t start = 0; start < lseek(fd, 0, SEEK_END); start += RULE_BLOCK_SIZE)
		compare_block(table, fd, (uint64_t)start, counts);
	for (int question = 0; question < NR_QUESTIONS; question++)
		EXPECT_EQ(counts[question].different, 0);
	EXPECT_GT(counts[ASK_EXACT].covered, variant->least_bytes);
	EXPECT_GT(counts[ASK_RETURN].covered, variant->least_bytes / 100);
	unwind_table_close(table);
	image_close(&image);
	close(fd);
}

/* test_steps checks that such rules are right. */
TEST(blocks_can_cover_code_without_tables)
{
	int fd = open(built("unframed-musl-static"), O_RDONLY | O_CLOEXEC);
	size_t inferred[2] = {};
	static struct rule_block block;
	struct unwind_table *table;
	struct image image;

	ASSERT_TRUE(image_open(&image, fd));
	table = unwind_table_open(image.elf);
	for (int infers = 0; infers < 2; infers++) {
		x86_derive_block(table, fd, 2 * (uint64_t)RULE_BLOCK_SIZE, infers, &block);
		for (uint64_t at = 0; at < RULE_BLOCK_SIZE; at++) {
			unsigned int number = rule_block_number(block.numbers, at, ASK_EXACT);

			inferred[infers] += number && block.rules[number - 1].kind == RULE_INFERRED;
		}
	}
	EXPECT_EQ(inferred[false], 0);
	EXPECT_GT(inferred[true], RULE_BLOCK_SIZE * 9 / 10);
	unwind_table_close(table);
	image_close(&image);
	close(fd);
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
static unsigned int exercise(int fd, const GElf_Phdr *text, unsigned int *seed)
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

		x86_derive_rule(table, fd, text->p_offset + rand_r(seed) % text->p_filesz,
				i % NR_QUESTIONS, &rule);
		/* Half a rule would point outside itself. */
		if (rule.kind == RULE_UNREADABLE && (rule.cfa.kind != REGISTER_SAME || rule.count))
			abort();
		frame_apply(&frame, &rule, &caller);
		found += rule.kind == RULE_TABLE;
	}
	if (table)
		x86_derive_block(table, fd, text->p_offset & -RULE_BLOCK_SIZE, true,
				 &(struct rule_block){});
	unwind_table_close(table);
	free(copy);
	return found;
}

FIXTURE(file) {
	struct image image;
	struct unwind_table *table;
	const GElf_Phdr *text;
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
	self->text = unwind_table_segment(self->table, self->table->entry);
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
		{ self->text->p_offset, self->text->p_filesz },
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
		found += exercise(self->fd, self->text, &self->seed);
	}
	EXPECT_GT(found, rounds);
	EXPECT_LT(found, 50 * rounds);
}

TEST_F(file, needs_no_section_headers)
{
	Elf64_Ehdr header = *(const Elf64_Ehdr *)self->bytes;
	unsigned int same_seed = self->seed, found = exercise(self->fd, self->text, &same_seed);

	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	ASSERT_GT(pwrite(self->fd, &header, sizeof(header), 0), 0);
	EXPECT_GT(found, 20);
	EXPECT_EQ(exercise(self->fd, self->text, &self->seed), found);
}

TEST_F(file, may_shrink_after_it_is_read)
{
	struct unwind_rule rule;

	ASSERT_EQ(ftruncate(self->fd, 0), 0);
	x86_derive_rule(self->table, self->fd, self->table->entry + 4, ASK_RETURN, &rule);
	EXPECT_EQ(rule.kind, RULE_OUTERMOST);
}

TEST_F(file, huge_register_numbers_take_no_memory)
{
	const uint8_t program[] = { DW_CFA_offset_extended, 0xff, 0xff, 0xff, 0x1f, 2,
				    DW_CFA_remember_state, DW_CFA_remember_state };
	struct cfi_function function;
	struct unwind_rule rule = {};
	struct rusage usage;

	ASSERT_TRUE(cfi_find(self->table->sections, self->text->p_vaddr + 0x20, &function));
	function.program = (struct bytes){ program, sizeof(program) };
	cfi_make_rule(self->table->sections, &function, function.start, &rule);
	EXPECT_EQ(rule.kind, RULE_TABLE);
	getrusage(RUSAGE_SELF, &usage);
	EXPECT_LT(usage.ru_maxrss, 200 << 10);
}

static uint64_t address_of(Elf *elf, const char *name)
{
	struct symtab symtab;

	return symtab_load(&symtab, elf, SHT_SYMTAB) ? symtab_find(&symtab, name) : 0;
}

TEST_F(file, only_a_function_that_loads_the_stack_pointer_switches)
{
	const uint64_t call_end = 8;
	struct unwind_rule rule;

	x86_derive_rule(self->table, self->fd, address_of(self->image.elf, "on_stack") + call_end,
			ASK_RETURN, &rule);
	EXPECT_TRUE(x86_is_pointer_rule(&rule, 8));
	EXPECT_EQ(rule.flags, RULE_SWITCHES | RULE_INDIRECT);
	x86_derive_rule(self->table, self->fd, address_of(self->image.elf, "framed") + call_end,
			ASK_EXACT, &rule);
	EXPECT_TRUE(x86_is_pointer_rule(&rule, 8));
	EXPECT_EQ(rule.flags, 0);
}

/* The second entry of the PLT jumps, pushes its number from byte 6 to byte 10, and jumps. */
TEST_F(file, the_plt_has_plain_rules)
{
	struct unwind_rule rule;

	for (uint64_t at = 0; at < 16; at++) {
		x86_derive_rule(self->table, self->fd, self->text->p_offset + 0x40 + at, ASK_EXACT,
				&rule);
		EXPECT_EQ(rule.cfa.kind, REGISTER_IN_REGISTER);
		EXPECT_EQ(rule.cfa.value, at < 11 ? 8 : 16);
	}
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
	EXPECT_TRUE(frame_evaluate(&frame, indexed, sizeof(indexed), NULL, &value));
	EXPECT_EQ(value, copy->data[4] + 8);
	frame.regs[9] = STACK_WORDS - 1;
	EXPECT_FALSE(frame_evaluate(&frame, indexed, sizeof(indexed), NULL, &value));
	EXPECT_TRUE(frame_evaluate(&frame, aligned, sizeof(aligned), &cfa, &value));
	EXPECT_EQ(value, 0x1220 - 0x101);
	EXPECT_FALSE(frame_evaluate(&frame, endless, sizeof(endless), NULL, &value));

	for (unsigned int round = 0; round < 200000; round++) {
		uint8_t code[24];

		for (size_t i = 0; i < sizeof(code); i++)
			code[i] = rand_r(&seed) % (DW_OP_nop + 1);
		valid += frame_evaluate(&frame, code, round % sizeof(code), &cfa, &value);
	}
	EXPECT_GT(valid, 1000);
	EXPECT_LT(valid, 100000);
	free(copy);
}

/* Every ModRM byte after the opcode 0xff, and every base in a SIB byte. */
TEST(indirect_calls_are_those_of_zydis)
{
	uint8_t bytes[32] = { [8] = 0xff };
	const GElf_Phdr segment = { .p_filesz = sizeof(bytes) };
	int fd = memfd_create("code", 0);
	unsigned int calls = 0;

	for (unsigned int i = 0; i < 2 << 11; i++) {
		struct x86_code code = { .fd = fd, .segment = &segment, .word = i >> 11 ? 4 : 8 };
		struct x86_instruction call;
		bool is_call;

		bytes[9] = (uint8_t)i;
		bytes[10] = i >> 8 & 7;
		ASSERT_GT(pwrite(fd, bytes, sizeof(bytes), 0), 0);
		is_call = x86_decode(&code, 8, &call) && call.head.mnemonic == ZYDIS_MNEMONIC_CALL;
		calls += is_call;
		for (unsigned int size = 2; size <= 7; size++)
			ASSERT_EQ(is_call && call.head.length == size,
				  x86_flags_before(&code, 8 + size) == RULE_INDIRECT);
	}
	EXPECT_EQ(calls, 2 * 8 * (32 + 24));
	close(fd);
}

TEST(code_at_the_last_addresses)
{
	static const uint8_t bytes[16] = { [11] = 0xe8, 0x40 };
	const GElf_Phdr segment = { .p_vaddr = -sizeof(bytes), .p_filesz = sizeof(bytes) };
	struct x86_code code = { .fd = memfd_create("code", 0), .segment = &segment, .word = 8 };

	ASSERT_EQ(write(code.fd, bytes, sizeof(bytes)), (ssize_t)sizeof(bytes));
	EXPECT_EQ(x86_flags_before(&code, 0), 0);
	EXPECT_EQ(x86_callee(&code, 0), 0x40);
	close(code.fd);
}

TEST_HARNESS_MAIN
