//! What the instructions that are not modelled do with their operands.

use super::modifiers::Modifiers;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Roles {
    pub writes: Writes,
    pub control: Control,
    pub float: Option<FloatRole>,
    pub is_approximate: bool,
    /// Whether `ptxas` moves no access across it.
    pub is_barrier: bool,
    pub traps: bool,
    /// Whether `ptxas` deletes it once nothing reads its results.
    pub is_removable: bool,
    /// Whether the registers in its `{vectors}` stay in use after it has returned.
    pub is_asynchronous: bool,
}

/// Which operands are written. All others are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writes {
    Nothing,
    First,
    /// Those before the first `[address]`; without one, like `Perhaps`.
    BeforeAddress,
    /// A call's list of results, if it starts with one.
    Results,
    /// Every register is read, and perhaps written.
    Perhaps,
}

/// Where control goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Next,
    Branch,
    IndexedBranch,
    Return,
    Exit,
    /// Loses the carry.
    Call,
    /// May use the carry, return, or jump to any label that it names.
    Unknown,
}

/// How float arithmetic, which has no effects, takes part when `ptxas` fuses a multiplication and an addition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatRole {
    /// It ends in a multiplication that may be fused.
    Product,
    /// It may absorb one.
    Sum,
    /// `ptxas` can fuse through it.
    Transparent,
    Other,
}

impl Roles {
    const UNKNOWN: Self = Self {
        writes: Writes::Perhaps,
        control: Control::Unknown,
        float: None,
        is_approximate: false,
        is_barrier: false,
        traps: false,
        is_removable: false,
        is_asynchronous: true,
    };

    /// It goes on to the next instruction, and is done with its registers by then.
    pub(crate) fn plain(writes: Writes) -> Self {
        Self { writes, control: Control::Next, is_asynchronous: false, ..Self::UNKNOWN }
    }

    pub(super) fn of(mnemonic: &str) -> Self {
        let (opcode, modifiers) = Modifiers::split(mnemonic);
        let has = |name: &str| modifiers.any(|word| word == name);
        let plain = Self::plain;
        let removable = |writes| Self { is_removable: true, ..plain(writes) };
        let transfer = |control| Self { control, ..plain(Writes::Nothing) };
        if let Some(role) = float_role(opcode, &modifiers) {
            return Self {
                float: Some(role),
                is_approximate: has("approx") || has("full"),
                ..plain(Writes::First)
            };
        }
        match opcode {
            "bra" => transfer(Control::Branch),
            "brx" => transfer(Control::IndexedBranch),
            "ret" => transfer(Control::Return),
            "exit" => transfer(Control::Exit),
            "call" => Self { control: Control::Call, ..plain(Writes::Results) },

            "wgmma" | "tcgen05" if has("mma_async") || has("ld") || has("st") => {
                Self { is_asynchronous: true, ..plain(Writes::Perhaps) }
            }
            "bar" | "barrier" if has("red") => Self { is_barrier: true, ..plain(Writes::First) },
            "bar" | "barrier" | "membar" => Self { is_barrier: true, ..plain(Writes::Nothing) },
            // The other fences can assemble to nothing.
            "fence" => Self { is_barrier: has("sc") || has("acq_rel"), ..plain(Writes::Nothing) },
            "wmma" if has("store") => plain(Writes::Nothing),

            "shfl" | "vote" | "match" | "redux" | "activemask" | "mma" | "wmma" | "movmatrix"
            | "isspacep" | "mapa" | "getctarank" | "createpolicy" | "istypep" | "alloca" | "stacksave" => {
                removable(Writes::First)
            }
            "ldmatrix" | "tex" | "tld4" | "txq" | "suld" | "suq" => removable(Writes::BeforeAddress),

            "atom" | "red" | "stmatrix" | "mbarrier" | "multimem" | "cp" | "st" | "prefetch"
            | "prefetchu" | "applypriority" | "discard" | "tensormap" | "tcgen05" | "sust" | "sured" => {
                plain(Writes::BeforeAddress)
            }

            "trap" => Self { traps: true, ..plain(Writes::Nothing) },
            "nanosleep" | "brkpt" | "pmevent" | "griddepcontrol" | "setmaxnreg" | "stackrestore"
            | "wgmma" => plain(Writes::Nothing),

            // These can write part of a register, or write it in only some threads.
            "elect" | "clusterlaunchcontrol" => plain(Writes::Perhaps),
            _ if is_video(opcode) => removable(Writes::Perhaps),

            _ => Self::UNKNOWN,
        }
    }
}

fn is_video(opcode: &str) -> bool {
    let scalar = opcode.trim_end_matches(['2', '4']);
    matches!(
        scalar,
        "vadd" | "vsub" | "vabsdiff" | "vavrg" | "vmin" | "vmax" | "vshl" | "vshr" | "vmad" | "vset"
    )
}

fn float_role(opcode: &str, modifiers: &Modifiers) -> Option<FloatRole> {
    const FLOAT_TYPES: [&str; 10] =
        ["f16", "bf16", "tf32", "f32", "f64", "e4m3", "e5m2", "e2m", "e3m2", "ue8m0"];
    if !modifiers.any(|word| FLOAT_TYPES.iter().any(|name| word.starts_with(name))) {
        return None;
    }
    let is_rounded =
        modifiers.any(|word| matches!(word, "rn" | "rz" | "rm" | "rp" | "rni" | "rzi" | "rmi" | "rpi"));
    Some(match opcode {
        "add" | "sub" if !is_rounded => FloatRole::Sum,
        // The approximations expand to sequences that end in a scaling or a product.
        "mul" | "div" | "rcp" | "sqrt" | "rsqrt" | "lg2" | "ex2" if !is_rounded => FloatRole::Product,
        "neg" | "abs" | "cvt" if !is_rounded => FloatRole::Transparent,
        "add" | "sub" | "mul" | "div" | "rcp" | "sqrt" | "cvt" | "fma" | "mad" | "min" | "max" | "sin"
        | "cos" | "tanh" | "copysign" | "testp" | "set" | "setp" | "slct" => FloatRole::Other,
        _ => return None,
    })
}
