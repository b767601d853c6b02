//! Which functions call which.

use std::collections::{BTreeSet, HashMap};

use ptx_opt_syntax::{OperandKind, Statement, StatementKind};

use crate::versions::Versions;

/// The successors of each function, by its place among those with a body.
pub struct Graph(pub Vec<Vec<usize>>);

impl Graph {
    /// The `starts`, and all that they lead to.
    pub fn reach(&self, starts: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(starts));
        while let Some(function) = pending.pop() {
            if reached.insert(function) {
                pending.extend(&self.0[function]);
            }
        }
        reached
    }
}

/// A call through a register may reach any device function.
pub fn graph(versions: &Versions) -> Graph {
    let defined = || versions.functions().map(|(function, _)| function).enumerate();
    let mut declared: HashMap<&str, Option<usize>> =
        versions.module.functions.iter().map(|function| (function.name, None)).collect();
    declared.extend(defined().map(|(index, function)| (function.name, Some(index))));

    let callees = versions.functions().map(|(_, body)| {
        let statements = versions.module.statements(body).expect("it was parsed for its versions");
        let direct: Option<Vec<_>> =
            statements.iter().filter_map(callee).map(|name| declared.get(name)).collect();
        match direct {
            Some(direct) => direct.into_iter().flatten().copied().collect(),
            None => defined().filter(|(_, function)| !function.is_kernel).map(|(index, _)| index).collect(),
        }
    });
    Graph(callees.collect())
}

/// The function or register that a statement calls.
fn callee<'a>(statement: &Statement<'a>) -> Option<&'a str> {
    let StatementKind::Instruction(instruction) = &statement.kind else { return None };
    let is_call = instruction.mnemonic.split('.').next() == Some("call");
    instruction.operands.iter().find_map(|operand| match operand.kind {
        OperandKind::Name(name) if is_call => Some(name.text),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_direct_and_indirect_calls() {
        let ptx = b".version 8.0 .target sm_90
            .extern .func outside();
            .func leaf();
            .func (.reg .b32 r) middle() { call.uni leaf; call outside; }
            .func leaf() { ret; }
            .entry direct() { .reg .b32 r; call (r), middle, (); }
            .entry indirect() { .reg .b64 f; shape: .callprototype _ (); call f, (), shape; }";
        let calls = graph(&Versions::new(ptx, &[], &Default::default()).unwrap());
        assert_eq!(calls.0, [vec![1], vec![], vec![0], vec![0, 1]]);
        assert_eq!(calls.reach([2]), [0, 1, 2].into());
    }
}
