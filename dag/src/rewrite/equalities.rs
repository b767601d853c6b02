//! The outcome of rewriting.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use egg::Language;
use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Rewriter;
use super::apply::Bindings;
use super::egraph::{Class, ENode, enodes, nodes, summary};
use crate::cache::{FactTable, FactsId};
use crate::rules::Rule;
use crate::{Def, Op, TargetOp, Value};

/// A class for every value, and more for some defs. It is a flat copy of the finished e-graph.
pub struct Equalities<O: TargetOp> {
    /// Whether better facts stopped being passed on before they ran out.
    pub is_over_budget: bool,
    table: Rc<FactTable>,
    /// By id.
    classes: Vec<ClassData>,
    enodes: Vec<(Op<O>, ENode<O>)>,
    /// The id that each value's own node got, before any merge.
    ids: SecondaryMap<Value, Option<Class>>,
    /// What matched the node with each id.
    causes: FxHashMap<Class, SmallVec<[Cause<O>; 1]>>,
    locals: FxHashMap<Def, Vec<Local<O>>>,
}

#[derive(Clone)]
struct ClassData {
    canonical: Class,
    known: FactsId,
    enodes: std::ops::Range<u32>,
    has_several_nodes: bool,
    is_constant: bool,
}

/// Why a value has another form.
#[derive(Clone, Copy)]
pub struct Cause<O: 'static> {
    pub name: &'static str,
    /// The operation that the new form ends with; `None` for an existing value.
    root: Option<Op<O>>,
    /// The new form.
    pub(super) equal: Class,
    pub(crate) matched: Option<(&'static Rule<O>, Bindings)>,
}

impl<O: TargetOp> Cause<O> {
    pub(super) fn of(rule: &'static Rule<O>, bindings: Bindings, equal: Class) -> Self {
        Self { name: &rule.name, root: rule.replacement.root(), equal, matched: Some((rule, bindings)) }
    }

    /// One that is not a rule.
    pub(super) fn plain(name: &'static str, root: Option<Op<O>>, equal: Class) -> Self {
        Self { name, root, equal, matched: None }
    }
}

/// A class that can stand for what one instruction computes, though not for that value elsewhere.
pub(super) struct Local<O: 'static> {
    pub class: Class,
    pub cause: Cause<O>,
    /// The earlier one that it is a rewrite of.
    pub parent: Option<Class>,
}

impl<O: TargetOp> Equalities<O> {
    /// Each value that was `left_out` of the e-graph gets a class of its own.
    pub(super) fn new(rewriter: Rewriter<O>, left_out: Vec<(Value, FactsId)>) -> Self {
        let Rewriter { egraph, mut ids, causes, locals, .. } = rewriter;
        let mut classes = Vec::with_capacity(egraph.nodes().len() + left_out.len());
        let mut found = Vec::with_capacity(egraph.nodes().len());
        for id in (0..egraph.nodes().len()).map(Class::from) {
            let canonical = egraph.find(id);
            let first = found.len() as u32;
            if id == canonical {
                let canonical = |(op, node): (_, &ENode<O>)| (op, node.map_children(|it| egraph.find(it)));
                found.extend(enodes(&egraph, id).map(canonical));
            }
            let summary = summary(&egraph, id);
            classes.push(ClassData {
                canonical,
                known: summary.known,
                enodes: first..found.len() as u32,
                has_several_nodes: id == canonical && nodes(&egraph, id).len() > 1,
                is_constant: summary.is_constant(),
            });
        }
        for (value, known) in left_out {
            let canonical = *ids[value].insert(classes.len().into());
            classes.push(ClassData {
                canonical,
                known,
                enodes: 0..0,
                has_several_nodes: false,
                is_constant: false,
            });
        }
        Self {
            is_over_budget: egraph.analysis.fuel == 0,
            table: Rc::clone(&egraph.analysis.cache.table),
            classes,
            enodes: found,
            ids,
            causes,
            locals,
        }
    }

    fn find(&self, id: Class) -> Class {
        self.classes[usize::from(id)].canonical
    }

    pub fn class_of(&self, value: Value) -> Class {
        self.find(self.id_of(value))
    }

    /// Other classes that a def's instruction could compute at its place.
    pub fn local_classes(&self, def: Def) -> impl Iterator<Item = Class> {
        self.locals.get(&def).into_iter().flatten().map(|local| self.find(local.class))
    }

    #[inline]
    pub fn facts(&self, class: Class) -> Facts {
        self.table.get(self.classes[usize::from(class)].known)
    }

    #[inline]
    pub fn constant(&self, class: Class) -> Option<u128> {
        let data = &self.classes[usize::from(class)];
        if data.is_constant { self.table.get(data.known).as_constant() } else { None }
    }

    /// Operations that compute the class from other classes.
    pub fn enodes(&self, class: Class) -> impl ExactSizeIterator<Item = (Op<O>, &ENode<O>)> {
        let range = &self.classes[usize::from(class)].enodes;
        self.enodes[range.start as usize..range.end as usize].iter().map(|(op, node)| (*op, node))
    }

    /// The rule that best explains why a def with these values is now computed by `root`, or copied.
    pub fn cause(&self, def: Def, values: [Value; 2], root: Option<Op<O>>) -> Option<&Cause<O>> {
        let general = values.into_iter().filter_map(|value| self.causes.get(&self.id_of(value))).flatten();
        let mut causes = general.chain(self.locals.get(&def).into_iter().flatten().map(|local| &local.cause));
        causes.clone().find(|cause| cause.root == root).or(causes.next())
    }

    /// A cause of a def's new form, between those that led to it and those that went on from it, in order.
    pub fn steps<'a>(&'a self, def: Def, cause: &'a Cause<O>, root: Option<Op<O>>) -> Vec<&'a Cause<O>> {
        /// Rules can undo one another.
        const MAX_STEPS: usize = 3;
        let local = |class| self.locals.get(&def)?.iter().find(|local| local.class == class);
        let earlier = |cause: &&Cause<O>| Some(&local(local(cause.equal)?.parent?)?.cause);
        let later = |cause: &&Cause<O>| {
            if cause.root.is_none() || cause.root == root {
                return None;
            }
            let next = self.causes.get(&cause.equal)?;
            next.iter().find(|next| next.root == root).or(next.first())
        };
        let mut steps: Vec<_> = std::iter::successors(Some(cause), earlier).take(MAX_STEPS).collect();
        steps.reverse();
        steps.extend(std::iter::successors(Some(cause), later).skip(1).take(MAX_STEPS));
        steps
    }

    pub(crate) fn is_in(&self, value: Value, class: Class) -> bool {
        self.class_of(value) == self.find(class)
    }

    /// Whether the rules found another way to compute the class, or one of its operands.
    pub(crate) fn has_choice(&self, class: Class) -> bool {
        let has_several = |&class: &Class| self.enodes(class).len() > 1;
        self.classes[usize::from(class)].has_several_nodes
            || self.enodes(class).any(|(_, node)| node.operands().iter().any(has_several))
    }

    /// A bound on the classes' indices.
    pub(crate) fn id_count(&self) -> usize {
        self.classes.len()
    }

    fn id_of(&self, value: Value) -> Class {
        self.ids[value].expect("the value is not a chain")
    }
}
