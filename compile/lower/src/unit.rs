//! A whole module: its names, its declarations, and their order.

use std::cell::{Cell, RefCell};
use std::fmt::Write;

use cranelift_entity::SecondaryMap;
use indexmap::IndexSet;
use ptx_opt_ir::{Global, Linkage, Metadata, Module, Result, Span, Symbol, quoted};
use ptx_opt_nvptx::function::ModuleMetadata;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::code::{OWN, Space};
use crate::passing::RESULT;
use crate::table::Intrinsic;
use crate::target::Target;
use crate::{Lowered, Settings, function};

/// How many scalars and bytes of PTX a module may come to. A few lines of IR can ask for any number.
const MAX_WORK: usize = 1 << 28;

/// What mentions a symbol.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Users {
    #[default]
    Nothing,
    Function(Symbol),
    Module,
}

/// What the functions of a module share.
pub struct Unit<'a> {
    pub module: &'a Module,
    pub target: Target,
    pub fuses_all: bool,
    pub keeps_metadata: bool,
    /// The rows of the table that have been looked up.
    pub intrinsics: RefCell<FxHashMap<&'a str, std::rc::Rc<[Intrinsic]>>>,
    /// The shared variables that start as zero, and those of them that some kernel clears.
    pub to_clear: Vec<Symbol>,
    pub cleared: RefCell<FxHashSet<Symbol>>,
    /// `None` for one that PTX cannot spell.
    names: SecondaryMap<Symbol, Option<String>>,
    /// The kinds of variable that `nvvm.annotations` names.
    annotations: FxHashSet<(Symbol, &'a [u8])>,
    users: RefCell<SecondaryMap<Symbol, Users>>,
    /// Who the next mention is from.
    user: Cell<Users>,
    files: RefCell<IndexSet<&'a [u8], FxBuildHasher>>,
    work: Cell<usize>,
}

/// The words that `ptxas` keeps for itself, and the name of every result.
const RESERVED: [&str; 5] = ["WARP_SZ", "function_name", "inlined_at", "A7", RESULT];

fn is_identifier(module: &Module, name: &str) -> bool {
    let is_letter = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$');
    let starts_well = name.starts_with(|it: char| it.is_ascii_alphabetic())
        || name.starts_with(['_', '$']) && name.len() > 1;
    // A parameter of the same name would hide it.
    let is_parameter = name.rsplit_once("_param_").is_some_and(|(function, number)| {
        number.parse::<u32>().is_ok()
            && module.find(function).is_some_and(|it| module[it].function().is_some())
    });
    starts_well
        && name.bytes().all(is_letter)
        && !name.starts_with(OWN)
        && !RESERVED.contains(&name)
        && !is_parameter
}

fn names(module: &Module) -> SecondaryMap<Symbol, Option<String>> {
    let (mut names, mut made_up) = (SecondaryMap::new(), FxHashSet::default());
    for (symbol, global) in module.symbols() {
        let own = module.name(symbol);
        let mut name = match own {
            _ if is_identifier(module, own) => own.to_owned(),
            _ if own.bytes().all(|byte| byte.is_ascii_digit()) => format!("__unnamed_{own}"),
            _ if global.linkage.is_local() => {
                own.replace(|it: char| !it.is_ascii_alphanumeric() && it != '_', "_$_")
            }
            _ => continue,
        };
        if !is_identifier(module, own) {
            if !is_identifier(module, &name) || module.find(&name).is_some() || made_up.contains(&name) {
                name = format!("{OWN}{}_{name}", symbol.as_u32());
            }
            made_up.insert(name.clone());
        }
        names[symbol] = Some(name);
    }
    names
}

impl<'a> Unit<'a> {
    pub fn new(module: &'a Module, settings: &Settings) -> Result<Self> {
        let annotations = module.named_tuples("nvvm.annotations").filter_map(|items| match items {
            [Metadata::Constant(subject), Metadata::Text(kind), _] => {
                Some((module.symbol_of((*subject).into())?, &kind[..]))
            }
            _ => None,
        });
        let mut unit = Self {
            module,
            target: Target::new(module, settings)?,
            fuses_all: settings.fuses_all,
            keeps_metadata: settings.keeps_metadata,
            intrinsics: RefCell::default(),
            to_clear: Vec::new(),
            cleared: RefCell::default(),
            names: names(module),
            annotations: annotations.collect(),
            users: RefCell::default(),
            user: Cell::default(),
            files: RefCell::default(),
            work: Cell::new(0),
        };
        unit.to_clear = module.symbols().filter(|(_, it)| unit.needs_clearing(it)).map(|it| it.0).collect();
        Ok(unit)
    }

    pub fn name(&self, symbol: Symbol) -> Result<&str> {
        let (shown, place) = (|| quoted(format!("@{}", self.module.name(symbol))), self.module[symbol].span);
        self.names[symbol]
            .as_deref()
            .ok_or_else(|| place.error(format!("{} is not a name that PTX allows", shown())))
    }

