//! Keeps correct rewrites from changing what `ptxas` does in ways that show.

use bitvec::vec::BitVec;
use cranelift_entity::EntityRef;
use ptx_opt_dag::{Class, Def, ENode, Equalities, Function, Origin, Plan, Site, Treatment};
use rustc_hash::FxHashSet;

use crate::decode::{Decoded, FloatRole, Meaning, Operation};
use crate::nodes::{Extension, NvOp, Nvptx, Op};

pub(crate) struct Hazards<'a> {
    function: &'a Function<Nvptx>,
    decoded: &'a Decoded<'a>,
    equalities: &'a Equalities<'a, NvOp>,
    /// Each def with a later one that may carry it on, sorted.
    carriers: Vec<(Def, Def)>,
}

/// What [`Hazards::assess`] finds.
pub(crate) struct Precautions {
    pub frozen: Vec<Site>,
    /// The readers of products that could be fused. While `ptxas` needs one, it may keep them from fusing.
    pub watched: Vec<Site>,
}

impl<'a> Hazards<'a> {
    pub fn new(
        function: &'a Function<Nvptx>,
        decoded: &'a Decoded<'a>,
        equalities: &'a Equalities<'a, NvOp>,
    ) -> Self {
        let mut carriers: Vec<(Def, Def)> = function
            .defs()
            .flat_map(|later| function.carried(later).iter().map(move |&def| (def, later)))
            .collect();
        carriers.sort_unstable();
        Self { function, decoded, equalities, carriers }
    }

    pub fn assess(&self) -> Precautions {
        let mut precautions = self.fusion();
        precautions.frozen.extend(self.signed_byte_conversions());
        precautions
    }

    /// `ptxas` fuses an unrounded float product into an addition that reads it, which changes the last bit,
    /// but not through most integer instructions. So whatever lies between the two stays.
    fn fusion(&self) -> Precautions {
        let with_role =
            |role| self.sites_where(move |meaning| matches!(meaning, Meaning::Opaque(r) if r == Some(role)));
        let products: Vec<Def> =
            with_role(FloatRole::Product).flat_map(|site| self.function.defs_of(site)).collect();
        let from_products = self.forward(products.clone(), |site| self.passes_bits(site));
        let summed = with_role(FloatRole::Sum).flat_map(|site| self.defs_read(site)).collect();
        let between = self.backward(summed, |def| from_products[def.index()], |site| self.passes_bits(site));

        let fusable = products.into_iter().filter(|product| between[product.index()]).collect();
        let copies = self.forward(fusable, |site| self.is_transparent(site));
        let readers = members(&copies).flat_map(|def| self.function.readers(def)).map(|&(reader, _)| reader);
        Precautions {
            frozen: self.with_constant_inputs(&between),
            watched: readers.filter(|&reader| !self.is_transparent(reader)).collect(),
        }
    }

    /// `ptxas` 13.5 compiles an unsigned conversion to float of a lane of `ld.v4.s8` as a signed one. So
    /// whatever lies between the two stays, if it changes nothing.
    fn signed_byte_conversions(&self) -> Vec<Site> {
        let loads = self.sites_where(|meaning| {
            matches!(meaning, Meaning::Modelled(Operation::Load(load, lanes))
                if load.extension == Extension::Sign && lanes > 1 && load.access.memory_width == 8 * lanes)
        });
        let lanes: Vec<Def> = loads.flat_map(|site| self.function.defs_of(site)).collect();
        if lanes.is_empty() {
            return Vec::new();
        }
        let lane_classes: FxHashSet<_> = lanes.iter().map(|&lane| self.class(lane)).collect();
        let is_lane_or_extension = |&def: &Def| {
            let extends_lane = |(op, node): (Op, &ENode<NvOp>)| {
                matches!(op, Op::SExt | Op::Extract) && lane_classes.contains(&node.operands()[0])
            };
            lane_classes.contains(&self.class(def))
                || self.equalities.definitions(self.class(def)).any(extends_lane)
        };
        let conversions = self.sites_where(|meaning| {
            matches!(
                meaning,
                Meaning::Modelled(Operation::Node(Op::Target(NvOp::IntegerToFloat { signed: false, .. })))
            )
        });
        let converted =
            conversions.flat_map(|site| self.defs_read(site)).filter(is_lane_or_extension).collect();
        let from_lanes = self.forward(lanes, |site| self.passes_bits(site));
        let between = self.backward(converted, |def| from_lanes[def.index()], |site| self.passes_bits(site));
        self.free_origins(&between).filter(|&site| self.passes_bits(site)).collect()
    }

