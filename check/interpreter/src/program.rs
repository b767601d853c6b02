//! A module, ready to run.

use std::collections::{BTreeMap, BTreeSet};

use ptx_opt_syntax::Error;
use ptx_opt_syntax::{Declaration, Module, Space, Span, Variable};
use rustc_hash::FxHashMap;

use crate::code::Function;
use crate::compile::{Globals, compile};
use crate::difference::SourceLine;
use crate::initializer::table_bytes;
use crate::layout::Statics;
use crate::linkage::linkage;
use crate::promise::Promise;

/// The functions and variables of one PTX file.
pub struct Program {
    source: Box<[u8]>,
    positions: FxHashMap<String, usize>,
    pub(crate) functions: Vec<Function>,
    pub(crate) statics: Statics,
    pub(crate) address_size: u32,
    /// Each module-level variable's place in the source and description, by name.
    pub(crate) variables: BTreeMap<String, (Span, String)>,
    /// Those that have known contents and no linkage.
    pub(crate) private_tables: BTreeSet<String>,
}

impl Program {
    /// Resolves every name and decodes every instruction.
    pub fn new(module: &Module) -> Result<Self, Error> {
        let mut statics = Statics::default();
        let globals = Globals::new(module, &mut statics)?;
        let (mut functions, mut positions) = (Vec::new(), FxHashMap::default());
        for function in &module.functions {
            let Some(body) = function.body else { continue };
            if positions.insert(function.name.to_owned(), functions.len()).is_some() {
                let message = "this function is defined twice".to_owned();
                return Err(Error { span: module.span_of(function.name), message });
            }
            functions.push(compile(module, function, body, &globals, &mut statics)?);
        }
        let mut variables = BTreeMap::new();
        let mut private_tables = BTreeSet::new();
        for declaration in &module.variables {
            let is_space = |word: &str| Space::named(word) == Some(declaration.space);
            let linkage =
                declaration.variables.first().map_or("", |first| linkage(module, first.name, is_space));
            for variable in &declaration.variables {
                let description = format!("{linkage}{}", describe(module, declaration, variable));
                variables.insert(variable.name.to_owned(), (module.span_of(variable.name), description));
                if linkage.is_empty() && table_bytes(module, declaration, variable).is_some() {
                    private_tables.insert(variable.name.to_owned());
                }
            }
        }
        let (source, address_size) = (module.source.into(), module.address_size);
        Ok(Self { source, positions, functions, statics, address_size, variables, private_tables })
    }

    /// The names of the functions that have a body, in source order.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = &str> {
        self.functions.iter().map(|function| function.name.as_str())
    }

    /// Limits the runs that start in `kernel` to those that keep the promises, which one launch can do.
    /// Two programs that are compared need the same ones.
    pub fn assume(&mut self, kernel: &str, promises: Vec<Promise>) {
        if let Some(position) = self.position(kernel) {
            self.functions[position].promises = promises;
        }
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub(crate) fn line(&self, span: Span) -> SourceLine {
        let number = self.source[..span.start as usize].iter().filter(|&&byte| byte == b'\n').count() + 1;
        let text = String::from_utf8_lossy(&self.source[span.range()]);
        SourceLine { number, text: text.split_whitespace().collect::<Vec<_>>().join(" ") }
    }
}

/// Everything about a variable but its name, in a form that does not depend on spacing.
pub(crate) fn describe(module: &Module, declaration: &Declaration, variable: &Variable) -> String {
    let mut words = vec![format!("{:?}", declaration.space).to_lowercase()];
    words.extend(declaration.alignment.map(|alignment| format!(".align {alignment}")));
    words.extend((declaration.lanes > 1).then(|| format!(".v{}", declaration.lanes)));
    words.extend(declaration.ty.map(|ty| format!(".{ty}")));
    words.extend(declaration.pointee_alignment.map(|alignment| format!(".ptr .align {alignment}")));
    words.extend(variable.count.map(|count| format!("<{count}>")));
    let length = |length: &Option<u64>| length.map_or("[]".to_owned(), |length| format!("[{length}]"));
    words.extend(variable.dimensions.iter().map(length));
    words.extend(variable.initializer.map(|span| {
        format!(
            "= {}",
            String::from_utf8_lossy(&module.source[span.range()]).replace(char::is_whitespace, "")
        )
    }));
    words.join(" ")
}
