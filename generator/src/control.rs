//! Branches to anywhere, which make diamonds, loops and irreducible graphs, and scopes that shadow names.

use crate::kernel::Kernel;

/// How many backward branches one run may take in all.
const MAX_TRIPS: u32 = 12;
const MAX_SCOPES: u32 = 3;

#[derive(Default)]
pub struct Control {
    /// Labels are placed in the order of their numbers.
    placed: u32,
    /// One more than the highest label that a branch names.
    named: u32,
    open_scopes: u32,
    tables: u32,
}

impl Kernel {
    pub fn control(&mut self) {
        match self.dice.below(16) {
            0..=4 => self.place_label(),
            5..=8 if self.control.placed > 0 => {
                let label = self.control.placed - 1 - self.dice.below(self.control.placed.min(3));
                let condition = if self.dice.one_in(2) { self.predicate() } else { "1".into() };
                self.line(format!(
                    "add.u32 %trips, %trips, 1; setp.lt.and.u32 %again, %trips, {MAX_TRIPS}, {condition};"
                ));
                self.line(format!("@%again bra L{label};"));
            }
            5..=10 => {
                let (guard, label) = (self.predicate(), self.later_label());
                self.line(format!("@{guard} bra L{label};"));
            }
            11 => {
                let label = self.later_label();
                self.line(format!("bra L{label};"));
                self.place_label();
            }
            12 => {
                let (table, index, labels) =
                    (self.control.tables, self.source(32), [self.later_label(), self.later_label()]);
                self.control.tables += 1;
                self.line(format!("T{table}: .branchtargets L{}, L{};", labels[0], labels[1]));
                self.line(format!("and.b32 %index, {index}, 1; brx.idx %index, T{table};"));
                self.place_label();
            }
            13 if self.control.open_scopes > 0 => self.close_scope(),
            _ if self.control.open_scopes < MAX_SCOPES => self.open_scope(),
            _ => self.close_scope(),
        }
    }

    pub fn finish_control(&mut self) {
        self.close_scopes();
        while self.control.placed < self.control.named {
            self.place_label();
        }
    }

    fn later_label(&mut self) -> u32 {
        let label = self.control.placed + self.dice.below(2);
        self.control.named = self.control.named.max(label + 1);
        label
    }

    /// Labels stand in the outermost scope, where every branch can see them.
    fn place_label(&mut self) {
        self.close_scopes();
        self.line(format!("L{}:", self.control.placed));
        self.control.placed += 1;
    }

    /// The outer register stays visible until the declaration.
    fn open_scope(&mut self) {
        self.control.open_scopes += 1;
        self.line("{");
        if self.dice.one_in(2) {
            self.mask();
        }
        let width = self.width();
        let shadowed = self.source(width);
        self.line(format!(".reg .b{width} {shadowed};"));
        self.initialize(shadowed);
    }

    fn close_scope(&mut self) {
        self.control.open_scopes -= 1;
        self.line("}");
    }

    fn close_scopes(&mut self) {
        while self.control.open_scopes > 0 {
            self.close_scope();
        }
    }
}
