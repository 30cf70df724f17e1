// SPDX-License-Identifier: GPL-2.0
package work;

import java.nio.charset.StandardCharsets;
import java.nio.file.Files;

/**
 * Unloading TEMPLATE COUNT: loads, runs and unloads that many classes in turn, and prints how many
 * have gone. Number n is Made(n / 2).make((n + 1) / 2), so only one name differs from the last.
 * The calls of zero() and one() that lead to it spell n, with the highest bit innermost.
 */
public class Unloading {
    static class Loader extends ClassLoader {
        Class<?> define(String bytes) {
            return defineClass(null, bytes.getBytes(StandardCharsets.ISO_8859_1), 0, bytes.length());
        }
    }

    static void zero(int rest, Runnable last) {
        spell(rest, last);
    }

    static void one(int rest, Runnable last) {
        spell(rest, last);
    }

    static void spell(int n, Runnable last) {
        if (n == 0) last.run();
        else if (n % 2 == 0) zero(n / 2, last);
        else one(n / 2, last);
    }

    static String digits(int n) {
        return Integer.toString(10000 + n).substring(1);
    }

    static void runOnce(String template, int n) throws Exception {
        String bytes = template.replace("MadeXXXX", "Made".concat(digits(n / 2)))
            .replace("makeXXXX", "make".concat(digits((n + 1) / 2)));
        Runnable made = (Runnable) new Loader().define(bytes).getConstructor().newInstance();

        for (long end = Clock.now() + 500000; Clock.now() < end;) spell(n, made);
    }

    public static void main(String[] words) throws Exception {
        byte[] template = Files.readAllBytes(java.nio.file.Paths.get(words[0]));

        for (int n = 0; n < Integer.parseInt(words[1]); n++) {
            runOnce(new String(template, StandardCharsets.ISO_8859_1), n);
            System.gc();
        }
        System.out.println(java.lang.management.ManagementFactory.getClassLoadingMXBean()
            .getUnloadedClassCount());
    }
}
