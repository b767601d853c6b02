//! Facts across calls, as in LLVM's `IPSCCP`: what all the callers of an internal function pass it, and what any function
//! returns. They become metadata of the `ld.param` that reads the number.
//!
//! Each function is analysed once, after its callers. Only parameters and results that are one number in `.param` count.

mod graph;
mod parameters;

use ptx_opt_known_bits::Facts;
use ptx_opt_syntax::Linkage;

use self::graph::CallGraph;
use self::parameters::{Call, Passing};
use crate::analyses::Analyses;
use crate::assume::Assumptions;
use crate::function::{Function, ModuleMetadata};
use crate::nodes::{Bounds, Field, Nvptx};
use crate::optimizer::{Optimizer, Task};
use crate::report::contain;

#[derive(Default)]
pub struct CallFacts {
    pub(crate) metadata: ModuleMetadata,
    /// For each function with a body, what every call passes to some of its parameters.
    arguments: Vec<Vec<(Field, Bounds)>>,
}

/// What the calls of one function that have been seen so far pass to each parameter. `None` before the first.
type Passed = Option<Vec<Option<Facts>>>;

impl CallFacts {
    pub(crate) fn new(optimizer: &Optimizer) -> Self {
        let Some(graph) = CallGraph::new(optimizer.module) else { return Self::default() };
        let count = graph.functions.len();
        let mut facts = Self { metadata: ModuleMetadata::default(), arguments: vec![Vec::new(); count] };
        let mut passed = vec![Passed::None; count];
        let mut has_unknown_caller = Vec::from_iter(graph.functions.iter().map(|it| !it.is_private));
        let mut results = vec![None; count];
        let mut result_loads = Vec::new();
        for (index, follows_callers) in graph.callers_first() {
            let node = &graph.functions[index];
            if follows_callers && !has_unknown_caller[index] {
                facts.arguments[index] = bounds(node.signature, passed[index].take().unwrap_or_default());
            }
            let mut analyse = |mut function: Function| {
                let passing = Passing::new(&function);
                for &(field, bounds) in &facts.arguments[index] {
                    for load in passing.loads_of_parameter(&function, field.parameter as usize) {
                        let metadata = load.metadata(bounds.facts(field.width));
                        function.metadata.entry(load.inst).or_default().extend(metadata);
                        facts.metadata.0.extend(metadata.map(|metadata| (load.place, metadata)));
                    }
                }
                let analyses = Analyses::new(&function, &Nvptx::of(node.signature));
                results[index] = passing.result(&function, &analyses);
                for Call { callee, arguments, loads } in passing.calls(&function, &analyses) {
                    let Some(callee) = graph.index_of(callee) else { continue };
                    result_loads.extend(loads.into_iter().map(|load| (callee, load)));
                    join(&mut passed[callee], arguments);
                }
            };
            let assumptions = &Assumptions::default();
            let task = Task {
                function: node.signature,
                statements: &node.statements,
                assumptions,
                expectations: None,
            };
            if node.is_involved && contain(|| optimizer.decode(task).map(&mut analyse)).is_err() {
                node.callees.iter().for_each(|&callee| has_unknown_caller[callee] = true);
            }
        }
        for (callee, load) in result_loads {
            let is_final = graph.functions[callee].signature.linkage != Linkage::Replaceable;
            let metadata = results[callee].filter(|_| is_final).and_then(|it| load.metadata(it));
            facts.metadata.0.extend(metadata.map(|metadata| (load.place, metadata)));
        }
        facts.metadata.0.sort_by_key(|&(place, _)| place);
        facts
    }

    /// What the function with this number among those with a body is always given. It need only be right for these.
    pub fn arguments(&self, function: usize) -> &[(Field, Bounds)] {
        self.arguments.get(function).map_or(&[], Vec::as_slice)
    }
}

fn join(passed: &mut Passed, arguments: Vec<Option<Facts>>) {
    let Some(earlier) = passed else { return *passed = Some(arguments) };
    for (position, earlier) in earlier.iter_mut().enumerate() {
        let both = earlier.zip(arguments.get(position).copied().flatten());
        *earlier = both.filter(|(a, b)| a.width() == b.width()).map(|(a, b)| a.join(b));
    }
}

/// They are cut down to what `verify` can keep to.
fn bounds(signature: &ptx_opt_syntax::Function, passed: Vec<Option<Facts>>) -> Vec<(Field, Bounds)> {
    let parameters = (0..).zip(&signature.parameters).zip(passed);
    let known = parameters.filter_map(|((number, declaration), facts)| {
        let field = Field::whole(number, declaration)?;
        let facts = facts.filter(|facts| facts.width() == field.width)?;
        let multiple = 1 << facts.trailing_zeros().min(field.width - 1);
        let bounds = Bounds::new(facts.unsigned_min(), facts.unsigned_max() as u64, multiple)?;
        (bounds.facts(field.width) != Facts::unknown(field.width)).then_some((field, bounds))
    });
    known.collect()
}
