# SPDX-License-Identifier: GPL-2.0
"""Debian kernels under QEMU with a PMU model. See docs/lab.md."""
