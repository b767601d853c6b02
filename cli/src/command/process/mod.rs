//! Runs other programs, so that neither they nor our temporary files outlast an interrupted command.
//!
//! Nothing here needs a thread, since there may be none to be had.

mod signals;
mod tree;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::process::{ChildStdin, Command, ExitStatus, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use shared_child::SharedChild;
use tempfile::TempDir;

pub use self::signals::{Guarded, guard};
pub use self::tree::ancestors;

/// How often a wait looks for a signal, or gives up. The end of a program is noticed at once.
const TICK: Duration = Duration::from_millis(50);

/// Whether the process is another program's, whose signals and children are not ours to handle.
static IS_GUEST: AtomicBool = AtomicBool::new(false);

pub fn leave_to_host() {
    IS_GUEST.store(true, Ordering::SeqCst);
}

fn is_guest() -> bool {
    IS_GUEST.load(Ordering::SeqCst)
}

pub type TemporaryFolder = Guarded<TempDir>;

pub fn temporary_folder() -> io::Result<TemporaryFolder> {
    guard(tempfile::tempdir, |folder| Some(folder.path().to_owned()))
}

pub struct Child(Guarded<SharedChild>);

impl Child {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        Self::spawn_untidy(command, |_| None)
    }

    /// For a program that leaves files behind when it is interrupted. `litter` gets its process ID, and returns
    /// what their paths start with.
    pub fn spawn_untidy(command: &mut Command, litter: fn(u32) -> Option<PathBuf>) -> io::Result<Self> {
        if !is_guest() {
            tree::adopt_orphans();
        }
        guard(|| SharedChild::spawn(command), |child| litter(child.id())).map(Self)
    }

    pub fn take_stdin(&self) -> Option<ChildStdin> {
        self.0.take_stdin()
    }

    pub fn wait(self) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = self.tick()? {
                return Ok(status);
            }
        }
    }

    /// Kills it and all that it has started, once `is_patient` says no to the time waited so far. That is counted
    /// in ticks, so that a build which is suspended for a while does not seem to hang.
    fn wait_while(self, is_patient: impl Fn(Duration) -> bool) -> io::Result<ExitStatus> {
        let mut waited = Duration::ZERO;
        while is_patient(waited) {
            match self.tick()? {
                Some(status) => return Ok(status),
                None => waited += TICK,
            }
        }
        tree::kill(self.0.id());
        self.wait()?;
        let message = format!("was stopped, since it had not finished after {} s", waited.as_secs());
        Err(io::Error::new(io::ErrorKind::TimedOut, message))
    }

    fn tick(&self) -> io::Result<Option<ExitStatus>> {
        let status = self.0.wait_timeout(TICK);
        signals::obey();
        status
    }
}

/// Like [`Command::output`], but fails with [`io::ErrorKind::TimedOut`] once `is_patient` says no to the time
/// waited so far.
pub fn output(mut command: Command, is_patient: impl Fn(Duration) -> bool) -> io::Result<Output> {
    // Unlike pipes, files need no reader while we wait.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let status = Child::spawn(&mut command)?.wait_while(is_patient)?;
    Ok(Output { status, stdout: content(stdout)?, stderr: content(stderr)? })
}

fn content(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// How another program ended, as a shell reports it.
pub fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal as u8;
    }
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX)
}
