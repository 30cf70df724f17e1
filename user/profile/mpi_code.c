// SPDX-License-Identifier: GPL-2.0
#include "profile/mpi_code.h"

#include "base/patterns.h"

/* The libraries and components of Open MPI and of MPICH and its heirs, and their transports. */
static const char *const mpi_modules[] = {
	"libmpi[._]*", "libmpich*", "libmpifort*", "libmpicxx*", "libopen-pal*", "libopen-rte*",
	"libopen-orted*", "libmca_common*", "mca_*.so", "libpmi[x2._]*", "libuc[cmpst][._]*",
	"libfabric.*", "lib*-fi.so*", "libpsm[2_]*", "libinfinipath*", "libibverbs*",
	"librdmacm*", "libmlx[45]*", "libefa[.-]*", "libcxi.*", "libhcoll*", "libxpmem*",
	"MPI.*.so", NULL
};

/* For an MPI that is linked into the program. */
static const char *const mpi_functions[] = {
	"MPI_*", "PMPI_*", "pmpi_*", "MPI[CDRU]_*", "MPID[IU]*", "ompi_*", "opal_progress*",
	"mca_btl_*", "mca_coll_*", "mca_pml_*", "uc[pst]_*", NULL
};

static const char *const clocks[] = { "MPI_Wtime*", "PMPI_Wtime*", "*mpi_wtime*", NULL };

static const char *const c_libraries[] = {
	"libc.so*", "libc-2.*", "ld-musl*", "libpthread[.-]*", "librt[.-]*", NULL
};

/* MPI spends long in these as it starts, or polls through them. */
static const char *const system_modules[] = {
	"ld-linux*", "ld-2.*", "libdl[.-]*", "libevent*", "libhwloc*", "hwloc_*.so", "libnuma.*",
	NULL
};

/* Yielding the CPU, polling sockets, and copying between ranks. */
static const char *const polling[] = {
	"*sched_yield*", "yield_task*", "schedule", "__schedule", "finish_task_switch*",
	"*pick_next_task*", "pick_task_*", "pick_eevdf", "update_curr*", "poll", "*_poll",
	"*epoll_*wait", "*process_vm_*", NULL
};

static const char *const file_systems[] = {
	"generic_perform_write", "generic_file_*", "filemap_read", "iomap_*", "ext4_*", "xfs_*",
	"btrfs_*", "nfs_*", "ll_file_*", "shmem_file_*", NULL
};

enum mpi_code mpi_code_at(const struct profile *profile, uint32_t location)
{
	const struct profile_location *item = &profile->locations.items[location];
	const struct profile_function *function = &profile->functions.items[item->function];
	const char *module = lbasename(profile->modules.items[item->module].path);
	uint64_t kind = profile->modules.items[item->module].kind;
	const char *name = function->symbol ?: "";

	if (location_in_kernel(profile, location)) {
		if (pattern_list_matches(polling, name))
			return CODE_POLLING;
		return pattern_list_matches(file_systems, name) ? CODE_WORK : CODE_SYSTEM;
	}
	if (kind == TB7_MODULE_UNKNOWN || pattern_list_matches(system_modules, module))
		return CODE_SYSTEM;
	if (kind == TB7_MODULE_VDSO)
		return CODE_WORK;
	if (kind != TB7_MODULE_FILE)
		return CODE_OWN;
	if (pattern_list_matches(c_libraries, module))
		return pattern_list_matches(polling, name) ? CODE_POLLING : CODE_WORK;
	if (pattern_list_matches(clocks, name))
		return CODE_CLOCK;
	if (pattern_list_matches(mpi_modules, module) || pattern_list_matches(mpi_functions, name))
		return CODE_MPI;
	return CODE_OWN;
}
