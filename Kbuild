# SPDX-License-Identifier: GPL-2.0

obj-m := sepdrv.o
sepdrv-y := $(addprefix kernel/, \
	main.o resources.o device.o request.o reservation.o collection.o selfcheck.o ring.o stack.o \
	target.o gate.o nmicost.o kernelfs.o \
	hooks.o tasks.o switches.o maps.o code.o processes.o snapshot.o users.o symbol.o watchdog.o \
	engine/pmu.o engine/intel.o engine/amd.o engine/claim.o engine/counters.o engine/turns.o \
	engine/nmi.o engine/direct.o engine/kvm.o engine/shared.o engine/shared_cpu.o \
	engine/shared_task.o engine/precise.o engine/deferred.o engine/timer.o)

ccflags-y := -I$(src)/kernel -I$(obj) -DSEP_VERSION='"$(shell cat $(src)/VERSION)"' \
	-D'pr_fmt(fmt)="sepdrv: " fmt'

# Each PROBE_X section of compat.h that compiles becomes HAVE_X in probed.h.
probes := $(shell sed -n 's/^.ifdef PROBE_//p' $(src)/kernel/compat.h)

quiet_cmd_probe = PROBE   $*
      cmd_probe = \
	if $(CC) $(filter-out -Wp$(comma)-M%,$(c_flags)) -DPROBING -DPROBE_$* -Wno-error \
		-Werror=implicit-function-declaration -Werror=incompatible-pointer-types \
		-fsyntax-only -x c $< 2>$@.log; \
	then echo '$(pound)define HAVE_$* 1'; fi >$@; \
	: for $(KERNELRELEASE)

# A newer kernel's headers can be older than our answers: its name in the command renews them.
targets += $(probes:%=%.probe)
$(obj)/%.probe: $(src)/kernel/compat.h $(objtree)/include/generated/autoconf.h FORCE
	$(call if_changed,probe)

# BASELINE compiles on every kernel. If it fails, the other answers mean nothing.
$(obj)/probed.h: $(probes:%=$(obj)/%.probe)
	@test -s $(obj)/BASELINE.probe || { cat $(obj)/BASELINE.probe.log >&2; false; }
	@cat $^ >$@

$(addprefix $(obj)/,$(sepdrv-y)): $(obj)/probed.h

clean-files := probed.h *.probe *.probe.log
