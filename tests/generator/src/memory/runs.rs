//! Accesses that repeat or adjoin one another, and what keeps them from becoming one.

use super::buffers::{Pointer, REACH};
use super::vector;
use crate::kernel::Kernel;
use crate::operands::{braces, literal};
use crate::registers::Register;
use crate::sums::Formula;

/// What the accesses of a run have in common, but for the odd one.
#[derive(Clone)]
struct Run {
    pointer: Pointer,
    /// Gives each access an address of its own, from the number of its element.
    formula: Option<Formula>,
    is_store: bool,
    guard: String,
    modifiers: String,
    policy: String,
    kind: char,
    /// The bits of an element in memory, and of its register.
    bits: u32,
    width: u32,
}

impl Kernel {
    pub fn run_of_accesses(&mut self) {
        let run = self.new_run();
        let mut loaded = Vec::new();
        let (mut elements, mut guards) = (self.elements(&run), Vec::new());
        // As the lanes of a masked operation, which may all have one address.
        if self.dice.one_in(4) {
            guards.extend(elements.iter().map(|_| self.guard_one_in(1)));
            if self.dice.one_in(3) {
                elements = vec![(elements[0].0, 1); elements.len()];
            }
        }
        for (element, lanes) in elements {
            let mut member = if self.dice.one_in(10) { self.odd_member(&run) } else { run.clone() };
            member.guard = guards.pop().unwrap_or(member.guard);
            loaded.extend(self.access(&member, element, lanes).into_iter().zip(element..));
            if self.dice.one_in(6) {
                self.intrude(&run, element);
            }
        }
        loaded.sort_by_key(|&(_, element)| element);
        self.use_loaded(&loaded.into_iter().map(|(value, _)| value).collect::<Vec<_>>(), run.bits);
    }

    fn new_run(&mut self) -> Run {
        let (bits, is_store) = (self.dice.pick(&[32, 8, 16, 32, 64]), self.dice.one_in(3));
        let width = if self.dice.one_in(3) { self.width() } else { 16 }.max(bits);
        let pointer = self.pointer(bits / 8, is_store);
        let is_unbounded = pointer.is_global() && !pointer.is_read_only;
        let formula = (is_unbounded && self.dice.one_in(2)).then(|| self.formula(64, bits / 8));
        let (guard, modifiers) = (self.guard_one_in(4), self.modifiers(&pointer, is_store));
        let (policy, kind) = (self.policy(&modifiers), self.dice.pick(&['u', 's', 'b', 'u']));
        Run { pointer, formula, is_store, guard, modifiers, policy, kind, bits, width }
    }

    fn odd_member(&mut self, run: &Run) -> Run {
        let mut odd = run.clone();
        match self.dice.below(4) {
            0 => odd.guard = self.guard_one_in(2),
            1 => odd.kind = self.dice.pick(&['u', 's', 'b']),
            2 => odd.width = self.width().max(run.bits),
            _ => {
                odd.modifiers = self.modifiers(&run.pointer, run.is_store);
                odd.policy = self.policy(&odd.modifiers);
            }
        }
        odd
    }

    /// The first element and the lanes of each access. They mostly fill an aligned block, in some order.
    fn elements(&mut self, run: &Run) -> Vec<(u32, u32)> {
        let (bytes, within_reach) = (run.bits / 8, 8 * REACH / run.bits);
        let count = self.dice.pick(&[2, 4, 4, 2, 3, 8, 1]).min(within_reach);
        let any_start = self.dice.below(within_reach - count + 1);
        let start =
            if self.dice.one_in(4) { any_start } else { any_start - any_start % count.next_power_of_two() };
        let (mut accesses, mut element) = (Vec::new(), start);
        while element < start + count {
            let may_pair = element % 2 == 0 && 2 * bytes <= run.pointer.alignment && run.formula.is_none();
            let lanes = if may_pair && self.dice.one_in(5) { 2 } else { 1 };
            accesses.push((element, lanes));
            element += lanes;
        }
        while self.dice.one_in(4) {
            accesses.push((start + self.dice.below(count), 1));
        }
        if self.dice.one_in(2) {
            for last in 1..accesses.len() {
                accesses.swap(last, self.dice.below(last as u32 + 1) as usize);
            }
        }
        accesses
    }

    fn intrude(&mut self, run: &Run, element: u32) {
        match self.dice.below(8) {
            0..=3 => {
                // An access that touches the run, through the same address or one that may be equal.
                let (bits, is_store) = (self.dice.pick(&[run.bits, 8]), self.dice.one_in(2) || !run.is_store);
                let pointer = match self.dice.one_in(3) || run.pointer.is_read_only {
                    true => self.pointer(bits / 8, is_store),
                    false => run.pointer.clone(),
                };
                let byte = (self.near(element) * run.bits / 8 + self.dice.below(run.bits / 8)) % REACH;
                let (modifiers, guard) = (pointer.space.to_owned(), self.guard_one_in(4));
                let (formula, policy, width) = (None, String::new(), bits.max(16));
                let intruder =
                    Run { pointer, formula, is_store, guard, modifiers, policy, kind: 'u', bits, width };
                for value in self.access(&intruder, 8 * byte / bits, 1) {
                    self.keep(value);
                }
            }
            4 => self.fence(),
            5 => self.scope(),
            6 => self.comparison(),
            _ => self.straight_step(),
        }
    }

