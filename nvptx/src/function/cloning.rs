//! Adds basic blocks to a function: new ones, and clones of its regions.
//!
//! They go at the end of the body, in its outermost scope, so they disturb neither the names nor the line information
//! of what is there. Whether a region *may* run under another branch, as a barrier may not, is for the pass to check.

use memchr::memmem;
use ptx_opt_cfg::index::Run;
use ptx_opt_dag::{Inst, Register};
use ptx_opt_syntax::{Space, StatementKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Editor, Item, Label, LabelData, Link, NewInst, OperandValue, RegisterData, RegisterName, Text};
use crate::opcode::Control;

pub struct ClonedRegion {
    /// Nothing leads here yet.
    pub entry: Label,
    /// The clone of each instruction.
    pub insts: FxHashMap<Inst, Inst>,
}

/// What the parts of a region become in its clone.
#[derive(Default)]
struct Mapping {
    labels: FxHashMap<Label, Label>,
    /// The statements of the declarations in the region's own scopes, and the registers that they declare.
    declarations: FxHashSet<usize>,
    registers: FxHashMap<Register, Register>,
    clone_ids: FxHashMap<u32, u32>,
}

impl Editor<'_, '_> {
    /// Splits the block before an instruction, after its labels, and returns the label of the second part. `None` inside `{ }`, where a
    /// label cannot be seen from outside.
    pub fn label_before(&mut self, inst: Inst) -> Option<Label> {
        if self.is_in_inner_scope(inst) {
            return None;
        }
        let label = self.fresh_label();
        self.place_label(label, self.before_annotations_of(inst));
        Some(label)
    }

    /// Adds a block that ends with a branch or a return. Its instructions have the origin of `model`, and its line.
    /// `None` if the end of the body does not see the names that `model` does.
    pub fn append_block(&mut self, model: Inst, insts: impl IntoIterator<Item = NewInst>) -> Option<Label> {
        let link = self.inst(model).link;
        if self.is_in_inner_scope(model) || self.has_declaration_after(link) {
            return None;
        }
        let label = self.fresh_label();
        self.start_appending(label, model, link);
        self.insert_at(self.end(), model, insts);
        Some(label)
    }

    /// Inserts instructions that run only when control falls through to the block that `first` starts. Before a loop's
    /// header, that is its preheader. `None` inside `{ }`.
    pub fn insert_before_block(
        &mut self,
        first: Inst,
        new: impl IntoIterator<Item = NewInst>,
    ) -> Option<Run<Inst>> {
        if self.is_in_inner_scope(first) {
            return None;
        }
        Some(self.insert_at(self.before_labels_of(first), first, new))
    }

    /// Whether a branch goes to some place before the block that `first` starts, as to a label before a declaration.
    pub(crate) fn has_branch_target_before(&self, first: Inst) -> bool {
        let mut earlier = self.layout.links_before(self.before_labels_of(first));
        earlier.any(
            |link| matches!(self.layout.item(link), Item::Label(label) if self.labels[label].references > 0),
        )
    }

    /// Clones the code from `first` and its labels up to `last`. The clone reads and writes the same registers, and
    /// leaves for the same places; it gets its own labels and `{ }` scopes, so the clone of a loop is a loop.
    ///
    /// `None`, and no change, if the region starts inside `{ }`, ends with another instruction of its scope to come, or
    /// has what cannot appear twice: a variable, a table of branch targets, or an unknown instruction, which might define
    /// something.
    pub fn clone_region(&mut self, first: Inst, last: Inst) -> Option<ClonedRegion> {
        let links = self.links_of_region(first, last)?;
        let items = Vec::from_iter(links.iter().map(|&link| self.layout.item(link)));
        if self.has_declaration_after(links[0]) || !items.iter().all(|&item| self.can_clone(item)) {
            return None;
        }

        let mut mapping = Mapping::default();
        let mut region = ClonedRegion { entry: self.fresh_label(), insts: FxHashMap::default() };
        for &item in &items {
            match item {
                Item::Label(label) if self.labels[label].references > 0 => {
                    mapping.labels.insert(label, self.fresh_label());
                }
                _ => mapping.declarations.extend(item.as_directive()),
            }
        }
        let way_back = self.way_on_from(last, links[links.len() - 1]);
        self.start_appending(region.entry, last, links[0]);
        for item in items {
            match item {
                Item::Inst(inst) => _ = region.insts.insert(inst, self.clone_inst(inst, &mut mapping)),
                Item::Label(label) => {
                    if let Some(&clone) = mapping.labels.get(&label) {
                        self.place_label(clone, self.end());
                    }
                }
                Item::Directive(statement) | Item::ClonedDirective(statement) => {
                    self.clone_directive(statement)
                }
            }
        }
        self.insert_at(self.end(), region.insts[&last], way_back);
        Some(region)
    }

