//! Keeps a local variable in registers, as LLVM's `SROA` does. Facts then pass through it like through any register.
//!
//! ```text
//! st.local.u32 [array], %r1;                 mov.b32 %slot0, %r1;
//! st.local.u32 [array+4], %r2;               mov.b32 %slot1, %r2;
//! add.s64 %rd2, %array, %rd1;          =>    and.b32 %t, %offset, 4;   setp.ne.u32 %p, %t, 0;
//! ld.local.u32 %r3, [%rd2];                  selp.b32 %r3, %slot1, %slot0, %p;
//! ```
//!
//! Its address must lead to nothing but accesses inside it, all of one element size. A load by an unknown index becomes a tree of
//! selects on the bits of that. `ptxas` makes a row of comparisons of it if the array is short, which is twice as long, and
//! else one load, which is shorter. A store by an unknown index would gain nothing, so its variable is left to `ptxas`.

use std::collections::BTreeMap;

use ptx_opt_dag::{Def, Inst, Mutability, Register};
use ptx_opt_known_bits::Facts;
use ptx_opt_syntax::{Space, Type};

use super::{Pass, PassContext};
use crate::analyses::Analyses;
use crate::cost::WORD;
use crate::function::OperandValue::{self, Immediate};
use crate::function::{Editor, Function, NewInst, Sequence, Symbol, SymbolData};
use crate::nodes::{Access, Extension, Load, NvOp, Op};
use crate::opcode::{Carry, Operation, Part, Spelling};
use crate::reasons;
use crate::report::Unanalysed;

pub(crate) const PROMOTE_LOCALS: Pass = Pass { name: "promote-locals", applies: has_small_locals, run };

const MAX_BYTES: u64 = 64;
/// `ptxas` 13.5 indexes arrays of this many words or halves in registers.
const SHORT_ARRAY: u64 = 8;
/// How many variables of one function are looked at, since each takes a pass over it.
const MAX_VARIABLES: usize = 32;
/// How many addresses are followed from one variable.
const MAX_ADDRESSES: usize = 1024;

struct Variable {
    bytes: u64,
    /// The bits of an element.
    width: u32,
    accesses: Vec<LocalAccess>,
}

struct LocalAccess {
    inst: Inst,
    /// What it is from the start of the variable.
    offset: Facts,
    /// The address of that start, unless the access names the variable. Both addresses are generic, or neither.
    start: Option<Def>,
}

fn is_small_local(symbol: &SymbolData) -> bool {
    symbol.space == Space::Local && (1..=MAX_BYTES).contains(&symbol.bytes)
}

fn has_small_locals(function: &Function) -> bool {
    function.symbols.values().any(is_small_local)
}

fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    if !context.strategy.changes_accesses_and_unused_bits() {
        return Ok(());
    }
    let mut variables = find(editor, context.analyses);
    if variables.is_empty() || context.analyses.pin_hazards(editor).keeps_structure {
        return Ok(());
    }
    let analyses = &*context.analyses;
    variables.retain(|variable| {
        let accesses = Vec::from_iter(variable.accesses.iter().map(|access| access.inst));
        accesses.iter().all(|&inst| analyses.ssa.mutability(inst) != Mutability::Pinned)
            && analyses.ask_hazards(editor, |hazards| hazards.may_forward(&accesses))
    });
    variables.iter().for_each(|variable| promote(editor, analyses, variable));
    Ok(())
}

fn find(function: &Function, analyses: &Analyses) -> Vec<Variable> {
    let mut mentions = BTreeMap::<Symbol, Vec<(Inst, usize)>>::new();
    for &inst in analyses.ssa.insts() {
        for (position, source) in function.sources(inst).iter().enumerate() {
            if let OperandValue::Symbol(symbol) = source.value
                && is_small_local(&function.symbols[symbol])
            {
                mentions.entry(symbol).or_default().push((inst, position));
            }
        }
    }
    let variable = |(symbol, mentions): (Symbol, Vec<(Inst, usize)>)| {
        let data = &function.symbols[symbol];
        let accesses = accesses(function, analyses, mentions)?;
        let width = element(function, accesses.first()?.inst)?.0;
        let variable = Variable { bytes: data.bytes, width, accesses };
        let is_admitted = variable.accesses.iter().all(|access| variable.admits(function, analyses, access));
        (is_admitted && !function.is_named_elsewhere(symbol)).then_some(variable)
    };
    mentions.into_iter().take(MAX_VARIABLES).filter_map(variable).collect()
}

