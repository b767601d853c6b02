//! The kernel being written: its text, its start and its end.

use crate::KERNEL_NAME;
use crate::comparisons::Comparison;
use crate::control::Control;
use crate::dice::Dice;
use crate::memory::VARIABLES;
use crate::opaque::HELPERS;
use crate::registers::{Register, Registers};

/// Where observed values start in the output, beyond the bytes that steps load and store.
const FIRST_OBSERVATION: u32 = 128;

pub struct Kernel {
    pub dice: Dice,
    pub control: Control,
    pub registers: Registers,
    /// The latest comparison, for later ones to repeat.
    pub compared: Option<Comparison>,
    /// Whether the target has `szext`, `bmsk`, `redux`, cache policies and 128-bit registers.
    pub is_recent: bool,
    launch_bounds: &'static str,
    body: String,
    /// One bit for each register of the pool: whether it is stored at the end.
    observed: u64,
    observations: u32,
}

impl Kernel {
    pub fn new(mut dice: Dice) -> Self {
        let is_recent = !dice.one_in(4);
        let launch_bounds = dice.pick(&[
            "",
            ".reqntid 128",
            ".reqntid 32, 4",
            ".maxntid 64",
            ".maxntid 16, 16",
            ".reqntid 33",
            ".reqntid 48",
        ]);
        let observed = dice.word() | if dice.one_in(2) { dice.word() } else { 0 };
        let (control, registers, compared, body, observations) = Default::default();
        let mut kernel = Self {
            dice,
            control,
            registers,
            compared,
            is_recent,
            launch_bounds,
            body,
            observed,
            observations,
        };
        kernel.line(".reg .b8 %c<4>; .reg .b32 %trips; .reg .b64 %in, %out, %loose; .local .align 16 .b8 scratch[64], hidden[4];");
        kernel.line(
            ".reg .f16 %half; .reg .f32 %float; .reg .f64 %double; .reg .u32 %unsigned; .reg .s32 %signed;",
        );
        if is_recent {
            kernel.line(".reg .b128 %quad;");
        }
        kernel.line("ld.param.u64 %in, [input]; ld.param.u64 %out, [output]; ld.param.u64 %loose, [loose]; mov.u32 %trips, 0;");
        for register in [16, 32, 64].into_iter().flat_map(Register::pool) {
            kernel.initialize(register);
        }
        for (offset, first) in (0..64).step_by(16).zip(0..) {
            kernel.line(format!("st.local.v2.b64 [scratch+{offset}], {{%rd{first}, %rd{}}};", first + 1));
        }
        for (predicate, tested) in Register::pool(1).zip(Register::pool(32)) {
            let bit = kernel.temporary(32, "and.b32", format!("{tested}, 1"));
            kernel.line(format!("setp.eq.u32 {predicate}, {bit}, 0;"));
        }
        kernel
    }

    pub fn finish(mut self) -> String {
        // The latest results are the likeliest to have been miscompiled unseen.
        let latest: Vec<Register> = self.registers.latest().take(2).collect();
        for (position, register) in [1, 16, 32, 64].into_iter().flat_map(Register::pool).enumerate() {
            if self.observed >> position & 1 == 1 || latest.contains(&register) {
                self.observe(register);
            }
        }
        let target =
            if self.is_recent { ".version 8.3\n.target sm_90" } else { ".version 6.5\n.target sm_75" };
        format!(
            "{target}\n.address_size 64\n\n{VARIABLES}\n{HELPERS}\n\
             .visible .entry {KERNEL_NAME}(.param .u64 .ptr .global .align 16 input, \
             .param .u64 .ptr .global .align 16 output,\n    .param .u64 .ptr .global .align 4 loose, \
             .param .align 16 .b8 scalars[64])\n{}\n{{\n    {}\n{}    ret;\n}}\n",
            self.launch_bounds,
            self.registers.declarations(),
            self.body
        )
    }

    /// Stores a value where nothing overwrites it, so that a wrong one shows.
    pub fn observe(&mut self, register: Register) {
        self.observe_under("", register);
    }

    /// The guard has its `@` and a space. A predicate can have none.
    pub fn observe_under(&mut self, guard: &str, register: Register) {
        let address = format!("[%out+{}]", FIRST_OBSERVATION + 8 * self.observations);
        self.observations += 1;
        self.line(match register.width {
            1 => format!("@{register} st.global.u8 {address}, 1;"),
            width => format!("{guard}st.global.b{width} {address}, {register};"),
        });
    }

    pub fn observe_latest(&mut self) {
        let latest = self.registers.latest().next().expect("every register has been given a value");
        self.observe(latest);
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.body.extend(["    ", text.as_ref(), "\n"]);
    }

    /// Writes an instruction, sometimes under a guard.
    pub fn instruction(&mut self, text: impl AsRef<str>) {
        let guard = self.guard_one_in(10);
        self.line(format!("{guard}{};", text.as_ref()));
    }

    /// Nothing, or a guard and a space.
    pub fn guard_one_in(&mut self, odds: u32) -> String {
        if self.dice.one_in(odds) { format!("@{} ", self.predicate()) } else { String::new() }
    }
}
