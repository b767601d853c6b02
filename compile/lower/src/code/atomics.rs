//! Atomic operations, with their ordering and scope. Those that the machine lacks become loops.

use ptx_opt_ir::{Float, FloatPredicate, Ordering, Predicate, Scope, Update};

use super::{Base, Code, Place, Run, Scalar, Space};
use crate::Version;

/// An atomic access of at most 64 bits.
#[derive(Clone, Copy)]
pub struct Atomic<'a> {
    pub code: &'a Code<'a>,
    pub space: Space,
    pub address: Scalar,
    pub ordering: Ordering,
    pub scope: Scope,
    /// Whether subnormal numbers of 32 bits may be flushed to zero.
    pub may_flush: bool,
}

impl Code<'_> {
    fn scope_name(&self, scope: Scope) -> &'static str {
        match scope {
            // No scope is wider, so it will do for any that is not known.
            Scope::System | Scope::Other(_) => "sys",
            Scope::Cluster if self.target.machine >= 90 => "cluster",
            Scope::Device | Scope::Cluster => "gpu",
            Scope::Block | Scope::Thread => "cta",
        }
    }

    pub fn fence(&self, ordering: Ordering, scope: Scope) {
        let strength = if ordering == Ordering::Sequential { "sc" } else { "acq_rel" };
        self.line(format_args!("fence.{strength}.{}", self.scope_name(scope)));
    }

    /// The modifiers of an access. A sequential one has `strongest`, after the fence that this writes.
    pub fn ordered(&self, ordering: Ordering, scope: Scope, strongest: &str) -> String {
        let semantics = match ordering {
            Ordering::Unordered | Ordering::Monotonic => "relaxed",
            Ordering::Sequential => {
                self.fence(ordering, scope);
                strongest
            }
            _ => ordering.name(),
        };
        format!(".{semantics}.{}", self.scope_name(scope))
    }

    /// What an update leaves in memory. A float has its format, and may be several side by side.
    fn updated(&self, update: Update, format: Option<Float>, old: Scalar, value: Scalar) -> Scalar {
        use Update::*;
        let floats = |work: &dyn Fn(super::Floats, Scalar, Scalar) -> Scalar| {
            let format = format.expect("it has been checked");
            let [old, value] = [old, value].map(|it| self.split(&[it], format.width()));
            self.concat(&Vec::from_iter(
                old.into_iter().zip(value).map(|(a, b)| work(self.floats(format), a, b)),
            ))
        };
        match update {
            Exchange => value,
            Add => self.add(old, value),
            Sub => self.sub(old, value),
            And => self.and(old, value),
            Nand => self.not(self.and(old, value)),
            Or => self.or(old, value),
            Xor => self.xor(old, value),
            Max | Min | UMax | UMin => {
                self.extremum(matches!(update, Max | UMax), matches!(update, Max | Min), old, value)
            }
            Increment => {
                self.select(self.compare(Predicate::Uge, old, value), old.like(0), self.add(old, old.like(1)))
            }
            Decrement => {
                let less = self.sub(old, old.like(1));
                self.select(self.compare(Predicate::Uge, less, value), value, less)
            }
            SubIfNoWrap => self.select(self.compare(Predicate::Uge, old, value), self.sub(old, value), old),
            SubSaturating => self.saturating(ptx_opt_ir::IntegerOp::Sub, false, old, value),
            FAdd | FSub => floats(&|floats, a, b| {
                floats.apply(if update == FAdd { "add.rn" } else { "sub.rn" }, &[a, b])
            }),
            FMax | FMin => floats(&|floats, a, b| floats.apply(&update.name()[1..], &[a, b])),
            FMaximum | FMinimum => floats(&|floats, a, b| floats.propagating(&update.name()[1..4], a, b)),
        }
    }
}

