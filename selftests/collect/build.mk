# SPDX-License-Identifier: GPL-2.0
# Its made-up machine has its own clock and /proc.

$(BUILD)/selftests/collect/test_resync: SEP_LDLIBS += \
	-Wl,--wrap=monotonic_ns,--wrap=getpgid,--wrap=procsnap_process