    /// Returns the registers that it loads.
    fn access(&mut self, run: &Run, element: u32, lanes: u32) -> Vec<Register> {
        let Run { guard, modifiers, policy, kind, bits, width, .. } = run;
        let (mut base, mut offset) = (run.pointer.base.clone(), i64::from(element * bits / 8));
        if let Some(formula) = &run.formula {
            (base, offset) = (self.evaluate(formula, element.into(), &base).to_string(), 0);
        } else if run.pointer.is_global() && base.starts_with('%') && self.dice.one_in(4) {
            let moved = self.dice.pick(&[offset, 16, -4, 1 << 20, (1 << 31) - 16]);
            (base, offset) =
                (self.temporary(64, "add.s64", format!("{base}, {moved}")).to_string(), offset - moved);
        }
        let typed = self.typed_register(run).filter(|_| lanes == 1);
        let ty = typed.map_or(format!("{}.{kind}{bits}", vector(lanes)), |(_, ty)| ty.into());

        if run.is_store {
            let values: Vec<String> = (0..lanes).map(|_| self.stored_value(run, lanes)).collect();
            let operand = match typed {
                Some((name, _)) => {
                    self.line(format!("mov.b{width} {name}, {};", values[0]));
                    name.to_owned()
                }
                None if lanes == 1 => values[0].clone(),
                None => braces(&values),
            };
            self.line(format!("{guard}st{modifiers}{ty} [{base}+{offset}], {operand}{policy};"));
            return Vec::new();
        }

        let results: Vec<Register> = (0..lanes).map(|_| self.loaded_register(run)).collect();
        if *width == 64 && run.pointer.is_global() && self.dice.one_in(4) {
            // The load overwrites its own address.
            self.line(format!("mov.u64 {}, {base};", results[0]));
            base = results[0].to_string();
        }
        let operands = format!("[{base}+{offset}]{policy}");
        self.line(match typed.map(|(name, _)| name) {
            Some(name) => {
                let default = if guard.is_empty() {
                    String::new()
                } else {
                    format!("mov.b{width} {name}, {}; ", results[0])
                };
                format!(
                    "{default}{guard}ld{modifiers}{ty} {name}, {operands}; mov.b{width} {}, {name};",
                    results[0]
                )
            }
            None => format!("{guard}ld{modifiers}{ty} {}, {operands};", braces(&results)),
        });
        results
    }

    /// Sometimes a register that is not just bits, with a type that it can be accessed as.
    fn typed_register(&mut self, run: &Run) -> Option<(&'static str, &'static str)> {
        let typed = match (run.bits, run.width) {
            (16, 16) => ("%half", ".b16"),
            (8, 32) => self.dice.pick(&[("%signed", ".u8"), ("%unsigned", ".s8"), ("%float", ".b8")]),
            (32, 32) => self.dice.pick(&[("%float", ".f32"), ("%float", ".b32"), ("%signed", ".u32")]),
            (64, 64) => ("%double", ".f64"),
            _ => return None,
        };
        self.dice.one_in(5).then_some(typed)
    }

    fn stored_value(&mut self, run: &Run, lanes: u32) -> String {
        if lanes == 1 && self.dice.one_in(4) {
            return literal(run.bits, self.constant(run.bits));
        }
        let value = self.source(run.width);
        if self.dice.one_in(3) {
            // This may overwrite what an earlier access of the run has stored.
            self.line(format!("xor.b{} {value}, {value}, 0x55;", run.width));
        }
        value.to_string()
    }

    /// A temporary, which holds a default if the load may not run.
    fn loaded_register(&mut self, run: &Run) -> Register {
        let (width, mnemonic) = (run.width, format!("mov.b{}", run.width));
        let register = if run.guard.is_empty() {
            self.new_temporary(width)
        } else {
            let default = match self.dice.below(8) {
                0..=3 => "0".into(),
                4..=6 => literal(width, self.constant(width)),
                _ => self.source(width).to_string(),
            };
            self.temporary(width, &mnemonic, default)
        };
        self.note_write(register, run.bits);
        register
    }

    fn use_loaded(&mut self, values: &[Register], bits: u32) {
        let sign = self.sign();
        match self.dice.below(4) {
            0 | 1 if bits < 32 => {
                values.chunks((self.dice.pick(&[32, 64]) / bits) as usize).for_each(|pieces| {
                    self.join_pieces(pieces, bits);
                    self.observe_latest();
                })
            }
            2 if bits < 64 => {
                let width = self.width().max(2 * bits);
                for value in values {
                    for _ in 0..=self.dice.below(2) {
                        let sign = self.sign_like(sign);
                        self.result(width, &format!("cvt.{sign}{width}.{sign}{bits}"), value);
                        self.observe_latest();
                    }
                }
            }
            _ => {
                for &value in values {
                    let kept = if self.dice.one_in(2) { self.keep(value) } else { value };
                    self.observe(kept);
                }
            }
        }
    }
}
