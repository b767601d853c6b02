//! Available values: the defs that hold a class and dominate an instruction.

use cranelift_entity::{EntityRef, SecondaryMap};
use ptx_opt_cfg::index;
use ptx_opt_cfg::index::{Groups, filled};
use smallvec::SmallVec;

use crate::{Class, Def, Equalities, Inst, Ssa, Target};

/// How many of the nearest defs are offered, besides the first.
const NEAREST: usize = 3;

/// How many defs that do not dominate the instruction are stepped over before giving up.
const MAX_SKIPPED: usize = 16;

index!(ClassKey, "class");

pub(super) struct AvailableValues {
    by_class: Groups<ClassKey, Def>,
    dominating: SecondaryMap<Def, Option<Dominating>>,
}

/// The defs of the same class that dominate a def.
#[derive(Clone, Copy)]
struct Dominating {
    nearest: Def,
    first: Def,
}

impl AvailableValues {
    pub fn new<T: Target>(ssa: &Ssa<T>, equalities: &Equalities<T::Op>) -> Self {
        let mut pairs = Vec::with_capacity(ssa.defs().len());
        let mut dominating = filled::<Def, Option<Dominating>>(ssa.defs().len());
        let mut latest: Vec<Option<Def>> = vec![None; equalities.id_count()];
        for def in ssa.defs() {
            let data = ssa.def(def);
            if data.scope.is_empty() || ssa.is_pinned(data.register) {
                continue;
            }
            let class = usize::from(equalities.class_of(data.value));
            pairs.push((ClassKey::new(class), def));
            let mut earlier =
                std::iter::successors(latest[class].replace(def), |&def| Some(dominating[def]?.nearest));
            if let Some(nearest) = earlier.find(|&outer| ssa.def(outer).scope.contains(&data.scope.start)) {
                let first = dominating[nearest].map_or(nearest, |outer| outer.first);
                dominating[def] = Some(Dominating { nearest, first });
            }
        }
        Self { by_class: Groups::new(equalities.id_count(), &pairs), dominating }
    }

    pub fn has_any<T: Target>(&self, ssa: &Ssa<T>, class: Class, inst: Inst) -> bool {
        self.nearest_first(ssa, class, inst).next().is_some()
    }

    /// Some defs of `class` that dominate an instruction, the earliest first.
    pub fn at<T: Target>(&self, ssa: &Ssa<T>, class: Class, inst: Inst) -> SmallVec<[Def; NEAREST + 1]> {
        let mut found = SmallVec::new();
        self.nearest_first(ssa, class, inst).take(NEAREST).for_each(|def| found.push(def));
        if let Some(outer) = found.last().and_then(|&def| self.dominating[def]) {
            found.push(outer.first);
        }
        found.reverse();
        found
    }

    fn nearest_first<T: Target>(&self, ssa: &Ssa<T>, class: Class, inst: Inst) -> impl Iterator<Item = Def> {
        let position = ssa.position(inst);
        let defs = self.by_class.of(ClassKey::new(class.into()));
        let latest =
            defs[..defs.partition_point(|&def| ssa.def(def).scope.start <= position)].last().copied();
        let earlier = std::iter::successors(latest, |&def| Some(self.dominating[def]?.nearest));
        earlier.take(MAX_SKIPPED + NEAREST).filter(move |&def| ssa.def(def).scope.contains(&position))
    }
}
