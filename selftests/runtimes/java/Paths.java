// SPDX-License-Identifier: GPL-2.0
package work;

import java.io.FileInputStream;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.function.IntUnaryOperator;
import java.util.zip.Deflater;

/**
 * Paths MILLISECONDS: spends that much CPU time below each method whose name begins with "in".
 * Each is reached in another way, or calls another kind of code, and prints its own stack.
 */
public class Paths {
    static long budget;
    static int sink;
    static Object kept;

    /** Returns the time at which to stop. */
    static long begin() {
        Trace.print();
        return Clock.now() + budget;
    }

    static void spin() {
        for (int i = 0; i < 20000; i++) sink = sink * sink + i;
    }

    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static void inShortCalls() {
        for (long end = begin(); Clock.now() < end;) sink += fibonacci(16);
    }

    static void inOneLoop() {
        long end = begin();
        for (int i = 1; i % 65536 != 0 || Clock.now() < end; i++) sink = sink * sink + i;
    }

    static void inInterfaces() {
        IntUnaryOperator[] all = {x -> x + 1, x -> x * 3, x -> x ^ 5, x -> x - 7};
        for (long end = begin(); Clock.now() < end;)
            for (int i = 0; i < 5000; i++) sink = all[i % 4].applyAsInt(sink);
    }

    static void inIntrinsics() {
        int[] from = new int[4096], to = new int[4096];
        for (long end = begin(); Clock.now() < end;) {
            for (int i = 0; i < 200; i++) {
                System.arraycopy(from, 0, to, 0, from.length - i);
                sink += (int) Math.pow(i + 0.5, 1.3) + (int) System.nanoTime();
            }
        }
    }

    static void inAllocation() {
        for (long end = begin(); Clock.now() < end;)
            for (int i = 0; i < 1000; i++) kept = new int[3][i];
    }

    static void fail(int depth) {
        if (depth == 0) throw new IllegalStateException();
        fail(depth - 1);
    }

    static void inExceptions() {
        for (long end = begin(); Clock.now() < end;) {
            try {
                fail(5);
            } catch (IllegalStateException e) {
                kept = e;
            }
        }
    }

    static void inLibrary() {
        byte[] from = new byte[20000], to = new byte[30000];
        Deflater deflater = new Deflater();
        new java.util.Random(1).nextBytes(from);
        for (long end = begin(); Clock.now() < end; deflater.reset()) {
            deflater.setInput(from);
            deflater.finish();
            deflater.deflate(to);
        }
    }

    static void inKernel() throws Exception {
        byte[] to = new byte[8000];
        try (FileInputStream file = new FileInputStream("/dev/urandom")) {
            for (long end = begin(); Clock.now() < end;) sink += file.read(to);
        }
    }

    public static void inReflection() {
        for (long end = begin(); Clock.now() < end;) spin();
    }

    static void inHandle(int a, long b, int c, int d, int e, int f, int g, int h) {
        for (long end = begin(); Clock.now() < end;) spin();
    }

    static class Initialized {
        static int value = inInitializer();

        static int inInitializer() {
            for (long end = begin(); Clock.now() < end;) spin();
            return 1;
        }
    }

    static class Base {
        int value() {
            return 1;
        }
    }

    static class Derived extends Base {
        int value() {
            return 2;
        }
    }

    /** Its callers were compiled when Base had no subclass. */
    static void inDeoptimized() throws Exception {
        kept = Class.forName("work.Paths$Derived");
        for (long end = begin(); Clock.now() < end;) spin();
    }

    static void maybe(boolean now) throws Exception {
        if (now) inDeoptimized();
    }

    static int inlined(Base base, boolean now) throws Exception {
        maybe(now);
        return base.value();
    }

    static int assuming(Base base, boolean now) throws Exception {
        return inlined(base, now) + 1;
    }

    static void deep(int depth, Runnable last) {
        if (depth > 0) deep(depth - 1, last);
        else last.run();
    }

    static void all() throws Throwable {
        MethodHandle handle = MethodHandles.lookup().findStatic(Paths.class, "inHandle",
            MethodType.fromMethodDescriptorString("(IJIIIIII)V", null));

        for (int i = 0; i <= 30000; i++) assuming(new Base(), i == 30000);
        deep(40, Paths::inShortCalls);
        inOneLoop();
        inInterfaces();
        inIntrinsics();
        inAllocation();
        inExceptions();
        inLibrary();
        inKernel();
        Paths.class.getMethod("inReflection").invoke(null);
        MethodHandles.insertArguments(handle, 0, 1, 2L).invoke(3, 4, 5, 6, 7, 8);
        sink += Initialized.value;
    }

    public static void main(String[] words) throws Throwable {
        budget = Long.parseLong(words[0]) * 1000000;
        all();
    }
}
