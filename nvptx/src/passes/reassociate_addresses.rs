//! Splits an address into a 64-bit base and a 32-bit index. The base is computed once, before the loop or for several
//! addresses, and each address is then one machine instruction.
//!
//! ```text
//!                                             shl.b64 %t, %row, 2;
//!                                             add.s64 %base, %in, %t;
//! LOOP:                                   LOOP:
//!     cvt.s64.s32 %rd2, %r1;         =>
//!     add.s64 %rd3, %row, %rd2;
//!     shl.b64 %rd4, %rd3, 2;                  mul.wide.s32 %t, %r1, 4;
//!     add.s64 %rd5, %in, %rd4;                add.s64 %rd5, %base, %t;
//! ```

use std::collections::BTreeMap;

use ptx_opt_dag::{Block, Def, Inst, Loop, Register};
use ptx_opt_syntax::Space;

use super::{Pass, PassContext, preheaders};
use crate::analyses::Analyses;
use crate::cost::{ONE, WORD};
use crate::function::OperandValue::{self, Immediate};
use crate::function::{Editor, Function, NewInst, Replaceable, Sequence};
use crate::nodes::{Load, Op};
use crate::opcode::{Carry, Opcode, Operation, Part};
use crate::reasons;
use crate::report::Unanalysed;

pub(crate) const REASSOCIATE_ADDRESSES: Pass = Pass { name: "reassociate-addresses", applies: |_| true, run };

/// How many instructions deep an address is taken apart.
const MAX_DEPTH: u32 = 6;

/// For each address. A base takes two more registers.
const LEAST_GAIN: u32 = ONE;

/// A def, as a number of 64 bits, times a constant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    def: Def,
    /// For a def of 32 bits, whether it is extended by its sign.
    is_signed: Option<bool>,
    factor: i64,
}

impl Term {
    /// Of adding it to a sum, as the cost model has that. Only a product extends a sign along the way.
    fn cost(self) -> u32 {
        if (self.is_signed, self.factor) == (Some(true), 1) { 3 * ONE } else { 2 * ONE + 1 }
    }
}

/// An instruction whose result is `base + index + offset`.
struct Address {
    inst: Inst,
    index: Term,
    offset: i64,
}

/// Where a base is computed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Preheader(Loop),
    /// Before the first of its addresses in this block.
    Block(Block),
}

struct Group {
    base: Vec<Term>,
    place: Place,
    /// The base's terms can be read at this instruction.
    anchor: Inst,
    addresses: Vec<Address>,
}

fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    if !context.strategy.changes_widths() || find(editor, context.analyses).is_empty() {
        return Ok(());
    }
    context.analyses.pin_hazards(editor);
    let ssa = &context.analyses.ssa;
    let groups = find(editor, context.analyses);
    let bases = Vec::from_iter(groups.iter().map(|group| compute_base(editor, context.analyses, group)));
    for (group, base) in groups.iter().zip(bases) {
        for &Address { inst, index, offset } in &group.addresses {
            let result = editor.written_registers(inst).next().expect("it has one");
            let mut code = Sequence::new(editor);
            let sum = add_term(&mut code, ssa.def(index.def).register, index, base.into());
            let mut code = code.finish();
            code.push(match offset {
                0 => NewInst::copy(64, result, sum),
                _ => NewInst::with_result(
                    Opcode::named("add.s64"),
                    result,
                    &[sum.into(), Immediate(offset as u64)],
                ),
            });
            editor.replace(inst, code);
            editor.report(inst, reasons::SHARED_BASE, || None);
        }
    }
    Ok(())
}

fn compute_base(editor: &mut Editor, Analyses { ssa, .. }: &Analyses, group: &Group) -> Register {
    let mut code = Sequence::new(editor);
    let (first, others) = group.base.split_first().expect("it has a pointer");
    let mut base = code.add("mov.b64", &[ssa.def(first.def).register.into()]);
    for &term in others {
        base = add_term(&mut code, ssa.def(term.def).register, term, base.into());
    }
    let code = code.finish();
    match group.place {
        Place::Preheader(_) => preheaders::insert(editor, group.anchor, code),
        Place::Block(_) => _ = editor.insert_before(group.anchor, code),
    }
    base
}

