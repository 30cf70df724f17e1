// SPDX-License-Identifier: GPL-2.0
/* The walker's rules against those that they were made from, and its table against a model. */
#include <dlfcn.h>
#include <fcntl.h>

#include "lib/harness.h"

#include <link.h>

#include "record/rule_table.h"
#include "stacks/built.h"
#include "symbols/elf.h"
#include "unwind/frame.h"
#include "unwind/x86_derive.h"
#include "unwind/x86_plain.h"
#include "walk/x86_walk.h"

#define UNUSED		__attribute__((unused))
#define STACK		0x7000000000UL
#define STACK_WORDS	(1U << 17)
#define NR_KINDS	(SEP_RULE_OUTERMOST + 1)

struct sep_walk_env {
	struct unwind_frame frame;
	unsigned long agreed[NR_KINDS], different;
};

static __always_inline bool sep_walk_read(struct sep_walk_env *env, __u64 address, __u64 *value)
{
	uint64_t word = 0;
	bool found = frame_read(&env->frame, address, &word);

	*value = word;
	return found;
}

static __always_inline bool sep_walk_find_range(struct sep_walk_env *env UNUSED,
						__u64 address UNUSED,
						struct sep_code_range *range UNUSED)
{
	return false;
}

static __always_inline __u64 sep_walk_find_rule(struct sep_walk_env *env UNUSED,
						__u64 code UNUSED,
						__u32 arrival UNUSED)
{
	return 0;
}

/* Every word and register is another address in the upper half of the stack. */
static struct sep_user_stack *make_stack(void)
{
	struct sep_user_stack *copy = xcalloc(1, sizeof(*copy) + 8UL * STACK_WORDS);

	srandom(1);
	copy->size = 8 * STACK_WORDS;
	for (size_t i = 0; i < STACK_WORDS; i++)
		copy->data[i] = STACK + 8 * (STACK_WORDS / 2 + random() % (STACK_WORDS / 2));
	for (size_t reg = 0; reg < SEP_NR_REGS; reg++)
		copy->regs[reg] = STACK + 0x10000 + 0x100 * reg;
	copy->regs[SEP_REG_SP] = STACK;
	return copy;
}

static void compare_rule(struct sep_walk_env *env, const struct unwind_rule *rule)
{
	uint64_t plain = x86_plain_rule(rule);
	const uint64_t *regs = env->frame.regs;
	struct unwind_frame caller;
	struct sep_walk walk;

	sep_walk_begin(&walk, 0, regs[SEP_REG_IP], regs[SEP_REG_SP], regs[SEP_REG_BP]);
	if (rule->kind != RULE_TABLE || !sep_walk_apply(&walk, env, plain))
		return;
	if (frame_apply(&env->frame, rule, &caller) && walk.ip == caller.regs[SEP_REG_IP] &&
	    walk.sp == caller.regs[SEP_REG_SP] &&
	    (plain & SEP_RULE_LOSES_BP || walk.bp == caller.regs[SEP_REG_BP]))
		env->agreed[sep_rule_kind(plain)]++;
	else if (env->different++ < 10)
		printf("# %#lx leads elsewhere\n", plain);
}

static void compare_file(struct sep_walk_env *env, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	static struct rule_block block;
	struct unwind_table *table;
	struct image image;

	if (!image_open(&image, fd))
		return;
	table = unwind_table_open(image.elf);
	array_for_each(segment, &table->segments) {
		uint64_t end = segment->p_flags & PF_X ? segment->p_offset + segment->p_filesz : 0;

		for (uint64_t at = segment->p_offset & -(uint64_t)RULE_BLOCK_SIZE; at < end;
		     at += RULE_BLOCK_SIZE)
			for (size_t i = x86_derive_block(table, fd, at, false, &block); i--;)
				compare_rule(env, &block.rules[i]);
	}
	unwind_table_close(table);
	image_close(&image);
	close(fd);
}

static int compare_library(struct dl_phdr_info *info, size_t size UNUSED,
			   void *env)
{
	compare_file(env, info->dlpi_name);
	return 0;
}

TEST(plain_rules_find_the_same_caller)
{
	struct sep_user_stack __autofree *copy = make_stack();
	struct sep_walk_env env = {};

	frame_init(&env.frame, copy);
	/* Its assembly keeps the stack pointer on the stack. */
	ASSERT_NE(dlopen("libcrypto.so.3", RTLD_LAZY), NULL);
	dl_iterate_phdr(compare_library, &env);
	compare_file(&env, built("unframed"));
	EXPECT_EQ(env.different, 0);
	EXPECT_GT(env.agreed[SEP_RULE_SP], 1000);
	EXPECT_GT(env.agreed[SEP_RULE_BP], 100);
	EXPECT_GT(env.agreed[SEP_RULE_SAVED_SP], 0);
	EXPECT_GT(env.agreed[SEP_RULE_REALIGNED], 0);
	EXPECT_GT(env.agreed[SEP_RULE_SIGNAL], 0);
}

/* The model: pages have 1 to 4,096 rows of equal length, and calls end at every third byte. */
static uint64_t rule_of(uint64_t code)
{
	uint64_t page = code / SEP_RULE_PAGE, row = code % SEP_RULE_PAGE >> page % 13;

	return SEP_RULE(SEP_RULE_SP, 0, 8 + (page + row) % 3000 * 8);
}

static void set_page(struct rule_table *table, uint64_t start)
{
	static struct rule_page page;

	page = (struct rule_page){};
	for (uint32_t at = 0; at < SEP_RULE_PAGE; at++) {
		page.calls[at / 32] |= (uint32_t)!(at % 3) << at % 32;
		if (!at || rule_of(start + at) != rule_of(start + at - 1))
			page.rows[page.nr_rows++] = (struct rule_row){ at, rule_of(start + at) };
	}
	rule_table_set_page(table, start, &page);
}

TEST(a_table_that_overflows_forgets_but_never_errs)
{
	const uint64_t nr_pages = 12000, first = 0x123456789000;
	struct sep_rule_table __autofree *shared = xcalloc(1, sizeof(*shared));
	unsigned long found = 0, forgotten = 0;
	struct rule_table table;

	srandom(2);
	rule_table_init(&table, shared);
	for (uint64_t page = 0; page < nr_pages; page++) {
		uint64_t start = first + page * SEP_RULE_PAGE, own = start + 1;

		set_page(&table, start);
		for (int i = 0; i < 16; i++)
			rule_table_set_address(&table, random(), SEP_ARRIVAL_GUESSED, SEP_RULE_BP);
		set_page(&table, start);
		ASSERT_EQ(sep_rules_find(shared, own, SEP_ARRIVAL_EXACT), rule_of(own));
		ASSERT_EQ(sep_rules_find(shared, own, SEP_ARRIVAL_RETURN), 0);
		ASSERT_EQ(sep_rules_find(shared, start, SEP_ARRIVAL_GUESSED), 0);
		for (int i = 0; i < 16; i++) {
			uint64_t code = first + random() % ((page + 1) * SEP_RULE_PAGE);
			uint64_t rule = sep_rules_find(shared, code, code % SEP_RULE_PAGE % 3 ?
						       SEP_ARRIVAL_EXACT : SEP_ARRIVAL_RETURN);

			ASSERT_TRUE(!rule || rule == rule_of(code));
			found += !!rule;
			forgotten += !rule;
		}
	}
	EXPECT_GT(found, nr_pages);
	EXPECT_GT(forgotten, nr_pages);
	rule_table_free(&table);
}

TEST_HARNESS_MAIN
