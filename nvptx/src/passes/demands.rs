//! Finds which bits of each register's content are ever used.

use cranelift_entity::SecondaryMap;
use ptx_opt_dag::{Analysis, Def, Origin, Pledge, Site, Treatment};
use ptx_opt_known_bits::word::mask;
use ptx_opt_known_bits::{Facts, demanded};
use smallvec::{SmallVec, smallvec};

use crate::decode::{Argument, Base, Carry, Meaning, Operation, Part, Product};
use crate::lift::Lifted;
use crate::nodes::{NvOp, Op, PermuteMode};

const ALL: u128 = u128::MAX;

/// How often a def's demand may grow before all its bits count, so that a loop ends soon.
const MAX_GROWTHS: u8 = 8;

/// The bits that the instructions use as they stand.
pub(crate) fn demanded_bits(lifted: &Lifted, analysis: &Analysis) -> SecondaryMap<Def, u128> {
    let (demands, mut bits) = (Demands::find(lifted, analysis, false), SecondaryMap::new());
    lifted.function.defs().for_each(|def| bits[def] = demands.bits(def));
    bits
}

/// The defs that some bits of a def are computed from, with the bits of each that matter.
pub(crate) fn contributors(lifted: &Lifted, analysis: &Analysis, def: Def, bits: u128) -> Vec<(Def, u128)> {
    let Origin::Site(site) = lifted.function.def(def).origin else { return Vec::new() };
    let demands = Demands::none(lifted, analysis, false);
    demands.of_reads(site, |result| if result == def { bits } else { 0 }).collect()
}

pub(super) struct Demands<'a> {
    lifted: &'a Lifted<'a>,
    analysis: &'a Analysis,
    /// Whether each instruction that has a [`Self::passed_source`] is taken to be a copy of it.
    is_dropping: bool,
    /// The bits, and how often they have grown.
    of: SecondaryMap<Def, (u128, u8)>,
    grown: std::collections::BinaryHeap<Def>,
}

impl<'a> Demands<'a> {
    fn none(lifted: &'a Lifted<'a>, analysis: &'a Analysis, is_dropping: bool) -> Self {
        Self { lifted, analysis, is_dropping, of: SecondaryMap::new(), grown: Default::default() }
    }

    pub fn find(lifted: &'a Lifted<'a>, analysis: &'a Analysis, is_dropping: bool) -> Self {
        let mut demands = Self::none(lifted, analysis, is_dropping);
        demands.of.resize(lifted.function.defs().len());
        let function = &lifted.function;
        // A load can fault, whatever becomes of its result.
        let is_root = |&&site: &&Site| {
            function.site(site).treatment != Treatment::Free || function.effect(site).is_some()
        };
        function.sites().iter().filter(is_root).for_each(|&site| demands.pass_through(site));
        // A pledge is about whole values, so they must stay what they are.
        for &site in function
            .sites()
            .iter()
            .filter(|&&it| function.pledge(it).is_some() || lifted.decoded.has_extent(it))
        {
            if !matches!(function.pledge(site), Some(Pledge::Aligned { .. })) {
                function.reads_of(site).for_each(|read| demands.demand(function.def_read(read), ALL));
            }
        }
        while let Some(def) = demands.grown.pop() {
            function.carried(def).iter().for_each(|&earlier| demands.demand(earlier, demands.of[def].0));
            if let Origin::Site(site) = function.def(def).origin
                && !is_root(&&site)
            {
                demands.pass_through(site);
            }
        }
        demands
    }

    pub fn bits(&self, def: Def) -> u128 {
        self.of[def].0
    }

    fn demand(&mut self, def: Def, bits: u128) {
        let all = mask(self.lifted.function.register_width(self.lifted.function.def(def).register));
        let (demanded, growths) = &mut self.of[def];
        if bits & all & !*demanded != 0 {
            *growths += 1;
            *demanded |= if *growths < MAX_GROWTHS { bits & all } else { all };
            self.grown.push(def);
        }
    }

    fn pass_through(&mut self, site: Site) {
        for (def, bits) in self.of_reads(site, |result| self.bits(result)) {
            self.demand(def, bits);
        }
    }

