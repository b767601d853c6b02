//! Finds the defs that hold a class and dominate a place.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

use crate::{Class, Def, Equalities, Function, Target};
use ptx_opt_cfg::index;
use ptx_opt_cfg::index::{Groups, filled};

/// How many of the nearest holders are offered, besides the first.
const NEAREST: usize = 3;

/// How many defs that do not dominate the place are stepped over before giving up.
const MAX_SKIPPED: usize = 16;

index!(ClassKey, "class");

pub(super) struct Holders {
    by_class: Groups<ClassKey, Def>,
    links: SecondaryMap<Def, Option<Links>>,
}

/// The holders of the same class that dominate a def.
#[derive(Clone, Copy)]
struct Links {
    nearest: Def,
    first: Def,
}

impl Holders {
    pub fn new<T: Target>(function: &Function<T>, equalities: &Equalities<T::Op>) -> Self {
        let mut pairs = Vec::with_capacity(function.defs().len());
        let mut links = filled::<Def, Option<Links>>(function.defs().len());
        let mut latest: Vec<Option<Def>> = vec![None; equalities.id_count()];
        for def in function.defs() {
            let data = function.def(def);
            if data.scope.is_empty() || function.is_pinned(data.register) {
                continue;
            }
            let class = usize::from(equalities.class_of(data.value));
            pairs.push((ClassKey::new(class), def));
            let mut enclosing =
                std::iter::successors(latest[class].replace(def), |&def| Some(links[def]?.nearest));
            if let Some(nearest) =
                enclosing.find(|&outer| function.def(outer).scope.contains(&data.scope.start))
            {
                links[def] =
                    Some(Links { nearest, first: links[nearest].map_or(nearest, |outer| outer.first) });
            }
        }
        Self { by_class: Groups::new(equalities.id_count(), &pairs), links }
    }

    /// Some holders of `class` that dominate `position`, the earliest first.
    pub fn at<T: Target>(
        &self,
        function: &Function<T>,
        class: Class,
        position: u32,
    ) -> SmallVec<[Def; NEAREST + 1]> {
        let defs = self.by_class.of(ClassKey::new(class.into()));
        let latest =
            defs[..defs.partition_point(|&def| function.def(def).scope.start <= position)].last().copied();
        let mut found: SmallVec<[Def; NEAREST + 1]> =
            std::iter::successors(latest, |&def| Some(self.links[def]?.nearest))
                .take(MAX_SKIPPED + NEAREST)
                .filter(|&def| function.def(def).scope.contains(&position))
                .take(NEAREST)
                .collect();
        found.extend(found.last().and_then(|&def| Some(self.links[def]?.first)));
        found.reverse();
        found
    }
}
