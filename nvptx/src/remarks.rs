//! What a pass says about each change, like LLVM's optimization remarks. `explain` puts them into words.
//!
//! Defs and values are those of the DAG that the pass started from.

use std::rc::Rc;

use ptx_opt_dag::{Cause, Def, DemandedBits, Equalities, Inst, Use, Value};

use crate::nodes::NvOp;

pub struct Remark {
    /// The instruction that was changed or removed.
    pub inst: Inst,
    /// A rule's name, or one of [`reasons`](crate::reasons).
    pub reason: &'static str,
    pub evidence: Vec<Evidence>,
}

/// A fact that allowed a change.
pub enum Evidence {
    /// Every bit of this result is known.
    ConstantResult(Def),
    /// Whichever of the instruction's registers hold constants.
    ConstantOperands,
    /// Which of the operands of this result is the greater is known.
    KnownOrder(Def),
    /// A rule has matched this result.
    Rule {
        def: Def,
        cause: Cause<NvOp>,
        equalities: Rc<Equalities<NvOp>>,
    },
    /// This result is `other`, plus an offset.
    Available {
        def: Def,
        other: Def,
        offset: i32,
    },
    /// This operand no longer reads `old`.
    NewOperand {
        operand: Use,
        old: Def,
    },
    /// The instruction's guard always passes, or never does.
    DecidedGuard,
    /// Decided branches lead around the instruction.
    Unreachable,
    ConstantDivisor {
        division: Inst,
        divisor: Value,
    },
    /// The address of this access shows that the bytes around it are aligned to their number.
    Aligned {
        access: Inst,
        bytes: i64,
    },
    /// Only some bits of this result are demanded.
    PartlyDemanded {
        def: Def,
        demanded: Rc<DemandedBits>,
    },
    /// A sentence, and perhaps an instruction with what it contributes.
    Stated {
        text: &'static str,
        source: Option<(Inst, &'static str)>,
    },
}
