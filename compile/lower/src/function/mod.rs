//! Lowers one function. Every value becomes a row of scalars: the lanes and fields that it is made of.

mod accumulators;
mod addresses;
mod assembly;
mod calls;
mod clearing;
mod control;
mod freezes;
mod fusion;
mod instructions;
mod intrinsics;
mod knowledge;
mod masked;
mod memory;
mod nvvm;
mod parameters;
mod spaces;
mod values;

use std::cell::{Cell, RefCell};
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use ptx_opt_ir::{
    Block, Body, Dominators, Function, Inst, Instruction, Location, Module, Op, Result, Span, Symbol, Types,
};
use ptx_opt_nvptx::function::Metadata;
use rustc_hash::FxHashMap;

use self::accumulators::Accumulators;
use self::control::Loop;
pub use self::freezes::Freezes;
use self::fusion::Fusions;
use self::spaces::Spaces;
use self::values::Scalars;
use crate::attributes::flushes;
use crate::code::{Code, Label, Scalar};
use crate::unit::Unit;

/// About what one scalar costs in memory, for the limit on a module's size.
const SCALAR_BYTES: usize = size_of::<Scalar>() / 2;

pub struct Definition {
    pub text: String,
    /// Each with the offset of its instruction in the text.
    pub metadata: Vec<(usize, Metadata)>,
    pub assembly: Vec<(Range<usize>, Span)>,
}

struct Lowering<'a, 'm> {
    unit: &'a Unit<'m>,
    module: &'m Module,
    types: &'m Types,
    symbol: Symbol,
    function: &'m Function,
    body: &'m Body,
    code: Code<'a>,
    spaces: Spaces,
    dominators: &'a Dominators,
    fusions: Fusions,
    freezes: &'a Freezes,
    accumulators: Accumulators,
    /// Whether the bytes that a pointer can read are worth metadata, and stay readable.
    annotates_extents: bool,
    parameters: Vec<Scalars>,
    results: SecondaryMap<Inst, Option<Scalars>>,
    /// The registers that the predecessors of a phi write.
    incoming: SecondaryMap<Inst, Option<Scalars>>,
    /// What each phi that can be reached gets from each block.
    passed: FxHashMap<Block, Vec<(Inst, ptx_opt_ir::Value)>>,
    /// The addresses of this block as a base and a constant. One that is built on another adds the constants last, where
    /// a load or a store takes them for nothing.
    displacements: RefCell<FxHashMap<Scalar, (Scalar, u128)>>,
    /// Of the instruction at hand.
    span: Cell<Span>,
    locals: RefCell<Vec<String>>,
    assembly: RefCell<Vec<(Range<usize>, Span)>>,
}

