//! `ptxas` fuses an unrounded float product into an addition that reads it, which changes the last bit. It
//! does not when an integer instruction lies between them, or when something else reads the product.

use ptx_opt_dag::{Plan, Site};

use super::paths::Paths;
use super::{Hazards, Precautions};
use crate::decode::{FloatRole, Meaning, Operation};
use crate::nodes::Nvptx;
use crate::syntax::Space;

impl Hazards<'_> {
    pub(super) fn fusion(&self) -> Precautions {
        let has_role = |meaning, role| matches!(meaning, Meaning::Opaque(Some(found)) if found == role);
        let [products, sums] =
            [FloatRole::Product, FloatRole::Sum].map(|role| self.sites_where(|m| has_role(m, role)));
        if products.is_empty() || sums.is_empty() {
            return Precautions::default();
        }
        // `ptxas` keeps local memory in registers where it can.
        let Paths { defs: between, accesses } =
            self.between(&products, &sums, |access| matches!(access.space, None | Some(Space::Local)));
        let mut frozen = self.preserving(&between);
        frozen.extend(self.hiding_addresses(&accesses));

        // A factor of 1, for one, would let it erase a float instruction that is in the way.
        let floats = self.sites_where(Meaning::is_float);
        frozen.extend(self.hiding_constants(self.operands(&floats)));

        let is_transparent = |site| {
            matches!(
                self.meaning(site),
                Meaning::Modelled(Operation::Move) | Meaning::Opaque(Some(FloatRole::Transparent))
            )
        };
        let fusable =
            self.results(&products).into_iter().filter(|&product| between.contains(product)).collect();
        let copies = self.forward(fusable, is_transparent);
        let readers = copies.iter().flat_map(|def| self.function.readers(def)).map(|&(reader, _)| reader);
        let watched: Vec<Site> = readers.filter(|&reader| !is_transparent(reader)).collect();
        Precautions { frozen, watched, keeps_shape: !between.is_empty() }
    }

    /// The sites to freeze so that an effect still needs each watched reader of a product, if one did.
    pub fn lost_readers<I>(&self, watched: &[Site], plan: &Plan<Nvptx, I>) -> Vec<Site> {
        if watched.is_empty() {
            return Vec::new();
        }
        let effects = self.sites_where(|meaning| {
            matches!(
                meaning,
                Meaning::Opaque(None) | Meaning::Exchange(_) | Meaning::Modelled(Operation::Store(..))
            )
        });
        let is_needed = plan.needed_by(&effects);
        let mut lost: Vec<Site> = watched.iter().copied().filter(|&site| !is_needed(site)).collect();
        if !lost.is_empty() {
            let was_needed = Plan::<Nvptx, I>::unedited(self.function).needed_by(&effects);
            lost.retain(|&site| was_needed(site));
        }
        self.preserving(&self.forward(self.results(&lost), |_| true))
    }
}
