//! The mnemonics of new instructions, each spelt and decoded once.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::decode::Model;
use ptx_opt_syntax::Type;

/// A mnemonic that PTX has.
#[derive(Debug)]
pub(crate) struct Opcode {
    pub mnemonic: String,
    pub model: Model,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Spelling {
    /// All but its type, and that.
    Typed(&'static str, Type),
    /// The same, with the types of the result and of the source.
    Conversion(&'static str, Type, Type),
    /// A `mov` between a register of this type and a vector of its parts.
    Packing { whole: Type, lanes: u32, packs: bool },
}

thread_local! {
    static OPCODES: RefCell<FxHashMap<Spelling, Option<Rc<Opcode>>>> = RefCell::default();
}

impl Spelling {
    /// `None` if PTX has no such instruction. The decoder is the one authority on that.
    pub fn opcode(self) -> Option<Rc<Opcode>> {
        OPCODES.with_borrow_mut(|opcodes| {
            opcodes.entry(self).or_insert_with(|| self.decode().map(Rc::new)).clone()
        })
    }

    #[cold]
    fn decode(self) -> Option<Opcode> {
        let mnemonic = match self {
            Self::Typed(stem, ty) => format!("{stem}.{ty}"),
            Self::Conversion(stem, to, from) => format!("{stem}.{to}.{from}"),
            Self::Packing { whole, lanes, packs } => {
                return Some(Opcode {
                    mnemonic: format!("mov.{whole}"),
                    model: Model::packing(whole, lanes, packs),
                });
            }
        };
        Some(Opcode { model: Model::of(&mnemonic)?, mnemonic })
    }
}
