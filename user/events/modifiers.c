// SPDX-License-Identifier: GPL-2.0
#include "events/modifiers.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <sys/param.h>

#include "base/keywords.h"
#include "base/text.h"
#include "base/util.h"
#include "events/names.h"

#define PERF_LETTERS	"ukpUKP"
#define MOST_PRECISE	(EVENT_PDIR + 1)	/* as the level of :P */

enum modifier {
	MOD_SA, MOD_UMASK, MOD_CMASK, MOD_INV, MOD_EDGE, MOD_RESPONSE, MOD_USR, MOD_OS,
	MOD_PRECISE, MOD_PDIR, MOD_LBR, MOD_JITTER,
	MOD_LEVEL,	/* of precision, in perf's letters. Having no name, it ends the table. */
	NR_MODIFIERS
};

static const struct {
	const char *name;
	uint64_t field;		/* in an event select, if it has one */
} modifiers[NR_MODIFIERS] = {
	[MOD_SA] = { "sa", 0 },
	[MOD_UMASK] = { "umask", SELECT_UMASK },
	[MOD_CMASK] = { "cmask", SELECT_CMASK },
	[MOD_INV] = { "inv", SELECT_INVERT },
	[MOD_EDGE] = { "e", SELECT_EDGE },
	[MOD_RESPONSE] = { "offcore_rsp", 0 },
	[MOD_USR] = { "USR", 0 },
	[MOD_OS] = { "OS", 0 },
	[MOD_PRECISE] = { "PRECISE", 0 },
	[MOD_PDIR] = { "pdir", 0 },
	[MOD_LBR] = { "lbr", 0 },
	[MOD_JITTER] = { "jitter", 0 },
};

struct setting {
	bool given;
	uint64_t value;		/* 0 unless it was given */
};

void event_add_to_name(struct event *event, const char *suffix)
{
	size_t length = strlen(event->name);

	snprintf(event->name + length, sizeof(event->name) - length, "%s", suffix);
}

static int parse_period(const struct event *event, const char *text, uint64_t *period,
			struct error *err)
{
	bool is_clock = event->spec.kind == SEP_EVENT_CLOCK;
	unsigned int least = (unsigned int)event_least_period(&event->spec);

	if (parse_u64(text, period) && *period >= least && *period <= SEP_MAX_PERIOD)
		return 0;
	return error_set(err, STATUS_USAGE,
			 "bad period %s for %s. :sa= takes a whole number of %s from %u to %llu.",
			 quoted(text), event->name, is_clock ? "nanoseconds" : "events", least,
			 SEP_MAX_PERIOD);
}

static int parse_value(const struct event *event, enum modifier id, const char *text,
		       uint64_t *value, struct error *err)
{
	if (id == MOD_SA)
		return parse_period(event, text ?: "", value, err);
	if (id == MOD_RESPONSE) {
		if (text && parse_u64(text, value) && *value)
			return 0;
		return error_set(err, STATUS_USAGE,
				 "bad value %s for :offcore_rsp= on %s. Give the register's bits, as in 0x10001.",
				 quoted(text ?: ""), event->name);
	}
	if (id == MOD_UMASK || id == MOD_CMASK) {
		if (text && parse_u64(text, value) && *value <= UINT8_MAX)
			return 0;
		return error_set(err, STATUS_USAGE,
				 "bad value %s for :%s= on %s. Give 0 to 255.",
				 quoted(text ?: ""), modifiers[id].name, event->name);
	}
	*value = !text || !strcasecmp(text, "yes") || !strcmp(text, "1");
	if (*value || !strcasecmp(text, "no") || !strcmp(text, "0"))
		return 0;
	return error_set(err, STATUS_USAGE, "bad value %s for :%s= on %s. Give YES, NO, 1 or 0.",
			 quoted(text), modifiers[id].name, event->name);
}

static int set_value(const struct event *event, struct setting *settings, enum modifier id,
		     uint64_t value, struct error *err)
{
	if (settings[id].given && settings[id].value != value)
		return error_set(err, STATUS_USAGE, "%s has two values for :%s. Give one.",
				 quoted(event->name), modifiers[id].name ?: "p");
	settings[id] = (struct setting){ true, value };
	return 0;
}

static bool are_letters(const char *word)
{
	return *word && !word[strspn(word, PERF_LETTERS)];
}

static int find_modifier(const char *name)
{
	struct error ignored;

	return keywords_find(&(struct keywords)KEYWORDS_OF("modifier", modifiers), name, &ignored);
}