    /// The name, which then gets a declaration.
    pub fn mention(&self, symbol: Symbol) -> Result<&str> {
        let (users, user) = (&mut self.users.borrow_mut()[symbol], self.user.get());
        *users = if [Users::Nothing, user].contains(users) { user } else { Users::Module };
        self.name(symbol)
    }

    pub fn is_used(&self, symbol: Symbol) -> bool {
        self.users.borrow()[symbol] != Users::Nothing
    }

    /// The function that declares a variable. As in `llc`, shared memory that only one can see is its own.
    pub fn owner(&self, symbol: Symbol) -> Option<Symbol> {
        let (global, Users::Function(user)) = (&self.module[symbol], self.users.borrow()[symbol]) else {
            return None;
        };
        (global.linkage.is_local() && Space::numbered(global.space) == Some(Space::Shared)).then_some(user)
    }

    pub fn is_annotated(&self, symbol: Symbol, kind: &str) -> bool {
        self.annotations.contains(&(symbol, kind.as_bytes()))
    }

    pub fn space(&self, number: u32, place: Span) -> Result<Space> {
        let space =
            Space::numbered(number).ok_or_else(|| place.unsupported(format!("address space {number}")))?;
        if space == Space::ClusterShared {
            self.target.require("sm_90", "address space 7", place)?;
        }
        Ok(space)
    }

    /// Where a global lies. A variable in the generic space is a global one.
    pub fn home(&self, global: &Global) -> Result<Space> {
        Ok(match self.space(global.space, global.span)? {
            Space::Generic if global.variable().is_some() => Space::Global,
            space => space,
        })
    }

    /// Its number in `.file`.
    pub fn file(&self, path: &'a [u8]) -> usize {
        self.files.borrow_mut().insert_full(path).0 + 1
    }

    pub fn spend(&self, work: usize, place: Span) -> Result<()> {
        self.work.set(self.work.get().saturating_add(work));
        match self.work.get() {
            ..=MAX_WORK => Ok(()),
            _ => Err(place.error("with this, the module grows past the limit of 256 MiB of PTX")),
        }
    }

    /// With a space after it, unless it is empty.
    pub fn linkage(&self, global: &Global, is_defined: bool) -> &'static str {
        match global.linkage {
            _ if !is_defined => ".extern ",
            Linkage::Private | Linkage::Internal => "",
            Linkage::External => ".visible ",
            Linkage::Common if global.space <= 1 => ".common ",
            _ => ".weak ",
        }
    }

    pub fn is_defined(&self, global: &Global) -> bool {
        let has_body = global.function().is_some_and(|it| it.body.is_some());
        global.linkage != Linkage::AvailableExternally
            && (has_body || global.variable().is_some_and(|it| it.initializer.is_some()))
    }

    pub fn lower(self) -> Result<Lowered> {
        let (module, Target { architecture, version, address_width, .. }) = (self.module, &self.target);
        let defined = module.functions().filter(|&(symbol, _)| self.is_defined(&module[symbol]));
        let freezes = function::Freezes::find(&self)?;
        let bodies = defined.map(|(symbol, it)| {
            self.user.set(Users::Function(symbol));
            Ok((symbol, function::lower(&self, &freezes, symbol, it)?))
        });
        let bodies = bodies.collect::<Result<Vec<_>>>()?;
        self.user.set(Users::Module);
        let mut variables = self.variables()?;

        let mode = crate::code::when(self.target.has_samplers, ", texmode_independent");
        let mut ptx =
            format!(".version {version}\n.target {architecture}{mode}\n.address_size {address_width}\n\n");
        let mut assembly = Vec::new();
        for (symbol, function) in module.functions().filter(|&(symbol, _)| self.is_used(symbol)) {
            ptx += &(self.heading(symbol, function)? + ";\n");
        }
        ptx.extend(variables.remove(&None));
        for (text, span) in &module.assembly {
            let start = ptx.len();
            ptx += &(String::from_utf8_lossy(text) + "\n");
            assembly.push((start..ptx.len(), *span));
        }
        let mut metadata = ModuleMetadata::default();
        for (symbol, body) in bodies {
            let (heading, rest) = body.text.split_at(body.text.find("{\n").expect("it has a body") + 2);
            ptx += heading;
            ptx.extend(variables.remove(&Some(symbol)));
            let shift = ptx.len() - heading.len();
            assembly.extend(
                body.assembly.into_iter().map(|(range, span)| (range.start + shift..range.end + shift, span)),
            );
            metadata.0.extend(body.metadata.into_iter().map(|(offset, own)| (offset + shift, own)));
            ptx += rest;
        }
        for (number, path) in (1..).zip(self.files.take()) {
            // `ptxas` takes neither escapes nor anything beyond ASCII.
            let is_plain = |it: char| (it.is_ascii_graphic() || it == ' ') && it != '"';
            let path = String::from_utf8_lossy(path).replace('\\', "/").replace(|it| !is_plain(it), "?");
            _ = writeln!(ptx, ".file {number} \"{path}\"");
        }
        Ok(Lowered { ptx, metadata, assembly })
    }
}
