//! The nodes that PTX adds to the DAG, and what is known about them.

mod bounds;
mod effect;
mod evaluate;
mod input;
mod launch;
mod op;
mod parameters;
mod transfer;

use std::cell::RefCell;
use std::rc::Rc;

use ptx_opt_dag::{FactCache, Target};
use ptx_opt_known_bits::Facts;

pub use self::bounds::Bounds;
pub use self::effect::{Access, Collective, Effect, Extension, Load, Path};
pub use self::input::{Input, SpecialRegister};
pub use self::launch::Launch;
pub use self::op::{NvOp, Overflow, PermuteMode, Rounding};
pub use self::parameters::Field;
pub use self::parameters::Parameters;
use ptx_opt_syntax::{Function, Space};

/// A pure operation of a PTX function's DAG.
pub type Op = ptx_opt_dag::Op<NvOp>;

/// A number that a launch gives a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Given {
    Field(Field),
    BlockSize(u8),
    GridSize(u8),
}

impl Given {
    pub fn width(self) -> u32 {
        match self {
            Self::Field(field) => field.width,
            Self::BlockSize(_) | Self::GridSize(_) => SpecialRegister::WIDTH,
        }
    }
}

/// The PTX target, for one function.
#[derive(Clone)]
pub struct Nvptx {
    pub launch: Launch,
    pub parameters: Parameters,
    /// The pointers among the parameters that are assumed to have this many readable bytes.
    pub dereferenceable: Vec<(Field, u64)>,
    pub expected: Option<Rc<Expected>>,
    cache: Rc<FactCache<NvOp>>,
}

/// The launches that a kernel gets a specialized copy for.
pub struct Expected {
    /// What tells them from the others.
    pub tests: Vec<(Given, Bounds)>,
    pub target: Nvptx,
    /// Whether nobody has asked for it.
    pub is_guess: bool,
}

thread_local! {
    /// The functions of a module are much alike, so those on one thread share it.
    static CACHE: RefCell<Rc<FactCache<NvOp>>> = RefCell::default();
}

impl Nvptx {
    /// Knows what the function's declaration says.
    pub fn of(function: &Function) -> Self {
        let cache = CACHE.with_borrow_mut(|cache| {
            if cache.is_crowded() {
                *cache = Rc::default();
            }
            Rc::clone(cache)
        });
        Self {
            launch: Launch::of(function),
            parameters: Parameters::of(function),
            dereferenceable: Vec::new(),
            expected: None,
            cache,
        }
    }

    /// What is known in the specialized copy, or else in the general code.
    pub fn version(&self, is_specialized: bool) -> &Self {
        match &self.expected {
            Some(expected) if is_specialized => &expected.target,
            _ => self,
        }
    }

    /// Knows this too. `None` if no launch is left.
    pub fn with(self, given: Given, bounds: Bounds) -> Option<Self> {
        Some(match given {
            Given::Field(field) => Self { parameters: self.parameters.with(field, bounds)?, ..self },
            Given::BlockSize(axis) => Self { launch: self.launch.with_block(axis.into(), bounds)?, ..self },
            Given::GridSize(axis) => Self { launch: self.launch.with_grid(axis.into(), bounds)?, ..self },
        })
    }
}

impl Target for Nvptx {
    type Op = NvOp;
    type Input = Input;
    type Effect = Effect;

    fn cache(&self) -> &Rc<FactCache<NvOp>> {
        &self.cache
    }

    fn input_facts(&self, input: Input, width: u32) -> Facts {
        match input {
            Input::Special { register, is_specialized } => {
                register.facts(&self.version(is_specialized).launch)
            }
            Input::Parameter(_) => Facts::unknown(width),
            Input::Address { trailing_zeros, .. } => Facts::aligned(width, trailing_zeros),
        }
    }

    fn is_below(&self, first: Input, second: Input) -> bool {
        matches!((first, second), (Input::Special { register: first, .. }, Input::Special { register: second, .. }) if first.is_below(second))
    }

    fn follows_operand(effect: &Effect) -> bool {
        matches!(effect, Effect::Collective(_))
    }

    fn effect_facts(&self, effect: &Effect, result: u32, width: u32, operand: Option<Facts>) -> Facts {
        match (effect, operand) {
            (Effect::Collective(collective), Some(each)) if each.width() == width => {
                collective.facts(each, &self.launch)
            }
            _ => effect.as_load().map_or(Facts::unknown(width), |(load, elements)| {
                load.facts(elements, result, width, &self.version(load.is_specialized).parameters)
            }),
        }
    }

    fn required_trailing_zeros(&self, effect: &Effect) -> Option<u32> {
        // `ptxas` lays parameters out as it likes, so their addresses are not real ones.
        let access = effect.access().filter(|access| access.space != Some(Space::Param))?;
        Some((access.memory_width / 8).ilog2())
    }
}
