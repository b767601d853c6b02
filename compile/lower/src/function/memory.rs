//! `alloca`, loads, stores and atomics.

use ptx_opt_ir::{Access, Flags, Inst, Instruction, Op, Ordering, Predicate, Result, Type, Value};

use super::Lowering;
use crate::Version;
use crate::code::{Atomic, Base, OWN, Place, Scalar, Space};
use crate::passing::runs;

impl Lowering<'_, '_> {
    /// A local variable of the function, and its address.
    pub(super) fn local(&self, size: u64, alignment: u64, width: u32) -> Scalar {
        let name = format!("{OWN}local{}", self.locals.borrow().len());
        self.locals.borrow_mut().push(format!("\t.local .align {alignment} .b8 {name}[{}];\n", size.max(1)));
        let address = self.code.address_of(name, width);
        self.annotate_extent(address, Space::Local, size, false);
        address
    }

    pub(super) fn allocate(
        &self,
        inst: Inst,
        element: Type,
        alignment: Option<u64>,
        instruction: &Instruction,
    ) -> Result<Vec<Scalar>> {
        let (code, layout, count) =
            (&self.code, self.types.layout(element), self.scalar(instruction.operands[0])?);
        let (alignment, width) = (
            alignment.unwrap_or_else(|| self.types.preferred_alignment(element)),
            self.types.width(instruction.ty),
        );
        if !matches!(self.declared_space(instruction.ty)?, Space::Generic | Space::Local) {
            return self.unsupported("an `alloca` outside the generic and the local address space");
        }
        if let Some(count) = count.as_constant().filter(|_| self.body.block_of(inst).as_u32() == 0) {
            return match u32::try_from(count.saturating_mul(layout.size.into())) {
                Ok(size) => {
                    let address = self.local(size.into(), alignment, width);
                    if self.freezes.reaches_locals {
                        let place = Place::new(Space::Local, Base::Address(address), alignment);
                        code.fill_block(place, Scalar::constant(8, 0), Scalar::word(size));
                    }
                    Ok(vec![address])
                }
                Err(_) => self.unsupported("an `alloca` of 4 GiB or more"),
            };
        }
        if code.target.version < Version(7, 3) {
            return self.unsupported("a dynamic `alloca` before PTX 7.3");
        }
        let bits = code.target.address_width;
        let (size, address) = (code.held(code.scaled(count, false, layout.size, bits)), code.fresh(bits));
        code.line(format_args!("alloca.u{bits} {address}, {size}, {}", alignment.max(8)));
        Ok(vec![code.resize(address, false, width)])
    }

    /// For one of its lanes.
    pub(super) fn place(&self, pointer: Value, address: Scalar, alignment: u64) -> Place<'static> {
        let pointee = self.spaces.of(self.unit, pointer);
        Place {
            is_read_only: pointee.is_read_only,
            ..Place::new(pointee.space, Base::Address(self.code.held(address)), alignment)
        }
    }

    pub(super) fn writable<'p>(&self, place: Place<'p>) -> Result<Place<'p>> {
        match place.space {
            Space::Constant | Space::Parameter => {
                self.unsupported("a write to constant memory or to a kernel's parameter")
            }
            _ => Ok(place),
        }
    }

    fn alignment(&self, access: Access, ty: Type) -> Result<u64> {
        let (layout, bits) =
            (self.types.layout(ty), self.types.width(ty) * self.types.lanes(ty).unwrap_or(1));
        match access.alignment.unwrap_or(layout.alignment) {
            alignment if access.ordering.is_some() && (alignment < layout.size || bits > 64) => {
                self.unsupported("an atomic access of more than 64 bits, or of more than its alignment,")
            }
            alignment => Ok(alignment),
        }
    }

    /// The modifiers of a load or a store.
    fn ordering(&self, instruction: &Instruction, access: Access, space: Space, strongest: &str) -> String {
        let is_volatile = instruction.flags.contains(Flags::VOLATILE);
        match access.ordering {
            _ if !space.is_contended() => String::new(),
            // Both are relaxed at the scope of the system, and are neither merged nor left out.
            Some(Ordering::Unordered | Ordering::Monotonic) if is_volatile => {
                let has_mmio = space == Space::Global && self.code.target.version >= Version(8, 2);
                (if has_mmio { ".mmio.relaxed.sys" } else { ".volatile" }).to_owned()
            }
            Some(ordering) => self.code.ordered(ordering, access.scope, strongest),
            None => crate::code::when(is_volatile, ".volatile").to_owned(),
        }
    }

    pub(super) fn load(&self, instruction: &Instruction, access: Access) -> Result<Vec<Scalar>> {
        let pointer = instruction.operands[0];
        let mut place = self.place(pointer, self.held(pointer)?[0], self.alignment(access, instruction.ty)?);
        let ordering = self.ordering(instruction, access, place.space, "acquire");
        place.is_read_only |= instruction.attachment("invariant.load").is_some();
        Ok(self.read(Place { ordering: &ordering, ..place }, instruction.ty))
    }

    pub(super) fn read(&self, place: Place, ty: Type) -> Vec<Scalar> {
        runs(self.types, ty)
            .into_iter()
            .flat_map(|(offset, run)| self.code.load(place.after(offset), run))
            .collect()
    }

    pub(super) fn store(&self, instruction: &Instruction, access: Access) -> Result<()> {
        let (value, pointer) = (instruction.operands[0], instruction.operands[1]);
        let (ty, scalars) = (self.type_of(value), self.value(value)?);
        let place =
            self.writable(self.place(pointer, self.held(pointer)?[0], self.alignment(access, ty)?))?;
        let (ordering, mut rest) = (self.ordering(instruction, access, place.space, "release"), &scalars[..]);
        for (offset, run) in runs(self.types, ty) {
            let lanes = rest.split_off(..run.lanes as usize).unwrap_or_default();
            self.code.store(Place { ordering: &ordering, ..place.after(offset) }, lanes);
        }
        Ok(())
    }

    pub(super) fn atomic(&self, instruction: &Instruction) -> Result<Vec<Scalar>> {
        let (code, operands) = (&self.code, &instruction.operands[..]);
        let start = |access: Access, ordering| {
            let address = code.held(self.held(operands[0])?[0]);
            let place = self.writable(self.place(
                operands[0],
                address,
                self.alignment(access, self.type_of(operands[1]))?,
            ))?;
            let may_flush = code.flushes || instruction.attachment("atomic.ignore.denormal.mode").is_some();
            Ok(Atomic { code, space: place.space, address, ordering, scope: access.scope, may_flush })
        };
        let own = |access: Access| access.ordering.expect("it has been checked");
        Ok(match instruction.op {
            Op::Update(update, access) => {
                let (atomic, value) = (start(access, own(access))?, code.concat(&self.value(operands[1])?));
                code.split(
                    &[atomic.update(update, self.types.format(instruction.ty), value)],
                    self.types.width(instruction.ty),
                )
            }
            Op::CompareExchange(access, failure) => {
                let ordering = match (own(access), failure) {
                    (Ordering::Release, Ordering::Acquire) => Ordering::AcquireRelease,
                    (Ordering::Monotonic, _) | (_, Ordering::Sequential) => failure,
                    (success, _) => success,
                };
                let (expected, new) = (self.scalar(operands[1])?, self.scalar(operands[2])?);
                let old = start(access, ordering)?.compare_and_exchange(expected, new);
                vec![old, code.compare(Predicate::Eq, old, expected)]
            }
            Op::Fence(access) => {
                code.fence(own(access), access.scope);
                Vec::new()
            }
            _ => unreachable!("it is no atomic"),
        })
    }
}
