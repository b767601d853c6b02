//! Prints a module. Values and blocks get new names, and debug information is left out.

mod instructions;
mod values;

use std::fmt::Write;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use self::values::name;
pub(crate) use self::values::type_name;
use super::words::{self, ADDRESS_QUALIFIERS};
use crate::metadata::NodeKind;
use crate::scanner::string_literal;
use crate::{
    Attachment, Attribute, AttributeSet, Attributes, Block, Definition, Function, Global, Linkage, Metadata,
    Module, Node, Setting, TypeKind, Variable,
};

/// Adds to the text, which cannot fail.
macro_rules! put {
    ($printer:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $printer.text += &text;
    }};
}
use put;

struct Printer<'a> {
    module: &'a Module,
    text: String,
    /// The one that is being printed.
    block: Block,
    /// How many edges the current function has between two blocks.
    edges: FxHashMap<(Block, Block), usize>,
    /// Those that have been mentioned, by their new numbers.
    nodes: IndexSet<Node>,
    /// The text of each group of attributes, and which of them a set has become.
    groups: IndexSet<String>,
    group_numbers: FxHashMap<AttributeSet, Option<usize>>,
    /// Those of the masked intrinsics.
    declarations: IndexSet<String>,
}

pub fn print(module: &Module) -> String {
    let (text, edges, nodes, groups, group_numbers, declarations) = Default::default();
    let mut printer = Printer {
        module,
        text,
        block: Block::from_u32(0),
        edges,
        nodes,
        groups,
        group_numbers,
        declarations,
    };
    printer.header();
    for (symbol, global) in module.symbols() {
        let name = name('@', module.name(symbol));
        match &global.definition {
            Definition::Variable(variable) => printer.variable(&name, global, variable),
            Definition::Function(function) => printer.function(&name, global, function),
        }
    }
    for declaration in std::mem::take(&mut printer.declarations) {
        put!(printer, "\n{declaration}\n");
    }
    printer.attribute_groups();
    printer.metadata();
    // An empty file is taken for a failed export.
    if printer.text.is_empty() { "; This module is empty.\n".into() } else { printer.text }
}

