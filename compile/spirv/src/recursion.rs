//! OpenCL forbids recursion.

use indexmap::IndexMap;
use ptx_opt_ir::{Module, Result, Span, Symbol, quoted};
use rustc_hash::FxHashSet;

/// The calls that have been written, by their callers.
#[derive(Default)]
pub struct CallGraph(IndexMap<Symbol, Vec<(Symbol, Span)>>);

impl CallGraph {
    pub fn add(&mut self, caller: Symbol, callee: Symbol, place: Span) {
        self.0.entry(caller).or_default().push((callee, place));
    }

    /// The error is at a call that closes a cycle.
    pub fn refuse_recursion(&self, module: &Module) -> Result<()> {
        let (mut entered, mut left) = (FxHashSet::default(), FxHashSet::default());
        let calls_of = |caller| (caller, self.0.get(&caller).into_iter().flatten());
        for &first in self.0.keys() {
            let mut stack = Vec::from_iter(entered.insert(first).then(|| calls_of(first)));
            while let Some((caller, calls)) = stack.last_mut() {
                match calls.next() {
                    Some(&(callee, _)) if entered.insert(callee) => stack.push(calls_of(callee)),
                    Some((callee, _)) if left.contains(callee) => {}
                    Some(&(callee, place)) => {
                        let name = quoted(format!("@{}", module.name(callee)));
                        return Err(
                            place.error(format!("this call of {name} is recursive, which OpenCL forbids"))
                        );
                    }
                    None => {
                        left.insert(*caller);
                        stack.pop();
                    }
                }
            }
        }
        Ok(())
    }
}
