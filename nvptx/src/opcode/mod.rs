//! Opcodes: what each mnemonic means. An integer instruction has a *model*, from which it is lifted to DAG nodes. Any
//! other is *opaque*, and has only *roles*, which say what it reads, writes and may jump to.

mod mnemonic;
mod model;
mod modifiers;
mod roles;
mod table;

use ptx_opt_dag::Mutability;
use ptx_opt_syntax::{Kind, Type};
use smallvec::{SmallVec, smallvec};

use self::model::Model;
pub use self::model::{Carry, Comparison, Direction, Immediates, Operation, Part, Product, Slot};
pub use self::roles::{Control, FloatRole, Roles, Writes};
pub use self::table::Spelling;
use crate::nodes::{NvOp, Op};

/// The one opaque instruction that a pass writes.
pub(crate) const RECIPROCAL: &str = "rcp.approx.ftz.f32";

/// An operation with all its modifiers, such as `ld.global.v4.b32`. Instructions share it.
#[derive(Debug)]
pub struct Opcode {
    pub mnemonic: Box<str>,
    pub meaning: Meaning,
    /// One for each operand as it is written. An opaque instruction has none, unless passes write it.
    pub slots: SmallVec<[Slot; 5]>,
    pub roles: Roles,
    /// For a load or store, the mnemonic without its vector length and type.
    pub access_stem: Option<Box<str>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    Modelled(Operation),
    /// With a role if it is float arithmetic.
    Opaque(Option<FloatRole>),
}

impl Meaning {
    /// Whether it is float arithmetic, or a conversion to a float.
    pub fn is_float(self) -> bool {
        matches!(
            self,
            Self::Opaque(Some(_)) | Self::Modelled(Operation::Node(Op::Target(NvOp::IntegerToFloat { .. })))
        )
    }
}

impl Opcode {
    fn modelled(mnemonic: &str, Model { operation, slots }: Model) -> Self {
        let is_access = matches!(operation, Operation::Load(..) | Operation::Store(..));
        Self {
            mnemonic: mnemonic.into(),
            meaning: Meaning::Modelled(operation),
            slots,
            roles: Roles::plain(Writes::First),
            access_stem: is_access.then(|| modifiers::without_size(mnemonic).into()),
        }
    }

    pub(crate) fn opaque(mnemonic: &str, roles: Roles) -> Self {
        let meaning = Meaning::Opaque(roles.float);
        let slots = match mnemonic {
            RECIPROCAL => {
                let ty = Type::new(Kind::Float, 32);
                smallvec![Slot::destination(ty), Slot::source(ty)]
            }
            _ => SmallVec::new(),
        };
        Self { mnemonic: mnemonic.into(), meaning, slots, roles, access_stem: None }
    }

    pub fn operation(&self) -> Option<Operation> {
        match self.meaning {
            Meaning::Modelled(operation) => Some(operation),
            Meaning::Opaque(_) => None,
        }
    }

    /// How much an instruction with this opcode may be changed, at the most.
    pub(crate) fn mutability(&self) -> Mutability {
        match self.meaning {
            Meaning::Modelled(Operation::Load(load, _)) if load.access.ordered => Mutability::HasSideEffects,
            Meaning::Modelled(Operation::Store(..) | Operation::FloatToInteger { .. })
            | Meaning::Opaque(_) => Mutability::HasSideEffects,
            Meaning::Modelled(_) => Mutability::Replaceable,
        }
    }
}
