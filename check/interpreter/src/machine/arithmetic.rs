//! Runs the steps whose results depend on their operands alone.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::{Machine, Version};
use crate::code::{CARRY, Comparison, EQUAL, GREATER, LESS, Range, Role, Step, UNORDERED};
use crate::float::Float;
use crate::inputs::Style;
use crate::integer::{self, Integer, Operation, Part};
use crate::random::{Random, mix};
use crate::value::{Format, Value, mask};

impl Machine<'_, '_> {
    #[inline(always)]
    fn sources(&self, step: &Step) -> [Value; 4] {
        let inputs = step.inputs.as_slice();
        [self.read(inputs[0]), self.read(inputs[1]), self.read(inputs[2]), self.read(inputs[3])]
    }

    #[inline(always)]
    pub(super) fn integer(&mut self, integer: Integer, step: &Step) {
        let sources = self.sources(step);
        if matches!(integer.operation, Operation::Minimum { .. } | Operation::Maximum { .. }) {
            self.note_comparison(sources[0], sources[1], integer.format.width);
        }
        let mut result = integer.apply(sources, self.world.garbage);
        if integer.is_division()
            && let Some(probe) = &mut self.probe
        {
            probe.division_origins |= result.origins;
        }
        if integer.divides_by_zero(sources[1]) {
            let name = integer.division_name(sources[0].bits);
            if self.world.zero_divisions.note(name, self.version == Version::Original) {
                result.undefined = u64::MAX;
            }
        }
        let output = step.outputs.as_slice()[0];
        let provenance = self.provenance_of_result(integer.operation, step);
        self.write(output, result);
        self.frame.provenance[output as usize] = provenance;
    }

    pub(super) fn float(&mut self, step: &Step, float: Float, name: u64) {
        let [a, b, c, _] = self.sources(step);
        let operands = [a, b, c].map(|operand| operand.masked(mask(float.operand_width())));
        let seed = mix(name, self.world.source.inputs.data_seed);
        let bits = float.apply(operands.map(|operand| operand.bits), seed);
        self.write(step.outputs[0], Value::derived(bits, operands));
    }

    pub(super) fn carry(
        &mut self,
        step: &Step,
        format: Format,
        product: Option<Part>,
        subtract: bool,
        [reads, writes]: [bool; 2],
    ) {
        let [a, b, c, _] = self.sources(step);
        let mut flag = if reads { self.read(CARRY) } else { Value::constant(u64::from(subtract) << 1) };
        // The manual and `ptxas` disagree on what a borrow means to an addition, and the reverse.
        if (flag.bits >> 1 == 1) != subtract {
            flag = self.garbage();
        }
        let terms =
            product.map_or([a.bits, b.bits], |part| [integer::product(format, part, a.bits, b.bits), c.bits]);
        let [left, right] = terms.map(|term| i128::from(term & mask(format.width)));
        let right = right + i128::from(flag.bits & 1);
        let exact = if subtract { left - right } else { left + right };
        let result = Value::derived(exact as u64, [a, b, c, flag]);
        self.write(step.outputs[0], result);
        if writes {
            let bits = u64::from(exact >> format.width != 0) | u64::from(subtract) << 1;
            self.write(CARRY, Value { bits, ..result });
        }
    }

    pub(super) fn compare(&mut self, comparison: &Comparison, step: &Step) {
        let ([a, b, c, _], format) = (self.sources(step), comparison.format);
        let (a, b) = (a.masked(mask(format.width)), b.masked(mask(format.width)));
        self.note_comparison(a, b, format.width);
        let order = match comparison.float_format {
            Some(float_format) => float_format.compare(a.bits, b.bits),
            None => Some(format.number(a.bits).cmp(&format.number(b.bits))),
        };
        let outcome = match order {
            Some(Ordering::Less) => LESS,
            Some(Ordering::Equal) => EQUAL,
            Some(Ordering::Greater) => GREATER,
            None => UNORDERED,
        };
        let holds = comparison.accepts & outcome != 0;
        for (&slot, holds) in step.outputs.iter().zip([holds, !holds]) {
            let is_true = comparison.combine >> (2 * u64::from(holds) + (c.bits & 1)) & 1 == 1;
            self.write(slot, Value::derived(if is_true { comparison.if_true } else { 0 }, [a, b, c]));
        }
    }

    /// Draws the result of an uninterpreted function, unless it has had these inputs before.
    fn choose(&mut self, key: u64, lane: usize, width: u32, role: Role) -> Value {
        if let Some(&choice) = self.world.choices.get(&key) {
            return choice;
        }
        let choice = self.draw(lane, width, role);
        self.world.choices.insert(key, choice);
        choice
    }

    pub(super) fn repack(&mut self, step: &Step, input_width: u32, output_width: u32) {
        let inputs: SmallVec<[Value; 4]> = step.inputs.iter().map(|&slot| self.read(slot)).collect();
        let piece = input_width.min(output_width);
        for (position, &slot) in (0..).zip(&step.outputs) {
            let value = (0..output_width).step_by(piece as usize).fold(Value::default(), |value, offset| {
                let start = position * output_width + offset;
                let input = inputs[(start / input_width) as usize];
                value.joined(input.rearranged(|bits| (bits >> (start % input_width) & mask(piece)) << offset))
            });
            self.write(slot, value);
        }
    }

    pub(super) fn uninterpreted(&mut self, step: &Step, name: u64, range: Range) {
        let (mut hash, mut undefined) = (mix(name, self.world.source.inputs.data_seed), 0);
        for &slot in &step.inputs {
            let input = self.read(slot);
            (hash, undefined) = (mix(hash, input.bits), undefined | input.undefined);
        }
        // A corner hides what it was computed from, so most runs have none.
        let has_corners = mix(self.world.source.inputs.data_seed, 3).is_multiple_of(8);
        for (lane, &slot) in step.outputs.iter().enumerate() {
            let result = match range {
                Range::Bits(allowed) => Value::constant(hash & allowed),
                Range::Float { allowed, .. } if self.world.source.data_style == Style::OrdinaryFloat => {
                    Value::constant(Style::OrdinaryFloat.draw(&mut Random(hash), 64) & allowed)
                }
                Range::Float { allowed, sign, infinity } => {
                    let corners = [0, sign, infinity, sign | infinity, !sign];
                    let corner =
                        corners.get(mix(hash, 2) as usize % (2 * corners.len())).filter(|_| has_corners);
                    Value::constant(corner.unwrap_or(&hash) & allowed)
                }
                Range::UpTo(largest) => Value::constant(hash % (largest + 1)),
                Range::Halves(bits) => Value::constant((hash & 0x1_0001) * (bits & 0xffff)),
                Range::Integer(format) => self
                    .choose(hash, lane, format.width, self.role(slot))
                    .rearranged(|bits| format.extend(bits)),
            };
            self.write(slot, Value { undefined: if undefined == 0 { 0 } else { u64::MAX }, ..result });
            hash = mix(hash, 1);
        }
    }
}