bool modifier_is_known(const char *word)
{
	return are_letters(word) || find_modifier(word) >= 0;
}

/* perf's, such as "upp". Case matters only to a lone p. */
static int parse_letters(struct event *event, struct setting *settings, const char *letters,
			 struct error *err)
{
	unsigned int level = 0;

	for (const char *at = letters; *at; at++) {
		if (*at == 'p' || *at == 'P') {
			level++;
			continue;
		}
		event->has_letters = true;
		if (set_value(event, settings, strchr("uU", *at) ? MOD_USR : MOD_OS, 1, err))
			return -1;
	}
	if (level > EVENT_PDIR)
		return error_set(err, STATUS_USAGE,
				 "bad modifier %s on %s. The most precise is :ppp.",
				 quoted(letters), event->name);
	if (level == 1 && strchr(letters, 'P'))
		level = MOST_PRECISE;
	/* As in perf, an event that needs no PMU takes any level. */
	if (!level || !event_is_hardware(&event->spec))
		return 0;
	return set_value(event, settings, MOD_LEVEL, level, err);
}

static int parse_modifier(struct event *event, struct setting *settings, char *text,
			  struct error *err)
{
	const char *name = strsep(&text, "=");
	int id = find_modifier(name);
	uint64_t value = 0;

	if (!text && are_letters(name))
		return parse_letters(event, settings, name, err);
	if (id < 0)
		return error_set(err, STATUS_USAGE,
				 "unknown modifier %s on %s. The modifiers are :sa=N, :USR=, :OS=, :umask=N, :cmask=N, :inv, :e, :offcore_rsp=N, :PRECISE=, :pdir, :lbr, :jitter=, and perf's :u, :k, :p to :ppp and :P.",
				 quoted(name), event->name);
	return parse_value(event, id, text, &value, err) ?:
	       set_value(event, settings, id, value, err);
}

/* These change what is counted, so they become part of the name. */
static int set_field(struct event *event, enum modifier id, uint64_t value, struct error *err)
{
	uint64_t mask = modifiers[id].field;
	struct sep_event *spec;
	char suffix[32];

	if (event->spec.kind != SEP_EVENT_RAW && !value)
		return 0;
	if (!event_make_raw(event) || !(event->spec.config & SELECT_EVENT))
		return error_set(err, STATUS_USAGE,
				 "%s cannot take :%s, which is for events that a general counter counts. 'sep -el' lists them.",
				 quoted(event->name), modifiers[id].name);
	event_for_each_encoding(spec, event)
		spec->config = (spec->config & ~mask) | value << __builtin_ctzll(mask);
	snprintf(suffix, sizeof(suffix),
		 id == MOD_CMASK || !value ? ":%s=%" PRIu64 :
		 id == MOD_UMASK ? ":%s=%#" PRIx64 : ":%s", modifiers[id].name, value);
	event_add_to_name(event, suffix);
	return 0;
}

static int set_response(struct event *event, uint64_t value, struct error *err)
{
	struct sep_event *spec;
	char suffix[40];

	if (!event->spec.config1 || event->spec.precise)
		return error_set(err, STATUS_USAGE,
				 "%s cannot take :offcore_rsp, which is for offcore response events. 'sep -el OCR.' lists them.",
				 quoted(event->name));
	event_for_each_encoding(spec, event)
		spec->config1 = value;
	snprintf(suffix, sizeof(suffix), ":offcore_rsp=%#" PRIx64, value);
	event_add_to_name(event, suffix);
	return 0;
}

static int check_sampling(const struct event *event, const struct setting *settings,
			  struct error *err)
{
	bool has_level = settings[MOD_LEVEL].given && settings[MOD_LEVEL].value != MOST_PRECISE;

	for (int id = MOD_PRECISE; id <= MOD_LBR; id++)
		if (settings[id].value && !event_is_hardware(&event->spec))
			return error_set(err, STATUS_USAGE,
					 "%s cannot take :%s, which is for hardware events such as cycles.",
					 quoted(event->name), modifiers[id].name);
	if (settings[MOD_PRECISE].given && !settings[MOD_PRECISE].value &&
	    (event->spec.precise || settings[MOD_PDIR].value || settings[MOD_LEVEL].given))
		return error_set(err, STATUS_USAGE,
				 "%s works only when precise. Leave out :PRECISE=NO.",
				 quoted(event->name));
	if ((settings[MOD_PRECISE].value || settings[MOD_PDIR].value || has_level) &&
	    !processor_get()->intel)
		return error_set(err, STATUS_FAILED,
				 "%s cannot be precise here: that needs Intel's PEBS, and sep does not use AMD's IBS. Leave out :PRECISE, :pdir and :p.",
				 quoted(event->name));
	return 0;
}

