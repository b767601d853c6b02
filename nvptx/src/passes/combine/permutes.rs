//! Follows whole bytes through shifts, masks, packs and permutes, to find the values that one `prmt` gives.

use ptx_opt_dag::{Dag, Equivalence, Ssa, Value, ValueFacts};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::nodes::{NvOp, Nvptx, Op, PermuteMode};
use crate::reasons;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Byte {
    Zero,
    /// A byte of a value, or with `sign`, eight copies of that byte's top bit.
    Of {
        value: Value,
        index: u32,
        sign: bool,
    },
}

/// The lowest first.
type Bytes = SmallVec<[Byte; 8]>;

impl Byte {
    fn sign(self) -> Self {
        match self {
            Self::Zero => self,
            Self::Of { value, index, .. } => Self::Of { value, index, sign: true },
        }
    }
}

pub(super) fn equivalences(ssa: &mut Ssa<Nvptx>, facts: &ValueFacts) -> Vec<Equivalence> {
    let mut sources = ByteSources { facts, traced: FxHashMap::default() };
    let mut mixed = Vec::new();
    for value in ssa.dag.nodes().flat_map(|node| ssa.dag.results(node)) {
        let Some((op, operands)) = ssa.dag.as_pure(value) else { continue };
        let Some(bytes) = sources.trace(op, operands, ssa.dag.width(value)) else { continue };
        // One step alone is already one machine instruction, unless it takes out a signed field.
        let is_long = op == Op::Target(NvOp::FieldExtract { signed: true });
        let is_word = bytes.len() == 4 || (bytes.len() == 8 && matches!(op, Op::Or | Op::Xor | Op::Add));
        if is_word && (is_long || operands.iter().any(|operand| sources.traced.contains_key(operand))) {
            mixed.push((value, bytes.clone()));
        }
        sources.traced.insert(value, bytes);
    }
    let equivalence = |(value, bytes): (Value, Bytes)| {
        let dag = &mut ssa.dag;
        let words =
            bytes.chunks(4).map(|word| permutation(dag, facts, word)).collect::<Option<Vec<Value>>>()?;
        let equal =
            words.into_iter().reduce(|low, high| dag.concat(low, high)).filter(|&equal| equal != value)?;
        Some(Equivalence { value, equal, reason: reasons::BYTE_PERMUTE })
    };
    mixed.into_iter().filter_map(equivalence).collect()
}

/// The word with these bytes, if they come from at most two words.
fn permutation(dag: &mut Dag<Nvptx>, facts: &ValueFacts, bytes: &[Byte]) -> Option<Value> {
    // A zero is best taken from its own place in a word that is there anyway, which may then need no permuting.
    let in_place = |lane: u32| {
        bytes.iter().find_map(|byte| match *byte {
            Byte::Of { value, index, .. }
                if facts.of(value).may_set() >> (32 * (index / 4) + 8 * lane) & 0xff == 0 =>
            {
                Some((Some((value, index / 4)), lane))
            }
            _ => None,
        })
    };
    // `None` is a word of zeros.
    let mut words = SmallVec::<[Option<(Value, u32)>; 4]>::new();
    let mut selector = 0;
    let narrow = bytes.iter().find_map(|byte| match *byte {
        Byte::Of { value, .. } if dag.width(value) < 32 => Some((Some((value, 0)), 3)),
        _ => None,
    });
    for (lane, byte) in bytes.iter().enumerate() {
        let (word, nibble) = match *byte {
            Byte::Zero => in_place(lane as u32).or(narrow).unwrap_or((None, 0)),
            Byte::Of { value, index, sign } => (Some((value, index / 4)), index % 4 + 8 * u32::from(sign)),
        };
        if !words.contains(&word) {
            words.push(word);
        }
        selector |= (nibble + 4 * words.iter().position(|&known| known == word)? as u32) << (4 * lane);
    }
    // The machine's `PRMT` takes one constant, and that is the selector.
    let is_constant = |&(value, _): &(Value, u32)| facts.of(value).as_constant().is_some();
    if words.len() > 2 || words.iter().flatten().any(is_constant) {
        return None;
    }
    let [low, high] = [0, 1].map(|position| match words.get(position).copied().flatten() {
        None => dag.constant(32, 0),
        Some((value, _)) if dag.width(value) < 32 => dag.resize(value, false, 32),
        Some((value, word)) => dag.extract(value, 32 * word, 32),
    });
    if selector == 0x3210 {
        return Some(low);
    }
    let selector = dag.constant(32, selector.into());
    Some(dag.apply(Op::Target(NvOp::Permute(PermuteMode::Nibbles)), &[low, high, selector]))
}

