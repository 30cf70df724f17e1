// SPDX-License-Identifier: GPL-2.0
#include "machine/kernel_code.h"

#include <stdio.h>
#include <sys/param.h>

/* Functions of one module. The kernel searches all of its symbols for each. */
#define MAX_PREFETCHED		2048
#define KEEP_UNLOADED_NS	(2 * NSEC_PER_SEC)
#define STILL_LOADED		UINT64_MAX

struct kernel_object_symbol {
	uint64_t start, size;
	char *name;
	bool written;
};

/* One load of a module, or one function of other code. */
struct kernel_object {
	struct kernel_object *older;
	char name[64];		/* of a module; "" for other code */
	uint64_t from, until;	/* it is known to have been loaded between these times */
	uint32_t row;

	ARRAY(struct kernel_object_symbol) symbols;	/* ascending */
	uint64_t found_time;	/* other code: when it was looked up, if no record told of it */

	/* A module is one object while it initializes, and another once its init code is freed. */
	bool loading, continued;
	bool present;		/* at the last poll */
	bool kept;		/* the poll at hand has seen it */
	bool listed;		/* its symbols have been read */
	uint64_t identity;
	uint64_t address;	/* of its text; 0 if that is hidden */
	uint64_t first_seen, last_seen;		/* by a poll */
};

#define for_each_object(object, kcode) \
	for (struct kernel_object *object = (kcode)->newest; (object); (object) = (object)->older)

static struct kernel_object *add_object(struct kernel_code *kcode, struct kernel_object object)
{
	object.older = kcode->newest;
	kcode->newest = xmemdup(&object, sizeof(object), sizeof(object));
	return kcode->newest;
}

static void remove_object(struct kernel_object **link)
{
	struct kernel_object *object = *link;

	*link = object->older;
	array_for_each(symbol, &object->symbols)
		free(symbol->name);
	free(object->symbols.items);
	free(object);
}

void kernel_code_init(struct kernel_code *kcode, struct tb7_writer *writer,
		      const struct host_ops *host)
{
	*kcode = (struct kernel_code){ .writer = writer, .host = host, .lowest = UINT64_MAX };
	kernel_code_poll(kcode);
	for_each_object(object, kcode) {
		object->from = 0;
		object->first_seen = 0;
	}
	kcode->changed = 0;
}

void kernel_code_free(struct kernel_code *kcode)
{
	while (kcode->newest)
		remove_object(&kcode->newest);
	free(kcode->modules.list.items);
}

void kernel_code_forget(struct kernel_code *kcode)
{
	uint64_t time = kcode->polled - MIN(kcode->polled, KEEP_UNLOADED_NS);

	for (struct kernel_object **link = &kcode->newest; *link;) {
		if ((*link)->until < time && !(*link)->present)
			remove_object(link);
		else
			link = &(*link)->older;
	}
}

/* The index of the first symbol that starts above @address. */
static size_t symbol_above(const struct kernel_object *object, uint64_t address)
{
	return partition_point(i, object->symbols.count, object->symbols.items[i].start <= address);
}

static struct kernel_object_symbol *symbol_at(const struct kernel_object *object, uint64_t address)
{
	size_t at = symbol_above(object, address);
	struct kernel_object_symbol *symbol = at ? &object->symbols.items[at - 1] : NULL;

	return symbol && address - symbol->start < symbol->size ? symbol : NULL;
}

static void add_symbol(struct kernel_object *object, const struct symbol *symbol)
{
	size_t at = symbol_above(object, symbol->start);
	struct kernel_object_symbol *items;

	if (at && object->symbols.items[at - 1].start == symbol->start) {
		items = &object->symbols.items[at - 1];
		items->written &= symbol->size <= items->size;
		items->size = MAX(items->size, symbol->size);
		return;
	}
	array_push(&object->symbols);
	items = object->symbols.items;
	memmove(items + at + 1, items + at, (object->symbols.count - 1 - at) * sizeof(*items));
	items[at] = (struct kernel_object_symbol){ symbol->start, symbol->size,
						   .name = xstrdup(symbol->name) };
}

static struct kernel_object *add_non_module(struct kernel_code *kcode, const struct symbol *symbol,
					    uint64_t from)
{
	struct kernel_object *object =
		add_object(kcode, (struct kernel_object){ .from = from, .until = STILL_LOADED });

	add_symbol(object, symbol);
	return object;
}

