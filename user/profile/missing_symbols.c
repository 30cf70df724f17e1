// SPDX-License-Identifier: GPL-2.0
#include "profile/lacking.h"

bool names_were_put_off(const struct profile *profile)
{
	return !profile->has_end || profile->end.flags & TB7_END_UNNAMED;
}

int *names_results(const struct profile *profile)
{
	int *results = xcalloc(profile->modules.count, sizeof(*results));

	for (size_t i = 0; i < profile->modules.count; i++)
		results[i] = NAMING_UNTRIED;
	/* An older file has symbols and no namings. */
	for (size_t i = 0; !names_were_put_off(profile) && i < profile->symbols.count; i++)
		results[profile->symbols.items[i].module] = TB7_NAMING_SYMBOLS;
	for (size_t i = 0; i < profile->namings.count; i++) {
		const struct tb7_naming *naming = &profile->namings.items[i];

		/* A later sep may know of better results. */
		results[naming->module] =
			naming->result < TB7_NAMING_LINES ? (int)naming->result : TB7_NAMING_LINES;
	}
	return results;
}

static bool is_from_a_package(const char *path)
{
	static const char *const places[] = { "/usr/", "/lib", "/bin/", "/sbin/" };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (!strncmp(path, places[i], strlen(places[i])))
			return strncmp(path, "/usr/local/", strlen("/usr/local/")) != 0;
	}
	return false;
}

static struct lack lack(const char *reason, const char *remedy)
{
	return (struct lack){ .reason = reason, .remedy = remedy };
}

static struct lack explain(const struct tb7_module *module, int result)
{
	if (!module->size)
		return lack("unidentified",
			    "The file was gone, changed or closed to sep before it could be looked at, so nothing can name it now. Keep the file, or its container, until the collection ends.");
	if (result == TB7_NAMING_MISSING)
		return lack("missing",
			    "The build that ran was not found. Run 'sep -finalize FILE' where it is, or add '-search-dir DIR' for a folder with a copy.");
	if (result == TB7_NAMING_UNREADABLE)
		return lack("unreadable",
			    "It is not sound ELF, or there was too little time, memory or room for a process to read it. Run 'sep -finalize FILE', with '-search-dir DIR' if there is a sound copy.");
	if (module->build_id[0] && is_from_a_package(module->path))
		return lack("stripped",
			    "Install its -dbgsym or -debuginfo package, or set DEBUGINFOD_URLS, and run 'sep -finalize FILE'.");
	if (module->build_id[0])
		return lack("stripped",
			    "Run 'sep -finalize FILE -search-dir DIR' with a folder that has its debug file or an unstripped copy.");
	return lack("stripped",
		    "It has no build ID, so only the debug file that it links to can name it: 'sep -finalize FILE -search-dir DIR'. Else collect again without stripping it.");
}

struct lack *names_lacking(const struct profile *profile, size_t *count)
{
	int *results = names_results(profile);

	ARRAY(struct lack) lacks = {};

	for (uint32_t i = 0; i < profile->modules.count; i++) {
		const struct tb7_module *module = &profile->modules.items[i];

		if (module->kind != TB7_MODULE_FILE || results[i] == NAMING_UNTRIED ||
		    results[i] >= TB7_NAMING_SYMBOLS)
			continue;
		*array_push(&lacks) = explain(module, results[i]);
		lacks.items[lacks.count - 1].module = i;
	}
	free(results);
	*count = lacks.count;
	return lacks.items;
}
