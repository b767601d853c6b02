//! The part of what is known about a value that matters for some purpose.

use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::word::mask;

/// Unlike [`Facts`], it keeps only what was put in, and nothing that follows from that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Claim {
    pub width: u32,
    pub zeros: u128,
    pub ones: u128,
    /// Unsigned.
    pub least: Option<u128>,
    pub greatest: Option<u128>,
    pub signed: Option<(i128, i128)>,
}

impl Claim {
    pub fn bits(width: u32, zeros: u128, ones: u128) -> Self {
        Self { width, zeros, ones, least: None, greatest: None, signed: None }
    }

    /// As little of `facts` as still suffices. Bits are kept rather than ranges, where either will do.
    pub fn weakest(facts: Facts, suffices: impl Fn(Facts) -> bool) -> Self {
        let nothing = Self::bits(facts.width(), 0, 0);
        if suffices(nothing.facts()) {
            return nothing;
        }
        let mut claim = Self {
            least: Some(facts.unsigned_min()),
            greatest: Some(facts.unsigned_max()),
            signed: Some((facts.signed_min(), facts.signed_max())),
            ..Self::bits(facts.width(), facts.zeros(), facts.ones())
        };
        let mut weaken = |change: &dyn Fn(Self) -> Self| {
            let weaker = change(claim);
            let is_enough = weaker == claim || suffices(weaker.facts());
            claim = if is_enough { weaker } else { claim };
            is_enough
        };
        weaken(&|claim| Self { signed: None, ..claim });
        weaken(&|claim| Self { least: None, ..claim });
        weaken(&|claim| Self { greatest: None, ..claim });
        let mut ranges = vec![(0, facts.width())];
        while let Some((first, count)) = ranges.pop() {
            let kept = !(mask(count) << first);
            if !weaken(&|claim| Self { zeros: claim.zeros & kept, ones: claim.ones & kept, ..claim })
                && count > 1
            {
                ranges.extend([(first + count / 2, count - count / 2), (first, count / 2)]);
            }
        }
        claim
    }

    /// All that is known, without what the rest implies.
    pub fn of(facts: Facts) -> Self {
        Self::weakest(facts, |weaker| weaker == facts)
    }

    pub fn is_empty(self) -> bool {
        self == Self::bits(self.width, 0, 0)
    }

    pub fn facts(self) -> Facts {
        let unsigned =
            Facts::between(self.width, self.least.unwrap_or(0), self.greatest.unwrap_or(mask(self.width)));
        let signed = self.signed.map(|(least, greatest)| Facts::signed_between(self.width, least, greatest));
        let bits = Facts::from_masks(self.width, self.zeros, self.ones);
        signed
            .into_iter()
            .chain([unsigned])
            .try_fold(bits, Facts::meet)
            .expect("its parts are true of one value")
    }

    pub fn follows_from(self, facts: Facts) -> bool {
        self.zeros & !facts.zeros() == 0
            && self.ones & !facts.ones() == 0
            && self.least.is_none_or(|least| least <= facts.unsigned_min())
            && self.greatest.is_none_or(|greatest| facts.unsigned_max() <= greatest)
            && self
                .signed
                .is_none_or(|(least, greatest)| least <= facts.signed_min() && facts.signed_max() <= greatest)
    }
}
