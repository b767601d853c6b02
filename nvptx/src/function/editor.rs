//! The one way in which a pass changes a [`Function`], and says why.
//!
//! Edits take effect at once, but the analyses go on describing the function as it was when the pass began. The
//! pipeline drops them afterwards. `cloning.rs` has the methods that add blocks.

use std::collections::BTreeMap;

use ptx_opt_cfg::index::Run;
use ptx_opt_dag::{Inst, Register, Use};
use ptx_opt_syntax::{Kind, Space, Type};

use super::{
    Function, InstData, InstResult, Link, Metadata, NewInst, Operand, OperandEdit, OperandValue,
    RegisterData, RegisterName, Replaceable, Symbol, SymbolData, Table, Text,
};
use crate::nodes::Input;
use crate::opcode::{Control, Direction, Operation, Slot};
use crate::remarks::{Evidence, Remark};

pub struct Editor<'e, 'a> {
    pub(super) function: &'e mut Function<'a>,
    /// Whether the function differs from what it was.
    pub(crate) has_changed: bool,
    /// How many instructions were changed for each reason.
    pub(crate) counts: BTreeMap<&'static str, usize>,
    /// `None` unless someone will read them.
    pub(crate) remarks: Option<Vec<Remark>>,
}

impl<'a> std::ops::Deref for Editor<'_, 'a> {
    type Target = Function<'a>;

    fn deref(&self) -> &Function<'a> {
        self.function
    }
}

impl<'e, 'a> Editor<'e, 'a> {
    pub fn new(function: &'e mut Function<'a>) -> Self {
        Self { function, has_changed: false, counts: BTreeMap::new(), remarks: None }
    }

    /// An untyped register, which every instruction can name.
    pub fn fresh_register(&mut self, width: u32) -> Register {
        let count = self.function.fresh_counts.entry(width).or_default();
        let name = RegisterName::Fresh(*count);
        *count += 1;
        self.function.registers.push(RegisterData { ty: Type::untyped(width), name, is_pinned: false })
    }

    /// Puts any number of instructions in the place of one. They take over its origin, but neither its guard nor its
    /// metadata. Like the other ways to insert, it returns their ids.
    pub fn replace(&mut self, inst: Inst, new: impl IntoIterator<Item = NewInst>) -> Run<Inst> {
        let inserted = self.insert_after(inst, new);
        self.remove(inst);
        inserted
    }

    pub fn insert_after(&mut self, inst: Inst, new: impl IntoIterator<Item = NewInst>) -> Run<Inst> {
        self.insert_at(self.inst(inst).link, inst, new)
    }

    /// They come after any label of the instruction, but before any pragma that is about it. A `nounroll` is about the
    /// block, and counts only before its first instruction.
    pub fn insert_before(&mut self, inst: Inst, new: impl IntoIterator<Item = NewInst>) -> Run<Inst> {
        let start = self.before_annotations_of(inst);
        let earlier = self.layout.links_before(self.inst(inst).link);
        let nounroll =
            earlier.take_while(|&link| link != start).filter(|&link| self.is_nounroll(link)).last();
        let inserted = self.insert_at(nounroll.unwrap_or(start), inst, new);
        if let Some(first) = inserted.iter().next() {
            self.function.insts[first].follows_pragma = nounroll.is_some();
        }
        inserted
    }

    pub fn remove(&mut self, inst: Inst) {
        let function = &mut *self.function;
        let InstData { link, follows_pragma, may_jump, .. } = function.insts[inst];
        if follows_pragma {
            let next =
                function.layout.links_from(link).skip(1).find_map(|it| function.layout.item(it).as_inst());
            function.insts[next.expect("the exit comes last")].follows_pragma = true;
        }
        if may_jump {
            function.targets[&inst].iter().for_each(|&label| function.labels[label].references -= 1);
        }
        function.layout.remove(link);
        function.insts[inst].is_removed = true;
        function.inst_count -= 1;
        self.has_changed = true;
    }

    /// Adds a constant table in global memory, of numbers of this width.
    pub(crate) fn add_table(&mut self, width: u32, entries: Vec<u64>) -> Symbol {
        let function = &mut *self.function;
        if let Some(same) = function.tables.iter().find(|it| it.width == width && it.entries == entries) {
            return same.symbol;
        }
        let owner = function.signature.name.replace('%', "$");
        let name = format!("{}table{}_{owner}", function.fresh_prefix, function.tables.len()).into();
        let address =
            Input::Address { symbol: function.symbols.next_key(), trailing_zeros: (width / 8).ilog2() };
        let symbol = function.symbols.push(SymbolData {
            name,
            space: Space::Global,
            address,
            bytes: entries.len() as u64 * u64::from(width / 8),
        });
        function.tables.push(Table { symbol, width, entries });
        symbol
    }

    /// Says that an instruction runs only in the launches that are expected.
    pub(crate) fn mark_specialized(&mut self, inst: Inst) {
        self.function.insts[inst].is_specialized = true;
    }

    pub fn attach(&mut self, inst: Inst, metadata: Metadata) {
        self.function.metadata.entry(inst).or_default().push(metadata);
    }

    /// Makes a guarded instruction always run.
    pub fn remove_guard(&mut self, inst: Inst) {
        let data = &mut self.function.insts[inst];
        data.guard.take().expect("it has a guard");
        data.operands.start += 1;
        self.has_changed = true;
    }

