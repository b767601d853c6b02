//! A decoded kernel, and what can be said of it without running it.

use std::sync::Arc;

use crate::attributes::Attributes;
use crate::data::{Bytes, ModuleData};
use crate::decoder::Instruction;

/// A kernel with the functions that it calls.
pub struct Kernel {
    pub(crate) name: String,
    pub(crate) code: Vec<Instruction>,
    /// Where the routines for 64-bit division start.
    pub(crate) long_divisions: Vec<usize>,
    pub(crate) attributes: Attributes,
    /// Bank 2, which has jump tables and the constants that `ptxas` made.
    pub(crate) own_constants: Bytes,
    /// The sizes of the pieces of static shared memory.
    pub(crate) shared_layout: Vec<u64>,
    pub(crate) local_bytes: u64,
    pub(crate) module: Arc<ModuleData>,
}

impl Kernel {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text of each instruction, in the order of [`Run::counts`](crate::Run::counts).
    pub fn code(&self) -> impl Iterator<Item = &str> {
        self.code.iter().map(|instruction| &*instruction.text)
    }

    /// How many instructions there are, without `NOP`s.
    pub fn instructions(&self) -> usize {
        self.code().filter(|&text| text != "NOP").count()
    }

    /// The size of a thread's stack, which holds local variables and spilled registers.
    pub fn local_bytes(&self) -> u64 {
        self.local_bytes
    }

    /// How many instructions head a loop. A branch back from code that was merely placed out of line makes none.
    pub fn loops(&self) -> usize {
        #[derive(Clone, Copy, PartialEq)]
        enum State {
            Unseen,
            OnPath,
            Done,
        }
        let (mut states, mut is_header) =
            (vec![State::Unseen; self.code.len()], vec![false; self.code.len()]);
        let mut work = vec![(0, State::OnPath)];
        while let Some((index, new_state)) = work.pop() {
            match (states.get(index), new_state) {
                (Some(_), State::Done) => states[index] = State::Done,
                (Some(State::OnPath), _) => is_header[index] = true,
                (Some(State::Unseen), _) => {
                    states[index] = State::OnPath;
                    work.push((index, State::Done));
                    work.extend(self.successors(index).map(|next| (next, State::OnPath)));
                }
                _ => {}
            }
        }
        is_header.into_iter().filter(|&is_header| is_header).count()
    }

    fn successors(&self, index: usize) -> impl Iterator<Item = usize> {
        let flow = self.code[index].flow;
        let indirect =
            self.attributes.indirect_edges.iter().filter(move |edge| edge.0 == index).map(|edge| edge.1);
        flow.target.into_iter().chain(indirect).chain(flow.falls_through.then_some(index + 1))
    }
}
