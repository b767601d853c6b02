//! What each name means at each statement.

use rustc_hash::FxHashMap;

use ptx_opt_syntax::{Declaration, Function, Module, Statement, StatementKind, Variable};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Entity<'a> {
    Variable(&'a Declaration<'a>, &'a Variable<'a>),
    /// The statement of a label.
    Label(usize),
    /// The statement of a `.branchtargets` list.
    BranchTargets(usize),
    CallInfo,
}

/// An entity, and which of them is meant if it was declared as `name<count>`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Resolved<'a> {
    pub entity: Entity<'a>,
    pub number: u32,
    pub site: DeclarationSite,
}

/// A scope, and the first statement in it that sees a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DeclarationSite {
    scope: u32,
    since: u32,
}

/// Scope 0 holds the parameters.
const BODY_SCOPE: usize = 1;

impl DeclarationSite {
    const GLOBAL_SCOPE: u32 = u32::MAX;

    pub(super) fn is_signature(self) -> bool {
        (self.scope as usize) < BODY_SCOPE
    }

    pub fn is_global(self) -> bool {
        self.scope == Self::GLOBAL_SCOPE
    }

    /// Whether it is inside braces other than the body's own.
    pub fn is_in_inner_scope(self) -> bool {
        !self.is_global() && self.scope as usize > BODY_SCOPE
    }

    /// The index of the declaration, if that is in the body.
    pub fn statement(self) -> usize {
        self.since as usize
    }
}

/// A name, with the stem and the number that it has if it ends in digits.
#[derive(Clone, Copy)]
struct Query<'n> {
    name: &'n str,
    numbered: Option<(Stem<'n>, u32)>,
}

/// Nearly every stem fits one word, which is quick to hash and compare.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stem<'n> {
    Short(u64),
    Long(&'n [u8]),
}

impl<'n> Stem<'n> {
    #[inline]
    fn new(text: &'n [u8]) -> Self {
        match text.len() {
            ..=8 => Self::Short(text.iter().fold(0, |word, &byte| word << 8 | u64::from(byte))),
            _ => Self::Long(text),
        }
    }
}

impl<'n> Query<'n> {
    /// As in `ptxas`, `%r01` is `%r1` and the number wraps at 32 bits.
    #[inline]
    fn new(name: &'n str) -> Self {
        let mut stem = name.len();
        let mut number = 0u32;
        let mut place = 1u32;
        while let [.., digit @ b'0'..=b'9'] = name.as_bytes()[..stem] {
            number = number.wrapping_add(place.wrapping_mul((digit - b'0').into()));
            (stem, place) = (stem - 1, place.wrapping_mul(10));
        }
        Self { name, numbered: (stem < name.len()).then(|| (Stem::new(&name.as_bytes()[..stem]), number)) }
    }
}

/// Entities by name, each with the first statement that sees it.
type Entities<'a, Name> = FxHashMap<Name, (usize, Entity<'a>)>;

/// The names that one scope declares.
#[derive(Default)]
struct Table<'a> {
    parent: Option<usize>,
    plain: Entities<'a, &'a str>,
    /// By the stem of `stem<count>`.
    numbered: Entities<'a, Stem<'a>>,
    /// Whether a name could be in both. The plain one then wins.
    is_ambiguous: bool,
}

impl<'a> Table<'a> {
    /// Returns a name that the scope already had.
    fn declare(&mut self, statement: usize, declaration: &'a Declaration<'a>) -> Option<&'a str> {
        declaration.variables.iter().fold(None, |repeated, variable| {
            let entry = (statement, Entity::Variable(declaration, variable));
            let earlier = match variable.count {
                Some(_) => self.numbered.insert(Stem::new(variable.name.as_bytes()), entry),
                None => self.plain.insert(variable.name, entry),
            };
            repeated.or(earlier.map(|_| variable.name))
        })
    }

    /// Labels are visible before they stand, unlike variables.
    fn label(&mut self, name: &'a str, entity: Entity<'a>) -> Option<&'a str> {
        self.plain.insert(name, (0, entity)).map(|_| name)
    }

    /// To be called once all is declared.
    fn finish(&mut self) {
        let is_numbered =
            |name| Query::new(name).numbered.is_some_and(|it| self.numbered.contains_key(&it.0));
        self.is_ambiguous = !self.numbered.is_empty() && self.plain.keys().copied().any(is_numbered);
    }

    #[inline(always)]
    fn find(&self, scope: u32, statement: usize, query: Query) -> Option<Resolved<'a>> {
        let visible = |&(since, entity): &(usize, Entity<'a>), number| {
            (since <= statement).then_some(Resolved {
                entity,
                number,
                site: DeclarationSite { scope, since: since as u32 },
            })
        };
        let numbered_names: &Entities<'a, Stem> = &self.numbered;
        let plain = || visible(self.plain.get(query.name)?, 0);
        let numbered = || {
            let (stem, number) = query.numbered?;
            let is_declared = |it: &Resolved| matches!(it.entity, Entity::Variable(_, it) if it.count > Some(number.into()));
            visible(numbered_names.get(&stem)?, number).filter(is_declared)
        };
        if self.is_ambiguous { plain().or_else(numbered) } else { numbered().or_else(plain) }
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
        table.finish();
        Self(table)
    }
}

/// The names of one function.
pub(crate) struct Scopes<'a> {
    globals: &'a Globals<'a>,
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
        let mut tables = vec![Table::default()];
        let mut scope = 0;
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
        tables.iter_mut().for_each(Table::finish);
        Ok(Self { globals, tables, scope_of_statement })
    }

    #[inline]
    pub fn resolve(&self, name: &str, statement: usize) -> Option<Resolved<'a>> {
        let query = Query::new(name);
        let mut scope = Some(self.scope_of_statement[statement]);
        while let Some(inner) = scope {
            match self.tables[inner].find(inner as u32, statement, query) {
                None => scope = self.tables[inner].parent,
                found => return found,
            }
        }
        self.globals.0.find(DeclarationSite::GLOBAL_SCOPE, 0, query)
    }

    /// Whether a name means at a statement what it was declared as at `site`.
    pub fn sees(&self, name: &str, site: DeclarationSite, statement: usize) -> bool {
        let scope = self.scope_of_statement[statement];
        let is_plainly_in_view = scope == site.scope as usize
            && site.since as usize <= statement
            && !self.tables[scope].is_ambiguous;
        is_plainly_in_view || self.resolve(name, statement).is_some_and(|resolved| resolved.site == site)
    }

    pub fn is_in_inner_scope(&self, statement: usize) -> bool {
        self.scope_of_statement[statement] > BODY_SCOPE
    }

    /// The function's own meanings of a name, innermost first.
    pub fn meanings(&self, name: &str, statement: usize) -> impl Iterator<Item = Resolved<'a>> {
        let query = Query::new(name);
        std::iter::successors(Some(self.scope_of_statement[statement]), |&scope| self.tables[scope].parent)
            .filter_map(move |scope| self.tables[scope].find(scope as u32, statement, query))
    }
}
