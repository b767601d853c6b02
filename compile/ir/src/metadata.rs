//! Metadata. Of debug information, only the place of each instruction is kept.

use crate::names::index;
use crate::{Constant, Instruction, Module, Span};

pub(crate) const ANNOTATIONS: &str = "nvvm.annotations";
pub(crate) const MODULE_FLAGS: &str = "llvm.module.flags";

index!(
    /// A tuple of metadata, or a node of debug information.
    Node
);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Metadata {
    Null,
    Text(Vec<u8>),
    Constant(Constant),
    Node(Node),
}

#[derive(Clone, Debug)]
pub(crate) enum NodeKind {
    /// It has been mentioned here, but not defined.
    Missing(Span),
    Tuple {
        is_distinct: bool,
        items: Vec<Metadata>,
    },
    /// `scope` leads to a file.
    Debug {
        line: u32,
        column: u32,
        scope: Option<Node>,
    },
    File(Vec<u8>),
}

#[derive(Clone, Debug)]
pub struct Attachment {
    pub name: String,
    pub node: Node,
    pub span: Span,
}

/// A place in the program that the module was compiled from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    pub path: &'a [u8],
    pub line: u32,
    pub column: u32,
}

impl Module {
    pub fn tuple(&mut self, items: Vec<Metadata>) -> Node {
        self.nodes.push(NodeKind::Tuple { is_distinct: false, items })
    }

    /// None for debug information.
    pub fn items(&self, node: Node) -> &[Metadata] {
        if let NodeKind::Tuple { items, .. } = &self.nodes[node] { items } else { &[] }
    }

    /// The bits of an item that is a constant integer.
    pub fn integer(&self, item: &Metadata) -> Option<u128> {
        let &Metadata::Constant(constant) = item else { return None };
        let ty = self.constant_type(constant);
        self.uniform_bits(constant.into()).filter(|_| self.types.is_integer(ty) && self.types.is_scalar(ty))
    }

    /// The tuples in a named node, such as `nvvm.annotations`.
    pub fn named_tuples(&self, name: &str) -> impl Iterator<Item = &[Metadata]> {
        let named = self.named_metadata.iter().filter(move |(own, _)| own == name);
        named.flat_map(|(_, nodes)| nodes).map(|&node| self.items(node))
    }

    /// Whether a branch closes a loop that is not to be unrolled.
    pub fn forbids_unrolling(&self, branch: &Instruction) -> bool {
        let hints = branch.attachment("llvm.loop").map_or(&[][..], |node| self.items(node));
        hints.iter().any(|hint| match hint {
            &Metadata::Node(hint) => match self.items(hint) {
                [Metadata::Text(name)] => name == b"llvm.loop.unroll.disable",
                [Metadata::Text(name), count] => {
                    name == b"llvm.loop.unroll.count" && self.integer(count) == Some(1)
                }
                _ => false,
            },
            _ => false,
        })
    }

    pub fn location(&self, instruction: &Instruction) -> Option<Location<'_>> {
        // A scope names its file itself.
        const MAX_STEPS: usize = 4;
        let NodeKind::Debug { line, column, mut scope } = self.nodes[instruction.location?] else {
            return None;
        };
        for _ in 0..MAX_STEPS {
            match &self.nodes[scope?] {
                NodeKind::File(path) => return Some(Location { path, line, column }),
                NodeKind::Debug { scope: outer, .. } => scope = *outer,
                _ => break,
            }
        }
        None
    }
}
