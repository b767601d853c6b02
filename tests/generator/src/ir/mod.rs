//! Makes integer kernels in LLVM IR that end and do nothing undefined.

mod control;
mod freezes;
mod masked;
mod memory;
mod operations;
mod values;

use self::values::{Type, Value};
use crate::dice::Dice;
use crate::{KERNEL_NAME, Step};

/// The size of the buffer that the kernel's one parameter points to. It is aligned to 16.
pub const BUFFER_BYTES: u32 = 2048;

/// The part of the buffer that steps read and write. Results go after it.
const WORK_BYTES: u32 = 512;

/// Starts the comments that [`Program::traced`] turns into code.
const TRACE: &str = ";trace ";

pub struct Program {
    pub ir: String,
    /// How many bytes of the buffer may be read whatever the masks say.
    pub dereferenceable: u32,
}

impl Program {
    /// For any machine. It also sets each byte that it accesses in a second buffer, and each that it writes in a
    /// third. They follow the first.
    pub fn traced(&self) -> String {
        self.ir.replace(TRACE, "").replace("ptx_kernel ", "")
    }
}

struct Builder {
    dice: Dice,
    body: String,
    /// The `alloca`s, which belong in the first block.
    slots: String,
    helpers: String,
    /// Those that dominate the end of the body.
    values: Vec<Value>,
    names: u32,
    block: String,
    depth: u32,
    next_result: u32,
    /// Whether masked operations take their alignment as an operand, as before LLVM 22.
    has_old_signatures: bool,
}

pub fn program(steps: &[Step]) -> Program {
    let (first, rest) = steps.split_first().unwrap_or((&[0; 16], &[]));
    let mut dice = Dice::new(*first);
    let (has_old_signatures, dereferenceable) = (dice.one_in(2), dice.pick(&[0, 512, 256, 252, 128, 63, 16]));
    let mut builder = Builder {
        dice,
        body: String::new(),
        slots: String::new(),
        helpers: String::new(),
        values: Vec::new(),
        names: 0,
        block: "entry".into(),
        depth: 0,
        next_result: WORK_BYTES,
        has_old_signatures,
    };
    for &step in rest {
        builder.dice = Dice::new(step);
        builder.step();
    }
    let attribute =
        if dereferenceable > 0 { format!(" dereferenceable({dereferenceable})") } else { "".into() };
    let Builder { helpers, slots, body, .. } = builder;
    let head = format!("define ptx_kernel void @{KERNEL_NAME}(ptr align 16{attribute} %buffer)");
    Program { ir: format!("{helpers}{head} {{\nentry:\n{slots}{body}  ret void\n}}\n"), dereferenceable }
}

impl Builder {
    fn step(&mut self) {
        let result = match self.dice.below(if self.depth < 2 { 32 } else { 28 }) {
            0..=2 => self.arithmetic(),
            3 => self.frozen(),
            4..=5 => self.flagged(),
            6..=8 => self.intrinsic(),
            9 => self.choice(),
            10..=11 => self.cast(),
            12..=13 => self.lanes(),
            14 => self.call(),
            15 => self.promised(),
            16 => self.through_memory(),
            17 => return self.block_operation(),
            18..=19 => return self.plain_store(),
            20..=24 => self.masked_load(),
            25..=27 => return self.masked_store(),
            28..=29 => self.branches(),
            _ => self.counted_loop(),
        };
        if !self.dice.one_in(4) {
            self.observe(&result);
        }
        self.values.push(result);
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.body += &format!("  {}\n", text.as_ref());
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// Returns the name of its result.
    fn named(&mut self, instruction: impl AsRef<str>) -> String {
        let name = self.fresh("%v");
        self.line(format!("{name} = {}", instruction.as_ref()));
        name
    }

    fn define(&mut self, ty: Type, instruction: impl AsRef<str>) -> Value {
        Value { ty, text: self.named(instruction) }
    }
}
