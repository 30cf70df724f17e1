// SPDX-License-Identifier: GPL-2.0
#include "profile/wait_reason.h"

#include <sys/param.h>

#include "base/idmap.h"
#include "base/keywords.h"
#include "base/patterns.h"
#include "profile/stack.h"
#include "profile/tail_calls.h"

/* Frames further out than this say where the thread is, not what it waits for. */
#define MAX_DEPTH	64
#define NAMELESS	"-"
#define ANONYMOUS	"(anonymous namespace)"
#define TRAMPOLINE	"py::"

/* What a row can give besides an enum reason. */
enum {
	REASON_NOTHING = REASON_OTHER,
	REASON_YIELD = REASON_RUN_QUEUE,
	REASON_FUTEX = NR_REASONS,	/* locks and conditions look alike to the kernel */
	REASON_SAME,
};

enum { KNOWS = 1, GUESS = 2, RESTS = 4 };

enum frame_kind { FRAME_KERNEL, FRAME_NATIVE, FRAME_SCRIPT, FRAME_STUB };

struct wait_row {
	enum frame_kind kind;
	unsigned int reason, flags, after;
	const char *modules, *functions;
	const char *calls, *caller;
};

#define ON(reason) (1U << REASON_##reason)
#define KERNEL_ROW(reason, flags, names) \
	{ FRAME_KERNEL, REASON_##reason, flags, ON(NOTHING), "*", .functions = names },
#define NATIVE_ROW(reason, flags, after, modules, ...) \
	{ FRAME_NATIVE, REASON_##reason, flags, after, modules, .functions = __VA_ARGS__ },
#define SCRIPT_ROW(reason, flags, after, modules, ...) \
	{ FRAME_SCRIPT, REASON_##reason, flags, after, modules, .functions = __VA_ARGS__ },

static const struct wait_row rows[] = {
#include "profile/wait_rows.h"
};

const struct reason_name reason_names[NR_REASONS + 1] = {
	[REASON_LOCK] = { "lock", "Lock" },
	[REASON_CONDITION] = { "condition", "Condition" },
	[REASON_IO] = { "io", "I/O" },
	[REASON_SLEEP] = { "sleep", "Sleep" },
	[REASON_RUN_QUEUE] = { "run_queue", "Run queue" },
	[REASON_OTHER] = { "other", "Other" },
	[REASON_IDLE] = { "idle", "Idle" },
};

/* A function as the rows see it. */
struct known_function {
	enum frame_kind kind;
	uint32_t function, object;
	bool nameless;
	const char *symbol, *name, *module, *path;

	ARRAY(const struct wait_row *) rows;	/* whose modules and functions it matches */
};

struct wait_classifier {
	struct profile *profile;
	struct known_function **functions;	/* by index; NULL until it is met */
	size_t nr_functions;
	struct tail_calls tail_calls;
	struct stack stack;
	struct idmap stacks;

	ARRAY(struct wait_verdict) verdicts;	/* by number in @stacks */
};

static int find_reason(const char *word, struct error *err)
{
	for (int reason = 0; reason < NR_REASONS; reason++) {
		if (keyword_is(reason_names[reason].title, word) ||
		    (reason == REASON_RUN_QUEUE && keyword_is("run-queue", word)))
			return reason;
	}
	return keywords_find(&(struct keywords)KEYWORDS_OF("reason", reason_names), word, err);
}

int reasons_parse(const char *const *lists, unsigned int *set, struct error *err)
{
	*set = 0;
	for (; lists && *lists; lists++) {
		char __autofree *copy = xstrdup(*lists);
		char *rest = copy, *word;

		while ((word = strsep(&rest, ","))) {
			int reason;

			/* A spare comma is no slip, but a list of nothing is. */
			if (!word[strspn(word, " \t")] && (*lists)[strspn(*lists, ", \t")])
				continue;
			reason = find_reason(word, err);
			if (reason < 0)
				return -1;
			*set |= 1U << reason;
		}
	}
	return 0;
}

static bool is_called(const struct known_function *known, const char *patterns)
{
	if (known->nameless)
		return patterns_match(patterns, NAMELESS);
	return patterns_match(patterns, known->symbol) ||
	       (known->name != known->symbol && patterns_match(patterns, known->name));
}

static bool is_in(const struct known_function *known, const char *modules)
{
	return patterns_match(modules, strchr(modules, '/') ? known->path : known->module);
}

/* Whether a row could tell something from an exported function of this name. */
static bool is_telling_export(const char *name)
{
	for (const struct wait_row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		if (row->kind == FRAME_NATIVE && !row->calls && !row->caller &&
		    patterns_match(row->functions, name))
			return true;
	}
	return false;
}

static enum frame_kind kind_of(const struct profile *profile, const struct stack_entry *entry)
{
	const struct tb7_module *module =
		&profile->modules.items[profile->locations.items[entry->location].module];

	if (module_in_kernel(module))
		return FRAME_KERNEL;
	if (module->kind == TB7_MODULE_SCRIPT)
		return module_is_script(module) ? FRAME_SCRIPT : FRAME_STUB;
	return FRAME_NATIVE;
}

/* With "python -X perf", a Python function is a native frame called py::NAME:PATH. */
static void read_trampoline(struct profile *profile, struct known_function *known)
{
	const char *name = known->symbol + strlen(TRAMPOLINE), *end = strchrnul(name, ':');

	known->kind = FRAME_SCRIPT;
	known->name = profile_adopt(profile, xstrndup(name, (size_t)(end - name)));
	known->path = end + !!*end;
	known->module = lbasename(known->path);
}

static size_t length_to_arguments(const char *name)
{
	const char *at = strchrnul(name, '(');

	while (!strncmp(at, ANONYMOUS, strlen(ANONYMOUS)))
		at = strchrnul(at + 1, '(');
	return (size_t)(at - name);
}

static void name_function(struct profile *profile, struct known_function *known)
{
	const char *name;

	if (!known->symbol[0]) {
		known->symbol = profile_adopt(profile, concat(known->module, "+0x", NULL));
	} else if (!strncmp(known->symbol, TRAMPOLINE, strlen(TRAMPOLINE))) {
		read_trampoline(profile, known);
	} else if (known->kind == FRAME_NATIVE && !known->nameless && known->symbol[0] == '_') {
		name = profile_function_name(profile, known->function);
		known->name = profile_adopt(profile, xstrndup(name, length_to_arguments(name)));
	}
}

static bool is_jumped_to(const struct tail_call *call, const struct wait_row *row)
{
	for (; call && !row->calls && !row->caller; call = tail_calls_next(call)) {
		if (patterns_match(row->functions, call->name))
			return true;
	}
	return false;
}

static const struct known_function *know(struct wait_classifier *classifier,
					 const struct stack_entry *entry)
{
	struct profile *profile = classifier->profile;
	const struct profile_function *function = &profile->functions.items[entry->function];
	const struct profile_object *object = &profile->objects.items[function->object];
	struct known_function *known = classifier->functions[entry->function];
	const struct tail_call *call = NULL;

	if (known)
		return known;
	known = xmalloc(sizeof(*known));
	*known = (struct known_function){
		kind_of(profile, entry), entry->function, function->object, function->nameless,
		function->symbol ?: "", function->symbol ?: "", object->name, .path = object->path,
	};
	name_function(profile, known);
	if (known->nameless && is_in(known, TAIL_CALLING))
		call = tail_calls_to(&classifier->tail_calls, profile, entry->location);
	for (const struct wait_row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		if (row->kind == known->kind && is_in(known, row->modules) &&
		    (is_called(known, row->functions) || is_jumped_to(call, row)))
			*array_push(&known->rows) = row;
	}
	classifier->functions[entry->function] = known;
	return known;
}

/* Whether the frame @at has called one of @patterns. A script calls only scripts. */
static bool has_called(const struct known_function *const *frames, size_t at, const char *patterns)
{
	const struct known_function *own = frames[at];

	while (at-- && frames[at]->kind != FRAME_KERNEL) {
		const struct known_function *callee = frames[at];

		if (own->kind == FRAME_SCRIPT && callee->kind != FRAME_SCRIPT)
			continue;
		if (!callee->nameless || callee->object != own->object)
			return is_called(callee, patterns);
	}
	return patterns_match(patterns, "syscall");
}

/* @frames ends in NULL. */
static const struct wait_row *fitting_row(const struct known_function *const *frames, size_t at,
					  unsigned int reason)
{
	const struct known_function *caller = frames[at + 1];

	array_for_each(each, &frames[at]->rows) {
		const struct wait_row *row = *each;

		if (row->after & 1U << reason &&
		    (!row->calls || has_called(frames, at, row->calls)) &&
		    (!row->caller || (caller && (patterns_match(row->caller, caller->symbol) ||
						 patterns_match(row->caller, caller->module)))))
			return row;
	}
	return NULL;
}

static struct wait_verdict decide(const struct known_function *const *frames)
{
	struct wait_verdict verdict = {};
	unsigned int reason = REASON_NOTHING;

	for (size_t at = 0; frames[at]; at++) {
		const struct wait_row *row = fitting_row(frames, at, reason);

		if (row && row->reason != REASON_SAME) {
			reason = row->reason;
			verdict.is_guess = row->flags & GUESS;
			verdict.is_known = row->flags & KNOWS;
			verdict.may_rest = row->flags & RESTS;
			verdict.has_yielded |= reason == REASON_YIELD;
			verdict.has_decider = true;
			verdict.decider = frames[at]->function;
		}
		if (row && row->flags & KNOWS)
			break;
	}
	/* Most code that calls futex() itself does so for a lock. */
	verdict.reason = reason == REASON_FUTEX ? REASON_LOCK : (enum reason)reason;
	verdict.is_guess |= reason == REASON_FUTEX;
	return verdict;
}

static struct wait_verdict verdict_of_stack(struct wait_classifier *classifier,
					    const struct tb7_sample *sample)
{
	const struct known_function *frames[MAX_DEPTH + 1];
	size_t count = 0;

	stack_expand(&classifier->stack, classifier->profile, (uint32_t)sample->location,
		     (uint32_t)sample->frame);
	array_for_each(entry, &classifier->stack.entries) {
		if (!entry->inlined && count < MAX_DEPTH)
			frames[count++] = know(classifier, entry);
	}
	frames[count] = NULL;
	return decide(frames);
}

struct wait_verdict wait_classify(struct wait_classifier *classifier,
				  const struct tb7_sample *sample)
{
	uint32_t number = idmap_get(&classifier->stacks, sample->location, sample->frame);
	uint64_t queued = MIN(sample->detail, sample->weight);
	struct wait_verdict verdict;

	if (number == classifier->verdicts.count) {
		verdict = verdict_of_stack(classifier, sample);
		*array_push(&classifier->verdicts) = verdict;
	}
	verdict = classifier->verdicts.items[number];
	if (verdict.has_yielded && verdict.reason != REASON_RUN_QUEUE)
		return verdict;
	/* Time spent only on a run queue was a preemption, unless the thread had a waker. */
	if (verdict.has_yielded || (queued == sample->weight && !sample->link))
		return (struct wait_verdict){ REASON_RUN_QUEUE, .queued = sample->weight };
	verdict.queued = queued;
	return verdict;
}

struct wait_classifier *wait_classifier_new(struct profile *profile)
{
	struct wait_classifier *classifier = xcalloc(1, sizeof(*classifier));

	classifier->profile = profile;
	classifier->functions = xcalloc(profile->functions.count, sizeof(struct known_function *));
	classifier->nr_functions = profile->functions.count;
	classifier->tail_calls.is_wanted = is_telling_export;
	return classifier;
}

void wait_classifier_free(struct wait_classifier *classifier)
{
	if (!classifier)
		return;
	for (size_t i = 0; i < classifier->nr_functions; i++) {
		if (classifier->functions[i])
			free(classifier->functions[i]->rows.items);
		free(classifier->functions[i]);
	}
	free(classifier->functions);
	tail_calls_free(&classifier->tail_calls);
	free(classifier->stack.entries.items);
	idmap_free(&classifier->stacks);
	free(classifier->verdicts.items);
	free(classifier);
}