/// `ptxas` makes one instruction of a wide product and a sum, but does worse if it is given `mad.wide`.
fn add_term(code: &mut Sequence, register: Register, term: Term, sum: OperandValue) -> Register {
    let operands = [register.into(), Immediate(term.factor as u64)];
    let scaled = match (term.is_signed, term.factor) {
        (Some(true), 1) => code.add("cvt.s64.s32", &operands[..1]),
        (Some(false), 1) => code.add("cvt.u64.u32", &operands[..1]),
        (Some(true), _) => code.add("mul.wide.s32", &operands),
        (Some(false), _) => code.add("mul.wide.u32", &operands),
        (None, 1) => register,
        (None, factor) if factor.count_ones() == 1 => {
            code.add("shl.b64", &[operands[0], Immediate(factor.ilog2().into())])
        }
        (None, _) => code.add("mul.lo.s64", &operands),
    };
    code.add("add.s64", &[sum, scaled.into()])
}

fn find(function: &Function, analyses: &Analyses) -> Vec<Group> {
    let ssa = &analyses.ssa;
    let mut candidates = BTreeMap::<(Place, Vec<Term>), Vec<Address>>::new();
    for &inst in ssa.insts() {
        let Some(def) = ssa.plain_result(inst) else { continue };
        let is_address = |&(user, used): &(Inst, _)| {
            function.operand(used).replaceable == Replaceable::ByAddress && !has_short_address(function, user)
        };
        if ssa.register_width(ssa.def(def).register) == 64
            && ssa.users(def).iter().any(is_address)
            && let Some((place, base, address)) = split(function, analyses, inst, def)
        {
            candidates.entry((place, base)).or_default().push(address);
        }
    }
    let group = |((place, base), addresses): ((Place, Vec<Term>), Vec<Address>)| {
        let anchor = match place {
            Place::Preheader(before) => preheaders::anchor(function, analyses, before)?,
            Place::Block(_) => addresses[0].inst,
        };
        let group = Group { base, place, anchor, addresses };
        let is_readable = |term: &Term| analyses.register_at(function, term.def, anchor).is_some();
        (group.base.iter().all(is_readable) && pays(analyses, &group)).then_some(group)
    };
    candidates.into_iter().filter_map(group).collect()
}

/// `ptxas` computes only the low word of these, for which a base saves nothing.
fn has_short_address(function: &Function, access: Inst) -> bool {
    match function.inst(access).opcode.operation() {
        Some(Operation::Load(Load { access, .. }, _) | Operation::Store(access, _)) => {
            matches!(access.space, Some(Space::Shared | Space::Local))
        }
        _ => false,
    }
}

fn pays(analyses: &Analyses, group: &Group) -> bool {
    let roots = Vec::from_iter(group.addresses.iter().map(|address| address.inst));
    let terms = group.base.iter().chain(group.addresses.iter().map(|address| &address.index));
    let freed = analyses.ssa.exclusive_cone(&roots, &Vec::from_iter(terms.map(|term| term.def)));
    let frequency = match group.place {
        Place::Preheader(before) => {
            analyses.loops.forest[before].preheader.map_or(0.0, |it| analyses.loops.frequencies.of(it))
        }
        Place::Block(block) => analyses.loops.frequencies.of(block),
    };
    let each =
        group.addresses.iter().map(|it| analyses.frequency(it.inst) * (it.index.cost() + LEAST_GAIN) as f32);
    let base: u32 = group.base[1..].iter().map(|term| term.cost()).sum();
    let added = frequency * base as f32 + each.sum::<f32>();
    added <= analyses.executed_cost(&roots) + analyses.executed_cost(&freed)
}

