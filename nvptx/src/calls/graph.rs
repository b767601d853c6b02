//! Which functions of a module call which, and which of them can be called in no other way.

use ptx_opt_syntax::{Function, Instruction, Linkage, Module, OperandKind, Span, Statement, StatementKind};
use rustc_hash::FxHashMap;

pub(super) struct CallGraph<'a> {
    /// Those with a body, in order.
    pub functions: Vec<Node<'a>>,
    indices: FxHashMap<&'a str, usize>,
}

pub(super) struct Node<'a> {
    pub signature: &'a Function<'a>,
    /// Empty unless it is involved.
    pub statements: Vec<Statement<'a>>,
    /// One for each call.
    pub callees: Vec<usize>,
    /// Whether it is internal, and its name stands nowhere but in calls and in its own declarations.
    pub is_private: bool,
    /// Whether it calls or is called.
    pub is_involved: bool,
}

/// The function that a `call` names.
pub(super) fn callee<'a>(instruction: &Instruction<'a>) -> Option<&'a str> {
    if instruction.mnemonic.split('.').next() != Some("call") {
        return None;
    }
    instruction.operands.iter().find_map(|operand| match operand.kind {
        OperandKind::Name(name) => Some(name.text),
        _ => None,
    })
}

impl<'a> CallGraph<'a> {
    /// `None` if no device function has a body, or one of the bodies is not valid.
    pub fn new(module: &'a Module<'a>) -> Option<Self> {
        let named = module.definitions().enumerate().filter(|(_, (function, _))| !function.is_kernel);
        let indices = FxHashMap::from_iter(named.map(|(index, (function, _))| (function.name, index)));
        if indices.is_empty() {
            return None;
        }
        // How often each name stands in the code, other than as a callee or in a declaration.
        let mut mentions = vec![0isize; module.definitions().count()];
        for word in words(module.source, module.text) {
            indices.get(word).into_iter().for_each(|&index| mentions[index] += 1);
        }
        module.functions.iter().filter_map(|it| indices.get(it.name)).for_each(|&index| mentions[index] -= 1);

        let mut functions = Vec::new();
        for (signature, body) in module.definitions() {
            let mut statements = module.statements(body).ok()?;
            let callees = Vec::from_iter(statements.iter().filter_map(|statement| match &statement.kind {
                StatementKind::Instruction(instruction) => indices.get(callee(instruction)?).copied(),
                _ => None,
            }));
            callees.iter().for_each(|&callee| mentions[callee] -= 1);
            if signature.is_kernel && callees.is_empty() {
                statements = Vec::new();
            }
            let is_involved = !callees.is_empty();
            functions.push(Node { signature, statements, callees, is_private: false, is_involved });
        }
        for index in 0..functions.len() {
            functions[index].is_private =
                mentions[index] == 0 && functions[index].signature.linkage == Linkage::Internal;
            for callee in functions[index].callees.clone() {
                functions[callee].is_involved = true;
            }
        }
        Some(Self { functions, indices })
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.indices.get(name).copied()
    }

    /// Every function once, and whether it comes after all its callers, which only recursion prevents.
    pub fn callers_first(&self) -> Vec<(usize, bool)> {
        let mut waiting = vec![0; self.functions.len()];
        self.functions.iter().flat_map(|node| &node.callees).for_each(|&callee| waiting[callee] += 1);
        let mut ready = Vec::from_iter((0..waiting.len()).filter(|&index| waiting[index] == 0));
        let mut is_listed = vec![false; waiting.len()];
        let mut others = 0..waiting.len();
        let mut order = Vec::new();
        while let Some(index) = ready.pop().or_else(|| others.next()) {
            if std::mem::replace(&mut is_listed[index], true) {
                continue;
            }
            order.push((index, waiting[index] == 0));
            for &callee in &self.functions[index].callees {
                waiting[callee] -= 1;
                ready.extend((waiting[callee] == 0).then_some(callee));
            }
        }
        order
    }
}

/// The identifiers of a text, with those in strings, but not those in `//` comments, where compilers repeat names.
fn words(source: &[u8], text: Span) -> impl Iterator<Item = &str> {
    source[text.range()].split(|&byte| byte == b'\n').flat_map(|line| {
        // After a quote or a star, the slashes may be in a string or end another comment.
        let comment =
            memchr::memmem::find(line, b"//").filter(|&at| !line[..at].iter().any(|it| b"\"*".contains(it)));
        let comment = comment.filter(|&at| !line[at..].windows(2).any(|it| it == b"*/"));
        let code = &line[..comment.unwrap_or(line.len())];
        code.split(|byte| !byte.is_ascii_alphanumeric() && !b"_$%".contains(byte))
            .filter_map(|it| str::from_utf8(it).ok())
    })
}
