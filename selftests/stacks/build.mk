# SPDX-License-Identifier: GPL-2.0
# The workloads without frame pointers, and the forms that their unwind tables can take.

UNFRAMED       := $(BUILD)/selftests/workloads/unframed
UNFRAMED_FLAGS := -O1 -fomit-frame-pointer
UNFRAMED_FORMS := $(addprefix $(UNFRAMED)-,static lld debug-frame fp)

$(UNFRAMED): WORKLOAD_FLAGS := $(UNFRAMED_FLAGS) -pthread
$(UNFRAMED)32: WORKLOAD_FLAGS := $(UNFRAMED_FLAGS) -m32 -nostdlib -static -fno-pie

$(UNFRAMED)-static: FORM_FLAGS := -static
$(UNFRAMED)-fp: FORM_FLAGS := -fno-omit-frame-pointer
$(UNFRAMED)-lld: FORM_FLAGS := -fuse-ld=lld
$(UNFRAMED)-debug-frame: FORM_FLAGS := -fno-asynchronous-unwind-tables -g -gz -static

selftests: $(UNFRAMED_FORMS)

$(UNFRAMED_FORMS): selftests/workloads/unframed.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(SEP_CFLAGS) $(UNFRAMED_FLAGS) $(FORM_FLAGS) -pthread -o $@ $<

# musl has no tables of its own.
MUSL_FORMS := $(addprefix $(UNFRAMED)-,musl musl-static)

$(UNFRAMED)-musl-static: FORM_FLAGS := -static

selftests: $(MUSL_FORMS)

$(MUSL_FORMS): selftests/workloads/unframed.c
	@mkdir -p $(@D)
	musl-gcc -D_GNU_SOURCE $(UNFRAMED_FLAGS) $(FORM_FLAGS) -pthread -o $@ $<

# Exceptions and other jumps, by libgcc's unwinder and by LLVM's.
THROWER  := $(BUILD)/selftests/workloads/thrower
THROWERS := $(THROWER) $(addprefix $(THROWER)-,static llvm)

$(THROWER)-static: FORM_FLAGS := -static -D_FORTIFY_SOURCE=2
$(THROWER)-llvm: FORM_FLAGS := -fno-omit-frame-pointer -Wl,--no-as-needed -l:libunwind.so.1

selftests: $(THROWERS)

$(THROWERS): selftests/workloads/thrower.cc
	@mkdir -p $(@D)
	$(CXX) -O2 -Wall -Wextra -o $@ $< $(FORM_FLAGS)

# One library with two sizes of frame.
PLUGINS := $(addprefix $(BUILD)/selftests/workloads/plugin-,8.so 24.so)

selftests: $(PLUGINS)

$(PLUGINS): $(BUILD)/selftests/workloads/plugin-%.so: selftests/workloads/plugin.S
	@mkdir -p $(@D)
	$(CC) -shared -DFRAME=$* -o $@ $<
