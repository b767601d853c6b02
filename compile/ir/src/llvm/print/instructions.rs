//! Instructions.

use super::values::{address_space, flags};
use super::{Printer, put};
use crate::scanner::string_literal;
use crate::{Access, Block, Call, Flags, Function, Inst, Instruction, Masked, Op, Type};

fn label(block: &Block) -> String {
    format!("label %b{}", block.as_u32())
}

fn aligned(alignment: Option<u64>) -> String {
    alignment.map_or(String::new(), |bytes| format!(", align {bytes}"))
}

impl Printer<'_> {
    pub(super) fn instruction(&mut self, function: &Function, inst: Inst, instruction: &Instruction) {
        let Instruction { op, ty, operands, .. } = instruction;
        self.text += "  ";
        if *ty != Type::VOID {
            put!(self, "%v{} = ", inst.as_u32());
        }
        let is_atomic = matches!(op, Op::Load(access) | Op::Store(access) if access.ordering.is_some());
        // LLVM 22 has no fast-math flags on conversions from integers.
        let is_from_integer = matches!(op, Op::Cast(cast) if cast.name().ends_with("itofp"));
        let own = if is_from_integer { instruction.flags - Flags::FAST } else { instruction.flags };
        put!(self, "{}{}{}", op.name(), if is_atomic { " atomic" } else { "" }, flags(own));

        let types = Vec::from_iter(operands.iter().map(|&operand| self.module.type_of(function, operand)));
        match op {
            Op::Call(call) => self.call(call, instruction, &types),
            &Op::Masked(kind, alignment) => self.masked(kind, alignment, instruction, &types),
            _ => put!(self, "{}", self.operands(instruction, &types)),
        }
        self.attachments(&instruction.attachments, ",");
        self.text.push('\n');
    }

    fn operands(&self, instruction: &Instruction, types: &[Type]) -> String {
        let Instruction { op, operands, blocks, .. } = instruction;
        let typed = Vec::from_iter(
            operands.iter().zip(types).map(|(&value, &ty)| format!("{} {}", self.ty(ty), self.value(value))),
        );
        let (all, ty) = (typed.join(", "), self.ty(instruction.ty));
        let pair = || format!("{}, {}", typed[0], self.value(operands[1]));
        // An atomic access must state its alignment.
        let access = |access: &Access, ty: Type| {
            let natural = access.ordering.and_then(|_| Some(self.module.types.sized(ty)?.alignment));
            self.module.synchronization(access) + &aligned(access.alignment.or(natural))
        };
        match op {
            Op::Integer(_) | Op::Float(_) => format!(" {}", pair()),
            Op::Compare(predicate) => format!(" {} {}", predicate.name(), pair()),
            Op::CompareFloats(predicate) => format!(" {} {}", predicate.name(), pair()),
            Op::Cast(_) => format!(" {all} to {ty}"),
            Op::Phi => format!(" {ty} {}", self.incoming(instruction)),
            Op::Shuffle(mask) => {
                let lanes =
                    mask.iter().map(|lane| lane.map_or("i32 poison".into(), |lane| format!("i32 {lane}")));
                format!(" {all}, <{} x i32> <{}>", mask.len(), Vec::from_iter(lanes).join(", "))
            }
            Op::ExtractValue(path) | Op::InsertValue(path) => {
                format!(" {all}{}", String::from_iter(path.iter().map(|index| format!(", {index}"))))
            }
            Op::Allocate { element, alignment } => {
                let space = address_space(self.module.types.space(instruction.ty).unwrap_or(0));
                format!(
                    " {}, {all}{}{}{space}",
                    self.ty(*element),
                    aligned(*alignment),
                    if space.is_empty() { "" } else { "," }
                )
            }
            Op::Offset(element) => format!(" {}, {all}", self.ty(*element)),
            Op::Load(own) => format!(" {ty}, {all}{}", access(own, instruction.ty)),
            Op::Store(own) => format!(" {all}{}", access(own, types[0])),
            Op::Update(update, own) => format!(" {} {all}{}", update.name(), access(own, types[1])),
            Op::CompareExchange(own, failure) => {
                format!(
                    " {all}{} {}{}",
                    self.module.synchronization(own),
                    failure.name(),
                    aligned(own.alignment)
                )
            }
            Op::Fence(own) => self.module.synchronization(own),
            Op::Return if operands.is_empty() => " void".into(),
            Op::Branch => format!(
                " {}",
                Vec::from_iter(typed.iter().cloned().chain(blocks.iter().map(label))).join(", ")
            ),
            Op::Switch => {
                let cases = typed
                    .iter()
                    .zip(blocks)
                    .skip(1)
                    .map(|(case, block)| format!("    {case}, {}\n", label(block)));
                format!(" {}, {} [\n{}  ]", typed[0], label(&blocks[0]), String::from_iter(cases))
            }
            Op::Unreachable => String::new(),
            _ => format!(" {all}"),
        }
    }

    /// LLVM wants an entry for each edge, also where a block has several to the same place.
    fn incoming(&self, phi: &Instruction) -> String {
        let mut seen = rustc_hash::FxHashSet::default();
        let entries = phi.operands.iter().zip(&phi.blocks).filter(|(_, from)| seen.insert(**from)).flat_map(
            |(&value, &from)| {
                let edges = self.edges[&(from, self.block)];
                std::iter::repeat_n(format!("[ {}, %b{} ]", self.value(value), from.as_u32()), edges)
            },
        );
        Vec::from_iter(entries).join(", ")
    }

    fn call(&mut self, call: &Call, instruction: &Instruction, types: &[Type]) {
        call.convention.iter().for_each(|convention| put!(self, " {convention}"));
        let space = instruction.callee().and_then(|_| self.module.types.space(*types.last()?)).unwrap_or(0);
        put!(self, "{}{} {}", self.attributes(&call.result), address_space(space), self.ty(instruction.ty));
        if let Some(count) = call.fixed_parameters {
            put!(self, " ({}...)", String::from_iter(types[..count].iter().map(|&ty| self.ty(ty) + ", ")));
        }
        instruction.callee().inspect(|&callee| put!(self, " {}", self.value(callee)));
        if let Some(assembly) = &call.assembly {
            let effects = if assembly.has_side_effects { " sideeffect" } else { "" };
            put!(
                self,
                " asm{effects} {}, {}",
                string_literal(&assembly.text),
                string_literal(&assembly.constraints)
            );
        }
        let arguments = call.arguments.iter().zip(types).zip(&instruction.operands);
        let arguments = arguments.map(|((own, &ty), &value)| {
            format!("{}{} {}", self.ty(ty), self.attributes(own), self.value(value))
        });
        put!(self, "({})", Vec::from_iter(arguments).join(", "));
        self.group(call.attributes);
    }

    fn masked(&mut self, kind: Masked, alignment: u64, instruction: &Instruction, types: &[Type]) {
        let [pointer, _, value] = kind.parts(types).map(|ty| self.module.types.mangled(ty));
        let callee = format!("{} @llvm.masked.{}.{value}.{pointer}", self.ty(instruction.ty), kind.name());
        let parameters = Vec::from_iter(types.iter().map(|&ty| self.ty(ty)));
        self.declarations.insert(format!("declare {callee}({})", parameters.join(", ")));
        let arguments =
            parameters.iter().zip(&instruction.operands).enumerate().map(|(position, (ty, &value))| {
                let attribute = if position == usize::from(!kind.is_load()) {
                    format!(" align {alignment}")
                } else {
                    String::new()
                };
                format!("{ty}{attribute} {}", self.value(value))
            });
        put!(self, " {callee}({})", Vec::from_iter(arguments).join(", "));
    }
}
