//! Metadata.

use super::Parser;
use crate::metadata::NodeKind;
use crate::scanner::Reader;
use crate::{Attachment, Metadata, Node, Result};

impl Parser<'_> {
    fn is_at_numbered_node(&self) -> bool {
        matches!(self.text.rest(), [b'!', b'0'..=b'9', ..])
    }

    fn numbered_node(&mut self) -> Result<Node> {
        let start = self.text.start();
        let number = self.text.expect("!").and_then(|()| self.text.count())?;
        Ok(*self
            .nodes
            .entry(number)
            .or_insert_with(|| self.module.nodes.push(NodeKind::Missing(self.text.since(start)))))
    }

    pub(super) fn metadata_definition(&mut self) -> Result<()> {
        let start = self.text.start();
        if !self.is_at_numbered_node() {
            let name = self.metadata_name()?;
            self.text.expect("=").and_then(|()| self.text.expect("!{"))?;
            let nodes = self.list("}", Self::node)?;
            self.module.named_metadata.push((name, nodes));
            return Ok(());
        }
        let node = self.numbered_node()?;
        if !matches!(self.module.nodes[node], NodeKind::Missing(_)) {
            return Err(self.text.since(start).error("this metadata is defined twice"));
        }
        self.module.nodes[node] = self.text.expect("=").and_then(|()| self.node_kind())?;
        Ok(())
    }

    fn metadata_name(&mut self) -> Result<String> {
        match self.text.rest() {
            [b'!', first, ..] if !matches!(first, b'"' | b'0'..=b'9') => self.text.text_name("!"),
            _ => Err(self.text.expected("the name of some metadata")),
        }
    }

    /// `!name !7`
    pub(super) fn attachment(&mut self) -> Result<Attachment> {
        let start = self.text.start();
        let (name, node) = (self.metadata_name()?, self.node()?);
        Ok(Attachment { name, node, span: self.text.since(start) })
    }

    pub(super) fn node(&mut self) -> Result<Node> {
        match self.is_at_numbered_node() {
            true => self.numbered_node(),
            false => self.nested(Self::node_kind).map(|kind| self.module.nodes.push(kind)),
        }
    }

    fn node_kind(&mut self) -> Result<NodeKind> {
        let is_distinct = self.text.eat_word("distinct");
        if !self.text.eat("!") {
            return Err(self.text.expected("metadata"));
        }
        if self.text.eat("{") {
            return self.list("}", Self::item).map(|items| NodeKind::Tuple { is_distinct, items });
        }
        match self.text.word().ok_or_else(|| self.text.expected("metadata"))? {
            "DILocation" | "DISubprogram" | "DILexicalBlock" | "DILexicalBlockFile" | "DIFile" => {
                self.place_fields()
            }
            _ => self.text.skip_brackets().map(|_| NodeKind::Debug { line: 0, column: 0, scope: None }),
        }
    }

    fn item(&mut self) -> Result<Metadata> {
        match self.text.rest() {
            [b'!', b'"', ..] => self.text.expect("!").and_then(|()| self.text.string()).map(Metadata::Text),
            [b'!', ..] => self.node().map(Metadata::Node),
            _ if self.text.eat_word("null") => Ok(Metadata::Null),
            _ => self.typed_constant().map(Metadata::Constant),
        }
    }

    /// Keeps what says where in which file a node is.
    fn place_fields(&mut self) -> Result<NodeKind> {
        let (mut line, mut column, mut scope, mut file, mut name, mut folder) =
            (0, 0, None, None, None, Vec::new());
        self.text.expect("(")?;
        self.list(")", |parser| {
            let field = parser.text.word().ok_or_else(|| parser.text.expected("the name of a field"))?;
            parser.text.expect(":")?;
            match (field, parser.text.peek()) {
                ("line", _) => line = parser.text.count()? as u32,
                ("column", _) => column = parser.text.count()? as u32,
                ("scope", b'!') => scope = Some(parser.node()?),
                ("file", b'!') => file = Some(parser.node()?),
                ("filename", _) => name = Some(parser.text.string()?),
                ("directory", _) => folder = parser.text.string()?,
                (_, b'"') => _ = parser.text.string()?,
                (_, b'!') => _ = parser.item()?,
                _ => loop {
                    parser.text.name("")?;
                    if !parser.text.eat("|") {
                        break;
                    }
                },
            }
            Ok(())
        })?;
        Ok(match name {
            Some(name) if folder.is_empty() || name.starts_with(b"/") => NodeKind::File(name),
            Some(name) => NodeKind::File([folder, name].join(&b'/')),
            None => NodeKind::Debug { line, column, scope: file.or(scope) },
        })
    }
}
