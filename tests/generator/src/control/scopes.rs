//! Scopes that shadow registers, variables and labels.

use crate::kernel::Kernel;

const MAX_SCOPES: u32 = 3;

impl Kernel {
    /// Opens or closes a scope.
    pub fn scope(&mut self) {
        match self.control.open_scopes {
            MAX_SCOPES => self.close_scope(),
            1.. if self.dice.one_in(2) => self.close_scope(),
            _ => self.open_scope(),
        }
    }

    /// A branch to a label that other scopes have too, as inline assembly writes it.
    pub(super) fn skip_within_scope(&mut self) {
        let condition = self.any_condition();
        self.line(format!("{{ @{condition} bra SKIP;"));
        self.straight_step();
        self.line("SKIP: }");
    }

    /// The outer name stays visible until the declaration.
    fn open_scope(&mut self) {
        self.control.open_scopes += 1;
        self.line("{");
        if self.dice.one_in(2) {
            self.mask();
        }
        if self.dice.one_in(4) {
            return self.line(".shared .align 16 .b8 tile[64];");
        }
        let shadowed = self.any_source();
        self.line(format!(".reg .b{} {shadowed};", shadowed.width));
        self.initialize(shadowed);
    }

    fn close_scope(&mut self) {
        self.control.open_scopes -= 1;
        self.line("}");
    }

    pub(super) fn close_scopes(&mut self) {
        while self.control.open_scopes > 0 {
            self.close_scope();
        }
    }
}
