// SPDX-License-Identifier: GPL-2.0
#include "loader/module.h"

#include <errno.h>
#include <fcntl.h>
#include <libkmod.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/util.h"
#include "sys/host.h"
#include "sys/paths.h"

#define SYSFS "/sys/module/" MODULE_NAME

bool kernel_enforces_signatures(void)
{
	char value[4];

	read_text("/sys/module/module/parameters/sig_enforce", value, sizeof(value));
	return value[0] == 'Y' || kernel_lockdown() != LOCKDOWN_NONE;
}

enum lockdown kernel_lockdown(void)
{
	char modes[64];

	read_text(KERNEL_LOCKDOWN, modes, sizeof(modes));
	if (strstr(modes, "[confidentiality]"))
		return LOCKDOWN_CONFIDENTIALITY;
	return strstr(modes, "[integrity]") ? LOCKDOWN_INTEGRITY : LOCKDOWN_NONE;
}

/* By its file, or else by its name. A kmod context caches modules by name, so each gets its own. */
static int module_open(const char *path, struct kmod_module **module)
{
	struct kmod_ctx *context = kmod_new(NULL, NULL);
	int ret;

	if (!context)
		return -ENOMEM;
	kmod_set_log_fn(context, NULL, NULL);
	ret = path ? kmod_module_new_from_path(context, path, module) :
		     kmod_module_new_from_name(context, MODULE_NAME, module);
	kmod_unref(context);
	return ret;
}

static void read_info(struct module_file *file)
{
	struct kmod_list *list = NULL, *entry;
	struct kmod_module *module;

	if (module_open(file->path, &module))
		return;
	kmod_module_get_info(module, &list);
	kmod_list_foreach(entry, list) {
		const char *key = kmod_module_info_get_key(entry);
		const char *value = kmod_module_info_get_value(entry);

		if (!strcmp(key, "version"))
			snprintf(file->version.number, sizeof(file->version.number), "%s", value);
		else if (!strcmp(key, "srcversion"))
			snprintf(file->version.checksum, sizeof(file->version.checksum), "%s",
				 value);
		else if (!strcmp(key, "vermagic"))
			snprintf(file->release, sizeof(file->release), "%.*s",
				 (int)strcspn(value, " "), value);
		else if (!strcmp(key, "signer"))
			snprintf(file->signer, sizeof(file->signer), "%s", *value ? value : "?");
	}
	kmod_module_info_free_list(list);
	kmod_module_unref(module);
}

static enum module_fit assess_fit(const struct module_file *file)
{
	if (!file->release[0])
		return MODULE_DAMAGED;
	/* Enterprise kernels link a compatible module of an earlier release into weak-updates. */
	if (strcmp(file->release, host_kernel_release()) != 0 &&
	    !strstr(file->path, "/weak-updates/"))
		return MODULE_FOREIGN;
	if (!file->signer[0] && kernel_enforces_signatures())
		return MODULE_UNSIGNED;
	return strverscmp(file->version.number, SEP_VERSION) < 0 ? MODULE_OLD : MODULE_FITS;
}

static void consider(struct module_file *best, const char *path)
{
	static const char *const verdicts[] = {
		[MODULE_DAMAGED] = "is damaged",
		[MODULE_FOREIGN] = "is for another kernel",
		[MODULE_UNSIGNED] = "lacks a signature",
		[MODULE_OLD] = "is older than these tools",
		[MODULE_FITS] = "fits",
	};
	struct module_file file = {};

	if (best->fit == MODULE_FITS || !path || access(path, F_OK))
		return;
	snprintf(file.path, sizeof(file.path), "%s", path);
	read_info(&file);
	file.fit = assess_fit(&file);
	log_debug("%s %s: version %s, for Linux %s, signed by %s", quoted(path), verdicts[file.fit],
		  quoted(file.version.number), quoted(file.release), quoted(file.signer));
	if (file.fit > best->fit)
		*best = file;
}

static void consider_indexed(struct module_file *best)
{
	struct kmod_module *module;

	if (module_open(NULL, &module))
		return;
	consider(best, kmod_module_get_path(module));
	kmod_module_unref(module);
}

static void consider_directory(struct module_file *best, const char *prefix, const char *folder)
{
	static const char *const compressions[] = { "", ".xz", ".zst" };

	for (size_t i = 0; i < ARRAY_SIZE(compressions); i++) {
		char __autofree *path =
			xasprintf("%s/%s/" MODULE_NAME ".ko%s", prefix, folder, compressions[i]);

		consider(best, path);
	}
}

void module_find(struct module_file *file)
{
	static const char *const unindexed[] = { "updates/dkms", "updates", "extra" };
	char __autofree *prefix = path_install_prefix();
	char __autofree *installed = concat(prefix, "/lib/sep", NULL);
	char __autofree *modules = concat("/lib/modules/", host_kernel_release(), NULL);

	memset(file, 0, sizeof(*file));
	log_debug("looking for the module in %s/kernel, %s and %s", prefix, installed, modules);
	consider_directory(file, prefix, "kernel");
	consider_directory(file, installed, host_kernel_release());
	consider_indexed(file);
	for (size_t i = 0; i < ARRAY_SIZE(unindexed); i++)
		consider_directory(file, modules, unindexed[i]);
}

void module_find_indexed(struct module_file *file)
{
	memset(file, 0, sizeof(*file));
	consider_indexed(file);
}

bool module_is_loaded(struct module_version *version)
{
	read_text(SYSFS "/version", version->number, sizeof(version->number));
	read_text(SYSFS "/srcversion", version->checksum, sizeof(version->checksum));
	if (*version->number)
		log_debug("the loaded driver is version %s, with the checksum %s", version->number,
			  version->checksum);
	return !access(SYSFS "/initstate", F_OK);
}

/* Each read of /dev/kmsg gives one record: "PREFIX;TEXT\n". */
static void read_kernel_log(int kmsg, char *log, size_t size)
{
	char record[8192];
	ssize_t length;

	while ((length = read(kmsg, record, sizeof(record) - 1)) > 0) {
		const char *text;

		record[length] = '\0';
		text = strchr(record, ';');
		if (text && strstr(text, MODULE_NAME) && !strstr(text, "taint"))
			snprintf(log, size, "%.*s", (int)strcspn(text + 1, "\n"), text + 1);
	}
}

int module_insert(const struct module_file *file, char *log, size_t size)
{
	struct kmod_module *module;
	int ret = module_open(file->path, &module);
	int kmsg;

	log[0] = '\0';
	if (ret)
		return ret;
	kmsg = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (kmsg >= 0)
		lseek(kmsg, 0, SEEK_END);
	ret = kmod_module_insert_module(module, 0, NULL);
	log_debug("inserting %s: %s", quoted(file->path), strerror(-ret));
	if (kmsg >= 0) {
		read_kernel_log(kmsg, log, size);
		close(kmsg);
	}
	kmod_module_unref(module);
	return ret == -EEXIST ? 0 : ret;
}

int module_remove(void)
{
	struct kmod_module *module;
	int ret = module_open(NULL, &module);

	if (ret)
		return ret;
	ret = kmod_module_remove_module(module, 0);
	kmod_module_unref(module);
	return ret == -ENOENT ? 0 : ret;
}
