// SPDX-License-Identifier: GPL-2.0
#include "sys/sepdrv.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/util.h"
#include "sys/host.h"

/* The log's first line names the kernel. After a success DKMS moves the log away. */
bool dkms_has_failed(void)
{
	char start[256], kernel[128];

	read_text(DKMS_LOG, start, sizeof(start));
	snprintf(kernel, sizeof(kernel), "for kernel %s ", host_kernel_release());
	return strstr(start, kernel);
}

static int explain_denial(struct error *err)
{
	const struct group *group;
	struct stat node;

	if (errno == EPERM)
		return error_set(err, STATUS_DENIED,
				 "this container or unit may not use " SEP_DEVICE_PATH ". Allow it the device, or run sep outside.");
	if (stat(SEP_DEVICE_PATH, &node) || !node.st_gid || (node.st_mode & 0060) != 0060)
		return error_set(err, STATUS_DENIED,
				 SEP_DEVICE_PATH " is for root alone. Use sudo, or have root open it to a group with 'sepreg -i -g GROUP'.");
	group = getgrgid(node.st_gid);
	return error_set(err, STATUS_DENIED,
			 SEP_DEVICE_PATH " is for the group %s (%u), and you are not in it. Join it (usermod -aG, then log in again), or use sudo.",
			 quoted(group ? group->gr_name : "?"), node.st_gid);
}

static int explain_open(struct error *err)
{
	int errnum = errno;

	if (errnum == EACCES || errnum == EPERM)
		return explain_denial(err);
	if (errnum != ENOENT && errnum != ENODEV && errnum != ENXIO)
		return error_set(err, STATUS_FAILED, "cannot open " SEP_DEVICE_PATH ": %s.",
				 strerror(errnum));
	if (!access("/sys/module/sepdrv", F_OK))
		return error_set(err, STATUS_DRIVER,
				 "the driver is loaded, but " SEP_DEVICE_PATH " is not here. In a container, pass the device in.");
	if (dkms_has_failed())
		return error_set(err, STATUS_DRIVER,
				 "the driver did not build for this kernel. %s says why, and 'sudo sepreg -i' tries again.",
				 DKMS_LOG);
	return error_set(err, STATUS_DRIVER,
			 "the driver is not loaded. 'sudo sepreg -i' loads it, or says why it cannot.");
}

static int check_version(int fd, struct sep_info *info, struct error *err)
{
	if (ioctl(fd, SEP_IOC_INFO, info))
		return error_set(err, STATUS_DRIVER,
				 SEP_DEVICE_PATH
				 " does not belong to the driver of sep " SEP_VERSION
				 ". Remove that driver, then run 'sudo sepreg -i'.");
	info->version[sizeof(info->version) - 1] = '\0';
	if (info->abi >= SEP_ABI_VERSION && info->abi_oldest <= SEP_ABI_VERSION)
		return 0;
	return error_set(err, STATUS_DRIVER,
			 "the tools are version " SEP_VERSION
			 " (interface %d) and the loaded driver is version %s (interfaces %u to %u). %s",
			 SEP_ABI_VERSION, quoted(info->version), info->abi_oldest, info->abi,
			 info->abi < SEP_ABI_VERSION ?
			 "Update the driver, then run 'sudo sepreg -i'." : "Update the tools.");
}

int sepdrv_open(struct sep_info *info, struct error *err)
{
	int fd = open(SEP_DEVICE_PATH, O_RDWR | O_CLOEXEC);

	memset(info, 0, sizeof(*info));
	if (fd < 0)
		return explain_open(err);
	if (check_version(fd, info, err))
		close_fd(&fd);
	return fd;
}

void *sepdrv_fill(int fd, unsigned long request, struct sep_buffer *buffer)
{
	for (uint32_t size = 1U << 18; size <= SEP_MAX_BUFFER_SIZE; size *= 4) {
		void *data = xmalloc(size);

		*buffer = (struct sep_buffer){ .data = (uintptr_t)data, .size = size };
		if (!ioctl(fd, request, buffer))
			return data;
		free(data);
		if (errno != ENOSPC)
			break;
	}
	return NULL;
}

void *sepdrv_list(int fd, unsigned long request, size_t item_size, size_t *count)
{
	char __autofree *theirs = NULL;
	struct sep_buffer buffer;
	char *items;

	theirs = sepdrv_fill(fd, request, &buffer);
	*count = theirs ? buffer.used / MAX(buffer.item_size, 1) : 0;
	items = xcalloc(*count + 1, item_size);
	for (size_t i = 0; i < *count; i++)
		memcpy(items + i * item_size, theirs + i * buffer.item_size,
		       MIN(item_size, buffer.item_size));
	return items;
}

const char *engine_name(enum sep_engine engine)
{
	static const char *const names[] = {
		[SEP_ENGINE_DIRECT] = "direct",
		[SEP_ENGINE_SHARED] = "shared",
		[SEP_ENGINE_TIMER] = "timer",
	};

	return engine && engine < ARRAY_SIZE(names) ? names[engine] : "unknown";
}
