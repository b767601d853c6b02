//! Steps that only compute.

use super::{Builder, Type, Value};

impl Builder {
    pub(super) fn arithmetic(&mut self) -> Value {
        let ops =
            ["add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "udiv", "urem", "sdiv", "srem"];
        let ty = self.ty();
        let op = self.dice.pick(&ops[..if ty.bits > 2 { 13 } else { 9 }]);
        let (a, b) = (self.operand(ty), self.second_operand(op, ty));
        self.binary(op, &a, &b)
    }

    /// One for which the operation is defined.
    fn second_operand(&mut self, op: &str, ty: Type) -> Value {
        match op {
            "shl" | "lshr" | "ashr" if self.dice.one_in(2) => self.below(ty, ty.bits),
            "shl" | "lshr" | "ashr" => ty.splat(self.dice.below(ty.bits).into()),
            "udiv" | "urem" | "sdiv" | "srem" if self.dice.one_in(2) => {
                let power = 2 << self.dice.below(ty.bits - 1);
                ty.splat(self.dice.pick(&[power, 3, 6, power + 1, !1, !2]))
            }
            "udiv" | "urem" | "sdiv" | "srem" => {
                let (any, amount) = (self.variable(ty), self.second_operand("ashr", ty));
                let divisor = self.binary("ashr", &any, &amount);
                let next = self.binary("add", &divisor, &ty.splat(1));
                let is_unsafe = self.compare("ule", &next, &ty.splat(1));
                self.select(&is_unsafe, &ty.splat(2), &divisor)
            }
            _ => self.operand(ty),
        }
    }

    /// Either the flag is true, or the poison is discarded.
    pub(super) fn flagged(&mut self) -> Value {
        let ty = Type::scalar(self.dice.pick(&[32, 64, 16, 8, 20]));
        let op = self.dice.pick(&["add", "sub", "mul", "shl", "or", "lshr", "ashr", "udiv", "sdiv"]);
        let (a, b) = (self.variable(ty), self.second_operand(op, ty));
        let (flag, holds) = self.flag(op, &a, &b);
        let result = if self.dice.one_in(3) {
            let (maybe_poison, other) = (self.binary(&format!("{op} {flag}"), &a, &b), self.operand(ty));
            self.select(&holds, &maybe_poison, &other)
        } else {
            let harmless = if op == "sub" { b.clone() } else { ty.splat(0) };
            let safe = self.select(&holds, &a, &harmless);
            self.values.push(safe.clone());
            self.binary(&format!("{op} {flag}"), &safe, &b)
        };
        self.use_as_index(&result);
        let bits = self.dice.pick(&[64, ty.bits]);
        self.resize(&result, bits)
    }

    /// A flag that the operation can have, and whether it holds.
    fn flag(&mut self, op: &str, a: &Value, b: &Value) -> (&'static str, Value) {
        let zero = a.ty.splat(0);
        let (flag, left, right) = match op {
            "or" => ("disjoint", self.binary("and", a, b), zero),
            "udiv" | "sdiv" => ("exact", self.binary(&op.replace("div", "rem"), a, b), zero),
            "lshr" | "ashr" => {
                let shifted = self.binary(op, a, b);
                ("exact", self.binary("shl", &shifted, b), a.clone())
            }
            _ => {
                let (flag, extension) = self.dice.pick(&[("nsw", "sext"), ("nuw", "zext")]);
                let narrow = self.binary(op, a, b);
                let [a, b, narrow] = [a, b, &narrow].map(|it| self.convert(it, extension, 2 * it.ty.bits));
                (flag, self.binary(op, &a, &b), narrow)
            }
        };
        (flag, self.compare("eq", &left, &right))
    }

    /// A value of which a flag or an assumption tells something true.
    pub(super) fn promised(&mut self) -> Value {
        let ty = Type::scalar(self.dice.pick(&[32, 64, 16, 40]));
        let (any, amount) = (self.variable(ty), 1 + self.dice.below(ty.bits - 1));
        let (kind, left) = (self.dice.below(4), ty.of_bits(ty.bits - amount));
        let small = self.binary(if kind == 0 { "ashr" } else { "lshr" }, &any, &ty.splat(amount.into()));
        let hidden = self.opaque(&small);
        let result = match kind {
            0 => self.define(left, format!("trunc nsw {hidden} to {left}")),
            1 => self.define(left, format!("trunc nuw {hidden} to {left}")),
            2 => self.define(ty.of_bits(2 * ty.bits), format!("zext nneg {hidden} to i{}", 2 * ty.bits)),
            _ => {
                let holds = self.compare("ult", &hidden, &ty.splat(1 << left.bits));
                self.line(format!("call void @llvm.assume({holds})"));
                hidden.clone()
            }
        };
        self.use_as_index(&result);
        self.values.push(result);
        let kept = left.bits - self.dice.below(2);
        self.binary("and", &hidden, &ty.splat((1 << kept) - 1))
    }

    pub(super) fn intrinsic(&mut self) -> Value {
        let ty = self.ty();
        let ([a, b, c], suffix) = ([(); 3].map(|()| self.operand(ty)), ty.mangled());
        let (name, arguments) = match self.dice.below(8) {
            0 => (self.dice.pick(&["abs", "ctlz", "cttz"]), format!("{a}, i1 false")),
            1 if ty.bits.is_multiple_of(16) => ("bswap", a.to_string()),
            1 | 2 => (self.dice.pick(&["ctpop", "bitreverse"]), a.to_string()),
            3 => (self.dice.pick(&["fshl", "fshr"]), format!("{a}, {b}, {c}")),
            4 => (self.dice.pick(&["smin", "smax", "umin", "umax"]), format!("{a}, {b}")),
            5 => (self.dice.pick(&["sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"]), format!("{a}, {b}")),
            6 if ty.lanes == 0 => {
                let (name, result) = (self.dice.pick(&["scmp", "ucmp"]), Type::scalar(self.bits().max(2)));
                return self.define(result, format!("call {result} @llvm.{name}.{result}.{ty}({a}, {b})"));
            }
            _ => {
                let name = self.dice.pick(&["sadd", "uadd", "ssub", "usub", "smul", "umul"]);
                let pair = format!("{{{ty}, {}}}", ty.of_bits(1));
                let both = self.named(format!("call {pair} @llvm.{name}.with.overflow.{suffix}({a}, {b})"));
                let overflows = self.define(ty.of_bits(1), format!("extractvalue {pair} {both}, 1"));
                self.observe(&overflows);
                return self.define(ty, format!("extractvalue {pair} {both}, 0"));
            }
        };
        self.define(ty, format!("call {ty} @llvm.{name}.{suffix}({arguments})"))
    }

    pub(super) fn choice(&mut self) -> Value {
        let ty = self.ty();
        let lanes = self.dice.pick(&[ty.lanes, 0]);
        let (condition, a, b) = (self.condition(lanes), self.operand(ty), self.operand(ty));
        self.select(&condition, &a, &b)
    }

    pub(super) fn cast(&mut self) -> Value {
        let (from, bits) = (self.ty(), self.bits());
        let (value, total) = (self.variable(from), from.bits * from.lanes.max(1));
        let fits = |&lanes: &u32| total.is_multiple_of(lanes.max(1)) && total / lanes.max(1) <= 128;
        // For x86, LLVM 22 fills all of 9 to 15 lanes of `i1` from the first byte, so `lli` would be wrong.
        let is_odd_mask = |&lanes: &u32| lanes == total && (9..16).contains(&lanes);
        let shapes = Vec::from_iter((0..=16).filter(fits).filter(|lanes| !is_odd_mask(lanes)));
        if self.dice.one_in(2) {
            return self.resize(&value, bits);
        }
        let lanes = self.dice.pick(&shapes);
        let to = Type { bits: total / lanes.max(1), lanes };
        self.define(to, format!("bitcast {value} to {to}"))
    }

    pub(super) fn lanes(&mut self) -> Value {
        let ty = self.ty();
        let (ty, lane) = (Type { lanes: ty.lanes.max(2), ..ty }, Type::scalar(ty.bits));
        let (vector, index_type) = (self.variable(ty), Type::scalar(self.dice.pick(&[32, 64, 8])));
        let index = match self.dice.one_in(2) {
            true => self.below(index_type, ty.lanes),
            false => index_type.splat(self.dice.below(ty.lanes).into()),
        };
        match self.dice.below(4) {
            0 => self.define(lane, format!("extractelement {vector}, {index}")),
            1 => {
                let new = self.operand(lane);
                self.define(ty, format!("insertelement {vector}, {new}, {index}"))
            }
            2 => {
                let (other, lanes) = (self.operand(ty), self.dice.pick(&[ty.lanes, 2, 4, 8]));
                let order = Type { bits: 32, lanes }.constant(|_| self.dice.below(2 * ty.lanes).into());
                self.define(Type { lanes, ..ty }, format!("shufflevector {vector}, {other}, {order}"))
            }
            _ => {
                let name =
                    self.dice.pick(&["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"]);
                self.define(
                    lane,
                    format!("call {lane} @llvm.vector.reduce.{name}.{}({vector})", ty.mangled()),
                )
            }
        }
    }
}