/// `None` if an address has any other use.
fn accesses(
    function: &Function,
    analyses: &Analyses,
    mentions: Vec<(Inst, usize)>,
) -> Option<Vec<LocalAccess>> {
    let Analyses { ssa, dataflow, .. } = analyses;
    // Each use of an address, with the latest def that is known to be the variable's start, and whether that is generic.
    let mut uses =
        Vec::from_iter(mentions.into_iter().map(|(inst, position)| (inst, position, None::<Def>, false)));
    let mut accesses = Vec::new();
    for next in 0..MAX_ADDRESSES {
        let Some(&(inst, position, start, is_generic)) = uses.get(next) else {
            let is_once = |access: &LocalAccess| {
                accesses.iter().filter(|it: &&LocalAccess| it.inst == access.inst).count() == 1
            };
            return accesses.iter().all(is_once).then_some(accesses);
        };
        let operand = function.sources(inst)[position];
        let value = ssa.reaching_def(function.source_use(inst, position)).map(|def| ssa.def(def).value);
        let is_start = operand.offset == 0 && value == start.map(|start| ssa.def(start).value);
        let (restarts, is_generic) = match function.inst(inst).opcode.operation()? {
            Operation::Load(Load { access, .. }, _) | Operation::Store(access, _) if position == 0 => {
                let Access { space, ordered: false, .. } = access else { return None };
                if space != (!is_generic).then_some(Space::Local) {
                    return None;
                }
                let address = ssa.dag.own_operands(ssa.effect(inst)?)[0];
                let offset = match start {
                    Some(start) => dataflow
                        .affine
                        .difference(ssa.def(start).value, address, |it| dataflow.facts.of(it))?,
                    None => {
                        Facts::constant(function.address_width, u32::try_from(operand.offset).ok()?.into())
                    }
                };
                accesses.push(LocalAccess { inst, offset, start });
                continue;
            }
            Operation::Move if start.is_none() && !is_start => return None,
            Operation::Move => (start.is_none(), is_generic),
            Operation::Node(Op::Target(NvOp::ConvertAddress { space: Space::Local, to_generic }))
                if is_start && to_generic != is_generic =>
            {
                (true, to_generic)
            }
            Operation::Sum { subtract: false, saturate: false, carry }
                if carry == Carry::default() && start.is_some() =>
            {
                (false, is_generic)
            }
            Operation::Product(product) if position == 2 && product.part != Part::High && start.is_some() => {
                (false, is_generic)
            }
            _ => return None,
        };
        let def = ssa.plain_result(inst).filter(|&def| ssa.phi_users(def).is_empty())?;
        for &(user, used) in ssa.users(def) {
            let position =
                (0..function.sources(user).len()).find(|&it| function.source_use(user, it) == used)?;
            uses.push((user, position, if restarts { Some(def) } else { start }, is_generic));
        }
    }
    None
}

/// The width of the elements that an access moves, their number, and the load if it is one.
fn element(function: &Function, inst: Inst) -> Option<(u32, u32, Option<Load>)> {
    let (access, lanes, load) = match function.inst(inst).opcode.operation()? {
        Operation::Load(load, lanes) => (load.access, lanes, Some(load)),
        Operation::Store(access, lanes) => (access, lanes, None),
        _ => return None,
    };
    Some((access.memory_width / lanes, lanes, load))
}

impl Variable {
    fn element_bytes(&self) -> u64 {
        (self.width / 8).into()
    }

    /// The offsets inside the variable that an access may have. It is aligned to its size.
    fn choices(&self, access: &LocalAccess, lanes: u32) -> Vec<u64> {
        let size = self.element_bytes() * u64::from(lanes);
        let offsets = (0..self.bytes / size).map(|index| index * size);
        offsets.filter(|&offset| access.offset.contains(offset.into())).collect()
    }

