//! Which pointers the user says lie in VTCM, the only memory that HVX can gather from and scatter to.

use ptx_opt_ir::{Function, Module, Symbol, Value, quoted};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Pointer {
    /// By its function and its number.
    Parameter(Symbol, u32),
    Variable(Symbol),
}

pub struct Vtcm(FxHashMap<Pointer, Sizes>);

/// What the user says of the size of a table. Of two sizes the larger stands, since that is the weaker promise about accesses.
#[derive(Default)]
struct Sizes {
    given: Option<u64>,
    assumed: Option<u64>,
}

pub(crate) struct Region {
    pub name: String,
    pub size: Size,
    pub alignment: u64,
}

/// How many bytes there are from a root on.
#[derive(Clone, Copy)]
pub(crate) enum Size {
    /// The user has promised that no access goes beyond them.
    Given(u64),
    /// The same, but only for accesses whose offsets have no bound of their own.
    Assumed(u64),
    /// There are at least as many, and there may be no more in the page.
    Dereferenceable(u64),
    Unknown,
}

/// A name is `param1`, `FUNCTION:param1`, or a variable's. It is an error if it fits nothing.
fn pointers(module: &Module, name: &str) -> Result<Vec<Pointer>, String> {
    let (owner, last) = name.rsplit_once(':').map_or((None, name), |(owner, last)| (Some(owner), last));
    let named = |name: &str| module.find(name.strip_prefix('@').unwrap_or(name));
    let fault = |reason| format!("{} cannot lie in VTCM: {reason}", quoted(name));
    let Some(number) = last.strip_prefix("param").and_then(|it| it.parse::<u32>().ok()) else {
        let variable = named(name).filter(|&it| module[it].variable().is_some());
        let variable = variable.ok_or_else(|| fault("it is neither a global variable nor like `param1`"))?;
        return Ok(vec![Pointer::Variable(variable)]);
    };
    let has_it = |&(symbol, function): &(Symbol, &Function)| {
        let ty = function.signature.parameters.get(number as usize);
        let is_pointer = ty.is_some_and(|&ty| module.types.is_scalar(ty) && module.types.space(ty).is_some());
        is_pointer
            && function.body.is_some()
            && owner.is_none_or(|owner| owner == "*" || named(owner) == Some(symbol))
    };
    let found = Vec::from_iter(module.functions().filter(has_it).map(|it| Pointer::Parameter(it.0, number)));
    if found.is_empty() { Err(fault("no such parameter is a pointer")) } else { Ok(found) }
}

impl Vtcm {
    /// Each of the `names` may end in `=BYTES`.
    pub fn resolve(module: &Module, names: &[String]) -> Result<Self, String> {
        let mut vtcm = Self(FxHashMap::default());
        for text in names {
            // A variable's name may have that sign too.
            let (name, bytes) = text.rsplit_once('=').filter(|_| module.find(text).is_none()).unzip();
            let count = |bytes: &str| {
                bytes.parse().map_err(|_| format!("{} is not a number of bytes", quoted(bytes)))
            };
            let (pointers, bytes) = (pointers(module, name.unwrap_or(text))?, bytes.map(count).transpose()?);
            for pointer in pointers {
                let sizes = vtcm.0.entry(pointer).or_default();
                sizes.given = sizes.given.max(bytes);
            }
        }
        Ok(vtcm)
    }

    pub fn assume_size(&mut self, module: &Module, name: &str, bytes: u64) -> Result<(), String> {
        let pointers = pointers(module, name)?;
        if !pointers.iter().any(|pointer| self.0.contains_key(pointer)) {
            return Err(format!("no `--vtcm` says that {} lies in VTCM", quoted(name)));
        }
        for pointer in pointers {
            self.0.entry(pointer).and_modify(|sizes| sizes.assumed = sizes.assumed.max(Some(bytes)));
        }
        Ok(())
    }

    /// The error is the fact that is missing.
    pub(crate) fn region(
        &self,
        module: &Module,
        owner: Symbol,
        root: Option<Value>,
    ) -> Result<Region, String> {
        let variable =
            root.and_then(|root| module.symbol_of(root)).and_then(|it| Some((it, module[it].variable()?)));
        let (name, pointer, bytes, alignment) = match (root, variable, module[owner].function()) {
            (Some(Value::Parameter(number)), _, Some(function)) => {
                let [bytes, alignment] = ["dereferenceable", "align"]
                    .map(|name| function.parameters[number as usize].number(name));
                (format!("param{number}"), Pointer::Parameter(owner, number), bytes, alignment)
            }
            (_, Some((symbol, variable)), _) => {
                let bytes = module.types.sized(variable.ty).map(|it| it.size);
                (module.name(symbol).to_owned(), Pointer::Variable(symbol), bytes, module[symbol].alignment)
            }
            _ => {
                return Err(
                    "its addresses are not known to come from one parameter or global variable".into()
                );
            }
        };
        let size = match (self.0.get(&pointer), bytes) {
            (None, _) => return Err(format!("no `--vtcm` says that {} lies in VTCM", quoted(name))),
            (Some(&Sizes { given: Some(bytes), .. }), _) => Size::Given(bytes),
            (Some(&Sizes { assumed: Some(assumed), .. }), _) => {
                Size::Assumed(assumed.max(bytes.unwrap_or(0)))
            }
            (_, Some(bytes @ 1..)) => Size::Dereferenceable(bytes),
            _ => Size::Unknown,
        };
        Ok(Region { name, size, alignment: alignment.unwrap_or(1) })
    }
}
