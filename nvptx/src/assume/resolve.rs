//! Fits facts to one kernel.

use super::{Fact, Relation, Subject};
use crate::nodes::{Bounds, Field, Given, Nvptx};
use ptx_opt_syntax::Function;
use ptx_opt_syntax::quoted;

/// A fact about one kernel.
#[derive(Clone, Debug)]
pub struct Assumption {
    /// With its width, if it is about a field.
    pub fact: Fact,
    pub given: Given,
    pub bounds: Bounds,
}

impl Assumption {
    /// What was probably meant, if this is `>= 0`.
    pub fn meant_as_signed(&self) -> Option<Fact> {
        let number = 1 << (self.given.width() - 1);
        let is_vacuous = (self.fact.relation, self.fact.number) == (Relation::AtLeast, 0);
        is_vacuous.then(|| Fact { relation: Relation::Less, number, ..self.fact.clone() })
    }
}

/// Why a fact is not taken for a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Misfit {
    /// The kernel has no such number, though another may.
    Absent(String),
    /// It could be meant in two ways, or it cannot hold.
    Invalid(String),
}

/// The facts about one kernel, which can all hold at once.
#[derive(Clone, Debug, Default)]
pub struct Assumptions(Vec<Assumption>);

impl Assumptions {
    pub fn all(&self) -> &[Assumption] {
        &self.0
    }

    /// One entry for each number, in order.
    pub fn merged(&self) -> Vec<(Given, Bounds)> {
        let mut merged = std::collections::BTreeMap::<Given, Bounds>::new();
        for &Assumption { given, bounds, .. } in &self.0 {
            let known = merged.entry(given).or_insert(bounds);
            *known = known.meet(bounds).expect("they can all hold");
        }
        merged.into_iter().collect()
    }

    pub(crate) fn target(&self, function: &Function) -> Nvptx {
        let mut target = target(function, &self.0).expect("they can all hold");
        target.dereferenceable = self.dereferenceable().collect();
        target
    }

    /// The pointers that are assumed to have this many readable bytes.
    pub fn dereferenceable(&self) -> impl Iterator<Item = (Field, u64)> {
        self.0.iter().filter_map(|assumption| match (assumption.fact.relation, assumption.given) {
            (Relation::Dereferenceable, Given::Field(field)) => Some((field, assumption.fact.number as u64)),
            _ => None,
        })
    }

    /// Adds a fact. `loaded` gives the parts of parameters that the kernel loads.
    pub fn add(
        &mut self,
        fact: &Fact,
        kernel: &Function,
        loaded: impl FnOnce() -> Vec<Field>,
    ) -> Result<&Assumption, Misfit> {
        let mut fact = fact.clone();
        let given = match &mut fact.subject {
            Subject::BlockSize(axis) => Given::BlockSize(*axis),
            Subject::GridSize(axis) => Given::GridSize(*axis),
            Subject::Parameter { name, offset, width } => {
                let field = field(kernel, name, *offset, *width, loaded)?;
                *width = offset.map(|_| field.width).or(*width);
                Given::Field(field)
            }
        };
        if fact.relation == Relation::Dereferenceable && given.width() < 32 {
            return Err(Misfit::Absent(format!("a number of {} bits is no pointer", given.width())));
        }
        let impossible = || Misfit::Invalid(format!("no number of {} bits meets it", given.width()));
        let assumption =
            Assumption { bounds: fact.bounds(given.width()).ok_or_else(impossible)?, fact, given };
        self.check(&assumption, kernel).map_err(Misfit::Invalid)?;
        self.0.push(assumption);
        Ok(&self.0[self.0.len() - 1])
    }

    /// Assumptions that together make a kernel's target meet a test, none of them needless.
    pub fn needed_for(&self, kernel: &Function, test: impl Fn(&Nvptx) -> bool) -> Vec<&Assumption> {
        self.fewest(|some| target(kernel, some.iter().copied()).is_some_and(|it| test(&it)))
            .unwrap_or_default()
    }

    /// `None` if not even all of them suffice.
    fn fewest(&self, suffice: impl Fn(&[&Assumption]) -> bool) -> Option<Vec<&Assumption>> {
        let mut needed = Some(Vec::from_iter(&self.0)).filter(|all| suffice(all))?;
        for position in (0..needed.len()).rev() {
            let spared = needed.remove(position);
            if !suffice(&needed) {
                needed.insert(position, spared);
            }
        }
        Some(needed)
    }

