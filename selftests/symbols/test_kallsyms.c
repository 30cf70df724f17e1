// SPDX-License-Identifier: GPL-2.0
#include "lib/harness.h"

#include <sys/mman.h>

#include "base/util.h"
#include "symbols/kallsyms.h"
#include "symbols/label.h"

/* Modules are in no order, and neither are their symbols. */
static const char listing[] =
	"0000000000000000 A fixed_percpu_data\n"
	"ffffffff81000000 T _stext\n"
	"ffffffff81000000 T first\n"
	"ffffffff81000000 t __first\n"
	"ffffffff81000100 t second\n"
	"ffffffff81003000 W weak\n"
	"ffffffff81003100 T _etext\n"
	"ffffffff82000000 D some_data\n"
	"ffffffffc0005200 t b_last\t[b]\n"
	"ffffffffc0005000 t b_first\t[b]\n"
	"not a symbol\n"
	"ffffffffc0001000 t a_only\t[a]\n";

static void note(void *context, uint64_t address, const struct symbol *symbol)
{
	char *label = label_of_symbol(symbol);

	fprintf(context, "%x=%s%s%s ", (unsigned int)address, symbol->owner,
		symbol->owner[0] ? ":" : "", label);
	free(label);
}

static struct kallsyms *load(const char *text, bool to_describe)
{
	int fd = memfd_create("kallsyms", MFD_CLOEXEC);
	struct kallsyms *list;
	char path[32];

	dprintf(fd, "%s", text);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	list = kallsyms_load(path, UINT64_MAX, to_describe);
	close(fd);
	return list;
}

static const char *search(const char *text, const uint64_t *addresses, size_t count)
{
	static char result[512];
	FILE *out = fmemopen(result, sizeof(result), "w");
	struct kallsyms *list = load(text, false);

	result[0] = '\0';
	kallsyms_search(list, &(struct symbol_query){ addresses, count, note, out });
	kallsyms_free(list);
	fclose(out);
	return result;
}

TEST(functions_reach_to_the_next_symbol)
{
	static const uint64_t addresses[] = {
		0xffffffff80ffffff, 0xffffffff81000000, 0xffffffff810000ff, 0xffffffff81000100,
		0xffffffff81002fff, 0xffffffff81003000, 0xffffffff81003100, 0xffffffff82000001,
	};

	EXPECT_STREQ("81000000=first 810000ff=first 81000100=second 81002fff=second 81003000=weak ",
		     search(listing, addresses, ARRAY_SIZE(addresses)));
}

TEST(a_function_far_from_the_next_symbol_is_named_alone)
{
	EXPECT_STREQ("81002fff=second ", search(listing, &(uint64_t){ 0xffffffff81002fff }, 1));
}

TEST(code_between_modules_belongs_to_neither)
{
	static const uint64_t addresses[] = {
		0xffffffffc0001fff, 0xffffffffc0002000, 0xffffffffc00051ff, 0xffffffffc0005200,
		0xffffffffc0006000,
	};

	EXPECT_STREQ("c0001fff=a:a_only c00051ff=b:b_first c0005200=b:b_last ",
		     search(listing, addresses, ARRAY_SIZE(addresses)));
}

TEST(hidden_addresses_name_nothing)
{
	static const uint64_t addresses[] = { 0, 0xffffffff81000000 };

	EXPECT_STREQ("", search("0000000000000000 T first\n0000000000000000 T second\n", addresses,
				ARRAY_SIZE(addresses)));
}

static const char crowded[] =
	"ffffffff81000000 T __sched_text_start\n"
	"ffffffff81000000 t lone\n"
	"ffffffff81000100 t show\n"
	"ffffffff810001f0 t __pfx_one\n"
	"ffffffff81000200 t one\n"
	"ffffffff81000200 t two\n"
	"ffffffff81000300 t __do_sys_sync\n"
	"ffffffff81000300 T __ia32_sys_sync\n"
	"ffffffff81000300 T __x64_sys_sync\n"
	"ffffffff81000400 T memcpy\n"
	"ffffffff81000400 T copy_of_another_name\n"
	"ffffffff81000500 t show\n"
	"ffffffff81000600 T _etext\n";

TEST(folded_functions_and_namesakes_are_told_from_aliases)
{
	static const uint64_t addresses[] = {
		0xffffffff81000000, 0xffffffff81000100, 0xffffffff81000200, 0xffffffff81000300,
		0xffffffff81000400, 0xffffffff81000500,
	};

	EXPECT_STREQ("81000000=lone 81000100=show (after lone) 81000200=one | two 81000300=__do_sys_sync 81000400=memcpy 81000500=show (after copy_of_another_name) ",
		     search(crowded, addresses, ARRAY_SIZE(addresses)));
}

/* As for a function that the driver has named. */
static const char *describe(const char *name, const char *next)
{
	static char result[512];
	struct symbol symbol = { 0xffffffff81234000, 16, name, .owner = "" };
	char *hidden = xstrdup(crowded), *label;
	struct kallsyms *list;

	for (char *line = hidden; *line; line = strchr(line, '\n') + 1)
		memset(line, '0', 16);
	list = load(hidden, true);
	free(hidden);
	kallsyms_describe(list, &symbol, next);
	label = label_of_symbol(&symbol);
	snprintf(result, sizeof(result), "%s", label);
	free(label);
	kallsyms_free(list);
	return result;
}

TEST(where_addresses_are_hidden_the_next_symbol_places_a_function)
{
	EXPECT_STREQ("one | two", describe("one", "__do_sys_sync"));
	EXPECT_STREQ("__do_sys_sync", describe("__do_sys_sync", "memcpy"));
	EXPECT_STREQ("show (after lone)", describe("show", "__pfx_one"));
	EXPECT_STREQ("show (after copy_of_another_name)", describe("show", "_etext"));
	EXPECT_STREQ("show", describe("show", NULL));
}

TEST_HARNESS_MAIN
