//! E-matching: matches a rule's left side against a node, and builds its right side.

use ptx_opt_known_bits::Facts;

use super::egraph::{Class, EGraph, ENode, Term, add_constant, enodes, facts, op_facts, summary};
use crate::cache::{FactsId, OperandFacts};
use crate::op::MAX_OPERANDS;
use crate::rules::{
    Builder, Expression, MAX_VARIABLES, Pattern, RESULT, Rooted, Rule, Variable, WIDTHS, kinds,
};
use crate::{Op, TargetOp};

#[derive(Clone, Copy, Default)]
pub(crate) struct Bindings(pub [Option<Class>; MAX_VARIABLES]);

impl Bindings {
    fn class(&self, variable: Variable) -> Class {
        self.0[variable].expect("the left side binds every name")
    }

    fn with(mut self, variable: Variable, class: Class) -> Option<Self> {
        (*self.0[variable].get_or_insert(class) == class).then_some(self)
    }
}

/// Better facts for some classes, which hold at one place.
#[derive(Default)]
pub(super) struct LocalFacts(Vec<Option<FactsId>>);

impl LocalFacts {
    pub fn get(&self, class: Class) -> Option<FactsId> {
        self.0.get(usize::from(class)).copied().flatten()
    }

    /// Returns what was there.
    pub fn set(&mut self, class: Class, known: Option<FactsId>) -> Option<FactsId> {
        self.0.resize(self.0.len().max(usize::from(class) + 1), None);
        std::mem::replace(&mut self.0[usize::from(class)], known)
    }
}

#[inline]
pub(super) fn known_at<O: TargetOp>(egraph: &EGraph<O>, local: &LocalFacts, class: Class) -> FactsId {
    let (class, everywhere) = (egraph.find(class), summary(egraph, class).known);
    local.get(class).and_then(|here| egraph.analysis.cache.table.meet(here, everywhere)).unwrap_or(everywhere)
}

#[inline]
pub(super) fn facts_at<O: TargetOp>(egraph: &EGraph<O>, local: &LocalFacts, class: Class) -> Facts {
    egraph.analysis.cache.table.get(known_at(egraph, local, class))
}

/// One bit for each of the rules that is worth matching against `node`, a member of `class`.
pub(super) fn screen<O: TargetOp>(
    egraph: &EGraph<O>,
    local: &LocalFacts,
    rules: Rooted<'static, O>,
    node: &ENode<O>,
    class: Class,
) -> u64 {
    let mut kinds = [kinds::ANY; MAX_OPERANDS];
    let mut classes = [class; MAX_OPERANDS];
    let mut repeats = 0;
    for (position, &operand) in node.operands().iter().enumerate() {
        let operand = egraph.find(operand);
        let is_constant =
            local.get(operand).is_some() && facts_at(egraph, local, operand).as_constant().is_some();
        kinds[position] = summary(egraph, operand).kinds | if is_constant { kinds::CONSTANT } else { 0 };
        classes[position] = operand;
        repeats = classes[..position]
            .iter()
            .fold(repeats, |bits, &earlier| bits << 1 | u32::from(earlier == operand));
    }
    let operands = OperandFacts::of(&classes[..node.operands().len()], |it| known_at(egraph, local, it));
    let key = (rules.address(), known_at(egraph, local, class), repeats, operands);
    let (flat, deep) = egraph.analysis.cache.rule_masks(key, || {
        let matches =
            |rule: &Rule<O>| rule.may_match(kinds) && find_match(egraph, local, rule, node, class).is_some();
        (rules.mask(|rule| rule.is_flat() && matches(rule)), rules.mask(|rule| !rule.is_flat()))
    });
    let positions = std::iter::successors(Some(deep), |rest| Some(rest & rest.wrapping_sub(1)));
    let positions = positions.take_while(|&rest| rest != 0).map(u64::trailing_zeros);
    positions.fold(flat, |mask, position| mask | u64::from(rules.get(position).may_match(kinds)) << position)
}

