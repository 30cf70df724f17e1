# SPDX-License-Identifier: GPL-2.0
# Every fuzz target in one program: with libFuzzer's main(), or with one that replays files.

FUZZ_DIR     := $(BUILD)/selftests/fuzz
FUZZ_SOURCES := $(filter-out %/replay.c,$(wildcard selftests/fuzz/*.c))
FUZZ_OBJS    := $(FUZZ_SOURCES:%.c=$(BUILD)/obj/%.o)
FUZZ_WRAPPED  = $(shell sed -n 's/^[a-z].*__wrap_\([a-z_]*\)[^a-z_].*/\1/p' $(FUZZ_SOURCES))
# A function that has been renamed must fail the link, or it would run for real.
FUZZ_WRAPS    = $(foreach name,$(FUZZ_WRAPPED),-Xlinker --wrap=$(name) -Xlinker --require-defined=$(name))

selftests: $(FUZZ_DIR)/replay

$(FUZZ_DIR)/replay: $(BUILD)/obj/selftests/fuzz/replay.o
$(FUZZ_DIR)/fuzzer: FUZZ_MAIN := -fsanitize=fuzzer

$(FUZZ_DIR)/replay $(FUZZ_DIR)/fuzzer: $(FUZZ_OBJS) $(LIB)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(FUZZ_MAIN) $(FUZZ_WRAPS) -o $@ $(filter %.o,$^) $(LIB) \
		$(SEP_LDLIBS) $(LDLIBS)

# The suites know the shapes that gcc gives the workloads.
ifneq ($(findstring fuzzer-no-link,$(CFLAGS)),)
$(BUILD)/selftests/workloads/%: override CC := gcc
endif
