//! The processes around this one, and how to end those that descend from it.
//!
//! `nvcc` passes no signal on, so each has to be found. A process group for them would be simpler, but would hide
//! them from the terminal, and from whoever stops or kills the group of the build.

use std::ffi::c_int;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

/// How long a process has to obey a signal, and then to disappear once it is killed.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(10);

/// Keeps a process in the tree when its parent ends first.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    {
        _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    }
}

/// The programs of the processes above this one.
pub fn ancestors() -> impl Iterator<Item = PathBuf> {
    let (mut system, mut next) = (System::new(), Some(Pid::from_u32(std::process::id())));
    let details = ProcessRefreshKind::nothing().without_tasks().with_exe(UpdateKind::Always);
    let lineage = std::iter::from_fn(move || {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[next?]), false, details);
        let process = system.process(next?)?;
        next = process.parent();
        Some(process.exe().map(Path::to_owned))
    });
    lineage.skip(1).flatten()
}

/// Kills a child and its descendants.
pub fn kill(child: u32) {
    for process in family(&processes(), child) {
        process.kill();
    }
}

/// Passes a signal on to every descendant.
pub fn interrupt(signal: c_int) {
    let signal = match signal {
        SIGINT => Signal::Interrupt,
        SIGTERM => Signal::Term,
        _ => Signal::Hangup,
    };
    for process in descendants(&processes()) {
        process.kill_with(signal);
    }
}

/// Waits until no descendant is left, and kills those that take too long.
pub fn await_or_kill() {
    let start = Instant::now();
    while start.elapsed() < 2 * GRACE {
        let system = processes();
        let left = descendants(&system);
        if left.is_empty() {
            return;
        }
        for process in left {
            if process.status() == ProcessStatus::Zombie {
                reap(process.pid());
            } else if start.elapsed() > GRACE {
                process.kill();
            }
        }
        thread::sleep(POLL);
    }
}

/// This does nothing to a process that is not our own child.
#[cfg(unix)]
fn reap(zombie: Pid) {
    use rustix::process::{Pid, WaitOptions, waitpid};

    _ = waitpid(Pid::from_raw(zombie.as_u32() as i32), WaitOptions::NOHANG);
}

#[cfg(not(unix))]
fn reap(_: Pid) {}

fn processes() -> System {
    let mut system = System::new();
    let details = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    system
}

fn descendants(system: &System) -> Vec<&Process> {
    family(system, std::process::id()).into_iter().skip(1).collect()
}

/// Parents come first. A daemon, such as the server of a compiler cache, has its own session and is left out.
fn family(system: &System, root: u32) -> Vec<&Process> {
    let mut family = Vec::from_iter(system.process(Pid::from_u32(root)));
    let mut next = 0;
    while let Some(&parent) = family.get(next) {
        let is_child =
            |it: &&Process| it.parent() == Some(parent.pid()) && it.session_id() == parent.session_id();
        family.extend(system.processes().values().filter(is_child));
        next += 1;
    }
    family
}
