//! Missed-optimization remarks: they answer "why is this AND still here?", and the same for a decided guard.

use ptx_opt_dag::{Def, DemandedBits, Inst, Value};
use ptx_opt_nvptx::Task;
use ptx_opt_nvptx::function::Function;
use ptx_opt_nvptx::nodes::Op;
use ptx_opt_nvptx::opcode::Operation;
use rustc_hash::FxHashSet;

use super::{Citation, Explanation, Narrator, Snapshot, phrases};

/// How far back an unknown bit is followed.
const MAX_STEPS: usize = 64;
const PRECAUTION: &str = "without it, `ptxas` might treat the floats, accesses or loop around it differently";

/// For each instruction that may look needless, by statement, what would keep it.
pub(super) fn remarks(function: &Function, snapshot: &Snapshot, task: Task) -> Vec<(usize, Explanation)> {
    let narrator = Narrator::new(function, snapshot, task);
    let Narrator { ssa, analysis, .. } = narrator;
    let demanded = DemandedBits::new(ssa, &analysis.facts);
    let restraints = snapshot.analyses.find_restraints(function);
    let pinned = FxHashSet::from_iter(restraints.pinned);
    let plain = |text: &str| Explanation { text: text.into(), sources: Vec::new() };
    let mut remarks = Vec::new();
    for inst in function.insts().filter(|&inst| ssa.is_reachable(inst)) {
        let is_held = restraints.keeps_structure || pinned.contains(&inst);
        let explanation = match narrator.masking(inst) {
            _ if is_held && analysis.flow_facts.guard(inst).is_some() => {
                plain(&format!("its guard is decided, but {PRECAUTION}"))
            }
            Some((def, operands)) => {
                match narrator.cleared_bits(inst, operands, demanded.of(ssa.def(def).value)) {
                    Some(explanation) => explanation,
                    None if is_held => plain(PRECAUTION),
                    None => plain("it changes no bit that is used, but nothing cheaper was found"),
                }
            }
            None => continue,
        };
        remarks.push((function.inst(inst).origin(), explanation));
    }
    remarks
}

impl Narrator<'_> {
    /// The result and the operands of an AND of integers.
    fn masking(&self, inst: Inst) -> Option<(Def, [Value; 2])> {
        let def = self.ssa.defs_of(inst).next()?;
        match (
            self.function.inst(inst).opcode.operation()?,
            self.ssa.dag.as_pure(self.ssa.def(def).computed)?,
        ) {
            (Operation::Node(Op::And), (_, &[a, b])) if self.ssa.dag.width(a) > 1 => Some((def, [a, b])),
            _ => None,
        }
    }

    /// The defs from which an instruction computes some bits of a value, with the bits of each that matter.
    fn contributors(&self, inst: Inst, value: Value, bits: u128) -> Vec<(Def, u128)> {
        let mut found = Vec::new();
        let mut pending = vec![(value, bits)];
        for _ in 0..MAX_STEPS {
            let Some((value, bits)) = pending.pop() else { break };
            if let Some(def) = self.ssa.used_defs(inst).find(|&def| self.ssa.def(def).value == value) {
                found.push((def, bits));
            } else if let Some((op, operands)) = self.ssa.dag.as_pure(value) {
                let known = Vec::from_iter(operands.iter().map(|&operand| self.analysis.facts.of(operand)));
                let demands = (0..operands.len())
                    .map(|own| (operands[own], op.demanded_operand_bits(bits, own, &known)));
                pending.extend(demands.rev());
            }
        }
        found
    }

    /// Of the two ways to see one operand as a mask for the other, the one that comes nearer to doing nothing.
    fn cleared_bits(&self, inst: Inst, [a, b]: [Value; 2], demanded: u128) -> Option<Explanation> {
        let facts = |value| self.tracer.facts_at(value, inst);
        let ways = [(a, b), (b, a)].into_iter().filter_map(|(value, mask)| {
            let cleared = facts(value).may_set() & !facts(mask).ones() & demanded;
            Some((self.tracer.def_with(value, inst)?, mask, cleared))
        });
        let (masked, mask, cleared) = ways
            .min_by_key(|&(_, mask, cleared)| (facts(mask).as_constant().is_none(), cleared.count_ones()))
            .filter(|way| way.2 != 0)?;
        let register = self.tracer.def_with(mask, inst).filter(|_| facts(mask).as_constant().is_none());
        let nor = register.map_or(String::new(), |def| format!(", nor one in {}", self.name(def)));
        let bits = phrases::bits_are(cleared, None);
        let name = self.name(masked);
        Some(Explanation {
            text: format!("{bits} used after it, and not known to be zero in {name}{nor}"),
            sources: self.unknown_source(masked, cleared).into_iter().collect(),
        })
    }

    /// Follows some bits back, through the operand that has most of them unknown, to where they enter the
    /// function or a loop.
    fn unknown_source(&self, mut def: Def, mut bits: u128) -> Option<Citation> {
        let ssa = self.ssa;
        let unknown = |(def, bits): (Def, u128)| {
            let facts = self.tracer.at_def(def);
            Some((def, bits & facts.may_set() & !facts.ones())).filter(|it| it.1 != 0)
        };
        for _ in 0..MAX_STEPS {
            let claim = format!("it depends on {}", self.name(def));
            let Some(inst) = ssa.defining_inst(def) else {
                return self.source(ssa.first_inst_with(def)?, claim, |_| "the ways into this block".into());
            };
            let earlier =
                self.contributors(inst, ssa.def(def).computed, bits).into_iter().filter_map(unknown);
            match earlier.max_by_key(|it| it.1.count_ones()).filter(|_| ssa.effect(inst).is_none()) {
                Some(earlier) => (def, bits) = earlier,
                None => return self.source(inst, claim, |mnemonic| mnemonic),
            }
        }
        None
    }
}
