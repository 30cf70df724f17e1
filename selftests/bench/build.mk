# SPDX-License-Identifier: GPL-2.0
# The collector's own code, with a stand-in for the device and the clock.

FEED      := $(BUILD)/selftests/bench/feed
STAND_INS := -Wl,--wrap=ioctl,--wrap=mmap,--wrap=monotonic_ns

selftests: $(FEED)

$(FEED): $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard selftests/bench/feed/*.c)) $(LIB)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(STAND_INS) -o $@ $^ $(SEP_LDLIBS) $(LDLIBS)

# Two workloads also without frame pointers.
UNFRAMED_BENCH := $(addprefix $(BUILD)/selftests/workloads/,gaps-unframed fixed_work-unframed)

selftests host: $(UNFRAMED_BENCH)

$(UNFRAMED_BENCH): $(BUILD)/%-unframed: %.c $(wildcard selftests/workloads/*.h)
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -DUNFRAMED $(SEP_CFLAGS) -O1 -g -fomit-frame-pointer -o $@ $<

-include $(wildcard $(BUILD)/obj/selftests/bench/feed/*.d)

DEAL := $(BUILD)/selftests/bench/deal

selftests: $(DEAL)

$(DEAL): $(BUILD)/obj/selftests/bench/deal.o $(LIB)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(SEP_LDLIBS) $(LDLIBS)

-include $(BUILD)/obj/selftests/bench/deal.d
