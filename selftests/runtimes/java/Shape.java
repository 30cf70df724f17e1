// SPDX-License-Identifier: GPL-2.0
package work;

/**
 * Shape MILLISECONDS: spends that much CPU time in three methods, and prints what each took.
 * It first warms them up, prints a line, and waits for a line or the end of its input.
 */
public class Shape {
    static final int ROUNDS = 4;
    static int sink, steps = 100;

    static int large(int x) {
        int count = steps;
        for (int i = 0; i < count; i++) x = x * x + i; // large
        return x;
    }

    static int medium(int x) {
        int count = steps;
        for (int i = 0; i < count; i++) x = x * x - i; // medium
        return x;
    }

    static class Inner {
        int small(int x) {
            int count = steps;
            for (int i = 0; i < count; i++) x = x * x ^ i; // small
            return x;
        }
    }

    static void run(int part) {
        sink = part == 0 ? large(sink) : part == 1 ? medium(sink) : new Inner().small(sink);
    }

    static long spend(int part, long time) {
        long start = Clock.now(), used;
        do run(part);
        while ((used = Clock.now() - start) < time);
        return used;
    }

    public static void main(String[] words) throws Exception {
        long round = Long.parseLong(words[0]) * 1000000 / ROUNDS;
        long[] used = new long[3];
        int[] percents = {50, 30, 20};

        Clock.now();
        for (int i = 0; i < 1000; i++) run(i % 3);
        steps = 100000;
        System.out.println("ready");
        System.in.read();
        for (int i = 0; i < 3 * ROUNDS; i++)
            used[i % 3] += spend(i % 3, round * percents[i % 3] / 100);
        System.out.println(used[0] + " " + used[1] + " " + used[2]);
        Runtime.getRuntime().halt(0);
    }
}