    fn check(&self, new: &Assumption, kernel: &Function) -> Result<(), String> {
        let overlaps = |old: &&Assumption| matches!((old.given, new.given), (Given::Field(a), Given::Field(b)) if a != b && a.overlaps(b));
        if let Some(old) = self.0.iter().find(overlaps) {
            return Err(format!("its bytes overlap those of `{}`", old.fact));
        }
        let Some(culprits) =
            self.fewest(|others| target(kernel, others.iter().copied().chain([new])).is_none())
        else {
            return Ok(());
        };
        let names: Vec<String> = culprits.iter().map(|old| format!("`{}`", old.fact)).collect();
        Err(match new.given {
            _ if !names.is_empty() => format!("it contradicts {}", names.join(" and ")),
            Given::Field(_) => "it contradicts the parameter's `.ptr` alignment".into(),
            Given::BlockSize(_) => "it contradicts `.reqntid`, `.maxntid` or CUDA's limits on a block".into(),
            Given::GridSize(_) => "it contradicts CUDA's limits on a grid".into(),
        })
    }
}

fn target<'p>(function: &Function, assumptions: impl IntoIterator<Item = &'p Assumption>) -> Option<Nvptx> {
    assumptions.into_iter().try_fold(Nvptx::of(function), |target, it| target.with(it.given, it.bounds))
}

fn field(
    kernel: &Function,
    name: &str,
    offset: Option<u32>,
    width: Option<u32>,
    loaded: impl FnOnce() -> Vec<Field>,
) -> Result<Field, Misfit> {
    let parameter = parameter_number(kernel, name)?;
    let declaration = &kernel.parameters[parameter as usize];
    let shown = quoted(name);
    let absent = |reason: String| Err(Misfit::Absent(reason));
    match (Field::whole(parameter, declaration), offset) {
        _ if declaration.variables[0].name == "_" => absent(format!("{shown} has no name to be read by")),
        _ if declaration.ty.is_none_or(|ty| ty.is_float()) => absent(format!("{shown} is not an integer")),
        (Some(whole), None | Some(0)) if width.is_none_or(|width| width == whole.width) => Ok(whole),
        (Some(whole), _) => absent(format!("{shown} is one number of {} bits, with no fields", whole.width)),
        (None, None) => absent(format!("{shown} is a struct: name a field, as in `{name}+0.u32`")),
        (None, Some(offset)) => {
            let first_byte = Field { parameter, offset, width: 8 };
            let size = declaration.size_of(&declaration.variables[0]);
            if u64::from(offset) + u64::from(width.unwrap_or(8) / 8) > size {
                return absent(format!("{shown} has only {size} bytes"));
            }
            match width {
                Some(width) => Ok(Field { width, ..first_byte }),
                None => loaded_field(first_byte, &loaded(), name),
            }
        }
    }
}

fn parameter_number(kernel: &Function, name: &str) -> Result<u32, Misfit> {
    let parameters = &kernel.parameters;
    let named = parameters.iter().position(|declaration| declaration.variables[0].name == name);
    let counted = name.strip_prefix("param").and_then(|digits| digits.parse::<usize>().ok());
    match (named, counted.filter(|&number| number < parameters.len())) {
        (Some(named), Some(counted)) if named != counted => Err(Misfit::Invalid(format!(
            "`{name}` is the name of parameter {named}, so it could mean that or parameter {counted}"
        ))),
        (Some(number), _) | (_, Some(number)) => Ok(number as u32),
        _ if counted.is_some() => Err(Misfit::Absent(match parameters.len().checked_sub(1) {
            Some(last) => format!("the last parameter is `param{last}`"),
            None => "there are no parameters".into(),
        })),
        _ => Err(Misfit::Absent(format!("no parameter is named {}", quoted(name)))),
    }
}

/// A struct is only bytes in PTX, so the loads are all that shows how wide a field is.
fn loaded_field(first_byte: Field, loaded: &[Field], name: &str) -> Result<Field, Misfit> {
    let advice = format!("so give its width, as in `{name}+{}.u32`", first_byte.offset);
    let mut touching = loaded.iter().filter(|field| field.overlaps(first_byte));
    match touching.next() {
        None => Err(Misfit::Absent(format!("nothing loads that byte, {advice}"))),
        Some(&field)
            if field.offset == first_byte.offset && field.width <= 64 && touching.all(|&it| it == field) =>
        {
            Ok(field)
        }
        Some(_) => Err(Misfit::Invalid(format!("the loads do not show how wide that field is, {advice}"))),
    }
}