    /// The sites to freeze so that every watched one stays needed by an effect, if it was.
    pub fn lost_readers<I>(&self, watched: &[Site], plan: &Plan<Nvptx, I>) -> Vec<Site> {
        if watched.is_empty() {
            return Vec::new();
        }
        let has_effect = |&site: &Site| match self.decoded.sites[site].meaning {
            Meaning::Opaque(float) => float.is_none(),
            Meaning::Modelled(operation) => matches!(operation, Operation::Store(..)),
        };
        let effects: Vec<Site> = self.function.sites().iter().copied().filter(has_effect).collect();
        let is_needed = plan.needed_by(&effects);
        let mut lost: Vec<Site> = watched.iter().copied().filter(|&site| !is_needed(site)).collect();
        if !lost.is_empty() {
            let was_needed = Plan::<Nvptx, I>::unedited(self.function).needed_by(&effects);
            lost.retain(|&site| was_needed(site));
        }
        let results = lost.iter().flat_map(|&site| self.function.defs_of(site)).collect();
        self.with_constant_inputs(&self.forward(results, |_| true))
    }

    /// The sites of `defs`, and those that compute the constants which they read: once `ptxas` sees such a
    /// constant, it can erase the instruction itself.
    fn with_constant_inputs(&self, defs: &BitVec) -> Vec<Site> {
        let is_constant = |&def: &Def| self.equalities.facts(self.class(def)).as_constant().is_some();
        let constants =
            self.free_origins(defs).flat_map(|site| self.defs_read(site)).filter(is_constant).collect();
        let inputs = self.backward(constants, |_| true, |site| self.is_free(site));
        self.free_origins(defs).chain(self.free_origins(&inputs)).collect()
    }

    fn class(&self, def: Def) -> Class {
        self.equalities.class_of(self.function.def(def).value)
    }

    fn sites_where(&self, test: impl Fn(Meaning) -> bool) -> impl Iterator<Item = Site> {
        self.function.sites().iter().copied().filter(move |&site| test(self.decoded.sites[site].meaning))
    }

    fn defs_read(&self, site: Site) -> impl Iterator<Item = Def> {
        self.function.reads_of(site).map(|read| self.function.def_read(read))
    }

    fn is_free(&self, site: Site) -> bool {
        self.function.site(site).treatment == Treatment::Free
    }

    fn is_transparent(&self, site: Site) -> bool {
        let meaning = self.decoded.sites[site].meaning;
        matches!(meaning, Meaning::Modelled(Operation::Move) | Meaning::Opaque(Some(FloatRole::Transparent)))
    }

    /// Whether the bits of an operand could come out of the instruction unchanged.
    fn passes_bits(&self, site: Site) -> bool {
        match self.decoded.sites[site].meaning {
            Meaning::Opaque(float) => float == Some(FloatRole::Transparent),
            Meaning::Modelled(operation) => !matches!(
                operation,
                Operation::Load(..)
                    | Operation::Compare { .. }
                    | Operation::FloatToInteger { .. }
                    | Operation::Node(Op::Target(NvOp::IntegerToFloat { .. }))
            ),
        }
    }

    fn free_origins(&self, defs: &BitVec) -> impl Iterator<Item = Site> {
        members(defs).filter_map(|def| match self.function.def(def).origin {
            Origin::Site(site) => Some(site).filter(|&site| self.is_free(site)),
            Origin::Join | Origin::Outside => None,
        })
    }

    /// The defs that `pending` flow into, through joins and the sites that pass the test.
    fn forward(&self, mut pending: Vec<Def>, passes: impl Fn(Site) -> bool) -> BitVec {
        let mut reached = BitVec::repeat(false, self.function.defs().len());
        while let Some(def) = pending.pop() {
            if !reached.replace(def.index(), true) {
                let readers = self.function.readers(def).iter().filter(|&&(reader, _)| passes(reader));
                pending.extend(readers.flat_map(|&(reader, _)| self.function.defs_of(reader)));
                let carriers = &self.carriers[self.carriers.partition_point(|&(carried, _)| carried < def)..];
                pending.extend(
                    carriers.iter().take_while(|(carried, _)| *carried == def).map(|&(_, later)| later),
                );
            }
        }
        reached
    }

    /// The defs `within` a set that flow into `pending`, through joins and the sites that pass the test.
    fn backward(
        &self,
        mut pending: Vec<Def>,
        within: impl Fn(Def) -> bool,
        passes: impl Fn(Site) -> bool,
    ) -> BitVec {
        let mut reached = BitVec::repeat(false, self.function.defs().len());
        while let Some(def) = pending.pop() {
            if within(def) && !reached.replace(def.index(), true) {
                pending.extend(self.function.carried(def));
                match self.function.def(def).origin {
                    Origin::Site(site) if passes(site) => pending.extend(self.defs_read(site)),
                    _ => {}
                }
            }
        }
        reached
    }
}

fn members(defs: &BitVec) -> impl Iterator<Item = Def> {
    defs.iter_ones().map(Def::new)
}
