//! What a declaration or an assumption says about a number that comes from outside the kernel.

use ptx_opt_known_bits::Facts;

/// The multiples of a number between two of them, unsigned. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub least: u64,
    pub greatest: u64,
    pub multiple: u64,
}

impl Bounds {
    pub(crate) fn between(least: u64, greatest: u64) -> Self {
        Self { least, greatest, multiple: 1 }
    }

    /// `None` if no multiple lies between the two.
    pub(crate) fn new(least: u128, greatest: u64, multiple: u128) -> Option<Self> {
        let least = u64::try_from(least.checked_next_multiple_of(multiple)?).ok()?;
        let greatest = greatest - (u128::from(greatest) % multiple) as u64;
        // Only zero is a multiple of more than 64 bits.
        (least <= greatest).then_some(Self { least, greatest, multiple: multiple.try_into().unwrap_or(1) })
    }

    /// The numbers in both, if there are any.
    pub(crate) fn meet(self, other: Self) -> Option<Self> {
        let (mut divisor, mut rest) = (self.multiple, other.multiple);
        while rest != 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        let multiple = u128::from(self.multiple / divisor) * u128::from(other.multiple);
        Self::new(self.least.max(other.least).into(), self.greatest.min(other.greatest), multiple)
    }

    /// Known bits can show only the power of two in the multiple.
    pub(crate) fn facts(self, width: u32) -> Facts {
        let range = Facts::between(width, self.least.into(), self.greatest.into());
        let aligned = Facts::aligned(width, self.multiple.trailing_zeros().min(width));
        range.meet(aligned).expect("both hold the least")
    }
}

#[cfg(test)]
mod tests {
    use super::Bounds;

    fn members(bounds: Option<Bounds>) -> Vec<u64> {
        bounds.map_or(Vec::new(), |it| (it.least..=it.greatest).step_by(it.multiple as usize).collect())
    }

    #[test]
    fn a_meet_has_exactly_the_common_members_and_its_facts_hold_them() {
        let ends = || (0..16).step_by(3);
        let all =
            ends().flat_map(|least| ends().flat_map(move |end| (1..7).map(move |step| (least, end, step))));
        let all: Vec<Bounds> =
            all.filter_map(|(least, end, step)| Bounds::new(least, end as u64, step)).collect();
        for (&a, &b) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
            let mut common = members(Some(a));
            common.retain(|member| members(Some(b)).contains(member));
            assert_eq!(members(a.meet(b)), common, "{a:?} and {b:?}");
            assert!(common.iter().all(|&member| a.meet(b).unwrap().facts(4).contains(member.into())));
        }
    }

    #[test]
    fn only_zero_is_a_multiple_of_two_huge_numbers() {
        let [a, b] = [u64::MAX, u64::MAX - 1].map(|step| Bounds::new(0, u64::MAX, step.into()).unwrap());
        assert_eq!(members(a.meet(b)), [0]);
    }
}
