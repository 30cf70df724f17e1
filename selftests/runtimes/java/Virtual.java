// SPDX-License-Identifier: GPL-2.0
package work;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.util.concurrent.ThreadFactory;

/**
 * Virtual MILLISECONDS: as Paths, in virtual threads of Java 21 that have yielded, so that most of
 * their frames are frozen. They must have one carrier thread, whose clock they use.
 */
public class Virtual {
    static long budget;

    /** The JVM has no CPU clock for a virtual thread, or for its carrier. */
    static long now() {
        try (RandomAccessFile file = new RandomAccessFile("/proc/thread-self/schedstat", "r")) {
            byte[] bytes = new byte[100];
            String text = new String(bytes, 0, file.read(bytes));
            return Long.parseLong(text.substring(0, text.indexOf(' ')));
        } catch (IOException e) {
            throw new IllegalStateException(e);
        }
    }

    static long begin() {
        Trace.print();
        return now() + budget;
    }

    static void work() {
        Thread.yield();
        for (int i = 0; i < 20; i++) Paths.spin();
    }

    static void inShallow() {
        for (long end = begin(); now() < end;) work();
    }

    static void inInterpreted() {
        for (long end = begin(); now() < end;) work();
    }

    static void inCompiled() {
        for (long end = begin(); now() < end;) work();
    }

    /** Some of its arguments are on the stack. Each yield can begin a new chunk. */
    static void deep(int depth, int a, int b, int c, int d, int e, int f, Runnable last) {
        if (depth % 64 == 63) Thread.yield();
        if (depth > 0) deep(depth - 1, b, c, d, e, f, a, last);
        else last.run();
    }

    static void start(int depth, Runnable last) throws Exception {
        Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
        ThreadFactory factory = (ThreadFactory)
            Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
        Thread thread = factory.newThread(() -> deep(depth, 1, 2, 3, 4, 5, 6, last));

        thread.start();
        thread.join();
    }

    public static void main(String[] words) throws Exception {
        budget = Long.parseLong(words[0]) * 1000000;
        start(1, Virtual::inShallow);
        start(70, Virtual::inInterpreted);
        for (int i = 0; i < 100; i++) start(200, () -> {});
        start(200, Virtual::inCompiled);
    }
}
