// SPDX-License-Identifier: GPL-2.0
/* Gives different names to scripts whose files have one name. */
#include "base/idmap.h"
#include "profile/functions.h"

/* Beyond this many, a name is the whole path. */
#define MAX_FOLDERS 8

/* The file that stands for its folder says nothing without it. */
static bool is_entry_point(const char *name)
{
	static const char *const names[] = {
		"__init__.py", "__main__.py", "index.js", "index.cjs", "index.mjs", "index.ts",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcmp(name, names[i]))
			return true;
	}
	return false;
}

/* The name is an end of the path. */
static void add_folder(struct profile_object *object)
{
	const char *slash = memrchr(object->path, '/', (size_t)(object->name - 1 - object->path));

	object->name = slash && slash > object->path ? slash + 1 : object->path;
}

static bool can_grow(const struct profile_object *object)
{
	return object->is_script && object->name != object->path;
}

static bool resolve_clashes(struct profile *profile, bool is_last)
{
	uint32_t __autofree *uses = xcalloc(profile->objects.count, sizeof(*uses));
	struct idmap __cleanup(idmap_free) names = {};
	bool changed = false;

	array_for_each(object, &profile->objects)
		uses[idmap_get_text(&names, object->name)]++;
	array_for_each(object, &profile->objects) {
		if (!can_grow(object) || uses[idmap_get_text(&names, object->name)] < 2)
			continue;
		if (is_last)
			object->name = object->path;
		else
			add_folder(object);
		changed = true;
	}
	return changed;
}

void scripts_disambiguate(struct profile *profile)
{
	bool may_clash = false;

	array_for_each(object, &profile->objects) {
		may_clash |= object->is_script;
		if (can_grow(object) && is_entry_point(object->name))
			add_folder(object);
	}
	for (int folders = 0; may_clash && folders <= MAX_FOLDERS; folders++)
		may_clash = resolve_clashes(profile, folders == MAX_FOLDERS);
}
