// SPDX-License-Identifier: GPL-2.0
package work;

/** The template of Unloading. */
public class MadeXXXX implements Runnable {
    int sink;

    int makeXXXX(int x) {
        for (int i = 0; i < 5000; i++) x = x * x + i;
        return x;
    }

    public void run() {
        sink = makeXXXX(sink);
    }
}
