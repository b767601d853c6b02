//! Carries what only a compiler knows into the optimizer, as marks in the PTX that it wrote.
//!
//! A mark is a comment before the `;` of an instruction. It stays while operands are replaced by equal ones, and goes
//! with the instruction. Only a module that comes with its [`Pledges`] is searched for marks.

use indexmap::IndexSet;
use memchr::memmem;
use ptx_opt_dag as dag;
use ptx_opt_known_bits::Facts;
use rustc_hash::FxBuildHasher;

use ptx_opt_syntax::Space;

const OPEN: &str = "/*#";
const CLOSE: &str = "*/";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pledge {
    Facts(dag::Pledge),
    /// About the first result, which is an address.
    Readable(Extent),
    /// The store is a lane of the scatter with this number. No thread can count on seeing part of a scatter.
    Scatter(usize),
}

/// The bytes that can be read from an address on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    pub(crate) space: Option<Space>,
    pub(crate) bytes: u64,
    pub(crate) may_be_null: bool,
}

impl Pledge {
    pub fn holds(facts: Facts) -> Self {
        Self::Facts(dag::Pledge::Holds(facts))
    }

    pub fn no_wrap(signed: bool, unsigned: bool) -> Self {
        Self::Facts(dag::Pledge::NoWrap { signed, unsigned })
    }

    pub fn aligned(alignment: u64, remainder: u64) -> Self {
        Self::Facts(dag::Pledge::Aligned { alignment, remainder })
    }

    pub fn readable(space: Option<Space>, bytes: u64, may_be_null: bool) -> Self {
        Self::Readable(Extent { space, bytes, may_be_null })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Pledges(IndexSet<Pledge, FxBuildHasher>);

impl Pledges {
    /// The pledge for the lanes of a scatter that has none yet.
    pub fn new_scatter(&mut self) -> Pledge {
        let pledge = Pledge::Scatter(self.0.len());
        self.0.insert(pledge);
        pledge
    }

    pub fn mark(&mut self, pledge: Pledge) -> String {
        format!("{OPEN}{}{CLOSE}", self.0.insert_full(pledge).0)
    }

    /// Text from elsewhere, changed so that nothing in it is taken for a mark.
    pub fn defused(text: &str) -> String {
        text.replace(OPEN, "/* #")
    }

    /// Those that an instruction is marked with.
    pub(crate) fn of(&self, statement: &[u8]) -> impl Iterator<Item = Pledge> {
        let mut unread = statement.strip_suffix(b";").unwrap_or_default();
        std::iter::from_fn(move || {
            let rest = unread.strip_suffix(CLOSE.as_bytes())?;
            let (before, digits) = rest.split_at(rest.iter().rposition(|byte| !byte.is_ascii_digit())? + 1);
            unread = before.strip_suffix(OPEN.as_bytes())?;
            self.0.get_index(str::from_utf8(digits).ok()?.parse().ok()?).copied()
        })
    }

    pub fn strip(ptx: &[u8]) -> Vec<u8> {
        let (mut clean, mut done) = (Vec::with_capacity(ptx.len()), 0);
        for start in memmem::find_iter(ptx, OPEN) {
            let digits = ptx[start + OPEN.len()..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            clean.extend_from_slice(&ptx[done..start]);
            done = start + OPEN.len() + digits + CLOSE.len();
        }
        clean.extend_from_slice(&ptx[done..]);
        clean
    }
}