struct ByteSources<'a> {
    facts: &'a ValueFacts,
    traced: FxHashMap<Value, Bytes>,
}

impl ByteSources<'_> {
    fn bytes(&self, value: Value) -> Option<Bytes> {
        let facts = self.facts.of(value);
        let byte = |index: u32| match facts.may_set() >> (8 * index) & 0xff {
            0 => Byte::Zero,
            _ => self
                .traced
                .get(&value)
                .map_or(Byte::Of { value, index, sign: false }, |bytes| bytes[index as usize]),
        };
        matches!(facts.width(), 8 | 16 | 32 | 64).then(|| (0..facts.width() / 8).map(byte).collect())
    }

    fn trace(&self, op: Op, operands: &[Value], width: u32) -> Option<Bytes> {
        if !matches!(width, 8 | 16 | 32 | 64) {
            return None;
        }
        let count = width as usize / 8;
        let constant = |position: usize| self.facts.of(operands[position]).as_constant();
        let whole_bytes =
            |position| Some(constant(position).filter(|bits| bits % 8 == 0 && *bits <= 64)? as usize / 8);
        let window = |from: usize, length: usize, signed: bool| {
            let source = self.bytes(operands[0])?;
            let kept = source
                .get(from..source.len().min(from.saturating_add(length)))
                .filter(|kept| !kept.is_empty())?;
            let fill = if signed { kept[kept.len() - 1].sign() } else { Byte::Zero };
            Some(kept.iter().copied().chain(std::iter::repeat(fill)).take(count).collect())
        };
        let raised = |operand, by| {
            Some(std::iter::repeat_n(Byte::Zero, by).chain(self.bytes(operand)?).take(count).collect())
        };
        let with_constant = || constant(0).zip(Some(operands[1])).or(constant(1).zip(Some(operands[0])));
        match op {
            Op::ZExt | Op::SExt => window(0, count, op == Op::SExt),
            Op::Extract | Op::LShr | Op::AShr => window(whole_bytes(1)?, count, op == Op::AShr),
            Op::Target(NvOp::FieldExtract { signed }) => window(whole_bytes(1)?, whole_bytes(2)?, signed),
            Op::Shl => raised(operands[0], whole_bytes(1)?),
            Op::Mul => {
                let (factor, other) =
                    with_constant().filter(|(it, _)| it.is_power_of_two() && it.ilog2() % 8 == 0)?;
                raised(other, factor.ilog2() as usize / 8)
            }
            Op::Concat => {
                Some(self.bytes(operands[0])?.into_iter().chain(self.bytes(operands[1])?).collect())
            }
            Op::And => {
                let (mask, masked) = with_constant()?;
                let may_set = self.facts.of(masked).may_set();
                let byte = |(index, byte): (usize, Byte)| match [mask & may_set, !mask & may_set]
                    .map(|it| it >> (8 * index) & 0xff)
                {
                    [0, _] => Some(Byte::Zero),
                    [_, 0] => Some(byte),
                    _ => None,
                };
                self.bytes(masked)?.into_iter().enumerate().map(byte).collect()
            }
            Op::Or | Op::Xor | Op::Add
                if self.facts.of(operands[0]).may_set() & self.facts.of(operands[1]).may_set() == 0 =>
            {
                let either = |pair| match pair {
                    (Byte::Zero, byte) | (byte, Byte::Zero) => Some(byte),
                    _ => None,
                };
                self.bytes(operands[0])?.into_iter().zip(self.bytes(operands[1])?).map(either).collect()
            }
            Op::Target(NvOp::Permute(PermuteMode::Nibbles)) => {
                let selector = constant(2)?;
                let halves = [self.bytes(operands[0])?, self.bytes(operands[1])?];
                let pick = |nibble: usize| {
                    Some(halves[nibble >> 2 & 1][nibble & 3])
                        .map(|it| if nibble & 8 == 0 { it } else { it.sign() })
                };
                (0..4).map(|lane| pick((selector >> (4 * lane) & 15) as usize)).collect()
            }
            _ => None,
        }
    }
}
