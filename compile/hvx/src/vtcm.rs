//! Which pointers the user says lie in VTCM, the only memory that HVX can gather from and scatter to.

use ptx_opt_ir::{Function, Module, Symbol, Value, quoted};
use rustc_hash::FxHashSet;

pub struct Vtcm {
    /// By their function and their number.
    parameters: FxHashSet<(Symbol, u32)>,
    variables: FxHashSet<Symbol>,
}

impl Vtcm {
    /// Each name is `param1`, `FUNCTION:param1`, or a variable's. It is an error if one fits nothing.
    pub fn resolve(module: &Module, names: &[String]) -> Result<Self, String> {
        let mut vtcm = Self { parameters: FxHashSet::default(), variables: FxHashSet::default() };
        for name in names {
            let (owner, last) =
                name.rsplit_once(':').map_or((None, &**name), |(owner, last)| (Some(owner), last));
            let named = |name: &str| module.find(name.strip_prefix('@').unwrap_or(name));
            let Some(number) = last.strip_prefix("param").and_then(|it| it.parse::<u32>().ok()) else {
                let variable = named(name).filter(|&it| module[it].variable().is_some());
                vtcm.variables.insert(variable.ok_or_else(|| {
                    format!(
                        "{} cannot lie in VTCM: it is neither a global variable nor like `param1`",
                        quoted(name)
                    )
                })?);
                continue;
            };
            let has_it = |&(symbol, function): &(Symbol, &Function)| {
                let ty = function.signature.parameters.get(number as usize);
                let is_pointer =
                    ty.is_some_and(|&ty| module.types.is_scalar(ty) && module.types.space(ty).is_some());
                is_pointer
                    && function.body.is_some()
                    && owner.is_none_or(|owner| named(owner) == Some(symbol))
            };
            let found = Vec::from_iter(module.functions().filter(has_it).map(|(symbol, _)| (symbol, number)));
            if found.is_empty() {
                return Err(format!("{} cannot lie in VTCM: no such parameter is a pointer", quoted(name)));
            }
            vtcm.parameters.extend(found);
        }
        Ok(vtcm)
    }

    /// How many bytes there are from a root on, and how it is aligned. Or else the fact that is missing.
    pub(crate) fn region(
        &self,
        module: &Module,
        owner: Symbol,
        root: Option<Value>,
    ) -> Result<(u64, u64), String> {
        let variable =
            root.and_then(|root| module.symbol_of(root)).and_then(|it| Some((it, module[it].variable()?)));
        let (name, is_inside, bytes, alignment) = match (root, variable, module[owner].function()) {
            (Some(Value::Parameter(number)), _, Some(function)) => {
                let attributes = &function.parameters[number as usize];
                let is_inside = self.parameters.contains(&(owner, number));
                (
                    format!("param{number}"),
                    is_inside,
                    attributes.number("dereferenceable"),
                    attributes.number("align"),
                )
            }
            (_, Some((symbol, variable)), _) => {
                let bytes = module.types.sized(variable.ty).map(|it| it.size);
                (
                    module.name(symbol).to_owned(),
                    self.variables.contains(&symbol),
                    bytes,
                    module[symbol].alignment,
                )
            }
            _ => {
                return Err(
                    "its addresses are not known to come from one parameter or global variable".into()
                );
            }
        };
        match (is_inside, bytes.filter(|&bytes| bytes > 0)) {
            (false, _) => Err(format!("no `--vtcm` says that {} lies in VTCM", quoted(name))),
            (_, None) => Err(format!("{} has no known size, such as `dereferenceable` gives", quoted(name))),
            (_, Some(bytes)) => Ok((bytes, alignment.unwrap_or(1))),
        }
    }
}
