//! The vector in VTCM that every gather writes its result to, and the lock that gives it to one thread at a time.

use ptx_opt_ir::{
    Access, ConstantKind, Definition, Global, Linkage, Module, Op, Ordering, Predicate, Result, Span, Type,
    TypeKind, Update, Value, Variable,
};
use ptx_opt_lanes::Editor;

use crate::code::{VECTOR_BYTES, WORD};

const VECTOR: &str = "__ptx_opt_vtcm_scratch";
const LOCK: &str = "__ptx_opt_scratch_lock";

#[derive(Clone, Copy)]
pub struct Scratch {
    pub vector: Value,
    /// It is in ordinary memory, where atomic operations work. Its first word is 1 while a thread has the vector.
    lock: Value,
}

impl Scratch {
    pub fn of(module: &mut Module) -> Result<Self> {
        Ok(Self { vector: variable(module, VECTOR, Some(".vtcm"))?, lock: variable(module, LOCK, None)? })
    }

    /// Gives whether the vector was free. The thread then has it, and must release it.
    pub fn claim(self, editor: &mut Editor) -> Value {
        let [free, taken] = [0, 1].map(|it| editor.number(WORD, it));
        let old =
            editor.add(Op::Update(Update::Exchange, atomic(Ordering::Acquire)), WORD, &[self.lock, taken]);
        editor.compare(Predicate::Eq, old, free)
    }

    pub fn release(self, editor: &mut Editor) {
        let free = editor.number(WORD, 0);
        editor.add(Op::Store(atomic(Ordering::Release)), Type::VOID, &[free, self.lock]);
    }
}

fn atomic(ordering: Ordering) -> Access {
    Access { ordering: Some(ordering), ..Access::PLAIN }
}

/// It is weak, so that all modules of a program share it.
///
/// The lock too is as large as a vector, which gives it a cache line of its own and keeps it out of the small data.
fn variable(module: &mut Module, name: &str, section: Option<&str>) -> Result<Value> {
    let symbol = match module.find(name) {
        Some(symbol) => symbol,
        None => {
            let ty = module.types.intern(TypeKind::Vector(VECTOR_BYTES / 4, WORD));
            let initializer = Some(module.number(ty, 0));
            let variable = Variable { ty, is_constant: false, is_externally_initialized: false, initializer };
            let global = Global {
                linkage: Linkage::Weak,
                alignment: Some(VECTOR_BYTES.into()),
                section: section.map(Into::into),
                ..Global::new(Definition::Variable(variable), Span::default())
            };
            module.define(name, global)?
        }
    };
    let pointer = module.types.intern(TypeKind::Pointer(module[symbol].space));
    Ok(module.constant(pointer, ConstantKind::Address(symbol)).into())
}
