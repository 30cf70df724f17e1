// SPDX-License-Identifier: GPL-2.0
#include "cli/commands.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/driver.h"
#include "collect/device.h"

static int command_version(const struct options *options, struct error *err)
{
	struct sep_info info;
	int device = device_open(&info, err);

	(void)options;
	printf("sep %s (driver interface %d)\n", SEP_VERSION, SEP_ABI_VERSION);
	if (device < 0) {
		printf("driver: %s\n", err->text);
		return 0;
	}
	printf("driver: version %s (interfaces %u to %u)\n", quoted(info.version), info.abi_oldest,
	       info.abi);
	close(device);
	return 0;
}

static int install(const struct options *options, struct error *err)
{
	return command_install(options->values[OPT_GROUP], options->values[OPT_MODE], err);
}

static int uninstall(const struct options *options, struct error *err)
{
	return command_uninstall(options->names[OPT_FORCE], err);
}

static int (*const commands[])(const struct options *, struct error *) = {
	[CMD_START] = command_start,
	[CMD_COUNT] = command_start,
	[CMD_TOP] = command_start,
	[CMD_STOP] = command_control,
	[CMD_PAUSE] = command_control,
	[CMD_RESUME] = command_control,
	[CMD_MARK] = command_control,
	[CMD_CANCEL] = command_control,
	[CMD_SNAPSHOT] = command_control,
	[CMD_STATUS] = command_status,
	[CMD_RELEASE] = command_release,
	[CMD_REPORT] = command_report,
	[CMD_EXPORT] = command_export,
	[CMD_FINALIZE] = command_finalize,
	[CMD_EVENT_LIST] = command_event_list,
	[CMD_ANALYSIS_LIST] = command_analysis_list,
	[CMD_PLATFORM] = command_platform,
	[CMD_PMU_TYPES] = command_pmu_types,
	[CMD_SERVE] = command_serve,
	[CMD_INSTALL] = install,
	[CMD_UNINSTALL] = uninstall,
	[CMD_VERSION] = command_version,
	[CMD_HELP] = command_help,
};

int command_run(const struct options *options, struct error *err)
{
	return commands[options->command](options, err);
}
