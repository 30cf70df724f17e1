// SPDX-License-Identifier: GPL-2.0
// Each thread is named for what it waits for, and waits until the input ends.
use std::io::Read;
use std::sync::{mpsc, Barrier, Condvar, Mutex, RwLock};
use std::{thread, time::Duration};

static MUTEX: Mutex<()> = Mutex::new(());
static SHARED: RwLock<()> = RwLock::new(());

fn start(name: &str, wait: impl FnOnce() + Send + 'static) -> thread::JoinHandle<()> {
    thread::Builder::new().name(name.into()).spawn(wait).unwrap()
}

fn main() {
    let _held = (MUTEX.lock(), SHARED.write());
    let (_sender, receiver) = mpsc::channel::<()>();
    let (_ours, mut theirs) = std::os::unix::net::UnixStream::pair().unwrap();

    start("lock-mutex", || drop(MUTEX.lock()));
    start("lock-read", || drop(SHARED.read()));
    start("condition-var", || drop(Condvar::new().wait(Mutex::new(()).lock().unwrap())));
    start("condition-recv", move || drop(receiver.recv()));
    start("condition-all", || drop(Barrier::new(2).wait()));
    start("io-socket", move || drop(theirs.read(&mut [0])));
    let sleeper = start("sleep-thread", || thread::sleep(Duration::from_secs(1000)));
    start("condition-join", move || drop(sleeper.join()));
    println!("ready");
    drop(std::io::stdin().read(&mut [0]));
    std::process::exit(0);
}
