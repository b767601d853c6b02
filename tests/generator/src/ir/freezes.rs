//! Steps that freeze a value which may be undefined or poison. Their results do not depend on what it becomes.

use super::{Builder, Type, Value};

impl Builder {
    pub(super) fn frozen(&mut self) -> Value {
        let ty = self.ty();
        let unsettled = self.unsettled(ty);
        let frozen = self.define(ty, format!("freeze {unsettled}"));
        // This would be undefined if poison came through, which must not make a flag before the `freeze` a promise.
        let (dividend, odd) = (self.variable(ty), self.binary("or", &frozen, &ty.splat(1)));
        self.binary("udiv", &dividend, &odd);
        let (there, back) = self.dice.pick(&[("add", "sub"), ("xor", "xor")]);
        let mixed = self.binary(there, &dividend, &frozen);
        self.binary(back, &mixed, &frozen)
    }

    fn unsettled(&mut self, ty: Type) -> Value {
        let missing = Value { ty, text: self.dice.pick(&["undef", "poison"]).into() };
        match self.dice.below(6) {
            0 => missing,
            1 => {
                let slot = self.slot(&ty.to_string());
                self.define(ty, format!("load {ty}, ptr {slot}"))
            }
            2 => {
                let op = self.dice.pick(&["add nsw", "sub nuw", "mul nsw", "or disjoint"]);
                let (a, b) = (self.variable(ty), self.operand(ty));
                // The same without its flag is observed, and must still wrap.
                let plain = self.binary(op.split(' ').next().unwrap_or(op), &a, &b);
                let extended = self.resize(&plain, (2 * ty.bits).min(128));
                self.observe(&extended);
                self.binary(op, &a, &b)
            }
            3 => {
                let (value, amount) = (self.variable(ty), self.operand(ty));
                let op = self.dice.pick(&["shl", "lshr exact", "ashr"]);
                self.binary(op, &value, &amount)
            }
            4 => self.merged_with(&missing),
            _ => {
                let merged = self.merged_with(&missing);
                self.opaque(&merged)
            }
        }
    }

    /// A phi of this value and another.
    fn merged_with(&mut self, value: &Value) -> Value {
        let (other, condition) = (self.operand(value.ty), self.condition(0));
        let (before, [arm, join]) = (self.block.clone(), ["arm", "join"].map(|stem| self.fresh(stem)));
        self.line(format!("br {condition}, label %{arm}, label %{join}"));
        self.start_block(&arm);
        self.line(format!("br label %{join}"));
        self.start_block(&join);
        let ty = value.ty;
        self.define(ty, format!("phi {ty} [{}, %{before}], [{}, %{arm}]", value.text, other.text))
    }
}
