//! The passes. Each opens with an example of what it does, and `pipeline.rs` has their order.

mod bit_tracking_dce;
mod combine;
mod division_bypass;
mod vectorizer;

use std::collections::BTreeSet;

pub(crate) use self::bit_tracking_dce::BIT_TRACKING_DCE;
pub(crate) use self::combine::COMBINE;
pub use self::combine::{RULES, equalities};
pub(crate) use self::division_bypass::DIVISION_BYPASS;
pub(crate) use self::vectorizer::LOAD_STORE_VECTORIZER;
use crate::analyses::Analyses;
use crate::cost::Estimate;
use crate::features::Features;
use crate::function::Editor;
use crate::report::Unanalysed;
use crate::strategy::Strategy;

pub(crate) struct Pass {
    /// As `--print-after-all` shows it.
    pub name: &'static str,
    pub run: fn(&mut Editor, &mut PassContext) -> Result<(), Unanalysed>,
}

pub(crate) struct PassContext<'a> {
    /// They describe the function as it was when the pass began.
    pub analyses: &'a mut Analyses,
    pub features: Features,
    pub strategy: Strategy,
    /// What each work budget that ran out was for.
    pub exhausted: &'a mut BTreeSet<&'static str>,
    /// What `combine` expects of its result, if the function has loops.
    pub estimate: &'a mut Option<Estimate>,
}
