//! Labels, and the instructions that name them.

use ptx_opt_dag::Inst;
use ptx_opt_syntax::{Error, Instruction, OperandKind, Result, StatementKind, quoted};
use smallvec::SmallVec;

use super::{Decoder, Named};
use crate::function::{Entity, Item, Label, LabelData};
use crate::opcode::Control;
use crate::report::{Failure, Unanalysed};

impl<'a> Decoder<'a> {
    /// The statement at hand is a label.
    pub(super) fn place_label(&mut self) {
        let label = self.label_at(self.statement);
        let layout = &mut self.function.layout;
        self.function.labels[label].link = Some(layout.insert_after(layout.last(), Item::Label(label)));
    }

    /// Records where an instruction may jump to.
    pub(super) fn find_targets(
        &mut self,
        inst: Inst,
        instruction: &'a Instruction<'a>,
        control: Control,
    ) -> std::result::Result<(), Failure> {
        let mut names = SmallVec::<[&str; 2]>::new();
        match control {
            Control::Branch | Control::IndexedBranch => {
                let operand = instruction.operands.get(usize::from(control == Control::IndexedBranch));
                let Some(OperandKind::Name(name)) = operand.map(|operand| &operand.kind) else {
                    return Err(Error::new(instruction.mnemonic_span, "this branch names no label").into());
                };
                if control == Control::Branch && matches!(self.lookup(name.text), Named::Register(..)) {
                    return Err(Unanalysed::IndirectBranch.into());
                }
                names.push(name.text);
            }
            Control::Unknown => {
                instruction
                    .operands
                    .iter()
                    .for_each(|it| it.for_each_name(&mut |name| names.push(name.text)));
            }
            Control::Next | Control::Call | Control::Return | Control::Exit => {}
        }
        for name in names {
            let targets = self.labels_named(name, self.statement);
            if targets.is_empty() && control != Control::Unknown {
                return Err(self.error_at(name, "is not a label that this branch can see").into());
            }
            for statement in targets {
                let label = self.label_at(statement);
                self.function.add_target(inst, label);
                self.fill_tables(statement)?;
            }
        }
        Ok(())
    }

    /// The statements of the labels and `.branchtargets` lists that a name may mean. Every enclosing one counts:
    /// `ptxas` does not always pick the innermost.
    fn labels_named(&self, name: &str, statement: usize) -> SmallVec<[usize; 2]> {
        let meanings = self.function.scopes.meanings(name, statement);
        let labels = meanings.filter_map(|resolved| match resolved.entity {
            Entity::Label(statement) | Entity::BranchTargets(statement) => Some(statement),
            _ => None,
        });
        labels.collect()
    }

    fn label_at(&mut self, statement: usize) -> Label {
        let (StatementKind::Label(name) | StatementKind::BranchTargets(name, _)) =
            self.body.statements[statement].kind
        else {
            unreachable!("it is a label or a list of them")
        };
        let data = LabelData { name: Some(name), references: 0, table: Vec::new(), link: None };
        *self.labels.entry(statement).or_insert_with(|| self.function.labels.push(data))
    }

    /// Resolves the names in a `.branchtargets` list the first time that it is used, and in any list that it names.
    fn fill_tables(&mut self, statement: usize) -> Result<()> {
        let mut pending = SmallVec::<[usize; 2]>::from_slice(&[statement]);
        while let Some(statement) = pending.pop() {
            let StatementKind::BranchTargets(_, names) = &self.body.statements[statement].kind else {
                continue;
            };
            let table = self.label_at(statement);
            if !self.function.labels[table].table.is_empty() {
                continue;
            }
            for &(stem, count) in names {
                for number in 0..count.unwrap_or(1) {
                    let name = if count.is_some() { format!("{stem}{number}") } else { stem.to_owned() };
                    let targets = self.labels_named(&name, statement);
                    if targets.is_empty() {
                        let message = format!("{} is not a label that this list can see", quoted(&name));
                        return Err(Error::new(self.body.span_of(stem), message));
                    }
                    for &target in &targets {
                        let label = self.label_at(target);
                        self.function.labels[label].references += 1;
                        self.function.labels[table].table.push(label);
                    }
                    pending.extend(targets);
                }
            }
        }
        Ok(())
    }
}
