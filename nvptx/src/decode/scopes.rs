//! What each name means at each statement.

use rustc_hash::FxHashMap;

use crate::syntax::{Declaration, Function, Module, Statement, StatementKind, Variable};

#[derive(Clone, Copy, Debug)]
pub(super) enum Entity<'a> {
    Variable(&'a Declaration<'a>, &'a Variable<'a>),
    /// The statement of a label.
    Label(usize),
    /// The statement of a `.branchtargets` list.
    BranchTargets(usize),
    CallInfo,
}

/// An entity, and which of them is meant if it was declared as `name<count>`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Resolved<'a> {
    pub entity: Entity<'a>,
    pub number: u32,
}

/// Entities by name, each with the first statement that sees it.
type Names<'a> = FxHashMap<&'a str, (usize, Entity<'a>)>;

/// The names that one scope declares.
#[derive(Default)]
struct Table<'a> {
    parent: Option<usize>,
    plain: Names<'a>,
    /// By the stem of `stem<count>`.
    numbered: Names<'a>,
}

impl<'a> Table<'a> {
    /// Returns a name that the scope already had.
    fn declare(&mut self, statement: usize, declaration: &'a Declaration<'a>) -> Option<&'a str> {
        declaration.variables.iter().fold(None, |repeated, variable| {
            let names = if variable.count.is_some() { &mut self.numbered } else { &mut self.plain };
            let earlier = names.insert(variable.name, (statement, Entity::Variable(declaration, variable)));
            repeated.or(earlier.map(|_| variable.name))
        })
    }

    /// Labels are visible before they stand, unlike variables.
    fn label(&mut self, name: &'a str, entity: Entity<'a>) -> Option<&'a str> {
        self.plain.insert(name, (0, entity)).map(|_| name)
    }

    fn find(&self, statement: usize, name: &str) -> Option<Resolved<'a>> {
        let visible = |names: &Names<'a>, name: &str| {
            let &(from, entity) = names.get(name)?;
            (from <= statement).then_some(entity)
        };
        if let Some(entity) = visible(&self.plain, name) {
            return Some(Resolved { entity, number: 0 });
        }
        // As in `ptxas`, `%r01` is `%r1` and the number wraps at 32 bits.
        let digits = name.bytes().rev().take_while(u8::is_ascii_digit).count();
        let (stem, digits) = Some(name.split_at(name.len() - digits)).filter(|_| digits > 0)?;
        let number =
            digits.bytes().fold(0u32, |sum, digit| sum.wrapping_mul(10).wrapping_add((digit - b'0').into()));
        let entity = visible(&self.numbered, stem)?;
        matches!(entity, Entity::Variable(_, variable) if variable.count > Some(number.into()))
            .then_some(Resolved { entity, number })
    }
}

/// The module's variables.
pub(crate) struct Globals<'a>(Table<'a>);

impl<'a> Globals<'a> {
    pub fn of(module: &'a Module<'a>) -> Self {
        let mut table = Table::default();
        for declaration in &module.variables {
            // An `.extern` declaration may be followed by the definition.
            table.declare(0, declaration);
        }
        Self(table)
    }
}

/// The names of one function.
pub(super) struct Scopes<'a> {
    globals: &'a Globals<'a>,
    /// Scope 0 holds the parameters.
    tables: Vec<Table<'a>>,
    scope_of_statement: Vec<usize>,
}

impl<'a> Scopes<'a> {
    /// Fails with a name that one scope declares twice.
    pub fn new(
        globals: &'a Globals<'a>,
        function: &'a Function<'a>,
        body: &'a [Statement<'a>],
    ) -> Result<Self, &'a str> {
        let (mut tables, mut scope) = (vec![Table::default()], 0);
        for declaration in function.results.iter().chain(&function.parameters) {
            tables[0].declare(0, declaration).map_or(Ok(()), Err)?;
        }
        let mut scope_of_statement = Vec::with_capacity(body.len());
        for (statement, Statement { kind, .. }) in body.iter().enumerate() {
            scope_of_statement.push(scope);
            let repeated = match kind {
                StatementKind::Open => {
                    tables.push(Table { parent: Some(scope), ..Table::default() });
                    scope = tables.len() - 1;
                    None
                }
                StatementKind::Close => {
                    scope = tables[scope].parent.expect("braces are balanced");
                    None
                }
                StatementKind::Declaration(declaration) => tables[scope].declare(statement, declaration),
                StatementKind::Label(name) => tables[scope].label(name, Entity::Label(statement)),
                StatementKind::BranchTargets(name, _) => {
                    tables[scope].label(name, Entity::BranchTargets(statement))
                }
                StatementKind::CallInfo(name) => tables[scope].label(name, Entity::CallInfo),
                _ => None,
            };
            repeated.map_or(Ok(()), Err)?;
        }
        Ok(Self { globals, tables, scope_of_statement })
    }

    pub fn resolve(&self, name: &str, statement: usize) -> Option<Resolved<'a>> {
        self.meanings(name, statement).next().or_else(|| self.globals.0.find(0, name))
    }

    /// The function's own meanings of a name, innermost first.
    pub fn meanings(&self, name: &str, statement: usize) -> impl Iterator<Item = Resolved<'a>> {
        std::iter::successors(Some(self.scope_of_statement[statement]), |&scope| self.tables[scope].parent)
            .filter_map(move |scope| self.tables[scope].find(statement, name))
    }
}
