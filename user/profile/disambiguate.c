// SPDX-License-Identifier: GPL-2.0
/* Gives different labels to different functions of one name in one object. */
#include "profile/functions.h"

#include <inttypes.h>

#include "symbols/label.h"
#include "symbols/mangling.h"

/* Relocating the kernel or a module leaves the bits of an address below these unchanged. */
#define KERNEL_ALIGNMENT	(UINT64_C(2) << 20)
#define MODULE_ALIGNMENT	UINT64_C(4096)

static char *joined(const char *first, const char *second)
{
	return concat(first, first[0] && second[0] ? ", " : "", second, NULL);
}

static char *qualify_rust(const struct profile_function *function, enum label_detail detail)
{
	const char *hash = symbol_rust_hash(function->symbol);

	if (!hash)
		return xstrdup(detail == DETAIL_ALL ? function->symbol : function->origin);
	if (detail == DETAIL_ORIGIN && function->origin[0])
		return xstrdup(function->origin);
	return xstrndup(hash, detail == DETAIL_ALL ? 1 + RUST_HASH_DIGITS : RUST_HASH_SHOWN);
}

/* The origin of an inlined function is "PATH:LINE". */
static char *qualify_inlined(const struct profile_function *function, enum label_detail detail)
{
	const char *name = lbasename(function->origin);

	if (detail == DETAIL_ORIGIN)
		return xstrndup(name, strcspn(name, ":"));
	if (detail == DETAIL_VARIANT)
		return joined(name, symbol_variant(function->symbol));
	return joined(function->origin,
		      symbol_is_mangled(function->symbol) ? function->symbol : "");
}

static char *qualify(const struct profile_function *function, enum label_detail detail)
{
	const char *origin = function->origin;

	if (detail == DETAIL_NONE)
		return xstrdup("");
	if (symbol_is_rust(function->symbol))
		return qualify_rust(function, detail);
	if (function->host)
		return qualify_inlined(function, detail);
	if (detail == DETAIL_ORIGIN)
		return xstrdup(origin);
	return joined(origin, detail == DETAIL_ALL ? function->symbol :
						     symbol_variant(function->symbol));
}

/* The origin of a script's function is "PATH:LINE". */
static char *script_label(const struct profile_function *function, enum label_detail detail)
{
	if (detail == DETAIL_NONE || !function->origin[0])
		return xstrdup(function->symbol);
	return xasprintf("%s (%s)", function->symbol,
			 detail == DETAIL_ALL ? function->origin : lbasename(function->origin));
}

char *function_label_with(const struct profile_function *function, enum label_detail detail)
{
	char __autofree *qualifier = NULL;

	if (function->is_script)
		return script_label(function, detail);
	qualifier = qualify(function, detail);
	return label_of_symbol(&(struct symbol){
		.name = function->symbol,
		.is_ambiguous = true,
		.nr_others = function->nr_others,
		.origin = qualifier,
		.others = function->others,
	});
}

/* One body of code: a row of symbols. */
struct body {
	const struct tb7_symbol *symbol;
	const struct tb7_module *module;
	const char *file;	/* the base name of its first line's source file, or "" */
	uint64_t offset;	/* of that line */
};

static int compare_names(const struct body *a, const struct body *b)
{
	return strcmp(a->symbol->name, b->symbol->name) ?:
	       strcmp(a->symbol->origin, b->symbol->origin) ?:
	       strcmp(a->symbol->owner, b->symbol->owner) ?:
	       strcmp(a->module->path, b->module->path);
}

/* Equal for modules of the same build, in which equal offsets are the same code. */
static int compare_builds(const struct body *a, const struct body *b)
{
	const struct tb7_module *first = a->module, *second = b->module;

	if (module_in_kernel(first) || module_in_kernel(second))
		return compare_u64(a->symbol->module, b->symbol->module);
	return strcmp(first->build_id, second->build_id) ?:
	       compare_u64(first->size, second->size) ?:
	       (first->build_id[0] ? 0 : compare_u64(first->mtime, second->mtime));
}

