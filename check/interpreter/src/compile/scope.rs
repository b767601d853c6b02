//! What names mean.

use ptx_opt_syntax::Error;
use ptx_opt_syntax::{Declaration, Module, Space, Statement, StatementKind, Variable};
use rustc_hash::FxHashMap;

use super::{Compiler, Result};
use crate::initializer::table_bytes;
use crate::layout::{Home, Placement, Statics, shape};
use crate::random::{hash_text, mix};

/// No count has more digits.
const LONGEST_NUMBER: usize = 20;
/// Each name in a range such as `.param .b32 p<4>` gets memory of its own, so their number needs a limit.
const MOST_NUMBERED_VARIABLES: u64 = 4096;

#[derive(Clone, Copy)]
pub enum Binding {
    /// `declared_at` and `number` tell it from every other register.
    Register {
        declared_at: u32,
        number: u64,
        width: u32,
        lanes: u32,
    },
    Variable(Placement),
    /// The position of the label's statement.
    Label(usize),
    Function {
        position: Option<usize>,
        returns: bool,
    },
}

#[derive(Default)]
pub struct Scope<'a> {
    names: FxHashMap<&'a str, Binding>,
    /// `%r<16>`, by its prefix.
    ranges: FxHashMap<&'a str, Range>,
    targets: FxHashMap<&'a str, Vec<usize>>,
}

enum Range {
    Registers { declared_at: u32, count: u64, width: u32, lanes: u32 },
    Variables(Vec<Placement>),
}

impl<'a> Scope<'a> {
    fn get(&self, name: &str) -> Option<Binding> {
        let numbered = || {
            let digits = name.bytes().rev().take(LONGEST_NUMBER).take_while(u8::is_ascii_digit).count();
            (name.len() - digits..name.len()).find_map(|split| {
                let (range, number) = (self.ranges.get(&name[..split])?, name[split..].parse::<u64>().ok()?);
                match *range {
                    Range::Registers { declared_at, count, width, lanes } => {
                        (number < count).then_some(Binding::Register { declared_at, number, width, lanes })
                    }
                    Range::Variables(ref all) => {
                        all.get(usize::try_from(number).ok()?).copied().map(Binding::Variable)
                    }
                }
            })
        };
        self.names.get(name).copied().or_else(numbered)
    }

    fn declare(
        &mut self,
        module: &Module<'a>,
        declaration: &Declaration<'a>,
        variable: &Variable<'a>,
        mut place: impl FnMut(u64, (u64, u64)) -> Placement,
    ) -> Result<()> {
        let span = module.span_of(variable.name);
        let (declared_at, lanes) = (span.start, declaration.lanes);
        let (width, shape) = (declaration.ty.map_or(64, |ty| ty.width), shape(declaration, variable, span)?);
        let mut place = |number| place(mix(hash_text(variable.name), number), shape);
        match (declaration.space == Space::Register, variable.count) {
            (true, None) => {
                self.names.insert(variable.name, Binding::Register { declared_at, number: 0, width, lanes });
            }
            (true, Some(count)) => {
                self.ranges.insert(variable.name, Range::Registers { declared_at, count, width, lanes });
            }
            (false, None) => _ = self.names.insert(variable.name, Binding::Variable(place(0))),
            (false, Some(count @ ..=MOST_NUMBERED_VARIABLES)) => {
                self.ranges.insert(variable.name, Range::Variables((0..count).map(place).collect()));
            }
            (false, Some(_)) => {
                let message = format!("more than {MOST_NUMBERED_VARIABLES} numbered variables");
                return Err(Error { span, message });
            }
        }
        Ok(())
    }

    /// Notes the bytes of a variable that has just been declared, if it is a table.
    fn initialize(
        &self,
        module: &Module,
        declaration: &Declaration,
        variable: &Variable,
        statics: &mut Statics,
    ) {
        if let Some(bytes) = table_bytes(module, declaration, variable)
            && let Some(Binding::Variable(placement)) = self.get(variable.name)
        {
            statics.initialize(placement, bytes);
        }
    }
}

