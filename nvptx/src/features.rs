//! What the output may use.

use ptx_opt_syntax::Module;

/// The instructions and operand forms that a module's `.version` and `.target` allow.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Features {
    /// `prmt` and `bfe`
    pub byte_and_field: bool,
    /// Loads and stores of up to 16 bytes in every state space.
    pub vectors: bool,
    /// `rcp.approx.ftz`
    pub reciprocal: bool,
    /// `ld.global.nc`
    pub read_only_loads: bool,
    /// `lop3`
    pub three_input_logic: bool,
    /// `shf`
    pub funnel_shift: bool,
    /// Not an instruction of PTX, but one that `ptxas` makes of an `add` and a `min`.
    pub add_and_minimum: bool,
    /// `dp4a`
    pub dot_product: bool,
    /// `_` among the results of an unpacking `mov`.
    pub sink_in_unpack: bool,
}

impl Features {
    pub fn of(module: &Module) -> Self {
        let from = |version, architecture| module.version >= version && module.architecture() >= architecture;
        Self {
            byte_and_field: from((2, 0), 20),
            vectors: from((2, 0), 20),
            reciprocal: from((2, 0), 20),
            read_only_loads: from((3, 1), 32),
            three_input_logic: from((4, 3), 50),
            funnel_shift: from((3, 1), 32),
            add_and_minimum: from((7, 8), 90),
            dot_product: from((5, 0), 61),
            sink_in_unpack: from((7, 1), 0),
        }
    }
}
