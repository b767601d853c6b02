//! Prints a module in the `llvm` dialect. Metadata that the dialect has no place for is left out.

mod constants;
mod operations;
mod refusals;
mod types;

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::types::type_name;
use super::{CONVENTIONS, FLAG_BEHAVIORS, FUNCTION_ATTRIBUTES, VISIBILITIES};
use crate::group_sizes::{GROUP_SIZES, SUBGROUP};
use crate::llvm::words::for_llvm_22;
use crate::metadata::MODULE_FLAGS;
use crate::scanner::string_literal;
use crate::{
    Attribute, Attributes, Block, Constant, Definition, Function, Global, Metadata, Module, Result, Setting,
    Type, Value, Variable,
};

/// The attributes of parameters and results that the dialect has.
const PARAMETER_FLAGS: [&str; 12] = [
    "inreg",
    "nest",
    "noalias",
    "nocapture",
    "nofree",
    "nonnull",
    "noundef",
    "readnone",
    "readonly",
    "signext",
    "writeonly",
    "zeroext",
];

/// Attributes of functions that `passthrough` cannot hold, since LLVM's own reader rewrites them.
const REWRITTEN: [&str; 7] = [
    "argmemonly",
    "inaccessiblemem_or_argmemonly",
    "inaccessiblememonly",
    "readnone",
    "readonly",
    "uwtable",
    "writeonly",
];

struct Printer<'a> {
    module: &'a Module,
    lines: Vec<String>,
    /// The constants that the current region has made.
    constants: FxHashMap<Constant, String>,
    /// What each edge of the current function gives to the phis at its end, in their order.
    arguments: FxHashMap<(Block, Block), Vec<(Value, Type)>>,
    temporaries: usize,
}

pub fn print(module: &Module) -> Result<String> {
    refusals::check(module)?;
    let (lines, constants, arguments, temporaries) = Default::default();
    let mut printer = Printer { module, lines, constants, arguments, temporaries };
    let mut aliased = FxHashSet::default();
    module.types.all().for_each(|ty| printer.alias(ty, &mut aliased));

    let settings = [("llvm.data_layout", &module.data_layout), ("llvm.target_triple", &module.triple)];
    let settings =
        settings.iter().filter_map(|(key, text)| Some(format!("{key} = {}", string_literal(text.as_ref()?))));
    let assembly = Vec::from_iter(module.assembly.iter().map(|(text, _)| string_literal(text)));
    let assembly = (!assembly.is_empty()).then(|| format!("llvm.module_asm = [{}]", assembly.join(", ")));
    printer.lines.push(format!("module{} {{", dictionary(" attributes", settings.chain(assembly))));
    printer.lines.extend(module_flags(module));
    for (symbol, global) in module.symbols() {
        (printer.constants, printer.arguments, printer.temporaries) = Default::default();
        let name = symbol_name(module.name(symbol));
        match &global.definition {
            Definition::Variable(variable) => printer.variable(&name, global, variable),
            Definition::Function(function) => printer.function(&name, global, function),
        }
    }
    Ok(printer.lines.join("\n") + "\n}\n")
}

/// Those that are integers or strings.
fn module_flags(module: &Module) -> Option<String> {
    let flag = |items: &[Metadata]| {
        let [behavior, Metadata::Text(name), value] = items else { return None };
        let behavior = FLAG_BEHAVIORS.iter().find(|it| module.integer(behavior) == Some(it.1))?.0;
        let value = match value {
            Metadata::Text(text) => string_literal(text),
            _ => format!("{} : i32", u32::try_from(module.integer(value)?).ok()?),
        };
        Some(format!("#llvm.mlir.module_flag<{behavior}, {}, {value}>", string_literal(name)))
    };
    let flags = Vec::from_iter(module.named_tuples(MODULE_FLAGS).filter_map(flag));
    (!flags.is_empty()).then(|| format!("  llvm.module_flags [{}]", flags.join(", ")))
}

/// After a space, and after `word`; nothing if it is empty.
fn dictionary(word: &str, entries: impl IntoIterator<Item = String>) -> String {
    let entries = Vec::from_iter(entries);
    if entries.is_empty() { String::new() } else { format!("{word} {{{}}}", entries.join(", ")) }
}

fn symbol_name(name: &str) -> String {
    let is_bare = name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._$".contains(&byte));
    format!("@{}", if is_bare { name.to_owned() } else { string_literal(name) })
}

/// After a space, unless it is the usual one.
fn convention(name: Option<&str>) -> String {
    CONVENTIONS.iter().find(|it| Some(it.1) == name).map_or(String::new(), |it| format!(" {}", it.0))
}

/// With the visibility, unless that is the default.
fn linkage(global: &Global) -> String {
    let visibility = global.qualifiers.iter().copied().filter(|it| VISIBILITIES.contains(it));
    Vec::from_iter([global.linkage.name()].into_iter().chain(visibility.take(1))).join(" ")
}

fn alignment(bytes: Option<u64>) -> Option<String> {
    bytes.map(|bytes| format!("alignment = {bytes} : i64"))
}

fn placement(global: &Global) -> impl Iterator<Item = String> {
    let section = global.section.as_ref().map(|name| format!("section = {}", string_literal(name)));
    alignment(global.alignment).into_iter().chain(section)
}

