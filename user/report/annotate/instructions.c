// SPDX-License-Identifier: GPL-2.0
/* Lists the instructions of each copy of a function, with their samples. */
#include <sys/param.h>

#include "profile/generated_code.h"
#include "profile/symbolize.h"
#include "report/annotate/annotation.h"
#include "report/annotate/x86_disassembly.h"
#include "report/kernel_code.h"
#include "symbols/label.h"

/* The listing at hand, and the hits that are left for it, by offset. */
struct lister {
	struct annotation *annotation;
	struct listing listing;
	struct hit *hit, *end;
	struct disassembly *code;	/* NULL if only the sampled addresses are known */
	bool was_patched;		/* so a sample can be within an instruction */
};

/* Equal for rows of one build: a file has a module row for each address it was mapped at. */
static int compare_builds(const struct tb7_module *a, const struct tb7_module *b)
{
	if (a->build_id[0] || b->build_id[0])
		return strcmp(a->build_id, b->build_id);
	return compare_u64(a->inode, b->inode) ?: compare_u64(a->mtime, b->mtime) ?:
	       compare_u64(a->base, b->base);
}

static uint64_t kernel_start(const struct hit *hit)
{
	return module_in_kernel(hit->module) && hit->symbol ? hit->symbol->start : 0;
}

/* One build of the kernel has a function at another page in each boot. */
static uint64_t kernel_identity(const struct hit *hit)
{
	return hit->module->build_id[0] ? kernel_start(hit) % 4096 : kernel_start(hit);
}

static int compare_copies(const struct hit *a, const struct hit *b)
{
	if (a->code || b->code)
		return compare_u64(a->code, b->code);
	return compare_builds(a->module, b->module) ?:
	       compare_u64(kernel_identity(a), kernel_identity(b));
}

static int compare_hits(const void *left, const void *right)
{
	const struct hit *a = left, *b = right;

	return compare_copies(a, b) ?: compare_u64(a->offset, b->offset);
}

static void warn_no_code(struct lister *lister, const char *problem)
{
	struct annotation *annotation = lister->annotation;

	if (annotation->nr_codes_missed++ < MAX_WARNINGS)
		view_warn(annotation->view, "no_binary", "cannot show the instructions of %s: %s",
			  lister->hit->module->path, problem);
}

/* Adds the instruction at @offset with its hits, and returns its size. */
static size_t add_instruction(struct lister *lister, uint64_t offset, uint64_t room)
{
	struct annotated_row *row = array_push(&lister->listing.rows);
	struct instruction instruction = { .size = 1 };
	size_t span;

	if (lister->code)
		instruction = disassembly_decode(lister->code, offset, room);
	else
		instruction.address =
			lister->hit->module->base + kernel_start(lister->hit) + offset;
	*row = (struct annotated_row){
		.instruction = true, .file = "", .address = instruction.address, .offset = offset,
		.text = profile_keep(lister->annotation->view->profile, instruction.text),
		.target = instruction.target,
	};
	span = lister->was_patched ? instruction.size : 1;
	for (; lister->hit < lister->end && lister->hit->offset - offset < span; lister->hit++) {
		row->file = lister->hit->line.file;
		row->line = lister->hit->line.number;
		row->amount += lister->hit->amount;
	}
	lister->listing.amount += row->amount;
	return instruction.size;
}

/* A sample marks the start of an instruction, so no unsampled one may reach past it. */
static void add_range(struct lister *lister, uint64_t offset, uint64_t end)
{
	while (offset < end) {
		uint64_t next = lister->hit < lister->end && !lister->was_patched ?
				MIN(lister->hit->offset, end) : end;

		offset = MIN(offset, next);
		offset += add_instruction(lister, offset, next - offset ?: UINT64_MAX);
	}
}

static void add_sampled(struct lister *lister)
{
	while (lister->hit < lister->end)
		add_instruction(lister, lister->hit->offset, UINT64_MAX);
}

static void name_operand(struct lister *lister, struct annotated_row *row, const char *name)
{
	struct view *view = lister->annotation->view;

	row->text = profile_adopt(view->profile,
				  xasprintf("%s <%s>", row->text, view_name(view, name)));
}

/* Adds source lines to unsampled instructions, and names to call targets, from the binary. */
static void complete_from_file(struct lister *lister, const struct tb7_module *module)
{
	struct view *view = lister->annotation->view;
	struct annotated_rows *rows = &lister->listing.rows;
	uint64_t __autofree *offsets = xcalloc(2 * rows->count, sizeof(*offsets));
	struct profile *profile = view->profile;
	struct lookup lookup;
	size_t count;

	for (size_t i = 0; i < rows->count; i++) {
		offsets[2 * i] = rows->items[i].offset;
		offsets[2 * i + 1] = rows->items[i].target;
	}
	count = addresses_sort(offsets, 2 * rows->count);
	symbolize_addresses(&lookup, profile, (uint32_t)(module - profile->modules.items), offsets,
			    count, view->search_dirs, false);
	array_for_each(row, rows) {
		const struct lookup_answer *own =
			&lookup.answers[address_rank(offsets, count, row->offset)];
		const struct symbol *target =
			&lookup.answers[address_rank(offsets, count, row->target)].symbol;

		if (own->nr_lines && !row->amount) {
			size_t line = own->line + (profile->inlined ? own->nr_lines - 1 : 0);

			row->file = profile_keep(profile, lookup.lines.items[line].file);
			row->line = lookup.lines.items[line].number;
		}
		if (row->target && target->start == row->target && target->name &&
		    target->name[0]) {
			char __autofree *name = label_of_symbol(target);

			name_operand(lister, row, name);
		}
	}
	lookup_free(&lookup);
}