/// A scope for each `{`, in order, with its labels: unlike other names, they can be used ahead.
pub fn with_labels<'a>(statements: &[Statement<'a>]) -> Result<Vec<Scope<'a>>> {
    let (mut scopes, mut open) = (Vec::<Scope>::new(), Vec::new());
    for (position, statement) in statements.iter().enumerate() {
        match (&statement.kind, open.last()) {
            (StatementKind::Open, _) => {
                open.push(scopes.len());
                scopes.push(Scope::default());
            }
            (StatementKind::Close, _) => _ = open.pop(),
            (StatementKind::Label(name), Some(&scope)) => {
                let earlier = scopes[scope].names.insert(name, Binding::Label(position));
                if earlier.is_some() {
                    return Err(Error {
                        span: statement.span,
                        message: "this label is defined twice".into(),
                    });
                }
            }
            _ => {}
        }
    }
    Ok(scopes)
}

/// The names outside any function.
pub struct Globals<'a>(Scope<'a>);

impl<'a> Globals<'a> {
    pub fn new(module: &Module<'a>, statics: &mut Statics) -> Result<Self> {
        let mut scope = Scope::default();
        for declaration in &module.variables {
            let home = static_home(declaration.space);
            for variable in &declaration.variables {
                scope
                    .declare(module, declaration, variable, |name, shape| statics.place(home, name, shape))?;
                scope.initialize(module, declaration, variable, statics);
            }
        }
        let prototypes = module.functions.iter().filter(|function| function.body.is_none());
        let definitions = module.functions.iter().filter(|function| function.body.is_some());
        let definitions = definitions.enumerate().map(|(position, function)| (Some(position), function));
        for (position, function) in prototypes.map(|function| (None, function)).chain(definitions) {
            let returns = function.directives.iter().all(|directive| directive.name != "noreturn");
            scope.names.insert(function.name, Binding::Function { position, returns });
        }
        Ok(Self(scope))
    }
}

fn static_home(space: Space) -> Home {
    match space {
        Space::Const => Home::Const,
        Space::Shared | Space::ClusterShared => Home::Shared,
        Space::Local | Space::Param => Home::Local,
        Space::Global | Space::Texture | Space::Register => Home::Global,
    }
}

impl<'a> Compiler<'a, '_> {
    /// `parameter_home` is where a `.param` variable goes.
    pub(super) fn declare(&mut self, declaration: &Declaration<'a>, parameter_home: Home) -> Result<()> {
        let Some(scope) = self.scopes.last_mut() else { return Ok(()) };
        for variable in &declaration.variables {
            scope.declare(self.module, declaration, variable, |name, shape| {
                if matches!(declaration.space, Space::Shared | Space::Local) {
                    let size = shape.0;
                    let sizes =
                        self.function.variable_sizes.entry(variable.name.to_owned()).or_insert((size, size));
                    *sizes = (sizes.0.min(size), sizes.1.max(size));
                }
                match declaration.space {
                    Space::Param if parameter_home == Home::Arguments => {
                        self.function.arguments.place(Home::Arguments, None, shape)
                    }
                    Space::Param | Space::Local => self.function.frame.place(Home::Frame, None, shape),
                    space => self.statics.place(
                        static_home(space),
                        mix(hash_text(&self.function.name), name),
                        shape,
                    ),
                }
            })?;
            scope.initialize(self.module, declaration, variable, self.statics);
        }
        Ok(())
    }

    pub(super) fn declare_targets(&mut self, name: &'a str, labels: &[(&str, Option<u64>)]) -> Result<()> {
        let mut targets = Vec::new();
        for &(label, count) in labels {
            match count {
                None => targets.push(self.label(label)?),
                Some(count) => {
                    for number in 0..count {
                        targets.push(self.label(&format!("{label}{number}"))?);
                    }
                }
            }
        }
        if let Some(scope) = self.scopes.last_mut() {
            scope.targets.insert(name, targets);
        }
        Ok(())
    }

    pub(super) fn look_up(&self, name: &str) -> Option<Binding> {
        self.scopes.iter().rev().chain([&self.globals.0]).find_map(|scope| scope.get(name))
    }

    pub(super) fn label(&self, name: &str) -> Result<usize> {
        match self.look_up(name) {
            Some(Binding::Label(position)) => Ok(position),
            _ => self.error(format!("`{name}` is not a label")),
        }
    }

    pub(super) fn targets(&self, name: &str) -> Result<Vec<usize>> {
        match self.scopes.iter().rev().find_map(|scope| scope.targets.get(name)) {
            Some(targets) => Ok(targets.clone()),
            None => self.error(format!("`{name}` is not a list of branch targets")),
        }
    }
}
