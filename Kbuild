# SPDX-License-Identifier: GPL-2.0

obj-m := sepdrv.o
sepdrv-y := $(addprefix kernel/, \
	main.o resources.o device.o request.o reservation.o collection.o selfcheck.o ring.o \
	stack.o target.o sampling_gate.o privileged.o tracepoints.o tasks.o context_switch.o \
	maps.o kernel_code.o process_walk.o snapshot.o pmu_users.o kallsyms.o watchdog.o sample.o \
	shared_pages.o $(addprefix walk/, walker.o ranges.o scripts.o) \
	$(addprefix engine/, shared.o shared_cpu.o shared_task.o shared_precise.o timer.o) \
	$(addprefix x86/, pmu.o intel.o amd.o pmc_reserve.o counters.o multiplex.o nmi.o \
		direct.o kvm.o nmi_cost.o deferred_stack.o))

ccflags-y := -I$(src)/kernel -I$(obj) -DSEP_VERSION='"$(shell cat $(src)/VERSION)"' \
	-D'pr_fmt(fmt)="sepdrv: " fmt'

# Each PROBE_X section of these headers that compiles becomes HAVE_X in probed.h.
# Only the first is compiled, and it includes the other.
compat := $(src)/kernel/compat.h $(src)/kernel/x86/asm_compat.h
probes := $(shell sed -n 's/^.ifdef PROBE_//p' $(compat))

quiet_cmd_probe = PROBE   $*
      cmd_probe = \
	if $(CC) $(filter-out -Wp$(comma)-M%,$(c_flags)) -DPROBING -DPROBE_$* -Wno-error \
		-Werror=implicit-function-declaration -Werror=incompatible-pointer-types \
		-fsyntax-only -x c $< 2>$@.log; \
	then echo '$(pound)define HAVE_$* 1'; fi >$@; \
	: for $(KERNELRELEASE)

# A newer kernel's headers can be older than our answers: its name in the command renews them.
targets += $(probes:%=%.probe)
$(obj)/%.probe: $(compat) $(objtree)/include/generated/autoconf.h FORCE
	$(call if_changed,probe)

# BASELINE compiles on every kernel. If it fails, the other answers mean nothing.
$(obj)/probed.h: $(probes:%=$(obj)/%.probe)
	@test -s $(obj)/BASELINE.probe || { cat $(obj)/BASELINE.probe.log >&2; false; }
	@cat $^ >$@

$(addprefix $(obj)/,$(sepdrv-y)): $(obj)/probed.h

clean-files := probed.h *.probe *.probe.log
