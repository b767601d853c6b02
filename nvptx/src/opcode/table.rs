//! The table of opcodes. Each mnemonic is decoded once for all the functions on a thread.

use std::cell::RefCell;
use std::rc::Rc;

use ptx_opt_syntax::Type;
use rustc_hash::FxHashMap;

use super::{Model, Opcode, Roles};

/// Real code has a few hundred.
const MOST_REMEMBERED: usize = 4096;

/// How a pass asks for an opcode.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Spelling {
    /// All but its type, and that.
    Typed(&'static str, Type),
    /// The same, with the types of the result and of the source.
    Conversion(&'static str, Type, Type),
    /// A `mov` between a register of this type and a vector of its parts.
    Packing { whole: Type, lanes: u32, packs: bool },
}

thread_local! {
    static BY_MNEMONIC: RefCell<FxHashMap<Box<str>, Rc<Opcode>>> = RefCell::default();
    static BY_SPELLING: RefCell<FxHashMap<Spelling, Option<Rc<Opcode>>>> = RefCell::default();
}

impl Opcode {
    /// Any mnemonic has one. If it is unknown, it is opaque and may do anything.
    pub fn named(mnemonic: &str) -> Rc<Self> {
        BY_MNEMONIC.with_borrow_mut(|opcodes| {
            if let Some(known) = opcodes.get(mnemonic) {
                return Rc::clone(known);
            }
            if opcodes.len() == MOST_REMEMBERED {
                opcodes.clear();
            }
            let opcode = Rc::new(match Model::of(mnemonic) {
                Some(model) => Self::modelled(mnemonic, model),
                None => Self::opaque(mnemonic, Roles::of(mnemonic)),
            });
            opcodes.insert(mnemonic.into(), Rc::clone(&opcode));
            opcode
        })
    }

    /// A generic load or store like this one, for shared memory.
    pub(crate) fn in_shared_memory(&self) -> Rc<Self> {
        let stem = self.access_stem.as_ref().expect("it is a load or a store");
        let words = self.mnemonic.split('.').filter(|word| !stem.split('.').any(|own| own == *word));
        Self::named(&Vec::from_iter([stem, "shared"].into_iter().chain(words)).join("."))
    }

    /// A load or store like this one, of other elements.
    pub(crate) fn with_elements(&self, lanes: usize, element: Type) -> Rc<Self> {
        let stem = self.access_stem.as_ref().expect("it is a load or a store");
        Self::named(&if lanes == 1 {
            format!("{stem}.{element}")
        } else {
            format!("{stem}.v{lanes}.{element}")
        })
    }
}

impl Spelling {
    /// `None` if there is no model of such an instruction. `mnemonic.rs` is the one authority on that.
    pub fn opcode(self) -> Option<Rc<Opcode>> {
        BY_SPELLING.with_borrow_mut(|opcodes| {
            opcodes.entry(self).or_insert_with(|| self.decode().map(Rc::new)).clone()
        })
    }

    #[cold]
    fn decode(self) -> Option<Opcode> {
        let mnemonic = match self {
            Self::Typed(stem, ty) => format!("{stem}.{ty}"),
            Self::Conversion(stem, to, from) => format!("{stem}.{to}.{from}"),
            Self::Packing { whole, lanes, packs } => {
                return Some(Opcode::modelled(&format!("mov.{whole}"), Model::packing(whole, lanes, packs)));
            }
        };
        Some(Opcode::modelled(&mnemonic, Model::of(&mnemonic)?))
    }
}