impl Atomic<'_> {
    /// Returns the old value.
    pub fn update(self, update: Update, format: Option<Float>, value: Scalar) -> Scalar {
        use Update::*;
        let (code, bits) = (self.code, value.width);
        // An `atom` of two floats is atomic only for each of them.
        let is_vector = format.is_some_and(|it| it.width() < bits);
        let operation = match (update, format, bits) {
            _ if !self.space.is_contended() || is_vector => None,
            (Sub, _, 32 | 64) => return self.update(Add, format, code.sub(value.like(0), value)),
            (Exchange, _, 32 | 64) => Some(format!("exch.b{bits}")),
            (And | Or | Xor, _, 32 | 64) => Some(format!("{}.b{bits}", update.name())),
            (Add, _, 32 | 64) => Some(format!("add.u{bits}")),
            (Max | Min, _, 32 | 64) => Some(format!("{}.s{bits}", update.name())),
            (UMax | UMin, _, 32 | 64) => Some(format!("{}.u{bits}", &update.name()[1..])),
            (Increment | Decrement, _, 32) => Some(format!("{}.u32", &update.name()[1..4])),
            (FAdd, Some(Float::Single), _) if !self.may_flush && self.space != Space::Shared => {
                return self.add_without_flushing(value);
            }
            (FAdd, Some(Float::Single | Float::Double), _) => Some(format!("add.f{bits}")),
            (FAdd, Some(format), _) if format == Float::Half || code.target.machine >= 90 => {
                Some(format!("add.noftz.{}", format.short_name()))
            }
            _ => None,
        };
        match operation {
            Some(operation) => self.atom(&operation, self.address, &[value]),
            None => self.retry(bits, |old| code.updated(update, format, old, value)),
        }
    }

    /// On global memory, `atom.add.f32` flushes subnormal numbers. That can change the sum only if the addend is tiny.
    fn add_without_flushing(self, value: Scalar) -> Scalar {
        // Beside this, a subnormal number is rounded away, and a sum that cancels is zero or normal.
        const LEAST_SAFE: u32 = (127 - 101) << 23;
        const SIGN: u32 = 1 << 31;
        let (code, floats) = (self.code, self.code.floats(Float::Single));
        let add = |operation| self.atom(operation, self.address, &[value]);
        if code.target.machine >= 90 && code.target.version >= Version(9, 4) {
            return add("add.noftz.f32");
        }
        if value.as_constant().is_some_and(|bits| bits as u32 & !SIGN >= LEAST_SAFE) {
            return add("add.f32");
        }
        let magnitude = floats.apply("abs", &[value]);
        let is_below = |bits| floats.compare(FloatPredicate::Olt, magnitude, Scalar::word(bits));
        // Zeros are common, and change only a negative zero, so they need no loop.
        let add_zero = || self.compare_and_exchange(Scalar::word(SIGN), value);
        let add_in_loop = || self.retry(32, |old| floats.apply("add.rn", &[old, value]));
        let add_tiny = || code.either(32, is_below(1), add_zero, add_in_loop);
        code.either(32, is_below(LEAST_SAFE), add_tiny, || add("add.f32"))
    }

    /// Returns the old value.
    pub fn compare_and_exchange(self, expected: Scalar, new: Scalar) -> Scalar {
        let code = self.code;
        match expected.width {
            bits @ (32 | 64) if self.space.is_contended() => {
                self.atom(&format!("cas.b{bits}"), self.address, &[expected, new])
            }
            bits => self.retry(bits, |old| code.select(code.compare(Predicate::Eq, old, expected), new, old)),
        }
    }

    fn atom(self, operation: &str, address: Scalar, values: &[Scalar]) -> Scalar {
        let (code, space) = (self.code, self.space);
        let (values, old) =
            (Vec::from_iter(values.iter().map(|&it| code.held(it))), code.fresh(values[0].width));
        let ordering = code.ordered(self.ordering, self.scope, "acquire");
        code.line(format_args!(
            "atom{ordering}{space}.{operation} {old}, [{address}], {}",
            super::List(&values)
        ));
        old
    }

    /// Swaps the word that holds the value until no other thread has come between. Returns the old value.
    fn retry(self, width: u32, change: impl FnOnce(Scalar) -> Scalar) -> Scalar {
        let (Self { code, space, address, .. }, bits) = (self, width.max(32));
        let at = |address, width: u32| Place::new(space, Base::Address(address), (width / 8).into());
        if !space.is_contended() {
            let old = code.load(at(address, width), Run { width, lanes: 1 })[0];
            code.store(at(address, width), &[change(old)]);
            return old;
        }
        let (aligned, shift) = match width < bits {
            true => (
                code.and(address, address.like(!3)),
                code.shift_left(code.and(code.any_width(address, 32), Scalar::word(3)), 3),
            ),
            false => (address, Scalar::word(0)),
        };
        let field = |word| code.any_width(code.integer(ptx_opt_ir::IntegerOp::LShr, word, shift), width);
        let relaxed = code.ordered(Ordering::Monotonic, self.scope, "");
        let first =
            code.load(Place { ordering: &relaxed, ..at(aligned, bits) }, Run { width: bits, lanes: 1 })[0];
        let [last] = code.repeat([first], |[word]| {
            let old = field(word);
            let flips = code.resize(code.xor(old, change(old)), false, bits);
            let new = code.xor(word, code.integer(ptx_opt_ir::IntegerOp::Shl, flips, shift));
            let found = self.atom(&format!("cas.b{bits}"), aligned, &[word, new]);
            ([found], code.compare(Predicate::Ne, found, word))
        });
        field(last)
    }
}