    /// The def of each read with the bits that are needed of it, given those of each result.
    fn of_reads(&self, site: Site, of_result: impl Fn(Def) -> u128) -> smallvec::IntoIter<[(Def, u128); 8]> {
        let Lifted { function, decoded, .. } = self.lifted;
        let mut wanted: SmallVec<[_; 8]> =
            function.reads_of(site).map(|read| (function.def_read(read), ALL)).collect();
        let passed = self.is_dropping.then(|| self.passed_source(site)).flatten();
        let of_sources = self.of_sources(site, &of_result);
        for (position, argument) in decoded.arguments(site).iter().enumerate() {
            if let (Base::Read(read), 0) = (argument.base, argument.offset) {
                wanted[read].1 =
                    match passed.and_then(|passed| Some((passed, self.replaceable_result(site)?))) {
                        Some((passed, result)) if passed == read => of_result(result),
                        Some(_) => 0,
                        None => of_sources.get(position).map_or(ALL, |bits| bits & mask(argument.width)),
                    };
            }
        }
        wanted.into_iter()
    }

    /// The bits that an instruction needs of its first sources. It needs all of any others.
    fn of_sources(&self, site: Site, of_result: impl Fn(Def) -> u128) -> SmallVec<[u128; 4]> {
        let Lifted { function, decoded, .. } = self.lifted;
        let (arguments, outputs) = (decoded.arguments(site), decoded.outputs(site));
        let Meaning::Modelled(operation) = decoded.sites[site].meaning else { return smallvec![] };
        if let Operation::Store(_, lanes) = operation {
            return smallvec![ALL; 1 + lanes as usize];
        }
        let mut defs = function.defs_of(site);
        let of_output = |output: &crate::decode::Output| match output.register_width.and_then(|_| defs.next())
        {
            Some(def) if output.ty.is_signed() => demanded::by_sext(of_result(def), output.ty.width),
            Some(def) => of_result(def) & mask(output.ty.width),
            None => 0,
        };
        let results: SmallVec<[u128; 4]> = outputs.iter().map(of_output).collect();
        if function.site(site).treatment != Treatment::Free || results.is_empty() {
            return smallvec![];
        }
        let (bits, width) = (results[0], outputs[0].ty.width);
        let constant = |position: usize| self.source(site, arguments[position]).as_constant();
        let amount = |position| constant(position).filter(|&it| it < width.into()).map(|it| it as u32);
        // The constant is needed whole, because it is what hides the other operand's bits.
        let beside_constant = |by: fn(u128, u128) -> u128| match (constant(0), constant(1)) {
            (None, Some(other)) => smallvec![by(bits, other)],
            (Some(other), None) => smallvec![ALL, by(bits, other)],
            (None, None) => smallvec![bits, bits],
            _ => smallvec![],
        };
        match operation {
            Operation::Move => results,
            Operation::Pack => {
                (0..arguments.len() as u32).map(|lane| bits >> (lane * arguments[0].width)).collect()
            }
            Operation::Unpack => {
                smallvec![(0..).zip(results).fold(0, |all, (lane, bits)| all | bits << (lane * width))]
            }
            Operation::Convert { from, saturate: false, .. } if from.is_signed() => {
                smallvec![demanded::by_sext(bits, from.width)]
            }
            Operation::Convert { saturate: false, .. } | Operation::Node(Op::Not) => smallvec![bits],
            Operation::Node(Op::Xor | Op::Select) => smallvec![bits, bits],
            Operation::Node(Op::And) => beside_constant(demanded::by_and),
            Operation::Node(Op::Or) => beside_constant(demanded::by_or),
            Operation::Node(Op::Shl) => {
                smallvec![amount(1).map_or(demanded::by_carries(bits), |it| demanded::by_shl(bits, it))]
            }
            Operation::Node(Op::LShr) => {
                amount(1).map(|it| demanded::by_lshr(bits, it)).into_iter().collect()
            }
            Operation::Node(Op::AShr) => {
                amount(1).map(|it| demanded::by_ashr(bits, it, width)).into_iter().collect()
            }
            Operation::Node(Op::Neg) => smallvec![demanded::by_carries(bits)],
            Operation::Sum { saturate: false, carry: Carry { reads: false, writes: false }, .. }
            | Operation::Product(Product {
                part: Part::Low,
                carry: Carry { reads: false, writes: false },
                ..
            }) => {
                smallvec![demanded::by_carries(bits); arguments.len()]
            }
            Operation::Node(Op::Target(NvOp::FieldExtract { signed })) => match (amount(1), amount(2)) {
                (Some(position), Some(length @ 1..)) if position + length <= width => {
                    smallvec![
                        (if signed { demanded::by_sext(bits, length) } else { bits & mask(length) })
                            << position
                    ]
                }
                _ => smallvec![],
            },
            Operation::Node(Op::Target(NvOp::Permute(PermuteMode::Nibbles))) => {
                constant(2).map_or(smallvec![], |selector| {
                    let used = (0..4).filter(|lane| bits >> (8 * lane) & 0xff != 0);
                    let bytes = used.fold(0, |all, lane| all | 0xff << (8 * (selector >> (4 * lane) & 7)));
                    smallvec![bytes, bytes >> 32]
                })
            }
            _ => smallvec![],
        }
    }