static struct kernel_object *present_module(const struct kernel_code *kcode, const char *name)
{
	for_each_object(object, kcode) {
		if (object->present && !strcmp(object->name, name))
			return object;
	}
	return NULL;
}

static void mark_change(struct kernel_code *kcode, uint64_t time)
{
	kcode->changed = MAX(kcode->changed, time);
	kcode->changes++;
}

/* The time between two polls, and what happened in it. */
struct interval {
	uint64_t start, end;
	size_t came, went, uevents;
};

static void update_module(struct kernel_code *kcode, const struct kernel_module *module, bool check,
			  struct interval *interval)
{
	struct kernel_object *old = present_module(kcode, module->name), *object = old;
	bool known = old && !old->loading && !check;
	uint64_t identity = known ? old->identity : kcode->host->module_identity(module->name);
	bool loading = module->state == KERNEL_LOADING, same;

	/* A module is listed shortly before it has its folder in /sys. */
	if (old && old->loading && !old->identity)
		old->identity = identity;
	same = old && old->identity == identity;
	if (!same || old->loading != loading) {
		object = add_object(kcode, (struct kernel_object){
			.from = same ? old->from : STILL_LOADED,
			.until = same ? old->until : STILL_LOADED,
			.loading = loading, .present = true, .identity = identity,
			.address = module->address,
			.first_seen = same ? old->first_seen : interval->end });
		memcpy(object->name, module->name, sizeof(object->name));
		interval->came += !same;
		interval->uevents += !loading;
	}
	if (same && object != old)
		old->continued = true;
	if (module->state != KERNEL_UNLOADING)
		object->last_seen = kcode->polled;
	object->kept = true;
	if (module->address)
		kcode->lowest = MIN(kcode->lowest, module->address);
}

/*
 * Without records, all that is known of a change is that it lies in the interval. Its samples
 * can still be symbolized if no address can have had two owners meanwhile: if modules only came
 * or only went, and the count of uevents leaves no room for one that did both.
 */
static void set_change_times(struct kernel_code *kcode, const struct interval *interval,
			     uint64_t uevents)
{
	bool one_way = !(interval->came && interval->went) && uevents <= interval->uevents;
	bool no_records = !kcode->query_symbol;
	uint64_t from = no_records && one_way ? interval->start : interval->end;
	uint64_t until = no_records && (!one_way || interval->came) ? interval->start :
								      interval->end;

	for_each_object(object, kcode) {
		if (object->present && !object->kept) {
			object->present = false;
			object->until = MIN(object->until, until);
			mark_change(kcode, interval->end);
		} else if (object->present && object->from == STILL_LOADED) {
			object->from = from;
			mark_change(kcode, interval->end);
		}
		object->kept = false;
	}
}

void kernel_code_poll(struct kernel_code *kcode)
{
	struct interval interval = { .start = kcode->polled };
	uint64_t uevents = kcode->modules.uevents;

	if (!kcode->host)
		return;
	kcode->polled = kcode->host->now();
	kcode->host->read_modules(&kcode->modules);
	interval.end = kcode->host->now();
	uevents = kcode->modules.uevents - uevents;
	array_for_each(module, &kcode->modules.list)
		update_module(kcode, module, uevents, &interval);
	for_each_object(object, kcode)
		interval.went += object->present && !object->kept && !object->continued;
	interval.uevents += interval.went;
	set_change_times(kcode, &interval, uevents);
}

/* Its symbols were read too late, and are those of the code that replaced it. */
static void retract_symbols(struct kernel_code *kcode, struct kernel_object *object)
{
	array_for_each(symbol, &object->symbols) {
		if (symbol->written)
			tb7_add(kcode->writer, TB7_SYMBOLS, &(struct tb7_symbol){
				.module = object->row, .start = symbol->start - KERNEL_BASE });
		symbol->written = false;
	}
	object->row = 0;
}