static uint64_t end_of(const struct body *body)
{
	return body->symbol->start + body->symbol->size;
}

static int compare_bodies(const void *left, const void *right)
{
	const struct body *a = left, *b = right;

	return compare_names(a, b) ?: compare_builds(a, b) ?:
	       compare_u64(a->symbol->start, b->symbol->start);
}

/* Whether two rows are one function: a nested symbol splits it into rows with the same end. */
static bool are_one(const struct body *a, const struct body *b)
{
	return !compare_builds(a, b) &&
	       (a->symbol->start == b->symbol->start || end_of(a) == end_of(b));
}

/* JIT code, PLT stubs, and functions of headers, the vdso and Rust may have several bodies. */
static bool has_one_body(const struct body *body)
{
	const char *name = body->symbol->name;

	return (body->module->kind == TB7_MODULE_FILE || module_in_kernel(body->module)) &&
	       !(body->symbol->flags & TB7_SYMBOL_COPY) &&
	       body->symbol->size && name[0] > ' ' && !ends_with(name, "@plt") &&
	       !symbol_is_rust(name) && strncmp(name, "bpf_prog_", strlen("bpf_prog_")) != 0;
}

static bool has_several(const struct body *first, const struct body *end)
{
	for (const struct body *body = first + 1; body < end; body++) {
		if (!compare_builds(body - 1, body) && !are_one(body - 1, body))
			return true;
	}
	return false;
}

static int compare_files(const void *left, const void *right)
{
	const struct body *a = left, *b = right;

	return strcmp(a->file, b->file) ?: compare_bodies(a, b);
}

/* Whether every function has a source file, and no two share one. It may reorder the bodies. */
static bool differ_by_file(struct body *first, struct body *end)
{
	for (const struct body *body = first; body < end; body++) {
		if (!body->file[0] || body->symbol->origin[0] ||
		    (body > first && are_one(body - 1, body) &&
		     strcmp(body[-1].file, body->file) != 0))
			return false;
	}
	array_sort(first, (size_t)(end - first), sizeof(*first), compare_files);
	for (const struct body *body = first + 1; body < end; body++) {
		if (!strcmp(body[-1].file, body->file) && has_several(body - 1, body + 1)) {
			array_sort(first, (size_t)(end - first), sizeof(*first), compare_bodies);
			return false;
		}
	}
	return true;
}

static const char *origin_by_offset(struct profile *profile, const struct body *body)
{
	const char *origin = body->symbol->origin;
	uint64_t offset = body->symbol->start;

	if (module_in_kernel(body->module))
		offset %= body->symbol->owner[0] ? MODULE_ALIGNMENT : KERNEL_ALIGNMENT;
	return profile_adopt(profile, xasprintf("%s%sat 0x%" PRIx64, origin, origin[0] ? ", " : "",
						offset));
}

static void infer_origins(struct profile *profile, struct body *first, struct body *end,
			  const char **origins)
{
	bool by_file = differ_by_file(first, end);
	const char *origin = NULL;

	for (const struct body *body = first; body < end; body++) {
		if (by_file)
			origin = body->file;
		else if (body == first || !are_one(body - 1, body))
			origin = origin_by_offset(profile, body);
		origins[body->symbol - profile->symbols.items] = origin;
	}
}

static void find_files(const struct profile *profile, struct body *bodies)
{
	array_for_each(location, &profile->locations) {
		const struct tb7_symbol *symbol = !location->nr_lines ? NULL :
			profile_symbol_at(profile, location->module, location->offset);
		struct body *body = symbol ? &bodies[symbol - profile->symbols.items] : NULL;

		if (body && location->offset < body->offset) {
			body->offset = location->offset;
			body->file = lbasename(profile->lines.items[location->line].file);
		}
	}
}

