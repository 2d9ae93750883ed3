// SPDX-License-Identifier: GPL-2.0-only
// Three waits for each of Rust's locks, beside idle threads. See running_lib.sh.
use std::sync::{mpsc, Barrier, Condvar, Mutex, RwLock};
use std::{fs, io, thread, time::Duration};

static MUTEX: Mutex<u32> = Mutex::new(0);
static RWLOCK: RwLock<u32> = RwLock::new(0);

// Returns once the thread has left its CPU in a system call, which can only be its wait.
fn start_waiter(name: &str, wait: fn()) -> thread::JoinHandle<()> {
    let (sender, receiver) = mpsc::channel();
    let run = move || {
        sender.send(fs::read_link("/proc/thread-self").unwrap()).unwrap();
        wait()
    };
    let waiter = thread::Builder::new().name(name.into()).spawn(run).unwrap();
    let path = format!("/proc/{}/wchan", receiver.recv().unwrap().display());

    while !fs::read_to_string(&path).unwrap().contains("futex") {
        thread::sleep(Duration::from_millis(1));
    }
    waiter
}

fn park_decoys() {
    start_waiter("idle", || loop {
        thread::park()
    });
    start_waiter("idle", || {
        let (_sender, receiver) = mpsc::channel::<()>();
        receiver.recv().unwrap()
    });
    start_waiter("idle", || drop(Barrier::new(2).wait()));
    // After two notifications it waits on the value that a contended mutex has.
    start_waiter("idle", || {
        let (mutex, condition) = (Mutex::new(()), Box::new(Condvar::new()));
        condition.notify_one();
        condition.notify_one();
        drop(condition.wait(mutex.lock().unwrap()));
    });
}

fn play<Guard>(name: &str, hold: fn() -> Guard, wait: fn()) {
    for _ in 0..3 {
        let guard = hold();
        let rival = start_waiter(name, wait);
        drop(guard);
        rival.join().unwrap();
    }
}

fn main() {
    park_decoys();
    println!("ready");
    io::stdin().read_line(&mut String::new()).unwrap();
    park_decoys();
    play("mutex", || MUTEX.lock(), || drop(MUTEX.lock()));
    play("read", || RWLOCK.write(), || drop(RWLOCK.read()));
    play("write", || RWLOCK.read(), || drop(RWLOCK.write()));
    println!("done");
    thread::sleep(Duration::MAX);
}
