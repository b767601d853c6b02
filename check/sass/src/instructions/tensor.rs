//! Matrix products. One thread holds too little of the matrices to compute one, so each accumulator grows by a small
//! number that depends on all of this thread's inputs. A changed input thus shows, and the results stay ordinary.

use crate::contents::mix;
use crate::decoder::{Action, Decoder, computes};
use crate::ieee::{Format, Rounding};
use crate::operand::{Predicate, Registers};
use crate::thread::Thread;
use crate::value::Value;

/// The accumulators, which are integers if they have no format.
#[derive(Clone, Copy)]
struct Accumulators {
    format: Option<Format>,
    target: Registers,
    source: Registers,
}

impl Accumulators {
    fn grow(self, thread: &mut Thread, digest: Value, keeps_old: Value) {
        let width = self.format.map_or(32, Format::width);
        let words = width.div_ceil(32) as usize;
        let results: Vec<Value> = (0..self.target.words / words)
            .map(|index| {
                let old = keeps_old.choose(thread.get(self.source.part(index, words)), Value::ZERO);
                (0..width.max(32)).step_by(width as usize).fold(Value::ZERO, |new, start| {
                    let step = mix(thread.plain(digest), 64 * index as u64 + u64::from(start)) as i8;
                    let old = thread.plain(old.field(start, width));
                    let sum = match self.format {
                        Some(format) => {
                            format.fused([step.into(), 1.0 / 128.0, format.decode(old)], Rounding::Nearest)
                        }
                        None => old.wrapping_add_signed(step.into()),
                    };
                    new.with_field(start, width, thread.result(sum))
                })
            })
            .collect();
        for (index, result) in results.into_iter().enumerate() {
            thread.set(self.target.part(index, words), result);
        }
    }
}

fn digest(thread: &mut Thread, inputs: &[Registers]) -> Value {
    let words = inputs.iter().flat_map(|run| (0..run.words).map(|index| run.part(index, 1)));
    let digest = words.fold(0, |digest, word| mix(digest, thread.plain(thread.get(word))));
    thread.result(digest)
}

/// The sizes of a shape such as `16832` or `64x128x16`.
fn shape(name: &str) -> Option<[u32; 3]> {
    let sizes = match (name.strip_prefix("168"), name.strip_prefix("88")) {
        (Some(depth), _) => vec!["16", "8", depth],
        (_, Some(depth)) => vec!["8", "8", depth],
        _ => name.split('x').collect(),
    };
    let size = |text: &str| text.parse().ok().filter(|size| (1..=256).contains(size));
    sizes.into_iter().map(size).collect::<Option<Vec<_>>>()?.try_into().ok()
}

pub fn warp_product(decoder: &mut Decoder, opcode: &str) -> Option<Action> {
    let [rows, columns, depth] = decoder.modifier(shape)?;
    let (format, input_width) = match opcode {
        "DMMA" => (Some(Format::F64), 64),
        "IMMA" => (None, 8),
        "QMMA" => (Some(decoder.format()?), 8),
        _ => (Some(decoder.format()?), if decoder.has("TF32") { 32 } else { 16 }),
    };
    decoder.allow(&["BF16", "E4M3", "E5M2", "S8", "U8", "SAT"]);
    let accumulated = rows * columns * format.map_or(32, Format::width) / 32;
    let target = decoder.target(accumulated)?;
    let mut input = |elements: u32, layout: &str| {
        let words = (elements * input_width / 1024) as usize;
        decoder.operand(|text| Registers::parse(text.trim_end_matches(layout), words))
    };
    let inputs = [input(rows * depth, ".ROW")?, input(depth * columns, ".COL")?];
    let accumulators = Accumulators { format, target, source: decoder.registers(accumulated)? };
    computes(move |thread| {
        let digest = digest(thread, &inputs);
        accumulators.grow(thread, digest, Value::new(1));
    })
}

pub fn warpgroup_product(decoder: &mut Decoder) -> Option<Action> {
    let ([_, columns, _], format) = (decoder.modifier(shape)?, decoder.format());
    decoder.allow(&["BF16", "TF32", "E4M3", "E5M2", "S8", "U8", "SAT"]);
    let accumulated = columns * format.map_or(32, Format::width) / 2;
    let (target, left) = (decoder.target(accumulated)?, decoder.registers(128));
    let descriptors = decoder.operand(|text| {
        let (name, layout) = text.strip_prefix("gdesc[")?.split_once(']')?;
        let is_known = layout.split('.').all(|part| ["", "tnspA", "tnspB", "negA", "negB"].contains(&part));
        if is_known { Registers::parse(name, 4) } else { None }
    })?;
    let inputs = [left.unwrap_or(descriptors.part(0, 2)), descriptors.part(1, 2)];
    let accumulators = Accumulators { format, target, source: decoder.registers(accumulated)? };
    let keeps_old = decoder.predicate().unwrap_or(Predicate::TRUE);
    decoder.skip(&["gsb0"]);
    computes(move |thread| {
        // A descriptor holds an address in shared memory.
        let counted = if thread.launch.contents.hides_shared_layout { left.as_slice() } else { &inputs };
        let digest = digest(thread, counted);
        accumulators.grow(thread, digest, thread.flag(keeps_old));
    })
}

pub fn transpose(decoder: &mut Decoder) -> Option<Action> {
    decoder.allow(&["16", "MT88"]);
    super::bits::copy(decoder)
}
