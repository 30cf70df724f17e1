// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/util.h"
#include "cli/args.h"
#include "loader/boot.h"
#include "loader/load.h"
#include "sys/sepdrv.h"

enum option {
	OPT_INSTALL = 1,
	OPT_UNINSTALL,
	OPT_STATUS,
	OPT_CHECK,
	OPT_BOOT,
	OPT_HELP,
	OPT_VERSION,
	OPT_GROUP,	/* the first that is not a command */
	OPT_MODE,
	OPT_FORCE,
	OPT_VERBOSE,
	NR_OPTIONS
};

static const struct arg_option options[] = {
	[OPT_INSTALL] = { { "i" }, NULL, "load it, building it first if need be",
			  .heading = "Commands" },
	[OPT_UNINSTALL] = { { "u" }, NULL, "unload it" },
	[OPT_STATUS] = { { "s" }, NULL, "show whether it is loaded, and who uses it" },
	[OPT_CHECK] = { { "c" }, NULL, "check what loading it needs, and change nothing" },
	[OPT_BOOT] = { { "boot" }, "STATE", "load it at every boot, or stop doing so",
		       .keywords = &(const struct keywords)KEYWORDS("state", "on", "off") },
	[OPT_HELP] = { { "h", "help" }, NULL, "print this" },
	[OPT_VERSION] = { { "version" }, NULL, "print the version" },
	[OPT_GROUP] = { { "g" }, "GROUP",
			"with -i or -boot on, open the driver to this group, whose members then see the addresses of every process and of the kernel; '-g root' closes it again",
			.heading = "Options" },
	[OPT_MODE] = { { "p" }, "MODE",
		       "likewise, 600 (root alone), 660 (the group too) or 666 (everyone)" },
	[OPT_FORCE] = { { "f" }, NULL, "with -u, release running collections first" },
	[OPT_VERBOSE] = { { "verbose" }, NULL, "say what it does, as SEP_LOG_LEVEL=debug does" },
};

struct request {
	int command;
	const char *names[NR_OPTIONS];		/* as typed; NULL if not given */
	const char *values[NR_OPTIONS];
};

static bool wants_boot_on(const struct request *request)
{
	return !strcasecmp(request->values[OPT_BOOT] ?: "", "on");
}

static int check_request(const struct request *request, struct error *err)
{
	const char *access = request->names[OPT_GROUP] ?: request->names[OPT_MODE];
	const char *boot = request->values[OPT_BOOT];

	if (!request->command)
		return error_set(err, STATUS_USAGE,
				 "no command was given. Use -i, -u, -s, -c or -boot; 'sepreg -help' explains them.");
	if (boot && !wants_boot_on(request) && strcasecmp(boot, "off") != 0)
		return error_set(err, STATUS_USAGE, "-boot takes 'on' or 'off', not %s.",
				 quoted(boot));
	if (access && request->command != OPT_INSTALL && !wants_boot_on(request))
		return error_set(err, STATUS_USAGE, "'-%s' goes only with -i or '-boot on'.",
				 access);
	if (request->names[OPT_FORCE] && request->command != OPT_UNINSTALL)
		return error_set(err, STATUS_USAGE, "'-f' goes only with -u.");
	return 0;
}

static int parse(char **words, struct request *request, struct error *err)
{
	struct args args = { options, ARRAY_SIZE(options), .next = words };

	for (int id = args_next(&args, err); id != ARGS_END; id = args_next(&args, err)) {
		if (id == ARGS_ERROR)
			return -1;
		if (id == ARGS_WORD || id == ARGS_REST)
			return error_set(err, STATUS_USAGE,
					 "%s is not an option. 'sepreg -help' lists them.",
					 quoted(args.value));
		if (id < OPT_GROUP && request->command)
			return error_set(err, STATUS_USAGE,
					 "'-%s' and '-%s' are both commands. Give one at a time.",
					 request->names[request->command], args.name);
		if (id < OPT_GROUP)
			request->command = id;
		request->names[id] = args.name;
		request->values[id] = args.value;
	}
	return check_request(request, err);
}

static void show_boot(FILE *out)
{
	struct access access;

	if (!boot_is_enabled())
		fputs("It is not loaded at boot.\n", out);
	else if (boot_read_access(&access))
		fprintf(out, "It is loaded at boot, %s.\n", access_phrase(&access));
	else
		fputs("It is loaded at boot.\n", out);
}

static int show_status(struct error *err)
{
	char __autofree *collections = NULL;
	struct module_version loaded;
	struct access access;
	struct sep_info info;
	int device;

	if (!module_is_loaded(&loaded)) {
		puts(MODULE_NAME " is not loaded. 'sudo sepreg -i' loads it.");
		show_boot(stdout);
		return STATUS_DRIVER;
	}
	printf(MODULE_NAME " %s is loaded.\n", loaded.number);
	show_boot(stdout);
	if (access_read(&access))
		printf(SEP_DEVICE_PATH " is %s.\n", access_phrase(&access));

	device = sepdrv_open(&info, err);
	if (device < 0 && err->status != STATUS_DENIED)
		return -1;
	if (device < 0) {
		printf("Its collections cannot be listed: %s\n", err->text);
		return 0;
	}
	collections = driver_list_collections(device);
	printf("Collections:%s\n", collections ?: " none");
	close(device);
	return 0;
}

static int enable_boot(const struct request *request, struct error *err)
{
	struct module_file file;
	struct access access;

	if (boot_choose_access(&access, request->values[OPT_GROUP], request->values[OPT_MODE], err))
		return -1;
	if (geteuid())
		return error_set(err, STATUS_DENIED,
				 "only root may change what is loaded at boot, and you are not root. Use sudo.");
	if (load_obtain_file(module_find_indexed, &file, err))
		return error_set(err, err->status, "at boot only /lib/modules is searched: %s",
				 err->text);
	return boot_enable(&access, err);
}

/* An exit status, or -1 with @err. */
static int run(const struct request *request, struct error *err)
{
	log_configure("sepreg", false, request->names[OPT_VERBOSE]);
	switch (request->command) {
	case OPT_INSTALL:
		return driver_install(request->values[OPT_GROUP], request->values[OPT_MODE], err);
	case OPT_UNINSTALL:
		return driver_uninstall(request->names[OPT_FORCE], err);
	case OPT_STATUS:
		return show_status(err);
	case OPT_CHECK:
		return check_prerequisites();
	case OPT_BOOT:
		if (wants_boot_on(request) ? enable_boot(request, err) : boot_disable(err))
			return -1;
		show_boot(stderr);
		return 0;
	case OPT_VERSION:
		puts("sepreg " SEP_VERSION);
		return 0;
	default:
		puts("usage: sepreg COMMAND [OPTION]...\nLoads and unloads sep's driver.");
		args_print_help(options, ARRAY_SIZE(options), NULL);
		puts("\nExit status: 0 done, 1 failed, 2 bad command line, 3 in use, 4 absent or\n"
		     "incompatible, 5 not permitted. See sepreg(8).");
		return 0;
	}
}

int main(int argc, char **argv)
{
	struct request request = {};
	struct error err;
	int status = parse(argv + (argc > 0), &request, &err) ?: run(&request, &err);

	if (fflush(stdout) && !status)
		status = error_set(&err, STATUS_FAILED, "cannot write to standard output: %s.",
				   strerror(errno));
	return status < 0 ? error_print(&err) : status;
}
