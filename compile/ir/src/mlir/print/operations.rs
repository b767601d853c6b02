//! A function's blocks and operations. Its phis become the arguments of blocks.

use ptx_opt_known_bits::word::signed;

use super::{Printer, alignment, convention, dictionary, symbol_name};
use crate::mlir::FUNCTION_ATTRIBUTES;
use crate::scanner::string_literal;
use crate::{Access, Block, Body, Call, Flags, Function, Instruction, Masked, Op, Setting, Type, Value};

fn words(flags: Flags, separator: &str) -> String {
    Vec::from_iter(flags.words()).join(separator)
}

/// After a space, unless it is empty.
fn spaced(text: String) -> String {
    if text.is_empty() { text } else { format!(" {text}") }
}

fn fast_math(flags: Flags) -> Option<String> {
    let flags = Some(flags & Flags::FAST).filter(|flags| !flags.is_empty());
    flags.map(|flags| format!("fastmathFlags = #llvm.fastmath<{}>", words(flags, ", ")))
}

impl Printer<'_> {
    pub(super) fn body(&mut self, function: &Function, body: &Body) {
        for instruction in body.instructions.values() {
            let is_direct = self.direct(instruction, &self.operand_types(function, instruction)).is_some();
            let count = if instruction.op == Op::Switch {
                1
            } else {
                instruction.operands.len() - usize::from(is_direct)
            };
            for &operand in &instruction.operands[..count] {
                if let Value::Constant(constant) = operand {
                    self.constant(constant);
                }
            }
        }
        body.blocks.keys().for_each(|block| self.note_arguments(body, block));
        // MLIR leaves the arguments of a block that nothing reaches without values.
        let mut blocks = body.dominators().order;
        blocks.sort_unstable();
        for block in blocks {
            if block.as_u32() > 0 {
                let arguments = Vec::from_iter(
                    body.phis(block).map(|(inst, phi)| format!("%v{}: {}", inst.as_u32(), self.ty(phi.ty))),
                );
                let arguments =
                    if arguments.is_empty() { String::new() } else { format!("({})", arguments.join(", ")) };
                self.lines.push(format!("  ^b{}{arguments}:", block.as_u32()));
            }
            for (inst, instruction) in body.of_block(block).filter(|(_, it)| it.op != Op::Phi) {
                let types = self.operand_types(function, instruction);
                let text = match instruction.op {
                    Op::Branch | Op::Switch => self.branch(body, block, &types),
                    _ => self.operation(instruction, &types),
                };
                let name = if instruction.ty == Type::VOID {
                    String::new()
                } else {
                    format!("%v{} = ", inst.as_u32())
                };
                self.lines.push(format!("    {name}{text}"));
            }
        }
    }

    fn operand_types(&self, function: &Function, instruction: &Instruction) -> Vec<Type> {
        instruction.operands.iter().map(|&it| self.module.type_of(function, it)).collect()
    }

    fn note_arguments(&mut self, body: &Body, to: Block) {
        for (position, (_, phi)) in body.phis(to).enumerate() {
            for (&from, &value) in phi.blocks.iter().zip(&phi.operands) {
                let arguments = self.arguments.entry((from, to)).or_default();
                // A phi may name a block twice.
                arguments.truncate(position);
                arguments.push((value, phi.ty));
            }
        }
    }

    /// The name of a callee that is a function of the call's own type. MLIR calls any other through a pointer.
    fn direct(&self, instruction: &Instruction, types: &[Type]) -> Option<String> {
        let (Op::Call(call), symbol) = (&instruction.op, self.module.symbol_of(instruction.callee()?)?)
        else {
            return None;
        };
        let signature = &self.module[symbol].function()?.signature;
        let fits = signature.result == instruction.ty
            && signature.is_variadic == call.fixed_parameters.is_some()
            && signature.parameters == types[..call.fixed_parameters.unwrap_or(call.arguments.len())];
        fits.then(|| symbol_name(self.module.name(symbol)))
    }

    fn value(&self, value: Value) -> String {
        match value {
            Value::Parameter(number) => format!("%p{number}"),
            Value::Result(inst) => format!("%v{}", inst.as_u32()),
            Value::Constant(constant) => self.constants[&constant].clone(),
        }
    }

    fn values(&self, values: &[Value]) -> String {
        Vec::from_iter(values.iter().map(|&it| self.value(it))).join(", ")
    }

    fn successor(&self, from: Block, to: Block) -> String {
        let passed = self.arguments.get(&(from, to)).into_iter().flatten();
        let (values, types): (Vec<_>, Vec<_>) = passed.map(|&(value, ty)| (value, self.ty(ty))).unzip();
        let arguments = if values.is_empty() {
            String::new()
        } else {
            format!("({} : {})", self.values(&values), types.join(", "))
        };
        format!("^b{}{arguments}", to.as_u32())
    }

    fn branch(&self, body: &Body, block: Block, types: &[Type]) -> String {
        let terminator @ Instruction { op, operands, blocks, .. } = body.terminator(block);
        let targets = Vec::from_iter(blocks.iter().map(|&to| self.successor(block, to)));
        let hint = self
            .module
            .forbids_unrolling(terminator)
            .then(|| "loop_annotation = #llvm.loop_annotation<unroll = <disable = true>>".into());
        match (op, &operands[..]) {
            (Op::Branch, []) => format!("llvm.br {}{}", targets[0], dictionary("", hint)),
            (Op::Branch, _) => format!(
                "llvm.cond_br {}, {}{}",
                self.value(operands[0]),
                targets.join(", "),
                dictionary("", hint)
            ),
            _ => {
                let number = |case| {
                    signed(
                        self.module.types.width(types[0]),
                        self.module.uniform_bits(case).unwrap_or_default(),
                    )
                };
                let cases = operands
                    .iter()
                    .zip(&targets)
                    .skip(1)
                    .map(|(&case, target)| format!("{}: {target}", number(case)));
                let (value, ty) = (self.value(operands[0]), self.ty(types[0]));
                format!("llvm.switch {value} : {ty}, {} [{}]", targets[0], Vec::from_iter(cases).join(", "))
            }
        }
    }

    /// Any but a branch. `operand_types` are those of its operands.
    pub(super) fn operation(&self, instruction: &Instruction, operand_types: &[Type]) -> String {
        let &Instruction { ref op, ref operands, flags, .. } = instruction;
        if let Op::Call(call) = op {
            return self.call(call, instruction, operand_types);
        }
        let (types, result) =
            (Vec::from_iter(operand_types.iter().map(|&ty| self.ty(ty))), self.ty(instruction.ty));
        let (all, one, fast) = (
            self.values(operands),
            |position: usize| self.value(operands[position]),
            dictionary("", fast_math(flags)),
        );
        let leading = spaced(words(
            flags & (Flags::EXACT | Flags::DISJOINT | Flags::NNEG | Flags::WEAK | Flags::VOLATILE),
            " ",
        ));
        let overflow = Some(words(flags & (Flags::NSW | Flags::NUW), ", ")).filter(|it| !it.is_empty());
        let overflow = overflow.map_or(String::new(), |words| format!(" overflow<{words}>"));
        // MLIR has other defaults.
        let aligned = |access: &Access, ty: Type| {
            let natural = self.module.types.sized(ty).map(|it| it.alignment);
            dictionary("", alignment(access.alignment.or(natural)))
        };
        let atomic = |access: &Access| {
            access
                .ordering
                .map_or(String::new(), |_| format!(" atomic{}", self.module.synchronization(access)))
        };
        let path = |path: &[u32]| Vec::from_iter(path.iter().map(u32::to_string)).join(", ");
        let rest = match op {
            Op::Integer(_) | Op::Float(_) | Op::Negate | Op::Freeze => {
                format!("{leading} {all}{overflow}{fast} : {result}")
            }
            Op::Cast(_) => format!(
                "{leading} {all}{overflow}{} : {} to {result}",
                self.dereferenceable(instruction),
                types[0]
            ),
            Op::Compare(predicate) => format!(" \"{}\" {all} : {}", predicate.name(), types[0]),
            Op::CompareFloats(predicate) => {
                let name = predicate.name();
                format!(
                    " \"{}{name}\" {all}{fast} : {}",
                    if matches!(name, "true" | "false") { "_" } else { "" },
                    types[0]
                )
            }
            Op::Select => format!(" {all}{fast} : {}, {result}", types[0]),
            Op::ExtractElement => format!(" {}[{} : {}] : {}", one(0), one(1), types[1], types[0]),
            Op::InsertElement => format!(" {}, {}[{} : {}] : {result}", one(1), one(0), one(2), types[2]),
            Op::Shuffle(mask) => {
                let lanes = Vec::from_iter(mask.iter().map(|lane| lane.map_or(-1, i64::from).to_string()));
                format!(" {all} [{}] : {}", lanes.join(", "), types[0])
            }
            Op::ExtractValue(indices) => format!(" {all}[{}] : {}", path(indices), types[0]),
            Op::InsertValue(indices) => format!(" {}, {}[{}] : {result}", one(1), one(0), path(indices)),
            Op::Allocate { element, alignment: bytes } => {
                format!(
                    " {all} x {}{} : ({}) -> {result}",
                    self.ty(*element),
                    dictionary(
                        "",
                        alignment(bytes.or(Some(self.module.types.preferred_alignment(*element))))
                    ),
                    types[0]
                )
            }
            Op::Offset(element) => self.offset(instruction, *element, &types),
            Op::Load(access) => format!(
                "{leading} {all}{}{}{}{} : {} -> {result}",
                atomic(access),
                instruction.attachment("invariant.load").map_or("", |_| " invariant"),
                self.dereferenceable(instruction),
                aligned(access, instruction.ty),
                types[0]
            ),
            Op::Store(access) => format!(
                "{leading} {all}{}{} : {}",
                atomic(access),
                aligned(access, operand_types[0]),
                types.join(", ")
            ),
            Op::Update(update, access) => {
                let mark = if matches!(update.name(), "and" | "or" | "xor") { "_" } else { "" };
                let access = self.module.synchronization(access) + &aligned(access, instruction.ty);
                format!("{leading} {mark}{} {all}{access} : {}", update.name(), types.join(", "))
            }
            Op::CompareExchange(access, failure) => {
                let (order, aligned) =
                    (self.module.synchronization(access), aligned(access, operand_types[1]));
                format!("{leading} {all}{order} {}{aligned} : {}, {}", failure.name(), types[0], types[1])
            }
            Op::Fence(access) => self.module.synchronization(access),
            &Op::Masked(kind, bytes) => return masked(kind, bytes, &all, &types),
            Op::Return if operands.is_empty() => return "llvm.return".into(),
            Op::Return => return format!("llvm.return {all} : {}", types[0]),
            _ => String::new(),
        };
        format!("llvm.{}{rest}", op.name())
    }

    /// The dialect has room for one promise, so the stronger is kept.
    fn dereferenceable(&self, instruction: &Instruction) -> String {
        let promise = |(name, suffix)| {
            let bytes = self.module.integer(self.module.items(instruction.attachment(name)?).first()?)?;
            Some(format!(" dereferenceable<bytes = {bytes}{suffix}>"))
        };
        [("dereferenceable", ""), ("dereferenceable_or_null", ", mayBeNull = true")]
            .into_iter()
            .find_map(promise)
            .unwrap_or_default()
    }

    /// The number of a field must be written in place.
    fn offset(&self, instruction: &Instruction, element: Type, types: &[String]) -> String {
        let (indices, mut dynamic) = (&instruction.operands[1..], vec![types[0].clone()]);
        let mut written = Vec::new();
        for ((step, &index), ty) in self.module.steps(element, indices).zip(indices).zip(&types[1..]) {
            if let crate::Step::Field(_) = step {
                written.push(self.module.uniform_bits(index).unwrap_or_default().to_string());
            } else {
                written.push(self.value(index));
                dynamic.push(ty.clone());
            }
        }
        let flags = if instruction.flags.contains(Flags::INBOUNDS) {
            instruction.flags - Flags::NUSW
        } else {
            instruction.flags
        };
        let (base, result) = (self.value(instruction.operands[0]), self.ty(instruction.ty));
        format!(
            "{} {base}[{}] : ({}) -> {result}, {}",
            spaced(words(flags, "|")),
            written.join(", "),
            dynamic.join(", "),
            self.ty(element)
        )
    }

    /// An intrinsic is called like any function, so that one from another release of LLVM passes through.
    fn call(&self, call: &Call, instruction: &Instruction, types: &[Type]) -> String {
        let arguments = self.values(&instruction.operands[..call.arguments.len()]);
        let no_attributes = crate::Attributes::default();
        let attributed =
            |ty, own| self.attributed(ty, if call.assembly.is_some() { &no_attributes } else { own }, false);
        let parameters =
            Vec::from_iter(types.iter().zip(&call.arguments).map(|(&ty, own)| attributed(ty, own)));
        let result = if instruction.ty == Type::VOID {
            String::new()
        } else {
            attributed(instruction.ty, &call.result)
        };
        let signature = format!("({}) -> ({result})", parameters.join(", "));
        if let Some(assembly) = &call.assembly {
            // Assembly cannot be `convergent` in MLIR, and this keeps it in its place.
            let is_pinned =
                assembly.has_side_effects || self.module.attribute_sets[call.attributes].has("convergent");
            let effects = if is_pinned { " has_side_effects" } else { "" };
            let (text, constraints) = (string_literal(&assembly.text), string_literal(&assembly.constraints));
            return format!("llvm.inline_asm{effects} {text}, {constraints} {arguments} : {signature}");
        }
        let variadic = call.fixed_parameters.map_or(String::new(), |count| {
            let fixed = String::from_iter(types[..count].iter().map(|&ty| self.ty(ty) + ", "));
            format!(" vararg(!llvm.func<{} ({fixed}...)>)", self.ty(instruction.ty))
        });
        let last = call.arguments.len();
        let (callee, pointer) = match self.direct(instruction, types) {
            Some(name) => (name, String::new()),
            None => (self.value(instruction.operands[last]), self.ty(types[last]) + ", "),
        };
        let own = &self.module.attribute_sets[call.attributes];
        let flags = FUNCTION_ATTRIBUTES
            .iter()
            .filter(|it| it.1 != "optnone" && own.get(it.1) == Some(&Setting::Flag));
        let entries = dictionary("", flags.map(|it| it.0.to_owned()).chain(fast_math(instruction.flags)));
        let convention = convention(call.convention.as_deref());
        format!("llvm.call{convention} {callee}({arguments}){variadic}{entries} : {pointer}{signature}")
    }
}

fn masked(kind: Masked, bytes: u64, operands: &str, types: &[String]) -> String {
    let types = match kind.is_load() {
        true => format!("({}) -> {}", types.join(", "), types[2]),
        false => format!("{}, {} into {}", types[0], types[2], types[1]),
    };
    // The attribute is a signed `i32`.
    let bytes = bytes.min(1 << 30);
    format!("llvm.intr.masked.{} {operands} {{alignment = {bytes} : i32}} : {types}", kind.name())
}
