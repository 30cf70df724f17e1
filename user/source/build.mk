# SPDX-License-Identifier: GPL-2.0
#
# The BPF program is compiled by clang, and embedded in sep.

CLANG ?= clang

BPF_SOURCE := user/source/bpf/x86_walker.bpf.c
BPF_OBJECT := $(BUILD)/obj/$(BPF_SOURCE:.c=.o)
# The last is where Debian keeps <asm/*.h>.
BPF_CFLAGS := -target bpf -mcpu=v3 -std=gnu11 -O2 -g -fdebug-prefix-map=$(CURDIR)=. $(WARNINGS) \
	      -Wno-missing-prototypes -Iuser -Ikernel \
	      -idirafter /usr/include/x86_64-linux-gnu

HAVE_CLANG := $(shell command -v $(CLANG))
EMBEDDED   := $(BUILD)/generated/$(if $(HAVE_CLANG)$(wildcard $(BPF_OBJECT)),,no_)bpf_object.o
LIB_OBJS   := $(filter-out $(BPF_OBJECT),$(LIB_OBJS)) $(EMBEDDED)
SEP_LDLIBS += -lbpf

$(BPF_OBJECT): $(BPF_SOURCE)
	@mkdir -p $(@D)
	$(CLANG) $(BPF_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/generated/bpf_object.o: user/source/bpf/object.S $(BPF_OBJECT)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -DBPF_OBJECT='"$(BPF_OBJECT)"' -c -o $@ $<

$(BUILD)/generated/no_bpf_object.o: user/source/bpf/object.S
	@mkdir -p $(@D)
	@echo "No $(CLANG): without the driver, sep will copy stacks instead of walking them. scripts/setup installs it."
	$(CC) $(CFLAGS) -c -o $@ $<
