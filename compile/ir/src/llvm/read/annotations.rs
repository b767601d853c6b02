//! Turns `nvvm.annotations` into the conventions and attributes that newer versions of LLVM have instead.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use crate::limits::Budget;
use crate::metadata::ANNOTATIONS;
use crate::{Definition, Metadata, Module, Result, Setting, Symbol};

/// Those with one entry for each axis, and their attributes.
const SHAPES: [(&str, &str); 3] =
    [("maxntid", "nvvm.maxntid"), ("reqntid", "nvvm.reqntid"), ("cluster_dim_", "nvvm.cluster_dim")];

const NUMBERS: [&str; 4] = ["minctasm", "maxnreg", "maxclusterrank", "cluster_max_blocks"];

pub(super) fn apply(module: &mut Module, budget: &mut Budget) -> Result<()> {
    let lists =
        module.named_metadata.extract_if(.., |(name, _)| name == ANNOTATIONS).flat_map(|(_, nodes)| nodes);
    let (mut shapes, mut rest) = (BTreeMap::<(Symbol, &str), [u128; 3]>::new(), Vec::new());
    let (mut settings, nodes) = (BTreeMap::new(), IndexSet::<_>::from_iter(lists));
    for node in nodes {
        let items = module.items(node).to_vec();
        let Some((subject @ &Metadata::Constant(address), pairs)) = items.split_first() else { continue };
        let is_defined = |symbol: &Symbol| module.globals[symbol.0 as usize].1.is_some();
        let Some(symbol) = module.symbol_of(address.into()).filter(is_defined) else { continue };
        for pair in pairs.chunks(2) {
            let [Metadata::Text(key), value] = pair else { continue };
            if let &Metadata::Node(list) = value {
                budget.spend(module.items(list).len() as u64, module[symbol].span)?;
            }
            let key = String::from_utf8_lossy(key);
            let axis = |(stem, name)| {
                Some((name, ["x", "y", "z"].iter().position(|it| key.strip_prefix(stem) == Some(it))?))
            };
            match (SHAPES.into_iter().find_map(axis), module.integer(value)) {
                (Some((name, axis)), Some(size)) => {
                    shapes.entry((symbol, name)).or_insert([1; 3])[axis] = size
                }
                (_, Some(number)) if NUMBERS.contains(&&*key) => {
                    let name = format!("nvvm.{}", key.replace("cluster_max_blocks", "maxclusterrank"));
                    settings.insert((symbol, name), number.to_string());
                }
                _ if annotate(module, symbol, &key, value).is_some() => {}
                _ => rest.push(module.tuple([std::slice::from_ref(subject), pair].concat())),
            }
        }
    }
    for ((symbol, name), sizes) in shapes {
        settings.insert((symbol, name.into()), sizes.map(|size| size.to_string()).join(","));
    }
    for ((symbol, name), text) in settings {
        add_attribute(module, symbol, name, text, budget)?;
    }
    module.named_metadata.extend((!rest.is_empty()).then(|| (ANNOTATIONS.to_owned(), rest)));
    Ok(())
}

/// `None` if it has to stay an annotation.
fn annotate(module: &mut Module, symbol: Symbol, key: &str, value: &Metadata) -> Option<()> {
    let numbers = match value {
        &Metadata::Node(list) => {
            module.items(list).iter().map(|item| module.integer(item)).collect::<Option<_>>()?
        }
        _ => vec![module.integer(value)?],
    };
    let Definition::Function(function) = &mut module[symbol].definition else { return None };
    match (key, &numbers[..]) {
        ("kernel", [0]) => {}
        ("kernel", [_]) => function.convention = Some("ptx_kernel".into()),
        ("grid_constant", _) => {
            for &number in &numbers {
                let parameter = function.parameters.get_mut(usize::try_from(number).ok()?.checked_sub(1)?)?;
                parameter.push("nvvm.grid_constant", Setting::Text(String::new()));
            }
        }
        ("align", &[both]) if (both as u16).is_power_of_two() => {
            let attributes = match usize::try_from(both >> 16).ok()?.checked_sub(1) {
                Some(parameter) => function.parameters.get_mut(parameter)?,
                None => &mut function.result,
            };
            attributes.push("alignstack", Setting::Number((both as u16).into()));
        }
        _ => return None,
    }
    Some(())
}

/// The function gets a set of its own, since it may share the one that it has.
fn add_attribute(
    module: &mut Module,
    symbol: Symbol,
    name: String,
    text: String,
    budget: &mut Budget,
) -> Result<()> {
    let Some(function) = module[symbol].function() else { return Ok(()) };
    let mut attributes = module.attribute_sets[function.attributes].clone();
    budget.spend(attributes.size(), module[symbol].span)?;
    attributes.0.retain(|old| old.name != name);
    attributes.push(name, Setting::Text(text));
    let set = module.attribute_sets.push(attributes);
    if let Definition::Function(function) = &mut module[symbol].definition {
        function.attributes = set;
    }
    Ok(())
}
