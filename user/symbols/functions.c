// SPDX-License-Identifier: GPL-2.0
#include "symbols/functions.h"

#include <lzma.h>

#include "symbols/x86_plt.h"
#include "unwind/elf_tables.h"

#define MAX_MINI_DEBUG	(1U << 30)
#define UNPACK_STEP	(256U << 10)

/* The first source that knows an address wins. */
struct answers {
	struct symbol_query query;
	struct symbol *symbols;		/* by address; they own their names */
};

static struct symbol *answer_for(const struct answers *answers, uint64_t address)
{
	return &answers->symbols[address_rank(answers->query.addresses, answers->query.count,
					      address)];
}

static void replace(struct symbol *answer, const struct symbol *symbol)
{
	free((char *)answer->name);
	*answer = *symbol;
	answer->name = xstrdup(symbol->name);
}

static void take_symbol(void *context, uint64_t address, const struct symbol *symbol)
{
	struct symbol *answer = answer_for(context, address);

	if (!answer->name)
		replace(answer, symbol);
}

/* A symbol without a size does not reach into a function that the unwind table sets apart. */
static void add_extents(const struct image *binary, struct answers *answers)
{
	struct unwind_table *table = binary->elf ? unwind_table_open(binary->elf) : NULL;
	struct cfi_function function;

	if (!table)
		return;
	for (size_t i = 0; i < answers->query.count; i++) {
		struct symbol *answer = &answers->symbols[i];

		if ((!answer->name || answer->guessed) &&
		    unwind_table_find(table, answers->query.addresses[i], &function) &&
		    (!answer->name || answer->start < function.start))
			replace(answer, &(struct symbol){
				function.start, function.size, .name = "", .owner = "" });
	}
	unwind_table_close(table);
}

static void answers_init(struct answers *answers, const uint64_t *addresses, size_t count)
{
	answers->query = (struct symbol_query){ addresses, count, take_symbol, answers };
	answers->symbols = xcalloc(count, sizeof(*answers->symbols));
}

/* MiniDebugInfo: an ELF file in xz, with the functions that are not exported. */
static bool open_mini_debug(const struct image *binary, struct image *mini)
{
	struct bytes packed = image_bytes(binary, ".gnu_debugdata");
	lzma_stream stream = { .next_in = packed.at, .avail_in = packed.left };
	lzma_ret result;

	ARRAY(uint8_t) file = {};

	if (!packed.left)
		return false;
	result = lzma_stream_decoder(&stream, MAX_MINI_DEBUG, 0);
	while (result == LZMA_OK && file.count < MAX_MINI_DEBUG) {
		stream.next_out = array_reserve(&file, UNPACK_STEP);
		stream.avail_out = UNPACK_STEP;
		result = lzma_code(&stream, LZMA_FINISH);
		file.count = stream.total_out;
	}
	lzma_end(&stream);
	return image_open_memory(mini, file.items, result == LZMA_STREAM_END ? file.count : 0);
}

void functions_open(struct function_sources *sources)
{
	struct symtab *tables = sources->tables;
	bool full = symtab_load(tables, sources->debug->elf, SHT_SYMTAB) ||
		    symtab_load(tables, sources->binary->elf, SHT_SYMTAB);

	if (!full && open_mini_debug(sources->binary, &sources->mini)) {
		full = symtab_load(tables, sources->mini.elf, SHT_SYMTAB);
		tables[0].whole = false;
	}
	sources->full = full;
	sources->nr_tables = full;
	sources->nr_tables += symtab_load(&tables[full], sources->binary->elf, SHT_DYNSYM);
}

static void search_tables(const struct function_sources *sources, const struct symbol_query *query)
{
	for (size_t i = 0; i < sources->nr_tables; i++)
		symtab_search(&sources->tables[i], query);
}

/* A symbol without a size names the whole of the function that begins at it. */
static void label_extents(const struct function_sources *sources, struct answers *answers)
{
	uint64_t __autofree *entries = xcalloc(answers->query.count, sizeof(*entries));
	uint64_t __autofree *sorted = NULL;
	size_t count = answers->query.count;
	struct answers labels;

	for (size_t i = 0; i < count && sources->nr_tables; i++) {
		if (answers->symbols[i].name && !answers->symbols[i].name[0])
			entries[i] = answers->symbols[i].start;
		if (entries[i] && sources->vdso)
			entries[i] = x86_jump_stub_of(sources->binary, sources->tables, entries[i]);
	}
	sorted = xmemdup(entries, count * sizeof(*entries), count * sizeof(*entries));
	answers_init(&labels, sorted, addresses_sort(sorted, count));
	search_tables(sources, &labels.query);
	for (size_t i = 0; i < count; i++) {
		const struct symbol *label = answer_for(&labels, entries[i]);
		struct symbol named = answers->symbols[i];

		named.name = label->name;
		if (entries[i] && label->name && label->start == entries[i] &&
		    (label->guessed || label->start != named.start))
			replace(&answers->symbols[i], &named);
	}
	for (size_t i = 0; i < labels.query.count; i++)
		free((char *)labels.symbols[i].name);
	free(labels.symbols);
}

struct symbol *functions_search(const struct function_sources *sources, const uint64_t *addresses,
				size_t count)
{
	struct answers answers;

	answers_init(&answers, addresses, count);
	plt_search(sources->binary, sources->nr_tables ? sources->tables : NULL, &answers.query);
	if (sources->go && !sources->full)
		golang_search(sources->go, &answers.query);
	search_tables(sources, &answers.query);
	add_extents(sources->binary, &answers);
	label_extents(sources, &answers);
	return answers.symbols;
}
