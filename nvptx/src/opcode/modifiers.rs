//! The modifiers of a mnemonic, which may come in almost any order.

use smallvec::SmallVec;

use ptx_opt_syntax::{Space, Type};

/// The modifiers that have not been taken yet. An instruction is understood only if none is left.
pub(super) struct Modifiers<'a>(SmallVec<[&'a str; 8]>);

impl<'a> Modifiers<'a> {
    /// The opcode, and its modifiers.
    pub fn split(mnemonic: &'a str) -> (&'a str, Self) {
        let mut words = mnemonic.split('.');
        (words.next().unwrap_or_default(), Self(words.collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn any(&self, test: impl Fn(&str) -> bool) -> bool {
        self.0.iter().any(|word| test(word))
    }

    /// Takes the first modifier that `meaning` understands.
    pub fn take_with<T>(&mut self, meaning: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (position, found) =
            self.0.iter().enumerate().find_map(|(at, word)| Some((at, meaning(word)?)))?;
        self.0.remove(position);
        Some(found)
    }

    pub fn take(&mut self, name: &str) -> bool {
        self.take_with(|word| (word == name).then_some(())).is_some()
    }

    pub fn take_one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        self.take_with(|word| choices.iter().find(|(name, _)| *name == word).map(|&(_, meaning)| meaning))
    }

    /// Takes every modifier that passes the test, and says whether there were any.
    pub fn take_all(&mut self, test: impl Fn(&str) -> bool) -> bool {
        let before = self.0.len();
        self.0.retain(|word| !test(word));
        self.0.len() < before
    }

    pub fn take_type(&mut self) -> Option<Type> {
        self.take_with(Type::named)
    }

    pub fn take_space(&mut self) -> Option<Space> {
        self.take_with(Space::named)
    }

    /// The number in `.v2`, `.v4` or `.v8`, else 1.
    pub fn take_lanes(&mut self) -> u32 {
        self.take_one_of(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1)
    }
}

/// The mnemonic of a load or store without its vector length and its type.
pub(super) fn without_size(mnemonic: &str) -> String {
    let is_size = |word: &&str| Type::named(word).is_some() || matches!(*word, "v2" | "v4" | "v8");
    Vec::from_iter(mnemonic.split('.').filter(|word| !is_size(word))).join(".")
}
