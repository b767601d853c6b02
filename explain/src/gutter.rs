//! Marks the rows of a function with where each loop starts and ends, and which loops each row is in.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::analysis::Heat;
use crate::chapter::{Content, Row};

/// Loops that are nested deeper get no bar of their own.
const MOST_BARS: usize = 8;

/// The bars beside a row, one for each level of loops.
#[derive(Clone, Copy, Default)]
pub struct Bars {
    /// For the loops that it is part of.
    pub solid: usize,
    /// For further loops that have code above and below it.
    pub dotted: usize,
}

/// How many bars the most deeply nested row has.
pub fn width(heat: &Heat) -> usize {
    heat.loops.iter().map(|it| it.depth).max().unwrap_or(0).min(MOST_BARS)
}

pub fn mark_loops(rows: Vec<Row>, heat: &Heat) -> Vec<Row> {
    let mut marker =
        Marker { heat, rows: Vec::new(), started: 0, open: BTreeSet::new(), ends: BTreeSet::new() };
    for group in rows.split_inclusive(|row| matches!(row.content, Content::Instruction { .. })) {
        let Content::Instruction { statement, .. } = group[group.len() - 1].content else {
            marker.add(group, 0);
            continue;
        };
        // A loop starts at its label.
        let label = group.iter().rposition(|row| matches!(row.content, Content::Label(_)));
        let (earlier, own) = group.split_at(label.unwrap_or(group.len() - 1));
        let depth = heat.block_at(statement).map_or(0, |block| block.depth);
        marker.add(earlier, depth);
        marker.start_loops(statement, own[0].line);
        marker.add(own, depth);
        marker.end_loops(statement, own[own.len() - 1].line);
    }
    marker.rows
}

struct Marker<'a> {
    heat: &'a Heat,
    rows: Vec<Row>,
    /// How many loops have started.
    started: usize,
    /// The depth and the index of each that has not ended yet.
    open: BTreeSet<(usize, usize)>,
    /// The same by their last statements, and inner loops first.
    ends: BTreeSet<(usize, Reverse<usize>)>,
}

impl Marker<'_> {
    fn add(&mut self, rows: &[Row], depth: usize) {
        let all = self.open.last().map_or(0, |&(depth, _)| depth).min(MOST_BARS);
        let solid = depth.min(all);
        let bars = Bars { solid, dotted: all - solid };
        self.rows.extend(rows.iter().map(|row| Row { bars, ..row.clone() }));
    }

    fn start_loops(&mut self, statement: usize, line: usize) {
        while let Some(next) = self.heat.loops.get(self.started)
            && next.first <= statement
        {
            self.open.insert((next.depth, self.started));
            self.ends.insert((next.last, Reverse(self.started)));
            self.add_mark(line, Content::LoopStart(self.started), next.depth);
            self.started += 1;
        }
    }

    fn end_loops(&mut self, statement: usize, line: usize) {
        while let Some(&(last, Reverse(index))) = self.ends.first()
            && last <= statement
        {
            let depth = self.heat.loops[index].depth;
            self.add_mark(line, Content::LoopEnd(index), depth);
            self.open.remove(&(depth, index));
            self.ends.pop_first();
        }
    }

    fn add_mark(&mut self, line: usize, content: Content, depth: usize) {
        let bars = Bars { solid: depth.min(MOST_BARS), dotted: 0 };
        self.rows.push(Row { bars, ..Row::new(line, content) });
    }
}