impl Printer<'_> {
    fn header(&mut self) {
        let Module { data_layout, triple, assembly, types, .. } = self.module;
        for (word, setting) in [("datalayout", data_layout), ("triple", triple)] {
            setting.iter().for_each(|setting| put!(self, "target {word} = {}\n", string_literal(setting)));
        }
        assembly.iter().for_each(|(text, _)| put!(self, "module asm {}\n", string_literal(text)));
        for ty in types.all().filter(|&ty| matches!(types[ty], TypeKind::Named(_))) {
            let body = types.bodies.get(&ty).map_or("opaque".to_owned(), |&body| self.ty(body));
            put!(self, "{} = type {body}\n", self.ty(ty));
        }
    }

    fn variable(&mut self, name: &str, global: &Global, variable: &Variable) {
        let is_implied = global.linkage == Linkage::External && variable.initializer.is_some();
        put!(self, "{name} =");
        let words = (!is_implied)
            .then_some(global.linkage.name())
            .into_iter()
            .chain(global.qualifiers.iter().copied());
        words.for_each(|word| put!(self, " {word}"));
        let outside = if variable.is_externally_initialized { " externally_initialized" } else { "" };
        let kind = if variable.is_constant { "constant" } else { "global" };
        put!(self, "{}{outside} {kind} {}", values::address_space(global.space), self.ty(variable.ty));
        variable.initializer.iter().for_each(|&constant| put!(self, " {}", self.value(constant.into())));
        self.placement(global, ",");
        self.attachments(&global.attachments, ",");
        self.text.push('\n');
    }

    fn placement(&mut self, global: &Global, comma: &str) {
        global.section.iter().for_each(|section| put!(self, "{comma} section {}", string_literal(section)));
        global.alignment.iter().for_each(|bytes| put!(self, "{comma} align {bytes}"));
    }

    fn attachments(&mut self, attachments: &[Attachment], comma: &str) {
        for attachment in attachments {
            self.node(attachment.node).inspect(|node| put!(self, "{comma} !{} {node}", attachment.name));
        }
    }

    fn function(&mut self, name: &str, global: &Global, function: &Function) {
        let (trailing, leading): (Vec<&str>, _) =
            global.qualifiers.iter().partition(|it| ADDRESS_QUALIFIERS.contains(it));
        put!(self, "\n{}", if function.body.is_some() { "define" } else { "declare" });
        if function.body.is_none() {
            self.attachments(&global.attachments, "");
        }
        let linkage = (global.linkage != Linkage::External).then_some(global.linkage.name());
        linkage
            .into_iter()
            .chain(leading)
            .chain(function.convention.as_deref())
            .for_each(|word| put!(self, " {word}"));

        let parameters = function.signature.parameters.iter().zip(&function.parameters).enumerate();
        let parameters = parameters
            .map(|(number, (&ty, own))| format!("{}{} %p{number}", self.ty(ty), self.attributes(own)));
        let parameters =
            Vec::from_iter(parameters.chain(function.signature.is_variadic.then(|| "...".into())));
        let result = format!("{} {}", self.attributes(&function.result), self.ty(function.signature.result));
        put!(self, "{result} {name}({})", parameters.join(", "));
        trailing.iter().for_each(|word| put!(self, " {word}"));

        self.group(function.attributes);
        self.placement(global, "");
        if let Some(body) = &function.body {
            self.attachments(&global.attachments, "");
            self.text += " {\n";
            self.edges = FxHashMap::default();
            body.edges().into_iter().for_each(|edge| *self.edges.entry(edge).or_default() += 1);
            for block in body.blocks.keys() {
                self.block = block;
                put!(self, "b{}:\n", block.as_u32());
                body.of_block(block)
                    .for_each(|(inst, instruction)| self.instruction(function, inst, instruction));
            }
            self.text.push('}');
        }
        self.text.push('\n');
    }

    /// Each after a space.
    fn attributes(&self, attributes: &Attributes) -> String {
        let mut text = String::new();
        for Attribute { name, setting } in &words::for_llvm_22(attributes).0 {
            _ = match setting {
                Setting::Flag => write!(text, " {name}"),
                Setting::Number(bytes) if name == "align" => write!(text, " align {bytes}"),
                Setting::Number(number) => write!(text, " {name}({number})"),
                Setting::Type(ty) => write!(text, " {name}({})", self.ty(*ty)),
                &Setting::Range(ty, start, end) => {
                    let [start, end] = [start, end]
                        .map(|bits| ptx_opt_known_bits::word::signed(self.module.types.width(ty), bits));
                    write!(text, " range({} {start}, {end})", self.ty(ty))
                }
                Setting::Words(words) => write!(text, " {name}({words})"),
                Setting::Text(value) if value.is_empty() => write!(text, " {}", string_literal(&**name)),
                Setting::Text(value) => {
                    write!(text, " {}={}", string_literal(&**name), string_literal(value))
                }
            };
        }
        text
    }

    fn group(&mut self, set: AttributeSet) {
        if !self.group_numbers.contains_key(&set) {
            let text = Some(self.group_text(set)).filter(|text| !text.is_empty());
            self.group_numbers.insert(set, text.map(|text| self.groups.insert_full(text).0));
        }
        if let Some(number) = self.group_numbers[&set] {
            put!(self, " #{number}");
        }
    }

    /// A group spells the attributes that have numbers in another way. Only `alignstack` can be among them.
    fn group_text(&self, set: AttributeSet) -> String {
        let mut attributes = self.module.attribute_sets[set].clone();
        let stack = attributes.number("alignstack").map(|bytes| format!(" alignstack={bytes}"));
        attributes.0.retain(|it| !matches!(it.setting, Setting::Number(_)));
        self.attributes(&attributes) + &stack.unwrap_or_default()
    }

    fn attribute_groups(&mut self) {
        self.text.extend((!self.groups.is_empty()).then_some('\n'));
        for (number, text) in std::mem::take(&mut self.groups).into_iter().enumerate() {
            put!(self, "attributes #{number} = {{{text} }}\n");
        }
    }

    /// `None` for debug information.
    fn node(&mut self, node: Node) -> Option<String> {
        matches!(self.module.nodes[node], NodeKind::Tuple { .. })
            .then(|| format!("!{}", self.nodes.insert_full(node).0))
    }

    fn metadata(&mut self) {
        let module = self.module;
        for (name, nodes) in module.named_metadata.iter().filter(|(name, _)| name != "llvm.dbg.cu") {
            let nodes = Vec::from_iter(nodes.iter().filter_map(|&node| self.node(node)));
            put!(self, "!{name} = !{{{}}}\n", nodes.join(", "));
        }
        for number in 0.. {
            let Some(NodeKind::Tuple { is_distinct, items }) =
                self.nodes.get_index(number).map(|&it| &module.nodes[it])
            else {
                break;
            };
            let items = Vec::from_iter(items.iter().filter_map(|item| match item {
                Metadata::Null => Some("null".to_owned()),
                Metadata::Text(text) => Some(format!("!{}", string_literal(text))),
                Metadata::Constant(constant) => Some(self.typed_constant(*constant)),
                Metadata::Node(node) => self.node(*node),
            }));
            put!(
                self,
                "!{number} = {}!{{{}}}\n",
                if *is_distinct { "distinct " } else { "" },
                items.join(", ")
            );
        }
    }
}