/// The index is the latest term, and the base starts with a pointer.
fn split(
    function: &Function,
    analyses: &Analyses,
    inst: Inst,
    def: Def,
) -> Option<(Place, Vec<Term>, Address)> {
    let Analyses { ssa, loops, .. } = analyses;
    let mut sum = Sum { function, analyses, terms: Vec::new(), offset: 0, block: ssa.block_of(inst) };
    sum.add_parts(def, 1, MAX_DEPTH)?;
    let mut base = sum.terms;
    if base.len() < 3 {
        return None;
    }
    base.sort_unstable();
    let index = base.remove(base.iter().rposition(|term| term.is_signed.is_some())?);
    analyses.register_at(function, index.def, inst)?;
    let latest = base[base.len() - 1].def;
    let pointer = base.iter().position(|term| term.is_signed.is_none() && term.factor == 1)?;
    base[..=pointer].rotate_right(1);

    let is_after_base = |&around: &Loop| ssa.def_precedes(latest, loops.forest[around].header);
    let place = loops
        .forest
        .loop_of(sum.block)
        .filter(is_after_base)
        .map_or(Place::Block(sum.block), Place::Preheader);
    Some((place, base, Address { inst, index, offset: sum.offset }))
}

/// An address that is being taken apart.
struct Sum<'a> {
    function: &'a Function<'a>,
    analyses: &'a Analyses,
    /// The address's. What is computed in other blocks is left whole.
    block: Block,
    terms: Vec<Term>,
    offset: i64,
}

impl Sum<'_> {
    fn add(&mut self, inst: Inst, position: usize, factor: i64, depth: u32) {
        let source = self.function.sources(inst)[position];
        if let Immediate(bits) = source.value {
            self.offset = self.offset.wrapping_add(factor.wrapping_mul(bits as i64));
            return;
        }
        let def = self.analyses.ssa.def_of(self.function.source_use(inst, position));
        if self.add_parts(def, factor, depth).is_none() {
            self.terms.push(Term { def, is_signed: None, factor });
        }
    }

    /// `None`, and no change, if the def is no sum of others.
    fn add_parts(&mut self, def: Def, factor: i64, depth: u32) -> Option<()> {
        let ssa = &self.analyses.ssa;
        let inst = ssa.defining_inst(def)?;
        ssa.plain_result(inst)?;
        let sources = self.function.sources(inst);
        let is_plain =
            sources.iter().all(|it| it.is_immediate() || matches!(it.value, OperandValue::Register(_)));
        if depth == 0
            || !is_plain
            || ssa.block_of(inst) != self.block
            || self.function.results(inst)[0].ty.width != 64
        {
            return None;
        }
        let constant = || match sources.get(1)?.value {
            Immediate(bits) => i32::try_from(bits).ok().map(i64::from),
            _ => None,
        };
        match self.function.inst(inst).opcode.operation()? {
            Operation::Move => self.add(inst, 0, factor, depth - 1),
            Operation::Sum { subtract: false, saturate: false, carry } if carry == Carry::default() => {
                (0..2).for_each(|position| self.add(inst, position, factor, depth - 1));
            }
            Operation::Node(Op::Shl) => {
                self.add(inst, 0, scaled(factor, 1 << constant().filter(|&it| it < 31)?)?, depth - 1)
            }
            Operation::Convert { from, saturate: false, .. } if from.width == WORD => {
                self.add_word(inst, from.is_signed(), factor)?
            }
            Operation::Product(product) if product.carry == Carry::default() => {
                match product.part {
                    Part::Low => self.add(inst, 0, scaled(factor, constant()?)?, depth - 1),
                    Part::Wide => self.add_word(inst, product.signed, scaled(factor, constant()?)?)?,
                    Part::High => return None,
                }
                if sources.len() > 2 {
                    self.add(inst, 2, factor, depth - 1);
                }
            }
            _ => return None,
        }
        Some(())
    }

    /// Adds the first source of an instruction, extended.
    fn add_word(&mut self, inst: Inst, is_signed: bool, factor: i64) -> Option<()> {
        let ssa = &self.analyses.ssa;
        let def = ssa.reaching_def(self.function.source_use(inst, 0))?;
        (ssa.register_width(ssa.def(def).register) == WORD)
            .then(|| self.terms.push(Term { def, is_signed: Some(is_signed), factor }))
    }
}

/// The product, if `mul.wide` can take it either as signed or as unsigned.
fn scaled(factor: i64, by: i64) -> Option<i64> {
    Some(factor * by).filter(|product| (1..=i32::MAX.into()).contains(product))
}
