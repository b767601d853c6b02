//! Branches, loops and calls.

use super::{Builder, Type, Value};

impl Builder {
    pub(super) fn start_block(&mut self, label: &str) {
        self.body += &format!("{label}:\n");
        self.block = label.to_owned();
    }

    /// A few steps, of whose values only the one returned may be used after them.
    fn region(&mut self, ty: Type) -> Value {
        let outer = self.values.len();
        self.depth += 1;
        (0..self.dice.below(3)).for_each(|_| self.step());
        let result = self.operand(ty);
        self.depth -= 1;
        self.values.truncate(outer);
        result
    }

    pub(super) fn branches(&mut self) -> Value {
        let (ty, join) = (self.ty(), self.fresh("join"));
        let arms = Vec::from_iter((0..1 + self.dice.below(3)).map(|_| self.fresh("arm")));
        let mut incoming = vec![format!("[{}, %{}]", self.operand(ty).text, self.block)];
        if let [arm] = &arms[..] {
            let condition = self.condition(0);
            self.line(format!("br {condition}, label %{arm}, label %{join}"));
        } else {
            let selector_type = Type::scalar(self.bits().max(4));
            let (small, first) = (self.below(selector_type, 8), self.dice.pick(&[0, !2]));
            let selector = self.binary("add", &small, &selector_type.splat(first));
            let cases = (0..6).zip(arms.iter().cycle());
            let cases = cases
                .map(|(at, arm)| format!("{}, label %{arm}", selector_type.splat(first.wrapping_add(at))));
            self.line(format!("switch {selector}, label %{join} [{}]", Vec::from_iter(cases).join(" ")));
        }
        for arm in &arms {
            self.start_block(arm);
            let value = self.region(ty);
            incoming.push(format!("[{}, %{}]", value.text, self.block));
            self.line(format!("br label %{join}"));
        }
        self.start_block(&join);
        self.define(ty, format!("phi {ty} {}", incoming.join(", ")))
    }

    /// Its two values change places on each trip, and the exit sees them as they were before.
    pub(super) fn counted_loop(&mut self) -> Value {
        let (ty, word) = (self.ty(), Type::scalar(32));
        let ([first, second], limit) = ([(); 2].map(|()| self.operand(ty).text), self.below(word, 4));
        let [head, latch, exit, a, b, new, next] =
            ["head", "latch", "exit", "%a", "%b", "%new", "%next"].map(|stem| self.fresh(stem));
        let before = self.block.clone();
        self.line(format!("br label %{head}"));
        self.start_block(&head);
        self.line(format!("{a} = phi {ty} [{first}, %{before}], [{new}, %{latch}]"));
        self.line(format!("{b} = phi {ty} [{second}, %{before}], [{a}, %{latch}]"));
        let counter = self.define(word, format!("phi i32 [0, %{before}], [{next}, %{latch}]"));
        self.values.extend([counter.clone(), Value { ty, text: a }, Value { ty, text: b.clone() }]);
        let (term, op) = (self.region(ty), self.dice.pick(&["add", "xor", "and", "mul"]));
        self.line(format!("br label %{latch}"));
        self.start_block(&latch);
        self.line(format!("{new} = {op} {term}, {b}"));
        self.line(format!("{next} = add nuw nsw {counter}, 1"));
        let goes_on = self.compare("slt", &counter, &limit);
        self.line(format!("br {goes_on}, label %{head}, label %{exit}"));
        self.start_block(&exit);
        Value { ty, text: b }
    }

    pub(super) fn call(&mut self) -> Value {
        let (ty, name, attribute) =
            (self.ty(), self.fresh("@helper"), self.dice.pick(&["", "zeroext", "signext"]));
        let (a, b, attribute) =
            (self.operand(ty), self.operand(ty), if ty.lanes == 0 { attribute } else { "" });
        let pair = format!("{{i8, {ty}}}");
        self.helpers += &format!(
            "define internal {attribute} {ty} {name}({ty} {attribute} %a, {pair} %pair) nofree {{\n  \
             %b = extractvalue {pair} %pair, 1\n  %d = sub {ty} %a, %b\n  ret {ty} %d\n}}\n"
        );
        let packed = self.named(format!("insertvalue {pair} zeroinitializer, {b}, 1"));
        self.define(ty, format!("call {attribute} {ty} {name}({ty} {attribute} {}, {pair} {packed})", a.text))
    }
}
