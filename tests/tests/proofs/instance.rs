//! A rule at each choice of widths.

use std::collections::BTreeMap;

use ptx_opt_dag::Word;
use ptx_opt_dag::rules::{Builder, Expression, Operator, Pattern, Question, RESULT, Rule, Variable};
use ptx_opt_known_bits::Facts;
use ptx_opt_nvptx::nodes::{NvOp, Op};
use ptx_opt_tests::signature::{fits, operand_widths};

#[derive(Clone)]
pub enum Term {
    Free { variable: Variable, width: u32, is_constant: bool },
    Literal(Word),
    Computed(Expression, u32),
    Op(Op, u32, Vec<Term>),
}

impl Term {
    pub fn width(&self) -> u32 {
        match *self {
            Self::Free { width, .. }
            | Self::Literal(Word { width, .. })
            | Self::Computed(_, width)
            | Self::Op(_, width, _) => width,
        }
    }

    pub fn is_constant(&self) -> bool {
        !matches!(self, Self::Op(..) | Self::Free { is_constant: false, .. })
    }

    /// Whether its own operation can have these widths, and has a constant offset if it needs one.
    pub fn fits(&self) -> bool {
        let Self::Op(op, width, operands) = self else { return true };
        fits(*op, *width, &operands.iter().map(Self::width).collect::<Vec<_>>())
            && (*op != Op::Extract || operands[1].is_constant())
    }

    /// Itself and every term inside it.
    fn parts(&self) -> Vec<&Self> {
        let operands = if let Self::Op(_, _, operands) = self { &operands[..] } else { &[] };
        operands.iter().flat_map(Self::parts).chain([self]).collect()
    }
}

/// An expression and every expression inside it.
fn parts(expression: &Expression) -> Vec<&Expression> {
    let operands = match expression {
        Expression::Number(_) | Expression::Ask(..) => &[],
        Expression::Mask(operand) | Expression::Log2(operand) => std::slice::from_ref(&**operand),
        Expression::Binary(_, operands) => &operands[..],
    };
    operands.iter().flat_map(parts).chain([expression]).collect()
}

/// What each name of a rule stands for.
pub type Names = BTreeMap<Variable, Term>;

pub struct Instance<'r> {
    pub rule: &'r Rule<NvOp>,
    pub names: Names,
    pub right: Term,
}

impl Instance<'_> {
    pub fn left(&self) -> &Term {
        &self.names[&RESULT]
    }

    /// The widths of the names, the result's first.
    pub fn widths(&self) -> Vec<u32> {
        self.names.values().map(Term::width).collect()
    }

    /// Every part of both sides.
    fn terms(&self) -> Vec<&Term> {
        [self.left().parts(), self.right.parts()].concat()
    }

    /// The operations on both sides.
    pub fn operations(&self) -> impl Iterator<Item = Op> {
        self.terms().into_iter().filter_map(|term| if let Term::Op(op, ..) = term { Some(*op) } else { None })
    }

    /// Every part of the condition and of the computed constants.
    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let computed = self.right.parts().into_iter().filter_map(|term| match term {
            Term::Computed(expression, _) => Some(expression),
            _ => None,
        });
        computed.chain(&self.rule.condition).flat_map(parts)
    }

    /// Whether a proof of `self` is one of `other` too: they differ at most in that some constant shift amounts
    /// are wider here. Those mean the same at any width, and can take more values.
    pub fn covers(&self, other: &Self) -> bool {
        let (wide, narrow) = (self.terms(), other.terms());
        wide.len() == narrow.len()
            && wide.iter().zip(narrow).all(|(wide, narrow)| match **wide {
                Term::Free { variable, width, is_constant: true } if width > narrow.width() => {
                    self.is_only_an_amount(variable)
                }
                _ => wide.width() == narrow.width(),
            })
    }

    fn is_only_an_amount(&self, name: Variable) -> bool {
        let is_it = |term: &Term| matches!(*term, Term::Free { variable, .. } if variable == name);
        let shifts_by_it = |term: &Term| matches!(term, Term::Op(Op::Shl | Op::LShr | Op::AShr, _, operands) if is_it(&operands[1]));
        let count = |test: &dyn Fn(&Term) -> bool| self.terms().into_iter().filter(|term| test(term)).count();
        let asks_more_than_its_value = |expression| matches!(expression, &Expression::Ask(question, variable) if question != Question::Ones && is_it(&self.names[&variable]));
        count(&is_it) == count(&shifts_by_it) && !self.expressions().any(asks_more_than_its_value)
    }

    /// False if the widths alone fail `:pays`, so that the optimizer never tries the rule at them.
    pub fn may_run(&self) -> bool {
        self.rule.pays.as_ref().is_none_or(|pays| self.may_hold(pays))
    }

    fn may_hold(&self, condition: &Expression) -> bool {
        if let Expression::Binary(Operator::Both, both) = condition {
            return both.iter().all(|part| self.may_hold(part));
        }
        let asks_facts = |part| matches!(part, &Expression::Ask(question, _) if question != Question::Width);
        parts(condition).into_iter().any(asks_facts)
            || condition.evaluate(&|variable| Facts::unknown(self.names[&variable].width())) != 0
    }
}

