# SPDX-License-Identifier: GPL-2.0
i386_softmmu_ss.add(files('amd.c', 'core.c', 'device.c', 'intel.c', 'patching.c'))