const char **functions_infer_origins(struct profile *profile)
{
	size_t count = 0, nr_symbols = profile->symbols.count;
	const char **origins = xcalloc(nr_symbols, sizeof(*origins));
	struct body __autofree *bodies = xcalloc(nr_symbols, sizeof(*bodies));

	for (size_t i = 0; i < nr_symbols; i++) {
		const struct tb7_symbol *symbol = &profile->symbols.items[i];

		bodies[i] = (struct body){ symbol, &profile->modules.items[symbol->module], "",
					   UINT64_MAX };
	}
	find_files(profile, bodies);
	for (size_t i = 0; i < nr_symbols; i++) {
		if (has_one_body(&bodies[i]))
			bodies[count++] = bodies[i];
	}
	array_sort(bodies, count, sizeof(*bodies), compare_bodies);
	for (struct body *first = bodies, *end; first < bodies + count; first = end) {
		for (end = first + 1; end < bodies + count && !compare_names(first, end);)
			end++;
		if (has_several(first, end))
			infer_origins(profile, first, end, origins);
	}
	return origins;
}

struct candidate {
	struct profile_function *function;
	uint64_t likeness;
	char *label;
};

static int compare_likeness(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return compare_u64(a->function->object, b->function->object) ?:
	       compare_u64(a->likeness, b->likeness);
}

static int compare_labels(const void *left, const void *right)
{
	return strcmp(((const struct candidate *)left)->label,
		      ((const struct candidate *)right)->label);
}

/* Adds detail to the labels of the @inlined functions, or of the others. False if none has more. */
static bool add_detail(struct candidate *first, const struct candidate *end, bool inlined)
{
	bool added = false;

	for (struct candidate *candidate = first; candidate < end; candidate++) {
		struct profile_function *function = candidate->function;

		if (!!function->host != inlined || function->detail == DETAIL_ALL)
			continue;
		free(candidate->label);
		candidate->label = function_label_with(function, ++function->detail);
		added = true;
	}
	return added;
}

/* Inlined functions get more detail first, so that other labels do not depend on -inline. */
static bool resolve_clashes(struct candidate *candidates, size_t count)
{
	bool changed = false;
	struct candidate *end;

	array_sort(candidates, count, sizeof(*candidates), compare_labels);
	for (struct candidate *first = candidates; first < candidates + count; first = end) {
		for (end = first + 1; end < candidates + count && !compare_labels(first, end);)
			end++;
		if (end - first > 1)
			changed |= add_detail(first, end, true) || add_detail(first, end, false);
	}
	return changed;
}

static void disambiguate(struct candidate *candidates, size_t count)
{
	for (struct candidate *candidate = candidates; candidate < candidates + count;
	     candidate++) {
		struct profile_function *function = candidate->function;

		/* Next to "step (parse.c)", a bare "step" would seem to mean all the others. */
		if (function->host && !symbol_is_mangled(function->symbol))
			function->detail = DETAIL_ORIGIN;
		candidate->label = function_label_with(function, function->detail);
	}
	while (resolve_clashes(candidates, count))
		;
	for (size_t i = 0; i < count; i++)
		free(candidates[i].label);
}

/* Demangling is slow, so only functions that may clash are labelled now. */
void functions_disambiguate(struct profile *profile)
{
	struct candidate *candidates = xcalloc(profile->functions.count, sizeof(*candidates)), *end;
	size_t count = 0;

	array_for_each(function, &profile->functions) {
		function->detail = function->is_ambiguous ? DETAIL_ORIGIN : DETAIL_NONE;
		if (function->symbol)
			candidates[count++] = (struct candidate){
				function, .likeness = symbol_likeness(function->symbol) };
	}
	array_sort(candidates, count, sizeof(*candidates), compare_likeness);
	for (struct candidate *first = candidates; first < candidates + count; first = end) {
		for (end = first + 1; end < candidates + count && !compare_likeness(first, end);)
			end++;
		if (end - first > 1)
			disambiguate(first, (size_t)(end - first));
	}
	free(candidates);
}

const char *profile_function_name(struct profile *profile, uint32_t function)
{
	struct profile_function *item = &profile->functions.items[function];

	if (!item->symbol)
		return "[unknown]";
	if (!item->name) {
		char __autofree *label = function_label_with(item, item->detail);

		item->name = strcmp(label, item->symbol) ? profile_keep(profile, label) :
							   item->symbol;
	}
	return item->name;
}
