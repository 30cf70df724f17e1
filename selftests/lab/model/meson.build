# SPDX-License-Identifier: GPL-2.0
i386_softmmu_ss.add(files('amd.c', 'core.c', 'cores.c', 'device.c', 'intel.c', 'lbr.c',
                           'patching.c', 'pebs.c', 'pipeline.c'))
