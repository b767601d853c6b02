//! Rewrite rules, as data. `docs/rules.md` describes their language.

mod definitions;
mod expression;
pub(crate) mod kinds;
mod parse;
mod template;

use rustc_hash::{FxHashMap, FxHashSet};
use symbolic_expressions::Sexp;

use self::definitions::Definitions;
pub use self::expression::{Expression, Operator, Question};
pub use self::template::{Builder, Template};
use crate::op::MAX_OPERANDS;
use crate::{Op, TargetOp};

/// Each family with its text. The definitions in one serve all that follow.
const GENERIC_RULES: [(&str, &str); 11] = [
    ("definitions", include_str!("../../rules/definitions.rules")),
    ("logic", include_str!("../../rules/logic.rules")),
    ("arithmetic", include_str!("../../rules/arithmetic.rules")),
    ("shifts", include_str!("../../rules/shifts.rules")),
    ("choices", include_str!("../../rules/choices.rules")),
    ("extension", include_str!("../../rules/extension.rules")),
    ("lanes", include_str!("../../rules/lanes.rules")),
    ("signs", include_str!("../../rules/signs.rules")),
    ("narrowing", include_str!("../../rules/narrowing.rules")),
    ("widening", include_str!("../../rules/widening.rules")),
    ("division", include_str!("../../rules/division.rules")),
];

/// The widths that rules are proved at. No part of a left side matches a value of any other.
pub const WIDTHS: [u32; 6] = [1, 8, 16, 32, 64, 128];

/// The most names that a rule may use, `result` included.
pub const MAX_VARIABLES: usize = 8;

/// A name in a rule, by its order of appearance.
pub type Variable = usize;

/// The name that stands for the whole matched value.
pub const RESULT: Variable = 0;

/// The left side of a rule.
pub enum Pattern<O> {
    Any(Variable),
    Constant(Variable),
    Literal(u128),
    Named(Variable, Box<Self>),
    Op(Op<O>, Vec<Self>),
}

/// An equality that holds wherever its condition does.
pub struct Rule<O> {
    pub name: String,
    /// What it says of an instruction that it changes, in words.
    pub meaning: String,
    /// The left side is this operation on these operands.
    pub root: Op<O>,
    pub operands: Vec<Pattern<O>>,
    /// The kind that each of those has to have in its class.
    kinds: [u64; MAX_OPERANDS],
    pub replacement: Template<O>,
    pub condition: Option<Expression>,
    /// Where the rule is worth trying. It is right elsewhere too.
    pub pays: Option<Expression>,
    /// Whether the sides may differ where the left is unspecified. They then never share a class.
    pub is_refinement: bool,
    pub family: &'static str,
    text: Sexp,
}

impl<O: TargetOp> Pattern<O> {
    fn kind(&self) -> u64 {
        match self {
            Self::Any(_) => kinds::ANY,
            Self::Constant(_) | Self::Literal(_) => kinds::CONSTANT,
            Self::Named(_, inner) => inner.kind(),
            Self::Op(op, _) => kinds::of(*op),
        }
    }
}

impl<O: TargetOp> Rule<O> {
    /// Its parts after the name, as they are written.
    pub fn written(&self) -> Vec<String> {
        self.text.list().expect("a rule is a list")[2..].iter().map(Sexp::to_string).collect()
    }

    /// Whether it looks no further than the facts of the operands, and which of them are the same.
    pub(crate) fn is_flat(&self) -> bool {
        self.kinds.iter().all(|&kind| matches!(kind, kinds::ANY | kinds::CONSTANT))
    }

    /// A quick test that nearly all rules fail, given the kinds in each operand.
    #[inline]
    pub(crate) fn may_match(&self, [a, b, c, d]: [u64; MAX_OPERANDS]) -> bool {
        let fits =
            |operands: [u64; MAX_OPERANDS]| (0..MAX_OPERANDS).all(|at| operands[at] & self.kinds[at] != 0);
        fits([a, b, c, d]) || self.root.is_commutative() && fits([b, a, c, d])
    }
}

/// Rules, indexed by the operation at the root of their left side.
pub struct RuleSet<O> {
    rules: Vec<Rule<O>>,
    by_root: FxHashMap<Op<O>, Vec<usize>>,
}

impl<O: TargetOp> RuleSet<O> {
    /// The rules for every target, followed by those in the text `target_rules`.
    pub fn with(target_rules: &str) -> Result<Self, String> {
        let mut rules = Vec::new();
        let mut definitions = Definitions::default();
        for (family, text) in GENERIC_RULES.into_iter().chain([("target", target_rules)]) {
            rules.extend(parse::rules(family, text, &mut definitions)?);
        }
        let mut names = FxHashSet::default();
        match rules.iter().find(|rule| !names.insert(&rule.name)) {
            Some(repeated) => Err(format!("two rules are named `{}`", repeated.name)),
            None => Ok(Self::of(rules)),
        }
    }

    fn of(rules: Vec<Rule<O>>) -> Self {
        let mut by_root = FxHashMap::<Op<O>, Vec<usize>>::default();
        rules.iter().enumerate().for_each(|(index, rule)| by_root.entry(rule.root).or_default().push(index));
        assert!(by_root.values().all(|rules| rules.len() <= 64), "an operation's rules fit a mask");
        Self { rules, by_root }
    }

    #[must_use]
    pub fn without(self, is_unwanted: impl Fn(&Rule<O>) -> bool) -> Self {
        Self::of(self.rules.into_iter().filter(|rule| !is_unwanted(rule)).collect())
    }

    /// Every rule, in the order in which they are written.
    pub fn iter(&self) -> impl Iterator<Item = &Rule<O>> {
        self.rules.iter()
    }

    pub(crate) fn rooted_at(&self, op: Op<O>) -> Rooted<'_, O> {
        Rooted { rules: &self.rules, indices: self.by_root.get(&op).map_or(&[], Vec::as_slice) }
    }
}

/// The rules for one operation, at most 64.
#[derive(Clone, Copy)]
pub(crate) struct Rooted<'a, O> {
    rules: &'a [Rule<O>],
    indices: &'a [usize],
}

impl<'a, O> Rooted<'a, O> {
    pub fn get(&self, position: u32) -> &'a Rule<O> {
        &self.rules[self.indices[position as usize]]
    }

    /// One bit for each rule that passes the test.
    pub fn mask(&self, test: impl Fn(&Rule<O>) -> bool) -> u64 {
        self.indices.iter().rev().fold(0, |mask, &index| mask << 1 | u64::from(test(&self.rules[index])))
    }

    /// It differs from that of any other list of rules that is alive.
    pub fn address(&self) -> usize {
        self.indices.as_ptr().addr()
    }
}