    /// A region takes in the rest of any `{ }` that it ends in, unless that has an instruction.
    fn links_of_region(&self, first: Inst, last: Inst) -> Option<Vec<Link>> {
        if self.is_in_inner_scope(first) {
            return None;
        }
        let mut links = Vec::new();
        let mut depth = 0;
        let mut is_past_last = false;
        for link in self.layout.links_from(self.before_labels_of(first)).skip(1) {
            let item = self.layout.item(link);
            match item.as_directive().map(|statement| &self.body.statements[statement].kind) {
                Some(StatementKind::Open) => depth += 1,
                Some(StatementKind::Close) => depth -= 1,
                _ if is_past_last && item.as_inst().is_some() => return None,
                _ => {}
            }
            links.push(link);
            is_past_last |= item == Item::Inst(last);
            if is_past_last && depth == 0 {
                return Some(links);
            }
        }
        None
    }

    /// What a clone must end with, to go on where its original does after the item at `end`.
    fn way_on_from(&mut self, last: Inst, end: Link) -> Option<NewInst> {
        if end == self.inst(last).link && !self.inst(last).falls_through() {
            return None;
        }
        let label = self.fresh_label();
        self.place_label(label, end);
        Some(NewInst::branch(label))
    }

    /// The same as [`Self::before_annotations_of`], but also before the instruction's labels.
    fn before_labels_of(&self, inst: Inst) -> Link {
        let mut earlier = self.layout.links_before(self.inst(inst).link);
        let leads_up_to_it =
            |link: Link| matches!(self.layout.item(link), Item::Label(_)) || self.is_annotation(link);
        earlier.find(|&link| !leads_up_to_it(link)).expect("the body starts with a brace")
    }

    /// The place before an instruction, and before the `.loc` and the pragmas that are about it.
    pub(super) fn before_annotations_of(&self, inst: Inst) -> Link {
        let mut earlier = self.layout.links_before(self.inst(inst).link);
        earlier.find(|&link| !self.is_annotation(link)).expect("the body starts with a brace")
    }

    fn is_annotation(&self, link: Link) -> bool {
        let statement = self.layout.item(link).as_directive();
        statement
            .is_some_and(|it| self.is_location(it) || self.body.statements[it].kind == StatementKind::Pragma)
    }

    pub(super) fn is_nounroll(&self, link: Link) -> bool {
        let statement = self.layout.item(link).as_directive().map(|it| &self.body.statements[it]);
        statement.is_some_and(|statement| {
            statement.kind == StatementKind::Pragma
                && memmem::find(&self.body.source[statement.span.range()], b"nounroll").is_some()
        })
    }

    fn is_location(&self, statement: usize) -> bool {
        let statement = &self.body.statements[statement];
        statement.kind == StatementKind::Annotation
            && self.body.source[statement.span.range()].starts_with(b".loc")
    }

    /// The place after the last block.
    fn end(&self) -> Link {
        self.layout.previous(self.inst(self.exit.expect("the function has been decoded")).link)
    }

    fn fresh_label(&mut self) -> Label {
        self.function.labels.push(LabelData { name: None, references: 0, table: Vec::new(), link: None })
    }

    fn place_label(&mut self, label: Label, previous: Link) {
        self.function.labels[label].link =
            Some(self.function.layout.insert_after(previous, Item::Label(label)));
        self.has_changed = true;
    }

    /// Starts a block at the end, with the `.loc` that is in force at `like`.
    fn start_appending(&mut self, label: Label, model: Inst, like: Link) {
        let exit = self.inst(self.exit.expect("the function has been decoded")).link;
        let runs_off_end = self.layout.links_before(exit).find_map(|link| match self.layout.item(link) {
            Item::Inst(inst) => Some(self.inst(inst).falls_through()),
            Item::Label(label) if self.labels[label].references > 0 || self.labels[label].name.is_none() => {
                Some(true)
            }
            _ => None,
        });
        if runs_off_end != Some(false) {
            self.insert_at(self.end(), model, [NewInst::ret()]);
        }
        self.place_label(label, self.end());
        let mut directives =
            self.layout.links_before(like).filter_map(|link| self.layout.item(link).as_directive());
        let location = directives.find(|&statement| self.is_location(statement));
        drop(directives);
        if let Some(location) = location {
            self.clone_directive(location as u32);
        }
    }

