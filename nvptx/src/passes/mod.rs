//! The passes. Each opens with an example of what it does, and `pipeline.rs` has their order.

mod avoid_float_shifts;
mod avoid_load_unpacks;
mod bit_tracking_dce;
mod bounds_checks;
mod byte_lanes;
mod combine;
mod counters;
mod division;
mod expand_arithmetic;
mod guarded_uses;
mod infer_address_spaces;
mod lookup_tables;
mod pack_phis;
mod preheaders;
mod products;
mod promote_locals;
mod reassociate_addresses;
mod vectorizer;
mod versioning;

use std::collections::BTreeSet;

use ptx_opt_dag::Inst;

pub(crate) use self::avoid_float_shifts::AVOID_FLOAT_SHIFTS;
pub(crate) use self::avoid_load_unpacks::AVOID_LOAD_UNPACKS;
pub(crate) use self::bit_tracking_dce::BIT_TRACKING_DCE;
pub(crate) use self::byte_lanes::BYTE_LANES;
pub(crate) use self::combine::COMBINE;
pub use self::combine::{RULES, equalities};
pub(crate) use self::counters::SIMPLIFY_COUNTERS;
pub(crate) use self::division::DIVISION_BYPASS;
pub(crate) use self::expand_arithmetic::EXPAND_ARITHMETIC;
pub(crate) use self::guarded_uses::GUARDED_USES;
pub(crate) use self::infer_address_spaces::INFER_ADDRESS_SPACES;
pub(crate) use self::lookup_tables::LOOKUP_TABLES;
pub(crate) use self::pack_phis::PACK_PHIS;
pub(crate) use self::promote_locals::PROMOTE_LOCALS;
pub(crate) use self::reassociate_addresses::REASSOCIATE_ADDRESSES;
pub(crate) use self::vectorizer::LOAD_STORE_VECTORIZER;
pub(crate) use self::versioning::{FULL_TILES, VERSIONING, copy_pays, guess_sizes};
use crate::analyses::Analyses;
use crate::cost::Estimate;
use crate::features::Features;
use crate::function::{Editor, Function};
use crate::report::Unanalysed;
use crate::strategy::Strategy;

pub(crate) struct Pass {
    /// As `--print-after-all` shows it.
    pub name: &'static str,
    /// A quick test that spares the analyses where the pass can have nothing to do.
    pub applies: fn(&Function) -> bool,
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

impl PassContext<'_> {
    /// Brings the estimate up to date with what some instructions now cost more each time.
    fn add_costs(&mut self, costs: impl IntoIterator<Item = (Inst, f32)>) {
        if let Some(estimate) = self.estimate {
            costs.into_iter().for_each(|(inst, cost)| estimate.add_at(self.analyses, inst, cost));
        }
    }
}