static void list_file(struct lister *lister)
{
	const struct tb7_module *module = lister->hit->module;
	struct disassembly code;
	const char *problem =
		disassembly_open(&code, module, lister->annotation->view->search_dirs);

	if (problem)
		warn_no_code(lister, problem);
	lister->code = problem ? NULL : &code;
	while (lister->hit < lister->end) {
		const struct tb7_symbol *symbol = lister->hit->symbol;

		if (!problem && symbol && symbol->size <= FUNCTION_MAX_SIZE &&
		    symbol->start + symbol->size > symbol->start)
			add_range(lister, symbol->start, symbol->start + symbol->size);
		else
			add_instruction(lister, lister->hit->offset, UINT64_MAX);
	}
	if (!problem)
		complete_from_file(lister, module);
	disassembly_close(&code);
	lister->code = NULL;
}

/* The symbol that the instruction from @offset to @end calls or is relocated to, or NULL. */
static const char *operand_of(const struct function_code *code, uint64_t offset, uint64_t end,
			      uint64_t target)
{
	const struct code_mark *mark = code_marks_find(&code->relocations, end - 1);

	if (mark && mark->offset >= offset)
		return mark->text;
	mark = target ? code_marks_find(&code->labels, target) : NULL;
	return mark && mark->offset == target ? mark->text : NULL;
}

/* The hits' offsets count from its start. Those past its end get rows without a text. */
static void list_code(struct lister *lister, const struct function_code *code)
{
	struct profile *profile = lister->annotation->view->profile;
	struct annotated_rows *rows = &lister->listing.rows;
	struct disassembly disassembly;

	disassembly_open_code(&disassembly, code);
	lister->code = &disassembly;
	add_range(lister, 0, code->bytes.count);
	for (size_t i = 0; i < rows->count; i++) {
		struct annotated_row *row = &rows->items[i];
		const struct code_mark *line = code_marks_find(&code->lines, row->offset);
		uint64_t end = i + 1 < rows->count ? row[1].offset : code->bytes.count;
		const char *operand = operand_of(code, row->offset, end, row->target);

		if (line && !row->file[0]) {
			row->file = profile_keep(profile, line->text);
			row->line = line->number;
		}
		if (operand)
			name_operand(lister, row, operand);
	}
	add_sampled(lister);
	lister->code = NULL;
}

static void list_generated(struct lister *lister)
{
	struct function_code __cleanup(function_code_free) code = {};

	generated_code_read(&code, lister->annotation->view->profile, lister->hit->code);
	lister->listing.origin = "as generated during the run";
	list_code(lister, &code);
}

static void list_unkept(struct lister *lister)
{
	if (lister->hit->symbol)
		warn_no_code(lister,
			     "some of this generated code was not kept. That takes 10 samples in it, and either a jitdump or a process that sep may read and that lives on for a second. Collect for longer, as root, with -jit.");
	else
		warn_no_code(lister,
			     "no perf map or jitdump describes this code. Have its runtime write one.");
	add_sampled(lister);
}

static void list_kernel(struct lister *lister)
{
	struct function_code __cleanup(function_code_free) code = {};
	struct profile *profile = lister->annotation->view->profile;
	char __autofree *path = NULL;
	char __autofree *problem =
		kernel_code_read(lister->annotation->view, lister->hit->symbol, &code, &path);

	for (struct hit *hit = lister->hit; hit < lister->end; hit++) {
		const struct code_mark *line = code_marks_find(&code.lines, hit->offset);

		if (line) {
			hit->line.file = profile_keep(profile, line->text);
			hit->line.number = line->number;
		}
	}
	if (problem) {
		warn_no_code(lister, problem);
		add_sampled(lister);
		return;
	}
	lister->listing.origin = !path ? "from the running kernel" : profile_adopt(profile,
		xasprintf("from %s, without what the kernel patches in", path));
	lister->was_patched = true;
	list_code(lister, &code);
}

static void list_copy(struct lister *lister)
{
	const struct tb7_module *module = lister->hit->module;

	if (lister->hit->code)
		list_generated(lister);
	else if (module_in_kernel(module))
		list_kernel(lister);
	else if (module->kind == TB7_MODULE_JIT)
		list_unkept(lister);
	else if (module->kind != TB7_MODULE_SCRIPT)
		list_file(lister);
}

static int compare_listings(const void *left, const void *right)
{
	const struct listing *a = left, *b = right;

	return compare_u64(b->amount, a->amount) ?:
	       compare_u64(a->rows.items->address, b->rows.items->address);
}

void annotate_instructions(struct annotation *annotation)
{
	struct hit *hit = annotation->hits.items, *end = hit + annotation->hits.count;

	array_for_each(each, &annotation->hits)
		each->offset -= each->code ? 0 : kernel_start(each);
	array_sort(hit, annotation->hits.count, sizeof(*hit), compare_hits);
	while (hit && hit < end) {
		struct lister lister = { annotation, .hit = hit };

		while (hit < end && !compare_copies(lister.hit, hit))
			hit++;
		lister.end = hit;
		list_copy(&lister);
		if (lister.listing.rows.count)
			*array_push(&annotation->listings) = lister.listing;
	}
	array_sort(annotation->listings.items, annotation->listings.count, sizeof(struct listing),
		   compare_listings);
}