    /// Such a declaration might shadow a parameter or a global for code at the end.
    fn has_declaration_after(&self, link: Link) -> bool {
        self.layout.links_from(link).filter_map(|link| self.layout.item(link).as_directive()).any(
            |statement| {
                matches!(self.body.statements[statement].kind, StatementKind::Declaration(_))
                    && !self.scopes.is_in_inner_scope(statement)
            },
        )
    }

    fn can_clone(&self, item: Item) -> bool {
        if let Item::Inst(inst) = item {
            let data = self.inst(inst);
            return match data.control() {
                Control::Branch => self.targets[&inst].len() == 1,
                Control::IndexedBranch | Control::Unknown => false,
                _ => !data.is_implicit(),
            };
        }
        item.as_directive().is_none_or(|statement| match &self.body.statements[statement].kind {
            StatementKind::Declaration(declaration) => {
                matches!(declaration.space, Space::Register | Space::Param)
            }
            StatementKind::BranchTargets(..) => false,
            _ => true,
        })
    }

    fn clone_directive(&mut self, statement: u32) {
        // The original of a name in the outermost scope serves the clone too.
        let is_named = matches!(self.body.statements[statement as usize].kind, StatementKind::CallInfo(_));
        if !is_named || self.scopes.is_in_inner_scope(statement as usize) {
            let end = self.end();
            self.function.layout.insert_after(end, Item::ClonedDirective(statement));
        }
    }

    fn clone_inst(&mut self, inst: Inst, mapping: &mut Mapping) -> Inst {
        let mut data = self.inst(inst).clone();
        data.clone_id = self.new_clone_id(data.clone_id, mapping);
        data.text = match data.text {
            // A branch is printed anew, with its new label.
            Text::New => Text::New,
            _ if data.may_jump => Text::New,
            _ => Text::Cloned,
        };

        let first_operand = self.operands.len() as u32;
        for index in data.operands {
            let mut operand = self.operands.values().as_slice()[index as usize];
            if let OperandValue::Register(register) | OperandValue::NegatedRegister(register) =
                &mut operand.value
            {
                *register = self.clone_register(*register, mapping);
            }
            self.function.operands.push(operand);
        }
        data.operands = first_operand..self.operands.len() as u32;
        let first_result = self.results.len() as u32;
        for index in data.results {
            let mut result = self.results[index as usize];
            result.register = result.register.map(|register| self.clone_register(register, mapping)).into();
            self.function.results.push(result);
        }
        data.results = first_result..self.results.len() as u32;

        let end = self.end();
        let function = &mut *self.function;
        let clone = function.add_inst(data, end);
        if let Some(target) = function.targets.get(&inst).map(|targets| targets[0]) {
            function.add_target(clone, mapping.labels.get(&target).copied().unwrap_or(target));
        }
        if let Some(metadata) = function.metadata.get(&inst).cloned() {
            function.metadata.insert(clone, metadata);
        }
        if let Some(&collective) = function.collectives.get(&inst) {
            function.collectives.insert(clone, collective);
        }
        clone
    }

    /// A register that the region declares is another in the clone, under the same name.
    fn clone_register(&mut self, register: Register, mapping: &mut Mapping) -> Register {
        let data = self.registers[register];
        let RegisterName::Declared { name, site, clone_id } = data.name else { return register };
        if !site.is_in_inner_scope() || !mapping.declarations.contains(&site.statement()) {
            return register;
        }
        let name = RegisterName::Declared { name, site, clone_id: self.new_clone_id(clone_id, mapping) };
        *mapping
            .registers
            .entry(register)
            .or_insert_with(|| self.function.registers.push(RegisterData { name, ..data }))
    }

    fn new_clone_id(&mut self, old: u32, mapping: &mut Mapping) -> u32 {
        *mapping.clone_ids.entry(old).or_insert_with(|| {
            self.function.clone_count += 1;
            self.function.clone_count
        })
    }
}
