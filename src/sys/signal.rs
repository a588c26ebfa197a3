//! Interrupts. A signal only sets a flag; whoever is waiting sees it, ends its children and returns an error.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::model::error::Problem;

/// The longest that a wait goes without looking at the flag.
pub const TICK: Duration = Duration::from_millis(50);

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

thread_local! {
    static CANCELLED: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
}

/// From now on, setting `flag` interrupts this thread alone.
pub fn cancel_this_thread_by(flag: Arc<AtomicBool>) {
    CANCELLED.set(Some(flag));
}

pub fn catch() -> Result<()> {
    for signal in [SIGINT, SIGQUIT, SIGTERM, SIGHUP] {
        // `nohup` asks for a run to outlive its terminal.
        if signal != SIGHUP || !is_ignored(signal) {
            signal_hook::flag::register(signal, INTERRUPTED.clone())?;
        }
    }
    Ok(())
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: with no new action, sigaction only fills in `current`, for which all zeroes is a valid value.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}

/// Acts as a signal would.
pub fn interrupt() {
    INTERRUPTED.store(true, Ordering::SeqCst);
}

pub fn is_interrupted() -> bool {
    let is_cancelled = CANCELLED.with_borrow(|flag| flag.as_ref().is_some_and(|flag| flag.load(Ordering::SeqCst)));
    is_cancelled || INTERRUPTED.load(Ordering::SeqCst)
}

/// Lets `work` run after an interrupt. A further one ends it as usual.
pub fn despite_interrupt<T>(work: impl FnOnce() -> T) -> T {
    let was_interrupted = INTERRUPTED.swap(false, Ordering::SeqCst);
    let done = work();
    INTERRUPTED.fetch_or(was_interrupted, Ordering::SeqCst);
    done
}

pub fn check() -> Result<()> {
    if is_interrupted() { Err(Problem::interrupted().into()) } else { Ok(()) }
}

pub fn sleep(duration: Duration) -> Result<()> {
    let began = Instant::now();
    while let Some(left) = duration.checked_sub(began.elapsed()) {
        check()?;
        std::thread::sleep(left.min(TICK));
    }
    Ok(())
}
