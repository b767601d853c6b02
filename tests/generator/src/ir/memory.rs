//! Accesses without a mask, and the trace of every access.

use super::{BUFFER_BYTES, Builder, TRACE, Type, Value, WORK_BYTES};

/// A pointer into the buffer.
pub struct Address {
    pub name: String,
    pub alignment: u32,
}

impl Builder {
    /// It has room for that many bytes, and is a multiple of `least_alignment`.
    pub(super) fn address(&mut self, bytes: u32, least_alignment: u32) -> Address {
        let alignment = self.dice.pick(&[16, 16, 4, 8, 1, 2]).max(least_alignment);
        let places = (self.dice.pick(&[256, 64, 128, 16]).max(bytes) - bytes) / alignment + 1;
        let element = format!("[{alignment} x i8]");
        let index = match self.dice.below(4) {
            0 => Type::scalar(32).splat(self.dice.below(places).into()),
            _ => {
                let ty = Type::scalar(self.dice.pick(&[32, 64, 16]));
                self.below(ty, places)
            }
        };
        let index = match self.dice.below(4) {
            0 => self.binary("add nsw", &index, &index.ty.splat(1)),
            1 => self.convert(&index, "zext", 64),
            _ => index,
        };
        let mut name = self.named(format!("getelementptr inbounds {element}, ptr %buffer, {index}"));
        if self.dice.one_in(8) {
            let condition = self.condition(0);
            name = self.named(format!("select {condition}, ptr {name}, ptr %buffer"));
        }
        Address { name, alignment }
    }

    /// `mark` gives the instruction that sets the accessed bytes at a pointer, which is of type `ty`.
    pub(super) fn trace(&mut self, ty: &str, pointer: &str, is_write: bool, mark: impl Fn(&str) -> String) {
        for distance in (1..=1 + u32::from(is_write)).map(|it| it * BUFFER_BYTES) {
            let shadow = self.fresh("%shadow");
            self.line(format!("{TRACE}{shadow} = getelementptr i8, {ty} {pointer}, i32 {distance}"));
            self.line(format!("{TRACE}{}", mark(&shadow)));
        }
    }

    fn trace_bytes(&mut self, pointer: &str, bytes: &str, is_write: bool) {
        let mark = |shadow: &str| {
            format!("call void @llvm.memset.p0.i32(ptr {shadow}, i8 -1, i32 {bytes}, i1 false)")
        };
        self.trace("ptr", pointer, is_write, mark);
    }

    fn load(&mut self, ty: Type, Address { name, alignment }: &Address) -> Value {
        self.trace_bytes(name, &ty.bytes().to_string(), false);
        self.define(ty, format!("load {ty}, ptr {name}, align {alignment}"))
    }

    fn store(&mut self, value: &Value, Address { name, alignment }: &Address) {
        self.trace_bytes(name, &value.ty.bytes().to_string(), true);
        self.line(format!("store {value}, ptr {name}, align {alignment}"));
    }

    /// It needs no operand.
    pub(super) fn plain_load(&mut self, ty: Type) -> Value {
        let alignment = self.dice.pick(&[16, 4, 1, 2, 8]);
        let offset = alignment * self.dice.below(WORK_BYTES / 2 / alignment);
        let name = self.named(format!("getelementptr i8, ptr %buffer, i32 {offset}"));
        self.load(ty, &Address { name, alignment })
    }

    pub(super) fn plain_store(&mut self) {
        let ty = self.ty().storable();
        let (value, address) = (self.operand(ty), self.address(ty.bytes(), 1));
        self.store(&value, &address);
    }

    pub(super) fn observe(&mut self, value: &Value) {
        let (stored, offset) = (self.resize(value, value.ty.storable().bits), self.next_result);
        let end = offset + stored.ty.bytes();
        if end <= BUFFER_BYTES {
            let name = self.named(format!("getelementptr i8, ptr %buffer, i32 {offset}"));
            self.store(&stored, &Address { name, alignment: 16 });
            self.next_result = end.next_multiple_of(16);
        }
    }

    /// If the value were poison, the program would then be undefined, so its flags can be relied on.
    pub(super) fn use_as_index(&mut self, value: &Value) {
        let word = self.resize(value, 32);
        let index = self.binary("and", &word, &word.ty.splat(255));
        let name = self.named(format!("getelementptr i8, ptr %buffer, {index}"));
        let byte = self.define(Type::scalar(8), format!("load i8, ptr {name}"));
        self.trace_bytes(&name, "1", false);
        self.values.push(byte);
    }

    pub(super) fn slot(&mut self, ty: &str) -> String {
        let name = self.fresh("%slot");
        self.slots += &format!("  {name} = alloca {ty}\n");
        name
    }

    /// The same value, of which the optimizer knows nothing.
    pub(super) fn opaque(&mut self, value: &Value) -> Value {
        let (ty, slot) = (value.ty, self.slot(&value.ty.to_string()));
        self.line(format!("store {value}, ptr {slot}"));
        self.define(ty, format!("load {ty}, ptr {slot}"))
    }

    /// A value of any type that has been stored as part of a struct.
    pub(super) fn through_memory(&mut self) -> Value {
        let (ty, other) = (self.ty(), self.ty().storable());
        let (open, close) = self.dice.pick(&[("{", "}"), ("<{", "}>")]);
        let whole = format!("{open}i8, [2 x {ty}], {other}{close}");
        let (slot, mut aggregate) = (self.slot(&whole), "zeroinitializer".to_owned());
        for (member, path) in [(ty, "1, 0"), (other, "2"), (ty, "1, 1")] {
            let value = self.operand(member);
            aggregate = self.named(format!("insertvalue {whole} {aggregate}, {value}, {path}"));
        }
        self.line(format!("store {whole} {aggregate}, ptr {slot}"));
        let index = self.below(Type::scalar(32), 2);
        let member = self.named(format!("getelementptr {whole}, ptr {slot}, i32 0, i32 1, {index}"));
        self.define(ty, format!("load {ty}, ptr {member}, align 1"))
    }

    pub(super) fn block_operation(&mut self) {
        let (word, most) = (Type::scalar(32), self.dice.pick(&[16, 7, 33, 200]));
        let length = if self.dice.one_in(2) { self.below(word, most) } else { word.splat(most.into()) };
        let pointer = |it: &Address| format!("ptr align {} {}", it.alignment, it.name);
        let to = self.address(most, 1);
        self.trace_bytes(&to.name, &length.text, true);
        let (name, source) = if self.dice.one_in(3) {
            ("memset.p0", self.operand(Type::scalar(8)).to_string())
        } else {
            let from = self.address(most, 1);
            self.trace_bytes(&from.name, &length.text, false);
            ("memmove.p0.p0", pointer(&from))
        };
        self.line(format!("call void @llvm.{name}.i32({}, {source}, {length}, i1 false)", pointer(&to)));
    }
}
