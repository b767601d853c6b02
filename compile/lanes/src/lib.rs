//! What is known about each lane of the masked accesses of a module of IR, and a way to rewrite them.
//!
//! Each lane of each value becomes a node of the DAG, which is analysed as that of PTX is.
//!
//! This crate is internal to `ptx-opt`, and its interface may change in any release.

mod cfg;
mod edit;
mod induction;
mod lift;
mod nodes;
mod roots;
mod target;

use ptx_opt_dag::{AffineForm, analyse};
use ptx_opt_ir::{Function, Inst, Module, Op, Value};
use ptx_opt_known_bits::Facts;
use rustc_hash::FxHashMap;

pub use self::edit::{Edit, Editor, rewrite};
use self::roots::Roots;
use self::target::Lanes;

/// A function with more lanes than this, over all its instructions and operands, is not analysed.
const MAX_LANES: u64 = 1 << 22;

pub struct Access {
    /// The scalar pointer that every lane's address is made from. It dominates the access.
    pub root: Option<Value>,
    pub lanes: Vec<Lane>,
}

#[derive(Clone, Copy)]
pub struct Lane {
    /// `None` if that depends on the run.
    pub is_enabled: Option<bool>,
    /// Its distance from the root whenever it is enabled, or without a root its address.
    pub offset: Facts,
    sum: Option<AffineForm>,
}

impl Lane {
    /// How far another lane of the access lies after this one, if that is always the same.
    pub fn distance_to(self, other: Self) -> Option<i64> {
        let (from, to) = self.sum.zip(other.sum).filter(|(from, to)| from.base == to.base)?;
        Some(to.offset.wrapping_sub(from.offset))
    }

    fn may_overlap(self, other: Self, bytes: u32, is_aligned: bool) -> bool {
        let are_enabled = self.is_enabled != Some(false) && other.is_enabled != Some(false);
        // Addresses of 32 bits wrap round.
        let may_be_near = self.distance_to(other).is_none_or(|it| (it as i32).unsigned_abs() < bytes);
        // Aligned lanes overlap only if they are equal.
        are_enabled && may_be_near && (!is_aligned || self.offset.meet(other.offset).is_some())
    }
}

impl Access {
    /// Those that may be enabled.
    pub fn live_lanes(&self) -> impl Iterator<Item = Lane> + Clone {
        self.lanes.iter().copied().filter(|lane| lane.is_enabled != Some(false))
    }

    /// How far apart the lanes are that may overlap. Each has so many bytes, and may be aligned to that.
    pub fn clashes(&self, bytes: u32, is_aligned: bool) -> Vec<u32> {
        let may_clash = |&distance: &u32| {
            let mut pairs = self.lanes.iter().zip(&self.lanes[distance as usize..]);
            pairs.any(|(a, &b)| a.may_overlap(b, bytes, is_aligned))
        };
        (1..self.lanes.len() as u32).filter(may_clash).collect()
    }

    pub fn is_fully_enabled(&self) -> bool {
        self.lanes.iter().all(|lane| lane.is_enabled == Some(true))
    }
}

/// The masked accesses that can be reached. There are none if the function is too large to analyse.
pub fn accesses(module: &Module, function: &Function) -> FxHashMap<Inst, Access> {
    let lanes = |value| u64::from(module.types.lanes(module.type_of(function, value)).unwrap_or(1));
    let is_worth_it = |body: &&ptx_opt_ir::Body| {
        let values = body
            .instructions
            .iter()
            .flat_map(|(inst, it)| it.operands.iter().copied().chain([Value::Result(inst)]));
        body.instructions.values().any(|it| matches!(it.op, Op::Masked(..)))
            && values.map(lanes).sum::<u64>() <= MAX_LANES
    };
    let Some(body) = function.body.as_ref().filter(is_worth_it) else { return FxHashMap::default() };
    let order = body.dominators().order;
    let roots = Roots::find(module, function, body, &order);
    let (cfg, steps) = cfg::describe(module, function, body, &order);
    let mut lifter = lift::Lifter::new(module, function, body, &roots);
    let ssa = ptx_opt_dag::Ssa::build(cfg, |step, builder| lifter.lift(steps[step], builder));
    let (analysis, mut found) = (analyse(&ssa, &Lanes::default()), FxHashMap::default());
    for &step in ssa.insts() {
        let (cfg::Step::Access(inst, _), Some(def)) = (steps[step], ssa.defs_of(step).last()) else {
            continue;
        };
        let (instruction, offset) = (&body.instructions[inst], ssa.def(def).computed);
        let Op::Masked(kind, _) = instruction.op else { continue };
        let root = roots.of(kind.parts(&instruction.operands)[0]);
        found.entry(inst).or_insert(Access { root, lanes: Vec::new() }).lanes.push(Lane {
            is_enabled: analysis.flow_facts.guard(step),
            offset: analysis.flow_facts.address(step).unwrap_or(analysis.facts.of(offset)),
            sum: analysis.affine.of(offset),
        });
    }
    found
}
