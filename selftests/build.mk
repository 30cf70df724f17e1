# SPDX-License-Identifier: GPL-2.0
#
# selftests/SUBJECT/test_*.c     a kselftest program that runs on this machine
# selftests/SUBJECT/guest_*.c    a kselftest program that a suite runs in a lab guest
# selftests/workloads/*.c        a program of known shape, with frame pointers

KSELFTEST := $(SEP_CACHE)/linux/tools/testing/selftests

TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard selftests/*/test_*.c selftests/*/guest_*.c))
WORKLOADS     := $(patsubst %.c,$(BUILD)/%,$(wildcard selftests/workloads/*.c))

.PHONY: selftests host
host: user module $(addprefix $(BUILD)/selftests/workloads/,split chain gaps fixed_work)
selftests: user $(TEST_PROGRAMS) $(WORKLOADS)

$(BUILD)/obj/selftests/%.o: SEP_CPPFLAGS += -isystem $(KSELFTEST) -Iselftests
# The harness defines functions for each fixture, and declares none.
$(BUILD)/obj/selftests/%.o: SEP_CFLAGS += -Wno-missing-prototypes

$(TEST_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(LIB)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ $(SEP_LDLIBS) $(LDLIBS)

WORKLOAD_FLAGS := -pthread
$(BUILD)/selftests/workloads/chain32: WORKLOAD_FLAGS := -m32 -nostdlib -static -fno-pie
$(BUILD)/selftests/workloads/slow_start: WORKLOAD_FLAGS := -shared -fPIC

# A workload's shape must not depend on the flags that the tools are built with.
$(WORKLOADS): $(BUILD)/%: %.c $(wildcard selftests/workloads/*.h)
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(SEP_CFLAGS) -O1 -g -fno-omit-frame-pointer $(WORKLOAD_FLAGS) -o $@ $<
