//! Applies the rules again at each instruction, with the facts that hold only there.
//!
//! A right side is added to the e-graph, where it is just another expression, but is never merged with the
//! left. It only becomes one more way to write that instruction's register.

use ptx_opt_known_bits::Facts;

use super::apply::{self, Adder, LocalFacts};
use super::egraph::{Class, ENode, add_constant, definitions};
use super::equalities::{Cause, Local};
use super::{Rewriter, reasons};
use crate::analysis::Note;
use crate::rules::WIDTHS;
use crate::{Def, Function, Op, Places, Target, TargetOp, Treatment};

/// The most classes that one def gets. Each is tried with the rules in turn.
const MAX_LOCALS: usize = 6;

impl<O: TargetOp> Rewriter<O> {
    pub(super) fn rewrite_locally<T: Target<Op = O>>(&mut self, function: &Function<T>, places: &Places) {
        let (mut notes, mut local) = (places.notes.iter().peekable(), LocalFacts::default());
        // Where each note in force ends, and the facts that it hides.
        let mut open: Vec<(u32, Class, Option<Facts>)> = Vec::new();
        let mut copies = places.copies.iter().peekable();
        for &site in function.sites() {
            let position = function.position(site);
            while let Some((_, class, hidden)) = open.pop_if(|(end, ..)| *end <= position) {
                match hidden {
                    Some(facts) => local.insert(class, facts),
                    None => local.remove(&class),
                };
            }
            while let Some(Note { positions, value, facts, .. }) =
                notes.next_if(|it| it.positions.start <= position)
            {
                let class = self.found.class_of(*value);
                let facts = local.get(&class).and_then(|earlier| earlier.meet(*facts)).unwrap_or(*facts);
                open.push((positions.end, class, local.insert(class, facts)));
            }
            for def in function.defs_of(site) {
                let copied = copies.next_if(|(copy, _)| *copy == def).map(|&(_, it)| self.found.class_of(it));
                if function.site(site).treatment == Treatment::Free {
                    self.find_locals(
                        def,
                        self.found.class_of(function.def(def).computed),
                        copied,
                        &mut local,
                    );
                }
            }
        }
    }

    fn find_locals(&mut self, def: Def, class: Class, copied: Option<Class>, local: &mut LocalFacts) {
        if self.found.facts(class).as_constant().is_some() {
            return;
        }
        let facts = apply::facts_at(&self.found.egraph, local, class);
        let decided =
            facts.as_constant().map(|_| (add_constant(&mut self.found.egraph, facts), reasons::CONSTANT));
        let mut locals = Vec::new();
        match decided.or(copied.map(|operand| (operand, reasons::KNOWN_ORDER))) {
            Some((class, name)) => {
                locals.push(Local { class, cause: Cause::plain(name, None, class), parent: None })
            }
            None => self.try_rules_locally(class, None, local, &mut locals),
        }
        for next in 0..MAX_LOCALS {
            let Some(equal) = locals.get(next).map(|found| self.found.egraph.find(found.class)) else {
                break;
            };
            self.try_rules_locally(equal, Some(equal), local, &mut locals);
        }
        locals.retain(|found| self.found.egraph.find(found.class) != self.found.egraph.find(class));
        if !locals.is_empty() {
            self.found.locals.insert(def, locals);
        }
    }

    fn try_rules_locally(
        &mut self,
        class: Class,
        parent: Option<Class>,
        local: &LocalFacts,
        locals: &mut Vec<Local<O>>,
    ) {
        let egraph = &self.found.egraph;
        let is_noted = |class: Class| local.contains_key(&egraph.find(class));
        let is_affected = |node: &ENode<O>| is_noted(class) || node.operands().iter().any(|&it| is_noted(it));
        let nodes: Vec<(Op<O>, ENode<O>, bool)> = definitions(egraph, class)
            .map(|(op, node)| (op, *node, is_affected(node)))
            .filter(|&(op, node, affected)| {
                (affected || op.may_be_unspecified()) && WIDTHS.contains(&node.width())
            })
            .collect();
        for (op, node, affected) in nodes {
            for rule in self.rules.rooted_at(op).filter(|rule| affected || rule.is_refinement) {
                let egraph = &mut self.found.egraph;
                let Some(bindings) = apply::find_match(egraph, local, rule, &node, egraph.find(class)) else {
                    continue;
                };
                let first_new = egraph.nodes().len();
                let equal = rule.replacement.build(&mut Adder { egraph, local, bindings }, node.width());
                self.follow_up(first_new);
                let find = |class| self.found.egraph.find(class);
                let mut known = locals.iter().map(|found| found.class).chain([class]);
                if locals.len() < MAX_LOCALS && known.all(|known| find(known) != find(equal)) {
                    locals.push(Local { class: equal, cause: Cause::of(rule, bindings, equal), parent });
                }
            }
        }
    }
}
