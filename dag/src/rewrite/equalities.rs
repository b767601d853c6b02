//! The outcome of rewriting.

use cranelift_entity::SecondaryMap;
use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::apply::Bindings;
use super::egraph::{Class, EGraph, ENode, definitions};
use crate::rules::Rule;
use crate::{Def, Op, TargetOp, Value};

/// A class for every value, and more for some defs.
pub struct Equalities<O: TargetOp> {
    pub(super) egraph: EGraph<O>,
    /// The id that each value's own node got, before any merge.
    pub(super) ids: SecondaryMap<Value, Option<Class>>,
    /// What matched the node with each id.
    pub(super) causes: FxHashMap<Class, SmallVec<[Cause<O>; 1]>>,
    pub(super) locals: FxHashMap<Def, Vec<Local<O>>>,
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
    pub fn class_of(&self, value: Value) -> Class {
        self.egraph.find(self.id_of(value))
    }

    /// Other classes that a def's instruction could compute at its place.
    pub fn local_classes(&self, def: Def) -> impl Iterator<Item = Class> {
        self.locals.get(&def).into_iter().flatten().map(|local| self.egraph.find(local.class))
    }

    pub fn facts(&self, class: Class) -> Facts {
        self.egraph[class].data
    }

    /// Operations that compute the class from other classes.
    pub fn definitions(&self, class: Class) -> impl Iterator<Item = (Op<O>, &ENode<O>)> {
        definitions(&self.egraph, class)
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
            let next =
                self.causes.get(&cause.equal).filter(|_| cause.root.is_some() && cause.root != root)?;
            next.iter().find(|next| next.root == root).or(next.first())
        };
        let mut steps: Vec<_> = std::iter::successors(Some(cause), earlier).take(MAX_STEPS).collect();
        steps.reverse();
        steps.extend(std::iter::successors(Some(cause), later).skip(1).take(MAX_STEPS));
        steps
    }

    pub(crate) fn is_in(&self, value: Value, class: Class) -> bool {
        self.class_of(value) == self.egraph.find(class)
    }

    /// Whether the rules found another way to compute the class, or one of its operands.
    pub(crate) fn has_choice(&self, class: Class) -> bool {
        let has_several = |&class: &Class| self.definitions(class).nth(1).is_some();
        self.egraph[class].len() > 1 || self.egraph[class].nodes[0].operands().iter().any(has_several)
    }

    /// A bound on the classes' indices.
    pub(crate) fn id_count(&self) -> usize {
        self.egraph.nodes().len()
    }

    pub(super) fn id_of(&self, value: Value) -> Class {
        self.ids[value].expect("the value is not a chain")
    }
}