static void note_module(struct kernel_code *kcode, const struct sep_code *code)
{
	uint64_t time = code->head.time;
	bool gone = code->head.flags & SEP_CODE_GONE;

	if (time >= kcode->polled)
		kernel_code_poll(kcode);
	for_each_object(object, kcode) {
		if (!gone && object->loading && !object->present && object->last_seen < time)
			object->until = MIN(object->until, time);
		if (strcmp(object->name, code->name) != 0)
			continue;
		if (!gone && object->first_seen > time) {
			object->from = MIN(object->from, time);
		} else if (gone && object->last_seen > time) {
			retract_symbols(kcode, object);
			if (object->first_seen <= time)
				object->first_seen = object->last_seen;
			object->from = object->first_seen;
		} else if (gone && object->from <= time) {
			object->until = MIN(object->until, time);
		}
	}
}

/* True if the code has just gone, and had been there since before the run. */
static bool note_non_module(struct kernel_code *kcode, const struct sep_code *code)
{
	struct symbol whole = { .start = code->start, .size = code->length, .name = code->name };
	bool gone = code->head.flags & SEP_CODE_GONE, old = gone;
	uint64_t time = code->head.time;

	for_each_object(object, kcode) {
		const struct kernel_object_symbol *symbol = object->symbols.items;

		if (object->name[0] || object->until <= time ||
		    symbol->start >= code->start + code->length ||
		    code->start >= symbol->start + symbol->size)
			continue;
		old &= object->found_time != 0;
		if (object->found_time > time) {
			retract_symbols(kcode, object);
			object->until = 0;
			kcode->others_listed = false;
		} else if (symbol->start == code->start || !object->found_time) {
			object->until = time;
		}
	}
	if (!gone)
		add_non_module(kcode, &whole, time);
	kcode->lowest = MIN(kcode->lowest, code->start);
	return old;
}

/* A BPF program that is older than the run can go before it is looked up. Its record names it. */
static void add_unloaded_bpf_symbol(struct kernel_code *kcode, const struct sep_code *code)
{
	if (!kcode->unknown_row || strncmp(code->name, "bpf_", strlen("bpf_")) != 0)
		return;
	tb7_add(kcode->writer, TB7_SYMBOLS, &(struct tb7_symbol){
		kcode->unknown_row, code->start - KERNEL_BASE, code->length, code->name,
		.owner = "bpf" });
	kcode->unknown_row = 0;
}

void kernel_code_note(struct kernel_code *kcode, const struct sep_code *code)
{
	mark_change(kcode, code->head.time);
	if (code->head.flags & SEP_CODE_MODULE)
		note_module(kcode, code);
	else if (code->length && note_non_module(kcode, code))
		add_unloaded_bpf_symbol(kcode, code);
	if (code->head.flags == SEP_CODE_MODULE)
		kernel_code_prefetch(kcode);
}

static struct kernel_object *object_at(const struct kernel_code *kcode, uint64_t address,
				       uint64_t time)
{
	for_each_object(object, kcode) {
		if (object->from <= time && time < object->until && symbol_at(object, address))
			return object;
	}
	return NULL;
}

static bool is_module_name(const char *owner)
{
	return owner[0] && strcmp(owner, "bpf") != 0 &&
	       strncmp(owner, "__builtin__", strlen("__builtin__")) != 0;
}

/* It is taken to have been there all along, until a record says otherwise. */
static void add_found_code(struct kernel_code *kcode, const struct symbol *symbol)
{
	uint64_t now = kcode->host->now();

	if (!object_at(kcode, symbol->start, now))
		add_non_module(kcode, symbol, 0)->found_time = now;
}

static bool is_still_loaded(const struct kernel_code *kcode, const struct kernel_object *object)
{
	return object && (!object->identity ||
			  object->identity == kcode->host->module_identity(object->name));
}

struct listing {
	struct kernel_code *kcode;
	char owner[64];
	struct kernel_object *object;	/* of @owner, if it lacks symbols */
};

static void add_listed_symbol(void *context, const struct symbol *symbol)
{
	struct listing *listing = context;

	if (!is_module_name(symbol->owner)) {
		if (!listing->kcode->others_listed)
			add_found_code(listing->kcode, symbol);
		return;
	}
	if (strcmp(listing->owner, symbol->owner) != 0) {
		snprintf(listing->owner, sizeof(listing->owner), "%s", symbol->owner);
		listing->object = present_module(listing->kcode, symbol->owner);
		if (listing->object && (listing->object->listed ||
					!is_still_loaded(listing->kcode, listing->object)))
			listing->object = NULL;
	}
	if (listing->object)
		add_symbol(listing->object, symbol);
}

