//! Matches a rule's left side against a node, and builds its right side.

use ptx_opt_known_bits::Facts;
use smallvec::SmallVec;

use super::egraph::{Class, EGraph, ENode, Term, add_constant, definitions, op_facts};
use crate::op::{AMOUNT_WIDTH, MAX_OPERANDS};
use crate::rules::{MAX_VARIABLES, Pattern, RESULT, Rule, Template, Variable};
use crate::{Op, TargetOp};

#[derive(Clone, Copy, Default)]
pub(super) struct Bindings([Option<Class>; MAX_VARIABLES]);

impl Bindings {
    fn class(&self, variable: Variable) -> Class {
        self.0[variable].expect("the left side binds every name")
    }

    fn with(mut self, variable: Variable, class: Class) -> Option<Self> {
        (*self.0[variable].get_or_insert(class) == class).then_some(self)
    }
}

/// The first way in which `node`, a member of `class`, matches the rule and meets its condition.
pub(super) fn find_match<O: TargetOp>(
    egraph: &EGraph<O>,
    rule: &Rule<O>,
    (op, node): (Op<O>, &ENode<O>),
    class: Class,
) -> Option<Bindings> {
    let holds = |bindings: Bindings| {
        let facts_of = |variable| egraph[bindings.class(variable)].data;
        rule.condition.as_ref().is_none_or(|condition| condition.evaluate(&facts_of) != 0).then_some(bindings)
    };
    Matcher(egraph).node(&rule.operands, op, node, Bindings::default().with(RESULT, class)?, &holds)
}

/// What is left to match. Returning `None` makes the matcher backtrack.
type Rest<'a> = &'a dyn Fn(Bindings) -> Option<Bindings>;

#[derive(Clone, Copy)]
struct Matcher<'a, O: TargetOp>(&'a EGraph<O>);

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
        let constant = || self.0[class].data.as_constant();
        match pattern {
            Pattern::Any(variable) => rest(bound.with(*variable, class)?),
            Pattern::Constant(variable) => rest(constant().and(bound.with(*variable, class))?),
            Pattern::Literal(number) => rest((constant()? == *number).then_some(bound)?),
            Pattern::Named(variable, inner) => self.one(inner, class, bound.with(*variable, class)?, rest),
            Pattern::Op(wanted, operands) => definitions(self.0, class)
                .filter(|(op, _)| op == wanted)
                .find_map(|(op, node)| self.node(operands, op, node, bound, rest)),
        }
    }
}

/// Adds the right side of a rule to the e-graph, as a value of `width` bits.
pub(super) fn instantiate<O: TargetOp>(
    egraph: &mut EGraph<O>,
    template: &Template<O>,
    bindings: &Bindings,
    width: u32,
) -> Class {
    let (op, templates) = match template {
        Template::Bound(variable) => return egraph.find(bindings.class(*variable)),
        Template::Computed(expression) => {
            let bits = expression.evaluate(&|variable| egraph[bindings.class(variable)].data);
            return add_constant(egraph, Facts::constant(width, bits));
        }
        Template::Op(op, templates) => (*op, templates),
    };
    let mut operands = SmallVec::<[Class; MAX_OPERANDS]>::new();
    for (position, template) in templates.iter().enumerate() {
        let width = own_width(egraph, template, bindings).unwrap_or(match (op, position) {
            (Op::Shl | Op::LShr | Op::AShr | Op::Extract, 1) => AMOUNT_WIDTH,
            _ => width,
        });
        operands.push(instantiate(egraph, template, bindings, width));
    }
    if matches!(op, Op::Extract | Op::ZExt | Op::SExt) && egraph[operands[0]].data.width() == width {
        return operands[0];
    }
    match op_facts(egraph, op, width, &operands) {
        facts if facts.as_constant().is_some() => add_constant(egraph, facts),
        _ => egraph.add(ENode::new(Term::Op(op), width, &operands)),
    }
}

/// The width that a template has wherever it stands; `None` if it takes the width of its place.
fn own_width<O: TargetOp>(egraph: &EGraph<O>, template: &Template<O>, bindings: &Bindings) -> Option<u32> {
    let of = |template| own_width(egraph, template, bindings);
    match template {
        Template::Bound(variable) => Some(egraph[bindings.class(*variable)].data.width()),
        Template::Computed(_) | Template::Op(Op::Extract | Op::ZExt | Op::SExt, _) => None,
        Template::Op(Op::Eq | Op::Ult | Op::Slt, _) => Some(1),
        Template::Op(Op::Concat, halves) => halves.iter().map(of).sum(),
        Template::Op(Op::Select, operands) => of(&operands[1]),
        Template::Op(_, operands) => of(&operands[0]),
    }
}
