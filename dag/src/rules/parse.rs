//! Reads rules from their S-expressions.

use symbolic_expressions::Sexp;
use symbolic_expressions::parser::parse_str;

use super::definitions::Definitions;
use super::expression::{Operator, Question};
use super::{Expression, MAX_VARIABLES, Pattern, Rule, Template, Variable};
use crate::rules::kinds;
use crate::{Op, TargetOp};

type Parsed<T> = Result<T, String>;

/// The rules in a text. Its definitions join the earlier ones.
pub(super) fn rules<O: TargetOp>(
    family: &'static str,
    text: &str,
    definitions: &mut Definitions,
) -> Parsed<Vec<Rule<O>>> {
    let code: Vec<&str> =
        text.lines().map(|line| line.split_once(';').map_or(line, |(code, _)| code)).collect();
    let file = parse_str(&format!("(rules {})", code.join(" "))).map_err(|error| error.to_string())?;
    let mut rules = Vec::new();
    let mut meaning = "";
    for item in call(&file)?.1 {
        match call(item)? {
            ("define", [head, body]) => {
                let (name, parameters) = call(head)?;
                definitions.add(name, parameters, body);
            }
            ("meaning", [Sexp::String(words)]) => meaning = words,
            _ => {
                let parsed = rule(family, meaning, item, definitions);
                rules.push(parsed.map_err(|cause| format!("{cause} in {item}"))?);
            }
        }
    }
    Ok(rules)
}

fn rule<O: TargetOp>(
    family: &'static str,
    meaning: &str,
    written: &Sexp,
    definitions: &Definitions,
) -> Parsed<Rule<O>> {
    let text = definitions.expand(written);
    let (kind @ ("rule" | "refinement"), [Sexp::String(name), left, right, rest @ ..]) = call(&text)? else {
        return Err("expected (rule NAME LEFT RIGHT [CONDITION] [:pays CONDITION])".into());
    };
    let mut names = Names(vec!["result"]);
    let Pattern::Op(root, operands) = names.pattern(left)? else {
        return Err("the left side is not an operation".into());
    };
    let (condition, pays) = match rest {
        [condition @ .., Sexp::String(word), pays] if word == ":pays" => {
            (condition, Some(names.expression(pays)?))
        }
        condition => (condition, None),
    };
    let condition = match condition {
        [] => None,
        [condition] => Some(names.expression(condition)?),
        _ => return Err("more than one condition".into()),
    };
    Ok(Rule {
        name: name.clone(),
        meaning: meaning.to_owned(),
        root,
        kinds: std::array::from_fn(|position| operands.get(position).map_or(kinds::ANY, Pattern::kind)),
        operands,
        replacement: names.template(right)?,
        condition,
        pays,
        is_refinement: kind == "refinement",
        family,
        text: written.clone(),
    })
}

fn call(text: &Sexp) -> Parsed<(&str, &[Sexp])> {
    match text {
        Sexp::List(items) => match items.as_slice() {
            [Sexp::String(head), arguments @ ..] => Ok((head, arguments)),
            _ => Err(format!("`{text}` does not start with a name")),
        },
        _ => Err(format!("`{text}` is not a list")),
    }
}

fn number(atom: &str) -> Option<u128> {
    atom.strip_prefix("0x").map_or_else(|| atom.parse(), |digits| u128::from_str_radix(digits, 16)).ok()
}

fn op<O: TargetOp>(name: &str) -> Parsed<Op<O>> {
    Op::named(name).ok_or_else(|| format!("unknown operation `{name}`"))
}

/// The names that a rule's left side has bound so far.
struct Names<'a>(Vec<&'a str>);

impl<'a> Names<'a> {
    fn bound(&self, name: &str) -> Parsed<Variable> {
        self.0
            .iter()
            .position(|&bound| bound == name)
            .ok_or_else(|| format!("`{name}` is not on the left side"))
    }

    fn bind(&mut self, name: &'a str) -> Parsed<Variable> {
        if !self.0.contains(&name) && self.0.len() < MAX_VARIABLES {
            self.0.push(name);
        }
        self.bound(name).map_err(|_| "too many names".into())
    }

    fn pattern<O: TargetOp>(&mut self, text: &'a Sexp) -> Parsed<Pattern<O>> {
        if let Sexp::String(atom) = text {
            return Ok(match number(atom) {
                Some(number) => Pattern::Literal(number),
                None if atom.starts_with('#') => Pattern::Constant(self.bind(atom)?),
                None => Pattern::Any(self.bind(atom)?),
            });
        }
        Ok(match call(text)? {
            ("as", [Sexp::String(name), inner]) => {
                Pattern::Named(self.bind(name)?, Box::new(self.pattern(inner)?))
            }
            (name, operands) => {
                Pattern::Op(op(name)?, operands.iter().map(|text| self.pattern(text)).collect::<Parsed<_>>()?)
            }
        })
    }

    fn template<O: TargetOp>(&self, text: &Sexp) -> Parsed<Template<O>> {
        if let Sexp::String(atom) = text {
            return Ok(match number(atom) {
                Some(number) => Template::Computed(Expression::Number(number)),
                None => Template::Bound(self.bound(atom)?),
            });
        }
        Ok(match call(text)? {
            ("sized", [width, inner]) => {
                Template::Sized(self.expression(width)?, Box::new(self.template(inner)?))
            }
            ("const", [value]) => Template::Computed(self.expression(value)?),
            (name, operands) => Template::Op(
                op(name)?,
                operands.iter().map(|text| self.template(text)).collect::<Parsed<_>>()?,
            ),
        })
    }

    fn expression(&self, text: &Sexp) -> Parsed<Expression> {
        if let Sexp::String(atom) = text {
            return match number(atom) {
                Some(number) => Ok(Expression::Number(number)),
                None if atom.starts_with('#') => Ok(Expression::Ask(Question::Ones, self.bound(atom)?)),
                None => Err(format!("`{atom}` is not a constant")),
            };
        }
        let (name, arguments) = call(text)?;
        match (Question::named(name), Operator::named(name), arguments) {
            (Some(question), _, [Sexp::String(variable)]) => {
                Ok(Expression::Ask(question, self.bound(variable)?))
            }
            (_, Some(operator), [first, others @ ..]) if !others.is_empty() => {
                others.iter().try_fold(self.expression(first)?, |so_far, next| {
                    Ok(Expression::Binary(operator, Box::new([so_far, self.expression(next)?])))
                })
            }
            (_, _, [number]) if name == "log2" => Ok(Expression::Log2(Box::new(self.expression(number)?))),
            (_, _, [count]) if name == "mask" => Ok(Expression::Mask(Box::new(self.expression(count)?))),
            _ => Err(format!("`{text}` is not an expression")),
        }
    }
}
