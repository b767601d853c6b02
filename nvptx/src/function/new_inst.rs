//! An instruction that a pass has made, before the [`Editor`](super::Editor) puts it into the function.

use std::rc::Rc;

use ptx_opt_dag::Register;
use ptx_opt_syntax::Type;
use smallvec::{SmallVec, smallvec};

use super::{Label, OperandValue, Predicate};
use crate::opcode::{Opcode, Spelling};

#[derive(Clone)]
pub struct NewInst {
    pub opcode: Rc<Opcode>,
    pub guard: Option<Predicate>,
    /// One for each lane of the destination. `None` is printed as `_`.
    pub results: SmallVec<[Option<Register>; 4]>,
    /// One for each lane of each source, and one for the base of an address, in the order in which they are written.
    pub sources: SmallVec<[OperandValue; 4]>,
    pub address_offset: i64,
    pub target: Option<Label>,
}

impl NewInst {
    /// One with no guard and no operands yet.
    pub fn new(opcode: Rc<Opcode>) -> Self {
        Self {
            opcode,
            guard: None,
            results: smallvec![],
            sources: smallvec![],
            address_offset: 0,
            target: None,
        }
    }

    /// An instruction with one result, such as `and.b32`.
    ///
    /// # Panics
    /// If PTX has no such instruction.
    pub fn compute(spelling: Spelling, result: Register, sources: &[OperandValue]) -> Self {
        Self::with_result(spelling.opcode().expect("PTX has this instruction"), result, sources)
    }

    pub(crate) fn with_result(opcode: Rc<Opcode>, result: Register, sources: &[OperandValue]) -> Self {
        Self { results: smallvec![Some(result)], sources: sources.into(), ..Self::new(opcode) }
    }

    /// `mov`
    pub fn copy(width: u32, result: Register, source: impl Into<OperandValue>) -> Self {
        Self::compute(Spelling::Typed("mov", Type::untyped(width)), result, &[source.into()])
    }

    /// `cvt` between integers of these widths.
    pub fn resize(signed: bool, (to, result): (u32, Register), (from, source): (u32, Register)) -> Self {
        let spelling = Spelling::Conversion("cvt", Type::integer(signed, to), Type::integer(signed, from));
        Self::compute(spelling, result, &[source.into()])
    }

    /// `mov.b64 whole, {low, high}`
    pub(crate) fn pack_words(whole: Register, words: [Register; 2]) -> Self {
        Self::with_result(words_move(true), whole, &words.map(OperandValue::from))
    }

    /// `mov.b64 {low, high}, whole`
    pub(crate) fn unpack_words(words: [Register; 2], whole: Register) -> Self {
        Self {
            results: words.map(Some).into_iter().collect(),
            sources: smallvec![whole.into()],
            ..Self::new(words_move(false))
        }
    }

    /// `bra`. The label must be one that the editor has made, so that every scope sees it.
    pub fn branch(target: Label) -> Self {
        Self { target: Some(target), ..Self::new(Opcode::named("bra")) }
    }

    /// `ret`
    pub fn ret() -> Self {
        Self::new(Opcode::named("ret"))
    }

    #[must_use]
    pub fn guarded(self, guard: Option<Predicate>) -> Self {
        Self { guard, ..self }
    }
}

fn words_move(packs: bool) -> Rc<Opcode> {
    Spelling::Packing { whole: Type::untyped(64), lanes: 2, packs }
        .opcode()
        .expect("PTX has this instruction")
}
