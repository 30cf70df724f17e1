// SPDX-License-Identifier: GPL-2.0
package work;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

final class Clock {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

    /** This thread's CPU time, in nanoseconds. */
    static long now() {
        return THREADS.getCurrentThreadCpuTime();
    }
}