    fn admits(&self, function: &Function, analyses: &Analyses, access: &LocalAccess) -> bool {
        let Some((width, lanes, load)) = element(function, access.inst) else { return false };
        let sources = function.sources(access.inst);
        let is_integer_sized = |register: Register| {
            let ty = function.register_type(register);
            matches!(ty.width, 16 | 32 | 64)
                && (ty.width == width || !ty.is_float())
                && !analyses.ssa.is_pinned(register)
        };
        let is_plain = width == self.width
            && width <= 2 * WORD
            && !function.inst(access.inst).follows_pragma
            && sources.len() == if load.is_some() { 1 } else { 1 + lanes as usize }
            && function
                .results(access.inst)
                .iter()
                .all(|it| it.register.expand().is_some_and(is_integer_sized))
            && sources[1..].iter().all(|it| {
                it.offset == 0 && (it.is_immediate() || it.register().is_some_and(is_integer_sized))
            });
        let is_inside = access.offset.unsigned_max() + u128::from(width / 8 * lanes) <= self.bytes.into();
        let can_choose = || {
            let is_aligned = access.offset.trailing_zeros() >= (width / 8 * lanes).ilog2();
            let is_readable = |start| analyses.register_at(function, start, access.inst).is_some();
            let is_short = matches!(width, 16 | 32) && self.bytes <= SHORT_ARRAY * self.element_bytes();
            load.is_some() && is_aligned && is_short && access.start.is_some_and(is_readable)
        };
        is_plain
            && is_inside
            && !self.choices(access, lanes).is_empty()
            && (access.offset.as_constant().is_some() || can_choose())
    }
}

fn promote(editor: &mut Editor, analyses: &Analyses, variable: &Variable) {
    // PTX can move no fewer than 16 bits.
    let held = variable.width.max(16);
    let slots =
        Vec::from_iter((0..variable.bytes / variable.element_bytes()).map(|_| editor.fresh_register(held)));
    for access in &variable.accesses {
        let (_, lanes, load) = element(editor, access.inst).expect("it is an access");
        let choices = variable.choices(access, lanes);
        let slot = |offset: u64, lane: usize| slots[(offset / variable.element_bytes()) as usize + lane];
        let guard = editor.guard(access.inst);
        let sources = editor.sources(access.inst).to_vec();
        let results = Vec::from_iter(editor.written_registers(access.inst));
        let mut code = Sequence::new(editor);
        let mut writes = Vec::new();
        if let Some(load) = load {
            let offset = (choices.len() > 1).then(|| {
                let start = analyses.ssa.def(access.start.expect("it was admitted")).register;
                let width = code.function().register_type(start).width;
                let distance = code.add(&format!("sub.s{width}"), &[sources[0].value, start.into()]);
                let low = code.add(&format!("cvt.u32.u{width}"), &[distance.into()]);
                code.add("add.s32", &[low.into(), Immediate((sources[0].offset as u32).into())])
            });
            for (lane, &result) in results.iter().enumerate() {
                let value = choose(&mut code, offset, &choices, &|offset| slot(offset, lane));
                let to = code.function().register_type(result).width;
                writes.push(resized(
                    load.extension == Extension::Sign,
                    (to, result),
                    (variable.width, value.into()),
                ));
            }
        } else {
            for (lane, source) in sources[1..].iter().enumerate() {
                let from = source.register().map_or(held, |it| code.function().register_type(it).width);
                writes.push(resized(false, (held, slot(choices[0], lane)), (from, source.value)));
            }
        }
        let code = code.finish();
        editor.replace(access.inst, code.into_iter().chain(writes.into_iter().map(|it| it.guarded(guard))));
        editor.report(access.inst, reasons::LOCAL_IN_REGISTERS, || None);
    }
}

/// The slot for one of these offsets, which are in order. The highest bit in which they differ parts them in two.
fn choose(
    code: &mut Sequence,
    offset: Option<Register>,
    choices: &[u64],
    slot: &impl Fn(u64) -> Register,
) -> Register {
    let (Some(register), &[first, .., last]) = (offset, choices) else { return slot(choices[0]) };
    let bit = 1 << (first ^ last).ilog2();
    let (clear, set) = choices.split_at(choices.partition_point(|choice| choice & bit == 0));
    let [if_clear, if_set] = [clear, set].map(|half| choose(code, offset, half, slot));
    let masked = code.add("and.b32", &[register.into(), Immediate(bit)]);
    let is_set = code.add("setp.ne.u32", &[masked.into(), Immediate(0)]);
    let width = code.function().register_type(if_set).width;
    code.add(&format!("selp.b{width}"), &[if_set.into(), if_clear.into(), is_set.into()])
}

fn resized(is_signed: bool, (to, result): (u32, Register), (from, source): (u32, OperandValue)) -> NewInst {
    if to == from {
        return NewInst::copy(to, result, source);
    }
    let spelling = Spelling::Conversion("cvt", Type::integer(is_signed, to), Type::integer(is_signed, from));
    NewInst::compute(spelling, result, &[source])
}
