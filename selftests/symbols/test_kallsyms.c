// SPDX-License-Identifier: GPL-2.0
#include "lib/harness.h"

#include <sys/mman.h>

#include "base/util.h"
#include "symbols/kallsyms.h"

/* Modules are in no order, and neither are their symbols. */
static const char listing[] =
	"0000000000000000 A fixed_percpu_data\n"
	"ffffffff81000000 T _stext\n"
	"ffffffff81000000 T first\n"
	"ffffffff81000000 t first_alias\n"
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
	fprintf(context, "%x=%s%s%s ", (unsigned int)address, symbol->owner,
		symbol->owner[0] ? ":" : "", symbol->name);
}

static const char *search(const char *text, const uint64_t *addresses, size_t count)
{
	static char result[512];
	FILE *out = fmemopen(result, sizeof(result), "w");
	int fd = memfd_create("kallsyms", MFD_CLOEXEC);
	char path[32];

	result[0] = '\0';
	dprintf(fd, "%s", text);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	kallsyms_search(path, &(struct symbol_query){ addresses, count, note, out });
	fclose(out);
	close(fd);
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

TEST_HARNESS_MAIN
