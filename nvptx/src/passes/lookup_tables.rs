//! Turns a tree of selects of constants into a load from a table, as LLVM does for a `switch`.
//!
//! ```text
//! and.b32 %r2, %r1, 1;   setp.ne.u32 %p0, %r2, 0;          and.b32 %i, %r1, 15;
//! ...                                                      mul.wide.u32 %a, %i, 4;
//! selp.b32 %r3, 17, 40, %p0;                         =>    add.u64 %a, %table, %a;
//! ...                                                      ld.global.nc.b32 %r9, [%a];
//! selp.b32 %r9, %r7, %r8, %p3;
//! ```
//!
//! All the conditions must follow from a few adjacent bits of one value, or from comparing it with small numbers. The
//! table is in global memory, since threads that read different constants would take turns.

use ptx_opt_dag::{Dag, Def, DefsByValue, Inst, Value, ValueFacts};
use ptx_opt_known_bits::Facts;
use ptx_opt_known_bits::word::mask;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Pass, PassContext};
use crate::analyses::Analyses;
use crate::cost::{ONE, WORD};
use crate::function::OperandValue::{Immediate, Symbol};
use crate::function::{Editor, Function, NewInst, Sequence};
use crate::nodes::{Nvptx, Op};
use crate::opcode::Operation;
use crate::reasons;
use crate::report::Unanalysed;

pub(crate) const LOOKUP_TABLES: Pass = Pass { name: "lookup-tables", applies: has_many_selects, run };

/// A load takes far longer than arithmetic, so it has to free this many instructions. It takes up to four itself.
const LEAST_FREED: u32 = 14;
const LEAST_SELECTS: usize = 7;

const MAX_INDEX_BITS: u32 = 6;
const MAX_SELECTS: usize = 1 << MAX_INDEX_BITS;
/// How many operations may lie between a condition and the value that it tests.
const MAX_DEPTH: usize = 8;

/// How the tested value picks an entry.
#[derive(Clone, Copy)]
enum Index {
    Field {
        position: u32,
        length: u32,
    },
    /// The last entry serves all greater numbers too.
    Clamped {
        last: u32,
    },
}

struct Lookup {
    root: Inst,
    source: Def,
    index: Index,
    entries: Vec<u64>,
}

fn has_many_selects(function: &Function) -> bool {
    let selects = function
        .insts
        .values()
        .filter(|it| matches!(it.opcode.operation(), Some(Operation::Node(Op::Select))));
    selects.count() >= LEAST_SELECTS
}

fn run(editor: &mut Editor, context: &mut PassContext) -> Result<(), Unanalysed> {
    if !context.features.read_only_loads
        || !context.strategy.changes_accesses_and_unused_bits()
        || find(editor, context.analyses).is_empty()
        || context.analyses.pin_hazards(editor).keeps_structure
    {
        return Ok(());
    }
    let ssa = &context.analyses.ssa;
    for Lookup { root, source, index, entries } in find(editor, context.analyses) {
        let result = editor.written_registers(root).next().expect("it has one");
        let width = ssa.register_width(result);
        let table = editor.add_table(width, entries);
        let source = ssa.def(source).register;
        let is_wide = editor.address_width > WORD;
        let mut code = Sequence::new(editor);
        let word = match ssa.register_width(source) {
            WORD => source,
            _ => code.add("cvt.u32.u16", &[source.into()]),
        };
        let index = match index {
            Index::Field { position, length } => {
                let shifted = code.add("shr.u32", &[word.into(), Immediate(position.into())]);
                code.add("and.b32", &[shifted.into(), Immediate(mask(length) as u64)])
            }
            Index::Clamped { last } => code.add("min.u32", &[word.into(), Immediate(last.into())]),
        };
        let base = code.add(if is_wide { "mov.u64" } else { "mov.u32" }, &[Symbol(table)]);
        let offset = code.add(
            if is_wide { "mul.wide.u32" } else { "mul.lo.u32" },
            &[index.into(), Immediate((width / 8).into())],
        );
        let address = code.add(if is_wide { "add.u64" } else { "add.u32" }, &[base.into(), offset.into()]);
        let entry = code.add(&format!("ld.global.nc.b{width}"), &[address.into()]);
        let code = code.finish();
        editor.replace(root, code.into_iter().chain([NewInst::copy(width, result, entry)]));
        editor.report(root, reasons::LOOKUP_TABLE, || None);
    }
    Ok(())
}

/// The greatest trees, which come last.
fn find(function: &Function, analyses: &Analyses) -> Vec<Lookup> {
    let ssa = &analyses.ssa;
    let defs = DefsByValue::new(ssa);
    let mut covered = FxHashSet::default();
    let mut lookups = Vec::new();
    for &root in ssa.insts().iter().rev() {
        let Some(value) = ssa.plain_result(root).map(|def| ssa.def(def).value) else { continue };
        if covered.contains(&value) || !matches!(ssa.dag.width(value), 16 | 32 | 64) {
            continue;
        }
        let Some(tree) = Tree::of(&ssa.dag, &analyses.dataflow.facts, value) else { continue };
        covered.extend(tree.selects.iter().copied());
        let is_readable = |&def: &Def| analyses.register_at(function, def, root).is_some();
        let Some(source) = defs.of(tree.source).find(is_readable) else { continue };
        let Some((index, entries)) = tree.entries() else { continue };
        lookups.push(Lookup { root, source, index, entries });
    }
    // Trees often share their conditions, which go only once all of them do.
    let roots = Vec::from_iter(lookups.iter().map(|lookup| lookup.root));
    let freed = ssa.exclusive_cone(&roots, &Vec::from_iter(lookups.iter().map(|lookup| lookup.source)));
    let cost: u32 = freed.iter().chain(&roots).map(|&inst| analyses.inst_costs[inst]).sum();
    if cost < LEAST_FREED * ONE * roots.len() as u32 {
        lookups.clear();
    }
    lookups
}