static uint32_t modes_of(const struct setting *settings)
{
	const struct setting *user = &settings[MOD_USR], *kernel = &settings[MOD_OS];

	return (user->value || (!user->given && !kernel->value) ? SEP_EVENT_USER : 0) |
	       (kernel->value || (!kernel->given && !user->value) ? SEP_EVENT_KERNEL : 0);
}

static void apply(struct sep_event *spec, const struct setting *settings)
{
	spec->flags |= modes_of(settings);
	if (settings[MOD_SA].given)
		spec->period = settings[MOD_SA].value;
	if (settings[MOD_JITTER].given && !settings[MOD_JITTER].value)
		spec->flags |= SEP_EVENT_NO_JITTER;
	if (settings[MOD_PRECISE].value)
		spec->precise = EVENT_PRECISE;
	if (settings[MOD_PDIR].value)
		spec->precise = EVENT_PDIR;
	if (processor_get()->intel)
		spec->precise = MAX(spec->precise, MIN(settings[MOD_LEVEL].value, EVENT_PDIR));
	if (!spec->precise)
		spec->flags &= ~SEP_EVENT_MEMORY;
	if (settings[MOD_LBR].value)
		spec->branches = SEP_BRANCH_ANY |
				 (spec->flags & SEP_EVENT_USER ? SEP_BRANCH_USER : 0) |
				 (spec->flags & SEP_EVENT_KERNEL ? SEP_BRANCH_KERNEL : 0);
}

int event_modify(struct event *event, char *text, struct error *err)
{
	struct setting settings[NR_MODIFIERS] = {};
	struct sep_event *spec;

	while (text)
		if (parse_modifier(event, settings, strsep(&text, ":"), err))
			return -1;
	if (!modes_of(settings))
		return error_set(err, STATUS_USAGE,
				 "%s would count in neither user nor kernel mode. Leave :USR= or :OS= on.",
				 quoted(event->name));
	for (int id = MOD_UMASK; id <= MOD_EDGE; id++)
		if (settings[id].given && set_field(event, id, settings[id].value, err))
			return -1;
	if (settings[MOD_RESPONSE].given && set_response(event, settings[MOD_RESPONSE].value, err))
		return -1;
	if (check_sampling(event, settings, err))
		return -1;
	event->most_precise = settings[MOD_LEVEL].value == MOST_PRECISE;
	event_for_each_encoding(spec, event)
		apply(spec, settings);
	return 0;
}

int branches_parse(const char *text, uint32_t *branches, struct error *err)
{
	static const struct {
		const char *name;
		uint32_t bits;
	} words[] = {
		{ "no_filter", SEP_BRANCH_ANY },
		{ "call_stack", SEP_BRANCH_CALL_STACK },
		{ "near_call", SEP_BRANCH_CALL },
		{ "near_call_ret", SEP_BRANCH_CALL | SEP_BRANCH_RETURN },
		{ "near_ret", SEP_BRANCH_RETURN },
		{ "ind_call", SEP_BRANCH_INDIRECT_CALL },
		{ "jcc", SEP_BRANCH_CONDITIONAL },
		{ "usr", SEP_BRANCH_USER },
		{ "os", SEP_BRANCH_KERNEL },
		{}
	};
	char __autofree *copy = xstrdup(text);
	uint32_t filters;
	int i = 0;

	*branches = 0;
	for (char *rest = copy; rest && i >= 0; *branches |= i < 0 ? 0 : words[i].bits)
		i = keywords_find(&(struct keywords)KEYWORDS_OF("filter", words),
				  strsep(&rest, ":"), err);
	filters = *branches & ~(SEP_BRANCH_USER | SEP_BRANCH_KERNEL);
	if (i < 0 || !filters)
		return error_set(err, STATUS_USAGE,
				 "bad filter %s. -lbr takes no_filter, call_stack, near_call, near_call_ret, near_ret, ind_call or jcc, and then :usr or :os.",
				 quoted(text));
	if (!(filters & SEP_BRANCH_CALL_STACK))
		return 0;
	*branches |= SEP_BRANCH_USER;
	if (*branches == (SEP_BRANCH_CALL_STACK | SEP_BRANCH_USER))
		return 0;
	return error_set(err, STATUS_USAGE,
			 "bad filter %s: the CPU keeps a call stack alone, and of user code. Give '-lbr call_stack:usr'.",
			 quoted(text));
}
