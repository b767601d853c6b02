//! Chooses among equal expressions.
//!
//! It starts from the original program and keeps a local edit only if the whole function gets cheaper. So
//! shared work is priced once, and a tie leaves the original alone. Work in a loop counts several times.

mod forms;
mod holders;
mod ledger;
mod live_ranges;
mod plan;
mod tiling;

use smallvec::SmallVec;

use self::forms::Forms;
use self::holders::Holders;
use self::ledger::{Edit, Ledger};
use self::live_ranges::LiveRanges;
use self::plan::{Cost, Item};
pub use self::plan::{Form, Plan, Replacement, Source};
use crate::op::MAX_OPERANDS;
use crate::{
    Class, Def, ENode, Equalities, Function, Nesting, Op, Origin, Places, Read, Register, Site, Target,
    TargetOp, Treatment,
};

/// The most readers that are rewritten together to free the instruction they share: four lanes of a word.
const MAX_SHARING_READERS: usize = 4;

/// One instruction that computes a node, and perhaps some of its operands too.
pub struct Tile<I> {
    pub instruction: I,
    pub width: u32,
    pub operands: SmallVec<[TileOperand<I>; MAX_OPERANDS]>,
    /// In the target's own unit of machine code.
    pub cost: u32,
}

pub enum TileOperand<I> {
    /// Obtained in the cheapest way.
    Class(Class),
    /// Computed in just this way, because the assembler has to see it.
    Tile(Box<Tile<I>>),
}

/// What a target can write, and where.
pub trait Selector<O: TargetOp> {
    type Instruction: Clone;

    /// Appends the instructions that compute `node`.
    fn tiles(&self, op: Op<O>, node: &ENode<O>, tiles: &mut Vec<Tile<Self::Instruction>>);

    /// Whether facts alone may give the node a cheaper tile than the instruction that it came from.
    fn has_shortcut(&self, op: Op<O>, node: &ENode<O>) -> bool;

    /// Whether an instruction that computes nothing new still saves work, by what it shows the assembler.
    fn is_hint(&self, site: Site) -> bool;

    /// What an original instruction costs.
    fn cost(&self, site: Site) -> u32;

    /// What a tile costs when it writes a def, whose readers may be able to do its work along the way.
    fn cost_into(&self, def: Def, tile: &Tile<Self::Instruction>) -> u32;

    /// Whether an instruction can copy a register, or take a constant, of this width.
    fn can_copy(&self, width: u32) -> bool;

    /// Whether an instruction at `site` can refer to the register.
    fn can_name(&self, register: Register, site: Site) -> bool;

    /// Whether a copy of a register that `site` writes can follow that site.
    fn can_save(&self, register: Register, site: Site) -> bool;

    /// Whether an existing operand can become this register, which has the operand's width.
    fn accepts_register(&self, read: Read, register: Register) -> bool;

    /// Whether an existing operand can become this constant.
    fn accepts_constant(&self, read: Read, bits: u128) -> bool;

    /// Whether an existing operand is an address that can have this much more added to it.
    fn accepts_displacement(&self, read: Read, offset: i32) -> bool;
}

/// Plans the edits that make `function` cheaper.
pub fn extract<'f, T: Target, S: Selector<T::Op>>(
    function: &'f Function<T>,
    equalities: &Equalities<T::Op>,
    places: &Places,
    selector: &S,
) -> Plan<'f, T, S::Instruction> {
    let nesting = Nesting::of(function);
    let forms = Forms {
        function,
        equalities,
        places,
        selector,
        holders: Holders::new(function, equalities),
        nesting: nesting.as_ref(),
        live_ranges: nesting.as_ref().map(|nesting| LiveRanges::new(function, nesting)),
    };
    let ledger = Ledger::new(Plan::empty(function), |site| selector.cost(site) * forms.frequency(site));
    let mut search = Search { function, forms, ledger };

    let mut unimproved = Vec::new();
    for &site in function.sites() {
        if search.is_candidate(site) && !search.improve(site) {
            unimproved.push(site);
        }
    }
    for site in unimproved {
        for read in function.reads_of(site) {
            search.free_shared_operand(site, read);
        }
    }
    // Counting references cannot free a dead loop, which refers to itself.
    search.ledger.plan.update_liveness();
    search.ledger.plan
}

