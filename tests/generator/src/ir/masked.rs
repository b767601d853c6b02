//! Masked loads, stores, gathers and scatters, with the masks and pointers that let lanes be merged.

use super::{Builder, Type, Value};

struct Access {
    ty: Type,
    is_scattered: bool,
    pointer: String,
    alignment: u32,
    mask: Value,
    has_old_signature: bool,
}

impl Access {
    fn pointer_type(&self) -> String {
        if self.is_scattered { format!("<{} x ptr>", self.ty.lanes) } else { "ptr".into() }
    }

    /// `value` is the passthrough of a load.
    fn call(&self, is_load: bool, pointer: &str, value: &Value) -> String {
        let Self { ty, alignment, mask, .. } = self;
        let place = match self.has_old_signature {
            true => format!("{} {pointer}, i32 {alignment}, {mask}", self.pointer_type()),
            false => format!("{} align {alignment} {pointer}, {mask}", self.pointer_type()),
        };
        let (load, store, suffix) = match self.is_scattered {
            true => ("gather", "scatter", format!("{}.v{}p0", ty.mangled(), ty.lanes)),
            false => ("load", "store", format!("{}.p0", ty.mangled())),
        };
        match is_load {
            true => format!("call {ty} @llvm.masked.{load}.{suffix}({place}, {value})"),
            false => format!("call void @llvm.masked.{store}.{suffix}({value}, {place})"),
        }
    }
}

impl Builder {
    pub(super) fn masked_load(&mut self) -> Value {
        let access = self.access(false);
        let passthrough = if self.dice.one_in(2) { self.operand(access.ty) } else { access.ty.splat(0) };
        self.define(access.ty, access.call(true, &access.pointer, &passthrough))
    }

    pub(super) fn masked_store(&mut self) {
        let access = self.access(true);
        let value = self.operand(access.ty);
        self.line(access.call(false, &access.pointer, &value));
    }

    fn access(&mut self, is_write: bool) -> Access {
        let bits = self.dice.pick(&[32, 8, 16, 64, 32, 8, 16, 128]);
        let ty = Type { bits, lanes: self.dice.pick(&[4, 2, 8, 4, 3, 16, 1]).min(512 / bits) };
        let (is_scattered, lane_bytes) = (self.dice.one_in(2), bits / 8);
        let least_alignment = if self.dice.one_in(8) { 1 } else { lane_bytes };
        let start = self.address(2 * ty.bytes(), least_alignment);
        let (mut pointer, mut alignment) = (start.name, start.alignment);
        if is_scattered {
            let indices = self.indices(ty.lanes);
            pointer = self.named(format!("getelementptr [{lane_bytes} x i8], ptr {pointer}, {indices}"));
            alignment = alignment.min(lane_bytes);
        }
        let (mask, has_old_signature) = (self.mask(ty.lanes), self.has_old_signatures);
        let access = Access { ty, is_scattered, pointer, alignment, mask, has_old_signature };
        let mark = |shadow: &str| access.call(false, shadow, &ty.splat(!0));
        self.trace(&access.pointer_type(), &access.pointer, is_write, mark);
        access
    }

    /// Each is less than twice the number of lanes.
    fn indices(&mut self, lanes: u32) -> Value {
        let ty = Type { bits: self.dice.pick(&[32, 64, 8]), lanes };
        match self.dice.below(6) {
            0 | 1 => ty.constant(u128::from),
            2 => ty.splat(0),
            3 => ty.constant(|_| self.dice.below(lanes).into()),
            4 => ty.constant(|lane| (lanes - lane).into()),
            _ => self.below(ty, 2 * lanes),
        }
    }

    fn mask(&mut self, lanes: u32) -> Value {
        let (ty, words) = (Type { bits: 1, lanes }, Type { bits: 32, lanes });
        match self.dice.below(7) {
            0 => self.condition(lanes),
            1 => ty.constant(|_| (!self.dice.one_in(4)).into()),
            2 => {
                let all = self.condition(0);
                self.broadcast(&all, lanes)
            }
            3 => {
                let (some, op) = (self.condition(lanes), self.dice.pick(&["and", "or"]));
                let known = ty.constant(|_| self.dice.below(2).into());
                self.binary(op, &some, &known)
            }
            4 => {
                let [base, limit] = [(); 2].map(|()| self.below(Type::scalar(32), 2 * lanes));
                self.define(
                    ty,
                    format!("call {ty} @llvm.get.active.lane.mask.{}.i32({base}, {limit})", ty.mangled()),
                )
            }
            _ => {
                // The tail of a row, whose length may be a multiple of some lanes.
                let [base, limit] =
                    [lanes.next_power_of_two(), self.dice.pick(&[1, 2, 4, 8])].map(|multiple| {
                        let count = self.below(Type::scalar(32), 4);
                        let number = self.binary("mul", &count, &count.ty.splat(multiple.into()));
                        self.broadcast(&number, lanes)
                    });
                let (op, predicate) =
                    (self.dice.pick(&["or", "add"]), self.dice.pick(&["ult", "slt", "ule"]));
                let numbers = self.binary(op, &base, &words.constant(u128::from));
                self.compare(predicate, &numbers, &limit)
            }
        }
    }
}