fn group_sizes(module: &Module, function: &Global) -> impl Iterator<Item = String> {
    GROUP_SIZES.into_iter().filter_map(|name| {
        let items = module.items(function.attachments.iter().find(|it| it.name == name)?.node);
        let sizes = Vec::from_iter(items.iter().filter_map(|it| Some(module.integer(it)?.to_string())));
        Some(match name {
            SUBGROUP => format!("{name} = {} : i32", sizes.concat()),
            _ => format!("{name} = array<i32: {}>", sizes.join(", ")),
        })
    })
}

impl Printer<'_> {
    fn variable(&mut self, name: &str, global: &Global, variable: &Variable) {
        let outside = variable.is_externally_initialized.then(|| "externally_initialized".to_owned());
        let entries = [format!("addr_space = {} : i32", global.space)]
            .into_iter()
            .chain(placement(global))
            .chain(outside);
        let value = variable.initializer.and_then(|constant| self.attribute(constant));
        let header = format!(
            "  llvm.mlir.global {}{} {name}({}){} : {}",
            linkage(global),
            if variable.is_constant { " constant" } else { "" },
            value.as_deref().unwrap_or_default(),
            dictionary("", entries),
            self.ty(variable.ty)
        );
        let Some(constant) = variable.initializer.filter(|_| value.is_none()) else {
            return self.lines.push(header);
        };
        self.lines.push(header + " {");
        let value = self.constant(constant);
        self.lines.extend([format!("    llvm.return {value} : {}", self.ty(variable.ty)), "  }".into()]);
    }

    fn function(&mut self, name: &str, global: &Global, function: &Function) {
        let Function { signature, body, .. } = function;
        let is_kernel = function.convention.as_deref() == Some("ptx_kernel");
        let parameters =
            signature.parameters.iter().zip(&function.parameters).enumerate().map(|(number, (&ty, own))| {
                body.as_ref().map_or(String::new(), |_| format!("%p{number}: "))
                    + &self.attributed(ty, own, is_kernel)
            });
        let parameters =
            Vec::from_iter(parameters.chain(signature.is_variadic.then(|| "...".into()))).join(", ");
        let result = match signature.result {
            Type::VOID => String::new(),
            ty => format!(" -> ({})", self.attributed(ty, &function.result, false)),
        };
        let entries = function_attributes(&self.module.attribute_sets[function.attributes])
            .into_iter()
            .chain(placement(global))
            .chain(group_sizes(self.module, global))
            .chain(is_kernel.then(|| "nvvm.kernel".into()));
        self.lines.push(format!(
            "  llvm.func {}{} {name}({parameters}){result}{}{}",
            linkage(global),
            convention(function.convention.as_deref()),
            dictionary(" attributes", entries),
            if body.is_some() { " {" } else { "" }
        ));
        if let Some(body) = body {
            self.body(function, body);
            self.lines.push("  }".into());
        }
    }

    /// A type with the attributes of a parameter, an argument or a result.
    fn attributed(&self, ty: Type, attributes: &Attributes, is_of_kernel: bool) -> String {
        let entry = |Attribute { name, setting }: &Attribute| match *setting {
            Setting::Flag if PARAMETER_FLAGS.contains(&name.as_ref()) => Some(format!("llvm.{name}")),
            Setting::Number(_) if self.module.types.lanes(ty).is_some() && name != "alignstack" => None,
            Setting::Number(number) => Some(format!("llvm.{name} = {number} : i64")),
            Setting::Type(ty) => Some(format!("llvm.{name} = {}", self.ty(ty))),
            Setting::Range(ty, start, end) if start != end => {
                let [start, end] = [start, end]
                    .map(|bits| ptx_opt_known_bits::word::signed(self.module.types.width(ty), bits));
                Some(format!("llvm.range = #llvm.constant_range<{}, {start}, {end}>", self.ty(ty)))
            }
            _ => (is_of_kernel && name == "nvvm.grid_constant").then(|| name.to_string()),
        };
        // MLIR takes each only once.
        let mut seen = FxHashSet::default();
        self.ty(ty)
            + &dictionary("", attributes.0.iter().filter(|it| seen.insert(&it.name)).filter_map(entry))
    }
}

fn function_attributes(attributes: &Attributes) -> Vec<String> {
    let (mut entries, mut passed) = (Vec::new(), Vec::new());
    for Attribute { name, setting } in &for_llvm_22(attributes).0 {
        match (FUNCTION_ATTRIBUTES.iter().find(|it| it.1 == name), setting) {
            (Some((own, _)), Setting::Flag) => entries.push(own.to_string()),
            (Some((own, _)), Setting::Text(text)) => {
                entries.push(format!("{own} = {}", string_literal(text)))
            }
            (None, Setting::Text(text)) => {
                passed.push(format!("[{}, {}]", string_literal(&**name), string_literal(text)))
            }
            (None, Setting::Flag) if !REWRITTEN.contains(&name.as_ref()) => {
                passed.push(string_literal(&**name))
            }
            _ => {}
        }
    }
    entries.sort_unstable();
    entries.dedup();
    entries.extend((!passed.is_empty()).then(|| format!("passthrough = [{}]", passed.join(", "))));
    entries
}
