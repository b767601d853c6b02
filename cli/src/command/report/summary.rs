//! The records of a log, added up. This is the JSON of the report.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::command::nvcc::{COMPILED_LATER, NOT_COMPILED};
use crate::log::{self, Measurement, Record};
use crate::names::readable;

#[derive(Serialize)]
pub struct Summary {
    format: u32,
    pub totals: Totals,
    /// The best first, and those with no ratio last.
    pub functions: Vec<Function>,
    pub passed_over: Vec<Remark>,
    pub warnings: Vec<Remark>,
    pub notes: Vec<Remark>,
}

/// Each pair is before and after. A function counts once for each target.
#[derive(Serialize)]
pub struct Totals {
    pub routes: BTreeSet<String>,
    pub sources: usize,
    pub modules: usize,
    pub kernels: usize,
    pub device_functions: usize,
    pub changed: usize,
    pub passed_over: usize,
    /// Those that were left as they were as a whole, whether or not their functions are known.
    pub modules_passed_over: usize,
    pub ptx_instructions: [usize; 2],
    /// The geometric mean over the functions that were not measured.
    pub estimated: Option<Mean>,
    /// The same over those that were.
    pub counted: Option<Mean>,
    /// The sum of all measurements.
    pub measured: Option<Measurement>,
}

#[derive(Serialize)]
pub struct Mean {
    pub ratio: f64,
    pub functions: usize,
}

#[derive(Serialize)]
pub struct Function {
    #[serde(flatten)]
    pub logged: log::Function,
    pub demangled: String,
    pub source: String,
    pub target: Option<String>,
    pub route: String,
    /// Executed machine instructions, after over before: counted if they were, or else estimated.
    pub ratio: Option<f64>,
}

/// Something that was said, and all that it was said of.
#[derive(Serialize)]
pub struct Remark {
    pub text: String,
    pub places: Vec<Place>,
}

#[derive(Serialize)]
pub struct Place {
    pub source: String,
    pub target: Option<String>,
    /// Demangled. There is none if it is about the whole module.
    pub function: Option<String>,
}

/// What the instances of a template share, for all targets: a source file and a name.
pub type Family<'a> = (&'a str, &'a str);

impl Function {
    fn new(record: &Record, logged: &log::Function) -> Self {
        let counted = logged.measured.and_then(|it| it.executed).map(|pair| pair.map(|it| it as f64));
        let executed = counted.or(logged.estimated_executed.map(|pair| pair.map(f64::from)));
        let passed_over = record.passed_over.clone().or(logged.passed_over.clone());
        Self {
            logged: log::Function { passed_over, ..logged.clone() },
            demangled: readable(&logged.name),
            source: record.source.clone(),
            target: record.target.clone(),
            route: record.route.clone(),
            ratio: executed
                .map(|[before, after]| if before > 0.0 && after > 0.0 { after / before } else { 1.0 }),
        }
    }

    pub fn family(&self) -> Family<'_> {
        (&self.source, self.demangled.split('<').next().unwrap_or_default())
    }

    fn is_counted(&self) -> bool {
        self.logged.measured.is_some_and(|it| it.executed.is_some())
    }
}

impl Summary {
    pub fn new(records: Vec<Record>) -> Self {
        let mut records = without_outdated(records);
        records.sort_by(|a, b| (&a.source, &a.target).cmp(&(&b.source, &b.target)));

        let [mut passed_over, mut warnings, mut notes] = [(); 3].map(|()| Remarks::default());
        let mut functions = Vec::new();
        for record in &records {
            passed_over.add(&record.passed_over, record, None);
            warnings.add(&record.findings.warnings, record, None);
            notes.add(&record.findings.notes, record, None);
            for logged in &record.findings.functions {
                let function = Function::new(record, logged);
                passed_over.add(&logged.passed_over, record, Some(&function.demangled));
                functions.push(function);
            }
        }
        functions.sort_by(|a, b| a.ratio.unwrap_or(f64::MAX).total_cmp(&b.ratio.unwrap_or(f64::MAX)));
        Self {
            format: log::FORMAT,
            totals: Totals::new(&records, &functions),
            functions,
            passed_over: passed_over.commonest_first(),
            warnings: warnings.commonest_first(),
            notes: notes.commonest_first(),
        }
    }
}

/// A build that never saw a source's PTX could not replace its records, nor be replaced. The oldest come first.
fn without_outdated(records: Vec<Record>) -> Vec<Record> {
    let has_seen_ptx = |(_, record): &(usize, &Record)| record.target.is_some();
    let latest = records.iter().enumerate().filter(has_seen_ptx).map(|(at, it)| (it.source.clone(), at));
    let latest = BTreeMap::from_iter(latest);
    let stands =
        |(at, record): &(usize, Record)| match (record.passed_over.as_deref(), latest.get(&record.source)) {
            (Some(NOT_COMPILED), Some(_)) => false,
            (Some(COMPILED_LATER), _) | (_, None) => true,
            (_, Some(later)) => record.target.is_some() || later < at,
        };
    records.into_iter().enumerate().filter(stands).map(|(_, record)| record).collect()
}

impl Totals {
    fn new(records: &[Record], functions: &[Function]) -> Self {
        let logged = || functions.iter().map(|function| &function.logged);
        let mean = |is_counted: bool| {
            let chosen = functions.iter().filter(|function| function.is_counted() == is_counted);
            let logarithms = Vec::from_iter(chosen.filter_map(|function| function.ratio).map(f64::ln));
            let (sum, functions) = (logarithms.iter().sum::<f64>(), logarithms.len());
            (functions > 0).then(|| Mean { ratio: (sum / functions as f64).exp(), functions })
        };
        let kernels = logged().filter(|it| it.is_kernel).count();
        let sum = |side: usize| {
            logged().filter_map(|it| it.ptx_instructions).fold(0, |sum, pair| pair[side].saturating_add(sum))
        };
        Self {
            routes: records.iter().map(|record| record.route.clone()).collect(),
            sources: BTreeSet::from_iter(records.iter().map(|record| &record.source)).len(),
            modules: records.len(),
            kernels,
            device_functions: functions.len() - kernels,
            changed: logged().filter(|it| it.is_changed).count(),
            passed_over: logged().filter(|it| it.passed_over.is_some()).count(),
            modules_passed_over: records.iter().filter(|record| record.passed_over.is_some()).count(),
            ptx_instructions: [sum(0), sum(1)],
            estimated: mean(false),
            counted: mean(true),
            measured: logged().filter_map(|it| it.measured).reduce(Measurement::plus),
        }
    }
}

#[derive(Default)]
struct Remarks(BTreeMap<String, Vec<Place>>);

impl Remarks {
    fn add<'a>(
        &mut self,
        texts: impl IntoIterator<Item = &'a String>,
        record: &Record,
        function: Option<&String>,
    ) {
        for text in texts {
            let place = Place {
                source: record.source.clone(),
                target: record.target.clone(),
                function: function.cloned(),
            };
            // What follows is a tool's output, or advice that differs from module to module.
            let gist = text.lines().next().unwrap_or_default().trim_end_matches("; the nearest are:");
            self.0.entry(gist.to_owned()).or_default().push(place);
        }
    }

    fn commonest_first(self) -> Vec<Remark> {
        let mut remarks = Vec::from_iter(self.0.into_iter().map(|(text, places)| Remark { text, places }));
        remarks.sort_by_key(|remark| std::cmp::Reverse(remark.places.len()));
        remarks
    }
}
