// SPDX-License-Identifier: GPL-2.0
#include "profile/namesakes.h"

#include <inttypes.h>

#include "symbols/label.h"
#include "symbols/mangling.h"

/* Where the kernel and its modules are loaded changes no lower bit of an address. */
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
	return joined(function->origin, symbol_is_mangled(function->symbol) ? function->symbol : "");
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

char *function_label_with(const struct profile_function *function, enum label_detail detail)
{
	char *qualifier = qualify(function, detail);
	char *label = label_of_symbol(&(struct symbol){
		.name = function->symbol,
		.has_namesakes = true,
		.nr_others = function->nr_others,
		.origin = qualifier,
		.others = function->others,
	});

	free(qualifier);
	return label;
}

/* A row of symbols. */
struct body {
	const struct tb7_symbol *symbol;
	const struct tb7_module *module;
	const char *file;	/* the name of that of its first line, or "" */
	uint64_t offset;	/* of that line */
};

static int compare_names(const struct body *a, const struct body *b)
{
	return strcmp(a->symbol->name, b->symbol->name) ?:
	       strcmp(a->symbol->origin, b->symbol->origin) ?:
	       strcmp(a->symbol->owner, b->symbol->owner) ?:
	       strcmp(a->module->path, b->module->path);
}

/* Equal for rows in which an offset means the same code. */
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

/* A function has a further row, with the same end, after each that lies within it. */
static bool are_one(const struct body *a, const struct body *b)
{
	return !compare_builds(a, b) &&
	       (a->symbol->start == b->symbol->start || end_of(a) == end_of(b));
}

/* Generated code, stubs, and functions of headers, the vdso and Rust may have several bodies. */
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

/* Whether each function has a file, and none the same as another. It may reorder them. */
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
	uint64_t offset = body->symbol->start;
	char *place, *origin;
	const char *kept;

	if (module_in_kernel(body->module))
		offset %= body->symbol->owner[0] ? MODULE_ALIGNMENT : KERNEL_ALIGNMENT;
	place = xasprintf("at 0x%" PRIx64, offset);
	origin = joined(body->symbol->origin, place);
	kept = profile_keep(profile, origin);
	free(origin);
	free(place);
	return kept;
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
	for (size_t i = 0; i < profile->locations.count; i++) {
		const struct profile_location *location = &profile->locations.items[i];
		const struct tb7_symbol *symbol = !location->nr_lines ? NULL :
			profile_symbol_at(profile, location->module, location->offset);
		struct body *body = symbol ? &bodies[symbol - profile->symbols.items] : NULL;

		if (body && location->offset < body->offset) {
			body->offset = location->offset;
			body->file = lbasename(profile->lines.items[location->line].file);
		}
	}
}

const char **namesakes_infer(struct profile *profile)
{
	size_t count = 0, nr_symbols = profile->symbols.count;
	const char **origins = xcalloc(nr_symbols, sizeof(*origins));
	struct body *bodies = xcalloc(nr_symbols, sizeof(*bodies)), *end;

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
	for (struct body *first = bodies; first < bodies + count; first = end) {
		for (end = first + 1; end < bodies + count && !compare_names(first, end);)
			end++;
		if (has_several(first, end))
			infer_origins(profile, first, end, origins);
	}
	free(bodies);
	return origins;
}

struct rival {
	struct profile_function *function;
	uint64_t likeness;
	char *label;
};

static int compare_likeness(const void *left, const void *right)
{
	const struct rival *a = left, *b = right;

	return compare_u64(a->function->object, b->function->object) ?:
	       compare_u64(a->likeness, b->likeness);
}

static int compare_labels(const void *left, const void *right)
{
	return strcmp(((const struct rival *)left)->label, ((const struct rival *)right)->label);
}

/* False if none of those that are only inlined, or of the others, has more to say. */
static bool add_detail(struct rival *first, const struct rival *end, bool inlined)
{
	bool added = false;

	for (struct rival *rival = first; rival < end; rival++) {
		struct profile_function *function = rival->function;

		if (!!function->host != inlined || function->detail == DETAIL_ALL)
			continue;
		free(rival->label);
		rival->label = function_label_with(function, ++function->detail);
		added = true;
	}
	return added;
}

/* Inlined functions give way first, so that the others read the same with them as without. */
static bool resolve_clashes(struct rival *rivals, size_t count)
{
	bool changed = false;
	struct rival *end;

	array_sort(rivals, count, sizeof(*rivals), compare_labels);
	for (struct rival *first = rivals; first < rivals + count; first = end) {
		for (end = first + 1; end < rivals + count && !compare_labels(first, end);)
			end++;
		if (end - first > 1)
			changed |= add_detail(first, end, true) || add_detail(first, end, false);
	}
	return changed;
}

static void tell_apart(struct rival *rivals, size_t count)
{
	for (struct rival *rival = rivals; rival < rivals + count; rival++) {
		struct profile_function *function = rival->function;

		/* Beside "step (parse.c)", a bare "step" would read as all the rest. */
		if (function->host && !symbol_is_mangled(function->symbol))
			function->detail = DETAIL_ORIGIN;
		rival->label = function_label_with(function, function->detail);
	}
	while (resolve_clashes(rivals, count))
		;
	for (size_t i = 0; i < count; i++)
		free(rivals[i].label);
}

/* Demangling is slow, so only functions that may clash are labelled now. */
void namesakes_tell_apart(struct profile *profile)
{
	struct rival *rivals = xcalloc(profile->functions.count, sizeof(*rivals)), *end;
	size_t count = 0;

	for (size_t i = 0; i < profile->functions.count; i++) {
		struct profile_function *function = &profile->functions.items[i];

		function->detail = function->has_namesakes ? DETAIL_ORIGIN : DETAIL_NONE;
		if (function->symbol)
			rivals[count++] =
				(struct rival){ function, symbol_likeness(function->symbol), NULL };
	}
	array_sort(rivals, count, sizeof(*rivals), compare_likeness);
	for (struct rival *first = rivals; first < rivals + count; first = end) {
		for (end = first + 1; end < rivals + count && !compare_likeness(first, end);)
			end++;
		if (end - first > 1)
			tell_apart(first, (size_t)(end - first));
	}
	free(rivals);
}
