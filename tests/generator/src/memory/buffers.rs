//! The memory that a kernel has, and the ways to point into it.

use crate::comparisons::Comparison;
use crate::kernel::Kernel;
use crate::operands::{braces, ones};
use crate::registers::Register;

pub const VARIABLES: &str = "\
.shared .align 16 .b8 tile[64];
.shared .align 8 .b8 strip[64];
.visible .global .align 16 .b8 table[64];
.visible .const .align 16 .b8 constants[64];
";

/// The bytes that accesses use from a pointer on: half a buffer, and so few that they alias.
pub const REACH: u32 = 32;

/// The widest access.
const MAX_BYTES: u32 = 16;

#[derive(Clone)]
pub struct Pointer {
    /// Empty for a generic address.
    pub space: &'static str,
    /// A register or a variable.
    pub base: String,
    /// What it is sure to be a multiple of, whether or not that shows.
    pub alignment: u32,
    pub is_read_only: bool,
}

impl Pointer {
    pub fn is_global(&self) -> bool {
        self.space == ".global"
    }
}

impl Kernel {
    /// The start of a buffer that allows accesses of this size.
    pub fn buffer(&mut self, bytes: u32, is_written: bool) -> Pointer {
        let (space, base, alignment) = match self.dice.below(if is_written { 12 } else { 16 }) {
            3..=5 => (".global", "%out", 16),
            6 | 7 => (".shared", "tile", 16),
            8 => (".local", "scratch", 16),
            9 if bytes <= 8 => (".shared", "strip", 8),
            10 if bytes <= 4 => (".global", "%loose", 4),
            11 => ("", "%out", 16),
            12 | 13 => (".global", "table", 16),
            14 => (".const", "constants", 16),
            15 => (".param", "scalars", 16),
            _ => (".global", "%in", 16),
        };
        let is_read_only = matches!(base, "table" | "constants" | "scalars");
        Pointer { space, base: base.into(), alignment, is_read_only }
    }

    /// A buffer, or a register that points into its first half.
    pub fn pointer(&mut self, bytes: u32, is_written: bool) -> Pointer {
        let buffer = self.buffer(bytes, is_written);
        if buffer.space == ".param" || !self.dice.one_in(2) {
            return buffer;
        }
        let is_generic = matches!(buffer.space, ".shared" | ".local") && self.dice.one_in(3);
        let width = if buffer.space == ".shared" && !is_generic { self.dice.pick(&[32, 64]) } else { 64 };
        let mut address = self.temporary(width, &format!("mov.u{width}"), &buffer.base);
        if is_generic {
            address = self.temporary(64, &format!("cvta{}.u64", buffer.space), address);
        }
        let mut pointer = Pointer { space: if is_generic { "" } else { buffer.space }, ..buffer };
        let source = self.source(32);
        let index = (!self.dice.one_in(4)).then(|| {
            pointer.alignment =
                self.dice.pick(&[16, bytes, 16, 2 * bytes, 8]).clamp(bytes, pointer.alignment);
            self.index(source, pointer.alignment)
        });
        if let Some(index) = index {
            let offset = if width == 64 { self.convert(index, 'u', 64) } else { index };
            address = self.temporary(width, &format!("add.s{width}"), format!("{address}, {offset}"));
        }
        pointer.base = address.to_string();
        if let Some(index) = index.filter(|_| self.dice.one_in(2)) {
            self.show_alignment(&pointer, index, buffer.alignment);
        }
        pointer
    }

    /// A multiple of `alignment` within reach. A trip through memory hides that it is one.
    fn index(&mut self, source: Register, alignment: u32) -> Register {
        let index = self.temporary(32, "and.b32", format!("{source}, {}", REACH - alignment));
        if !self.dice.one_in(3) {
            return index;
        }
        self.line(format!("st.local.b32 [hidden], {index};"));
        self.temporary(32, "ld.local.b32", "[hidden]")
    }

    /// A load as wide as the pointer's alignment, or a wider one that runs only if the index allows it.
    fn show_alignment(&mut self, pointer: &Pointer, index: Register, of_buffer: u32) {
        let bytes = self.dice.pick(&[pointer.alignment, of_buffer]);
        let guard = if bytes > pointer.alignment {
            let low = self.temporary(32, "and.b32", format!("{index}, {}", bytes - 1));
            format!("@{} ", self.condition(Comparison { test: "eq", sign: 'u', a: low, b: "0".into() }))
        } else {
            self.guard_one_in(4)
        };
        let (ty, results) = match bytes {
            MAX_BYTES => ("v2.b64".into(), self.destinations(64, 64, 2)),
            _ => (format!("b{}", 8 * bytes), self.destinations(64, 8 * bytes, 1)),
        };
        let Pointer { space, base, .. } = pointer;
        self.line(format!("{guard}ld{space}.{ty} {}, [{base}];", braces(&results)));
        let low_bits = ones(self.near(bytes.ilog2()));
        self.result(32, "and.b32", format!("{index}, {low_bits}"));
    }

    /// The state space, and any words about caches and ordering.
    pub fn modifiers(&mut self, pointer: &Pointer, is_store: bool) -> String {
        let space = pointer.space;
        let is_visible = !pointer.is_read_only && matches!(space, ".global" | ".shared");
        match self.dice.below(16) {
            8.. if pointer.is_global() && pointer.is_read_only => {
                format!("{space}{}.nc", self.dice.pick(&["", "", ".cg"]))
            }
            12 if is_visible => format!(".volatile{space}"),
            13 if is_visible => {
                let order = self.dice.pick(&["relaxed", if is_store { "release" } else { "acquire" }]);
                format!(".{order}.gpu{space}")
            }
            14 if pointer.is_global() => {
                format!("{space}.{}", self.dice.pick(&["cg", "cs", if is_store { "wt" } else { "cv" }]))
            }
            15 if pointer.is_global() && self.is_recent => {
                format!(
                    "{space}{}",
                    self.dice.pick(&[".L2::cache_hint", ".L1::evict_last", ".L2::cache_hint"])
                )
            }
            _ => space.into(),
        }
    }

    /// The last operand that an access with these modifiers needs, with its comma.
    pub fn policy(&mut self, modifiers: &str) -> String {
        match modifiers.ends_with("cache_hint") {
            true if self.dice.one_in(2) => format!(", {}", self.source(64)),
            true => ", 0x12f0000000000000".into(),
            false => String::new(),
        }
    }
}
