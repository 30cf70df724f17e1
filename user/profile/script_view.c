// SPDX-License-Identifier: GPL-2.0
#include "profile/script_view.h"

#include <fnmatch.h>

#include "base/idmap.h"
#include "profile/stack.h"

enum role {
	ROLE_OTHER,
	ROLE_SCRIPT,
	ROLE_RUNTIME,
	ROLE_EMBEDDER,	/* a runtime and a program in one file */
	ROLE_STARTER,	/* starts a thread or a runtime, or runs its event loop */
};

/* What becomes of a recorded frame and its callers, in a stack that has a script function. */
struct chain {
	uint32_t shown;
	uint32_t script;	/* the innermost script function among the shown frames, or 0 */
	bool has_program;	/* without @script: whether any is an embedding program's */
};

struct script_view {
	bool native;
	uint8_t *roles;		/* by module */
	struct chain *chains;	/* by recorded frame */

	ARRAY(struct tb7_sample) samples;
};

static enum role role_of_module(const struct tb7_module *module)
{
	static const char *const starters[] = {
		"libc.so*", "libc-*", "libpthread[.-]*", "ld-*", "libstdc++.so*", "libjli.so",
		"libuv.so*", "python[0-9]*", "java", "node", "nodejs",
	};

	if (module->flags & TB7_MODULE_RUNTIME)
		return module->flags & TB7_MODULE_EMBEDS ? ROLE_EMBEDDER : ROLE_RUNTIME;
	if (module_is_script(module))
		return ROLE_SCRIPT;
	for (size_t i = 0; i < ARRAY_SIZE(starters); i++) {
		if (!fnmatch(starters[i], lbasename(module->path), 0))
			return ROLE_STARTER;
	}
	return ROLE_OTHER;
}

static enum role role_at(const struct profile *profile, uint64_t location)
{
	return profile->script_view->roles[profile->locations.items[location].module];
}

/* A frame like the recorded @row, but called from @caller. */
static uint32_t reattach(struct profile *profile, struct idmap *added, uint32_t row,
			 uint32_t caller)
{
	struct profile_frame frame = profile->frames.items[row];
	size_t first = profile->frames.count - added->keys.count, number;

	if (frame.caller == caller)
		return row;
	frame.caller = caller;
	number = first + idmap_get(added, pair_of(caller, frame.location), frame.exact);
	if (number == profile->frames.count)
		*array_push(&profile->frames) = frame;
	return (uint32_t)number;
}

/* A stack begins at its outermost script function, unless a program has embedded the runtime. */
static uint32_t callers_of_script(const struct chain *chain)
{
	return chain->script || chain->has_program ? chain->shown : 0;
}

static struct chain script_chain(struct profile *profile, struct idmap *added, uint32_t row)
{
	const struct profile_frame frame = profile->frames.items[row];
	struct chain chain = profile->script_view->chains[frame.caller];
	enum role role = role_at(profile, frame.location);

	if (role == ROLE_SCRIPT) {
		chain.script = reattach(profile, added, row, callers_of_script(&chain));
		chain.shown = chain.script;
		return chain;
	}
	if (role == ROLE_RUNTIME || (role == ROLE_EMBEDDER && chain.script))
		return chain;
	chain.shown = reattach(profile, added, row, chain.shown);
	if (role != ROLE_STARTER)
		chain.has_program = true;
	else if (!profile->frames.items[frame.caller].caller)
		chain.has_program = false;	/* that was only _start */
	return chain;
}

static struct chain native_chain(struct profile *profile, struct idmap *added, uint32_t row)
{
	struct chain chain = profile->script_view->chains[profile->frames.items[row].caller];

	if (!profile->frames.items[row].interpreted)
		chain.shown = reattach(profile, added, row, chain.shown);
	return chain;
}

static bool has_scripts(const struct profile *profile)
{
	array_for_each(module, &profile->modules) {
		if (module->kind == TB7_MODULE_SCRIPT)
			return true;
	}
	return false;
}

void script_view_set(struct profile *profile, bool native)
{
	struct idmap __cleanup(idmap_free) added = {};
	size_t nr_frames = profile->frames.count;
	struct script_view *view;

	if (!has_scripts(profile))
		return;
	view = xcalloc(1, sizeof(*view));
	view->native = native;
	view->roles = xcalloc(profile->modules.count, sizeof(*view->roles));
	view->chains = xcalloc(nr_frames, sizeof(*view->chains));
	profile->script_view = view;
	for (size_t i = 0; i < profile->modules.count; i++)
		view->roles[i] = role_of_module(&profile->modules.items[i]);
	for (uint32_t row = 1; row < nr_frames; row++)
		view->chains[row] = native ? native_chain(profile, &added, row) :
					     script_chain(profile, &added, row);
}

void script_view_free(struct script_view *view)
{
	if (!view)
		return;
	free(view->roles);
	free(view->chains);
	free(view->samples.items);
	free(view);
}

/* The frame of the script function whose self time @sample is, or 0 if it keeps its location. */
static uint32_t charged_frame(const struct profile *profile, const struct tb7_sample *sample)
{
	enum role role = role_at(profile, sample->location);

	if (role != ROLE_RUNTIME && role != ROLE_EMBEDDER)
		return 0;
	return profile->script_view->chains[sample->frame].script;
}

uint32_t script_view_location(const struct profile *profile, const struct tb7_sample *sample)
{
	uint32_t frame = charged_frame(profile, sample);

	return frame ? profile->frames.items[frame].location : (uint32_t)sample->location;
}

void script_view_apply(const struct profile *profile, struct tb7_sample *sample)
{
	const struct script_view *view = profile->script_view;
	const struct chain *chain = &view->chains[sample->frame];
	uint32_t charged = charged_frame(profile, sample);

	if (charged) {
		sample->location = profile->frames.items[charged].location;
		sample->frame = profile->frames.items[charged].caller;
	} else if (view->native || chain->script) {
		sample->frame = chain->shown;
	} else if (role_at(profile, sample->location) == ROLE_SCRIPT) {
		sample->frame = callers_of_script(chain);
	}
	if (!profile_took_stacks(profile) ||
	    event_omits_stacks(&profile->events.items[sample->event]))
		sample->frame = 0;
}

const struct tb7_sample *script_view_copy(const struct profile *profile,
					  const struct tb7_sample *samples, size_t count)
{
	struct tb7_sample *copy = array_reserve(&profile->script_view->samples, count);

	for (size_t i = 0; i < count; i++) {
		copy[i] = samples[i];
		script_view_apply(profile, &copy[i]);
	}
	return copy;
}
