//! The SelectionDAG for Graphviz. Arrows lead from a result to its users; the chain's are dashed.

use crate::analysis::{GraphNode, GraphOperand, GraphResult, number};

use crate::{Chapter, Document, notation};

/// Graphviz cannot read a much longer string.
const LONGEST_LABEL: usize = 200;
/// With more nodes, Graphviz's best layout takes minutes.
const MOST_POLISHED: usize = 150;

pub fn dot(document: &Document) -> String {
    let mut lines = vec![
        "digraph SelectionDAG {".to_owned(),
        "  graph [fontname=\"Helvetica\", labelloc=t];".to_owned(),
        "  node [shape=plain, fontname=\"Helvetica\", fontsize=11];".to_owned(),
    ];
    if document.chapters.iter().map(|chapter| chapter.explained.graph.len()).sum::<usize>() > MOST_POLISHED {
        lines.push("  graph [nslimit=2, mclimit=0.2, splines=line];".to_owned());
    }
    for (function, chapter) in document.chapters.iter().enumerate() {
        lines.push(format!("  subgraph cluster_{function} {{\n    label=<{}>;", escaped(chapter.title())));
        if let Some(reason) = &chapter.explained.unanalysed {
            lines.push(format!(
                "    f{function} [label=<not analysed, because {}>];",
                escaped(&reason.to_string())
            ));
        }
        for node in &chapter.explained.graph {
            lines.push(format!("    f{function}n{} [label=<{}>];", node.id, table(chapter, node)));
            for (position, operand) in node.operands.iter().enumerate() {
                if let GraphOperand::Result { node: source, number, is_chain } = operand {
                    let style = if *is_chain { " [style=dashed, color=blue]" } else { "" };
                    lines.push(format!(
                        "    f{function}n{source}:r{number}:s -> f{function}n{}:o{position}:n{style};",
                        node.id
                    ));
                }
            }
        }
        lines.push("  }".to_owned());
    }
    lines.join("\n") + "\n}\n"
}

/// Operands above, the node's name, and results below.
fn table(chapter: &Chapter, node: &GraphNode) -> String {
    let operands = node.operands.iter().enumerate().map(|(position, operand)| {
        let text = match operand {
            GraphOperand::Constant(bits) => format!("#{}", number(*bits)),
            GraphOperand::Result { is_chain: true, .. } => "ch".into(),
            GraphOperand::Result { .. } => position.to_string(),
        };
        format!("<td port=\"o{position}\">{text}</td>")
    });
    let results = node.results.iter().enumerate().map(|(position, result)| {
        let text = match result {
            GraphResult::Chain => "ch".into(),
            GraphResult::Bits(facts, register) => {
                let head = format!("{} i{}", register.as_deref().unwrap_or_default(), facts.width());
                let known = [notation::runs(*facts).concat(), notation::range(*facts)];
                let lines = [escaped(head.trim())]
                    .into_iter()
                    .chain(known.into_iter().filter(|_| !facts.is_unknown()));
                lines.collect::<Vec<_>>().join("<br/>")
            }
        };
        format!("<td port=\"r{position}\">{text}</td>")
    });
    let row = |cells: String| match cells.is_empty() {
        true => cells,
        false => format!(
            "<tr><td><table border=\"0\" cellborder=\"1\" cellspacing=\"0\" cellpadding=\"3\"><tr>{cells}</tr></table></td></tr>"
        ),
    };
    let line = node.statement.map_or(String::new(), |it| format!("<br/>line {}", chapter.line_of(it)));
    format!(
        "<table cellspacing=\"0\" cellborder=\"0\" cellpadding=\"0\" bgcolor=\"{}\">{}<tr><td cellpadding=\"4\"><b>{}</b>{line}</td></tr>{}</table>",
        if node.is_on_chain { "#e3edfb" } else { "white" },
        row(operands.collect()),
        escaped(&node.label),
        row(results.collect())
    )
}

/// For a label in angle brackets, where a backslash also starts a reference such as `\N`.
fn escaped(text: &str) -> String {
    let character = |c: char| match c {
        '&' => "&amp;".into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '"' => "&quot;".into(),
        '\\' => "\\\\".into(),
        _ => c.to_string(),
    };
    let ellipsis = text.chars().nth(LONGEST_LABEL).map(|_| "...".to_owned());
    text.chars().take(LONGEST_LABEL).map(character).chain(ellipsis).collect()
}
