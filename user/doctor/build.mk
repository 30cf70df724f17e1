# SPDX-License-Identifier: GPL-2.0
#
# The trial of "sep -doctor" looks for a function of sep's by name, even after sep was stripped.

SEP_LDLIBS += -Wl,--dynamic-list=user/doctor/exports.list
