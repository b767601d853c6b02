//! Masked loads, stores, gathers and scatters, as one guarded access for each lane. The optimizer merges those.

use ptx_opt_ir::{Masked, Result, Value};

use super::Lowering;
use crate::code::{Place, Run, Scalar};
use ptx_opt_nvptx::function::Metadata;

impl Lowering<'_, '_> {
    pub(super) fn masked(&self, kind: Masked, alignment: u64, operands: &[Value]) -> Result<Vec<Scalar>> {
        let (code, [pointer, mask, value]) = (&self.code, kind.parts(operands));
        let (addresses, mask, lanes) = (self.held(pointer)?, self.value(mask)?, self.value(value)?);
        let width = lanes[0].width;
        if !kind.is_scattered() && (width < 8 || !width.is_power_of_two()) {
            return self.unsupported(format!(
                "a masked {} of {}",
                kind.name(),
                self.module.describe(self.type_of(value))
            ));
        }
        let first = self.place(pointer, addresses[0], alignment);
        let place = |lane: usize| match kind.is_scattered() {
            true => Place { guard: mask[lane], ..self.place(pointer, addresses[lane], alignment) },
            false => Place { guard: mask[lane], ..first.after(lane as u64 * u64::from(width / 8)) },
        };
        let is_plain = !kind.is_scattered() && mask.iter().all(|&bit| bit == Scalar::TRUE);
        let enabled = (0..lanes.len()).filter(|&lane| mask[lane].as_constant() != Some(0));
        if !kind.is_load() {
            self.writable(first)?;
            match is_plain {
                true => code.store(first, &lanes),
                false => {
                    let scatter = kind.is_scattered().then(|| Metadata::Scatter(code.position()));
                    for lane in enabled {
                        code.store(place(lane), &lanes[lane..=lane]);
                        scatter.inspect(|&lane| code.annotate(lane));
                    }
                }
            }
            return Ok(Vec::new());
        }
        if is_plain {
            return Ok(code.load(first, Run { width, lanes: lanes.len() as u32 }));
        }
        // Every passthrough is in its register before the first load, so that the loads can become one.
        let is_direct = |lane: usize| code.loads_whole(place(lane), width) && mask[lane] != Scalar::TRUE;
        let mut results = lanes.to_vec();
        for lane in enabled.clone().filter(|&lane| is_direct(lane)) {
            results[lane] = code.copy(lanes[lane]);
        }
        for lane in enabled {
            match is_direct(lane) {
                true => code.load_into(place(lane), &results[lane..=lane]),
                false => {
                    results[lane] = code.select(
                        mask[lane],
                        code.load(place(lane), Run { width, lanes: 1 })[0],
                        lanes[lane],
                    )
                }
            }
        }
        Ok(results)
    }
}
