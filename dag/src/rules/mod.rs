//! Rewrite rules, as data. `docs/rules.md` describes their language.

mod definitions;
mod expression;
mod parse;
mod template;

use rustc_hash::FxHashMap;

pub use self::expression::{Expression, Operator, Question};
pub use self::template::{Builder, Template};
use crate::{Op, TargetOp};

/// The definitions in the first file serve all that follow.
const GENERIC_RULES: [&str; 10] = [
    include_str!("../../rules/definitions.rules"),
    include_str!("../../rules/logic.rules"),
    include_str!("../../rules/arithmetic.rules"),
    include_str!("../../rules/shifts.rules"),
    include_str!("../../rules/choices.rules"),
    include_str!("../../rules/extension.rules"),
    include_str!("../../rules/lanes.rules"),
    include_str!("../../rules/signs.rules"),
    include_str!("../../rules/narrowing.rules"),
    include_str!("../../rules/division.rules"),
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
    /// The left side is this operation on these operands.
    pub root: Op<O>,
    pub operands: Vec<Pattern<O>>,
    pub replacement: Template<O>,
    pub condition: Option<Expression>,
    /// Where the rule is worth trying. It is right elsewhere too.
    pub pays: Option<Expression>,
    /// Whether the sides may differ where the left is unspecified. They then never share a class.
    pub is_refinement: bool,
    /// Its text, for people to read.
    pub text: String,
}

/// Rules, indexed by the operation at the root of their left side.
pub struct RuleSet<O> {
    by_root: FxHashMap<Op<O>, Vec<Rule<O>>>,
}

impl<O: TargetOp> RuleSet<O> {
    /// The rules for every target, followed by those in the text `target_rules`.
    pub fn with(target_rules: &str) -> Result<Self, String> {
        let mut by_root = FxHashMap::<Op<O>, Vec<Rule<O>>>::default();
        let mut definitions = definitions::Definitions::default();
        for text in GENERIC_RULES.into_iter().chain([target_rules]) {
            for rule in parse::rules(text, &mut definitions)? {
                if by_root.values().flatten().any(|earlier| earlier.name == rule.name) {
                    return Err(format!("two rules are named `{}`", rule.name));
                }
                if std::env::var("OFF").is_ok_and(|off| off.split(',').any(|part| rule.name.contains(part))) {
                    continue;
                } // KNOB
                by_root.entry(rule.root).or_default().push(rule);
            }
        }
        Ok(Self { by_root })
    }

    /// Every rule, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = &Rule<O>> {
        self.by_root.values().flatten()
    }

    pub(crate) fn rooted_at(&self, op: Op<O>) -> &[Rule<O>] {
        self.by_root.get(&op).map_or(&[], Vec::as_slice)
    }
}
