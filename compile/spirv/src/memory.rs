//! Pointers, and accesses through them.

use ptx_opt_ir::{self as ir, Flags, Instruction, Masked, Result, Step, Type, TypeKind, Value};
use rspirv::dr::Operand::{self, IdRef, LiteralBit32};
use rspirv::spirv::{MemoryAccess, Op, StorageClass, Word};

use crate::types::BYTE;
use crate::{Typed, Writer, ids};

pub fn memory_operands(alignment: u64, is_volatile: bool) -> Vec<Operand> {
    let access =
        MemoryAccess::ALIGNED | if is_volatile { MemoryAccess::VOLATILE } else { MemoryAccess::NONE };
    vec![access.into(), literal_alignment(alignment)]
}

pub fn literal_alignment(bytes: u64) -> Operand {
    LiteralBit32(bytes.min(1 << 31) as u32)
}

impl Writer<'_> {
    /// `alloca`
    pub(crate) fn allocate(&mut self, instruction: &Instruction, is_in_entry: bool) -> Result<Typed> {
        let ir::Op::Allocate { element, alignment } = instruction.op else {
            unreachable!("it is an `alloca`")
        };
        let (layout, count) =
            (self.module.types.layout(element), self.module.uniform_bits(instruction.operands[0]));
        let Some(size) = count
            .and_then(|it| u32::try_from(it.saturating_mul(layout.size.into())).ok())
            .filter(|_| is_in_entry)
        else {
            return self.unsupported("an `alloca` of no fixed size, of 4 GiB, or outside the first block");
        };
        let bytes = self.types.intern(TypeKind::Array(size.max(1).into(), BYTE));
        let id = self.private_variable(bytes)?;
        self.align(id, alignment.unwrap_or(layout.alignment));
        self.pointer_to_bytes(id, StorageClass::Function, instruction.ty)
    }

    pub(crate) fn private_variable(&mut self, ty: Type) -> Result<Word> {
        let pointer = self.type_id(ty).and_then(|it| self.pointer_id(StorageClass::Function, it))?;
        let class = vec![StorageClass::Function.into()];
        let (id, variable) =
            self.sections.instruction(Op::Variable, Some(pointer), true, class, self.span)?;
        self.variables.push(variable);
        Ok(id)
    }

    /// The address of a variable, as a pointer of type `ty`.
    pub(crate) fn pointer_to_bytes(
        &mut self,
        variable: Word,
        class: StorageClass,
        ty: Type,
    ) -> Result<Typed> {
        let bytes = self.type_id(BYTE).and_then(|byte| self.pointer_id(class, byte))?;
        let cast = Typed { id: self.push(Op::Bitcast, Some(bytes), vec![IdRef(variable)])?, ty };
        self.change_class(cast, class, ty)
    }

    pub(crate) fn change_class(&mut self, pointer: Typed, from: StorageClass, ty: Type) -> Result<Typed> {
        use StorageClass::{CrossWorkgroup, Function, Generic, Workgroup};
        let op = match (from, self.class_of(ty)?) {
            (from, to) if from == to => return Ok(pointer),
            (CrossWorkgroup | Workgroup | Function, Generic) => Op::PtrCastToGeneric,
            (Generic, CrossWorkgroup | Workgroup | Function) => Op::GenericCastToPtr,
            _ => return self.unsupported("a cast between these address spaces"),
        };
        let Some(lanes) = self.types.lanes(ty) else { return self.compute(op, ty, &[pointer]) };
        let cast =
            |lane| self.lane(pointer, lane).and_then(|one| self.compute(op, self.types.lane(ty), &[one]));
        let lanes = (0..lanes).map(cast).collect::<Result<Vec<_>>>()?;
        self.compute(Op::CompositeConstruct, ty, &lanes)
    }

    /// `getelementptr`
    pub(crate) fn offset(&mut self, element: Type, operands: &[Value], ty: Type) -> Result<Typed> {
        let (module, number, mut constant, mut terms) =
            (self.module, self.address_type(ty), 0u128, Vec::new());
        for step in module.steps(element, &operands[1..]) {
            match step {
                Step::Field(offset) => constant += u128::from(offset),
                Step::Index(index, _) if module.uniform_bits(index) == Some(0) => {}
                Step::Index(index, stride) => {
                    let index = self.in_every_lane(self.values[&index], ty)?;
                    let factors = [self.resize(index, true, number)?, self.number(number, stride.into())?];
                    terms.push(if stride == 1 {
                        factors[0]
                    } else {
                        self.compute(Op::IMul, number, &factors)?
                    });
                }
            }
        }
        terms.extend((constant > 0).then(|| self.number(number, constant)).transpose()?);
        let base = self.values[&operands[0]];
        if self.types.lanes(ty).is_none() {
            return terms
                .into_iter()
                .try_fold(base, |pointer, term| self.compute(Op::PtrAccessChain, ty, &[pointer, term]));
        }
        let start = self.as_number(base, false).and_then(|start| self.in_every_lane(start, ty))?;
        let sum =
            terms.into_iter().try_fold(start, |sum, term| self.compute(Op::IAdd, number, &[sum, term]))?;
        self.compute(Op::ConvertUToPtr, ty, &[sum])
    }

    fn pointer_to(&mut self, pointer: Type, pointee: Type) -> Result<Word> {
        let (class, pointee) = (self.class_of(pointer)?, self.stored_type_id(pointee)?);
        self.pointer_id(class, pointee)
    }

    pub(crate) fn typed_pointer(
        &mut self,
        pointer: Typed,
        pointee: Type,
        is_written: bool,
    ) -> Result<Operand> {
        self.check_writable(pointer, is_written)?;
        let ty = self.pointer_to(pointer.ty, pointee)?;
        Ok(IdRef(if pointee == BYTE {
            pointer.id
        } else {
            self.push(Op::Bitcast, Some(ty), ids(&[pointer]))?
        }))
    }

    fn check_writable(&mut self, pointer: Typed, is_written: bool) -> Result<()> {
        match (self.class_of(pointer.ty)?, is_written) {
            (StorageClass::UniformConstant, true) => self.unsupported("a write to constant memory"),
            _ => Ok(()),
        }
    }

    /// Returns what it loads.
    pub(crate) fn access(&mut self, instruction: &Instruction) -> Result<Option<Typed>> {
        let values = Vec::from_iter(instruction.operands.iter().map(|it| self.values[it]));
        let (access, ty) = match instruction.op {
            ir::Op::Masked(kind, alignment) => return self.scattered(kind, alignment, &instruction.operands),
            ir::Op::Load(access) if access.ordering.is_none() => (access, instruction.ty),
            ir::Op::Store(access) if access.ordering.is_none() => (access, values[0].ty),
            _ => return self.unsupported("an atomic access"),
        };
        let alignment = access.alignment.unwrap_or_else(|| self.module.types.layout(ty).alignment);
        let (stored, details) =
            (self.stored_form(ty), memory_operands(alignment, instruction.flags.contains(Flags::VOLATILE)));
        let pointer = self.typed_pointer(values[values.len() - 1], stored, values.len() == 2)?;
        if let [value, _] = values[..] {
            let value = self.repack(value, stored)?;
            return self
                .push(Op::Store, None, [vec![pointer, IdRef(value.id)], details].concat())
                .map(|_| None);
        }
        let loaded = self.compute_with(Op::Load, stored, [vec![pointer], details].concat())?;
        self.repack(loaded, ty).map(Some)
    }

    fn scattered(&mut self, kind: Masked, alignment: u64, operands: &[Value]) -> Result<Option<Typed>> {
        let [pointers, mask, value] = kind.parts(operands).map(|it| self.values[&it]);
        self.require_gather_scatter(&format!("a {}", kind.name()))?;
        if self.types.width(value.ty) == 1 {
            return self.unsupported("a masked access to lanes of `i1`");
        }
        self.check_writable(pointers, !kind.is_load())?;
        let (mut addresses, lanes) =
            (self.as_number(pointers, false)?, self.types.lanes(value.ty).unwrap_or(1));
        // SPIR-V's alignment is a claim about every lane, and LLVM's only about those that are on.
        if alignment > 1 && self.module.uniform_bits(kind.parts(operands)[1]) != Some(1) {
            let zeros = self.number(addresses.ty, 0)?;
            addresses = self.select(mask, addresses, zeros)?;
        }
        let pointer = self.pointer_to(pointers.ty, self.types.lane(value.ty))?;
        let ty = self.declare_type(Op::TypeVector, vec![IdRef(pointer), LiteralBit32(lanes)])?;
        let place = vec![
            IdRef(self.push(Op::ConvertUToPtr, Some(ty), ids(&[addresses]))?),
            literal_alignment(alignment),
            IdRef(mask.id),
        ];
        match kind.is_load() {
            true => {
                self.compute_with(Op::MaskedGatherINTEL, value.ty, [place, ids(&[value])].concat()).map(Some)
            }
            false => self.push(Op::MaskedScatterINTEL, None, [ids(&[value]), place].concat()).map(|_| None),
        }
    }
}