pub fn lower<'m>(
    unit: &Unit<'m>,
    freezes: &Freezes,
    symbol: Symbol,
    function: &'m Function,
) -> Result<Definition> {
    let (module, span) = (unit.module, unit.module[symbol].span);
    let (body, heading) = (function.body.as_ref().expect("it is defined"), unit.heading(symbol, function)?);
    let dominators = body.dominators();
    let mut lowering = Lowering {
        unit,
        module,
        types: &module.types,
        symbol,
        function,
        body,
        dominators: &dominators,
        freezes,
        code: Code::new(
            &unit.target,
            flushes(&module.attribute_sets[function.attributes], span)?,
            unit.keeps_metadata,
        ),
        spaces: Spaces::infer(unit, function, body, &dominators.order)?,
        fusions: Fusions::find(module, body, unit.fuses_all, unit.target.machine),
        accumulators: Accumulators::default(),
        annotates_extents: knowledge::has_use_for_extents(module, body),
        parameters: Vec::new(),
        results: SecondaryMap::with_capacity(body.instructions.len()),
        incoming: SecondaryMap::new(),
        passed: FxHashMap::default(),
        displacements: RefCell::default(),
        span: Cell::new(span),
        locals: RefCell::default(),
        assembly: RefCell::default(),
    };
    lowering.accumulators = lowering.find_accumulators(&dominators.order)?;
    lowering.prepare_phis(&dominators.order)?;
    lowering.parameters = lowering.receive(unit.name(symbol)?)?;
    lowering.clear_shared_memory()?;

    // A value must be lowered before its uses, but the blocks are printed as the input has them.
    let mut layout = Vec::from_iter(dominators.order.iter().map(|&block| (block, 0..0)));
    layout.sort_by_key(|it| it.0);
    let (mut start, loops) = (0, control::loops(module, body, &dominators));
    for &block in &dominators.order {
        let position = layout.partition_point(|it| it.0 < block);
        lowering.block(block, layout.get(position + 1).map(|next| next.0), loops.get(&block).copied())?;
        layout[position].1 =
            std::mem::replace(&mut start, lowering.code.position())..lowering.code.position();
    }

    let pieces = lowering.assembly.take();
    let locals = lowering.locals.take();
    let annotations = lowering.code.take_metadata();
    let (registers, code) = lowering.code.finish();
    let mut text = format!(
        "\n{heading}{}\n{{\n{}{registers}\n",
        unit.directives(&module[symbol], function)?,
        locals.concat()
    );
    let mut assembly = Vec::new();
    let mut metadata = Vec::with_capacity(annotations.len());
    for (_, range) in layout {
        let own = pieces[pieces.partition_point(|it| it.0.start < range.start)..]
            .iter()
            .take_while(|it| it.0.start < range.end);
        let moved = |position: usize| position - range.start + text.len();
        assembly.extend(own.map(|(piece, span)| (moved(piece.start)..moved(piece.end), *span)));
        let [first, end] = [range.start, range.end].map(|at| annotations.partition_point(|it| it.0 < at));
        metadata.extend(annotations[first..end].iter().map(|&(position, own)| (moved(position), own)));
        text += &code[range];
    }
    Ok(Definition { text: text + "}\n", metadata, assembly })
}

impl<'m> Lowering<'_, 'm> {
    /// `next` is the one that is printed after it.
    fn block(&mut self, block: Block, next: Option<Block>, header: Option<Loop>) -> Result<()> {
        if block.as_u32() > 0 {
            self.code.place(Label::Block(block.as_u32()));
        }
        if header.is_some_and(|it| it.stays_rolled) {
            self.code.line(format_args!(".pragma \"nounroll\""));
        }
        self.displacements.take();
        let (mut location, sure) = (None, self.never_poison(block));
        for (inst, instruction) in self.body.of_block(block) {
            self.span.set(instruction.span);
            self.locate(instruction, &mut location);
            let before = self.code.position();
            let scalars = match instruction.op {
                Op::Phi => self.phi(inst, instruction, header.is_some()),
                _ if instruction.op.is_terminator() => {
                    self.leave(block, instruction, next).map(|()| Vec::new())?
                }
                _ => self.instruction(inst, instruction)?,
            };
            self.unit
                .spend(self.code.position() - before + SCALAR_BYTES * scalars.len(), instruction.span)?;
            self.results[inst] = Some(scalars.into());
            if self.code.keeps_metadata() && self.in_place(ptx_opt_ir::Value::Result(inst)).is_none() {
                self.annotate_result(inst, instruction, sure.contains(&inst), before)?;
            }
        }
        Ok(())
    }

    fn locate(&self, instruction: &'m Instruction, last: &mut Option<Location<'m>>) {
        if let Some(location @ Location { path, line, column }) = self.module.location(instruction)
            && last.replace(location) != Some(location)
        {
            self.code.write(format_args!("\t.loc {} {line} {column}\n", self.unit.file(path)));
        }
    }

    fn unsupported<T>(&self, construct: impl std::fmt::Display) -> Result<T> {
        Err(self.span.get().unsupported(construct))
    }
}
