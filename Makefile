# SPDX-License-Identifier: GPL-2.0
#
#   make            the tools, and the module if the kernel's headers are there
#   make user       the tools alone
#   make module     the module, against KDIR, into MODULE_DIR
#   make selftests  the test programs and workloads (after scripts/setup test)

VERSION    := $(shell cat VERSION)
BUILD      ?= build
KERNEL     ?= $(shell uname -r)
KDIR       ?= /lib/modules/$(KERNEL)/build
MODULE_DIR ?= $(BUILD)/kernel
SEP_CACHE  ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sep

CFLAGS       ?= -O2 -g
WARNINGS     := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
		-Wno-format-nonliteral $(if $(WERROR),-Werror)
SEP_CPPFLAGS := -D_GNU_SOURCE -DSEP_VERSION='"$(VERSION)"' -Iuser -Ikernel
SEP_CFLAGS   := -std=gnu11 $(WARNINGS)
SEP_LDLIBS   := -Wl,--as-needed -lkmod -ldw -lelf -lzstd -lxxhash -ljansson -liberty -lm

MAINS    := user/cli/sep.c user/cli/sepreg.c
TOOLS    := $(patsubst user/cli/%.c,$(BUILD)/bin/%,$(wildcard $(MAINS)))
LIB_OBJS := $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out $(MAINS),$(wildcard user/*/*.c)))
LIB      := $(BUILD)/obj/libsep.a

.PHONY: all user module clean
.SECONDARY:
.DELETE_ON_ERROR:

ifneq ($(wildcard $(KDIR)/Makefile),)
all: user module
else
all: user
	@echo "No kernel headers in $(KDIR): built the tools alone. sep runs driverless without the module."
endif

user: $(TOOLS)

$(BUILD)/obj/%.o: %.c VERSION
	@mkdir -p $(@D)
	$(CC) $(SEP_CPPFLAGS) $(CPPFLAGS) $(SEP_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(LIB): $(LIB_OBJS)
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/bin/%: $(BUILD)/obj/user/cli/%.o $(LIB)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(SEP_LDLIBS) $(LDLIBS)

# Before Linux 6.13 kbuild writes beside the sources, so it is given a tree of links to them.
module:
	@mkdir -p $(MODULE_DIR)
	@find $(MODULE_DIR) -type l -delete
	@cp -Rsf $(abspath Kbuild VERSION kernel) $(MODULE_DIR)
	$(MAKE) -C $(KDIR) M=$(abspath $(MODULE_DIR)) modules

clean:
	rm -rf $(BUILD)

-include selftests/build.mk
-include $(wildcard $(BUILD)/obj/*/*/*.d)
