//! The facts that are worth trying on a kernel, going by what it does with each number that it is given.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;
use ptx_opt_dag::{NodeKind, Ssa, Value, ValueType};
use ptx_opt_known_bits::word;
use rustc_hash::FxHashMap;

use ptx_opt_nvptx::assume::{Fact, Relation, Subject};
use ptx_opt_nvptx::lift::loaded_fields;
use ptx_opt_nvptx::nodes::{Field, Input, NvOp, Nvptx, Op, SpecialRegister};
use ptx_opt_syntax::Function;

/// The ways in which a value is used, as bits.
type Uses = u8;
/// An address is this value plus others.
const BASE: Uses = 1;
const IN_ADDRESS: Uses = 2;
const IN_DIVISOR: Uses = 4;
/// It is multiplied, divided, shifted, extended or compared by sign, as no pointer is.
const IN_ARITHMETIC: Uses = 8;

/// Facts of one kind, which may pay only together.
pub(super) struct HintFamily {
    pub summary: &'static str,
    /// Whether the numbers only stand for the ones that the user knows.
    pub is_example: bool,
    pub facts: Vec<Fact>,
    /// The fewest machine instructions that are worth a hint.
    pub least_saving: u32,
}

pub(super) fn families(kernel: &Function, ssa: &Ssa<Nvptx>, target: &Nvptx) -> Vec<HintFamily> {
    let uses = uses(ssa);
    let dag = &ssa.dag;
    let mut fields = BTreeMap::<Field, Uses>::new();
    for (field, value) in loaded_fields(ssa).filter(|(field, _)| (16..=64).contains(&field.width)) {
        *fields.entry(field).or_default() |= uses[value];
    }
    let is_pointer = |field: Field, uses: Uses| field.width == 64 && uses & BASE != 0;
    let is_size = |field, uses| uses & IN_ARITHMETIC != 0 && !is_pointer(field, uses);
    let about = |wanted: &dyn Fn(Field, Uses) -> bool, relation, number| -> Vec<Fact> {
        let fields = fields.iter().filter(|&(&field, &uses)| wanted(field, uses));
        fields.map(|(&field, _)| Fact { subject: subject(kernel, field), relation, number }).collect()
    };
    let reads = |registers: [SpecialRegister; 2]| {
        dag.nodes().any(
            |node| matches!(dag.kind(node), NodeKind::Input(Input::Special { register: it, .. }) if registers.contains(it)),
        )
    };
    let grid = reads([SpecialRegister::BlockIndex(0), SpecialRegister::GridSize(0)]).then_some(Fact {
        subject: Subject::GridSize(0),
        relation: Relation::AtMost,
        number: 65535,
    });
    let threads = target.launch.block[0].greatest.min(256).into();
    let block = reads([SpecialRegister::ThreadIndex(0), SpecialRegister::BlockSize(0)]).then_some(Fact {
        subject: Subject::BlockSize(0),
        relation: Relation::Equal,
        number: threads,
    });

    // The estimate is too rough for less to mean anything, unless it is plain which instruction goes.
    let family = |summary, is_example, facts| HintFamily { summary, is_example, facts, least_saving: 2 };
    let small = about(&|field, uses| is_size(field, uses) && field.width > 16, Relation::Less, 1 << 16);
    vec![
        family(
            "aligned pointers and strides",
            false,
            about(&|_, uses| uses & IN_ADDRESS != 0, Relation::Multiple, 16),
        ),
        family(
            "sizes that fit 31 bits",
            false,
            about(&|it, uses| is_size(it, uses) && it.width > 16, Relation::Less, 1 << 31),
        ),
        family("small sizes and grids", false, small.into_iter().chain(grid).collect()),
        family(
            "fixed divisors",
            true,
            about(&|it, uses| uses & IN_DIVISOR != 0 && !is_pointer(it, uses), Relation::Equal, 64),
        ),
        family("a fixed block size", true, block.into_iter().collect()),
        HintFamily { least_saving: 1, ..family("numbers that need no mask", false, unmasked(kernel, ssa)) },
    ]
}

