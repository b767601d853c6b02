//! One fact as the user writes it, such as `param0 % 16 == 0`.

use std::fmt;
use std::str::FromStr;

use ptx_opt_known_bits::word::mask;

use crate::nodes::Bounds;
use ptx_opt_syntax::Type;
use ptx_opt_syntax::quoted;

const AXES: [&str; 3] = ["x", "y", "z"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fact {
    pub subject: Subject,
    pub relation: Relation,
    pub number: i128,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    /// `param3`, or a name in the PTX.
    Parameter {
        name: String,
        offset: Option<u32>,
        width: Option<u32>,
    },
    BlockSize(u8),
    GridSize(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Equal,
    AtMost,
    AtLeast,
    Less,
    Greater,
    Multiple,
    /// That many bytes can be read from it on.
    Dereferenceable,
}

/// The longer ones first.
const OPERATORS: [(&str, Relation); 5] = [
    ("==", Relation::Equal),
    ("<=", Relation::AtMost),
    (">=", Relation::AtLeast),
    ("<", Relation::Less),
    (">", Relation::Greater),
];

impl Fact {
    fn dereferenceable(arguments: &str) -> Result<Self, String> {
        let both = arguments[1..].strip_suffix(')').and_then(|it| it.split_once(','));
        let (subject, bytes) = both.ok_or("expected `dereferenceable(PARAMETER, BYTES)`")?;
        match (subject.trim().parse()?, number(bytes)?) {
            (Subject::BlockSize(_) | Subject::GridSize(_), _) => {
                Err("only a parameter can be dereferenceable".into())
            }
            (_, number) if i64::try_from(number).is_err() || number < 0 => {
                Err("the number of bytes must be from 0 to 2^63 - 1".into())
            }
            (subject, number) => Ok(Self { subject, relation: Relation::Dereferenceable, number }),
        }
    }

    /// The numbers of this width for which it holds, if there are any.
    pub fn bounds(&self, width: u32) -> Option<Bounds> {
        let all = mask(width) as i128;
        let number = self.number;
        let (least, greatest, multiple) = match self.relation {
            Relation::Equal if (-(all + 1) / 2..0).contains(&number) => (number & all, number & all, 1),
            Relation::Equal => (number, number, 1),
            Relation::AtMost => (0, number, 1),
            Relation::Less => (0, number - 1, 1),
            Relation::AtLeast => (number, all, 1),
            Relation::Greater => (number + 1, all, 1),
            Relation::Multiple => (0, all, number),
            Relation::Dereferenceable => (0, all, 1),
        };
        Bounds::new(least.try_into().ok()?, greatest.min(all).try_into().ok()?, multiple as u128)
    }
}

impl FromStr for Fact {
    /// Why it cannot be read.
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(rest) =
            text.trim().strip_prefix("dereferenceable").filter(|it| it.trim_start().starts_with('('))
        {
            return Self::dereferenceable(rest.trim_start());
        }
        let split = OPERATORS.iter().find_map(|&(sign, relation)| Some((text.split_once(sign)?, relation)));
        let ((left, right), relation) =
            split.ok_or("expected `== N`, `< N`, `<= N`, `> N`, `>= N` or `% N == 0`")?;
        let left = left.trim();
        let number = number(right)?;
        // A name may start with `%`.
        let Some((subject, divisor)) =
            left.rsplit_once('%').filter(|(subject, _)| !matches!(*subject, "" | "["))
        else {
            if number < 0 && relation != Relation::Equal {
                return Err("comparisons are unsigned, so only `==` takes a negative number".into());
            }
            let subject = left.parse()?;
            if left.contains(".s") && relation != Relation::Equal {
                return Err("comparisons are unsigned, so the field's type must be too".into());
            }
            return Ok(Self { subject, relation, number });
        };
        let subject = subject.trim().parse()?;
        match self::number(divisor)? {
            _ if (relation, number) != (Relation::Equal, 0) => Err("a remainder can only be `== 0`".into()),
            ..=0 => Err("the divisor must be at least 1".into()),
            divisor => Ok(Self { subject, relation: Relation::Multiple, number: divisor }),
        }
    }
}

impl FromStr for Subject {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (place, suffix) =
            text.split_once('.').map_or((text, None), |(place, suffix)| (place, Some(suffix)));
        let axis = || {
            let axis = AXES.iter().position(|&axis| Some(axis) == suffix);
            axis.map(|axis| axis as u8).ok_or(format!("expected `.x`, `.y` or `.z` after `{place}`"))
        };
        match place.trim_start_matches('%') {
            "ntid" => return axis().map(Self::BlockSize),
            "nctaid" => return axis().map(Self::GridSize),
            _ => {}
        }

        // `ld.param` has brackets around it, and users copy from there.
        let place = place.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(place);
        let (name, offset) =
            place.split_once('+').map_or((place, None), |(name, offset)| (name, Some(offset)));
        let name = name.trim();
        let is_letter = |c: char| c.is_ascii_alphanumeric() || "_$%".contains(c);
        let ty = suffix
            .map(|suffix| Type::named(suffix).filter(|ty| !ty.is_float() && (8..=64).contains(&ty.width)));
        if !name.starts_with(|c: char| !c.is_ascii_digit())
            || !name.chars().all(is_letter)
            || ty == Some(None)
        {
            let forms = "`param0`, a parameter's name, a field like `param0+8.u32`, `ntid.x` or `nctaid.x`";
            return Err(format!("expected {forms}, found {}", quoted(text)));
        }
        let offset = offset.map(|offset| {
            u32::try_from(number(offset)?).map_err(|_| format!("{} is not an offset", quoted(offset.trim())))
        });
        Ok(Self::Parameter {
            name: name.into(),
            offset: offset.transpose()?,
            width: ty.flatten().map(|ty| ty.width),
        })
    }
}

fn number(text: &str) -> Result<i128, String> {
    let text = text.trim();
    let parsed = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => i128::from_str_radix(digits, 16),
        None => text.parse(),
    };
    let fitting = parsed.ok().filter(|number| (i64::MIN.into()..=1 << 64).contains(number));
    fitting.ok_or_else(|| format!("expected a whole number of at most 64 bits, found {}", quoted(text)))
}

impl fmt::Display for Subject {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BlockSize(axis) => write!(out, "ntid.{}", AXES[usize::from(*axis)]),
            Self::GridSize(axis) => write!(out, "nctaid.{}", AXES[usize::from(*axis)]),
            Self::Parameter { name, offset, width } => {
                out.write_str(name)?;
                offset.map_or(Ok(()), |offset| write!(out, "+{offset}"))?;
                width.map_or(Ok(()), |width| write!(out, ".u{width}"))
            }
        }
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { subject, relation, number } = self;
        match OPERATORS.iter().find(|operator| operator.1 == *relation) {
            Some((sign, _)) => write!(out, "{subject} {sign} {number}"),
            None if *relation == Relation::Dereferenceable => {
                write!(out, "dereferenceable({subject}, {number})")
            }
            None => write!(out, "{subject} % {number} == 0"),
        }
    }
}
