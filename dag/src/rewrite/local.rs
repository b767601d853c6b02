//! Applies the rules again at each instruction, with the flow-sensitive facts that hold only there.
//!
//! A right side is added to the e-graph, where it is just another expression, but is never merged with the
//! left. It only becomes one more way to write that instruction's register.

use smallvec::SmallVec;

use super::apply::{self, Adder, LocalFacts};
use super::egraph::{Class, ENode, add_constant, enodes, summary};
use super::equalities::{Cause, Local};
use super::{Rewriter, reasons};
use crate::analysis::ScopedFact;
use crate::cache::FactsId;
use crate::rules::{Rule, WIDTHS};
use crate::{Def, FlowFacts, Ssa, Target, TargetOp};

/// The most classes that one def gets. Each is tried with the rules in turn.
const MAX_LOCALS: usize = 6;

impl<O: TargetOp> Rewriter<O> {
    pub(super) fn rewrite_locally<T: Target<Op = O>>(&mut self, ssa: &Ssa<T>, flow_facts: &FlowFacts) {
        let mut scoped_facts = flow_facts.scoped_facts.iter().peekable();
        let mut local = LocalFacts::default();
        // Where each flow-sensitive fact in force ends, and the facts that it hides.
        let mut open: Vec<(u32, Class, Option<FactsId>)> = Vec::new();
        let mut copies = flow_facts.copies.iter().peekable();
        for &inst in ssa.insts() {
            let position = ssa.position(inst);
            while let Some((_, class, hidden)) = open.pop_if(|(end, ..)| *end <= position) {
                local.set(class, hidden);
            }
            while let Some(ScopedFact { positions, value, known, .. }) =
                scoped_facts.next_if(|it| it.positions.start <= position)
            {
                let Some(class) = self.ids[*value].map(|id| self.egraph.find(id)) else { continue };
                let both = local.get(class).and_then(|earlier| flow_facts.table.meet(earlier, *known));
                open.push((positions.end, class, local.set(class, both.or(Some(*known)))));
            }
            for def in ssa.defs_of(inst) {
                let copied = copies.next_if(|(copy, _)| *copy == def).map(|&(_, it)| self.class_of(it));
                if ssa.is_replaceable(inst)
                    && let Some(id) = self.ids[ssa.def(def).computed]
                {
                    self.find_locals(def, self.egraph.find(id), copied, &local);
                }
            }
        }
    }

    fn find_locals(&mut self, def: Def, class: Class, copied: Option<Class>, local: &LocalFacts) {
        if summary(&self.egraph, class).is_constant() {
            return;
        }
        let known = apply::known_at(&self.egraph, local, class);
        let is_constant = self.egraph.analysis.cache.table.is_constant(known);
        let decided = is_constant.then(|| (add_constant(&mut self.egraph, known), reasons::CONSTANT));
        let mut locals = Vec::new();
        match decided.or(copied.map(|operand| (operand, reasons::KNOWN_ORDER))) {
            Some((class, name)) => {
                locals.push(Local { class, cause: Cause::plain(name, None, class), parent: None })
            }
            None => self.try_rules_locally(class, None, local, &mut locals),
        }
        for next in 0..MAX_LOCALS {
            let Some(equal) = locals.get(next).map(|found| self.egraph.find(found.class)) else {
                break;
            };
            self.try_rules_locally(equal, Some(equal), local, &mut locals);
        }
        locals.retain(|found| self.egraph.find(found.class) != self.egraph.find(class));
        if !locals.is_empty() {
            self.locals.insert(def, locals);
        }
    }

    fn try_rules_locally(
        &mut self,
        class: Class,
        parent: Option<Class>,
        local: &LocalFacts,
        locals: &mut Vec<Local<O>>,
    ) {
        let egraph = &self.egraph;
        let is_refined = |class: Class| local.get(egraph.find(class)).is_some();
        let is_affected =
            |node: &ENode<O>| is_refined(class) || node.operands().iter().any(|&it| is_refined(it));
        let nodes: SmallVec<[_; 4]> = enodes(egraph, class)
            .map(|(op, node)| (op, *node, is_affected(node)))
            .filter(|&(op, node, affected)| {
                (affected || op.may_be_unspecified()) && WIDTHS.contains(&node.width())
            })
            .collect();
        for (op, node, affected) in nodes {
            let mut next = 0;
            let is_wanted = |rule: &Rule<O>| affected || rule.is_refinement;
            while let Some((rule, bindings)) =
                self.next_match(local, (op, &node), class, &mut next, is_wanted)
            {
                let egraph = &mut self.egraph;
                let first_new = egraph.nodes().len();
                let equal = rule.replacement.build(&mut Adder { egraph, local, bindings }, node.width());
                self.follow_up(first_new);
                let find = |class| self.egraph.find(class);
                let mut known = locals.iter().map(|found| found.class).chain([class]);
                if locals.len() < MAX_LOCALS && known.all(|known| find(known) != find(equal)) {
                    locals.push(Local { class: equal, cause: Cause::of(rule, bindings, equal), parent });
                }
            }
        }
    }
}