/// For each number that is masked as it arrives, the weakest fact that makes one of its masks needless.
fn unmasked(kernel: &Function, ssa: &Ssa<Nvptx>) -> Vec<Fact> {
    let dag = &ssa.dag;
    let fields: FxHashMap<Value, Field> = loaded_fields(ssa).map(|(field, it)| (it, field)).collect();
    let fact = |mut value: Value, mask: u128| {
        let cleared = !mask & word::mask(dag.width(value));
        while let Some((Op::ZExt | Op::SExt, &[narrow])) = dag.as_pure(value) {
            value = narrow;
        }
        let is_low = |bits: u128| {
            bits.checked_add(1).is_some_and(|it| (2..1 << 64).contains(&it) && it.is_power_of_two())
        };
        let (subject, relation) = match (fields.get(&value), dag.kind(dag.node(value))) {
            (Some(&field), _) if is_low(cleared) => {
                let relation = Relation::Multiple;
                let number = cleared as i128 + 1;
                return Some(Fact { subject: subject(kernel, field), relation, number });
            }
            (Some(&field), _) => (subject(kernel, field), Relation::Less),
            (_, &NodeKind::Input(Input::Special { register: SpecialRegister::ThreadIndex(axis), .. })) => {
                (Subject::BlockSize(axis), Relation::AtMost)
            }
            (_, &NodeKind::Input(Input::Special { register: SpecialRegister::BlockIndex(axis), .. })) => {
                (Subject::GridSize(axis), Relation::AtMost)
            }
            _ => return None,
        };
        is_low(mask).then(|| Fact { subject, relation, number: mask as i128 + 1 })
    };
    let masks = dag.nodes().filter_map(|node| match (dag.kind(node), dag.operands(node)) {
        (NodeKind::Pure(Op::And), &[a, b]) => [(a, b), (b, a)].into_iter().find_map(|(value, mask)| {
            let NodeKind::Constant(mask) = *dag.kind(dag.node(mask)) else { return None };
            fact(value, mask)
        }),
        _ => None,
    });
    let mut facts = Vec::from_iter(masks);
    facts.sort_by_cached_key(|it| {
        let is_multiple = it.relation == Relation::Multiple;
        (it.subject.to_string(), is_multiple, if is_multiple { it.number } else { -it.number })
    });
    facts.dedup_by(|a, b| (&a.subject, a.relation) == (&b.subject, b.relation));
    facts
}

fn subject(kernel: &Function, field: Field) -> Subject {
    let is_whole = Field::whole(field.parameter, &kernel.parameters[field.parameter as usize]).is_some();
    let (offset, width) = (!is_whole).then_some((field.offset, field.width)).unzip();
    Subject::Parameter { name: format!("param{}", field.parameter), offset, width }
}

fn uses(ssa: &Ssa<Nvptx>) -> SecondaryMap<Value, Uses> {
    let dag = &ssa.dag;
    let mut uses = SecondaryMap::<Value, Uses>::new();
    let mut pending: Vec<_> = dag.nodes().collect();
    while let Some(node) = pending.pop() {
        let own = dag.results(node).fold(0, |all, result| all | uses[result]);
        let indirect = own & !BASE;
        for (position, &operand) in dag.operands(node).iter().enumerate() {
            let more = match dag.kind(node) {
                _ if dag.type_of(operand) == ValueType::Chain => 0,
                // The address comes after the chain and the guard.
                NodeKind::Effect(effect) if effect.access().is_some() && position == 2 => BASE | IN_ADDRESS,
                NodeKind::Pure(Op::Target(NvOp::ConvertAddress { .. })) => own | BASE,
                NodeKind::Pure(Op::Select) if position == 0 => 0,
                NodeKind::Phi(_) | NodeKind::Pure(Op::Add | Op::Sub | Op::Select) => own,
                NodeKind::Pure(Op::UDiv | Op::SDiv | Op::URem | Op::SRem) if position == 1 => {
                    IN_DIVISOR | IN_ARITHMETIC
                }
                NodeKind::Pure(Op::UDiv | Op::SDiv | Op::URem | Op::SRem | Op::Slt) => IN_ARITHMETIC,
                NodeKind::Pure(Op::Mul | Op::Shl | Op::AShr | Op::SExt) => indirect | IN_ARITHMETIC,
                NodeKind::Pure(_) => indirect,
                _ => 0,
            };
            if more & !uses[operand] != 0 {
                uses[operand] |= more;
                pending.push(dag.node(operand));
            }
        }
    }
    uses
}
