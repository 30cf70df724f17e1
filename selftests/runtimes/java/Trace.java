// SPDX-License-Identifier: GPL-2.0
package work;

final class Trace {
    /** Prints the JVM's own view of the stack, as METHOD:LINE, from its caller's caller out. */
    static void print() {
        StackTraceElement[] frames = new Throwable().getStackTrace();
        StringBuilder text = new StringBuilder();

        for (int i = 2; i < frames.length; i++) {
            text.append(frames[i].getClassName()).append('.').append(frames[i].getMethodName());
            text.append(':').append(Math.max(frames[i].getLineNumber(), 0)).append(' ');
        }
        System.out.println(text);
    }
}
