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
static const struct {
	const char *signature;	/* how CPUID's begins */
	const char *file, *text;	/* or NULL; the file holds the text */
	struct hypervisor hypervisor;
} hypervisors[] = {
	{ "", DMI_VENDOR, "Amazon EC2", { "Amazon EC2",
	  "Choose an instance type that has a PMU, such as a .metal one." } },
	{ "", DMI_PRODUCT, "Google Compute Engine", { "Google Compute Engine",
	  "Create the instance with --performance-monitoring-unit=standard, on a machine type that offers it, such as C4." } },
	{ "", DMI_ASSET, AZURE_ASSET, { "Azure",
	  "A guest cannot turn the PMU on. Ask the provider for a size of machine that has one." } },
	{ "", DMI_PRODUCT, "VirtualBox", { "VirtualBox", NO_PMU_EVER } },
	{ "Microsoft Hv", "/proc/sys/kernel/osrelease", "microsoft", { "WSL 2",
	  "Run 'wsl --update', see that .wslconfig does not set hardwarePerformanceCounters=false, and run 'wsl --shutdown'. Windows must support this CPU's PMU." } },
	{ "Microsoft Hv", NULL, NULL, { "Hyper-V",
	  "Shut the guest down, and on the host run 'Set-VMProcessor NAME -Perfmon @(\"pmu\")'." } },
	{ "KVMKVMKVM", NULL, NULL, { "KVM",
	  "Have the host start the guest with QEMU's '-cpu host,pmu=on' (libvirt: CPU mode host-passthrough, and <pmu state='on'/>), and with kvm.enable_pmu=Y. Firecracker has no such setting." } },
	{ "VMwareVMware", NULL, NULL, { "VMware",
	  "Shut the guest down, and turn on its virtual CPU performance counters (vpmc.enable = \"TRUE\")." } },
	{ "XenVMMXenVMM", NULL, NULL, { "Xen", "Boot the Xen hypervisor with vpmu=on." } },
	{ "VBoxVBoxVBox", NULL, NULL, { "VirtualBox", NO_PMU_EVER } },
	{ "TCGTCGTCGTCG", NULL, NULL, { "QEMU's emulator",
	  "Start the guest with '-accel kvm -cpu host'." } },
	{ "bhyve bhyve", NULL, NULL, { "bhyve", NO_PMU_EVER } },
	{ "", NULL, NULL, { "an unknown hypervisor",
	  "Look in its settings for a virtual PMU, or for performance counters." } },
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

const struct hypervisor *hypervisor_find(void)
{
	char signature[SIGNATURE_SIZE];
	size_t i = 0;

	if (!host_is_virtual())
		return NULL;
	read_signature(CPUID_HYPERVISOR_NEXT, signature);
	if (strcmp(signature, "KVMKVMKVM") != 0 && strcmp(signature, "XenVMMXenVMM") != 0)
		read_signature(CPUID_HYPERVISOR, signature);
	while (strncmp(signature, hypervisors[i].signature, strlen(hypervisors[i].signature)) != 0 ||
	       (hypervisors[i].file && !file_holds(hypervisors[i].file, hypervisors[i].text)))
		i++;
	return &hypervisors[i].hypervisor;
}
