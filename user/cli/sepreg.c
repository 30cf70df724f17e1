// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "base/util.h"
#include "cli/args.h"
#include "cli/driver.h"
#include "collect/device.h"
#include "loader/boot.h"
#include "loader/check.h"
#include "loader/load.h"
#include "loader/unload.h"

static const char usage[] =
	"Usage: sepreg COMMAND\n"
	"Loads and unloads sep's driver.\n"
	"\n"
	"  -i [-g GROUP] [-p MODE]        load it, building it first if need be\n"
	"  -u [-f]                        unload it; -f releases running collections first\n"
	"  -s                             show whether it is loaded, and who uses it\n"
	"  -c                             check what loading it needs, and change nothing\n"
	"  -boot on [-g GROUP] [-p MODE]  load it at every boot\n"
	"  -boot off                      stop doing so\n"
	"  -h, -help, -version\n"
	"\n"
	"  -g GROUP  open the driver to this group, whose members then see the addresses\n"
	"            of every process and of the kernel; '-g root' closes it again\n"
	"  -p MODE   600 (root alone), 660 (the group too) or 666 (everyone)\n"
	"\n"
	"Exit status: 0 done, 1 failed, 2 bad command line, 3 in use, 4 absent or\n"
	"incompatible, 5 not permitted. See sepreg(8).\n";

enum option {
	OPT_INSTALL = 1,
	OPT_UNINSTALL,
	OPT_STATUS,
	OPT_CHECK,
	OPT_BOOT,
	OPT_HELP,
	OPT_VERSION,
	OPT_GROUP,
	OPT_MODE,
	OPT_FORCE,
};

static const struct arg_option options[] = {
	{ "i", OPT_INSTALL, ARG_NONE },
	{ "u", OPT_UNINSTALL, ARG_NONE },
	{ "s", OPT_STATUS, ARG_NONE },
	{ "c", OPT_CHECK, ARG_NONE },
	{ "boot", OPT_BOOT, ARG_REQUIRED },
	{ "help", OPT_HELP, ARG_NONE },
	{ "h", OPT_HELP, ARG_NONE },
	{ "version", OPT_VERSION, ARG_NONE },
	{ "g", OPT_GROUP, ARG_REQUIRED },
	{ "p", OPT_MODE, ARG_REQUIRED },
	{ "f", OPT_FORCE, ARG_NONE },
	{}
};

struct request {
	int command;
	const char *command_name;
	const char *boot;
	const char *group;
	const char *mode;
	bool force;
};

static bool wants_boot_on(const struct request *request)
{
	return request->boot && !strcmp(request->boot, "on");
}

static int check_request(const struct request *request, struct error *err)
{
	if (!request->command)
		return error_set(err, STATUS_USAGE,
				 "no command was given. Use -i, -u, -s, -c or -boot; 'sepreg -help' explains them.");
	if (request->boot && !wants_boot_on(request) && strcmp(request->boot, "off") != 0)
		return error_set(err, STATUS_USAGE, "-boot takes 'on' or 'off', not %s.",
				 quoted(request->boot));
	if ((request->group || request->mode) && request->command != OPT_INSTALL &&
	    !wants_boot_on(request))
		return error_set(err, STATUS_USAGE, "'-%s' goes only with -i or '-boot on'.",
				 request->group ? "g" : "p");
	if (request->force && request->command != OPT_UNINSTALL)
		return error_set(err, STATUS_USAGE, "'-f' goes only with -u.");
	return 0;
}

static int parse(char **words, struct request *request, struct error *err)
{
	struct args args = { .options = options, .next = words };

	for (int id = args_next(&args, err); id != ARGS_END; id = args_next(&args, err)) {
		switch (id) {
		case ARGS_ERROR:
			return -1;
		case ARGS_WORD:
		case ARGS_REST:
			return error_set(err, STATUS_USAGE,
					 "%s is not an option. 'sepreg -help' lists them.",
					 quoted(args.value));
		case OPT_GROUP:
			request->group = args.value;
			break;
		case OPT_MODE:
			request->mode = args.value;
			break;
		case OPT_FORCE:
			request->force = true;
			break;
		default:
			if (request->command)
				return error_set(err, STATUS_USAGE,
						 "'-%s' and '-%s' are both commands. Give one at a time.",
						 request->command_name, args.name);
			request->command = id;
			request->command_name = args.name;
			request->boot = args.value;
		}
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
	struct module_version loaded;
	struct access access;
	struct sep_info info;
	char *collections;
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

	device = device_open(&info, err);
	if (device < 0 && err->status != STATUS_DENIED)
		return -1;
	if (device < 0) {
		printf("Its collections cannot be listed: %s\n", err->text);
		return 0;
	}
	collections = unload_list_collections(device);
	printf("Collections:%s\n", collections ?: " none");
	free(collections);
	close(device);
	return 0;
}

static void show_finding(const char *subject, const struct error *finding)
{
	printf("%-4s  %s: %s\n", finding->status ? "FAIL" : "ok", subject, finding->text);
}

static int enable_boot(const struct request *request, struct error *err)
{
	struct module_file file;
	struct access access;

	if (!access_read(&access))
		boot_read_access(&access);
	if (access_parse(&access, request->group, request->mode, err))
		return -1;
	if (geteuid())
		return error_set(err, STATUS_DENIED,
				 "only root may change what is loaded at boot, and you are not root. Use sudo.");
	if (load_obtain_file(module_find_indexed, &file, err))
		return error_set(err, err->status, "at boot only /lib/modules is searched: %s",
				 err->text);
	return boot_enable(&access, err);
}

static int set_boot(const struct request *request, struct error *err)
{
	if (wants_boot_on(request) ? enable_boot(request, err) : boot_disable(err))
		return -1;
	show_boot(stderr);
	return 0;
}

/* An exit status, or -1 with @err. */
static int run(const struct request *request, struct error *err)
{
	switch (request->command) {
	case OPT_INSTALL:
		return command_install(request->group, request->mode, err);
	case OPT_UNINSTALL:
		return command_uninstall(request->force, err);
	case OPT_STATUS:
		return show_status(err);
	case OPT_CHECK:
		return check_prerequisites(show_finding);
	case OPT_BOOT:
		return set_boot(request, err);
	case OPT_VERSION:
		puts("sepreg " SEP_VERSION);
		return 0;
	default:
		fputs(usage, stdout);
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
