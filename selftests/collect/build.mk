# SPDX-License-Identifier: GPL-2.0

# Its made-up machine has its own clock and /proc.
$(BUILD)/selftests/collect/test_resync: SEP_LDLIBS += \
	-Wl,--wrap=monotonic_ns,--wrap=getpgid,--wrap=synthesize_process

$(BUILD)/selftests/collect/test_no_host: SEP_LDLIBS += -Wl,--wrap=clock_gettime
