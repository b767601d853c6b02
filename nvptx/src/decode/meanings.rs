//! What each mnemonic means, worked out once for all the functions on a thread.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Model;
use super::roles::Roles;

/// Real code has a few hundred.
const MOST_REMEMBERED: usize = 4096;

type Entry = Rc<Result<Model, Roles>>;

thread_local! {
    static MEANINGS: RefCell<FxHashMap<Box<str>, Entry>> = RefCell::default();
}

/// The instruction's model, or else what it does with its operands.
pub(super) fn of(mnemonic: &str) -> Entry {
    MEANINGS.with_borrow_mut(|meanings| {
        if let Some(known) = meanings.get(mnemonic) {
            return Rc::clone(known);
        }
        if meanings.len() == MOST_REMEMBERED {
            meanings.clear();
        }
        let meaning = Rc::new(Model::of(mnemonic).ok_or_else(|| Roles::of(mnemonic)));
        meanings.insert(mnemonic.into(), Rc::clone(&meaning));
        meaning
    })
}
