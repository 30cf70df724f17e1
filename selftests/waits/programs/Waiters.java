// SPDX-License-Identifier: GPL-2.0
// Each thread is named for what it waits for, and waits until the input ends.
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.Timer;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

public class Waiters {
    interface Wait {
        void run() throws Exception;
    }

    static final Object monitor = new Object();
    static final List<Thread> threads = new ArrayList<>();

    static Thread make(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        threads.add(thread);
        return thread;
    }

    static void start(String name, Wait wait) {
        make(name, () -> {
            try {
                wait.run();
            } catch (Exception error) {
                throw new RuntimeException(error);
            }
        }).start();
    }

    static void enter() {
        synchronized (monitor) {
            monitor.notify();
        }
    }

    static void listen() throws Exception {
        Object signal = new Object();
        synchronized (signal) {
            signal.wait();
        }
    }

    public static void main(String[] arguments) throws Exception {
        ReentrantLock lock = new ReentrantLock();
        ReentrantReadWriteLock shared = new ReentrantReadWriteLock();
        ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Thread main = Thread.currentThread();

        lock.lock();
        shared.writeLock().lock();
        synchronized (monitor) {
            start("lock-monitor", Waiters::enter);
            start("lock-reentrant", lock::lock);
            start("lock-read", shared.readLock()::lock);
            start("condition-wait", Waiters::listen);
            start("condition-latch", new CountDownLatch(1)::await);
            start("condition-join", main::join);
            start("condition-get", new CompletableFuture<>()::get);
            start("sleep-thread", () -> Thread.sleep(1000000));
            start("idle-accept", server::accept);
            Executors.newFixedThreadPool(1, work -> make("idle-pool", work)).submit(() -> 0).get();
            Executors.newScheduledThreadPool(1, work -> make("idle-scheduled", work))
                .schedule(() -> 0, 1, TimeUnit.DAYS);
            new Timer("idle-timer");
            for (Thread thread : threads) {
                while (thread.getState() == Thread.State.RUNNABLE
                       && !thread.getName().equals("idle-accept"))
                    Thread.sleep(5);
            }
            System.out.println("ready");
            System.in.read();
            Runtime.getRuntime().halt(0);
        }
    }
}