static bool lacks_symbols(const struct kernel_code *kcode)
{
	for_each_object(object, kcode) {
		if (object->present && !object->listed)
			return true;
	}
	return false;
}

static void read_kallsyms(struct kernel_code *kcode)
{
	if (kcode->host)
		kcode->host->list_module_symbols(add_listed_symbol,
						 &(struct listing){ .kcode = kcode });
	for_each_object(object, kcode)
		object->listed = true;
	kcode->others_listed = true;
	kcode->changes++;
}

/* The end of the function at @address, or 0. With @only, it must be that module's. */
static uint64_t query_function(struct kernel_code *kcode, uint64_t address,
			       const struct kernel_object *only)
{
	struct sep_symbol answer = { .address = address };
	struct symbol symbol;
	struct kernel_object *object;

	if (!kcode->query_symbol(kcode->context, &answer) || address - answer.start >= answer.size)
		return 0;
	answer.name[sizeof(answer.name) - 1] = '\0';
	answer.module[sizeof(answer.module) - 1] = '\0';
	symbol = (struct symbol){ .start = answer.start, .size = answer.size, .name = answer.name };
	object = present_module(kcode, answer.module);
	if (only && object != only)
		return 0;
	if (!is_module_name(answer.module))
		add_found_code(kcode, &symbol);
	else if (is_still_loaded(kcode, object))
		add_symbol(object, &symbol);
	return answer.start + answer.size;
}

static void query_module(struct kernel_code *kcode, struct kernel_object *object)
{
	uint64_t address = object->address;

	for (int i = 0; address && i < MAX_PREFETCHED; i++)
		address = query_function(kcode, address, object);
	object->listed = true;
	kcode->changes++;
}

void kernel_code_prefetch(struct kernel_code *kcode)
{
	for_each_object(object, kcode) {
		if (!object->present || object->listed || !object->first_seen)
			continue;
		if (kcode->query_symbol)
			query_module(kcode, object);
		else if (!object->loading)
			read_kallsyms(kcode);
	}
}

static uint32_t add_row(struct kernel_code *kcode, const char *name, const char *build_id)
{
	char __autofree *path = xasprintf("[%s]", name);

	return tb7_add(kcode->writer, TB7_MODULES, &(struct tb7_module){
		.kind = TB7_MODULE_KERNEL_CODE, .base = KERNEL_BASE, .path = path,
		.build_id = build_id });
}

static uint32_t add_object_row(struct kernel_code *kcode, const struct kernel_object *object)
{
	bool bpf = !strncmp(object->symbols.items[0].name, "bpf_", strlen("bpf_"));
	char build_id[BUILD_ID_SIZE];

	if (!object->name[0])
		return add_row(kcode, bpf ? "bpf" : "kernel", NULL);
	kcode->host->module_build_id(object->name, build_id);
	return add_row(kcode, object->name, is_still_loaded(kcode, object) ? build_id : NULL);
}

uint32_t kernel_code_symbolize(struct kernel_code *kcode, uint64_t address, uint64_t time)
{
	struct kernel_object *object = object_at(kcode, address, time);
	const struct recording_ops *recording = kcode->recording;
	struct kernel_object_symbol *symbol;

	if (!object && recording) {
		uint32_t row = recording->kernel_module(recording->context, kcode->writer, address);

		if (row)
			return row;
	}
	if (!object && kcode->query_symbol)
		query_function(kcode, address, NULL);
	else if (!object && (!kcode->others_listed || lacks_symbols(kcode)))
		read_kallsyms(kcode);
	object = object ?: object_at(kcode, address, time);
	if (!object) {
		/* Not the kernel's row, which is symbolized from what is loaded at the end. */
		kcode->unknown_row = kcode->unknown_row ?: add_row(kcode, "kernel", NULL);
		return kcode->unknown_row;
	}
	object->row = object->row ?: add_object_row(kcode, object);
	symbol = symbol_at(object, address);
	if (!symbol->written)
		tb7_add(kcode->writer, TB7_SYMBOLS, &(struct tb7_symbol){
			object->row, symbol->start - KERNEL_BASE, symbol->size, symbol->name,
			.owner = object->name });
	symbol->written = true;
	return object->row;
}
