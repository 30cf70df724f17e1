// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "cli/commands.h"

static const char help[] =
	"usage: sep COMMAND [OPTION]...      Options take one dash or two, and -opt=value.\n"
	"\n"
	"sep -start [OPTION]... [-- PROGRAM ARG...]\n"
	"    Samples the whole system, or a target with its threads and children.\n"
	"  -d, -duration SECONDS   stop after this long (default: the target's end, Ctrl-C or -stop)\n"
	"  -out NAME               write NAME.tb7 (default: the next free sepNNN.tb7)\n"
	"  -ec EVENT[,...]         cycles, instructions, cpu-clock, ref-cycles, bus-cycles, branches,\n"
	"                          branch-misses, cache-references, cache-misses or a raw code (r00c4),\n"
	"                          each with :sa=PERIOD, :USR=YES|NO, :OS=YES|NO, :jitter=0\n"
	"                          (default: cycles,instructions; without a PMU, cpu-clock)\n"
	"  -freq HZ                samples a second on each busy CPU (default: 1000)\n"
	"  -stacks none|fp         call stacks by frame pointers (default: none)\n"
	"  -engine NAME            auto, direct, shared, timer or driverless (default: auto)\n"
	"  -cpu-mask LIST          only these CPUs, as in 0-3,8\n"
	"  -app PROGRAM            launch PROGRAM, as '--' does\n"
	"  -args \"ARG...\"          its arguments\n"
	"  -run-as USER            launch it as USER (default under sudo: the invoking user)\n"
	"  -target-pid PID         attach to a running process\n"
	"  -target-process NAME    the same, by name\n"
	"  -a, -system-wide        sample everything, although there is a target\n"
	"  -nb                     return once sampling has begun\n"
	"  -sp, -start-paused      wait for -resume\n"
	"  -sd SECONDS             begin sampling after this delay\n"
	"  -wait SECONDS           wait this long for a busy PMU\n"
	"  -buffer-size SIZE       of each CPU's buffer (default: 512K; with stacks 2M)\n"
	"  -quiet                  print only errors\n"
	"\n"
	"sep -stop | -pause | -resume | -mark [TEXT] | -cancel | -release   [-out NAME] [-quiet]\n"
	"    Controls a running collection. -cancel removes its file; -release takes the PMU\n"
	"    back from one that hangs.\n"
	"\n"
	"sep -status [-format text|json]\n"
	"    Says who has the PMU, and how to get it back.\n"
	"\n"
	"sep -report summary|hotspots|modules|processes|threads|samples [FILE] [-format text|csv|json]\n"
	"    Reads FILE, by default the newest .tb7 file here.\n"
	"\n"
	"sep -install [-group GROUP] [-mode MODE] | -uninstall [-force]\n"
	"    Loads or removes the driver, as sepreg does.\n"
	"\n"
	"sep -version | -help | -h\n"
	"\n"
	"Exit status: 0 done, 1 failed, 2 bad command line, 3 PMU in use, 4 driver absent or\n"
	"incompatible, 5 not permitted, 6 the launched program failed.\n";

int command_help(const struct options *options, struct error *err)
{
	(void)options;
	(void)err;
	fputs(help, stdout);
	return 0;
}
