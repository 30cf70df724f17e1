# SPDX-License-Identifier: GPL-2.0
#
#   make            the tools, and the module if the kernel's headers are there
#   make user       the tools alone
#   make module     the module, against KDIR, into MODULE_DIR
#   make man        the man pages (needs scdoc)
#   make install    all that, under DESTDIR and PREFIX; "make uninstall" removes it
#   make deb        the packages sep and sep-dkms, into build/deb
#   make selftests  the test programs and workloads (after scripts/setup test)

VERSION    := $(shell cat VERSION)
BUILD      ?= build
KERNEL     ?= $(shell uname -r)
KDIR       ?= /lib/modules/$(KERNEL)/build
MODULE_DIR ?= $(BUILD)/kernel
SEP_CACHE  ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sep
PREFIX     ?= /usr/local

CFLAGS       ?= -O2 -g
WARNINGS     := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
		-Wno-format-nonliteral $(if $(WERROR),-Werror)
SEP_CPPFLAGS := -D_GNU_SOURCE -DSEP_VERSION='"$(VERSION)"' -Iuser -Ikernel -I$(BUILD)/generated
SEP_CFLAGS   := -std=gnu11 $(WARNINGS)
SEP_LDLIBS   := -Wl,--as-needed -lkmod -ldw -lelf -lzstd -lxxhash -ljansson -liberty -lm \
		-lz -llzma -lZydis -lyaml

MAINS    := user/cli/sep.c user/cli/sepreg.c
TOOLS    := $(patsubst user/cli/%.c,$(BUILD)/bin/%,$(wildcard $(MAINS)))
LIB_OBJS := $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out $(MAINS),$(wildcard user/*/*.c user/*/*/*.c)))
LIB      := $(BUILD)/obj/libsep.a
MAN      := $(patsubst docs/man/%.scd,$(BUILD)/man/%,$(wildcard docs/man/*.scd))
PAGES    := $(addprefix $(BUILD)/doc/,$(wildcard README.md CHANGELOG.md docs/*.md))

# A folder with generated sources or libraries of its own adds to LIB_OBJS and SEP_LDLIBS.
.DEFAULT_GOAL := all
include $(wildcard user/*/build.mk)

# What DKMS builds from. sepreg looks for it, and for the module, beside its own directory.
DRIVER_SOURCES := dkms.conf Kbuild VERSION $(wildcard kernel/*.[ch] kernel/*/*.[ch])
DKMS_TREE      := src/sep-$(VERSION)

.PHONY: all user module man dkms-tree install uninstall deb clean
.SECONDARY:
.DELETE_ON_ERROR:

HAVE_HEADERS := $(wildcard $(KDIR)/Makefile)
HAVE_SCDOC   := $(shell command -v scdoc)

all: user dkms-tree $(if $(HAVE_HEADERS),module) $(if $(HAVE_SCDOC),man)
ifeq ($(HAVE_HEADERS),)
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

# A kernel that clang built passes on flags that gcc does not know.
KBUILD_TOOLCHAIN = $(if $(LLVM),,$(shell grep -qsx CONFIG_CC_IS_CLANG=y $(KDIR)/.config && echo LLVM=1))

# Before Linux 6.13 kbuild writes beside the sources, so it is given a tree of links to them.
module:
	@mkdir -p $(MODULE_DIR)
	@find $(MODULE_DIR) -type l -delete
	@cp -Rsf $(abspath Kbuild VERSION kernel) $(MODULE_DIR)
	$(MAKE) -C $(KDIR) M=$(abspath $(MODULE_DIR)) $(KBUILD_TOOLCHAIN) modules

dkms-tree:
	@rm -rf $(BUILD)/src
	@mkdir -p $(BUILD)/$(DKMS_TREE)
	@cp --parents $(DRIVER_SOURCES) $(BUILD)/$(DKMS_TREE)

man: $(MAN)

$(BUILD)/man/%: docs/man/%.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

# The pages are installed in one folder, and the man pages elsewhere, so their links change.
$(BUILD)/doc/%.md: %.md Makefile
	@mkdir -p $(@D)
	sed -E -e 's,\[([^]]*)\]\((docs/)?man/[^)]*\),\1,g' -e 's,\]\((docs|\.\.)/,](,g' $< >$@

# Each is SOURCE:DESTINATION, with DESTINATION below PREFIX.
section    = $(subst .,,$(suffix $(1)))
PROGRAMS  := $(foreach tool,$(TOOLS),$(tool):bin/$(notdir $(tool)))
MAN_FILES := $(foreach page,$(MAN),$(page):share/man/man$(call section,$(page))/$(notdir $(page)))
DATA      := kernel/uapi/sepdrv.h:include/sepdrv.h $(BUILD)/$(ITT_LIBRARY):$(ITT_LIBRARY) \
	     $(foreach tool,sep sepreg, \
		scripts/package/completion.bash:share/bash-completion/completions/$(tool)) \
	     $(foreach page,$(PAGES),$(page):share/doc/sep/$(notdir $(page))) \
	     $(foreach file,$(wildcard docs/*.png examples/*.c), \
		$(file):share/doc/sep/$(file:docs/%=%)) \
	     $(foreach file,$(DRIVER_SOURCES),$(file):$(DKMS_TREE)/$(file))
MODULE    := $(MODULE_DIR)/sepdrv.ko:lib/sep/$(KERNEL)/sepdrv.ko

install_as = for pair in $(2); do \
		install -D -m $(1) "$${pair%%:*}" "$(DESTDIR)$(PREFIX)/$${pair\#*:}" || exit; \
	     done

install: user $(PAGES) $(if $(HAVE_HEADERS),module) $(if $(HAVE_SCDOC),man)
	@$(call install_as,755,$(PROGRAMS))
	@$(call install_as,644,$(DATA) $(if $(HAVE_HEADERS),$(MODULE)) $(if $(HAVE_SCDOC),$(MAN_FILES)))
	@echo "Installed in $(DESTDIR)$(PREFIX)$(if $(HAVE_SCDOC),, without man pages: scdoc is missing)."

uninstall:
	@for pair in $(PROGRAMS) $(DATA) $(MAN_FILES); do \
		rm -f "$(DESTDIR)$(PREFIX)/$${pair#*:}" || exit; \
	done
	@for tree in lib/sep share/doc/sep $(DKMS_TREE); do \
		rm -rf "$(DESTDIR)$(PREFIX)/$$tree" || exit; \
	done
	@test ! -d "$(DESTDIR)/var/lib/dkms/sep/$(VERSION)" || \
		echo "DKMS still has the driver: 'dkms remove sep/$(VERSION) --all' removes it."

deb:
	scripts/package/deb $(BUILD)/deb

clean:
	rm -rf $(BUILD)

-include selftests/build.mk $(wildcard selftests/*/build.mk)
-include $(wildcard $(BUILD)/obj/*/*/*.d $(BUILD)/obj/user/*/*/*.d)
