//! Ends loops that wait for another thread, by storing what that thread might.

use crate::operand::{PREDICATES, ZEROS};
use crate::run::Reason;
use crate::thread::{Thread, Word};
use crate::value::Value;

/// Flags and counts that threads commonly wait for.
const SIGNALS: [u64; 8] = [1, 0, 2, u64::MAX, 3, 32, 0x7fff_ffff_7fff_ffff, 0x8000_0000_8000_0000];

/// A loop is only taken to wait if a whole trip changed nothing, so one that would end by itself is never disturbed.
#[derive(Default)]
pub struct SpinDetector {
    /// The latest backward branch, and how many stores had changed memory by then.
    latest: (usize, u64),
    registers: Vec<Word>,
    predicates: [Value; PREDICATES],
    signals_sent: usize,
}

impl SpinDetector {
    /// Is called when the instruction at `index` has branched backwards.
    pub fn observe(&mut self, index: usize, thread: &mut Thread) -> Result<(), Reason> {
        let now = (index, thread.memory.changes);
        if std::mem::replace(&mut self.latest, now) != now {
            self.registers.clear();
            self.signals_sent = 0;
        } else if self.registers == thread.registers[..ZEROS] && self.predicates == thread.predicates {
            let signal = *SIGNALS.get(self.signals_sent).ok_or(Reason::Waits)?;
            self.signals_sent += 1;
            for (address, size) in std::mem::take(&mut thread.memory.polls) {
                thread.memory.overwrite(address, size, Value::new(signal));
            }
            self.registers.clear();
        } else if !thread.memory.polls.is_empty() {
            thread.registers[..ZEROS].clone_into(&mut self.registers);
            self.predicates = thread.predicates;
        }
        thread.memory.polls.clear();
        Ok(())
    }
}