struct Search<'f, 'a, T: Target, S: Selector<T::Op>> {
    function: &'f Function<T>,
    forms: Forms<'a, T, S>,
    ledger: Ledger<'f, T, S::Instruction>,
}

impl<T: Target, S: Selector<T::Op>> Search<'_, '_, T, S> {
    fn is_candidate(&self, site: Site) -> bool {
        let (data, defs) = (self.function.site(site), self.function.defs_of(site));
        // Of several replacements under one guard, the first could overwrite that guard.
        let replaceable = data.treatment == Treatment::Free && (data.guard.is_none() || defs.len() == 1);
        let mut needed = defs.filter(|&def| self.ledger.is_needed(Item::Def(def)));
        replaceable
            && self.ledger.is_needed(Item::Site(site))
            && !self.forms.selector.is_hint(site)
            && needed.all(|def| self.forms.has_alternative(def, site))
    }

    fn improve(&mut self, site: Site) -> bool {
        // While one result keeps the site alive, its operand looks free to the others. So try without it first.
        let operand = self.function.reads_of(site).next().filter(|_| self.function.defs_of(site).len() > 1);
        let without_operand = operand.and_then(|read| match self.ledger.plan.source(read) {
            Source::Home(def) => Some(Some(def)),
            _ => None,
        });
        without_operand.into_iter().chain([None]).any(|avoided| {
            let before = self.ledger.checkpoint();
            self.do_without(site, avoided);
            self.ledger.keep_if_cheaper(before)
        })
    }

    /// An instruction with several readers is freed only once all of them stop reading it, although no
    /// single one gains from that.
    fn free_shared_operand(&mut self, site: Site, read: Read) {
        let Source::Home(shared) = self.ledger.plan.source(read) else { return };
        let Origin::Site(origin) = self.function.def(shared).origin else { return };
        let readers = self.function.readers(shared);
        let worth_trying = self.function.site(origin).treatment == Treatment::Free
            && (2..=MAX_SHARING_READERS).contains(&readers.len())
            && self.ledger.is_needed(Item::Site(site))
            && readers
                .iter()
                .all(|&(reader, _)| !self.ledger.is_needed(Item::Site(reader)) || self.is_candidate(reader));
        if worth_trying {
            let before = self.ledger.checkpoint();
            for &(reader, _) in readers {
                if self.is_candidate(reader) {
                    self.do_without(reader, Some(shared));
                }
            }
            self.ledger.keep_if_cheaper(before);
        }
    }

    /// Gets each needed result of a site in the best other way, even if that is worse.
    fn do_without(&mut self, site: Site, avoided: Option<Def>) {
        for def in self.function.defs_of(site) {
            if !self.ledger.is_needed(Item::Def(def)) {
                continue;
            }
            let redirections = self.redirections(def, site);
            let is_free = |edit: &Edit<_>| match edit {
                Edit::Redirect(_, _, Some(source)) => self.ledger.price(*source) == Some(Cost::default()),
                _ => false,
            };
            let mut options = Vec::new();
            if !redirections.as_ref().is_some_and(|edits| edits.iter().all(is_free)) {
                let replacements = self.forms.replacements(&self.ledger, (def, site), avoided);
                options.extend(
                    replacements.into_iter().map(|replacement| vec![Edit::Replace(def, Some(replacement))]),
                );
            }
            options.extend(redirections);
            self.ledger.apply_cheapest(options);
        }
    }

    /// Edits that point every reader of a def elsewhere. The def costs the same while one is left.
    fn redirections(&self, def: Def, site: Site) -> Option<Vec<Edit<S::Instruction>>> {
        let mut edits = Vec::new();
        for &(reader, read) in self.function.readers(def) {
            if !self.ledger.is_needed(Item::Site(reader))
                || self.ledger.plan.source(read) != Source::Home(def)
            {
                continue;
            }
            if self.function.site(reader).treatment == Treatment::Frozen {
                return None;
            }
            let source = self.forms.stand_in(&self.ledger, (def, site), (reader, read))?;
            edits.push(Edit::Redirect(reader, read, Some(source)));
        }
        (edits.len() == self.ledger.references(Item::Def(def)) as usize).then_some(edits)
    }
}
