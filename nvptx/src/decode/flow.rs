//! Blocks, and the edges between them.

use ptx_opt_dag::Block;
use rustc_hash::{FxHashMap, FxHashSet};

use super::roles::{Flow, Roles};
use super::scopes::{Entity, Resolved};
use super::{Decoder, Named, meanings};
use crate::report::{Failure, Unanalysed};
use ptx_opt_syntax::{Error, Result, quoted};
use ptx_opt_syntax::{Instruction, OperandKind, Statement, StatementKind};

/// Edges whose targets may not have been seen yet.
#[derive(Default)]
pub(super) struct Jumps {
    /// The block of each label or `.branchtargets` list, by its statement.
    blocks: FxHashMap<usize, Block>,
    /// A block, and the statement that it may jump to.
    pending: Vec<(Block, usize)>,
}

/// The names that an instruction may jump to. Any other label, such as one for line information, starts no block.
#[derive(Default)]
pub(super) struct JumpTargets<'a> {
    names: FxHashSet<&'a str>,
    /// From `L<2>` in a `.branchtargets` list, without any last digits.
    stems: FxHashSet<&'a str>,
}

impl<'a> JumpTargets<'a> {
    pub fn of(statements: &[Statement<'a>]) -> Self {
        let mut targets = Self::default();
        for statement in statements {
            match &statement.kind {
                StatementKind::BranchTargets(_, labels) => {
                    for &(name, count) in labels {
                        match count {
                            Some(_) => targets.stems.insert(without_number(name)),
                            None => targets.names.insert(name),
                        };
                    }
                }
                StatementKind::Instruction(instruction) if can_jump(instruction) => {
                    for operand in &instruction.operands {
                        operand.for_each_name(&mut |name| _ = targets.names.insert(name.text));
                    }
                }
                _ => {}
            }
        }
        targets
    }

    pub fn contains(&self, label: &str) -> bool {
        self.names.contains(label) || self.stems.contains(without_number(label))
    }
}

fn without_number(name: &str) -> &str {
    name.trim_end_matches(|letter: char| letter.is_ascii_digit())
}

fn can_jump(instruction: &Instruction) -> bool {
    let meaning = meanings::of(&instruction.mnemonic);
    matches!(*meaning, Err(Roles { flow: Flow::Branch | Flow::IndexedBranch | Flow::Unknown, .. }))
}

impl<'a> Decoder<'a> {
    pub(super) fn label(&mut self) {
        let block = self.start_block(true);
        self.jumps.blocks.insert(self.statement, block);
    }

    /// Records where the instruction just decoded may go. Returns whether it may name a place to jump to.
    pub(super) fn jump(
        &mut self,
        instruction: &'a Instruction<'a>,
        flow: Flow,
    ) -> std::result::Result<bool, Failure> {
        let (from, earlier_jumps) = (self.outline.current_block(), self.jumps.pending.len());
        let target = |position: usize| match instruction.operands.get(position).map(|operand| &operand.kind) {
            Some(OperandKind::Name(name)) => Ok(name.text),
            _ => Err(Error::new(instruction.mnemonic_span, "this branch names no label")),
        };
        match flow {
            Flow::Branch if matches!(self.lookup(target(0)?), Named::Register(..)) => {
                return Err(Unanalysed::IndirectBranch.into());
            }
            Flow::Branch | Flow::IndexedBranch => {
                let name = target(usize::from(flow == Flow::IndexedBranch))?;
                if !self.jump_to(from, name, self.statement) {
                    return Err(self.error_at(name, "is not a label that this branch can see").into());
                }
            }
            Flow::Unknown => {
                for operand in &instruction.operands {
                    operand.for_each_name(&mut |name| _ = self.jump_to(from, name.text, self.statement));
                }
            }
            Flow::Next | Flow::Call | Flow::Return | Flow::Exit => {}
        }
        let may_jump = self.jumps.pending.len() > earlier_jumps;
        let falls_through =
            instruction.guard.is_some() || matches!(flow, Flow::Next | Flow::Call | Flow::Unknown);
        let forks = instruction.guard.is_some() && !matches!(flow, Flow::Next | Flow::Call | Flow::Unknown);
        if forks {
            self.outline.mark_fork();
        }
        if may_jump || forks || !falls_through {
            self.start_block(falls_through);
        }
        Ok(may_jump)
    }

    pub(super) fn connect_jumps(&mut self) -> Result<()> {
        while let Some((from, target)) = self.jumps.pending.pop() {
            let to = match self.jumps.blocks.get(&target) {
                Some(&block) => block,
                None => self.branch_table(target)?,
            };
            self.outline.add_edge(from, to);
            self.exchanges.note_jump(from, to);
        }
        Ok(())
    }

    /// An empty block that leads to each label of a list, so that branches sharing it share those edges.
    fn branch_table(&mut self, statement: usize) -> Result<Block> {
        let StatementKind::BranchTargets(_, labels) = &self.body.statements[statement].kind else {
            unreachable!("labels have blocks")
        };
        let block = self.start_block(false);
        self.jumps.blocks.insert(statement, block);
        for &(stem, count) in labels {
            for number in 0..count.unwrap_or(1) {
                let name = if count.is_some() { format!("{stem}{number}") } else { stem.to_owned() };
                if !self.jump_to(block, &name, statement) {
                    let message = format!("{} is not a label that this list can see", quoted(&name));
                    return Err(Error::new(self.body.span_of(stem), message));
                }
            }
        }
        Ok(block)
    }

    /// Returns whether the name is a label or a list of them.
    ///
    /// Every enclosing label of that name gets an edge: `ptxas` does not always pick the innermost.
    fn jump_to(&mut self, from: Block, name: &str, statement: usize) -> bool {
        let before = self.jumps.pending.len();
        for Resolved { entity, .. } in self.decoded.scopes.meanings(name, statement) {
            if let Entity::Label(target) | Entity::BranchTargets(target) = entity {
                self.jumps.pending.push((from, target));
            }
        }
        self.jumps.pending.len() > before
    }

    fn start_block(&mut self, falls_into: bool) -> Block {
        let (previous, block) = (self.outline.current_block(), self.outline.add_block());
        if falls_into {
            self.outline.add_edge(previous, block);
        }
        block
    }
}
