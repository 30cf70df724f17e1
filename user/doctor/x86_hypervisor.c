// SPDX-License-Identifier: GPL-2.0
#include "doctor/x86_hypervisor.h"

#include <cpuid.h>

#include "base/util.h"
#include "sys/host.h"

#define CPUID_HYPERVISOR	0x40000000
/* Where KVM and Xen name themselves while they pass for Hyper-V. */
#define CPUID_HYPERVISOR_NEXT	0x40000100
#define SIGNATURE_SIZE		13

#define DMI_VENDOR	"/sys/class/dmi/id/sys_vendor"
#define DMI_PRODUCT	"/sys/class/dmi/id/product_name"
#define DMI_ASSET	"/sys/class/dmi/id/chassis_asset_tag"
#define AZURE_ASSET	"7783-7084-3265-9085-8269-3286-77"

#define NO_PMU_EVER "For hardware events, use another hypervisor or the host: this one has no virtual PMU."

/* The first that fits counts. Clouds and VirtualBox answer CPUID as what they are built on. */
static const struct hypervisor hypervisors[] = {
	{
		"Amazon EC2", "", DMI_VENDOR, "Amazon EC2",
		"Choose an instance type that has a PMU, such as a .metal one.",
	}, {
		"Google Compute Engine", "", DMI_PRODUCT, "Google Compute Engine",
		"Create the instance with --performance-monitoring-unit=standard, on a machine type that offers it, such as C4.",
	}, {
		"Azure", "", DMI_ASSET, AZURE_ASSET,
		"A guest cannot turn the PMU on. Ask the provider for a size of machine that has one.",
	}, {
		"VirtualBox", "", DMI_PRODUCT, "VirtualBox",
		NO_PMU_EVER,
	}, {
		"WSL 2", "Microsoft Hv", "/proc/sys/kernel/osrelease", "microsoft",
		"Run 'wsl --update', see that .wslconfig does not set hardwarePerformanceCounters=false, and run 'wsl --shutdown'. Windows must support this CPU's PMU.",
	}, {
		"Hyper-V", "Microsoft Hv", NULL, NULL,
		"Shut the guest down, and on the host run 'Set-VMProcessor NAME -Perfmon @(\"pmu\")'.",
	}, {
		"KVM", "KVMKVMKVM", NULL, NULL,
		"Have the host start the guest with QEMU's '-cpu host,pmu=on' (libvirt: CPU mode host-passthrough, and <pmu state='on'/>), and with kvm.enable_pmu=Y. Firecracker has no such setting.",
	}, {
		"VMware", "VMwareVMware", NULL, NULL,
		"Shut the guest down, and turn on its virtual CPU performance counters (vpmc.enable = \"TRUE\").",
	}, {
		"Xen", "XenVMMXenVMM", NULL, NULL,
		"Boot the Xen hypervisor with vpmu=on.",
	}, {
		"VirtualBox", "VBoxVBoxVBox", NULL, NULL,
		NO_PMU_EVER,
	}, {
		"QEMU's emulator", "TCGTCGTCGTCG", NULL, NULL,
		"Start the guest with '-accel kvm -cpu host'.",
	}, {
		"bhyve", "bhyve bhyve", NULL, NULL,
		NO_PMU_EVER,
	}, {
		"an unknown hypervisor", "", NULL, NULL,
		"Look in its settings for a virtual PMU, or for performance counters.",
	},
};

static void read_signature(unsigned int leaf, char signature[SIGNATURE_SIZE])
{
	unsigned int highest, words[4] = {};

	__cpuid(leaf, highest, words[0], words[1], words[2]);
	memcpy(signature, words, SIGNATURE_SIZE);
}

static bool file_holds(const char *path, const char *text)
{
	char content[256];

	read_text(path, content, sizeof(content));
	return strstr(content, text);
}

static bool fits(const struct hypervisor *row, const char *signature)
{
	return !strncmp(signature, row->signature, strlen(row->signature)) &&
	       (!row->file || file_holds(row->file, row->text));
}

const struct hypervisor *hypervisor_find(void)
{
	const struct hypervisor *row = hypervisors;
	char signature[SIGNATURE_SIZE];

	if (!host_is_virtual())
		return NULL;
	read_signature(CPUID_HYPERVISOR_NEXT, signature);
	if (strcmp(signature, "KVMKVMKVM") != 0 && strcmp(signature, "XenVMMXenVMM") != 0)
		read_signature(CPUID_HYPERVISOR, signature);
	while (!fits(row, signature))
		row++;
	return row;
}