/// The first way in which `node`, a member of `class`, matches the rule and meets its condition.
pub(super) fn find_match<O: TargetOp>(
    egraph: &EGraph<O>,
    local: &LocalFacts,
    rule: &Rule<O>,
    node: &ENode<O>,
    class: Class,
) -> Option<Bindings> {
    let holds = |bindings: Bindings| {
        let facts_of = |variable| facts_at(egraph, local, bindings.class(variable));
        let mut conditions = rule.pays.iter().chain(&rule.condition);
        conditions.all(|condition| condition.evaluate(&facts_of) != 0).then_some(bindings)
    };
    Matcher(egraph, local).node(
        &rule.operands,
        rule.root,
        node,
        Bindings::default().with(RESULT, class)?,
        &holds,
    )
}

/// What is left to match. Returning `None` makes the matcher backtrack.
type Rest<'a> = &'a dyn Fn(Bindings) -> Option<Bindings>;

#[derive(Clone, Copy)]
struct Matcher<'a, O: TargetOp>(&'a EGraph<O>, &'a LocalFacts);

impl<O: TargetOp> Matcher<'_, O> {
    fn node(
        self,
        patterns: &[Pattern<O>],
        op: Op<O>,
        node: &ENode<O>,
        bound: Bindings,
        rest: Rest,
    ) -> Option<Bindings> {
        let operands = node.operands();
        self.each(patterns, operands, bound, rest).or_else(|| {
            op.is_commutative()
                .then(|| self.each(patterns, &[operands[1], operands[0]], bound, rest))
                .flatten()
        })
    }

    fn each(
        self,
        patterns: &[Pattern<O>],
        classes: &[Class],
        bound: Bindings,
        rest: Rest,
    ) -> Option<Bindings> {
        let Some((first, others)) = patterns.split_first() else { return rest(bound) };
        self.one(first, self.0.find(classes[0]), bound, &|bound| {
            self.each(others, &classes[1..], bound, rest)
        })
    }

    fn one(self, pattern: &Pattern<O>, class: Class, bound: Bindings, rest: Rest) -> Option<Bindings> {
        if !WIDTHS.contains(&facts(self.0, class).width()) {
            return None;
        }
        let constant = || facts_at(self.0, self.1, class).as_constant();
        match pattern {
            Pattern::Any(variable) => rest(bound.with(*variable, class)?),
            Pattern::Constant(variable) => rest(constant().and(bound.with(*variable, class))?),
            Pattern::Literal(number) => rest((constant()? == *number).then_some(bound)?),
            Pattern::Named(variable, inner) => self.one(inner, class, bound.with(*variable, class)?, rest),
            Pattern::Op(wanted, operands) => enodes(self.0, class)
                .filter(|(op, _)| op == wanted)
                .find_map(|(op, node)| self.node(operands, op, node, bound, rest)),
        }
    }
}

/// Adds the right side of a rule to the e-graph.
pub(super) struct Adder<'a, O: TargetOp> {
    pub egraph: &'a mut EGraph<O>,
    pub local: &'a LocalFacts,
    pub bindings: Bindings,
}

impl<O: TargetOp> Builder<O> for Adder<'_, O> {
    type Value = Class;

    fn bound(&self, variable: Variable) -> Class {
        self.egraph.find(self.bindings.class(variable))
    }

    fn width(&self, class: &Class) -> u32 {
        facts(self.egraph, *class).width()
    }

    fn computed(&mut self, expression: &Expression, width: u32) -> Class {
        let bits = expression.evaluate(&|variable| facts_at(self.egraph, self.local, self.bound(variable)));
        add_constant(self.egraph, self.egraph.analysis.cache.table.intern(Facts::constant(width, bits)))
    }

    fn op(&mut self, op: Op<O>, width: u32, operands: &[Class]) -> Class {
        let known = op_facts(self.egraph, op, width, operands);
        if self.egraph.analysis.cache.table.is_constant(known) {
            return add_constant(self.egraph, known);
        }
        self.egraph.add(ENode::new(Term::Op(op), width, operands))
    }
}
