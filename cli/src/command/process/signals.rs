//! A signal ends the command at once, unless something has to be cleaned up first.

use std::ffi::c_int;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use signal_hook::{flag, low_level};

use super::tree;

/// For each guard, what the paths to remove start with.
static GUARDS: Mutex<Vec<Option<PathBuf>>> = Mutex::new(Vec::new());

static HANDLERS: LazyLock<Handlers> = LazyLock::new(Handlers::install);

struct Handlers {
    is_unguarded: Arc<AtomicBool>,
    /// The signal that has come, or else 0.
    signal: Arc<AtomicUsize>,
}

impl Handlers {
    fn install() -> Self {
        let handlers = Self { is_unguarded: Arc::new(true.into()), signal: Arc::default() };
        for signal in interruptions().into_iter().filter(|_| !super::is_guest()) {
            // Without a handler, the signal still ends the command.
            _ = flag::register_usize(signal, handlers.signal.clone(), signal as usize)
                .and_then(|_| flag::register_conditional_default(signal, handlers.is_unguarded.clone()));
        }
        handlers
    }
}

/// Those that are ignored, as under `nohup`, stay so. Where the system does not list them, `SIGHUP` may be one.
#[cfg(unix)]
fn interruptions() -> Vec<c_int> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    let bit = |signal: c_int| 1 << (signal - 1);
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok()).unwrap_or(bit(SIGHUP));
    [SIGHUP, SIGINT, SIGTERM].into_iter().filter(|&signal| ignored & bit(signal) == 0).collect()
}

#[cfg(not(unix))]
fn interruptions() -> Vec<c_int> {
    Vec::new()
}

/// While one of these exists, a signal takes effect only in a wait for a child, or when one of them is dropped. So
/// its owner must not block on anything else, such as a pipe.
pub struct Guarded<T> {
    // It is dropped first.
    value: T,
    _guard: Guard,
}

struct Guard(Option<PathBuf>);

/// Makes something that a signal must not leave behind. If `prefix` gives a path, a signal removes every file or
/// folder whose path starts with that text.
pub fn guard<T>(
    make: impl FnOnce() -> io::Result<T>,
    prefix: impl FnOnce(&T) -> Option<PathBuf>,
) -> io::Result<Guarded<T>> {
    // With the lock held, no other thread can end the process between making it and listing it.
    let mut guards = guards();
    HANDLERS.is_unguarded.store(false, SeqCst);
    let value = make();
    let prefix = value.as_ref().ok().and_then(prefix);
    guards.push(prefix.clone());
    drop(guards);
    let guard = Guard(prefix);
    Ok(Guarded { value: value?, _guard: guard })
}

impl<T> Deref for Guarded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let mut guards = guards();
        if let Some(position) = guards.iter().position(|prefix| *prefix == self.0) {
            guards.swap_remove(position);
        }
        HANDLERS.is_unguarded.store(guards.is_empty(), SeqCst);
        drop(guards);
        obey();
    }
}

fn guards() -> MutexGuard<'static, Vec<Option<PathBuf>>> {
    GUARDS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// If a signal has come, passes it on, cleans up, and ends the process as killed by it.
pub fn obey() {
    let signal = HANDLERS.signal.load(SeqCst) as c_int;
    if signal == 0 {
        return;
    }
    // The lock is never released, so other threads can start nothing more.
    let guards = guards();
    let clean_up = || guards.iter().flatten().for_each(|prefix| remove_all(prefix));
    tree::interrupt(signal);
    // Under `ptx-opt nvcc`, another of us may run out of patience with this process while it waits.
    clean_up();
    tree::await_or_kill();
    clean_up();
    _ = low_level::emulate_default_handler(signal);
}

fn remove_all(prefix: &Path) {
    let entries = prefix.parent().and_then(|folder| fs::read_dir(folder).ok());
    for path in entries.into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.as_os_str().as_encoded_bytes().starts_with(prefix.as_os_str().as_encoded_bytes()) {
            _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
    }
}