struct Tree<'a> {
    dag: &'a Dag<Nvptx>,
    facts: &'a ValueFacts,
    /// The root first.
    selects: Vec<Value>,
    conditions: Vec<Value>,
    /// What all the conditions follow from.
    source: Value,
}

impl<'a> Tree<'a> {
    fn of(dag: &'a Dag<Nvptx>, facts: &'a ValueFacts, root: Value) -> Option<Self> {
        let mut selects = Vec::new();
        let mut conditions = Vec::new();
        dag.as_pure(root).filter(|(op, _)| *op == Op::Select)?;
        let mut pending = vec![root];
        while let Some(value) = pending.pop() {
            match dag.as_pure(value) {
                _ if facts.of(value).as_constant().is_some() || selects.contains(&value) => {}
                Some((Op::Select, &[condition, a, b])) if selects.len() < MAX_SELECTS => {
                    selects.push(value);
                    conditions.push(condition);
                    pending.extend([a, b]);
                }
                _ => return None,
            }
        }
        if selects.len() < LEAST_SELECTS {
            return None;
        }
        conditions.sort_unstable();
        conditions.dedup();
        let is_common = |&value: &Value| {
            matches!(dag.width(value), 16 | 32)
                && conditions.iter().all(|&it| ancestors(dag, it).any(|it| it == value))
        };
        let source = ancestors(dag, conditions[0]).find(is_common)?;
        Some(Self { dag, facts, selects, conditions, source })
    }

    fn entries(&self) -> Option<(Index, Vec<u64>)> {
        let width = self.dag.width(self.source);
        let entries = |cases: Vec<Facts>| {
            let entry = |case| {
                Some(self.evaluate(self.selects[0], case, &mut FxHashMap::default()).as_constant()? as u64)
            };
            cases.into_iter().map(entry).collect::<Option<Vec<u64>>>()
        };
        if let Some((position, length)) = self.tested_field() {
            let case = |index: u128| {
                Facts::from_masks(width, (!index & mask(length)) << position, index << position)
            };
            return Some((Index::Field { position, length }, entries((0..1 << length).map(case).collect())?));
        }
        let from = |least: u32| Facts::between(width, least.into(), mask(width));
        let last = (1..1 << MAX_INDEX_BITS)
            .find(|&last| self.conditions.iter().all(|&it| self.decides(it, from(last))))?;
        let cases = (0..last).map(|index| Facts::constant(width, index.into())).chain([from(last)]);
        Some((Index::Clamped { last }, entries(cases.collect())?))
    }

    /// The position and length of the bits that the conditions test, if each tests one.
    fn tested_field(&self) -> Option<(u32, u32)> {
        let width = self.dag.width(self.source);
        let mut bits = 0u32;
        for &condition in &self.conditions {
            let is_tested = |&bit: &u32| {
                self.decides(condition, Facts::from_masks(width, 0, 1 << bit))
                    && self.decides(condition, Facts::from_masks(width, 1 << bit, 0))
            };
            bits |= 1 << (0..width).find(is_tested)?;
        }
        let length = bits.ilog2() + 1 - bits.trailing_zeros();
        (length <= MAX_INDEX_BITS).then_some((bits.trailing_zeros(), length))
    }

    fn decides(&self, condition: Value, source: Facts) -> bool {
        self.evaluate(condition, source, &mut FxHashMap::default()).as_constant().is_some()
    }

    /// What follows for a value of the tree from these facts about the source.
    fn evaluate(&self, value: Value, source: Facts, known: &mut FxHashMap<Value, Facts>) -> Facts {
        if value == self.source {
            return source;
        }
        if let Some(&facts) = known.get(&value) {
            return facts;
        }
        let everywhere = self.facts.of(value);
        let (Some((op, operands)), None) = (self.dag.as_pure(value), everywhere.as_constant()) else {
            return everywhere;
        };
        let operands = Vec::from_iter(operands.iter().map(|&operand| self.evaluate(operand, source, known)));
        *known.entry(value).or_insert(op.facts(self.dag.width(value), &operands))
    }
}

/// The value, and each one that it is a function of alone, the nearest first.
fn ancestors(dag: &Dag<Nvptx>, value: Value) -> impl Iterator<Item = Value> {
    let parent = |&value: &Value| {
        let mut varying = dag.as_pure(value)?.1.iter().copied().filter(|&it| dag.as_constant(it).is_none());
        let only = varying.next()?;
        varying.all(|other| other == only).then_some(only)
    };
    std::iter::successors(Some(value), parent).take(MAX_DEPTH)
}
