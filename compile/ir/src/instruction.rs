//! Instructions, which are those of LLVM IR. The masked intrinsics are instructions too.

use smallvec::SmallVec;

use crate::names::{index, named};
use crate::{Attachment, AttributeSet, Attributes, Block, Constant, Node, Span, Type};

index!(
    /// An instruction of a body.
    Inst
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Parameter(u32),
    Result(Inst),
    Constant(Constant),
}

impl Value {
    pub fn as_constant(self) -> Option<Constant> {
        if let Self::Constant(constant) = self { Some(constant) } else { None }
    }
}

impl From<Constant> for Value {
    fn from(constant: Constant) -> Self {
        Self::Constant(constant)
    }
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
    pub operands: SmallVec<[Value; 3]>,
    /// Where a terminator may go, the default of a switch first; or where each operand of a phi comes from.
    pub blocks: Vec<Block>,
    pub attachments: Vec<Attachment>,
    pub(crate) location: Option<Node>,
    pub span: Span,
}

/// Operands are in the order in which LLVM IR writes them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Integer(IntegerOp),
    Float(FloatOp),
    Negate,
    Cast(Cast),
    Compare(Predicate),
    CompareFloats(FloatPredicate),
    Select,
    Freeze,
    Phi,
    ExtractElement,
    InsertElement,
    /// Where each lane comes from, unless it is poison.
    Shuffle(Vec<Option<u32>>),
    ExtractValue(Vec<u32>),
    InsertValue(Vec<u32>),
    /// Its operand is the number of elements.
    Allocate {
        element: Type,
        alignment: Option<u64>,
    },
    /// `getelementptr` over this type.
    Offset(Type),
    Load(Access),
    Store(Access),
    /// With its alignment. A load has a pointer, a mask and a passthrough; a store a value, a pointer and a mask.
    Masked(Masked, u64),
    /// `atomicrmw`
    Update(Update, Access),
    /// With the ordering if it fails.
    CompareExchange(Access, Ordering),
    Fence(Access),
    /// The arguments, then the callee unless that is assembly.
    Call(Box<Call>),
    Return,
    /// With a condition, it takes its first block if that holds.
    Branch,
    /// The value, then one constant for each block but the first.
    Switch,
    Unreachable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// `None` for that of the type.
    pub alignment: Option<u64>,
    pub ordering: Option<Ordering>,
    pub scope: Scope,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Call {
    pub convention: Option<String>,
    /// How many parameters a variadic callee has before its `...`.
    pub fixed_parameters: Option<usize>,
    pub attributes: AttributeSet,
    pub result: Attributes,
    /// One for each.
    pub arguments: Vec<Attributes>,
    pub assembly: Option<Assembly>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Assembly {
    pub text: Vec<u8>,
    pub constraints: String,
    pub has_side_effects: bool,
}

named!(IntegerOp {
    Add = "add", Sub = "sub", Mul = "mul", UDiv = "udiv", SDiv = "sdiv", URem = "urem", SRem = "srem",
    Shl = "shl", LShr = "lshr", AShr = "ashr", And = "and", Or = "or", Xor = "xor",
});

named!(FloatOp { Add = "fadd", Sub = "fsub", Mul = "fmul", Div = "fdiv", Rem = "frem" });

named!(Cast {
    Truncate = "trunc", ZeroExtend = "zext", SignExtend = "sext", NarrowFloat = "fptrunc", WidenFloat = "fpext",
    ToUnsigned = "fptoui", ToSigned = "fptosi", FromUnsigned = "uitofp", FromSigned = "sitofp",
    FromPointer = "ptrtoint", ToPointer = "inttoptr", Bits = "bitcast", Space = "addrspacecast",
});

named!(
    /// In the order of their numbers in MLIR.
    Predicate {
        Eq = "eq", Ne = "ne", Slt = "slt", Sle = "sle", Sgt = "sgt", Sge = "sge",
        Ult = "ult", Ule = "ule", Ugt = "ugt", Uge = "uge",
    }
);

named!(
    /// In the order of their numbers in MLIR.
    FloatPredicate {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one", Ord = "ord",
        Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule", Une = "une", Uno = "uno", True = "true",
    }
);

named!(Masked { Load = "load", Store = "store", Gather = "gather", Scatter = "scatter" });

named!(
    /// In the order of their numbers in MLIR.
    Update {
        Exchange = "xchg", Add = "add", Sub = "sub", And = "and", Nand = "nand", Or = "or", Xor = "xor",
        Max = "max", Min = "min", UMax = "umax", UMin = "umin", FAdd = "fadd", FSub = "fsub", FMax = "fmax",
        FMin = "fmin", Increment = "uinc_wrap", Decrement = "udec_wrap", SubIfNoWrap = "usub_cond",
        SubSaturating = "usub_sat", FMaximum = "fmaximum", FMinimum = "fminimum",
    }
);

named!(Ordering {
    Unordered = "unordered", Monotonic = "monotonic", Acquire = "acquire", Release = "release",
    AcquireRelease = "acq_rel", Sequential = "seq_cst",
});

/// Which threads an atomic access synchronizes with. [`Module::scope`](crate::Module::scope) finds one by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    System,
    Device,
    Cluster,
    Block,
    Thread,
    /// One that means nothing to NVPTX, by its position among the module's.
    Other(usize),
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        const INBOUNDS = 1;
        const NUSW = 1 << 1;
        const NUW = 1 << 2;
        const NSW = 1 << 3;
        const EXACT = 1 << 4;
        const DISJOINT = 1 << 5;
        const NNEG = 1 << 6;
        const SAMESIGN = 1 << 7;
        const REASSOC = 1 << 8;
        const NNAN = 1 << 9;
        const NINF = 1 << 10;
        const NSZ = 1 << 11;
        const ARCP = 1 << 12;
        const CONTRACT = 1 << 13;
        const AFN = 1 << 14;
        const WEAK = 1 << 15;
        const VOLATILE = 1 << 16;
        const FAST = 0x7f << 8;
    }
}