    /// Puts a register or an immediate in the place of an operand's register. A `!` before it stays.
    pub fn replace_operand(&mut self, operand: Use, value: OperandValue) {
        let operand = &mut self.function.operands[operand];
        assert_ne!(operand.replaceable, Replaceable::No, "only some operands can be replaced");
        operand.value = match (operand.value, value) {
            (OperandValue::NegatedRegister(_), OperandValue::Register(new)) => {
                OperandValue::NegatedRegister(new)
            }
            _ => value,
        };
        operand.edit = operand.edit.max(OperandEdit::Value);
        self.has_changed = true;
    }

    /// Gives an address another base, and adds to its offset.
    pub fn displace_address(&mut self, operand: Use, base: Register, displacement: i64) {
        let operand = &mut self.function.operands[operand];
        assert_eq!(operand.replaceable, Replaceable::ByAddress);
        operand.value = base.into();
        operand.offset += displacement;
        operand.edit = OperandEdit::WholeAddress;
        self.has_changed = true;
    }

    /// Counts a change for `--stats`, and remarks on it.
    pub fn report<E>(&mut self, inst: Inst, reason: &'static str, evidence: impl FnOnce() -> E)
    where
        E: IntoIterator<Item = Evidence>,
    {
        self.count(reason);
        self.remark(inst, reason, evidence);
    }

    pub fn count(&mut self, reason: &'static str) {
        *self.counts.entry(reason).or_default() += 1;
    }

    /// Says why an instruction has changed. The evidence is gathered only if someone will read it.
    pub fn remark<E>(&mut self, inst: Inst, reason: &'static str, evidence: impl FnOnce() -> E)
    where
        E: IntoIterator<Item = Evidence>,
    {
        if let Some(remarks) = &mut self.remarks {
            remarks.push(Remark { inst, reason, evidence: evidence().into_iter().collect() });
        }
    }

    pub fn takes_remarks(&self) -> bool {
        self.remarks.is_some()
    }

    /// Inserts instructions that have the origin of `model`, after a place in the layout.
    pub(super) fn insert_at(
        &mut self,
        mut previous: Link,
        model: Inst,
        new: impl IntoIterator<Item = NewInst>,
    ) -> Run<Inst> {
        let first = self.insts.len();
        for new in new {
            let target = new.target;
            let data = self.add_operands_and_results(new, model);
            let inst = self.function.add_inst(data, previous);
            if let Some(target) = target {
                self.function.add_target(inst, target);
            }
            previous = self.inst(inst).link;
            self.has_changed = true;
        }
        Run::new(first, self.insts.len())
    }

    fn add_operands_and_results(&mut self, new: NewInst, model: Inst) -> InstData {
        let first_operand = self.operands.len() as u32;
        let first_result = self.results.len() as u32;
        if let Some(guard) = new.guard {
            let operand = Operand::new(guard.register.into(), Type::PREDICATE);
            self.function.operands.push(Operand { replaceable: Replaceable::ByRegister, ..operand });
        }
        let is_store = matches!(new.opcode.operation(), Some(Operation::Store(..)));
        let mut sources = new.sources.iter().copied();
        let mut results = new.results.iter().copied();
        for &slot in new.opcode.slots.iter().flat_map(|slot| std::iter::repeat_n(slot, slot.lanes as usize)) {
            match slot.direction {
                Direction::Source => {
                    self.add_source(sources.next().expect("a source is missing"), slot, is_store)
                }
                Direction::Address => {
                    self.add_address(sources.next().expect("an address is missing"), new.address_offset)
                }
                Direction::Destination | Direction::DestinationAndPredicate => {
                    let register = results.next().expect("a result is missing");
                    assert!(
                        register.is_none_or(|it| slot.fits(self.register_type(it))),
                        "a result does not fit"
                    );
                    self.function.results.push(InstResult { ty: slot.ty, register: register.into() });
                }
            }
        }
        assert!(sources.next().is_none() && results.next().is_none(), "there are too many operands");
        if new.opcode.roles.control == Control::Return {
            for &register in &self.function.returned {
                self.function
                    .operands
                    .push(Operand::new(register.into(), self.function.registers[register].ty));
            }
        }

        let mut data = InstData::new(new.opcode, self.inst(model).origin(), Text::New);
        data.guard = new.guard.map(|guard| guard.runs_if);
        data.operands = first_operand..self.operands.len() as u32;
        data.results = first_result..self.results.len() as u32;
        data.source_count = new.sources.len() as u8;
        data.is_specialized = self.inst(model).is_specialized;
        data.clone_id = self.inst(model).clone_id;
        data
    }

    fn add_source(&mut self, value: OperandValue, slot: Slot, is_store: bool) {
        let mut operand = Operand::new(value, slot.ty);
        if let Some(register) = operand.register().map(|register| self.register_type(register)) {
            assert!(slot.fits(register), "a source does not fit");
            operand.replaceable = Replaceable::as_source(slot, register, is_store, slot.lanes > 1);
        }
        self.function.operands.push(operand);
    }

    fn add_address(&mut self, base: OperandValue, offset: i64) {
        let mut operand =
            Operand { offset, ..Operand::new(base, Type::new(Kind::Unsigned, self.address_width)) };
        if let Some(register) = operand.register().map(|register| self.register_type(register)) {
            operand.ty.width = register.width;
            operand.replaceable = Replaceable::as_address(register);
        }
        self.function.operands.push(operand);
    }
}
