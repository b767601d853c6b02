//! Runs a thread to its end.

use std::collections::BTreeMap;
use std::fmt;

use crate::kernel::Kernel;
use crate::launch::Launch;
use crate::memory::{Memory, Stores};
use crate::spin::SpinDetector;
use crate::thread::Thread;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// An opcode, a modifier or an operand is not known.
    Unsupported,
    OutsideCall,
    Trap,
    Misaligned,
    /// A branch, an address or the guard of an access depends on an undefined value.
    Undefined,
    LeavesCode,
    TooLong,
    Waits,
    DividesByZero,
    StoresNothing,
    NotInPtx,
}

/// Why there is no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotRun {
    pub reason: Reason,
    /// The instruction at which the run stopped.
    pub instruction: Option<String>,
}

impl From<Reason> for NotRun {
    fn from(reason: Reason) -> Self {
        Self { reason, instruction: None }
    }
}

impl fmt::Display for NotRun {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self.reason {
            Reason::Unsupported => "has an unknown instruction",
            Reason::OutsideCall => "calls an outside function",
            Reason::Trap => "traps",
            Reason::Misaligned => "makes a misaligned access",
            Reason::Undefined => "depends on an undefined value",
            Reason::LeavesCode => "jumps outside its code",
            Reason::TooLong => "runs too long",
            Reason::Waits => "waits for another thread",
            Reason::DividesByZero => "divides by zero",
            Reason::StoresNothing => "stores nothing",
            Reason::NotInPtx => "is not in the PTX",
        })?;
        self.instruction.iter().try_for_each(|instruction| write!(out, " at `{instruction}`"))
    }
}

impl std::error::Error for NotRun {}

/// What a thread did.
#[derive(Debug)]
pub struct Run {
    /// An instruction whose guard is false counts, since it is issued.
    pub executed: u64,
    /// How often each instruction of [`Kernel::code`] ran.
    pub counts: Vec<u64>,
    pub(crate) divides_by_zero: bool,
    pub(crate) global: Stores,
    pub(crate) shared: Vec<Stores>,
}

impl Run {
    /// The last value stored to each byte of global memory, by its address. It is `None` if any bit is undefined.
    pub fn stored(&self) -> BTreeMap<u64, Option<u8>> {
        let bytes = self.global.iter().flat_map(|(&address, cell)| {
            (0..8).filter(|index| cell.stored >> (8 * index) & 1 == 1).map(move |index| {
                let byte = cell.value.field(8 * index, 8);
                (address + u64::from(index), (byte.undefined == 0).then_some(byte.bits as u8))
            })
        });
        bytes.collect()
    }

    /// How many different instructions ran.
    pub(crate) fn reached(&self) -> usize {
        self.counts.iter().filter(|&&count| count > 0).count()
    }
}

impl Kernel {
    pub fn run(&self, launch: &Launch) -> Result<Run, NotRun> {
        let (run, end) = self.attempt(launch);
        end.map(|()| run)
    }

    /// What the thread did, even if it was stopped.
    pub(crate) fn attempt(&self, launch: &Launch) -> (Run, Result<(), NotRun>) {
        let mut thread = Thread::new(launch, Memory::new(self, launch));
        let mut counts = vec![0; self.code.len()];
        let end = self.execute(&mut thread, &mut counts);
        let divides_by_zero = thread.has_rounded_zero_up;
        let (global, shared) = thread.memory.into_stores();
        (Run { executed: counts.iter().sum(), counts, divides_by_zero, global, shared }, end)
    }

    fn execute(&self, thread: &mut Thread, counts: &mut [u64]) -> Result<(), NotRun> {
        let (mut spin_detector, mut budget) = (SpinDetector::default(), thread.launch.budget);
        while let Some(index) = thread.next {
            let instruction = self.code.get(index).ok_or(Reason::LeavesCode)?;
            budget = budget.checked_sub(1).ok_or(Reason::TooLong)?;
            counts[index] += 1;
            thread.next = Some(index + 1);
            if thread.begin(instruction.guard) {
                let stopped = |reason| NotRun { reason, instruction: Some(instruction.text.to_string()) };
                (instruction.action)(thread).map_err(stopped)?;
                if thread.next.is_some_and(|next| next <= index) {
                    spin_detector.observe(index, thread).map_err(stopped)?;
                }
            }
        }
        Ok(())
    }
}
