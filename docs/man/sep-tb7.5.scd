sep-tb7(5) "sep"

; SPDX-License-Identifier: GPL-2.0

# NAME

sep-tb7 - the file in which sep records a collection

# DESCRIPTION

*sep -start* writes one _.tb7_ file for each collection, and *sep -report* reads
it. It says what was sampled and how, and holds every sample and the names of
the sampled code, so a report needs neither the machine nor its programs. It
holds no memory of any process. It is created with mode 0600, because addresses
and command lines are in it.

A head is followed by checksummed, compressed chunks, which are only ever
appended. A file that is cut anywhere can be read up to its last whole chunk,
and is reported as incomplete.

Intel's SEP and VTune use the same suffix for a different format. Neither reads
the other.

# FILES

_share/doc/sep/tb7.md_, below the prefix of the installation
	The specification, which is enough to write another reader. The packages
	put it in _/usr/share/doc/sep_.

# SEE ALSO

*sep*(1), *sepdrv*(4)
