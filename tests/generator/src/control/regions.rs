//! Stretches of steps that run only if a condition holds. They nest, but other branches may enter them.

use super::loops::Loop;
use crate::comparisons::Comparison;
use crate::kernel::Kernel;

pub(super) enum Region {
    /// With the label that skips it.
    Then(String),
    Else(String),
    Loop(Loop),
}

impl Kernel {
    /// What comes next runs only if the comparison holds.
    pub fn require(&mut self, comparison: Comparison) {
        let condition = self.condition(comparison);
        self.leave_unless(&condition);
    }

    pub fn leave_unless(&mut self, condition: &str) {
        let fails = condition.strip_prefix('!').map_or(format!("!{condition}"), str::to_owned);
        if self.dice.one_in(6) {
            let leave = self.dice.pick(&["ret", "exit"]);
            return self.line(format!("@{fails} {leave};"));
        }
        let end = self.new_label();
        if self.dice.one_in(4) {
            let start = self.new_label();
            self.line(format!("@{condition} bra {start}; bra.uni {end}; {start}:"));
        } else {
            self.line(format!("@{fails} bra {end};"));
        }
        self.control.regions.push(Region::Then(end));
    }

    /// Ends the regions that have opened since there were this many.
    pub fn close_regions_above(&mut self, depth: usize) {
        while self.region_depth() > depth {
            self.close_region();
        }
    }

    pub fn region_depth(&self) -> usize {
        self.control.regions.len()
    }

    /// Ends the innermost region, or goes on to its other arm.
    pub(super) fn close_region(&mut self) {
        match self.control.regions.pop().expect("a region is open") {
            Region::Then(other_arm) if self.dice.one_in(3) => {
                let end = self.new_label();
                self.line(format!("bra.uni {end};"));
                self.place(&other_arm);
                self.control.regions.push(Region::Else(end));
                self.straight_step();
            }
            Region::Then(end) | Region::Else(end) => self.place(&end),
            Region::Loop(open) => self.close_loop(open),
        }
    }
}
