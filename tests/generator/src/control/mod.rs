//! Branches to anywhere, which make diamonds, loops and irreducible graphs.
//!
//! A label that other steps can reach is placed only between steps, so that no branch skips a temporary's write.

mod loops;
mod regions;
mod scopes;

use self::regions::Region;
use crate::kernel::Kernel;

#[derive(Default)]
pub struct Control {
    /// The labels that any branch may name are placed in the order of their numbers.
    placed: u32,
    /// One more than the highest of them that a branch names.
    named: u32,
    /// The labels that belong to one construct.
    private_labels: u32,
    /// The innermost last.
    regions: Vec<Region>,
    open_scopes: u32,
}

impl Kernel {
    pub fn control(&mut self) {
        match self.dice.below(32) {
            0..=4 => self.place_next_label(),
            5..=7 if self.control.placed > 0 => {
                let label = self.control.placed - 1 - self.dice.below(self.control.placed.min(3));
                let condition = if self.dice.one_in(2) { self.any_condition() } else { "1".into() };
                let again = self.may_go_round(&condition);
                self.line(format!("@{again} bra L{label};"));
            }
            5..=10 => {
                let (guard, label) = (self.any_condition(), self.later_label());
                self.line(format!("@{guard} bra {label};"));
            }
            11 => {
                let label = self.later_label();
                self.line(format!("bra {label};"));
                self.place_next_label();
            }
            12 => self.jump_table(),
            13..=15 => self.scope(),
            16 => self.skip_within_scope(),
            17..=20 => self.open_loop(),
            21..=27 if !self.control.regions.is_empty() => self.close_region(),
            _ => {
                let condition = self.any_condition();
                self.leave_unless(&condition);
            }
        }
    }

    pub fn finish_control(&mut self) {
        self.close_regions_above(0);
        self.close_scopes();
        while self.control.placed < self.control.named {
            self.place_next_label();
        }
    }

    pub fn new_label(&mut self) -> String {
        self.control.private_labels += 1;
        format!("B{}", self.control.private_labels)
    }

    fn jump_table(&mut self) {
        let (table, source, labels) =
            (self.new_label(), self.source(32), [self.later_label(), self.later_label()]);
        self.line(format!("{table}: .branchtargets {};", labels.join(", ")));
        let (index, guard) = (self.temporary(32, "and.b32", format!("{source}, 1")), self.guard_one_in(4));
        self.line(format!("{guard}brx.idx {index}, {table};"));
        self.place_next_label();
    }

    fn later_label(&mut self) -> String {
        let label = self.control.placed + self.dice.below(2);
        self.control.named = self.control.named.max(label + 1);
        format!("L{label}")
    }

    fn place_next_label(&mut self) {
        self.place(&format!("L{}", self.control.placed));
        self.control.placed += 1;
    }

    /// Labels stand in the outermost scope, where every branch can see them.
    fn place(&mut self, label: &str) {
        self.close_scopes();
        self.line(format!("{label}:"));
        if self.dice.one_in(8) {
            self.line(".pragma \"nounroll\";");
        }
    }
}