impl Flags {
    pub(crate) fn named(word: &str) -> Option<Self> {
        Some(match word {
            "inbounds" => Self::INBOUNDS,
            "nusw" => Self::NUSW,
            "nuw" => Self::NUW,
            "nsw" => Self::NSW,
            "exact" => Self::EXACT,
            "disjoint" => Self::DISJOINT,
            "nneg" => Self::NNEG,
            "samesign" => Self::SAMESIGN,
            "reassoc" => Self::REASSOC,
            "nnan" => Self::NNAN,
            "ninf" => Self::NINF,
            "nsz" => Self::NSZ,
            "arcp" => Self::ARCP,
            "contract" => Self::CONTRACT,
            "afn" => Self::AFN,
            "weak" => Self::WEAK,
            "volatile" => Self::VOLATILE,
            "fast" => Self::FAST,
            _ => return None,
        })
    }

    pub(crate) fn words(self) -> impl Iterator<Item = String> {
        self.iter_names().map(|(name, _)| name.to_lowercase())
    }
}

impl Access {
    pub const PLAIN: Self = Self { alignment: None, ordering: None, scope: Scope::System };
}

impl Predicate {
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Slt | Self::Sle | Self::Sgt | Self::Sge)
    }

    /// The one that holds exactly when this does not.
    pub fn inverse(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Ult => Self::Uge,
            Self::Ule => Self::Ugt,
            Self::Ugt => Self::Ule,
            Self::Uge => Self::Ult,
            Self::Slt => Self::Sge,
            Self::Sle => Self::Sgt,
            Self::Sgt => Self::Sle,
            Self::Sge => Self::Slt,
        }
    }
}

impl Masked {
    pub fn is_load(self) -> bool {
        matches!(self, Self::Load | Self::Gather)
    }

    /// Whether each lane has a pointer of its own.
    pub fn is_scattered(self) -> bool {
        matches!(self, Self::Gather | Self::Scatter)
    }

    /// The pointer, the mask, and the passthrough or the stored value.
    pub fn parts<T: Copy>(self, operands: &[T]) -> [T; 3] {
        (if self.is_load() { [0, 1, 2] } else { [1, 2, 0] }).map(|position| operands[position])
    }
}

impl Update {
    pub fn is_float(self) -> bool {
        self.name().starts_with('f')
    }
}

impl Op {
    pub fn is_terminator(&self) -> bool {
        matches!(self, Self::Return | Self::Branch | Self::Switch | Self::Unreachable)
    }

    /// Whether LLVM has it as a constant expression too.
    pub(crate) fn can_be_constant(&self) -> bool {
        use {Cast::*, IntegerOp::*};
        matches!(
            self,
            Self::Offset(_)
                | Self::Integer(Add | Sub | Xor)
                | Self::Cast(Truncate | FromPointer | ToPointer | Bits | Space)
        )
    }

    /// Its word in LLVM IR.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Integer(op) => op.name(),
            Self::Float(op) => op.name(),
            Self::Cast(cast) => cast.name(),
            Self::Negate => "fneg",
            Self::Compare(_) => "icmp",
            Self::CompareFloats(_) => "fcmp",
            Self::Select => "select",
            Self::Freeze => "freeze",
            Self::Phi => "phi",
            Self::ExtractElement => "extractelement",
            Self::InsertElement => "insertelement",
            Self::Shuffle(_) => "shufflevector",
            Self::ExtractValue(_) => "extractvalue",
            Self::InsertValue(_) => "insertvalue",
            Self::Allocate { .. } => "alloca",
            Self::Offset(_) => "getelementptr",
            Self::Load(_) => "load",
            Self::Store(_) => "store",
            Self::Update(..) => "atomicrmw",
            Self::CompareExchange(..) => "cmpxchg",
            Self::Fence(_) => "fence",
            Self::Call(_) | Self::Masked(..) => "call",
            Self::Return => "ret",
            Self::Branch => "br",
            Self::Switch => "switch",
            Self::Unreachable => "unreachable",
        }
    }
}

impl Instruction {
    pub fn new(op: Op, ty: Type, operands: &[Value], span: Span) -> Self {
        let (flags, blocks, attachments) = Default::default();
        Self { op, ty, flags, operands: operands.into(), blocks, attachments, location: None, span }
    }

    pub fn attachment(&self, name: &str) -> Option<Node> {
        self.attachments.iter().find(|it| it.name == name).map(|it| it.node)
    }

    /// What a call calls, unless that is assembly.
    pub fn callee(&self) -> Option<Value> {
        matches!(&self.op, Op::Call(call) if call.assembly.is_none())
            .then(|| self.operands[self.operands.len() - 1])
    }
}
