//! A rule at each choice of widths.

use std::collections::BTreeMap;

use ptx_opt_dag::Word;
use ptx_opt_dag::rules::{Builder, Expression, Pattern, RESULT, Rule, Variable};
use ptx_opt_nvptx::nodes::{NvOp, Op};
use ptx_opt_tests::signature::operand_widths;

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
}

/// What each name of a rule stands for.
pub type Names = BTreeMap<Variable, Term>;

pub struct Instance<'r> {
    pub names: Names,
    pub right: Term,
    pub condition: Option<&'r Expression>,
}

impl Instance<'_> {
    pub fn left(&self) -> &Term {
        &self.names[&RESULT]
    }

    /// The widths of the names, the result's first.
    pub fn widths(&self) -> Vec<u32> {
        self.names.values().map(Term::width).collect()
    }
}

/// Every way in which the left side can be made of values with these widths.
pub fn instances<'r>(rule: &'r Rule<NvOp>, widths: &[u32]) -> Vec<Instance<'r>> {
    let lefts =
        widths.iter().flat_map(|&width| operations(rule.root, &rule.operands, width, &Names::new(), widths));
    let instance = |(left, mut names): (Term, Names)| {
        let width = left.width();
        names.insert(RESULT, left);
        Instance {
            right: rule.replacement.build(&mut Terms(&names), width),
            names,
            condition: rule.condition.as_ref(),
        }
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