    /// The read that already has every demanded bit of the result, if there is one.
    pub fn passed_source(&self, site: Site) -> Option<usize> {
        let Lifted { function, decoded, .. } = self.lifted;
        let (def, arguments) = (self.replaceable_result(site)?, decoded.arguments(site));
        let Meaning::Modelled(operation) = decoded.sites[site].meaning else { return None };
        let width = function.register_width(function.def(def).register);
        if self.of[def].0 == 0 || self.of[def].0 == mask(width) {
            return None;
        }
        let facts = |position: usize| self.source(site, arguments[position]);
        let unchanged = |own: usize| match (operation, own) {
            (Operation::Node(Op::And), _) => facts(own).zeros() | facts(1 - own).ones(),
            (Operation::Node(Op::Or), _) => facts(own).ones() | facts(1 - own).zeros(),
            (Operation::Node(Op::Xor), _) => facts(1 - own).zeros(),
            (Operation::Sum { subtract, saturate: false, carry }, _)
                if carry == Carry::default() && !(subtract && own == 1) =>
            {
                mask(facts(1 - own).trailing_zeros())
            }
            (Operation::Convert { to, from, saturate: false }, _) => mask(from.width.min(to.width)),
            (Operation::Node(Op::Target(NvOp::FieldExtract { .. })), 0)
                if facts(1).as_constant() == Some(0) && facts(2).unsigned_max() <= 255 =>
            {
                mask(facts(2).unsigned_min() as u32)
            }
            _ => 0,
        };
        arguments.iter().take(2).enumerate().find_map(|(own, argument)| {
            let Base::Read(read) = argument.base else { return None };
            let register = decoded.reads[function.read_at(site, read)].register;
            let fits = function.register_width(register) == width && !function.is_pinned(register);
            // One that changes no bit at all is left to the rules, which can say why.
            let changed = mask(width) & !fits.then(|| unchanged(own))?;
            (self.of[def].0 & changed == 0 && changed != 0).then_some(read)
        })
    }

    /// The one result of an instruction that a `mov` could take the place of.
    pub fn replaceable_result(&self, site: Site) -> Option<Def> {
        let function = &self.lifted.function;
        let mut defs = function.defs_of(site);
        let is_pure = function.site(site).treatment == Treatment::Free && function.effect(site).is_none();
        let def = defs
            .next()
            .filter(|_| is_pure && defs.len() == 0 && self.lifted.decoded.outputs(site).len() == 1)?;
        matches!(function.register_width(function.def(def).register), 16 | 32 | 64).then_some(def)
    }

    fn source(&self, site: Site, Argument { base, offset, width }: Argument) -> Facts {
        let function = &self.lifted.function;
        match base {
            Base::Constant(bits) if offset == 0 => Facts::constant(width, bits.into()),
            Base::Read(read) if offset == 0 => self
                .analysis
                .facts
                .of(function.def(function.def_read(function.read_at(site, read))).value)
                .extract(0, width),
            _ => Facts::unknown(width),
        }
    }

    /// Whether an instruction that stays reads the def.
    pub fn is_read(&self, def: Def) -> bool {
        let function = &self.lifted.function;
        function
            .readers(def)
            .iter()
            .any(|&(reader, _)| function.defs_of(reader).any(|result| self.of[result].0 != 0))
    }

    pub fn is_constant(&self, def: Def) -> bool {
        self.analysis.facts.of(self.lifted.function.def(def).value).as_constant().is_some()
    }
}
