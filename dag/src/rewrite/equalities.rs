//! The outcome of rewriting.

use cranelift_entity::SecondaryMap;
use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::egraph::{Class, EGraph, ENode, definitions};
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
pub(super) struct Cause<O> {
    pub name: &'static str,
    /// The operation that the new form ends with; `None` for an existing value.
    pub root: Option<Op<O>>,
}

/// A class that can stand for what one instruction computes, though not for that value elsewhere.
pub(super) struct Local<O> {
    pub class: Class,
    pub cause: Cause<O>,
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
    pub fn cause(&self, def: Def, values: [Value; 2], root: Option<Op<O>>) -> Option<&'static str> {
        let general = values.into_iter().filter_map(|value| self.causes.get(&self.id_of(value))).flatten();
        let mut causes = general.chain(self.locals.get(&def).into_iter().flatten().map(|local| &local.cause));
        causes.clone().find(|cause| cause.root == root).or(causes.next()).map(|cause| cause.name)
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
