// SPDX-License-Identifier: GPL-2.0
/* A sepdrv from another time: all that it shares with ours is the start of SEP_IOC_INFO. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "sepdrv.h"

static unsigned int abi;
module_param(abi, uint, 0);

static long other_ioctl(struct file *file, unsigned int number, unsigned long address)
{
	struct sep_info info = { .abi = abi, .abi_oldest = abi };

	if (number != SEP_IOC_INFO)
		return -ENOTTY;
	strscpy(info.version, THIS_MODULE->version, sizeof(info.version));
	return copy_to_user((void __user *)address, &info, sizeof(info)) ? -EFAULT : 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = other_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "sepdrv",
	.fops = &operations,
};
module_misc_device(device);

MODULE_DESCRIPTION("Another version of sepdrv, for testing its loader");
MODULE_LICENSE("GPL");
MODULE_VERSION("0.0.1");
