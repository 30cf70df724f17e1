// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "collection.h"
#include "device.h"
#include "engine/engine.h"
#include "reservation.h"
#include "resources.h"
#include "x86/nmi_cost.h"

static int __init sep_init(void)
{
	int err = sep_resources_init();

	if (err)
		return err;
	sep_nmi_cost_init();
	err = sep_direct_init();
	if (err)
		goto exit_resources;
	err = sep_collections_init();
	if (err)
		goto exit_direct;
	err = sep_reservations_init();
	if (err)
		goto exit_collections;
	err = sep_device_init();
	if (err)
		goto exit_reservations;
	return 0;

exit_reservations:
	sep_reservations_exit();
exit_collections:
	sep_collections_exit();
exit_direct:
	sep_direct_exit();
exit_resources:
	sep_resources_exit();
	return err;
}

static void __exit sep_exit(void)
{
	sep_device_exit();
	sep_reservations_exit();
	sep_collections_exit();
	sep_direct_exit();
	sep_nmi_cost_exit();
	sep_resources_exit();
}

module_init(sep_init);
module_exit(sep_exit);

MODULE_DESCRIPTION("PMU sampling driver");
MODULE_LICENSE("GPL");
MODULE_VERSION(SEP_VERSION);