/// Every way in which the left side can be made of values with these widths.
pub fn instances<'r>(rule: &'r Rule<NvOp>, widths: &[u32]) -> Vec<Instance<'r>> {
    let lefts =
        widths.iter().flat_map(|&width| operations(rule.root, &rule.operands, width, &Names::new(), widths));
    let instance = |(left, mut names): (Term, Names)| {
        let width = left.width();
        names.insert(RESULT, left);
        Instance { right: rule.replacement.build(&mut Terms(&names), width), names, rule }
    };
    lefts.map(instance).collect()
}

fn operations(
    op: Op,
    patterns: &[Pattern<NvOp>],
    width: u32,
    names: &Names,
    widths: &[u32],
) -> Vec<(Term, Names)> {
    let mut found = Vec::new();
    for operand_widths in operand_widths(op, width, widths) {
        assert_eq!(patterns.len(), operand_widths.len(), "the number of operands of {op:?}");
        let mut partial = vec![(Vec::new(), names.clone())];
        for (pattern, width) in patterns.iter().zip(operand_widths) {
            let extend = |(operands, names): (Vec<Term>, Names)| {
                let next = terms(pattern, width, &names, widths).into_iter();
                next.map(move |(term, names)| ([operands.clone(), vec![term]].concat(), names))
            };
            partial = partial.into_iter().flat_map(extend).collect();
        }
        found.extend(partial.into_iter().map(|(operands, names)| (Term::Op(op, width, operands), names)));
    }
    found
}

fn terms(pattern: &Pattern<NvOp>, width: u32, names: &Names, widths: &[u32]) -> Vec<(Term, Names)> {
    let bind = |variable: Variable, (term, mut names): (Term, Names)| {
        let term = names.entry(variable).or_insert(term).clone();
        (term.width() == width).then_some((term, names))
    };
    match *pattern {
        Pattern::Any(variable) | Pattern::Constant(variable) => {
            let free = Term::Free { variable, width, is_constant: matches!(pattern, Pattern::Constant(_)) };
            bind(variable, (free, names.clone())).into_iter().collect()
        }
        Pattern::Literal(bits) if Word::new(width, bits).bits != bits => Vec::new(),
        Pattern::Literal(bits) => vec![(Term::Literal(Word::new(width, bits)), names.clone())],
        Pattern::Named(variable, ref inner) => {
            terms(inner, width, names, widths).into_iter().filter_map(|found| bind(variable, found)).collect()
        }
        Pattern::Op(op, ref operands) => operations(op, operands, width, names, widths),
    }
}

struct Terms<'a>(&'a Names);

impl Builder<NvOp> for Terms<'_> {
    type Value = Term;

    fn bound(&self, variable: Variable) -> Term {
        self.0[&variable].clone()
    }

    fn width(&self, term: &Term) -> u32 {
        term.width()
    }

    fn computed(&mut self, expression: &Expression, width: u32) -> Term {
        Term::Computed(expression.clone(), width)
    }

    fn op(&mut self, op: Op, width: u32, operands: &[Term]) -> Term {
        Term::Op(op, width, operands.to_vec())
    }
}
